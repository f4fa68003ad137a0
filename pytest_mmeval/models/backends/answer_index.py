"""Finds a sample's row in a file of answers."""

from collections.abc import Collection, Sequence
from pathlib import Path

from pytest_mmeval.data.columns import columns_of
from pytest_mmeval.data.dataset import Dataset
from pytest_mmeval.data.file_names import composed
from pytest_mmeval.data.rows import Fields, Row, as_text, fold
from pytest_mmeval.data.sample import Sample, fields_of
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.text import listing

_CUSTOMARY_IDS = ("question_id", "questionid", "qid", "sample_id", "utt_id", "utterance_id")

Key = tuple[str, ...]


def id_columns(benchmark: Benchmark) -> list[str]:
    return list(dict.fromkeys(map(fold, [*_own_ids(benchmark), *_CUSTOMARY_IDS])))


def _own_ids(benchmark: Benchmark) -> list[str]:
    return ["id", benchmark.id, *benchmark.aliases.get(benchmark.id, ())]


class AnswerIndex:
    """A file's key holds either the samples' ids, or the cells of a column that the data has too."""

    def __init__(self, path: Path, rows: list[Row], dataset: Dataset) -> None:
        self._path = path
        benchmark, present = dataset.benchmark, columns_of(rows)
        mapped = dataset.mapped.get(fold(benchmark.id))
        names = id_columns(benchmark)
        if mapped:
            # The data's own `id` is not the samples' then, and a copy of the data with replies still holds it.
            names.insert(0, mapped)
        column = next((name for name in names if name in present), None)
        if column is None:
            raise SetupError(
                f"{path} has no column {names[0]!r}. Its columns: {listing(present, 30)}. "
                "If the data has the one that tells its rows apart, name it with --set column.id=THEIRS."
            )
        self._holds_ids = column in ("id", fold(benchmark.id)) or column not in dataset.columns
        self._columns = [column] if self._holds_ids else self._shared_key(column, present, dataset)
        self._rows = _rows_by_key(rows, self._columns)

    def row_for(self, sample: Sample) -> Row:
        key = (composed(sample.id),) if self._holds_ids else _key(fields_of(sample), self._columns)
        if key not in self._rows:
            raise SampleError(f"{self._path} has no answer for {_described(self._columns, key)}")
        return self._rows[key]

    def _shared_key(self, column: str, present: Collection[str], dataset: Dataset) -> list[str]:
        """With the tags that both files have, if the column alone repeats: each category may count from 1."""
        tags = [name for name in map(fold, dataset.benchmark.tags) if name in present and name in dataset.columns]
        for columns in ([column], [column, *tags]):
            if len({_key(row, columns) for row in dataset.rows}) == len(dataset.rows):
                return columns
        raise SetupError(
            f"{self._path} is keyed by {column!r}, which several rows of {dataset.source.name} share. "
            f"Give it a column 'id' with the samples' ids, such as {dataset.sample_rows[0].id!r}."
        )


def _rows_by_key(rows: list[Row], columns: Sequence[str]) -> dict[Key, Row]:
    found: dict[Key, Row] = {}
    for row in rows:
        key = _key(row.fields, columns)
        if not key[0]:
            raise SetupError(f"{row.place}: the {columns[0]!r} is empty")
        if key in found:
            raise SetupError(f"{row.place}: {_described(columns, key)} is repeated from {found[key].place}")
        found[key] = row
    return found


def _key(fields: Fields, columns: Sequence[str]) -> Key:
    return tuple(composed(as_text(fields.get(column))) for column in columns)


def _described(columns: Sequence[str], key: Key) -> str:
    return " with ".join(f"the {column} {value!r}" for column, value in zip(columns, key, strict=True))
