"""Reads a benchmark's data in this process, without running it."""

from pytest_mmeval import benchmark
from pytest_mmeval.data.dataset import Dataset
from pytest_mmeval.data.sample import Sample, Variant
from pytest_mmeval.definition import benchmark_of

SPEECH = {"audio": "audio", "answer": "text", "columns": ["text"]}


def samples_of(path, renames=None, split=None, **declared):
    """Each sample by its id, as `--data=path` gives it to a benchmark declared so."""

    async def body(sample):
        pass

    declaration = benchmark_of(benchmark("any", **declared)(body))
    dataset = Dataset(declaration, split or declaration.splits[0], path, renames or {}, lambda line, last: None)
    variant = Variant(dataset, "default", {}, None, 0)
    return {row.id: Sample(variant, row) for row in dataset.sample_rows}
