"""What a run sets out to do. Whoever collects makes it; the controller records and judges by it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from pytest_mmeval.definition import DEFAULT
from pytest_mmeval.metric import Metric

from .record import ResultKey
from .spec import Use, described, without_addresses


def _last_name(source: str) -> str:
    return PurePath(without_addresses(source)).name


@dataclass
class ResultPlan:
    """The description of one result: a suite, a split, a mode and its axes."""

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
    # A digest of the ids that were selected, in all shards and whatever --lf left out.
    selection: str | None = field(default=None, metadata=described("the samples selected"))
    # Only the name is compared: the project may have moved, as between two CI jobs.
    data: str = field(default="", metadata=described("the data's source", Use.RESUME, form=_last_name))
    data_commit: str | None = field(default=None, metadata=described("the data's commit", Use.MERGE))
    data_size: int = field(default=0, metadata=described("the data's size", Use.MERGE))
    data_is_sample: bool = field(default=False, metadata=described("the use of the bundled sample", Use.COMPARE))
    # Whether --data said so, or it came by default.
    data_chosen: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    # A benchmark may gain a setting, and a baseline from before that still serves.
    scoring_settings: dict[str, Any] = field(
        default_factory=dict, metadata=described("the scoring setting {}", Use.MERGE | Use.COMPARE, allows_gaps=True)
    )
    # All the settings, with a file as its digest.
    comparable_settings: dict[str, Any] = field(default_factory=dict, metadata=described("--set {}", Use.JOIN))
    prompt_digest: str | None = field(default=None, metadata=described("the prompt", Use.JOIN))
    # A number or `native`, for a benchmark with a column of videos. For any other, unless it is the default.
    frames: int | str | None = field(default=None, metadata=described("--frames", Use.JOIN))
    # Of the body's file, and of the project's own code that it names. A resumed run scores every sample again.
    code_digest: str | None = field(default=None, metadata=described("the benchmark's code", Use.MERGE))
    # By path, digests of all else that may decide a score: imports, fixtures, and the data files that those name.
    files: dict[str, str] = field(default_factory=dict, metadata=described("the benchmark's file {}", Use.MERGE))
    is_bundled: bool = False
    judge: str | None = field(default=None, metadata=described("the judge", Use.JOIN | Use.COMPARE))
    # Of the Python functions that judge, or that listen for the `stt` fixture.
    judge_code: str | None = field(default=None, metadata=described("the judge's code", Use.JOIN | Use.COMPARE))
    # What a transcript cannot carry, under --stt: True for all of it, or the categories.
    floor: bool | list[str] = False
    items: int = 0
    # The pytest arguments that run this result again, with the variables that they need. `only_flag=NAME` narrows
    # them to one item.
    command: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    only_flag: str = "--only"
    # Who answers, where a fixture or --versus makes that differ from the run's model.
    model: str | None = None
    model_kind: str | None = None
    # Under --versus: the spec of its model, and that one's short name. A gate may use either.
    model_names: list[str] = field(default_factory=list)
    # The axes that choose the model. Results that differ only in these are ranked.
    model_axes: list[str] = field(default_factory=list)
    # Under --degrade: `clean`, or such as `noise:10`. For the user's own function, a digest of its code too.
    condition: str | None = None
    condition_code: str | None = field(default=None, metadata=described("the condition's code", Use.JOIN | Use.COMPARE))
    # What --model named, if a fixture stands in its place: no gate passes unless the samples reached it.
    must_ask: str | None = None
    # Likewise what --judge named, which no sample then reached.
    unasked_judge: str | None = None
    # Whether --lf left out any of it.
    rerun: bool = False
    # The tags of the samples that pytest skipped before they asked anything, by id. Filled in as the run goes.
    skipped: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By spec, the revisions of the checkpoints that a `model` or a `judge` fixture named. Also filled in as it goes.
    model_revisions: dict[str, str] = field(
        default_factory=dict, metadata=described("the revision of {}", Use.MERGE, is_named=False, allows_gaps=True)
    )
    judge_revisions: dict[str, str] = field(
        default_factory=dict,
        metadata=described("the revision of the judge {}", Use.MERGE | Use.COMPARE, allows_gaps=True),
    )
    # The fields that an older run or baseline file did not keep.
    unknown: list[str] = field(default_factory=list)

    @property
    def key(self) -> ResultKey:
        return self.suite, self.split, self.mode

    @property
    def own_mode(self) -> str:
        """The sample's mode, without the axes."""
        return self.mode.removesuffix(mode_text(DEFAULT, self.axes)).strip() or DEFAULT

    @property
    def is_rival(self) -> bool:
        return bool(self.model_names) and "model" in self.axes

    @property
    def is_degraded(self) -> bool:
        return self.condition is not None and "degrade" in self.axes

    @property
    def is_aside(self) -> bool:
        """Then only a gate that names it minds how it did."""
        return self.is_rival or self.is_degraded

    @property
    def all_axes(self) -> dict[str, str]:
        """With its model under --versus, and its condition. The `mode` of --model's clean result names neither."""
        axes = dict(self.axes)
        if self.model_names:
            axes["model"] = self.model_names[0]
        if self.condition:
            axes["degrade"] = self.condition
        return axes

    @property
    def clean_key(self) -> ResultKey:
        if not self.is_degraded:
            return self.key
        return (
            self.suite,
            self.split,
            self.mode_with({name: each for name, each in self.axes.items() if name != "degrade"}),
        )

    @property
    def without_model(self) -> "ResultPlan":
        """What the results that are ranked with this one have in common: a key and a title."""
        axes = {name: value for name, value in self.axes.items() if name not in self.model_axes}
        return ResultPlan(self.suite, self.split, self.mode_with(axes), axes)

    def mode_with(self, axes: Mapping[str, str]) -> str:
        return mode_text(self.own_mode, axes)

    @property
    def title(self) -> str:
        return " ".join([self.suite, *(part for part in (self.split, self.mode) if part != "default")])


