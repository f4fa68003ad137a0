"""Several right answers to one question, in the forms in which datasets hold them."""

import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any

from .printed import read_printed

_LIST_OF_TEXTS = re.compile(r"""\s*\[\s*["'{].*\]\s*""", re.S)
# Where an answer is an object, as in VQA's and SQuAD's files.
_KEYS = ("answer", "text")


def references_in(cell: Any) -> list[str] | None:
    """The texts in a list, or in a list that a CSV holds as text. None for anything else.

    Null and blank items are left out, as they only pad a row that has fewer references than others.
    """
    if isinstance(cell, str) and _LIST_OF_TEXTS.fullmatch(cell):
        cell = _parsed(cell)
    if not isinstance(cell, list | tuple | set | frozenset):
        return None
    items = [_text_of(item) for item in cell if item is not None]
    if not all(isinstance(item, str | int | float) for item in items):
        return None
    return [str(item) for item in items if str(item).strip()]


def _parsed(cell: str) -> Any:
    for parse in (json.loads, read_printed):
        with contextlib.suppress(ValueError, RecursionError):
            return parse(cell.strip())
    return None


def _text_of(item: Any) -> Any:
    if isinstance(item, Mapping):
        return next((item[key] for key in _KEYS if key in item), item)
    return item
