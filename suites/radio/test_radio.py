"""Radio segmentation: a detector's programme segments against the true ones, on overlap and latency."""

import dataclasses
from pathlib import Path
from typing import Any

from pytest_mmeval import Context, Model, Sample, SampleError, Score, Segment, Setting, SetupError, Timeline, benchmark

from . import baseline
from .broadcasts import read_broadcasts, truth_of
from .files import some_of
from .labels import read_aliases
from .matching import explanations, match
from .metrics import METRICS, latency_metrics, overlap_metrics
from .readers import read_segments
from .results import DetectorReply, find_result
from .speakers import tell_of_speakers
from .windows import PROMPT, check_length, follow

MOST_DOUBTS_LISTED = 3

SETTINGS = {
    "match": Setting("iou", "pair segments by overlap, or by their starts", choices=["iou", "onset"]),
    "iou": Setting(0.5, "the least intersection over union of a match", low=0, high=1),
    "tolerance": Setting(5.0, "under match=onset, the most seconds between the two starts", low=0),
    "aliases": Setting(None, "a file of labels that mean the same", kind=Path),
    "min_confidence": Setting(None, "leave out detections under this confidence", kind=float, scoring=False),
    "iou_weight": Setting(0.6, "the weight of overlap in quality", low=0),
    "latency_weight": Setting(0.4, "the weight of latency in quality", low=0),
    "latency_full": Setting(5.0, "the latency in seconds that still earns full credit", low=0),
    "latency_zero": Setting(60.0, "the latency in seconds that earns none", low=0),
    "window": Setting(20.0, "the seconds that a live detector hears at a time", low=1, high=600, scoring=False),
}


def check_settings(context: Context) -> None:
    settings = context.settings
    if settings["latency_zero"] <= settings["latency_full"]:
        raise SetupError(f"--set latency_zero must be over latency_full, which is {settings['latency_full']:g}")
    if settings["iou_weight"] == settings["latency_weight"] == 0:
        raise SetupError("--set iou_weight and latency_weight cannot both be 0")
    read_aliases(settings["aliases"])


def true_segments(sample: Sample) -> list[dict[str, Any]]:
    return [dataclasses.asdict(each) | {"detected_at": each.start} for each in truth_of(sample)]


async def detect(sample: Sample, model: Model, score: Score) -> DetectorReply:
    """Live detectors go window by window. A file, the baseline and the oracle answer for the whole broadcast."""
    if model.kind in ("chat", "agent"):
        if not sample.audio.given:
            raise SampleError(f"{sample.id}: a live detector needs audio, in a file that is named like the truth file")
        return await follow(sample, model, score)
    reply = await model.ask(sample.audio, f"List the segments of {sample.id}.")
    if model.kind == "baseline":
        check_length(sample, sample.audio.seconds, score)
    if isinstance(reply, DetectorReply):
        return reply
    return DetectorReply(reply.text, segments=read_segments(reply.text, model.name).segments, timed=True)


def confident(result: DetectorReply, sample: Sample, score: Score) -> list[Segment]:
    if (least := sample.settings["min_confidence"]) is None:
        return list(result.segments)
    if unrated := sum(each.confidence is None for each in result.segments):
        score.doubt(
            f"{sample.id}: min_confidence kept the detections that have no confidence: {unrated:,}. "
            "Give each a number as its confidence, or do not set min_confidence."
        )
    kept = [each for each in result.segments if each.confidence is None or each.confidence >= least]
    score.details["under_min_confidence"] = len(result.segments) - len(kept)
    return kept


def tell_of_files(sample: Sample, result: DetectorReply, score: Score, *, is_heard: bool) -> None:
    """What was guessed or left out in reading the truth and the result, and in finding the audio."""
    for note in (*result.notes, *sample["notes"]):
        score.warn(note)
    for doubts in (result.doubts, sample["doubts"]):
        for doubt in doubts[:MOST_DOUBTS_LISTED]:
            score.doubt(doubt)
        if more := doubts[MOST_DOUBTS_LISTED:]:
            score.doubt(f"Doubts not listed here: {len(more):,}. The next is: {more[0]}")
    if len(clips := sample["clips"]) > 1:
        # Audio that no detector hears is only played in the report.
        tell = score.doubt if is_heard else score.warn
        tell(f"{sample.id} has several recordings, and {clips[0]} was used. Keep one of {some_of(clips)}.")


@benchmark(
    "radio",
    data="../../fixtures/radio",
    data_is_sample=True,
    read=read_broadcasts,
    audio="audio",
    columns=["truth"],
    other_columns=["recording", "truth_file", "clips", "names_speakers", "notes", "doubts", "problem"],
    answer="truth",
    modes=["labelled", "agnostic"],
    metrics=METRICS,
    headline=["score", "f1"],
    settings=SETTINGS,
    prompt=PROMPT,
    oracle=true_segments,
    baseline=baseline.detect,
    find_reply=find_result,
    check=check_settings,
)
async def test_radio(sample: Sample, model: Model, score: Score) -> None:
    truth, settings, labelled = truth_of(sample), sample.settings, sample.mode == "labelled"
    if settings["match"] == "iou" and truth and all(each.start == each.end for each in truth):
        raise SampleError(f"{sample.id}: the truth has only start markers. Score it with --set match=onset.")
    result = await detect(sample, model, score)
    detections = confident(result, sample, score)

    matches = match(truth, detections, settings, labelled=labelled)
    pairs = [(truth[true], detections[found]) for true, found in matches]
    metrics = overlap_metrics(pairs, len(truth), len(detections))
    if result.timed:
        metrics |= latency_metrics(pairs, metrics["f1"], settings)
    score.expect("f1", metrics.pop("f1"))
    for name, value in metrics.items():
        score.record(name, value)

    if result.timed and (untimed := sum(found.detected_at is None for _, found in pairs)):
        score.warn(f"{sample.id}: {untimed:,} of {len(pairs):,} matches lack detected_at, and earn no latency credit.")
    if early := metrics.get("early"):
        score.warn(
            f"{sample.id}: {early:,.0f} of {len(pairs):,} matches are early: their detected_at is before the true "
            "start, which no live detector can do. score rewards that, and causal_score does not."
        )
    # The baseline guesses its labels, so there is nothing for the user to mend.
    if model.kind != "baseline":
        for explanation in explanations(truth, detections, len(pairs), settings, labelled=labelled):
            score.warn(f"{sample.id}: {explanation}")
    # With aliases, it is the user who says that two labels are one.
    if sample.get("names_speakers") and not (labelled and settings["aliases"]):
        tell_of_speakers(sample.id, truth, pairs, score)
    tell_of_files(sample, result, score, is_heard=model.kind not in ("file", "oracle"))

    score.expected = {"segments": len(truth)}
    score.answer = {"detections": len(detections), "matches": len(pairs)} if result.readable else None
    timeline = Timeline(sample.id, truth, detections, matches)
    score.details["timeline"] = timeline.to_json()
    score.attach("timeline.svg", timeline.to_svg(Path(result.source).name if result.source else model.name))
