"""Finds a benchmark's columns among a source's: by name, by alias, by `--set`, or as the layout has them."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import known, listing

from .channel_column import CHANNEL, takes_channel_from_data
from .rows import Row, fold
from .source import Source
from .time_columns import TIME_COLUMNS, takes_times_from_data


class FoundColumns(NamedTuple):
    # Every name under which a row holds its answer.
    answers: frozenset[str]
    # Those that the layout added, which say nothing that the row does not.
    added: frozenset[str]


def columns_of(rows: Iterable[Row]) -> dict[str, None]:
    return dict.fromkeys(itertools.chain.from_iterable(row.fields for row in rows))


def expected_columns(benchmark: Benchmark, renames: Mapping[str, str]) -> set[str]:
    return {
        benchmark.id,
        *benchmark.columns,
        *benchmark.answer,
        *benchmark.tags,
        *filter(None, [benchmark.cluster, benchmark.start, benchmark.end]),
        *benchmark.all_media_columns,
        *renames.values(),
        *(alias for aliases in benchmark.aliases.values() for alias in aliases),
    }


def known_columns(benchmark: Benchmark) -> list[str]:
    """Those that are known to be read, whatever the benchmark's body does."""
    names = benchmark.declared_columns
    if takes_times_from_data(benchmark):
        names += TIME_COLUMNS
    if takes_channel_from_data(benchmark):
        names.append(CHANNEL)
    if "audio" in benchmark.media_columns:
        names.append("transcript")
    return list(dict.fromkeys(map(fold, names)))


def unclaimed_mappings(benchmark: Benchmark, mapped: Iterable[str]) -> dict[str, str]:
    """The mapped columns that only a body could read, each with what is wrong if none does."""
    # What `prepare` reads cannot be seen. And with `other_columns`, the mappings were checked before the run.
    if benchmark.prepare or benchmark.other_columns is not None:
        return {}
    claimed = known_columns(benchmark)
    return {name: unread_mapping(name, benchmark.name, claimed) for name in mapped if name not in claimed}


def unread_mapping(name: str, readers: str, known_names: Collection[str]) -> str:
    hint = known(name, known_names)
    if name in TIME_COLUMNS:
        hint = "To cut clips, declare start= and end=."
    return f"--set column.{name}: nothing in {readers} reads a column {name!r}. {hint} The form is column.NAME=THEIRS."


def missing_column(name: str, source: str, present: Mapping[str, None]) -> str:
    return (
        f"{source} has no column {name!r}. Its columns: {listing(present, 30)}. "
        f"If it has another name there, pass --set column.{name}=THEIRS."
    )


def find_columns(benchmark: Benchmark, source: Source, renames: Mapping[str, str]) -> FoundColumns:
    """Copy the columns that come under other names into the source's rows."""
    present = columns_of(source.rows)
    mapped = {fold(name) for name in renames} | set(_aliased(benchmark, present))
    offered = _from_layout(benchmark, source, {*present, *mapped}, expected_columns(benchmark, renames))
    _copy(source.rows, offered)
    present |= dict.fromkeys(offered)

    theirs = _aliased(benchmark, present)
    for name, column in renames.items():
        if fold(column) not in present:
            raise SetupError(
                f"--set column.{name}={column}: {source.name} has no such column, only {listing(present, 30)}"
            )
        theirs[fold(name)] = fold(column)
    for name in benchmark.columns:
        if fold(name) not in present and fold(name) not in theirs:
            raise SetupError(f"{benchmark.name}: {missing_column(name, source.name, present)}")
    _copy(source.rows, theirs)

    copies = list(theirs.items())
    copies += [(name, column) for name, column in offered.items() if isinstance(column, str)]
    added = frozenset() if benchmark.prepare else frozenset(offered)
    return FoundColumns(_answer_columns(benchmark, copies), added)


def _answer_columns(benchmark: Benchmark, copies: list[tuple[str, str]]) -> frozenset[str]:
    """The declared answers, the columns that those were copied from, and any other copy of either."""
    answers = {fold(name) for column in benchmark.answer for name in (column, *benchmark.aliases.get(column, ()))}
    for copy, original in copies:
        if copy in answers:
            answers.add(original)
    for copy, original in reversed(copies):
        if original in answers:
            answers.add(copy)
    return frozenset(answers)


def _aliased(benchmark: Benchmark, present: Mapping[str, None]) -> dict[str, str]:
    theirs = {}
    for name, aliases in benchmark.aliases.items():
        if fold(name) not in present and (found := next((a for a in aliases if fold(a) in present), None)):
            theirs[fold(name)] = fold(found)
    return theirs


def _from_layout(benchmark: Benchmark, source: Source, taken: set[str], expected: set[str]) -> dict[str, Any]:
    """What the layout offers, under the benchmark's names, where it has nothing else."""
    # To a benchmark without videos, a field called `video` is a column like any other.
    ours = {"audio": (), "image": (), **benchmark.media_columns}
    ours["id"] = (benchmark.id,)
    # Without `columns=`, a row's fingerprint covers all that `prepare` returns. An extra column would change it.
    takes_only_expected = benchmark.prepare is not None and not benchmark.columns
    expected = {fold(name) for name in expected}
    offered = {}
    for name, column in source.layout.columns.items():
        names = [fold(each) for each in ours.get(name, (name,))]
        if not names or not taken.isdisjoint(names):
            continue
        if takes_only_expected and names[0] not in expected:
            continue
        if callable(column) or column in taken:
            offered[names[0]] = column
    return offered


def _copy(rows: list[Row], theirs: Mapping[str, Any]) -> None:
    """Each value of `theirs` is a column to copy, or a function of the row's cells."""
    if not theirs:
        return
    for fields, _ in rows:
        fields.update({name: each(fields) if callable(each) else fields.get(each) for name, each in theirs.items()})
