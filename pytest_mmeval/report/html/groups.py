"""The groups of samples that the page's counts open."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.gates.verdict import in_words
from pytest_mmeval.runs.header import GateDecision
from pytest_mmeval.runs.record import Record
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import count


class GateLink(NamedTuple):
    """A link from a gate to some samples. `reason` is the sentence of the verdict that it belongs to, if any."""

    text: str
    key: str
    reason: str | None


class Groups:
    """The template adds each group where it draws the link, and the page's script gets them all at the end."""

    def __init__(self, place_of: Callable[[Record], int], run_of: Callable[[Record], str | None]) -> None:
        """`run_of` names a record's run, on a page that has several."""
        self._place_of, self._run_of = place_of, run_of
        self._keys: dict[tuple[str, tuple[int, ...]], str] = {}

    def add(self, label: str, records: Iterable[Record]) -> str:
        """Returns the group's key. Its rows show every run, so its label says which run it is about."""
        records = list(records)
        runs = set(map(self._run_of, records))
        if len(runs) == 1 and (run := runs.pop()):
            label = f"{run}: {label}"
        places = tuple(sorted(set(map(self._place_of, records))))
        return self._keys.setdefault((label, places), str(len(self._keys) + 1))

    def leads(self, run: Run, gate: GateDecision) -> Iterator[GateLink]:
        for part, finding in _findings(run, gate):
            where = [part.plan.title, *(f"{tag}={value}" for tag, value in finding.get("tags", {}).items())]
            title = f"{' '.join(where)}: " if len(gate["results"]) > 1 else ""
            for field in ("causes", "worse", "better"):
                if ids := set(finding.get(field, ())):
                    against = "that counts against it" if len(ids) == 1 else "that count against it"
                    words = against if field == "causes" else field
                    text = f"{title}{count(len(ids), 'sample')} {words}"
                    records = (record for record in part.records if record.id in ids)
                    reason = in_words(finding) if "in_words" in finding and field != "better" else None
                    label = f"{gate['name']}: {text}" + ("" if field == "causes" else " than in the baseline")
                    yield GateLink(text, self.add(label, records), reason)

    def to_json(self) -> Sequence[dict[str, Any]]:
        return [{"key": key, "label": label, "rows": places} for (label, places), key in self._keys.items()]


def baseline_scores(run: Run, part: Result) -> dict[str, dict[str, float]]:
    """By id and metric: what the baseline had, for the samples that a gate found changed."""
    found: dict[str, dict[str, float]] = {}
    for gate in run.gates:
        for own_part, finding in _findings(run, gate):
            if own_part is part and finding.get("was"):
                name = part.own_metric(finding["metric"])
                for id, value in finding["was"].items():
                    found.setdefault(id, {})[name] = value
    return found


def _findings(run: Run, gate: GateDecision) -> Iterator[tuple[Result, dict[str, Any]]]:
    parts = {part.plan.key: part for part in run.parts}
    for finding in gate.get("results", ()):
        if part := parts.get((finding["suite"], finding["split"], finding["mode"])):
            yield part, finding
