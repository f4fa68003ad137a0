"""A structured answer in the form in which it is compared: without absent values, and with one spelling of each."""

import json
import math
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


class Node(NamedTuple):
    """An object if it has `fields`, a list if it has `items`, and otherwise a single value."""

    # Two nodes are equal if this is.
    form: str
    # The number of single values in it.
    size: int = 1
    text: str = ""
    fields: Mapping[str, "Node"] = {}
    # Each with its place in the list as that was written.
    items: tuple[tuple[int, "Node"], ...] = ()

    @property
    def is_single(self) -> bool:
        return not (self.fields or self.items)


def node_of(value: Any) -> Node | None:
    """None for what counts as absent: null, blank text, and an object or a list that holds nothing else."""
    if isinstance(value, Mapping):
        fields = {str(key): node for key, each in value.items() if (node := node_of(each))}
        form = ",".join(f"{json.dumps(key)}:{fields[key].form}" for key in sorted(fields))
        return Node(f"{{{form}}}", sum(node.size for node in fields.values()), fields=fields) if fields else None
    if isinstance(value, list | tuple):
        items = tuple((place, node) for place, each in enumerate(value) if (node := node_of(each)))
        form = ",".join(sorted(node.form for _, node in items))
        return Node(f"[{form}]", sum(node.size for _, node in items), items=items) if items else None
    text = _as_text(value)
    spelling = " ".join(unicodedata.normalize("NFC", text.casefold()).split())
    if _PLAIN_NUMBER.fullmatch(spelling):
        return Node(_without_idle_zeros(Decimal(spelling)), text=text)
    return Node(json.dumps(spelling), text=text) if spelling else None


def _as_text(value: Any) -> str:
    # pandas writes NaN for an empty cell.
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, float | Decimal):
        # Python would write 0.00001 as 1e-05, which is no plain number.
        return format(Decimal(str(value)), "f")
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _without_idle_zeros(number: Decimal) -> str:
    """`Decimal.normalize` would round a long number, and two account numbers could then be equal."""
    if not number:
        return "0"
    written = format(number, "f")
    return written.rstrip("0").rstrip(".") if "." in written else written
