"""A question's options, out of the cell in which a dataset gives them."""

import contextlib
import json
import math
import re
import string
from collections.abc import Iterable
from typing import Any

from pytest_mmeval.answers.printed import read_printed

_LABEL = re.compile(r"\(([A-Z])\)\s*|([A-Z])[.)]\s+")


def as_text(value: Any) -> str:
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if is_missing else str(value).strip()


def listed(options: Any) -> list[str]:
    """The options as they are written, less the blanks with which a table pads its shorter rows."""
    if isinstance(options, str):
        options = _from_cell(options.strip())
    if isinstance(options, dict):
        options = options.values()
    cells = list(options) if isinstance(options, Iterable) else []
    if len(cells) == 1 and isinstance(cells[0], list):
        cells = cells[0]
    texts = [as_text(cell) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def without_labels(options: list[str]) -> list[str]:
    """Drop labels such as `(A) `, if each option has its own and says something besides."""
    if not options or not _LABEL.match(options[0]):
        return options
    labels = [_LABEL.match(option) for option in options]
    if [label and (label[1] or label[2]) for label in labels] != list(string.ascii_uppercase[: len(options)]):
        return options
    texts = [option[label.end() :] for option, label in zip(options, labels, strict=True) if label]
    if not any(texts):
        return options
    while not texts[-1]:
        texts.pop()
    return texts


def _from_cell(cell: str) -> Any:
    if cell.startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(cell)
        with contextlib.suppress(ValueError):
            return read_printed(cell)
        return []
    return cell.split(next((mark for mark in "\n|;" if mark in cell), "|"))
