"""Several runs as lines for a terminal."""

from collections.abc import Collection, Iterator, Sequence

from pytest_mmeval.report import summary
from pytest_mmeval.report.candidates import run_labels
from pytest_mmeval.report.comparison import Comparison, compare
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import one_line

from .terminal import Line, table


def ranking_lines(runs: Sequence[Run], accepted: Collection[str] = ()) -> Iterator[Line]:
    yield f"{len(runs)} runs compared", "bold"
    for label, run in zip(run_labels(runs), runs, strict=True):
        yield from ((f"{one_line(label)}: {line}", "yellow") for line in _alerts(run))
    for comparison in compare(runs, accepted):
        yield "", ""
        yield from _standings(comparison)
        yield from _pairs(comparison)


def _alerts(run: Run) -> Iterator[str]:
    yield from summary.state_lines(run)
    yield from (f"gate FAILED: {gate['name']}" for gate in run.gates if gate["passed"] is False)
    yield from (one_line(doubt, 600) for doubt in summary.doubts(run))
    if notes := list(summary.notes(run)):
        yield f"NOTE: {one_line(notes[0], 400)}" + (" (`mmeval show` has more)" if notes[1:] else "")


def _standings(comparison: Comparison) -> Iterator[Line]:
    metric = comparison.metric
    yield comparison.title + ("" if metric.wants_more else " (lower is better)"), "bold"
    yield from ((line, "yellow") for line in comparison.shared_caveats)
    rows = [("rank", "run", comparison.headline or "", "95% interval", "n")]
    for standing in comparison.standings:
        figure = standing.figure
        own = standing.candidate.part.metrics.get(comparison.headline or "", metric)
        shown = ("–", "–", "0")
        if figure:
            shown = own.show(figure["mean"]), summary.interval_text(own, figure), f"{figure['n']:,}"
        rows.append((str(standing.rank or "–"), standing.candidate.label, *shown))
    yield from ((f"  {line}", "") for line in table(rows, "><>>>"))
    for standing in comparison.standings:
        if remarks := " ".join(comparison.remarks(standing)):
            yield one_line(f"{standing.candidate.label}: {remarks}", 1000), "yellow"
    yield from ((one_line(line, 1000), "") for line in comparison.notes())


def _pairs(comparison: Comparison) -> Iterator[Line]:
    metric = comparison.metric
    rows = [
        (
            f"{pair.candidate.label} against {pair.other.label}",
            metric.show(pair.difference["mean"], signed=True),
            summary.interval_text(metric, pair.difference, signed=True),
            *(f"{len(ids):,}" for ids in (pair.pairing.gains, pair.pairing.better, pair.pairing.worse)),
            pair.verdict,
        )
        for pair in comparison.pairs
    ]
    if rows:
        heading = ("paired", "difference", "95% interval", "n", "better", "worse", "")
        yield "", ""
        yield from ((f"  {line}", "") for line in table([heading, *rows], "<>>>>><"))
