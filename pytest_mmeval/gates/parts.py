"""Gates on a part of each sample, as in `receipts.field_f1[field=total]`."""

from collections.abc import Mapping
from dataclasses import replace

from pytest_mmeval.metrics.kinds import PARTED_KINDS
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.result import Result
from pytest_mmeval.text import known

from .syntax import EACH, Gate


def without_parts(gate: Gate, plan: ResultPlan) -> Gate:
    parts = gate.part_filters(plan)
    return replace(gate, tags={tag: value for tag, value in gate.tags.items() if tag not in parts})


def each_part(gate: Gate, result: Result) -> list[Gate]:
    """A `*` stands for each part that the gate's samples expect.

    A part that the model invented is in none of those. So the whole, in which it counts, must then pass too.
    """
    whole = without_parts(gate, result.plan)
    for tag, value in gate.part_filters(result.plan).items():
        if value == EACH and (names := result.part_names(tag, whole.tags)):
            gates = [replace(gate, tags={**gate.tags, tag: name}) for name in sorted(names)]
            # A mean such as `exact` asks more of the whole than of each part, so there it would be another gate.
            if result.pool_of(gate.metric) and _has_others(result, tag, whole.tags, set(names)):
                gates.append(whole)
            return gates
    return [gate]


def _has_others(result: Result, tag: str, tags: Mapping[str, str], names: set[str]) -> bool:
    records = (record for record in result.records if record.has_tags(tags))
    return any(result.parts_of(PARTED_KINDS[tag].kind, record).keys() - names for record in records)


def unknown_part(result: Result, parts: Mapping[str, str], tags: Mapping[str, str]) -> str | None:
    """Why the samples with these tags have no figure for these parts."""
    for tag, value in parts.items():
        if tag not in result.part_tags:
            return f"no sample was scored by score.{PARTED_KINDS[tag].kind}, so there is no slice by {tag}"
        names = result.part_names(tag, tags)
        if not any(PARTED_KINDS[tag].lies_within(name, value) for name in names):
            return f"no sample expects the {tag} {value!r}. {known(value, names)}"
    return None


def in_parts(result: Result, parts: Mapping[str, str]) -> Result:
    for tag, value in parts.items():
        result = result.in_part(tag, value)
    return result
