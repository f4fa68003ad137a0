"""The samples as the page's script reads them: a small index to filter by, and the details in chunks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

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


@dataclass
class _Row:
    """One sample and repeat, with its record in each run that has one."""

    result: int
    records: dict[Candidate, Record] = field(default_factory=dict)

    @property
    def first(self) -> Record:
        return next(iter(self.records.values()))

    @cached_property
    def harm(self) -> tuple[float, float]:
        return max((found.weight for found in map(harm, self.records.values()) if found), default=(0, 0))


def flip_key(result: int, pair: Pair, direction: str) -> str:
    """Names the samples on which a pair's candidate did `better` or `worse`."""
    return f"{result}-{pair.candidate.index}-{pair.other.index}-{direction}"


class Samples:
    def __init__(self, labels: Sequence[str], comparisons: Sequence[Comparison], page_media: PageMedia) -> None:
        self._labels, self._comparisons = labels, comparisons
        rows: dict[tuple[int, str, int], _Row] = {}
        for result, comparison in enumerate(comparisons):
            for candidate in comparison.candidates:
                for record in candidate.part.records:
                    rows.setdefault((result, record.id, record.repeat), _Row(result)).records[candidate] = record
        # The worst first where that means something, and a sample's repeats together.
        samples: dict[tuple[int, str], list[_Row]] = {}
        for key, row in sorted(rows.items(), key=lambda each: each[0][2]):
            samples.setdefault(key[:2], []).append(row)
        ordered = sorted(
            samples.values(), key=lambda repeats: (-repeats[0].result, max(row.harm for row in repeats)), reverse=True
        )
        self._rows = [row for repeats in ordered for row in repeats]
        places = {id(record): place for place, row in enumerate(self._rows) for record in row.records.values()}
        owners = {id(record): each.label for row in self._rows for each, record in row.records.items()}
        self.groups = Groups(
            lambda record: places[id(record)], lambda record: owners[id(record)] if len(labels) > 1 else None
        )
        self._cells = {each: Cells(each, page_media) for comparison in comparisons for each in comparison.candidates}

    def index(self) -> Any:
        return _as_text(
            {
                "runs": list(self._labels),
                "shortRuns": short_labels(self._labels),
                "results": [_result(comparison) for comparison in self._comparisons],
                "rows": [
                    {
                        "result": row.result,
                        "id": row.first.id,
                        "repeat": row.first.repeat,
                        "tags": {name: tag_values(row.first.tags, name) for name in row.first.tags},
                        "outcomes": [[record.outcome, record.miss] for record in row.records.values()],
                        "runs": [candidate.index for candidate in row.records],
                    }
                    for row in self._rows
                ],
                "flips": list(self._flips()),
                "groups": self.groups.to_json(),
                "chunkRows": CHUNK_ROWS,
            }
        )

    def chunks(self) -> Iterator[Any]:
        for start in range(0, len(self._rows), CHUNK_ROWS):
            yield [_as_text(self._details(row)) for row in self._rows[start : start + CHUNK_ROWS]]

    def _flips(self) -> Iterator[dict[str, Any]]:
        places: dict[tuple[int, str], list[int]] = {}
        for place, row in enumerate(self._rows):
            places.setdefault((row.result, row.first.id), []).append(place)
        for result, comparison in enumerate(self._comparisons):
            for pair in comparison.pairs:
                for direction, ids in (("better", pair.pairing.better), ("worse", pair.pairing.worse)):
                    yield {
                        "key": flip_key(result, pair, direction),
                        "result": result,
                        "label": f"{pair.candidate.label} {direction} than {pair.other.label}",
                        "rows": [place for id in ids for place in places[result, id]],
                    }

    def _details(self, row: _Row) -> dict[str, Any]:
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


def _result(comparison: Comparison) -> dict[str, Any]:
    return {
        "title": comparison.title,
        "headline": comparison.headline,
        "spaced": all(pool.has_spaces for pool in comparison.candidates[0].part.pools.values()),
        "order": _order(comparison),
        # Each ends where a row's `narrowing` goes on.
        "commands": {each.index: command(each.part.plan) for each in comparison.candidates},
        "blind": [each.index for each in comparison.candidates if each.run.spec.blind],
    }


def _order(comparison: Comparison) -> str | None:
    """What comes first among its rows, in words."""
    records = (record for candidate in comparison.candidates for record in candidate.part.records)
    found = next(filter(None, map(harm, records)), None)
    return found.order if found else None


def _timelines(row: _Row) -> list[str] | None:
    """A picture of every run's detections, for a wide screen and for a narrow one."""
    drawn = [
        (candidate.label, found)
        for candidate, record in row.records.items()
        if (found := record.details.get("timeline"))
    ]
    try:
        return [stacked_svg(drawn), stacked_svg(drawn, NARROW)] if drawn else None
    except (LookupError, TypeError, ValueError, AttributeError):
        return None  # a benchmark's own detail of that name, which is listed like any other


def _as_text(value: Any) -> Any:
    """With control characters spelled out, so that no reply can hide or reorder what is shown."""
    if isinstance(value, str):
        return printable(value.replace("\r\n", "\n"))
    if isinstance(value, dict):
        return {_as_text(name): _as_text(each) for name, each in value.items()}
    return [_as_text(each) for each in value] if isinstance(value, Iterable) else value
