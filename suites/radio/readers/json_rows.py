"""JSON and JSON Lines, with comments and trailing commas."""

import json
import re
from collections.abc import Iterator
from typing import Any

from .columns import Column, find_columns
from .reading import Reading
from .times import has_times, is_time, is_unknown

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/|#[^\n]*|^```\w*$"
_COMMENTS = re.compile(rf"({_STRING})|{_COMMENT}", re.M)
_TRAILING_COMMAS = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_OPENINGS = re.compile(rf"{_STRING}|[\[{{\n]")
_SPACE = re.compile(r"[\s,]*")
_GAP = rf"(?:\s|{_COMMENT})*+"
_BEGINNING = re.compile(rf"""{_GAP}(?:\{{{_GAP}(?:["'}}]|\w+\s*:|\Z)|\[{_GAP}(?:[\[{{]|\]{_GAP}\Z|\Z))""", re.M)
_LISTS = ("detections", "chroniques", "segments", "predictions", "events", "results", "annotations", "chapters")
# Keys under which a row may keep both its times.
_SPANS = ("segment", "timestamp", "timestamps", "time", "times", "span", "interval", "range")


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """The text without what the pattern finds outside strings, and with every line where it was."""
    return pattern.sub(lambda match: match[1] or "\n" * match[0].count("\n") or " ", text)


def is_json(text: str) -> bool:
    return bool(_BEGINNING.match(text))


def read_json(text: str, reading: Reading) -> None:
    if re.search(r"//|/\*|#|```|,\s*[\]}]", text):
        text = _blanked(_TRAILING_COMMAS, _blanked(_COMMENTS, text))
    try:
        _Document(text, reading).read()
    except RecursionError:
        reading.fail(1, "the JSON is nested too deeply")


class _Object(dict[str, Any]):
    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


