"""Reads which option a reply chooses. Where a reader could doubt it, the answer is None."""

import re
import string
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pytest_mmeval.answers.box_tokens import BoxedText
from pytest_mmeval.answers.marked import Marked, last_marked
from pytest_mmeval.answers.wrappers import unwrap

from .notation import key_of, plain, trimmed

if TYPE_CHECKING:
    from .prose import Prose

_BARE_LETTER = re.compile(r"(?:(?:option|choice|letter|answer) ?:? ?)?[(\[{<【]? ?([A-Za-z]) ?[)\]}>】]?", re.I | re.A)
_OFFERS_ANOTHER = re.compile(r"\}[$ ]*(?:,|or|and|\\text\{ ?(?:or|and) ?\})[$ ]*\Z")


class Picker:
    """Tries the whole reply, then a marked answer, then a stated one, and last what the prose implies.

    With `letters_first`, a bare capital is a label even if it is also an option's text.
    """

    def __init__(self, options: Sequence[str], *, letters_first: bool = False) -> None:
        self._options, self._letters_first = options, letters_first
        self._by_letter = dict(zip(string.ascii_uppercase, options, strict=False))

    def pick(self, reply: str) -> str | None:
        stripped = str(reply).strip()
        if stripped in self._options and not self._is_label_first(stripped):
            return stripped
        letter, _, rest = stripped.partition(") ")
        if self._by_letter.get(letter.removeprefix("(")) == rest:
            return rest
        # The text need not be a model's `reply.text`: it may come from a table, or from a client of the user's own.
        text = unwrap(reply).text
        marked = _last_marked(text)
        if marked is None:
            return self._read(plain(text))
        after = self._prose(plain(marked.after))
        # An answer that is stated after the marked one replaces it.
        if after.answer_start is not None:
            return self._read(plain(text))
        option = self._read_marked(*marked)
        return None if option is None or after.is_taken_back(0, option) else option

    def is_letter(self, reply: str) -> bool:
        text = plain(reply)
        return self._as_letter(text) is not None and (self._is_label_first(text) or not self._equal_options(text))

    def _read_marked(self, before: str, content: str, after: str) -> str | None:
        """A box or a tag stands for the whole reply, but its own line may give it a label or a unit."""
        lead, rest = before.rpartition("\n")[2], after.partition("\n")[0]
        inside = self._read(plain(content))
        if _OFFERS_ANOTHER.search(lead[-30:]) and "\\boxed" in lead:
            return inside if self._read(plain(lead + content)) == inside else None
        line = self._prose(plain(lead + content + rest))
        stated = None if line.answer_start is None else line.stated_choice(line.answer_start)
        if stated and stated.by_letter and stated.start < len(plain(lead)):
            labels_it = not any(map(str.isalnum, plain(lead)[stated.end :]))
            if inside is None or labels_it:
                return stated.option if inside in (None, stated.option) else None
        return inside or self._as_whole(plain(content + rest))

    def _read(self, text: str) -> str | None:
        if whole := self._as_whole(text):
            return whole
        # Most long replies state their answer on the last line, and then the working need not be read.
        last_line = text.rpartition("\n")[2]
        prose = self._prose(last_line)
        if prose.answer_start is not None:
            text = last_line
        elif text != last_line:
            prose = self._prose(text)
        if (start := prose.answer_start) is None:
            return self._read_unstated(text, prose)
        line, line_break, _ = text[start:].partition("\n")
        if line_break and prose.is_listed(start):
            return None
        option = self._as_whole(line) or self._as_whole(line.rstrip("}"))
        if option is None and (choice := prose.stated_choice(start) or prose.last_line_after(start)):
            option = choice.option
        return None if option is None or prose.is_taken_back(start, option) else option

    def _read_unstated(self, text: str, prose: "Prose") -> str | None:
        if (choice := prose.unstated_choice()) is None:
            return None
        # A last line is read like a whole reply, in which a bare letter has a meaning of its own.
        last_line = text.rpartition("\n")[2]
        is_on_last_line = choice.start >= len(text) - len(last_line)
        if is_on_last_line and (whole := self._as_whole(last_line)):
            return whole
        return choice.option

    def _prose(self, text: str) -> "Prose":
        # Its patterns take a while to compile, and a model that answers with a letter never needs them.
        from .prose import Prose

        return Prose(text, self._options, self._letters_first)

    def _as_whole(self, text: str) -> str | None:
        """The option, if the text is nothing but its words or its letter."""
        if not self._is_label_first(text) and (equal := self._equal_options(text)):
            return equal[0] if len(equal) == 1 else None
        return self._as_letter(text)

    def _equal_options(self, text: str) -> list[str]:
        key = trimmed(text)
        keys = {option: key_of(option) for option in self._options} if key else {}
        exact = [option for option, own in keys.items() if own == key]
        return exact or [option for option, own in keys.items() if own.casefold() == key.casefold()]

    def _as_letter(self, text: str) -> str | None:
        letter = _BARE_LETTER.fullmatch(trimmed(text))
        return self._by_letter.get(letter[1].upper()) if letter else None

    def _is_label_first(self, text: str) -> bool:
        letter = _BARE_LETTER.fullmatch(trimmed(text)) if self._letters_first else None
        return letter is not None and letter[1] in self._by_letter


def _last_marked(text: str) -> Marked | None:
    if isinstance(text, BoxedText) and last_marked(text.box.after) is None:
        return text.box
    return last_marked(text)
