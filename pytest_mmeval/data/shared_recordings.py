"""Finds rows that send a model the very same recording and expect different answers, whatever their columns' names."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from pytest_mmeval.definition import Benchmark

from .excerpt import seconds_or_none
from .recording_facts import sharing_a_recording
from .rows import Row, as_text, fold
from .text_cells import OPTION_COLUMNS, QUESTION_COLUMNS

# A number, a clock's time or a range of either, with or without units, and perhaps as a list or an object.
_MAY_BE_TIME = re.compile(r"(?=.*\d)(?:[\d\W]|[hms]|sec|min|to|from|start|end)++", re.I)
_LONGEST_TIME = 80
# A table may be a file of answers too.
_OF_A_REPLY = re.compile(r"(?:reply|seconds)(?:_?\d+)?")


class Conflict(NamedTuple):
    first: Row
    second: Row
    # Undeclared columns in which the two differ, and whose cells could be times.
    times: list[str]
    # The other columns in which they differ, besides the id and the answer.
    others: list[str]

    @property
    def start_and_end(self) -> tuple[str, str] | None:
        """Two of its columns, if in both rows the one is less than the other."""
        rows = self.first, self.second
        for start, end in itertools.combinations(self.times, 2):
            spans = [[seconds_or_none(row.fields.get(name)) for name in (start, end)] for row in rows]
            if all(begins is not None and ends is not None and begins < ends for begins, ends in spans):
                return start, end
        return None


def conflicts(
    benchmark: Benchmark, rows: Sequence[Row], answers: Collection[str], in_use: Collection[str]
) -> Iterator[Conflict]:
    """`answers` are all the names of the answer. `in_use` are undeclared columns that are read nonetheless."""
    media = {fold(name) for name in benchmark.recording_columns}
    needed = {fold(name) for name in (*benchmark.columns, *benchmark.all_media_columns)}
    asked = {*needed, *QUESTION_COLUMNS, *OPTION_COLUMNS, *in_use} - {*answers, *media, fold(benchmark.id)}
    aliases = itertools.chain.from_iterable(benchmark.aliases.values())
    declared = {fold(name) for name in (*benchmark.declared_columns, *aliases)}
    for group in sharing_a_recording(benchmark, rows, sorted(asked)):
        for first, second in itertools.pairwise(group):
            differing = [name for name, cell in second.fields.items() if first.fields.get(name) != cell]
            if not any(name in answers for name in differing):
                continue
            rest = [name for name in differing if name not in answers and name != fold(benchmark.id)]
            rest = [name for name in rest if not _OF_A_REPLY.fullmatch(name)]
            times = [name for name in rest if name not in declared and _may_be_time(second, name)]
            yield Conflict(first, second, times, [name for name in rest if name not in times])


def _may_be_time(row: Row, column: str) -> bool:
    text = as_text(row.fields.get(column))
    return len(text) <= _LONGEST_TIME and bool(_MAY_BE_TIME.fullmatch(text))
