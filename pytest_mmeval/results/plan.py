"""What a run sets out to do. Whoever collects makes it; the controller records and judges by it."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_mmeval.definition import DEFAULT
from pytest_mmeval.metric import Metric

from .record import ResultKey


@dataclass
class ResultPlan:
    """One suite, split and mode."""

    suite: str
    split: str
    mode: str
    # The test's own parameters, `model` among them, by name. `mode` spells them out after the sample's own mode.
    axes: dict[str, str] = field(default_factory=dict)
    # For an axis whose values are objects, this one's place among them.
    positions: dict[str, int] = field(default_factory=dict)
    split_aliases: list[str] = field(default_factory=list)
    metrics: dict[str, Metric] = field(default_factory=dict)
    headline: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    # Each tag's values in the whole split.
    tags: dict[str, list[str]] = field(default_factory=dict)
    # The tags of the samples that -m, -k or the like left out.
    left_out: list[dict[str, Any]] = field(default_factory=list)
    data: str = ""
    data_commit: str | None = None
    data_size: int = 0
    data_is_sample: bool = False
    # Whether --data said so, or it came by default.
    data_chosen: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    scoring_settings: dict[str, Any] = field(default_factory=dict)
    # All the settings, with a file as its digest.
    comparable_settings: dict[str, Any] = field(default_factory=dict)
    prompt_digest: str | None = None
    # Of the body, and of the project's own code that it names.
    code_digest: str | None = None
    judge: str | None = None
    # What a transcript cannot carry, under --stt: True for all of it, or the categories.
    floor: bool | list[str] = False
    items: int = 0
    # The pytest arguments that run this result again, with the variables that they need. `only_flag=NAME` narrows
    # them to one item, and in an earlier release's run `sample_flag=ID` to one sample.
    command: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    only_flag: str | None = None
    sample_flag: str = "--sample"
    # The mode with each object among the test's parameters named by its position, as earlier releases stored it.
    former_mode: str | None = None
    # Who answers, where a fixture makes that differ from the run's model.
    model: str | None = None
    # What --model named, if a fixture stands in its place: no gate passes unless the samples reached it.
    must_ask: str | None = None
    # Likewise what --judge named, which no sample then reached.
    unasked_judge: str | None = None
    # Whether --lf left out any of it.
    rerun: bool = False
    # The tags of the samples that pytest skipped before they asked anything, by id. Filled in as the run goes.
    skipped: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "ResultPlan":
        metrics = {name: Metric(**_known_fields(Metric, each)) for name, each in data["metrics"].items()}
        return cls(**{**_known_fields(cls, data), "metrics": metrics})

    @property
    def key(self) -> ResultKey:
        return self.suite, self.split, self.mode

    @property
    def former_key(self) -> ResultKey:
        return self.suite, self.split, self.former_mode or self.mode

    @property
    def parameters(self) -> dict[str, str]:
        """The test's own, which a mode such as "open beams=4" names. A tag of the same name hides one."""
        found = re.findall(r"(?:^| )(\w+)=(.*?)(?= \w+=|$)", self.mode)
        return {name: value for name, value in found if name not in self.tags}

    @property
    def own_mode(self) -> str:
        """The sample's mode, without the axes."""
        return self.mode.removesuffix(mode_text(DEFAULT, self.axes)).strip() or DEFAULT

    def mode_with(self, axes: Mapping[str, str]) -> str:
        return mode_text(self.own_mode, axes)

    @property
    def title(self) -> str:
        return " ".join([self.suite, *(part for part in (self.split, self.mode) if part != "default")])


def mode_text(own_mode: str, axes: Mapping[str, str]) -> str:
    """Such as "open beams=4"."""
    words = [f"{name}={value}" for name, value in axes.items()]
    return " ".join(words if words and own_mode == DEFAULT else [own_mode, *words])


def _known_fields(kind: Any, data: Mapping[str, Any]) -> dict[str, Any]:
    """A later version may have stored more."""
    return {each.name: data[each.name] for each in dataclasses.fields(kind) if each.name in data}


class PlannedItem(NamedTuple):
    nodeid: str
    result: int
    id: str
    repeat: int
    tags: dict[str, Any]
    # Its place in the seeded random order of --stop-early.
    rank: int
    # Its place in the run, counting the items of other shards.
    position: int
    # Only under --resume, which must know that the rows are still the same.
    fingerprint: str | None = None


@dataclass
class Plan:
    model: str = ""
    model_kind: str = ""
    results: list[ResultPlan] = field(default_factory=list)
    items: list[PlannedItem] = field(default_factory=list)
    other_tests: list[str] = field(default_factory=list)
    # For each benchmark that has a model, selected or not: its metrics, splits, modes and tags.
    suites: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Benchmarks that were skipped for want of a model.
    idle: list[str] = field(default_factory=list)
    # Whether --lf narrowed the run.
    rerun: bool = False
    # Of all that was selected before sharding, so that shards can be told to belong together.
    selection_digest: str = ""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Plan":
        results = [ResultPlan.from_json(each) for each in data["results"]]
        return cls(**{**data, "results": results, "items": [PlannedItem(*each) for each in data["items"]]})
