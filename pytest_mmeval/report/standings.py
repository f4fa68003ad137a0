"""What a ranking says, in the sentences and rows that the terminal and Markdown share."""

from collections.abc import Iterator, Sequence

from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import one_line

from . import summary
from .candidates import columns, run_labels
from .comparison import Comparison
from .figures import interval_text

Rows = list[Sequence[str]]


def title(runs: Sequence[Run]) -> str:
    return f"{len(runs)} runs compared" if runs[1:] else f"{len(columns(runs))} models compared"


def alerts(runs: Sequence[Run]) -> Iterator[str]:
    for label, run in zip(run_labels(runs), runs, strict=True):
        yield from (f"{one_line(label)}: {line}" for line in _alerts_of(run))


def _alerts_of(run: Run) -> Iterator[str]:
    yield from summary.state_lines(run)
    yield from (f"gate FAILED: {gate['name']}" for gate in run.gates if gate["passed"] is False)
    yield from (one_line(doubt, 600) for doubt in summary.doubts(run))
    if notes := list(summary.notes(run)):
        yield f"NOTE: {one_line(notes[0], 400)}" + (" (`mmeval show` has more)" if notes[1:] else "")


def heading(comparison: Comparison) -> str:
    by_model = " by model" if comparison.noun == "model" else ""
    return comparison.title + by_model + ("" if comparison.metric.wants_more else " (lower is better)")


def ranks(comparison: Comparison) -> Rows:
    """The first row holds the headings."""
    rows: Rows = [("rank", comparison.noun, comparison.headline or "", "95% interval", "n")]
    for standing in comparison.standings:
        figure = standing.figure
        own = standing.candidate.part.metrics.get(comparison.headline or "", comparison.metric)
        shown = ("–", "–", "0")
        if figure:
            shown = own.show(figure["mean"]), interval_text(own, figure), f"{figure['n']:,}"
        rows.append((str(standing.rank or "–"), standing.candidate.label, *shown))
    return rows


def remarks(comparison: Comparison, *, with_caveats: bool) -> Iterator[str]:
    for standing in comparison.standings:
        if said := " ".join(comparison.remarks(standing, with_caveats=with_caveats)):
            yield one_line(f"{standing.candidate.label}: {said}", 1000)


def pairs(comparison: Comparison) -> Rows:
    """The first row holds the headings."""
    metric = comparison.metric
    rows: Rows = [("paired", "difference", "95% interval", "n", "better", "worse", "")]
    for pair in comparison.pairs:
        who = f"{pair.candidate.label} against {pair.other.label}"
        difference = metric.show(pair.difference["mean"], signed=True)
        counts = (f"{len(ids):,}" for ids in (pair.pairing.gains, pair.pairing.better, pair.pairing.worse))
        rows.append((who, difference, interval_text(metric, pair.difference, signed=True), *counts, pair.verdict))
    return rows
