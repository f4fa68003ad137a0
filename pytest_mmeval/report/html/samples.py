"""The samples as the page's script reads them: a small index to filter by, and the details in chunks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from pytest_mmeval.jsonio import dumps
from pytest_mmeval.report.candidates import Candidate, Pair, short_labels
from pytest_mmeval.report.comparison import Comparison
from pytest_mmeval.report.mistakes import harm
from pytest_mmeval.runs.record import Record, tag_values
from pytest_mmeval.text import printable

from .cells import Cells
from .groups import Groups
from .media import PageMedia
from .rerun import command, narrowing
from .timeline import NARROW, stacked_svg

# The script reads a chunk when it first needs one of its rows, so a page opens without reading them all.
CHUNK_ROWS = 200


@dataclass(slots=True)
class _SampleRow:
    """One sample and repeat, with its record in each run that has one."""

    result: int
    records: dict[Candidate, Record] = field(default_factory=dict)

    @property
    def first(self) -> Record:
        return next(iter(self.records.values()))

    @property
    def harm(self) -> tuple[float, float]:
        """The worst among its records, by which the rows are sorted."""
        return max((found.weight for found in map(harm, self.records.values()) if found), default=(0, 0))


def flip_key(result: int, pair: Pair, direction: str) -> str:
    """Names the samples on which a pair's candidate did `better` or `worse`."""
    return f"{result}-{pair.candidate.index}-{pair.other.index}-{direction}"


class Samples:
    def __init__(self, labels: Sequence[str], comparisons: Sequence[Comparison], page_media: PageMedia) -> None:
        self._labels, self._comparisons = labels, comparisons
        self._rows = [row for result, comparison in enumerate(comparisons) for row in _rows_of(result, comparison)]
        self._places = {id(record): place for place, row in enumerate(self._rows) for record in row.records.values()}
        self.groups = Groups(self._place_of, self._run_of)
        self._cells = {each: Cells(each, page_media) for comparison in comparisons for each in comparison.candidates}

    def index(self) -> dict[str, Any]:
        return {
            "runs": _as_text(self._labels),
            "shortRuns": _as_text(short_labels(self._labels)),
            "results": [_as_text(_result(comparison)) for comparison in self._comparisons],
            "rows": _json_array(_as_text(_index_entry(row)) for row in self._rows),
            "flips": _json_array(self._flips()),
            "groups": _json_array(map(_as_text, self.groups.to_json())),
            "chunkRows": CHUNK_ROWS,
        }

    def chunks(self) -> Iterator[Any]:
        for start in range(0, len(self._rows), CHUNK_ROWS):
            yield [_as_text(self._details(row)) for row in self._rows[start : start + CHUNK_ROWS]]

    def _place_of(self, record: Record) -> int:
        return self._places[id(record)]

    def _run_of(self, record: Record) -> str | None:
        """The label of a record's run, if the page has several."""
        if len(self._labels) == 1:
            return None
        row = self._rows[self._place_of(record)]
        return next(candidate.label for candidate, own in row.records.items() if own is record)

    def _flips(self) -> Iterator[dict[str, Any]]:
        for result, comparison in enumerate(self._comparisons):
            if not comparison.pairs:
                continue
            places: dict[str, list[int]] = {}
            for place, row in enumerate(self._rows):
                if row.result == result:
                    places.setdefault(row.first.id, []).append(place)
            for pair in comparison.pairs:
                for direction, ids in (("better", pair.pairing.better), ("worse", pair.pairing.worse)):
                    yield {
                        "key": flip_key(result, pair, direction),
                        "result": result,
                        "label": _as_text(f"{pair.candidate.label} {direction} than {pair.other.label}"),
                        "rows": [place for id in ids for place in places[id]],
                    }

    def _details(self, row: _SampleRow) -> dict[str, Any]:
        timeline = _timelines(row)
        return {
            "timeline": timeline,
            "cells": [
                {
                    **self._cells[candidate].of(record, bool(timeline)),
                    "narrowing": narrowing(record),
                }
                for candidate, record in row.records.items()
            ],
        }


def _rows_of(result: int, comparison: Comparison) -> list[_SampleRow]:
    """The worst samples first, if their scores tell which those are, and the repeats of a sample together."""
    rows: dict[tuple[str, int], _SampleRow] = {}
    for candidate in comparison.candidates:
        for record in candidate.part.records:
            rows.setdefault((record.id, record.repeat), _SampleRow(result)).records[candidate] = record
    samples: dict[str, list[_SampleRow]] = {}
    for row in sorted(rows.values(), key=lambda row: row.first.repeat):
        samples.setdefault(row.first.id, []).append(row)
    worst_first = sorted(samples.values(), key=lambda repeats: max(row.harm for row in repeats), reverse=True)
    return [row for repeats in worst_first for row in repeats]


def _index_entry(row: _SampleRow) -> dict[str, Any]:
    first = row.first
    return {
        "result": row.result,
        "id": first.id,
        "repeat": first.repeat,
        "tags": {name: tag_values(first.tags, name) for name in first.tags},
        "outcomes": [[record.outcome, record.miss] for record in row.records.values()],
        "runs": [candidate.index for candidate in row.records],
    }


def _json_array(items: Iterable[Any]) -> orjson.Fragment:
    """Writes each item as it comes, since a large run's items take far more memory than their JSON."""
    written = bytearray()
    for item in items:
        if written:
            written += b","
        written += dumps(item)
    return orjson.Fragment(b"[" + written + b"]")


def _result(comparison: Comparison) -> dict[str, Any]:
    return {
        "title": comparison.title,
        "headline": comparison.headline,
        "spaced": all(pool.has_spaces for pool in comparison.candidates[0].part.pools.values()),
        "order": _order(comparison),
        # The script appends a row's `narrowing` to one of these, which gives the command that reruns that row.
        "commands": {each.index: command(each.part.plan) for each in comparison.candidates},
        "condition": comparison.candidates[0].part.plan.axes.get("degrade"),
        "blind": [each.index for each in comparison.candidates if each.run.spec.blind],
    }


def _order(comparison: Comparison) -> str | None:
    """What comes first among its rows, in words."""
    records = (record for candidate in comparison.candidates for record in candidate.part.records)
    found = next(filter(None, map(harm, records)), None)
    return found.order if found else None


def _timelines(row: _SampleRow) -> list[str] | None:
    """A picture of every run's detections, for a wide screen and for a narrow one."""
    drawn = [
        (candidate.label, found)
        for candidate, record in row.records.items()
        if (found := record.details.get("timeline"))
    ]
    try:
        return [stacked_svg(drawn), stacked_svg(drawn, NARROW)] if drawn else None
    except (LookupError, TypeError, ValueError, AttributeError):
        # A benchmark may use the name for a detail of its own, which is then listed like any other.
        return None


def _as_text(value: Any) -> Any:
    """With control characters spelled out, so that no reply can hide or reorder what is shown."""
    if isinstance(value, str):
        return printable(value.replace("\r\n", "\n"))
    if isinstance(value, dict):
        return {_as_text(name): _as_text(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_text(each) for each in value]
    return value
