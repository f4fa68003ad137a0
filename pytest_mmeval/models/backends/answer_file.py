"""`file:PATH[#COLUMN]`: answers that were made elsewhere."""

import asyncio
import contextlib
import math
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from pytest_mmeval.data.dataset import Dataset
from pytest_mmeval.data.file_names import as_on_disk
from pytest_mmeval.data.media_cells import inline_file
from pytest_mmeval.data.rows import Row, as_text, fold
from pytest_mmeval.data.sample import variant_of
from pytest_mmeval.data.tables.reader import read_table, why_no_table
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.models.calls.sample import sample_calls
from pytest_mmeval.models.messages import Call, Question
from pytest_mmeval.models.reply import Reply, ToolCall
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.models.timing.times import Times
from pytest_mmeval.models.tool_calls import calls_in
from pytest_mmeval.text import listing

from .answer_index import AnswerIndex, id_columns
from .answer_segments import SegmentAnswers, check_is_no_reference, is_never_a_table, with_row_segments
from .backend import Backend, Capabilities, Setup
from .returned import as_reply, with_checked_audio


class AnswerFile(Backend):
    """A cell answers one question. A sample's second question has `reply_2`, be it a later turn or a separate one."""

    capabilities = Capabilities()
    roles = ("model",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        target, folder = setup.spec.target, setup.folders[0]
        name, self._column = target, ""
        if "#" in target and not (folder / target).exists():
            name, _, self._column = target.rpartition("#")
        self._path = folder / Path(name).expanduser()
        # By the benchmark's name: the column of the replies, and the rows.
        self._tables: dict[str, tuple[str, list[Row]]] = {}
        self._indexes: dict[Dataset, AnswerIndex] = {}
        # What the file holds, if it is no table of replies.
        self._segments: SegmentAnswers | None = None
        self._has_times = False
        self._columns: Collection[str] = ()
        if not self._path.exists():
            raise setup.spec.error(f"there is no file {self._path}")

    @classmethod
    def read_spec(cls, spec: Spec) -> Spec:
        if not spec.target:
            raise spec.error("the path is missing")
        return spec

    def check(self, benchmark: Benchmark, media: Collection[str] = ()) -> None:
        if benchmark.find_reply is None:
            self._open(benchmark)

    def check_data(self, dataset: Dataset) -> None:
        if dataset.benchmark.find_reply is None and self._open(dataset.benchmark) is None:
            self._index(dataset)

    def _open(self, benchmark: Benchmark) -> SegmentAnswers | None:
        """Reads the file as a table of replies, or failing that as segments, which it then gives."""
        if self._segments is None and is_never_a_table(self._path):
            self._segments = SegmentAnswers.at(self._path)
        if self._segments is None:
            try:
                self._table(benchmark)
            except SetupError:
                self._segments = None if self._column else SegmentAnswers.at(self._path)
                if self._segments is None:
                    raise
        return self._segments

    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        calls = sample_calls()
        calls.questions_to[self] += 1
        number = calls.questions_to[self]
        if find_reply := calls.benchmark.find_reply:
            if number > 1:
                raise SampleError(f"{self._path} has one answer for each sample, and this benchmark asks again")
            reply = as_reply(await asyncio.to_thread(find_reply, self._path, calls.sample), str(self._path))
            reply = await with_checked_audio(reply, question, str(self._path))
        elif segments := self._open(calls.benchmark):
            reply = segments.reply(question, calls.sample)
        else:
            reply = await self._from_table(question, number)
        if reply.times:
            calls.times.add_latency(reply.times.seconds)
        return reply

    async def _from_table(self, question: Question, number: int) -> Reply:
        calls = sample_calls()
        suffix = f"_{number}" if number > 1 else ""
        column, _ = self._table(calls.benchmark)
        column, row = column + suffix, self._index(variant_of(calls.sample).dataset).row_for(calls.sample)
        tool_calls = self._tool_calls(question, row, suffix)
        has_segments = question.wants_segments and row.fields.get(f"segments{suffix}") not in (None, "")
        if row.fields.get(column) is None and tool_calls is None and not has_segments:
            why = f", for the benchmark's question number {number} about it" if suffix else ""
            lacking = f"tool_calls{suffix}" if question.has_unrun_tools else column
            raise SampleError(f"{row.place}: the id {calls.sample.id!r} has no {lacking!r}{why}")
        cell = "" if row.fields.get(column) is None else row.fields[column]
        # A file of calls alone has said all that it can with an empty list, so that is no blank reply.
        if tool_calls == () and fold(column) not in self._columns:
            cell = "[]"
        if question.call == "speak":
            text, audio = "", self._audio(cell)
        else:
            text = as_reply(as_text(cell) if isinstance(cell, float) else cell, row.place).text
            audio = self._audio(row.fields.get(f"{column}_audio"))
        reply = Reply(text, tool_calls=tool_calls or (), source=row.place, times=self._times(row, suffix), audio=audio)
        if question.wants_segments:
            check_is_no_reference(self._path, row, column, calls.sample)
            reply = with_row_segments(reply, question, row, column, suffix)
        return await with_checked_audio(reply, question, row.place)

    def _tool_calls(self, question: Question, row: Row, suffix: str) -> tuple[ToolCall, ...] | None:
        """None if the question has no use for any, or the row does not say."""
        if not question.has_unrun_tools:
            return None
        column = f"tool_calls{suffix}"
        if column not in self._columns:
            raise SetupError(
                f"this benchmark scores calls of tools, and {self._path} has no column {column!r}. "
                'Give each row a list such as [{"name": "book", "arguments": {"guests": 2}}], or [] for no call.'
            )
        cell = row.fields.get(column)
        # An empty cell may just be missing, so only [] says that there was no call.
        is_missing = cell is None or (isinstance(cell, str) and cell.strip() in ("", "null"))
        return None if is_missing else calls_in(cell, question.tools, row.place)

    def is_bare(self, call: Call) -> bool:
        return call == "speak"

    def _audio(self, cell: Any) -> Audio | None:
        """From a cell that holds a clip, or its path from the folder of this file."""
        if file := inline_file(cell):
            return Audio(file)
        if isinstance(cell, dict):
            cell = cell.get("bytes") or cell.get("path")
        if isinstance(cell, bytes):
            return Audio(cell)
        name = as_text(cell)
        return Audio(as_on_disk(self._path.parent / Path(name).expanduser())) if name else None

    def _times(self, row: Row, suffix: str) -> Times | None:
        """A file must give all of its times or none, because the times that get left out tend to be the slow ones."""
        if not self._has_times:
            return None
        column = f"seconds{suffix}"
        stated = as_text(row.fields.get(column))
        with contextlib.suppress(ValueError):
            if 0 <= float(stated) < math.inf:
                return Times(float(stated))
        problem = f"is {stated!r}, which is no number from 0 up" if stated else "is missing, though the file has times"
        raise SampleError(f"{row.place}: the {column!r} {problem}. Give every reply its time, or give none.")

    def _index(self, dataset: Dataset) -> AnswerIndex:
        if dataset not in self._indexes:
            _, rows = self._table(dataset.benchmark)
            self._indexes[dataset] = AnswerIndex(self._path, rows, dataset)
        return self._indexes[dataset]

    def _table(self, benchmark: Benchmark) -> tuple[str, list[Row]]:
        if benchmark.name not in self._tables:
            ids = id_columns(benchmark)
            replies = [self._column] if self._column else ["reply", benchmark.reply_column or "reply"]
            rows = read_table(self._path, ids + replies)
            if reason := why_no_table(rows, ids + replies):
                raise SetupError(f"{self._path}: {reason}")
            present = self._columns = dict.fromkeys(name for row in rows for name in row.fields)
            reply_column = self._reply_column(replies, present)
            times = [name for name in present if re.fullmatch(r"seconds(_?\d+)?", name)]
            self._has_times = any(as_text(row.fields.get(name)) for row in rows for name in times)
            self._tables[benchmark.name] = reply_column, rows
        return self._tables[benchmark.name]

    def _reply_column(self, names: list[str], present: Collection[str]) -> str:
        found = next((name for name in names if fold(name) in present), None)
        # A model that calls tools or tells speakers apart need not say anything.
        if found is None and ("tool_calls" in present or "segments" in present) and not self._column:
            return "reply"
        if found is None:
            wanted = " or ".join(map(repr, dict.fromkeys(names)))
            raise SetupError(
                f"{self._path} has no column {wanted}. Its columns: {listing(present, 30)}. "
                "Name another with file:PATH#COLUMN."
            )
        return found
