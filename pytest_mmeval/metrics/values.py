"""Checks on the numbers that a body gives its `score`, and on their ranges."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec

from pytest_mmeval.errors import SampleError
from pytest_mmeval.metric import Metric

# Sums of squares must stay finite.
_LARGEST = 1e100
# How far rounding may take a value beyond its range.
ROUNDING = 1e-9


def is_truth(value: object) -> bool:
    """Python's, NumPy's or a judge's. The name spares us importing NumPy."""
    return type(value).__name__ in ("bool", "bool_", "Verdict")


def read_number(what: str, value: Any) -> float:
    __tracebackhide__ = True
    number = math.nan
    if hasattr(value, "__float__") and not isinstance(value, str | bytes):
        try:
            number = float(value)
        except OverflowError:
            raise SampleError(f"{what} is beyond the limit of {_LARGEST:g}") from None
        except (TypeError, ValueError):
            pass  # An array of several numbers has `__float__` too.
    if not math.isfinite(number):
        raise SampleError(f"{what} must be a truth value or a finite number, not {value!r}")
    if abs(number) > _LARGEST:
        raise SampleError(f"{what} is {number:g}, beyond the limit of {_LARGEST:g}")
    return number


def read_count(what: str, value: Any) -> float:
    __tracebackhide__ = True
    number = read_number(what, value)
    if number < 0:
        raise SampleError(f"{what} is {number:g}, and cannot be negative")
    return number


def in_range(name: str, value: float, metric: Metric | None) -> float:
    """The value, less any rounding that took it beyond the metric's range."""
    __tracebackhide__ = True
    if metric is None:
        return value
    held = value
    if metric.low is not None:
        held = max(held, metric.low)
    if metric.high is not None:
        held = min(held, metric.high)
    if abs(held - value) > ROUNDING:
        raise SampleError(f"the score {name!r} is {value:g}, outside its range of {metric.low} to {metric.high}")
    return float(held)


def range_settings(metric: Metric) -> dict[str, Any]:
    """What a measure keeps of a declaration, so that a baseline file can be read without the benchmark."""
    return {name: getattr(metric, name) for name in ("low", "high", "higher_is_better", "share", "timed")}


def stored_metric(settings: Mapping[str, Any]) -> Metric:
    """From `range_settings`. Raises ValueError if they are damaged."""
    try:
        return msgspec.convert(settings, Metric)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
