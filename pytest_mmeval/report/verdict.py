"""Whether a run passed and why, in a word and a few plain sentences."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pytest_mmeval.gates.decision import has_too_many_errors
from pytest_mmeval.gates.findings import is_inconclusive
from pytest_mmeval.gates.regression import CODE_CHANGED
from pytest_mmeval.results.header import GateDecision
from pytest_mmeval.results.plan import ResultPlan
from pytest_mmeval.results.run import Run
from pytest_mmeval.text import count, listing, one_line

TONES = {"PASSED": "good", "FAILED": "bad", "INCOMPLETE": "bad", "INCONCLUSIVE": "warning"}


class Verdict(NamedTuple):
    word: str
    reasons: list[str]

    @property
    def tone(self) -> str:
        return TONES.get(self.word, "neutral")


def gate_word(gate: GateDecision) -> str:
    return (
        "INCONCLUSIVE" if is_inconclusive(gate) else {True: "PASSED", False: "FAILED", None: "SKIPPED"}[gate["passed"]]
    )


def verdict(run: Run) -> Verdict:
    if not run.complete:
        return Verdict("INCOMPLETE", ["The run was cut short, so it passes no gate."])
    if reasons := list(dict.fromkeys(_failures(run))):
        return Verdict("FAILED", reasons)
    doubts = [each for gate in run.gates for each in gate.get("results", ()) if each.get("inconclusive")]
    if doubts:
        advice = "That does not fail the run. To make it, add the cap that the gate suggests."
        return Verdict("INCONCLUSIVE", [*map(in_words, doubts), advice])
    words = Counter(map(gate_word, run.gates))
    skipped = [f"Skipped, and not judged: {count(words['SKIPPED'], 'gate')}."] if words["SKIPPED"] else []
    if passed := words["PASSED"]:
        is_recoded = any(each.get("code_changed") for gate in run.gates for each in gate.get("results", ()))
        said = f"{count(passed, 'gate')} passed, and none failed."
        return Verdict("PASSED", [said, *skipped, *[CODE_CHANGED] * is_recoded])
    if shard := run.header.get("shard"):
        said = f"This is shard {shard['index']}/{shard['count']}. No gate is judged until `mmeval merge` joins them."
        return Verdict("NONE", [said])
    return Verdict(
        "NONE", skipped or ["No gate is set, so no score can fail this run. Add one with --gate or --against."]
    )


def _failures(run: Run) -> Iterator[str]:
    for gate in run.gates:
        if gate["passed"] is False:
            failed = [each for each in gate.get("results", ()) if each["passed"] is False]
            yield from (in_words(each) for each in failed if "in_words" in each)
            if not failed or any("in_words" not in each for each in failed):
                yield f"The gate “{gate['name']}” failed."
    if has_too_many_errors(run):
        yield f"{count(run.errors, 'sample')} ended in an error, and {run.header['max_errors']:,} may."
    outcomes = Counter(record.outcome for record in run.records)
    if failed_samples := outcomes["failed"] + outcomes["missed"] * run.header["strict_samples"]:
        yield f"{count(failed_samples, 'sample')} failed an assertion."
    if others := run.header.get("other_failures"):
        yield f"Failed beside the samples: {listing(others, 3, width=100)}."


def in_words(finding: dict[str, str]) -> str:
    """A gate's finding as one of the verdict's reasons."""
    title = ResultPlan(finding["suite"], finding["split"], finding["mode"]).title
    return f"{title}: {one_line(finding['in_words'], 300)}."
