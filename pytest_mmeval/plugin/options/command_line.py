"""Splits a command line into its paths and its options, each with its values, as pytest's parser does."""

import contextlib
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import pytest

from pytest_mmeval.plugin import private
from pytest_mmeval.redaction import HIDDEN, safe_message, without_secrets

from .table import Option, option_for


class Argument(NamedTuple):
    # Empty for a path.
    flag: str
    values: list[str]
    # As they were typed.
    words: list[str]
    ours: Option | None = None

    def joined(self) -> "Argument":
        """With an equals sign, so that pytest cannot take the value for a path before it knows the option."""
        if self.flag.startswith("--") and len(self.values) == 1:
            return self._replace(words=[f"{self.flag}={self.values[0]}"])
        return self

    def without_secrets(self) -> "Argument":
        words = without_secrets(self.words)
        if len(words) > 2 and words[1] == HIDDEN:
            words[1:] = [HIDDEN] * len(self.values)
        # Under a short flag, only the value tells.
        if self.flag and not self.flag.startswith("--"):
            words = [safe_message(word) for word in words]
        return self._replace(words=words)


def configured(config: pytest.Config) -> list[Argument]:
    """What `addopts` adds."""
    return read(config, _with_files_read(config.getini("addopts")))


def given(config: pytest.Config) -> list[Argument]:
    """`PYTEST_ADDOPTS`, and then what was typed."""
    words = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *config.invocation_params.args]
    return read(config, _with_files_read(words))


def read(config: pytest.Config, args: Iterable[object]) -> list[Argument]:
    counts, rest = private.value_counts(config), [str(each) for each in args]
    found: list[Argument] = []
    while rest:
        word = rest.pop(0)
        if word == "--":
            return found + [Argument("", [path], [path]) for path in (word, *rest)]
        if not _is_flag(word):
            found.append(Argument("", [word], [word]))
            continue
        flag, attached = _split(word, counts)
        ours = option_for(config, flag)
        # If pytest does not tell, the next word may be a value, and so a secret.
        count = int(bool(ours.metavar)) if ours else counts.get(flag, "?" if flag.startswith("--") else 0)
        following = [] if attached else _take_values(rest, count)
        found.append(Argument(flag, attached + following, [word, *following], ours))
    return found


def _is_flag(word: str) -> bool:
    return word.startswith("-") and len(word) > 1


def _split(word: str, counts: Mapping[str, int | str]) -> tuple[str, list[str]]:
    """A flag, and the value that is attached to it. Of several short flags, as in -xvk, only the last can have one."""
    if word.startswith("--"):
        flag, equals, value = word.partition("=")
        return flag, [value] if equals else []
    for end, letter in enumerate(word[1:], 2):
        if counts.get(f"-{letter}"):
            return f"-{letter}", [word[end:].removeprefix("=")] if word[end:] else []
    return word, []


def _take_values(rest: list[str], count: int | str) -> list[str]:
    if isinstance(count, int):
        taken = rest[:count]
    else:
        available = next((index for index, word in enumerate(rest) if _is_flag(word)), len(rest))
        taken = rest[: min(available, 1) if count == "?" else available]
    del rest[: len(taken)]
    return taken


def _with_files_read(args: Iterable[object]) -> Iterator[str]:
    """`@FILE` stands for that file's lines."""
    for word in map(str, args):
        lines = None
        if word.startswith("@"):
            with contextlib.suppress(OSError, ValueError), open(word[1:], encoding="utf-8") as file:
                lines = file.read().splitlines()
        yield from [word] if lines is None else _with_files_read(lines)
