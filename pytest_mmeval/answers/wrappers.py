"""Turns what a model sent into its answer. To teach it another model's marks, add them to the table below."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .quoting import QUOTED, is_in_quotes, is_in_sentence, is_last_word, is_mentioned

# What opens a model's thinking, and what closes it. A chat template may open it, and then only the close is sent.
THINKING = {
    "<think>": ("</think>", "</thinking>"),
    "<thinking>": ("</thinking>", "</think>"),
    "<thought>": ("</thought>",),
    "<reasoning>": ("</reasoning>",),
    "[THINK]": ("[/THINK]",),  # Mistral
    "◁think▷": ("◁/think▷",),  # Kimi
    "<seed:think>": ("</seed:think>",),
    "<|channel>thought": ("<channel|>",),  # Gemma
    "<unused94>": ("<unused95>",),  # MedGemma
    # gpt-oss. The second close is what remains of the first once special tokens are skipped.
    "<|channel|>analysis": ("<|channel|>final", "assistantfinal"),
    "<|START_THINKING|>": ("<|END_THINKING|>",),  # Cohere
    "<|begin_of_thought|>": ("<|end_of_thought|>",),
    "<|think|>": ("<|/think|>",),
    "<|thinking|>": ("<|/thinking|>",),
}
# What comes before the name of a role, such as `assistant`.
_START_OF_TURN = ("<|im_start|>", "<start_of_turn>", "<|turn>", "<|start_header_id|>", "<|header_start|>", "<|start|>")
_END_OF_TURN = (
    "<|im_end|>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|eot_id|>",
    "<|eot|>",
    "<|end|>",
    "<|return|>",
    "<|user|>",
    "<|END_OF_TURN_TOKEN|>",
    "<｜end▁of▁sentence｜>",
    "[|endofturn|]",
    "<end_of_turn>",
    "<end_of_utterance>",
    "<turn|>",
    "<eos>",
)
# Any other special token, such as Whisper's <|en|> and <|0.00|>.
CONTROL_TOKEN = r"<[|｜][\w./▁-]{1,40}[|｜]>|<bos>|<pad>"
# These are HTML too, so they count only at the edges.
_SENTENCE_START, _SENTENCE_END = "<s>", "</s>"
# GLM sets its final answer between these.
_BOX_START, _BOX_END = "<|begin_of_box|>", "<|end_of_box|>"
# Qwen3-ASR begins each stretch of a transcript with "language English<asr_text>".
HEADER_END = "<asr_text>"


def any_of(marks: Iterable[str]) -> str:
    """Tags match in any case. [THINK] does not, as a transcript may well hold [think]."""
    return "|".join(f"(?ai:{re.escape(mark)})" if mark[0] == "<" else re.escape(mark) for mark in marks)


THINKING_ENDS = tuple(dict.fromkeys(end for ends in THINKING.values() for end in ends))
OWN_TURN = rf"(?:{any_of(_START_OF_TURN)})(?:assistant|model)\b"
_ANY_MARK = re.compile(r"[<◁]|\[[/|T]|assistantfinal")
_ENDS_BY_START = {start.casefold(): re.compile(any_of(ends)) for start, ends in THINKING.items()}
_THINKING_MARK = re.compile(rf"(?P<start>{any_of(THINKING)})|(?P<end>{any_of(THINKING_ENDS)})|{QUOTED}")
_ECHOED_PROMPT = re.compile(
    rf"\s*(?:<\|begin_of_text\|>|<bos>|<s>)?(?:{any_of(_START_OF_TURN)})(?:system|user)\b.*{OWN_TURN}", re.S
)
_TOKEN = re.compile(
    rf"(?P<end>{any_of(_END_OF_TURN)})"
    rf"|(?P<header>(?:language (?:[A-Z][a-z]+,? ?){{1,4}}\s?|\Alanguage \w+\s?)?{HEADER_END})"
    rf"|(?P<other>{OWN_TURN}|{CONTROL_TOKEN})|{QUOTED}"
)
_NEXT_STRETCH = re.compile(r"\s*<\|startoftranscript\|>")
_BOX = re.compile(rf"{re.escape(_BOX_START)}((?:(?!<\|).)*+){re.escape(_BOX_END)}", re.S)
_SPEAKS_OF_BOX = re.compile(r"[`\"']? (?:and|or) [`\"']?")
_WORDS_MEET = re.compile(r"[^\s(\[{\u3000-\u9fff][^\W\u3000-\u9fff]")
_SECOND_THOUGHT = re.compile(r"\b(?:wait|actually|sorry|correction|wrong|incorrect|answer(?: is|:))|\A\W*or\b", re.I)


class Unwrapped(NamedTuple):
    raw: str
    text: str
    # What the model set between box tokens as its answer.
    boxed: str | None = None
    has_thought: bool = False
    is_still_thinking: bool = False


class _Thinking(NamedTuple):
    rest: str
    was_found: bool
    is_open: bool


def unwrap(raw: str) -> Unwrapped:
    """A text without wrappers stays exactly as it is, and so does one that only speaks of them."""
    if not _ANY_MARK.search(raw):
        return Unwrapped(raw, raw)
    echo = _ECHOED_PROMPT.match(raw)
    thinking = _split_thinking(raw[echo.end() :] if echo else raw)
    text, boxed = _without_boxes(thinking.rest)
    text = _without_sentence_marks(_without_tokens(text))
    if text == raw:
        return Unwrapped(raw, raw)
    # A box that came after the end of the turn is gone with the rest.
    boxed = boxed if boxed and boxed in text else None
    return Unwrapped(raw, text.strip(), boxed, thinking.was_found, thinking.is_open)


def is_part_of_a_mark(token: str) -> bool:
    """Whether `unwrap` needs this special token in the text, to find the thinking, a box or a header."""
    return any(token in mark for mark in (*THINKING, *THINKING_ENDS, _BOX_START, _BOX_END, HEADER_END))


def without_thinking(text: str) -> str:
    """Any text without thinking and special tokens. `reply.text` has none to begin with."""
    return unwrap(text).text


def _split_thinking(text: str) -> _Thinking:
    kept: list[str] = []
    kept_from = place = 0
    while mark := _THINKING_MARK.search(text, place):
        start, place = mark.span()
        if not mark.lastgroup or is_mentioned(text, start, place) or is_last_word(text, start, place):
            continue
        if mark["end"]:
            kept, kept_from = [], place
            continue
        end = _end_of_thinking(mark)
        if end is None:
            return _Thinking(_joined([*kept, text[kept_from:start]]), was_found=True, is_open=True)
        if not is_in_sentence(text, start, end):
            kept.append(text[kept_from:start])
            kept_from = end
        place = end
    return _Thinking(_joined([*kept, text[kept_from:]]), was_found=kept_from > 0, is_open=False)


def _end_of_thinking(start: re.Match[str]) -> int | None:
    """Where its first close ends. Should the thinking go on after all, the next close takes the rest with it."""
    closes = _ENDS_BY_START[start[0].casefold()].finditer(start.string, start.end())
    return next((close.end() for close in closes if not is_in_quotes(start.string, *close.span())), None)


def _without_boxes(text: str) -> tuple[str, str | None]:
    """The text without its box tokens, and the answer between them, unless the reply offers or goes on to another."""
    boxes = [box for box in _BOX.finditer(text) if not _is_box_mentioned(box)]
    if not boxes:
        return text, None
    starts, ends = [0, *(box.end() for box in boxes)], [*(box.start() for box in boxes), len(text)]
    between = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    rest = "".join(before + box[1] for before, box in zip(between, boxes, strict=False)) + between[-1]
    answer = boxes[-1][1].strip()
    is_listed = len(boxes) > 1 and boxes[-2][1].strip() != answer and not re.search(r"[.!?。\n]", between[-2])
    return rest, None if is_listed or _SECOND_THOUGHT.search(between[-1]) else answer


def _is_box_mentioned(box: re.Match[str]) -> bool:
    """Quotation marks around a box are no sign of that, since a model also boxes a value in its JSON."""
    is_code = box.string.endswith("`", 0, box.start()) and box.string.startswith("`", box.end())
    return is_code or bool(_SPEAKS_OF_BOX.fullmatch(box[1]))


def _without_tokens(text: str) -> str:
    """What follows the end of the model's turn is not its answer."""
    kept: list[str] = []
    kept_from, has_begun = 0, False
    for token in _tokens(text):
        kept.append(text[kept_from : token.start()])
        kept_from = token.end()
        has_begun = has_begun or bool(kept[-1].strip())
        if token["end"] and has_begun and not _NEXT_STRETCH.match(text, kept_from):
            return _joined(kept)
    return _joined([*kept, text[kept_from:]])


def _tokens(text: str) -> Iterator[re.Match[str]]:
    for token in _TOKEN.finditer(text):
        is_time = token[0][2:3].isdigit()
        is_header = token[0].startswith("language")
        if token.lastgroup and (is_time or is_header or not is_mentioned(text, *token.span())):
            yield token


def _without_sentence_marks(text: str) -> str:
    core = re.sub(rf"\A(?:\s*(?:{_SENTENCE_START}|{_SENTENCE_END}))++", "", text)
    inside, is_ended, rest = core.partition(_SENTENCE_END)
    if _SENTENCE_START in inside or rest.replace(_SENTENCE_END, "").strip():
        return text
    return inside if is_ended else core


def _joined(pieces: Iterable[str]) -> str:
    """Where a mark was all that parted two words, a space takes its place."""
    joined: list[str] = []
    for piece in filter(None, pieces):
        if joined and _WORDS_MEET.match(joined[-1][-1] + piece[0]):
            joined.append(" ")
        joined.append(piece)
    return "".join(joined)
