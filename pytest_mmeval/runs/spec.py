"""The description of a run. Each field says which uses a difference in it rules out.

`RunSpec` has what holds for the whole run, and `ResultPlan` what holds for one result. The header and baseline files
are written from them, and `differences` compares them.
"""

import dataclasses
import enum
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_mmeval.hashing import digest


class Use(enum.Flag):
    """What can be done with two runs that are alike enough."""

    NONE = 0
    RESUME = enum.auto()
    MERGE = enum.auto()
    COMPARE = enum.auto()
    # Both make one run of several parts.
    JOIN = RESUME | MERGE


_URL_OR_PARAMETERS = re.compile(r"\w+://\S+|\{.*\}")
_DIGESTED = re.compile(r"\[digest:\w+\]")


def digested(value: Any) -> Any:
    """What tells it from other values, and can be committed."""
    if value is None:
        return None
    return value if isinstance(value, str) and _DIGESTED.fullmatch(value) else f"[digest:{digest(value)[:10]}]"


def without_addresses(value: Any) -> Any:
    """A spec or a setting, with its URL and its parameters digested."""
    return _URL_OR_PARAMETERS.sub(lambda found: digested(found[0]), value) if isinstance(value, str) else value


@dataclass(frozen=True)
class Description:
    """Of one field. A `label` with `{}` is for a mapping, each of whose keys is compared on its own."""

    label: str
    blocks: Use
    # Whether a comparison names a difference that it allows. To differ in the model is its purpose.
    is_named: bool
    # The form in which a value is compared, and kept in a baseline file. Applying it twice changes nothing.
    form: Callable[[Any], Any]
    # Whether a key that only one run has is no difference.
    allows_gaps: bool

    @property
    def is_by_key(self) -> bool:
        return "{}" in self.label

    def formed(self, value: Any) -> Any:
        return {key: self.form(each) for key, each in value.items()} if self.is_by_key else self.form(value)


def described(
    label: str,
    blocks: Use = Use.NONE,
    *,
    is_named: bool = True,
    form: Callable[[Any], Any] = without_addresses,
    allows_gaps: bool = False,
) -> Mapping[str, Description]:
    """The metadata of a field."""
    return {"description": Description(label, blocks, is_named, form, allows_gaps)}


def descriptions(kind: Any) -> Iterator[tuple[str, Description]]:
    for each in dataclasses.fields(kind):
        if "description" in each.metadata:
            yield each.name, each.metadata["description"]


@dataclass(frozen=True)
class Shard:
    index: int
    count: int
    # A digest of all that was selected before sharding, by which shards are known to belong together.
    selection: str


@dataclass
class RunSpec:
    """Who was asked, and how. These are top-level fields of `run.json`."""

    model: str = field(metadata=described("the model", Use.JOIN, is_named=False))
    model_kind: str
    # By spec, the commit or the digest of each checkpoint that the run asks.
    revisions: dict[str, str] = field(
        default_factory=dict, metadata=described("the revision of {}", Use.JOIN, is_named=False, allows_gaps=True)
    )
    # A digest of the Python functions that answer or transcribe.
    model_code: str | None = field(default=None, metadata=described("the agent's code", Use.JOIN, is_named=False))
    # By path, digests of the data files that those name, such as a prompt.
    model_files: dict[str, str] = field(
        default_factory=dict, metadata=described("the agent's file {}", Use.JOIN, is_named=False, allows_gaps=True)
    )
    # A digest of what `file:` names. Its rows are read anew, so a resumed run may have a mended one.
    answers: str | None = field(default=None, metadata=described("the answer file", Use.MERGE, is_named=False))
    # By each rival's name: its spec, and as for the model its code and its answer file.
    versus: dict[str, str] = field(default_factory=dict, metadata=described("the rival {}", Use.JOIN, is_named=False))
    versus_code: dict[str, str] = field(
        default_factory=dict, metadata=described("the code of the rival {}", Use.JOIN, is_named=False)
    )
    versus_answers: dict[str, str] = field(
        default_factory=dict, metadata=described("the answer file of the rival {}", Use.MERGE, is_named=False)
    )
    endpoint: str | None = None
    # As given with --api. Without it, each call has its default.
    api: str | None = field(default=None, metadata=described("--api", Use.JOIN))
    judge_api: str | None = field(default=None, metadata=described("--judge-api", Use.JOIN))
    stream: bool = field(default=False, metadata=described("--stream", Use.JOIN))
    stt: str | None = field(default=None, metadata=described("--stt", Use.JOIN))
    # Each result names its own, which is what is compared.
    judge: str | None = None
    params: dict[str, Any] = field(default_factory=dict, metadata=described("--param {}", Use.JOIN, form=digested))
    judge_params: dict[str, Any] = field(
        default_factory=dict, metadata=described("--judge-param {}", Use.JOIN, form=digested)
    )
    stt_params: dict[str, Any] = field(
        default_factory=dict, metadata=described("--stt-param {}", Use.JOIN, form=digested)
    )
    system: str | None = field(default=None, metadata=described("--system", Use.JOIN, form=digested))
    degrade: str | None = field(default=None, metadata=described("--degrade", Use.JOIN, is_named=False))
    blind: bool = field(default=False, metadata=described("--blind", Use.JOIN))
    silence: bool = field(default=False, metadata=described("--silence", Use.JOIN))
    seed: int = field(default=0, metadata=described("--seed", Use.JOIN))
    limit: int | None = field(default=None, metadata=described("--limit", Use.MERGE))
    repeats: int = field(default=1, metadata=described("--repeats", Use.MERGE))
    version: str = field(default="", metadata=described("mmeval's version", Use.MERGE))
    shard: Shard | None = None
    # Whether --lf narrowed the run, and the one item of --only.
    rerun: bool = False
    only: str | None = None
    # The fields that an older run or baseline file did not keep.
    unknown: list[str] = field(default_factory=list)
