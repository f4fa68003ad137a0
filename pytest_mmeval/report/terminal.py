"""A run's summary as lines for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from pytest_mmeval.results.run import Run
from pytest_mmeval.text import count, printable, short_path

from . import summary

# A line and its colour, or "bold", or "".
Line = tuple[str, str]
_VERDICT_COLOURS = {"PASSED": "green", "FAILED": "red", "SKIPPED": "yellow", "INCONCLUSIVE": "yellow"}


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Rows in columns; `align` has a < or > for each."""
    cells = [[" ".join(printable(cell).splitlines()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True)).rstrip()
        for row in cells
    ]


def summary_lines(run: Run) -> Iterator[Line]:
    return ((printable(text), style) for text, style in _lines(run))


def _styled(lines: Iterable[str], style: str = "") -> Iterator[Line]:
    return ((line, style) for line in lines)


def _lines(run: Run) -> Iterator[Line]:
    for part, result in zip(run.parts, run.results, strict=True):
        if not part.records:
            continue
        yield f"{part.plan.title} · {summary.setup_line(run, part)}", "bold"
        yield from _styled(summary.caveats(run, part), "yellow")
        rows = [(f"  {row.slice}" if row.slice else row.metric, *row[2:]) for row in summary.figures(part, result)]
        for index, line in enumerate(table([("", "score", "95% interval", "n", ""), *rows], "<>>><") if rows else ()):
            yield f"  {line}", "bold" if index == 1 else ""
        yield from _styled(f"  {line}" for line in summary.method_lines(part))
        yield summary.tally(part, result), ""
        yield "", ""
    yield from _styled(summary.gain_lines(run))
    yield from _styled(run.header["notes"])
    yield from _styled((f"WARNING: {warning}" for warning in summary.warnings(run)), "yellow")
    yield from _styled(summary.error_lines(run), "red")
    yield from _styled(summary.state_lines(run), "yellow" if run.complete else "red")
    for gate in run.gates:
        word = summary.verdict_word(gate)
        yield f"gate {word}: {gate['name']}", _VERDICT_COLOURS[word]
        yield from _styled(f"  {line}" for line in gate["message"].splitlines())
    yield from _styled(filter(None, [summary.no_gate_line(run)]))
    yield from _styled(summary.usage_lines(run))
    for name, rows_written in run.header.get("exports", {}).items():
        yield f"wrote {short_path(run.folder / name)} ({count(rows_written, 'row')})", ""
    yield f"run folder: {short_path(run.folder)}", ""
