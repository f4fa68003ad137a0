"""A stretch of a recording."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of a recording, in seconds. `detected_at` is when a detector first reported it.

    In a transcript, `label` is the speaker and `text` what they said.
    """

    start: float
    end: float
    label: str = ""
    detected_at: float | None = None
    confidence: float | None = None
    text: str = ""

    def __post_init__(self) -> None:
        for name in ("start", "end", "detected_at", "confidence"):
            if (value := getattr(self, name)) is not None and not math.isfinite(value):
                raise ValueError(f"{name} is {value}, which is not a finite number")
        if self.end < self.start:
            raise ValueError(f"the end ({self.end:.10g} s) is before the start ({self.start:.10g} s)")

    def iou(self, other: "Segment") -> float:
        """Intersection over union. Two markers at one instant have 1."""
        union = max(self.end, other.end) - min(self.start, other.start)
        return max(0, min(self.end, other.end) - max(self.start, other.start)) / union if union else 1.0


def has_times(segments: Iterable[Segment]) -> bool:
    """Words that came without times are in segments of no length."""
    return any(each.end > each.start for each in segments)


def has_words(segments: Iterable[Segment]) -> bool:
    return any(each.text.strip() for each in segments)


def without_voids(segments: Iterable[Segment]) -> list[Segment]:
    """One with no length and no words is how a file lists a recording in which nobody speaks."""
    return [each for each in segments if each.text.strip() or each.end > each.start]


def stored_segments(segments: Iterable[Segment]) -> list[list[Any]]:
    """A transcript's segments as a journal keeps them."""
    return [[each.start, each.end, each.label, each.text, each.confidence] for each in segments]


def segments_from(stored: Iterable[Sequence[Any]]) -> tuple[Segment, ...]:
    return tuple(Segment(start, end, label, None, confidence, text) for start, end, label, text, confidence in stored)
