"""One item's line in `samples.jsonl`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pybase64

from pytest_mmeval.metric import INTERRUPTED, TIME_METRICS, TURN_LATENCY, USAGE_METRICS
from pytest_mmeval.metrics.measures import Measure
from pytest_mmeval.text import one_line

from .exchanges import Exchange

OUTCOMES = ("passed", "missed", "failed", "error", "ungraded")
# The outcome of a sample in a baseline file that has its score, but does not say whether it passed.
SCORED = "scored"

ResultKey = tuple[str, str, str]


@dataclass(slots=True)
class Record:
    suite: str
    split: str
    mode: str
    id: str
    repeat: int
    outcome: str
    scores: dict[str, int | float] = field(default_factory=dict)
    answer: Any = None
    expected: Any = None
    tags: dict[str, Any] = field(default_factory=dict)
    # The kind of a miss: wrong, inexact, unreadable, unscored, or the `finish` of a reply that was no answer.
    miss: str | None = None
    message: str | None = None
    # The first metric that the body asserted on, which leads if the benchmark names no headline.
    asserted: str | None = None
    transcript: list[dict[str, Any]] = field(default_factory=list)
    media: list[dict[str, Any]] = field(default_factory=list)
    usage: dict[str, dict[str, int | float]] = field(default_factory=dict)
    # The `role` and the `fault` of each try that gave no reply.
    failed_tries: list[dict[str, Any]] = field(default_factory=list)
    timing: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # The message of each doubt about this sample, by the name of its kind.
    doubts: dict[str, str] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    # Attached files by name. Each is its text or its `binary_file` until `RunFolder` stores it, and then its path.
    files: dict[str, Any] = field(default_factory=dict)
    exports: dict[str, Any] = field(default_factory=dict)
    fingerprint: str | None = None
    nodeid: str = ""
    position: int = 0
    # Whether the body asked a model or a judge, and the models that it asked if a fixture stood in for --model.
    asked: bool = False
    models: list[str] = field(default_factory=list)
    # For a `model` or a `judge` fixture that named a checkpoint: by role, its spec and its revision.
    revisions: dict[str, dict[str, str]] = field(default_factory=dict)
    # The numbers whose direction the body's assertions state. A truth value needs none.
    lower_is_better: list[str] = field(default_factory=list)
    higher_is_better: list[str] = field(default_factory=list)
    # The lowest and the highest value of each score that is a judge's rating.
    scales: dict[str, list[int | float]] = field(default_factory=dict)
    exchange: Exchange = field(default_factory=Exchange)
    # Counts of blank_replies, row_transcripts, empty_references, reused_replies (those from another run) and
    # untimed_replies (those that cut in on the user, or never came).
    tallies: dict[str, int] = field(default_factory=dict)
    # For the scores of the whole set, by `wer`, `cer`, `translation`, `classification` or a ratio's name.
    measures: dict[str, Measure] = field(default_factory=dict)
    cluster: str | None = None
    also_asserted: list[str] = field(default_factory=list)
    # Whether the model's last reply was no answer, or the body skipped after asking.
    cut_short: bool = False

    @property
    def result_key(self) -> ResultKey:
        return self.suite, self.split, self.mode

    @property
    def counts(self) -> bool:
        """Whether its scores belong in the means."""
        return self.outcome in ("passed", "missed", "failed", SCORED)

    @property
    def assertions(self) -> list[str]:
        return [self.asserted, *self.also_asserted] if self.asserted else []

    @property
    def is_blank(self) -> bool:
        """Whether it recorded nothing."""
        return not (self.scores or self.measures or self.tallies.get("empty_references"))

    @property
    def media_digests(self) -> list[str]:
        """The digests of the dataset's own media. Media that the body made is left out, as it may vary by run.

        A page goes by the digest of its whole document.
        """
        digests = (each.get("document") or each.get("digest") for each in self.media if not each.get("made"))
        return list(dict.fromkeys(digest[:12] for digest in digests if digest))

    @property
    def last_reply(self) -> str:
        """The model's last text, if that was an answer."""
        said = [turn for turn in self.transcript if turn["role"] == "assistant" and not turn.get("example")]
        return said[-1]["text"] if said and said[-1].get("finish") == "stop" else ""

    def has_tags(self, wanted: Mapping[str, str]) -> bool:
        return tags_match(self.tags, wanted)

    def used(self, metric: str) -> float | None:
        """The value of one of `USAGE_METRICS`, if it was measured."""
        assert metric in USAGE_METRICS
        if metric in TIME_METRICS or metric == INTERRUPTED:
            return self.timing.get(metric.removeprefix("reply_"))
        tokens = self.usage.get("model", {})
        if metric != "tokens":
            return tokens.get(metric)
        if "input_tokens" in tokens and "output_tokens" in tokens:
            return tokens["input_tokens"] + tokens["output_tokens"]
        return None

    def owes(self, metric: str) -> bool:
        """Whether it cannot be left out of this one of `USAGE_METRICS`, even if no other sample has that."""
        if self.tallies.get("untimed_replies"):
            return True
        # A turn that got no whole answer has no latency. Nor has one from a release that did not time single turns.
        return metric.endswith("tokens") or (metric == TURN_LATENCY and "latency" in self.timing)

    def describe_miss(self, failed_assertions: list[str]) -> str:
        kind = ""
        if self.miss not in ("wrong", "inexact"):
            kind = (self.miss or "").replace("_", " ") + ": "
        parts = []
        if self.expected is not None:
            parts.append(f"expected {one_line(repr(self.expected))}")
        # A reply that was no answer has an empty text, and what did come is in the transcript.
        if self.answer is not None and not (self.answer == "" and self.cut_short):
            parts.append(f"got {one_line(repr(self.answer))}")
        elif said := [turn["text"] for turn in self.transcript if turn["role"] == "assistant"]:
            parts.append(f"got the reply {one_line(repr(said[-1]))}")
        return kind + "; ".join(filter(None, [", ".join(parts), *failed_assertions]))


def binary_file(content: bytes) -> dict[str, str]:
    return {"base64": pybase64.b64encode_as_string(content)}


def file_content(file: str | dict[str, str]) -> bytes:
    return file.encode() if isinstance(file, str) else pybase64.b64decode(file["base64"])


# The slice of the samples that have no value for a tag.
UNTAGGED = "(none)"


def tag_values(tags: Mapping[str, Any], name: str) -> list[str]:
    value = tags.get(name, [])
    return value if isinstance(value, list) else [value]


def tags_match(tags: Mapping[str, Any], wanted: Mapping[str, str]) -> bool:
    return all(value in (tag_values(tags, name) or [UNTAGGED]) for name, value in wanted.items())
