"""Limits that cannot fail, or that are plainly in other units than their metric."""

import math
from dataclasses import replace

from pytest_mmeval.metric import USAGE_METRICS, Metric, words_in
from pytest_mmeval.metrics.measures import PooledMetric
from pytest_mmeval.stats.pooled import Ratio

from .evidence import Evidence
from .syntax import Gate

_SHARE_WORDS = {"acc", "accuracy", "cer", "der", "f1", "fraction", "iou", "precision", "rate", "recall", "share", "wer"}


def as_seen(evidence: Evidence) -> Metric:
    """A metric whose units nobody declared is taken for a share if its name and its figure both suggest one."""
    metric = evidence.metric
    if metric.share is not None or metric.bounds or not words_in(evidence.name) & _SHARE_WORDS:
        return metric
    figure = metric.estimator.estimate(evidence.values, {})
    # An error rate may be over 100%.
    is_share = figure is not None and 0 <= figure["mean"] < (2 if metric.higher_is_better is not True else 1 + 1e-9)
    return replace(metric, low=0, share=True) if is_share else metric


def wrong_limit(gate: Gate, metric: Metric, *, has_run: bool = True) -> str | None:
    """Why a gate's number cannot be meant. Until it `has_run`, an unbounded metric may yet prove to be a rate."""
    name, number = gate.metric, gate.threshold
    may_be_rate = metric.high is None and name not in USAGE_METRICS and not has_run
    if gate.in_percent and not _takes_percent(metric) and not may_be_rate:
        return f"% is for shares, and {name} is not known to be one. {_without_percent(gate, metric)}"
    if gate.times_baseline:
        margin = -number if gate.wants_more else number
        return None if gate.in_percent and abs(number) < 1 else _wrong_margin(name, metric, margin, "{:g}%")
    is_at_worst = number == 1 and metric.high is None and not gate.wants_more
    if metric.is_share and not gate.in_percent and (number >= 2 or is_at_worst or (number > 1 and not gate.wants_more)):
        return f"{name} is a share, so {number:g} means {100 * number:g}%. Did you mean {number:g}%?"
    if metric.high == 100 and gate.wants_more and 0 < number < 1:
        return f"{name} runs to 100, so {number:g} is next to nothing. Did you mean {100 * number:g}?"
    ends = (-math.inf if metric.low is None else metric.low, math.inf if metric.high is None else metric.high)
    if all(gate.holds(end, number) for end in ends):
        return f"it cannot fail, as {name} runs from {ends[0]:g} to {ends[1]:g}. Give a limit within that range."
    return None


def wrong_max_drop(name: str, metric: Metric, max_drop: float) -> str | None:
    problem = _wrong_margin(name, metric, max_drop, f"--max-drop={max_drop / 100:g}")
    return problem and f"--max-drop={max_drop:g}: {problem}"


def _wrong_margin(name: str, metric: Metric, margin: float, spelling: str) -> str | None:
    if metric.is_share and abs(margin) >= 1:
        points = abs(margin)
        return (
            f"{name} is a share, so {points:g} means {100 * points:g} points. Did you mean {spelling.format(points)}?"
        )
    if metric.bounds and margin >= metric.bounds[1] - metric.bounds[0]:
        return f"it cannot fail, as {name} runs from {metric.low:g} to {metric.high:g}. Give a smaller margin."
    return None


def _takes_percent(metric: Metric) -> bool:
    is_ratio = isinstance(metric, PooledMetric) and isinstance(metric.pooled, Ratio)
    return metric.is_share or metric.high == 1 or (is_ratio and metric.share is None and metric.high is None)


def _without_percent(gate: Gate, metric: Metric) -> str:
    if gate.times_baseline is not None:
        return "Give the margin in its own units, or as a factor: baseline * 1.1"
    if metric.bounds:
        low, high = metric.bounds
        return f"It runs from {low:g} to {high:g}, so write {low + gate.threshold * (high - low):g} without the sign."
    if gate.metric in USAGE_METRICS:
        return "Give the limit in its own units."
    return f'Give the limit in its own units, or declare it: metrics={{"{gate.metric}": Metric(…, share=True)}}'