def mode_text(own_mode: str, axes: Mapping[str, str]) -> str:
    """Such as "open beams=4"."""
    words = [f"{name}={value}" for name, value in axes.items()]
    return " ".join(words if words and own_mode == DEFAULT else [own_mode, *words])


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
class SuiteOutline:
    """What a gate may name. Without declared metrics, it may name any."""

    metrics: dict[str, Metric]
    splits: list[str]
    modes: list[str]
    tags: list[str]


@dataclass
class Plan:
    model: str = ""
    model_kind: str = ""
    revisions: dict[str, str] = field(default_factory=dict)
    model_code: str | None = None
    model_files: dict[str, str] = field(default_factory=dict)
    answers: str | None = None
    # As `model_code` and `answers`, by the name of each rival that has any.
    rival_codes: dict[str, str] = field(default_factory=dict)
    rival_answers: dict[str, str] = field(default_factory=dict)
    results: list[ResultPlan] = field(default_factory=list)
    items: list[PlannedItem] = field(default_factory=list)
    other_tests: list[str] = field(default_factory=list)
    # For each benchmark that has a model, selected or not.
    suites: dict[str, SuiteOutline] = field(default_factory=dict)
    # Benchmarks that were skipped for want of a model.
    idle: list[str] = field(default_factory=list)
    # The suite, split and mode of all that was collected, selected or not.
    collected: list[list[str]] = field(default_factory=list)
    # Whether --lf narrowed the run.
    rerun: bool = False
    # Of all that was selected before sharding, so that shards can be told to belong together.
    selection_digest: str = ""
    notes: list[str] = field(default_factory=list)
    # Why a test file was skipped as it was collected, by the suites that it declares.
    skipped_suites: dict[str, str] = field(default_factory=dict)
