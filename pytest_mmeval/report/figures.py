"""The rows of a result's table of figures, which the terminal, Markdown and HTML share."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pytest_mmeval.metric import Metric
from pytest_mmeval.metrics.kinds import PARTED_KINDS
from pytest_mmeval.runs.repeats import ANY, EVERY, NoTruthValue, over_repeats
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run

_MOST_SLICES = 12


class Figure(NamedTuple):
    """A row of a result's table. `slice` is empty for the metric as a whole."""

    metric: str
    slice: str
    mean: str
    interval: str
    n: str
    note: str


def interval_text(metric: Metric, figure: Mapping[str, Any], *, signed: bool = False) -> str:
    if figure["low"] is None:
        return "–"
    return " to ".join(metric.show(figure[end], signed=signed).removesuffix(" points") for end in ("low", "high"))


def result_figures(part: Result, result: Mapping[str, Any]) -> Iterator[Figure]:
    """Every metric by category. Without categories, the headline alone is sliced, by the first tag."""
    tags = [tag for tag in result["slices"] if tag not in part.part_tags]
    tag = "category" if part.plan.categories else next(iter(tags), "")
    unshown_parts = part.part_tags
    slices = result["slices"].get(tag, {})
    floor = part.plan.floor
    floored = set(slices) & set(floor) if isinstance(floor, list) else set()
    for name in sorted(result["metrics"], key=lambda name: name != part.headline):
        metric, leads = part.metrics[name], name == part.headline
        rows = {"": result["metrics"][name]}
        if (leads or part.plan.categories) and len(slices) <= _MOST_SLICES:
            rows |= {value: metrics[name] for value, metrics in slices.items() if name in metrics}
        for value, figure in rows.items():
            note = ""
            if metric.chance_of and not value:
                note = f"to beat, for {metric.chance_of}"
            elif leads and (floor is True or value in floored):
                note = "a floor"
            elif leads and floored and not value:
                note = "in part a floor"
            yield Figure(
                name,
                f"{tag}={value}" if value else "",
                metric.show(figure["mean"]),
                interval_text(metric, figure),
                f"{figure['n']:,}",
                note,
            )
        for part_tag in [each for each in unshown_parts if name in PARTED_KINDS[each].standard_metrics]:
            unshown_parts.remove(part_tag)
            yield from _part_figures(part, name, part_tag, result["slices"].get(part_tag, {}))


def _part_figures(part: Result, name: str, tag: str, slices: Mapping[str, Any]) -> Iterator[Figure]:
    """For slices that lie within samples, such as fields. Of many, the weakest are shown."""
    metric = part.metrics[name]
    found = {value: metrics[name] for value, metrics in slices.items() if name in metrics}
    weakest = sorted(found, key=lambda value: found[value]["mean"], reverse=not metric.wants_more)[:_MOST_SLICES]
    for value in weakest:
        figure, note = found[value], ""
        if value == weakest[0] and len(found) > len(weakest):
            note = f"the weakest {len(weakest)} of {len(found)}"
        shown = metric.show(figure["mean"]), interval_text(metric, figure), f"{figure['n']:,}"
        yield Figure(name, f"{tag}={value}", *shown, note)


def repeat_figures(run: Run, part: Result) -> list[Figure]:
    """For a headline that is right or wrong in each repeat."""
    name, repeats = part.headline, run.spec.repeats
    if name is None or repeats < 2:
        return []
    found = []
    for how, where in ((EVERY, f"in all {repeats} repeats"), (ANY, "in at least one")):
        try:
            whole = over_repeats(part, name, how, repeats)
        except NoTruthValue:
            return []
        if figure := whole.estimate(name, whole.values(name)):
            metric = whole.metrics[name]
            shown = metric.show(figure["mean"]), interval_text(metric, figure), f"{figure['n']:,}"
            found.append(Figure(f"{how}({name})", "", *shown, f"{'right' if metric.wants_more else 'true'} {where}"))
    return found
