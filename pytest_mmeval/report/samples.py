"""The samples as the page's script reads them: a small index to filter by, and the details in chunks."""

import itertools
import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_mmeval.metric import UNBOUNDED
from pytest_mmeval.results.record import Record, tag_values
from pytest_mmeval.text import printable

from .comparison import Candidate, Comparison, Pair
from .media import Shelf
from .mistakes import Mistakes, alignment_of, harm
from .timeline import stacked_svg

# The script reads a chunk when it first needs one of its rows, so a page opens without reading them all.
CHUNK_ROWS = 200
MOST_ATTACHED_BYTES = 2 << 20

_TURN_FIELDS = ("role", "text", "name", "arguments", "refused", "verdict", "finish", "source")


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
        return max(filter(None, map(harm, self.records.values())), default=(0, 0))


def flip_key(result: int, pair: Pair, direction: str) -> str:
    """Names the samples on which a pair's candidate did `better` or `worse`."""
    return f"{result}-{pair.candidate.index}-{pair.other.index}-{direction}"


class Samples:
    def __init__(self, labels: Sequence[str], comparisons: Sequence[Comparison], shelf: Shelf) -> None:
        self._labels, self._comparisons, self._shelf = labels, comparisons, shelf
        rows: dict[tuple[int, str, int], _Row] = {}
        for result, comparison in enumerate(comparisons):
            for candidate in comparison.candidates:
                for record in candidate.part.records:
                    rows.setdefault((result, record.id, record.repeat), _Row(result)).records[candidate] = record
        self._rows = sorted(rows.values(), key=lambda row: (row.result, -row.harm[0], -row.harm[1]))
        self.mistakes = [[Mistakes(at, each) for each in found.candidates] for at, found in enumerate(comparisons)]

    def index(self) -> Any:
        return _as_text(
            {
                "runs": list(self._labels),
                "results": [_result(comparison) for comparison in self._comparisons],
                "rows": [
                    {
                        "result": row.result,
                        "tags": {name: tag_values(row.first.tags, name) for name in row.first.tags},
                        "outcomes": [[record.outcome, record.miss] for record in row.records.values()],
                        "runs": [candidate.index for candidate in row.records],
                    }
                    for row in self._rows
                ],
                "flips": list(self._flips()),
                "mistakes": list(self._mistakes()),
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

    def _mistakes(self) -> Iterator[dict[str, Any]]:
        places = {id(record): place for place, row in enumerate(self._rows) for record in row.records.values()}
        for of_run in itertools.chain.from_iterable(self.mistakes):
            run = f"{of_run.candidate.label}: " if len(self._labels) > 1 else ""
            for each in of_run:
                yield {
                    "key": each.key,
                    "result": of_run.result,
                    "label": f"{run}{each.expected or '(nothing)'} → {each.given or '(nothing)'}",
                    "rows": [places[id(record)] for record in each.records],
                }

    def _details(self, row: _Row) -> dict[str, Any]:
        first = row.first
        narrowing = [first.id, *([f"--repeats={first.repeat + 1}"] if first.repeat else [])]
        timeline = _timeline(row)
        return {
            "id": first.id,
            "repeat": first.repeat,
            "narrowing": shlex.join(narrowing),
            "timeline": timeline,
            "cells": [self._cell(candidate, record, bool(timeline)) for candidate, record in row.records.items()],
        }

    def _cell(self, candidate: Candidate, record: Record, has_timeline: bool) -> dict[str, Any]:
        metrics = candidate.part.metrics

        def shown(name: str, value: float) -> str:
            if type(value) is int and value in (0, 1):
                return "yes" if value else "no"
            metric = metrics.get(name, UNBOUNDED)
            return f"{value:,.0f}" if value == round(value) and not metric.is_share else metric.show(value)

        drawn = ("timeline", "timeline.svg") if has_timeline else ()
        usage = {"{:.2f} s": record.used("latency"), "{:,} tokens": record.used("tokens")}
        cell = {
            "answer": _plain(record.answer),
            "expected": _plain(record.expected),
            "fields": _fields(record.answer, record.expected),
            "alignment": alignment_of(record),
            "message": _message(record),
            "scores": [[name, shown(name, value)] for name, value in record.scores.items()],
            "turns": [_turn(turn) for turn in record.transcript],
            "media": [self._shelf.describe(each) for each in record.media if each.get("path") or not each.get("made")],
            "warnings": record.warnings,
            "details": [[name, _plain(value)] for name, value in record.details.items() if name not in drawn],
            "files": [_attached(candidate.run.folder, *file) for file in record.files.items() if file[0] not in drawn],
            "usage": " · ".join(form.format(value) for form, value in usage.items() if value is not None),
        }
        return {name: value for name, value in cell.items() if value is not None and value != []}


def _result(comparison: Comparison) -> dict[str, Any]:
    return {
        "title": comparison.title,
        "headline": comparison.headline,
        "spaced": "cer" not in comparison.candidates[0].part.rules,
        "worstFirst": any(harm(record) for record in comparison.candidates[0].part.records),
        # Each ends where a row's `narrowing` goes on.
        "commands": {
            each.index: shlex.join(["pytest", *each.part.plan.command, f"{each.part.plan.sample_flag}="])
            for each in comparison.candidates
        },
        "blind": [each.index for each in comparison.candidates if each.run.header.get("blind")],
    }


def _turn(turn: dict[str, Any]) -> dict[str, Any]:
    kept = {name: turn[name] for name in _TURN_FIELDS if name in turn}
    return kept | ({"arguments": _plain(kept["arguments"])} if "arguments" in kept else {})


def _timeline(row: _Row) -> str | None:
    """One picture of every run's detections, for a sample that has a timeline."""
    drawn = [
        (candidate.label, found)
        for candidate, record in row.records.items()
        if (found := record.details.get("timeline"))
    ]
    try:
        return stacked_svg(drawn) if drawn else None
    except (LookupError, TypeError, ValueError, AttributeError):
        return None  # a benchmark's own detail of that name, which is listed like any other


def _attached(folder: Path, name: str, relative: str) -> dict[str, str]:
    path = (folder / relative).resolve()
    if not path.is_relative_to(folder.resolve()) or not path.is_file():
        return {"name": name, "problem": f"the run folder has no {relative}"}
    if path.stat().st_size > MOST_ATTACHED_BYTES:
        return {"name": name, "problem": f"it is too large for this page; see {relative} in the run folder"}
    content = path.read_bytes()
    if b"\0" in content:
        return {"name": name, "problem": f"it is not text; see {relative} in the run folder"}
    return {"name": name, "svg" if name.endswith(".svg") else "text": content.decode(errors="replace")}


def _message(record: Record) -> str | None:
    """Of a miss, just the assertions: the page has the answer and the expected one in full."""
    if record.outcome != "missed" or not record.message:
        return record.message
    return record.message.removeprefix(record.describe_miss([])).removeprefix("; ") or None


def _fields(answer: Any, expected: Any) -> list[list[str]]:
    """For an answer of several named parts: each name, what was read and what was expected."""
    if not (isinstance(answer, dict) and isinstance(expected, dict) and answer.keys() & expected.keys()):
        return []
    return [
        [name, *("–" if each.get(name) is None else _on_one_line(each[name]) for each in (answer, expected))]
        for name in expected | answer
    ]


def _plain(value: Any) -> str | None:
    """Any recorded value as text to read."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict) and value:
        return "\n".join(f"{name}: {_on_one_line(each)}" for name, each in value.items())
    if isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        return "\n".join(map(_on_one_line, value))
    return _on_one_line(value)


def _on_one_line(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_text(value: Any) -> Any:
    """With control characters spelled out, so that no reply can hide or reorder what is shown."""
    if isinstance(value, str):
        return printable(value.replace("\r\n", "\n"))
    if isinstance(value, dict):
        return {_as_text(name): _as_text(each) for name, each in value.items()}
    return [_as_text(each) for each in value] if isinstance(value, Iterable) else value
