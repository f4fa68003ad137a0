"""Several runs or models as lines for a terminal."""

from collections.abc import Collection, Iterator, Sequence

from pytest_mmeval.report import standings
from pytest_mmeval.report.comparison import Comparison, compare
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import one_line

from .columns import Line, table


def ranking_lines(runs: Sequence[Run], accepted: Collection[str] = ()) -> Iterator[Line]:
    yield standings.title(runs), "bold"
    yield from ((line, "yellow") for line in standings.alerts(runs))
    for comparison in compare(runs, accepted):
        yield "", ""
        yield from comparison_lines(comparison, with_caveats=True)


def comparison_lines(comparison: Comparison, *, with_caveats: bool) -> Iterator[Line]:
    """A run's summary has given each result's caveats already."""
    yield standings.heading(comparison), "bold"
    if with_caveats:
        yield from ((line, "yellow") for line in comparison.shared_caveats)
    yield from ((f"  {line}", "") for line in table(standings.ranks(comparison), "><>>>"))
    yield from ((line, "yellow") for line in standings.remarks(comparison, with_caveats=with_caveats))
    yield from ((one_line(line, 1000), "") for line in comparison.notes())
    if comparison.pairs:
        yield "", ""
        yield from ((f"  {line}", "") for line in table(standings.pairs(comparison), "<>>>>><"))
