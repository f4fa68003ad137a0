"""Brings MMAU's five published shapes to one."""

import contextlib
import json
from typing import Any

from pytest_mmeval import Choices, SampleError

_CATEGORIES = ("speech", "sound", "music")


def prepare(row: dict[str, Any]) -> dict[str, Any]:
    row = _attributes(row.get("other_attributes")) | row
    if not str(row.get("question") or "").strip():
        raise ValueError("the question is empty")
    # Upstream's `task` is our category, and its `category` our kind.
    kind = _single(row.get("category"))
    ours_already = not row.get("task") and str(kind).lower() in _CATEGORIES
    return {
        **row,
        **_unlabelled(row),
        "audio": _audio(row),
        "category": kind if ours_already else row.get("task"),
        "kind": row.get("kind") if ours_already else kind,
        "skill": row.get("skill") or row.get("sub_category"),
    }


def _attributes(cell: Any) -> dict[str, Any]:
    if not cell:
        return {}
    try:
        attributes = json.loads(cell) if isinstance(cell, str) else cell
    except ValueError as error:
        raise ValueError(f"other_attributes is not valid JSON: {error}") from None
    if not isinstance(attributes, dict):
        raise ValueError("other_attributes is not an object")
    return {name.replace("-", "_"): value for name, value in attributes.items()}


def _audio(row: dict[str, Any]) -> Any:
    # `context` is the clip in one shape and a description of it in another.
    context = None if isinstance(row.get("context"), str) else row.get("context")
    return row.get("audio") or context or row.get("audio_id")


def _single(cell: Any) -> Any:
    """Some rows hold their category as a list of one, which a CSV or Parquet copy turns into text."""
    if isinstance(cell, str) and cell.startswith("["):
        return cell.strip("[]'\" ")
    return cell[0] if isinstance(cell, list) and len(cell) == 1 else cell


def _unlabelled(row: dict[str, Any]) -> dict[str, Any]:
    """The same choices and answer from every shape. A faulty row stays, to be that one sample's error."""
    options, answer = row.get("choices") or (), row.get("answer")
    if isinstance(options, list) and options and not str(options[0]).startswith(("(A)", "A.", "A)")):
        return {}
    with contextlib.suppress(SampleError):
        choices = Choices(options, answer=answer or None)
        return {"choices": list(choices), "answer": choices.answer or answer}
    return {}
