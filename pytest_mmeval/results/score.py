"""The `score` fixture."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

from pytest_mmeval.data.media.base import Media
from pytest_mmeval.errors import SampleError
from pytest_mmeval.metric import Metric

_RESERVED_FILES = ("run.json",)
# Sums of squares must stay finite.
_LARGEST = 1e100


@dataclass
class ScoreSheet:
    """All that a body told its `score`."""

    values: dict[str, float] = field(default_factory=dict)
    answer: Any = None
    # An answer of None is an unreadable one only if the body set it.
    has_answer: bool = False
    expected: Any = None
    details: dict[str, Any] = field(default_factory=dict)
    # The metrics that were asserted on, in order, and the assertions that did not hold.
    asserted: list[str] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)
    # Those that were asserted to stay under a bound, which says that lower is better.
    capped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    files: dict[str, str | bytes] = field(default_factory=dict)
    exports: dict[str, Any] = field(default_factory=dict)
    graded: bool = True


class Score:
    """Collects one sample's scores. A scoring assertion that does not hold marks a miss, and the test goes on.

    `answer` is what was read from the reply (None for an unreadable one), `expected` what should have been,
    and `details` anything else to keep. All three go into the sample's record.
    """

    def __init__(self, metrics: Mapping[str, Metric]) -> None:
        self.expected: Any = None
        self.details: dict[str, Any] = {}
        self._declared = metrics
        self._sheet = ScoreSheet()

    def __repr__(self) -> str:
        return f"Score({self._sheet.values})"

    @property
    def answer(self) -> Any:
        return self._sheet.answer

    @answer.setter
    def answer(self, answer: Any) -> None:
        self._sheet.answer, self._sheet.has_answer = answer, True

    def record(self, name: str, value: SupportsFloat) -> None:
        """Keep a value without asserting anything about it."""
        __tracebackhide__ = True
        if isinstance(value, str) or not hasattr(value, "__float__") or not math.isfinite(value):
            raise SampleError(f"the score {name!r} must be a truth value or a finite number, not {value!r}")
        if abs(float(value)) > _LARGEST:
            raise SampleError(f"the score {name!r} is {float(value):g}, beyond the limit of {_LARGEST:g}")
        if name in self._sheet.values:
            raise SampleError(f"the score {name!r} was recorded twice")
        if self._declared and name not in self._declared:
            raise SampleError(f"the score {name!r} is not among the benchmark's metrics: {', '.join(self._declared)}")
        # Truth values stay integers, which tells a share from a count that happens to be 0 or 1.
        is_truth = type(value).__name__ in ("bool", "bool_", "Verdict")
        self._sheet.values[name] = int(float(value)) if is_truth else self._in_range(name, float(value))

    def expect(
        self, name: str, value: SupportsFloat, *, at_least: float | None = None, at_most: float | None = None
    ) -> bool:
        """Record a value, and assert that it is true, or within the bounds given. Returns whether it is."""
        __tracebackhide__ = True
        self.record(name, value)
        self._sheet.asserted.append(name)
        number = float(value)
        if at_most is not None and (at_least is None or at_least == 0):
            self._sheet.capped.append(name)
        if at_least is None and at_most is None:
            at_least = 1
        if at_least is not None and number < at_least and not math.isclose(number, at_least):
            self._sheet.misses.append(f"{name} is {number:.4g}" + (f", under {at_least:g}" if at_least != 1 else ""))
        elif at_most is not None and number > at_most and not math.isclose(number, at_most):
            self._sheet.misses.append(f"{name} is {number:.4g}, over {at_most:g}")
        else:
            return True
        return False

    def expect_equal(self, name: str, answer: Any, expected: Any) -> bool:
        """Assert that the answer is the expected one, and keep both."""
        __tracebackhide__ = True
        if expected is None or (isinstance(expected, str) and not expected):
            raise SampleError("the sample has no expected answer. If the dataset hides it, call score.ungraded().")
        self.answer, self.expected = answer, expected
        # A dataset's 4 and a reply's "4" are one answer.
        as_text = isinstance(answer, str) and type(expected) in (int, float)
        return self.expect(name, bool(answer == (str(expected) if as_text else expected)))

    def ungraded(self) -> None:
        """The dataset hides this sample's answer. The prediction is kept, and nothing is scored."""
        self._sheet.graded = False

    def warn(self, message: str) -> None:
        """Add a warning to the sample's record and the run's summary."""
        if message not in self._sheet.warnings:
            self._sheet.warnings.append(message)

    def attach(self, name: str, text: str | bytes | Media) -> None:
        """Keep a file for this sample in the run folder: text such as `timeline.svg`, bytes, a clip or a picture."""
        content = text.data if isinstance(text, Media) else text
        if not isinstance(content, str | bytes | bytearray | memoryview):
            raise TypeError(f"score.attach takes text, bytes, Audio or Image, not {type(text).__name__}")
        self._sheet.files[_checked_name(name)] = content if isinstance(content, str) else bytes(content)

    def export(self, name: str, row: Any) -> None:
        """Add this sample's row to a JSON list in the run folder, such as a file for an outside scorer."""
        if name in _RESERVED_FILES or not name.endswith(".json"):
            raise ValueError(f"an export needs a name of its own that ends in .json, not {name!r}")
        self._sheet.exports[_checked_name(name)] = row

    def sheet(self) -> ScoreSheet:
        """What has been recorded so far. The plugin makes the sample's record of it."""
        self._sheet.expected, self._sheet.details = self.expected, self.details
        return self._sheet

    def _in_range(self, name: str, value: float) -> float:
        metric = self._declared.get(name)
        if metric is None:
            return value
        held = value if metric.low is None else max(value, metric.low)
        held = held if metric.high is None else min(held, metric.high)
        if abs(held - value) > 1e-9:
            raise SampleError(f"the score {name!r} is {value:g}, outside its range of {metric.low} to {metric.high}")
        return float(held)


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"{name!r} is not a plain file name")
    return name
