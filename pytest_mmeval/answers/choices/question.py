"""Multiple choice: the prompt, the answer key and the reading of a reply."""

import copy
import random
import re
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal

from pytest_mmeval.errors import SampleError
from pytest_mmeval.text import one_line

from .options import as_text, listed, without_labels

if TYPE_CHECKING:
    from .picking import Picker

# Set by whoever runs a body, to be told of each ambiguous key that the body gives to `Choices`.
on_ambiguous_key: ContextVar[Callable[[str], None] | None] = ContextVar("on_ambiguous_key", default=None)

_LONE_LETTER = re.compile(r"[\"'(]?([A-Za-z])[\"').]?")


class Choices:
    """The options of one question.

    `options` is a list, or a cell that holds one: as JSON, or separated by `|`, `;` or line breaks. Labels such
    as `(A) ` are dropped if every option has its own. With `answer`, `.answer` is the text of that option, and an
    answer that is no option raises `SampleError` before any call is made.

    `answer_is` says whether the dataset's key is an option's `"letter"` or its `"text"`. That matters where options
    are themselves letters, and a reply of a bare letter is then read the same way. Left unsaid, text comes first;
    if the key is also another option's letter, `.ambiguity` says so, and so does a warning in the run.
    """

    def __init__(
        self, options: Iterable[Any] | str, answer: Any = None, *, answer_is: Literal["letter", "text"] | None = None
    ) -> None:
        if answer_is not in ("letter", "text", None):
            raise ValueError(f'answer_is must be "letter" or "text", not {answer_is!r}')
        written = listed(options)
        self.options: Sequence[str] = without_labels(written)
        if not 2 <= len(self.options) <= len(string.ascii_uppercase) or not all(self.options):
            raise SampleError(f"expected 2 to 26 options, none empty, and found {one_line(repr(options))}")
        self._answer_is = answer_is
        self.answer: str | None = None
        self.ambiguity: str | None = None
        if answer is not None:
            self._read_key(as_text(answer), written[: len(self)])

    def __iter__(self) -> Iterator[str]:
        return iter(self.options)

    def __len__(self) -> int:
        return len(self.options)

    def __str__(self) -> str:
        """The options, one to a line, as `(A) Man`."""
        return "\n".join(f"({letter}) {text}" for letter, text in zip(string.ascii_uppercase, self, strict=False))

    @property
    def instruction(self) -> str:
        """How to answer. Where an option is itself a letter, a bare letter could mean either."""
        if any(map(_LONE_LETTER.fullmatch, self.options)):
            return "Answer with both the label and the text of one option, in the form: (label) text"
        return "Answer with the letter of one option."

    @property
    def chance(self) -> float:
        """One over the number of options, as published chance levels have it, even if an option is repeated."""
        return 1 / len(self)

    def prompt(self, question: str | None) -> str:
        if question is None:
            raise SampleError("the question is null")
        return f"{question}\n\n{self}\n\n{self.instruction}"

    def labelled(self, option: str) -> str:
        """An option as `(B) Woman`, which reads the same whatever the other options are."""
        return f"({string.ascii_uppercase[self.options.index(option)]}) {option}"

    def shuffled(self, generator: random.Random) -> "Choices":
        shuffled = copy.copy(self)
        shuffled.options = generator.sample(self.options, len(self))
        return shuffled

    def pick(self, reply: object) -> str | None:
        """The text of the option that a reply chooses, or None unless it chooses exactly one."""
        # It is not copied, since a reply's text knows where its box tokens stood.
        text = reply.text if hasattr(reply, "final") and hasattr(reply, "text") else reply
        return self._picker().pick(text if isinstance(text, str) else str(text))

    def pick_letter(self, reply: object) -> str | None:
        """As `pick`, but the option's letter. Where options have the same text, the reply must say which it means."""
        picked = self.pick(reply)
        places = [place for place, option in enumerate(self.options) if option == picked]
        if len(places) > 1:
            places = [place for place in places if self._without_twins_of(place).pick(reply) == picked]
        return string.ascii_uppercase[places[0]] if len(places) == 1 else None

    def _without_twins_of(self, kept: int) -> "Choices":
        """With words that no reply has in the place of each other option of the same text."""
        distinct = copy.copy(self)
        distinct.options = [
            f"mmeval twin {place}" if option == self.options[kept] and place != kept else option
            for place, option in enumerate(self.options)
        ]
        return distinct

    def is_letter(self, reply: object) -> bool:
        """Whether a reply is only an option's letter, however decorated, and not an option's text."""
        return self._picker().is_letter(_final_text(reply))

    def _picker(self) -> "Picker":
        # Its many patterns take a while to compile, which a run without choices is spared.
        from .picking import Picker

        return Picker(self.options, letters_first=self._answer_is == "letter")

    def _read_key(self, key: str, written: Sequence[str]) -> None:
        by_text = None if self._answer_is == "letter" else self._with_text(key, written)
        by_letter = None if self._answer_is == "text" else self._with_letter(key)
        self.answer = by_text or by_letter
        if self.answer is None:
            fault = "the letter of one of" if self._answer_is == "letter" else "among"
            raise SampleError(f"the answer {one_line(key)!r} is not {fault} the choices {one_line(str(self.options))}")
        if by_text and by_letter and by_text != by_letter:
            self.ambiguity = (
                f"the answer {key!r} is ambiguous: it is the text of {self.labelled(by_text)} and the letter of "
                f"{one_line(self.labelled(by_letter), 60)}. It was taken as text. "
                'Say which with Choices(…, answer_is="letter") or "text".'
            )
            if tell := on_ambiguous_key.get():
                tell(self.ambiguity)

    def _with_text(self, key: str, written: Sequence[str]) -> str | None:
        for spellings in (self.options, written):
            if key in spellings:
                return self.options[spellings.index(key)]
        for spellings in (self.options, written):
            alike = {self.options[i] for i, text in enumerate(spellings) if text.casefold() == key.casefold()}
            if len(alike) == 1:
                return alike.pop()
        return None

    def _with_letter(self, key: str) -> str | None:
        """Only a key that is declared a letter may be written as `b` or `(B)`."""
        if self._answer_is == "letter" and (decorated := _LONE_LETTER.fullmatch(key)):
            key = decorated[1].upper()
        return dict(zip(string.ascii_uppercase, self.options, strict=False)).get(key)


def _final_text(reply: object) -> str:
    """A `Reply` knows which part of its text the model gave as final."""
    return str(getattr(reply, "final", None) or reply)
