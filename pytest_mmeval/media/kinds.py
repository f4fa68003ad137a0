"""The kinds of media that there are, for code that must serve all of them."""

from .base import Media
from .formats import add_formats

# By each one's `kind`.
KINDS: dict[str, type[Media]] = {}


def register_kind(kind: type[Media]) -> None:
    KINDS[kind.kind] = kind
    add_formats(kind.formats, kind.recognise)


def suffixes_by_kind() -> dict[str, set[str]]:
    """How the files of each kind are named, for where only a name is at hand."""
    return {
        name: {suffix for format in kind.formats.values() for suffix in format.suffixes} for name, kind in KINDS.items()
    }
