"""GLM sets its final answer between two special tokens. They leave the text, and their place is remembered."""

import re
from typing import NamedTuple

from .marked import Marked

BOX_START, BOX_END = "<|begin_of_box|>", "<|end_of_box|>"
_BOX = re.compile(rf"{re.escape(BOX_START)}((?:(?!<\|).)*+){re.escape(BOX_END)}", re.S)
_SPEAKS_OF_BOX = re.compile(r"[`\"']? (?:and|or) [`\"']?")
_DENIED = re.compile(r"(?:\bnot|n't|\brather than|\binstead of)(?: be)?[ *(\"']{1,4}\Z", re.I)
_REJECTED = re.compile(
    r"\W*+(?:or\b|no[,.!]|but (?:it is|it's)\b|(?:is|was|seems|looks|sounds|would|might|could)"
    r"(?:n't|\b(?: be)? (?:not|wrong|incorrect)\b|\b[^.\n]{0,200}\b(?:but|however|yet)\b))",
    re.I,
)
_SECOND_THOUGHT = re.compile(
    r"\b(?:wait|actually|sorry|correction|wrong|incorrect|instead(?! of)|answer(?: is|:)"
    r"|I(?: would| will|'d|'ll)? (?:choose|pick|select|go with))",
    re.I,
)
_LONGEST_DENIAL = 20


class BoxedText(str):
    """A reply's text that knows where its box was, so that `choices.pick(reply.text)` can go by it."""

    box: Marked

    def strip(self, characters: str | None = None, /) -> str:
        stripped = super().strip(characters)
        return self if stripped == self else stripped

    @property
    def final(self) -> str | None:
        """What the box holds, unless the reply may go on to another answer."""
        return None if _SECOND_THOUGHT.search(self.box.after) else self.box.content


class Unboxed(NamedTuple):
    text: str
    # The last box, unless the reply rejects it or offers another with it.
    box: Marked | None


def without_boxes(text: str) -> Unboxed:
    boxes = [box for box in _BOX.finditer(text) if not _is_mentioned(box)]
    if not boxes:
        return Unboxed(text, None)
    starts, ends = [0, *(box.end() for box in boxes)], [*(box.start() for box in boxes), len(text)]
    *leads, after = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    rest = "".join(lead + box[1] for lead, box in zip(leads, boxes, strict=True))
    before, answer = rest.removesuffix(boxes[-1][1]), boxes[-1][1].strip()
    is_listed = len(boxes) > 1 and boxes[-2][1].strip() != answer and not re.search(r"[.!?。\n]", leads[-1])
    if not answer or is_listed or _DENIED.search(before[-_LONGEST_DENIAL:]) or _REJECTED.match(after):
        return Unboxed(rest + after, None)
    return Unboxed(rest + after, Marked(before, answer, after))


def with_box(text: str, answer: str, earliest: int) -> str:
    """The text stays plain if the answer is not in it, as when the box came after the end of the turn."""
    place = text.find(answer, earliest)
    if place < 0:
        return text
    boxed = BoxedText(text)
    boxed.box = Marked(text[:place], answer, text[place + len(answer) :])
    return boxed


def _is_mentioned(box: re.Match[str]) -> bool:
    """Quotation marks around a box are no sign of that, since a model also boxes a value in its JSON."""
    is_code = box.string.endswith("`", 0, box.start()) and box.string.startswith("`", box.end())
    return is_code or bool(_SPEAKS_OF_BOX.fullmatch(box[1]))
