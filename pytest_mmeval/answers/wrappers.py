"""Turns what a model sent into its answer. To teach it another model's marks, add them to the table below."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .box_tokens import BOX_END, BOX_START, BoxedText, with_box, without_boxes
from .quoting import (
    QUOTED,
    is_close_mentioned,
    is_example,
    is_in_draft,
    is_in_sentence,
    is_last_word,
    is_mentioned,
    is_phrase,
)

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
# Marks that hold the name of their role: Phi's and GLM's, DeepSeek's, Cohere's and EXAONE's.
_PROMPTS_TURN = ("<|system|>", "<|user|>", "<｜User｜>", "<|SYSTEM_TOKEN|>", "<|USER_TOKEN|>", "[|system|]", "[|user|]")
# The last is Mistral's.
_MODELS_TURN = ("<|assistant|>", "<｜Assistant｜>", "<|CHATBOT_TOKEN|>", "[|assistant|]", "[/INST]")
# Besides control tokens and ends of turns, these may pad a prompt or begin it.
_BEFORE_PROMPT = ("<s>", "</s>", "<unk>", "[gMASK]", "<sop>", "<BOS_TOKEN>")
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
# Qwen3-ASR begins each stretch of a transcript with "language English<asr_text>".
HEADER_END = "<asr_text>"


def any_of(marks: Iterable[str]) -> str:
    """Tags match in any case. [THINK] does not, as a transcript may well hold [think]."""
    return "|".join(f"(?ai:{re.escape(mark)})" if mark[0] == "<" else re.escape(mark) for mark in marks)


THINKING_ENDS = tuple(dict.fromkeys(end for ends in THINKING.values() for end in ends))
OWN_TURN = rf"(?:{any_of(_START_OF_TURN)})(?:assistant|model)\b"
_ANY_MARK = re.compile(r"[<◁]|\[[/|T]|assistantfinal")
# Not compiled here, since a model uses few of them.
_MARKS_BY_START = {
    start.casefold(): rf"(?P<start>{any_of([start])})|{any_of(ends)}" for start, ends in THINKING.items()
}
_THINKING_MARK = re.compile(rf"(?P<start>{any_of(THINKING)})|(?P<end>{any_of(THINKING_ENDS)})|{QUOTED}")
_START_OF_PROMPT = re.compile(
    rf"(?>\s|{CONTROL_TOKEN}|{any_of(_END_OF_TURN + _BEFORE_PROMPT)})*?"
    rf"(?:(?:{any_of(_START_OF_TURN)})(?:system|developer|user)\b|{any_of(_PROMPTS_TURN)}|\[INST\](?=.*\[/INST\])"
    # DeepSeek's system prompt has no header.
    r"|<｜begin▁of▁sentence｜>[^｜]*+｜User｜>)",
    re.S,
)
_END_OF_PROMPT = re.compile(rf"{OWN_TURN}|{any_of(_MODELS_TURN)}")
_TOKEN = re.compile(
    rf"(?P<end>{any_of(_END_OF_TURN)})"
    rf"|(?P<header>(?:language (?:[A-Z][a-z]+,? ?){{1,4}}\s?|\Alanguage \w+\s?)?{HEADER_END})"
    rf"|(?P<other>{OWN_TURN}|{CONTROL_TOKEN})|{QUOTED}"
)
_NEXT_STRETCH = re.compile(r"\s*<\|startoftranscript\|>")
_BLANK = re.compile(r"\s{0,20}")
_WORDS_MEET = re.compile(r"[^\s(\[{\u3000-\u9fff][^\W\u3000-\u9fff]")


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
    thinking = _split_thinking(_without_echo(raw))
    text, box = without_boxes(thinking.rest)
    text = _without_sentence_marks(_without_tokens(text))
    if text == raw:
        return Unwrapped(raw, raw)
    text = text.strip()
    if box:
        before = _without_sentence_marks(_without_tokens(box.before))
        text = with_box(text, box.content, len(before.strip()))
    boxed = text.final if isinstance(text, BoxedText) else None
    return Unwrapped(raw, text, boxed, thinking.was_found, thinking.is_open)


def is_part_of_a_mark(token: str) -> bool:
    """Whether `unwrap` needs this special token in the text, to find the thinking, a box or a header."""
    return any(token in mark for mark in (*THINKING, *THINKING_ENDS, BOX_START, BOX_END, HEADER_END))


def without_thinking(text: str) -> str:
    """Any text without thinking and special tokens. `reply.text` has none to begin with."""
    return unwrap(text).text


def _without_echo(text: str) -> str:
    """What follows a prompt that was sent back. Without a turn of the model's, that is nothing."""
    if not (start := _START_OF_PROMPT.match(text)) or is_mentioned(text, *start.span()):
        return text
    ends = (end.end() for end in _END_OF_PROMPT.finditer(text, start.end()))
    return text[max(ends, default=len(text)) :]


def _split_thinking(text: str) -> _Thinking:
    kept: list[str] = []
    kept_from = place = 0
    first_mention: tuple[int, int] | None = None
    # Where the opening stands that was last spoken of, until a close is.
    last_named: int | None = None
    while mark := _THINKING_MARK.search(text, place):
        start, place = mark.span()
        if not mark.lastgroup or is_last_word(text, start, place):
            continue
        ends_example = last_named is not None and mark["end"] and is_phrase(text, last_named, place)
        if ends_example or is_mentioned(text, start, place):
            first_mention = first_mention or (start, place)
            last_named = start if mark["start"] else None
        elif mark["end"]:
            kept, kept_from = [], place
        elif (end := _end_of_thinking(mark)) is None:
            return _Thinking(_joined([*kept, text[kept_from:start]]), was_found=True, is_open=True)
        elif is_in_sentence(text, start, end):
            first_mention, place = first_mention or (start, end), end
        else:
            kept.append(text[kept_from:start])
            kept_from = place = end
    # The chat template opened it, and it never closed.
    if not kept_from and first_mention and is_in_draft(text, *first_mention):
        return _Thinking("", was_found=True, is_open=True)
    return _Thinking(_joined([*kept, text[kept_from:]]), was_found=kept_from > 0, is_open=False)


def _end_of_thinking(opening: re.Match[str]) -> int | None:
    """Where its first true close ends. Should the thinking go on after all, the next close takes the rest with it."""
    text, begins = opening.string, opening.end()
    inner = None
    for mark in re.compile(_MARKS_BY_START[opening[0].casefold()]).finditer(text, begins):
        if mark["start"]:
            # Both the template and the model may open it.
            is_doubled = inner is None and _BLANK.fullmatch(text, begins, mark.start())
            inner, begins = (None, mark.end()) if is_doubled else (mark, begins)
        elif inner and is_example(text, inner.span(), mark.start()):
            inner = None
        elif is_in_sentence(text, opening.start(), mark.end()) or not is_close_mentioned(text, begins, *mark.span()):
            return mark.end()
    return None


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
