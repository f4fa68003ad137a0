"""Matches a broadcast's detections as the settings say, and explains a result that would puzzle."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_mmeval import Segment, match_segments

from .labels import label_keys, read_aliases

# Detections no longer than this, against segments that are, were meant as start markers.
_MARKER_SECONDS = 5


def match(
    truth: Sequence[Segment], detections: Sequence[Segment], settings: Mapping[str, Any], *, labelled: bool
) -> list[tuple[int, int]]:
    key = _keys(truth, detections, settings).get if labelled else None
    onset = settings["tolerance"] if settings["match"] == "onset" else None
    return match_segments(truth, detections, iou=settings["iou"], onset=onset, key=key)


def explanations(
    truth: Sequence[Segment],
    detections: Sequence[Segment],
    matches: int,
    settings: Mapping[str, Any],
    *,
    labelled: bool,
) -> Iterator[str]:
    """Why little or nothing matched, where the cause is not the detector's timing."""
    if not detections or 2 * matches >= min(len(truth), len(detections)):
        return
    unlabelled = match(truth, detections, settings, labelled=False) if labelled else []
    if len(unlabelled) > 2 * matches:
        pairs = [(truth[true].label, detections[found].label) for true, found in unlabelled]
        keys = _keys(truth, detections, settings)
        true, found = next((pair for pair in pairs if keys[pair[0]] != keys[pair[1]]), pairs[0])
        yield (
            f"labels are why {f'only {matches:,}' if matches else 'nothing'} matched: without them, "
            f"{len(unlabelled):,} would, such as {found!r} with the true {true!r}. "
            "Ignore labels with -m agnostic, or pair them with --set aliases=FILE."
        )
    elif not matches and settings["match"] == "iou" and _are_markers(detections) and not _are_markers(truth):
        yield "the detections look like start markers, too short for any IoU. Score them with --set match=onset."


def _are_markers(segments: Sequence[Segment]) -> bool:
    return 2 * sum(each.end - each.start <= _MARKER_SECONDS for each in segments) > len(segments)


def _keys(truth: Sequence[Segment], detections: Sequence[Segment], settings: Mapping[str, Any]) -> dict[str, str]:
    aliases = read_aliases(settings["aliases"])
    return label_keys((each.label for each in truth), (each.label for each in detections), aliases)