class _Document:
    def __init__(self, text: str, reading: Reading) -> None:
        self._reading = reading
        self._values = list(self._decode(text))
        self._lines: dict[int, int] = {}
        openings = _lines_of_openings(text)
        for value in self._values:
            self._place(value, openings)

    def read(self) -> None:
        rows = [row for value in self._values for row in self._rows(value)]
        has_ends = any(find_columns(row).keys() & {"end", "duration"} for _, row in rows)
        for line, row in rows:
            columns = find_columns(row)
            if "start" not in columns and "end" not in columns:
                if not has_ends:
                    self._reading.fail(line, f"expected a start and an end among the keys: {', '.join(row)}")
                text = json.dumps(row, ensure_ascii=False)
                self._reading.leave_out(line, text, may_be_row="label" in columns or has_times(text))
                continue
            # Among whole segments, a row without an end is not a start marker.
            if has_ends and not columns.keys() & {"end", "duration"}:
                columns = {**columns, "end": Column(len(row))}
            self._reading.add_cells(line, [_cell(value) for value in row.values()], columns)

    def _decode(self, text: str) -> Iterator[Any]:
        # Whole numbers and NaN stay text, to be judged where their line is known.
        decoder = json.JSONDecoder(object_pairs_hook=_Object, parse_int=str, parse_constant=str, strict=False)
        at = 0
        while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            try:
                value, end = decoder.raw_decode(text, at)
            except json.JSONDecodeError as error:
                self._reading.fail(error.lineno, f"not valid JSON: {error.msg}")
            if not isinstance(value, list | dict):
                self._reading.fail(text.count("\n", 0, at) + 1, "not valid JSON: text follows the list")
            yield value
            at = end

    def _place(self, value: list[Any] | _Object, openings: Iterator[int]) -> None:
        """Lists and objects are walked in the order in which they open, which gives each its line."""
        line = self._lines[id(value)] = next(openings)
        if isinstance(value, _Object) and len(value) < len(value.pairs):
            keys = [key for key, _ in value.pairs]
            self._reading.fail(line, f"the key {next(key for key in keys if keys.count(key) > 1)!r} is repeated")
        children = value.values() if isinstance(value, dict) else value
        for child in children:
            if isinstance(child, (list, _Object)):
                self._place(child, openings)

    def _rows(self, value: Any) -> Iterator[tuple[int, dict[str, Any]]]:
        line = self._lines[id(value)]
        if isinstance(value, list):
            items = [value] if _listed_row(value) else value
            for item in items:
                row = _flat(item) if isinstance(item, dict) else _listed_row(item)
                if row is None:
                    found = json.dumps(item, ensure_ascii=False)[:60]
                    self._reading.fail(self._lines.get(id(item), line), f"expected a segment, found {found}")
                yield self._lines[id(item)], row
        elif value.get("error"):
            self._reading.fail(line, f"the file reports an error: {_cell(value['error'])[:200]}")
        elif holders := self._holders(value):
            yield from self._held_rows(value, holders)
        elif find_columns(_flat(value)).keys() & {"start", "end"}:
            row = _flat(value)
            columns = find_columns(row)
            starts = list(row.values())[columns["start"].position] if "start" in columns else None
            if isinstance(starts, list | dict):
                self._reading.fail(line, "the JSON has a list for each column. Write an object for each segment.")
            yield line, row
        elif value and all(isinstance(each, dict) or _listed_row(each) for each in value.values()):
            for label, each in value.items():
                yield self._lines[id(each)], {"name": label, **(_listed_row(each) or _flat(each))}
        elif len(self._values) > 1:
            self._reading.leave_out(line, json.dumps(value, ensure_ascii=False))
        else:
            self._reading.fail(line, f"expected a list of segments, alone or under `detections`: {', '.join(value)}")

    def _holders(self, value: dict[str, Any]) -> list[str]:
        """The keys under which there are lists of segments."""

        def holds(key: str, child: Any) -> bool:
            if isinstance(child, dict):
                return bool(self._holders(child))
            if not isinstance(child, list) or _listed_row(child):
                return False
            return key.lower() in _LISTS or any(_is_row(item) for item in child)

        keys = [key for key, child in value.items() if holds(key, child)]
        # A segment may have parts of its own, such as words.
        is_segment = _is_row(value) and "words" in keys
        return [] if is_segment else keys

    def _held_rows(self, value: dict[str, Any], holders: list[str]) -> Iterator[tuple[int, dict[str, Any]]]:
        known = [key for key in holders if key.lower() in _LISTS] or holders
        if len(known) > 1:
            self._reading.fail(self._lines[id(value)], f"cannot tell which list to read: {', '.join(known)}")
        for key in holders:
            if key != known[0]:
                problem = f"left out the list {key!r}, and read {known[0]!r}"
                self._reading.doubt(self._lines[id(value[key])], problem, "Keep one list of segments in the file")
        yield from self._rows(value[known[0]])


def _lines_of_openings(text: str) -> Iterator[int]:
    line = 1
    for token in _OPENINGS.findall(text):
        if token in "[{":
            yield line
        elif token == "\n":
            line += 1


def _cell(value: Any) -> str:
    if isinstance(value, float):
        # With a fourth decimal, the point cannot be taken for a thousands separator.
        text = repr(value)
        has_three_decimals = text[-4:-3] == "." and "e" not in text
        return f"{text}0" if has_three_decimals else text
    if value is None:
        return ""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()


def _is_row(item: Any) -> bool:
    return "start" in find_columns(_flat(item)) if isinstance(item, dict) else bool(_listed_row(item))


def _listed_row(item: Any) -> dict[str, Any] | None:
    """`[start, end]`, with a label before or after."""
    if not isinstance(item, list) or any(isinstance(each, list | dict) for each in item):
        return None
    for keys in (("start", "end"), ("start", "end", "label"), ("label", "start", "end")):
        if len(keys) == len(item):
            row = dict(zip(keys, item, strict=True))
            times = _cell(row["start"]), _cell(row["end"])
            if all(is_time(time) or is_unknown(time) for time in times):
                return row
    return None


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """The row with its times among its own keys, if it keeps them under one such as `segment`."""
    for key in _SPANS:
        span = row.get(key)
        inner = span if isinstance(span, dict) else _listed_row(span)
        if inner:
            return {**inner, **{name: value for name, value in row.items() if name != key}}
    return row
