"""The kinds of whole-set figure. Code outside `metrics/` reaches them only through this file."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.metric import UNBOUNDED, Metric

from .classes import Classifications
from .fields import Fields
from .formulas import Formulas, formula_metric
from .measures import Measure, Pool, PooledMetric
from .places import Boxes, Points, Readings
from .ratios import Ratios
from .speakers.pool import Diarizations
from .transcripts import Transcriptions
from .translations import Translations

_POOLS: list[type[Pool]] = [
    Ratios,
    Transcriptions,
    Translations,
    Classifications,
    Formulas,
    Boxes,
    Points,
    Readings,
    Fields,
    Diarizations,
]
KINDS = {pool.kind: pool for pool in _POOLS}
PARTED_KINDS = {pool.part_tag: pool for pool in _POOLS if pool.part_tag}
STANDARD_METRICS = {name: metric for pool in _POOLS for name, metric in pool.standard_metrics.items()}


def kind_of(measure: Measure) -> type[Pool]:
    return KINDS[measure["kind"]]


def check_measure(measure: Measure) -> None:
    """Raise ValueError for one that was read from a file, and cannot be used."""
    if measure["kind"] not in KINDS:
        raise ValueError(f"this version of pytest-mmeval has no counts of the kind {measure['kind']!r}")
    kind_of(measure).check(measure)


def make_pools(samples: Iterable[Mapping[str, Measure]]) -> dict[str, Pool]:
    """From each sample's measures to a pool for each key."""
    by_key: dict[str, list[Measure]] = {}
    for measures in samples:
        for key, measure in measures.items():
            by_key.setdefault(key, []).append(measure)
    pools = {}
    for key, of_key in by_key.items():
        if len(kinds := {measure["kind"] for measure in of_key}) > 1:
            methods = " and ".join(f"score.{kind}" for kind in sorted(kinds))
            raise SetupError(f"{key} was counted by both {methods}, and such counts cannot be added up")
        kind = kind_of(of_key[0])
        is_divided = any(other in by_key for other in kind.alternatives_to(key))
        is_divided = is_divided or any(len(by_key.get(other, ())) > len(of_key) for other in kind.companions)
        pools[key] = kind(key, of_key, is_divided=is_divided)
    return pools


def pooled_metrics(pools: Iterable[Pool], declared: Mapping[str, Metric]) -> dict[str, PooledMetric]:
    """A kind brings its own ranges and directions, but a benchmark may describe a metric in its own words."""
    found = {}
    for pool in pools:
        for name, metric in pool.metrics().items():
            found[name] = metric
            if name in declared and declared[name].help:
                found[name] = dataclasses.replace(metric, help=declared[name].help)
    return found


def as_declared(name: str, metric: Metric) -> Metric:
    """A metric with a formula is known to be of the whole set, even before any sample has counted."""
    return formula_metric(name, metric) if metric.formula else metric


def possible_ranges(name: str, declared: Mapping[str, Metric]) -> list[Metric]:
    """What a name may prove to mean, in a benchmark that declares its metrics.

    Only running the body shows which methods of `Score` it calls, so every standard metric is possible.
    """
    if name in declared and declared[name].formula:
        return [declared[name]]
    return [metrics[name] for metrics in (declared, STANDARD_METRICS) if name in metrics]


def metric_behind(name: str, declared: Mapping[str, Metric], *, has_rules: bool) -> Metric:
    """For showing a figure of `run.json` without its records. Only those tell if an undeclared mean is a share."""
    metric = declared.get(name, UNBOUNDED)
    if has_rules and not metric.formula:
        return STANDARD_METRICS.get(name, metric)
    return metric


def named_counts(key: str, measure: Measure) -> dict[str, Any]:
    """As columns of an export."""
    return {f"count.{key}.{name}": count for name, count in kind_of(measure).columns(measure).items()}
