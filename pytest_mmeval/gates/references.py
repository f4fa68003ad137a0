"""For a gate whose limit is another figure of the same run: which results that figure is taken from."""

from collections.abc import Sequence

from pytest_mmeval.runs.plan import ResultPlan

from .syntax import Gate


def results_referred_to(gate: Gate, own: ResultPlan, results: Sequence[ResultPlan]) -> list[ResultPlan]:
    """The gate must hold against each. They are like `own` in whatever neither side of the gate names."""
    reference = gate.reference
    assert reference
    named = gate.tags.keys() | reference.tags.keys()

    def is_alike(other: ResultPlan) -> bool:
        if other.suite != own.suite:
            return True
        has_split = bool(gate.split or reference.split) or other.split == own.split
        has_mode = bool(gate.mode or reference.mode) or other.own_mode == own.own_mode
        axes = other.all_axes.items()
        return (
            has_split and has_mode and all(own.all_axes.get(name) == each for name, each in axes if name not in named)
        )

    return [other for other in results if reference.covers(other) and is_alike(other)]


def is_same_figure(gate: Gate, own: ResultPlan, other: ResultPlan) -> bool:
    assert gate.reference
    ours, theirs = gate.within(own), gate.reference.within(other)
    return own.key == other.key and (ours.metric, ours.quantile, ours.tags) == (
        theirs.metric,
        theirs.quantile,
        theirs.tags,
    )
