"""Multiple choice: the prompt, and the options as a dataset gives them."""

import ast
import contextlib
import json
import random
import re
import string
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pytest_mmeval.errors import SampleError
from pytest_mmeval.text import one_line

from .picking import Picker

_LONE_LETTER = re.compile(r"[\"'(]?[A-Za-z][\"').]?")
_LABEL = re.compile(r"\(([A-Z])\)\s*|([A-Z])[.)]\s+")


class Choices:
    """The options of one question.

    `options` is a list, or a cell that holds one: as JSON, or separated by `|`, `;` or line breaks. Labels such
    as `(A) ` are dropped if every option has its own. With `answer`, which is an option's text or its letter,
    `.answer` is that option, and an answer that is no option raises `SampleError` before any call is made.
    """

    def __init__(self, options: Iterable[Any] | str, answer: Any = None) -> None:
        listed = _listed(options)
        self.options: Sequence[str] = _without_labels(listed)
        if not 2 <= len(listed) <= len(string.ascii_uppercase) or not all(self.options):
            raise SampleError(f"expected 2 to 26 options, none empty, and found {one_line(repr(options))}")
        self.answer = None if answer is None else self._option_meant(_as_text(answer), listed)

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

    def prompt(self, question: str) -> str:
        return f"{question}\n\n{self}\n\n{self.instruction}"

    def labelled(self, option: str) -> str:
        """An option as `(B) Woman`, which reads the same whatever the other options are."""
        return f"({string.ascii_uppercase[self.options.index(option)]}) {option}"

    def shuffled(self, generator: random.Random) -> "Choices":
        shuffled = Choices.__new__(Choices)
        shuffled.options, shuffled.answer = generator.sample(self.options, len(self)), self.answer
        return shuffled

    def pick(self, reply: object) -> str | None:
        """The text of the option that a reply chooses, or None unless it chooses exactly one."""
        return Picker(self.options).pick(str(reply))

    def is_letter(self, reply: object) -> bool:
        """Whether a reply is only an option's letter, however decorated, and not an option's text."""
        return Picker(self.options).is_letter(str(reply))

    def _option_meant(self, answer: str, listed: Sequence[str]) -> str:
        for spellings in (self.options, listed):
            if answer in spellings:
                return self.options[spellings.index(answer)]
        for spellings in (self.options, listed):
            alike = {self.options[i] for i, text in enumerate(spellings) if text.casefold() == answer.casefold()}
            if len(alike) == 1:
                return alike.pop()
        if answer in list(string.ascii_uppercase[: len(self)]):
            return self.options[string.ascii_uppercase.index(answer)]
        raise SampleError(f"the answer {one_line(answer)!r} is not among the choices {one_line(str(self.options))}")


def _as_text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _listed(options: Iterable[Any] | str | None) -> list[str]:
    if isinstance(options, str):
        options = _from_cell(options.strip())
    if isinstance(options, dict):
        options = options.values()
    return [_as_text(option) for option in options] if isinstance(options, Iterable) else []


def _from_cell(cell: str) -> Any:
    if cell.startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(cell)
        # NumPy prints ['a' 'b'], which Python would read as one string.
        with contextlib.suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return ast.literal_eval(re.sub(r"(?<=['\"])\s+(?=['\"])", ", ", cell))
        return []
    return cell.split(next((mark for mark in "\n|;" if mark in cell), "|"))


def _without_labels(options: list[str]) -> list[str]:
    if not options or not _LABEL.match(options[0]):
        return options
    labels = [_LABEL.match(option) for option in options]
    letters = [label and (label[1] or label[2]) for label in labels]
    if letters != list(string.ascii_uppercase[: len(options)]):
        return options
    return [option[label.end() :] for option, label in zip(options, labels, strict=True) if label]
