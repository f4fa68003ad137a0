"""A run at a glance: a row for each result."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import listing

from . import summary


class Headline(NamedTuple):
    title: str
    # Empty unless the results differ in it.
    model: str
    metric: str
    figure: str
    interval: str
    samples: str
    # With repeats, these two count items, and say of how many.
    missed: str
    errors: str


def headlines(run: Run) -> list[Headline]:
    found = [(part, result) for part, result in zip(run.parts, run.results, strict=True) if part.records]
    differ = len({summary.model_of(run, part) for part, _ in found}) > 1
    return [_headline(part, result, summary.model_of(run, part) if differ else "") for part, result in found]


def _headline(part: Result, result: dict[str, Any], model: str) -> Headline:
    name, shown = part.headline or "", ("no score", "")
    if figure := result["metrics"].get(name):
        shown = part.metrics[name].show(figure["mean"]), summary.interval_text(part.metrics[name], figure)
    items = f" of {len(part.records):,} items" if len(part.records) > result["samples"] else ""
    missed, errors = (
        f"{number:,}{items}" if number else "0" for number in (result["outcomes"]["missed"], result["errors"])
    )
    return Headline(part.plan.title, model, name, *shown, f"{result['samples']:,}", missed, errors)


def caveats(run: Run) -> Iterator[str]:
    """Those of every result, each said once."""
    parts = [part for part in run.parts if part.records]
    if sampled := dict.fromkeys(part.plan.suite for part in parts if part.plan.data_is_sample):
        which = "These are" if all(part.plan.data_is_sample for part in parts) else f"{listing(sampled)}: these are"
        yield f"{which} bundled samples, not the benchmarks. For real scores, pass --data."
    titles: dict[str, list[str]] = {}
    for part in parts:
        for line in list(summary.caveats(run, part))[part.plan.data_is_sample :]:
            titles.setdefault(line, []).append(part.plan.title)
    for line, where in titles.items():
        yield line if len(where) == len(parts) and not isinstance(line, summary.Remark) else f"{listing(where)}: {line}"
