"""Finds the answer keys that a run could not use, or could take in two ways. No body is run, since one may cost."""

import contextlib
import inspect
import re
from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.answers.choices.question import Choices
from pytest_mmeval.data.columns import missing_column
from pytest_mmeval.data.dataset import Dataset, SampleRow
from pytest_mmeval.data.rows import fold
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SampleError
from pytest_mmeval.text import count, listing

_OPTION_COLUMNS = ("choices", "options")
_NO_OPTIONS: tuple[object, ...] = (None, "", "[]", [])


class Findings(NamedTuple):
    problems: list[str]
    notes: list[str]


def check_answers(dataset: Dataset) -> Findings:
    benchmark, found = dataset.benchmark, Findings([], [])
    key_column = next((column for column in benchmark.answer if fold(column) in dataset.columns), None)
    source = _source_of(benchmark)
    if key_column is None:
        # `answer` is the default, which a benchmark need not use.
        used = (name for name in benchmark.answer if re.search(rf"""sample\[["']{re.escape(name)}["']\]""", source))
        if dataset.rows and (name := next(used, None)):
            found.problems.append(missing_column(name, dataset.source.name, dataset.columns))
        return found
    settled: list[str] = []
    blank: list[SampleRow] = []
    lost: list[SampleRow] = []
    for row in dataset.sample_rows:
        key = row.fields.get(key_column)
        options = next((row.fields[name] for name in _OPTION_COLUMNS if row.fields.get(name) not in _NO_OPTIONS), None)
        if key is None or key == "":
            # An empty text may be right, as for a silent clip. But it is no option, and a missing cell is no text.
            (lost if key is None or options is not None else blank).append(row)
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
    if len(lost) == len(dataset.rows):
        found.notes.append(f"no row has its {key_column!r}, as in a test set whose answers are withheld")
    else:
        found.problems.extend(f"{row.place}: it has no {key_column!r}" for row in lost)
    if blank:
        ids = listing(row.id for row in blank)
        found.notes.append(f"the {key_column!r} is empty in {count(len(blank), 'row')}: {ids}")
    return found


def _source_of(benchmark: Benchmark) -> str:
    """The text of the benchmark's file, and of those beside it that it imports from."""
    body = inspect.unwrap(benchmark.body)
    files = set()
    for each in (body, *body.__globals__.values()):
        with contextlib.suppress(TypeError, OSError):
            files.add(Path(inspect.getfile(each)).absolute())
    return "".join(file.read_text("utf-8", "replace") for file in files if file.parent == benchmark.folder)
