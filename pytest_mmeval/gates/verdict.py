"""Decides a run's gates, and is the one place that says whether the run passed.

The exit code, JUnit, the summaries and the page only show that verdict.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pytest_mmeval.doubts import kind_named
from pytest_mmeval.runs.header import BASELINE, GateDecision, Header
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import count, listing, one_line

from .evidence import Decided, without_result
from .regression import Regression
from .syntax import Gate
from .threshold import decide_threshold

Word = Literal["PASSED", "FAILED", "INCONCLUSIVE", "INCOMPLETE", "NONE"]
_EXIT_CODES = {"FAILED": 1, "INCONCLUSIVE": 1, "INCOMPLETE": 2}


class Reason(NamedTuple):
    sentence: str
    # The outcome of the samples that it is about, if it is about all of those.
    outcome: str | None = None


class RunVerdict(NamedTuple):
    word: Word
    # In a few words, for a list of runs.
    brief: str
    reasons: list[Reason]

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES.get(self.word, 0)


def decide_gates(
    run: Run, gates: Sequence[Gate], regression: Regression | None, decided: Decided
) -> list[GateDecision]:
    if not run.complete:
        names = [gate.name for gate in (*gates, regression) if gate]
        return [without_result(name, False, "the run was cut short, so it passes no gate") for name in names]
    decisions = [decide_threshold(gate, run, decided, regression) for gate in gates]
    return [*decisions, regression.decide(run, decided)] if regression else decisions


def verdict(header: Header) -> RunVerdict:
    """From `run.json` alone."""
    found = _without_waivers(header)
    waived = dict.fromkeys(doubt["kind"] for doubt in header["doubts"] if doubt["kind"] in header["accepted"])
    waivers = [Reason(f"Accepted with --accept: the doubt {kind}.") for kind in waived]
    return found._replace(reasons=[*found.reasons, *waivers])


def _without_waivers(header: Header) -> RunVerdict:
    if header.get("kind") == BASELINE:
        return RunVerdict("NONE", "baseline file", [Reason("This is a baseline file.")])
    if not header["complete"]:
        reasons = [Reason("The run was cut short, so it passes no gate."), *_stopping_doubts(header)]
        return RunVerdict("INCOMPLETE", "incomplete", reasons)
    words = Counter(map(gate_word, header["gates"]))
    reasons = list(dict.fromkeys(_failed_gates(header)))
    others = dict(_other_failures(header))
    if words["FAILED"] or others:
        brief = f"{count(words['FAILED'], 'gate')} failed" if words["FAILED"] else next(iter(others))
        return RunVerdict("FAILED", brief, [*reasons, *others.values()])
    if words["INCONCLUSIVE"]:
        advice = Reason("That is too much to put down to chance, so it fails. More samples would settle it.")
        return RunVerdict("INCONCLUSIVE", "failed as inconclusive", [*reasons, advice])
    skipped = []
    if words["SKIPPED"]:
        skipped.append(Reason(f"Skipped, and not judged: {count(words['SKIPPED'], 'gate')}."))
    if words["PASSED"]:
        passed = f"{count(words['PASSED'], 'gate')} passed"
        brief = f"{passed}, {words['SKIPPED']} skipped" if skipped else passed
        return RunVerdict("PASSED", brief, [Reason(f"{passed}, and none failed."), *skipped])
    return RunVerdict("NONE", "gates skipped", skipped) if skipped else _without_gates(header)


def _without_gates(header: Mapping[str, Any]) -> RunVerdict:
    if shard := header["shard"]:
        brief = f"shard {shard['index']}/{shard['count']}"
        return RunVerdict(
            "NONE", brief, [Reason(f"This is {brief}. No gate is judged until `mmeval merge` joins them.")]
        )
    if header["no_gates"]:
        return RunVerdict("NONE", "no gate", [Reason("--no-gates was given, so no score can fail this run.")])
    advice = "No gate is set, so no score can fail this run. Add one with --gate or --against."
    return RunVerdict("NONE", "no gate", [Reason(advice)])


def gate_word(gate: GateDecision) -> str:
    if gate["passed"] is None:
        return "SKIPPED"
    if gate["passed"]:
        return "PASSED"
    failed = [finding for finding in gate["results"] if finding["passed"] is False]
    return "INCONCLUSIVE" if failed and all(finding.get("inconclusive") for finding in failed) else "FAILED"


def has_too_many_errors(header: Header) -> bool:
    return _outcomes(header)["error"] > header["max_errors"]


def in_words(finding: Mapping[str, Any]) -> str:
    """A gate's finding as one of the verdict's reasons."""
    title = ResultPlan(finding["suite"], finding["split"], finding["mode"]).title
    return f"{title}: {one_line(finding['in_words'], 500)}" + ("" if finding["in_words"].endswith("?") else ".")


def _outcomes(header: Header) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    for result in header["results"]:
        # How well a rival did fails nothing. Its errors do, as they are faults of the run.
        outcomes.update({"error": result["errors"]} if result.get("rival") else result["outcomes"])
    return outcomes


def _stopping_doubts(header: Header) -> Iterator[Reason]:
    for doubt in header["doubts"]:
        kind = kind_named(doubt["kind"])
        if kind.stops_run and kind.name not in header["accepted"]:
            yield Reason(kind.explain(doubt["message"]))


def _failed_gates(header: Header) -> Iterator[Reason]:
    for gate in header["gates"]:
        if gate["passed"] is not False:
            continue
        explained = [finding for finding in gate["results"] if finding["passed"] is False and "in_words" in finding]
        yield from (Reason(in_words(finding)) for finding in explained)
        if not explained:
            yield Reason(f"The gate “{gate['name']}” failed: {one_line(gate['message'], 300).rstrip('.')}.")


def _other_failures(header: Header) -> Iterator[tuple[str, Reason]]:
    """Each in a few words, and as a reason."""
    outcomes = _outcomes(header)
    if has_too_many_errors(header):
        sentence = f"{count(outcomes['error'], 'sample')} ended in an error, and {header['max_errors']:,} may."
        yield f"failed on {count(outcomes['error'], 'error')}", Reason(sentence, "error")
    if outcomes["failed"]:
        samples = count(outcomes["failed"], "sample")
        yield f"{samples} failed", Reason(f"{samples} failed an assertion.", "failed")
    if outcomes["missed"] and header["strict_samples"]:
        samples = count(outcomes["missed"], "sample")
        yield f"{samples} missed", Reason(f"{samples} missed, which --strict-samples makes a failure.", "missed")
    if others := header["other_failures"]:
        sentence = f"Failed beside the samples: {listing(others, 3, width=100)}."
        yield f"{count(len(others), 'other test')} failed", Reason(sentence)
