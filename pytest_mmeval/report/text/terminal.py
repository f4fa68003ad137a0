"""A run's summary as lines for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from pytest_mmeval.gates.verdict import gate_word, verdict
from pytest_mmeval.report import summary
from pytest_mmeval.report.caveats import caveats, run_caveats
from pytest_mmeval.report.comparison import rankings_within
from pytest_mmeval.report.figures import repeat_figures, result_figures
from pytest_mmeval.report.robustness import Robustness, robustness_of
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import count, printable, short_path

from .columns import Line, table
from .ranking import comparison_lines

_COLOURS = {"PASSED": "green", "FAILED": "red", "INCOMPLETE": "red", "SKIPPED": "yellow", "INCONCLUSIVE": "red"}


def summary_lines(run: Run, *, in_full: bool = False) -> Iterator[Line]:
    """All but the verdict. A run of several suites has a line for each result, unless it is wanted `in_full`."""
    is_brief = not in_full and len({part.plan.suite for part in run.parts if part.records}) > 1
    rankings = rankings_within(run)
    conditions = robustness_of(run)
    # A rival is shown in its ranking alone, and a condition in its table.
    ranked = [each.part for ranking in rankings for each in ranking.candidates if each.part.plan.is_rival]
    left_out = [] if in_full or is_brief else [*ranked, *(part for each in conditions for part in each.degraded)]
    lines = list(_overview(run) if is_brief else _tables(run, left_out))
    for ranking in rankings:
        lines += [*comparison_lines(ranking, with_caveats=bool(left_out)), ("", "")]
    for robustness in conditions:
        lines += _by_condition(robustness)
    lines += _closing(run)
    return ((printable(text), style) for text, style in lines)


def verdict_lines(run: Run) -> Iterator[Line]:
    found = verdict(run.header)
    word, reasons = found.word, [reason.sentence for reason in found.reasons]
    start = "No verdict" if word == "NONE" else f"Verdict: {word}"
    style = _COLOURS.get(word, "")
    if len(reasons) == 1:
        yield printable(f"{start}. {reasons[0]}"), style
    else:
        yield start, style
        yield from _styled((printable(f"  {reason}") for reason in reasons), style)


def _styled(lines: Iterable[str], style: str = "") -> Iterator[Line]:
    return ((line, style) for line in lines)


def _overview(run: Run) -> Iterator[Line]:
    headlines = [each for each in summary.headlines(run) if not each.is_degraded] or summary.headlines(run)
    has_several_models = any(each.model for each in headlines)
    names = {"model": None if has_several_models else run.model, "stt": run.spec.stt, "judge": run.spec.judge}
    yield " · ".join(f"{role} {name}" for role, name in names.items() if name) or "several models", "bold"
    yield from _styled(run_caveats(run), "yellow")
    headings = ["metric", "score", "95% interval", "samples", "missed", "errors"]
    if has_several_models:
        rows = [[each.title, each.model, *each.figures] for each in headlines]
        lines = table([["", "model", *headings], *rows], "<<<>>>>>")
    else:
        rows = [[each.title, *each.figures] for each in headlines]
        lines = table([["", *headings], *rows], "<<>>>>>")
    yield from _styled(f"  {line}" for line in lines)
    for part in run.parts:
        if not part.plan.is_aside and (figures := repeat_figures(run, part)):
            yield f"{part.plan.title}: " + ", ".join(f"{each.metric} {each.mean}" for each in figures), ""
    yield "For every metric and slice, add -v or run `mmeval show`.", ""
    yield "", ""


def _tables(run: Run, left_out: Sequence[Result]) -> Iterator[Line]:
    for part, result in zip(run.parts, run.results, strict=True):
        if not part.records or part in left_out:
            continue
        yield f"{part.plan.title} · {summary.setup_line(run, part)}", "bold"
        yield from _styled(caveats(run, part), "yellow")
        rows = [
            (f"  {row.slice}" if row.slice else row.metric, row.mean, row.interval, row.n, row.note)
            for row in (*result_figures(part, result), *repeat_figures(run, part))
        ]
        if rows:
            heading, headline, *others = table([("", "score", "95% interval", "n", ""), *rows], "<>>><")
            yield f"  {heading}", ""
            yield f"  {headline}", "bold"
            yield from _styled(f"  {line}" for line in others)
        yield from _styled(f"  {line}" for line in summary.method_lines(part))
        yield summary.tally(part, result), ""
        yield "", ""


def _by_condition(robustness: Robustness) -> Iterator[Line]:
    yield robustness.title, "bold"
    yield from _styled(f"  {line}" for line in table(robustness.rows(), "<>>>>>"))
    yield from _styled(robustness.caveats(), "yellow")
    yield "", ""


def _closing(run: Run) -> Iterator[Line]:
    yield from _styled(summary.gain_lines(run))
    yield from _styled((f"NOTE: {note}" for note in summary.notes(run)), "yellow")
    yield from _styled(summary.doubts(run), "red")
    yield from _styled(summary.error_lines(run), "red")
    yield from _styled(summary.state_lines(run), "yellow" if run.complete else "red")
    for gate in run.gates:
        word = gate_word(gate)
        yield f"gate {word}: {gate['name']}", _COLOURS[word]
        yield from _styled(f"  {line}" for line in gate["message"].splitlines())
    yield from _styled(summary.usage_lines(run))
    for name, rows_written in run.header.get("exports", {}).items():
        yield f"wrote {short_path(run.folder / name)} ({count(rows_written, 'row')})", ""
    yield f"run folder: {short_path(run.folder)}", ""
