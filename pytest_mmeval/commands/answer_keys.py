"""Finds the answer keys that a run could not use, or could take in two ways. No body is run, since one may cost."""

import contextlib
import inspect
from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.data.dataset import Dataset
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SampleError
from pytest_mmeval.scoring.choices import Choices
from pytest_mmeval.text import count, listing

_OPTION_COLUMNS = ("choices", "options")
_NO_OPTIONS: tuple[object, ...] = (None, "", "[]", [])


class Findings(NamedTuple):
    problems: list[str]
    notes: list[str]


def check_answers(dataset: Dataset) -> Findings:
    benchmark, found = dataset.benchmark, Findings([], [])
    key_column = (
        next((column for column in benchmark.answer if column in dataset.rows[0]), None) if dataset.rows else None
    )
    if key_column is None:
        return found
    source = _source_of(benchmark)
    settled, blank = [], []
    for row in dataset.sample_rows:
        key = row.fields.get(key_column)
        options = next((row.fields[name] for name in _OPTION_COLUMNS if row.fields.get(name) not in _NO_OPTIONS), None)
        if key is None or key == "":
            blank.append(row.id)
        elif options is not None:
            try:
                ambiguity = Choices(options, key).ambiguity
            except SampleError as error:
                # A benchmark that scores in a way of its own may have keys of any kind.
                found.problems.extend([f"{row.place}: {error}"] if "Choices" in source else [])
                continue
            if ambiguity and "answer_is" in source:
                settled.append(row.id)
            elif ambiguity:
                found.problems.append(f"{row.place}: {ambiguity}")
    if settled:
        found.notes.append(
            f"ambiguous between a letter and a text, but the benchmark says which it means: "
            f"the {key_column!r} of {listing(settled, len(settled))}"
        )
    if blank:
        found.notes.append(f"the {key_column!r} is empty in {count(len(blank), 'row')}: {listing(blank)}")
    return found


def _source_of(benchmark: Benchmark) -> str:
    """The text of the benchmark's file, and of those beside it that it imports from."""
    body = inspect.unwrap(benchmark.body)
    files = set()
    for each in (body, *body.__globals__.values()):
        with contextlib.suppress(TypeError, OSError):
            files.add(Path(inspect.getfile(each)).absolute())
    return "".join(file.read_text("utf-8", "replace") for file in files if file.parent == benchmark.folder)
