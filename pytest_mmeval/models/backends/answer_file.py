"""`file:PATH[#COLUMN]`: answers that were made elsewhere."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from pytest_mmeval.data.media.audio import Audio
from pytest_mmeval.data.media_cells import inline_file
from pytest_mmeval.data.rows import Row, as_text, fold
from pytest_mmeval.data.tables import read_table, why_no_table
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.messages import Call, Question
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.models.sample_calls import sample_calls
from pytest_mmeval.text import listing

from .agent_call import as_reply, with_checked_audio
from .backend import Backend, Capabilities


class AnswerFile(Backend):
    capabilities = Capabilities()

    def __init__(self, target: str, folder: Path) -> None:
        name, self._column = target, ""
        if "#" in target and not (folder / target).exists():
            name, _, self._column = target.rpartition("#")
        self._path = folder / Path(name).expanduser()
        self._tables: dict[str, tuple[str, dict[str, Row]]] = {}
        self._columns: dict[str, Collection[str]] = {}
        if not self._path.exists():
            raise SetupError(f"--model=file:{target}: there is no file {self._path}")

    def check(self, benchmark: Benchmark, media: Collection[str] = ()) -> None:
        if benchmark.find_reply is None:
            self._table(benchmark)

    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        calls = sample_calls()
        if find_reply := calls.benchmark.find_reply:
            reply = as_reply(await asyncio.to_thread(find_reply, self._path, calls.sample), str(self._path))
            return await with_checked_audio(reply, question, str(self._path))
        column, rows = self._table(calls.benchmark)
        suffix = self._suffix(question, column, calls.benchmark)
        column, row = column + suffix, rows.get(calls.sample.id)
        if row is None:
            raise SampleError(f"{self._path} has no answer for the id {calls.sample.id!r}")
        if row.fields.get(column) is None:
            raise SampleError(f"{row.place}: the id {calls.sample.id!r} has no {column!r}")
        cell = row.fields[column]
        speaks = question.call == "speak"
        text = "" if speaks else as_reply(as_text(cell) if isinstance(cell, float) else cell, row.place).text
        audio = self._audio(cell if speaks else row.fields.get(f"{column}_audio"))
        reply = Reply(text, source=row.place, seconds=self._seconds(row, suffix), audio=audio)
        return await with_checked_audio(reply, question, row.place)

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
        return Audio(self._path.parent / Path(name).expanduser()) if (name := as_text(cell)) else None

    def _suffix(self, question: Question, column: str, benchmark: Benchmark) -> str:
        """The second reply of a conversation is in `reply_2`, and so on, if the file has such columns."""
        number = sum(message.role == "user" and not message.is_example for message in question.messages)
        if number == 1:
            return ""
        if fold(f"{column}_2") in self._columns[benchmark.name]:
            return f"_{number}"
        sample_calls().note(
            f"{self._path} has no column '{column}_2', so its {column!r} answers every turn of a conversation."
        )
        return ""

    def _seconds(self, row: Row, suffix: str) -> float | None:
        if not (stated := as_text(row.fields.get(f"seconds{suffix}"))):
            return None
        with contextlib.suppress(ValueError):
            if 0 <= float(stated) < math.inf:
                return float(stated)
        sample_calls().note(f"{self._path}: some 'seconds' are no number from 0 up, and are left out.")
        return None

    def _table(self, benchmark: Benchmark) -> tuple[str, dict[str, Row]]:
        if benchmark.name not in self._tables:
            ids = ["id", benchmark.id, *benchmark.aliases.get(benchmark.id, ())]
            replies = [self._column] if self._column else ["reply", benchmark.reply_column or "reply"]
            rows = read_table(self._path, ids + replies)
            if reason := why_no_table(rows, ids + replies):
                raise SetupError(f"{self._path}: {reason}")
            present = self._columns[benchmark.name] = dict.fromkeys(name for row in rows for name in row.fields)
            id_column = self._first_present(ids, present, "")
            reply_column = self._first_present(replies, present, " Name another with file:PATH#COLUMN.")
            self._tables[benchmark.name] = reply_column, _by_id(rows, id_column)
        return self._tables[benchmark.name]

    def _first_present(self, names: list[str], present: Collection[str], hint: str) -> str:
        found = next((name for name in names if fold(name) in present), None)
        if found is None:
            wanted = " or ".join(map(repr, dict.fromkeys(names)))
            raise SetupError(f"{self._path} has no column {wanted}. Its columns: {listing(present, 30)}.{hint}")
        return found


def _by_id(rows: list[Row], column: str) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for row in rows:
        id = as_text(row.fields.get(column))
        if not id:
            raise SetupError(f"{row.place}: the {column!r} is empty")
        if id in found:
            raise SetupError(f"{row.place}: the id {id!r} is repeated from {found[id].place}")
        found[id] = row
    return found
