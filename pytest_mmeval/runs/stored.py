"""Reads what was stored: as JSON, upgraded to the present format, and checked against its type."""

import json
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.journal import FORMAT

from . import formats
from .header import Header
from .spec import RunSpec

_T = TypeVar("_T")


def read_stored(path: Path) -> dict[str, Any]:
    """The content of a `run.json` or a baseline file."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path} is damaged, or not JSON: {error}") from None
    if not isinstance(content, dict) or type(content.get("format")) is not int or "results" not in content:
        raise SetupError(f"{path} was not written by pytest-mmeval")
    if content["format"] > FORMAT:
        raise SetupError(f"{path} has format {content['format']}, which needs a newer pytest-mmeval")
    try:
        return formats.upgrade_file(content)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SetupError(f"{path} is damaged: {type(error).__name__}: {error}") from None


def read_header(path: Path) -> Header:
    content = read_stored(path)
    decode(content, Header, path)
    decode(content, RunSpec, path)
    return cast(Header, content)


def decode(content: Any, kind: type[_T], place: object) -> _T:
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        raise SetupError(f"{place} is damaged: {error}") from None
