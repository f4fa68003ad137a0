"""From one broadcast's matches to its metrics."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from pytest_mmeval import Metric, Segment

METRICS = {
    "score": Metric(0, 100, higher_is_better=True, help="F1 × quality"),
    "causal_score": Metric(
        0, 100, higher_is_better=True, help="score, with latency credited match by match and none for an early one"
    ),
    "quality": Metric(0, 100, higher_is_better=True, help="overlap and latency of the matches, whatever was missed"),
    "f1": Metric(higher_is_better=True, help="the harmonic mean of precision and recall"),
    "precision": Metric(higher_is_better=True, help="the detections that match"),
    "recall": Metric(higher_is_better=True, help="the true segments that match"),
    "mean_iou": Metric(share=False, higher_is_better=True, help="intersection over union of the matches"),
    "matches": Metric(0, None, higher_is_better=True, help="pairs of a true segment and a detection"),
    # This is read from the broadcast's clock. It is not a time that we measured, so it is not `timed`.
    "latency": Metric(
        None, None, higher_is_better=False, timed=False, help="seconds from a true start to its detected_at"
    ),
    "early": Metric(0, None, higher_is_better=False, help="matches detected before their true segment starts"),
}

Pair = tuple[Segment, Segment]


def overlap_metrics(pairs: Sequence[Pair], true_count: int, detection_count: int) -> dict[str, float]:
    if not true_count and not detection_count:
        return {"f1": 1.0, "matches": 0.0}
    metrics = {
        "f1": 2 * len(pairs) / (true_count + detection_count),
        "precision": len(pairs) / detection_count if detection_count else 0.0,
    }
    if true_count:
        metrics["recall"] = len(pairs) / true_count
    metrics["matches"] = float(len(pairs))
    if pairs:
        metrics["mean_iou"] = fmean(true.iou(found) for true, found in pairs)
    return metrics


def latency_metrics(pairs: Sequence[Pair], f1: float, settings: Mapping[str, Any]) -> dict[str, float]:
    """The metrics that need `detected_at`. A match that lacks it earns no credit for its latency."""
    if not pairs:
        return {"score": 100 * f1, "causal_score": 100 * f1, "early": 0.0}
    latencies = [round(found.detected_at - true.start, 9) for true, found in pairs if found.detected_at is not None]
    mean_iou = fmean(true.iou(found) for true, found in pairs)

    def credit(latency: float) -> float:
        full, zero = settings["latency_full"], settings["latency_zero"]
        return float(min(1, max(0, 1 - (latency - full) / (zero - full))))

    def quality(latency_credit: float) -> float:
        weights = [settings["iou_weight"], settings["latency_weight"]]
        return 100 * fmean([mean_iou, latency_credit], weights)

    published = quality(credit(fmean(latencies)) * len(latencies) / len(pairs) if latencies else 0)
    causal = quality(sum(credit(latency) for latency in latencies if latency >= 0) / len(pairs))
    metrics = {"score": f1 * published, "causal_score": f1 * causal, "quality": published}
    if latencies:
        metrics["latency"] = fmean(latencies)
    metrics["early"] = float(sum(latency < 0 for latency in latencies))
    return metrics
