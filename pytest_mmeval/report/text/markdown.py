"""A run's summary, or a ranking, as Markdown: for a CI job's page or a comment on a pull request."""

import os
import re
from collections.abc import Collection, Iterator, Sequence

from pytest_mmeval.gates.verdict import gate_word, verdict
from pytest_mmeval.redaction import redact
from pytest_mmeval.report import standings, summary
from pytest_mmeval.report.caveats import caveats, run_caveats
from pytest_mmeval.report.comparison import Comparison, compare, rankings_within
from pytest_mmeval.report.figures import repeat_figures, result_figures
from pytest_mmeval.report.robustness import robustness_of
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import printable

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# In a comment, @name would notify that person. An invisible joiner after the sign prevents it.
_MENTION = re.compile(r"(?<![\w@])@(?=\w)")


def plain(text: str) -> str:
    """Text on one line that Markdown and HTML both leave alone."""
    escaped = re.sub(r"[\\`*\[\]|~$#]|(?<!\w)_|_(?!\w)|(?<=\w):(?=//)", r"\\\g<0>", " ".join(printable(text).split()))
    return _MENTION.sub("@&#8288;", re.sub("[&<>]", lambda match: _ENTITIES[match[0]], escaped))


def append_step_summary(run: Run) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8") as file:
            file.write(markdown(run))


def markdown(run: Run) -> str:
    return redact("\n\n".join(_blocks(run))) + "\n\n"


def ranking_markdown(runs: Sequence[Run], accepted: Collection[str] = ()) -> str:
    blocks = [f"## mmeval: {standings.title(runs)}", *(f"> {plain(line)}" for line in standings.alerts(runs))]
    for comparison in compare(runs, accepted):
        blocks += _ranking(comparison, with_caveats=True)
    return redact("\n\n".join(blocks)) + "\n"


def _ranking(comparison: Comparison, *, with_caveats: bool) -> Iterator[str]:
    yield f"### {plain(standings.heading(comparison))}"
    if with_caveats:
        yield from (f"> {plain(line)}" for line in comparison.shared_caveats)
    heading, *rows = ([plain(cell) for cell in row] for row in standings.ranks(comparison))
    yield _table(heading, ["--:", "---", *["--:"] * 3], rows)
    yield from (f"> {plain(line)}" for line in standings.remarks(comparison, with_caveats=with_caveats))
    yield from map(plain, comparison.notes())
    if comparison.pairs:
        heading, *rows = ([plain(cell) for cell in row] for row in standings.pairs(comparison))
        yield _table(heading, ["---", *["--:"] * 5, "---"], rows)


def _table(header: list[str], align: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, align, *rows))


def _blocks(run: Run) -> Iterator[str]:
    word, _, reasons = verdict(run.header)
    title = f"mmeval: {plain(run.label)}"
    yield f"## {title}" if word == "NONE" else f"## {word} · {title}"
    yield "\n".join(f"- {plain(reason.sentence)}" for reason in reasons)
    alerts = (*summary.state_lines(run), *summary.error_lines(run), *summary.doubts(run), *summary.notes(run))
    yield from (f"> {plain(line)}" for line in alerts)
    headlines = summary.headlines(run)
    is_several = len(headlines) > 1
    if is_several:
        yield from (f"> {plain(line)}" for line in run_caveats(run))
        rows = [[plain(f"{each.title} {each.model}"), *map(plain, each.figures)] for each in headlines]
        heading = ["Benchmark", "Metric", "Score", "95% interval", "Samples", "Missed", "Errors"]
        yield _table(heading, ["---"] * 2 + ["--:"] * 5, rows)
    if run.gates:
        rows = [
            [f"**{gate_word(gate)}**", plain(gate["name"]), "<br>".join(map(plain, gate["message"].splitlines()))]
            for gate in run.gates
        ]
        yield _table(["Verdict", "Gate", "Finding"], ["---"] * 3, rows)
    for comparison in rankings_within(run):
        yield from _ranking(comparison, with_caveats=False)
    for robustness in robustness_of(run):
        yield f"### {plain(robustness.title)}"
        heading, *rows = ([plain(cell) for cell in row] for row in robustness.rows())
        yield _table(heading, ["---", *["--:"] * 5], rows)
    if is_several:
        yield "<details><summary>Every metric</summary>"
    for part, result in zip(run.parts, run.results, strict=True):
        yield f"### {plain(part.plan.title)}"
        yield plain(summary.setup_line(run, part))
        yield from (f"> {plain(line)}" for line in caveats(run, part))
        figures = (*result_figures(part, result), *repeat_figures(run, part))
        if rows := [list(map(plain, figure)) for figure in figures]:
            yield _table(
                ["Metric", "Slice", "Score", "95% interval", "n", ""], ["---", "---", *["--:"] * 3, "---"], rows
            )
        yield from map(plain, summary.method_lines(part))
        yield plain(summary.tally(part, result))
    if is_several:
        yield "</details>"
    yield from map(plain, (*summary.gain_lines(run), *summary.usage_lines(run)))
