"""`score.box` and `score.point`.

Their figures are plain means over the samples. The measures say by which rules each sample was scored, and how its
reply would have done in each of the `coordinates`.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from pytest_mmeval.answers.places.cells import place_in, read_box
from pytest_mmeval.answers.places.coordinates import CONVENTIONS, Size, centre, holds
from pytest_mmeval.answers.places.finding import Point, Reading
from pytest_mmeval.doubts import CHANGED_SCORER
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.metric import Metric
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.text import count, known

from .measures import Measure, Measured, Pool, PooledMetric
from .values import ROUNDING

Numbers = Sequence[float]

# The ways to list a true box, and what each adds to the rules.
_FORMS = {"xyxy": "", "xywh": "; true boxes are x, y, width and height"}
# With fewer replies than these, chance alone could favour another convention.
_FEWEST_NEARER, _FEWEST_GAINED = 3, 5
_TIMES_AS_MANY = 3


def measure_box(predicted: Any, expected: Any, least_iou: float, expected_as: str) -> list[Measured]:
    __tracebackhide__ = True
    if isinstance(least_iou, bool) or not isinstance(least_iou, int | float) or not 0 < least_iou <= 1:
        raise SetupError(f"score.box takes an `iou` above 0 and up to 1, not {least_iou!r}")
    if isinstance(predicted, Point):
        raise SetupError("score.box was given a point. Use find_box, or score.point.")
    true, box = _true_box(expected, expected_as, predicted), _given("box", predicted, lengths=(4,))

    def is_right(place: Numbers) -> bool:
        return len(place) == 4 and overlap(place, true) >= least_iou * (1 - ROUNDING)

    iou, right = overlap(box, true) if box else 0.0, is_right(box or ())
    rules = f"right at an IoU of {least_iou:g} or more{_FORMS[expected_as]}"
    miss = None if right else f"iou is {iou:.4g}, under {least_iou:g}" if box else "there is not exactly one box"
    measure = _measure(Boxes.kind, rules, right, true, box, predicted)
    measured = Measured(Boxes.kind, measure, {"accuracy": int(right), "iou": iou}, "accuracy", miss)
    return [measured, *_measure_reading(predicted, true, is_right)]


def measure_point(predicted: Any, expected: Any, expected_as: str) -> list[Measured]:
    __tracebackhide__ = True
    true, place = _true_box(expected, expected_as, predicted), _given("point", predicted, lengths=(2, 4))
    point = centre(place) if place else None
    right = point is not None and holds(true, point)
    rules = f"right inside the true box, edges included{_FORMS[expected_as]}"
    miss = None if right else "the point is outside the box" if point else "there is not exactly one point"
    measure = _measure(Points.kind, rules, right, true, point, predicted)
    measured = Measured(Points.kind, measure, {"accuracy": int(right)}, "accuracy", miss)
    return [measured, *_measure_reading(predicted, true, lambda place: holds(true, centre(place)))]


def overlap(box: Numbers, true: Numbers) -> float:
    """Intersection over union. A box whose corners are the wrong way round covers nothing."""
    shared = _area(_intersection(box, true))
    return min(1.0, shared / (_area(box) + _area(true) - shared)) if shared else 0.0


def _intersection(one: Numbers, other: Numbers) -> Numbers:
    return max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3])


def _area(box: Numbers) -> float:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def _reading_of(predicted: Any) -> Reading | None:
    return getattr(predicted, "reading", None)


def _given(method: str, predicted: Any, lengths: tuple[int, ...]) -> Numbers | None:
    """Numbers from a reply's JSON are the model's own, so any that make no place are a miss."""
    __tracebackhide__ = True
    if isinstance(predicted, str | Reply):
        raise TypeError(f"score.{method} takes what find_{method} returns, or numbers, and not a reply's text")
    numbers = place_in(predicted)
    return numbers if numbers and len(numbers) in lengths else None


def _true_box(expected: Any, expected_as: str, predicted: Any) -> Numbers:
    __tracebackhide__ = True
    if expected_as not in _FORMS:
        raise SetupError(f"unknown expected_as {expected_as!r}. {known(str(expected_as), _FORMS)}")
    box = read_box(expected, has_size=expected_as == "xywh")
    reading = _reading_of(predicted)
    if reading and reading.size:
        _check_fits(box, reading.size)
    return box


def _check_fits(box: Numbers, size: Size) -> None:
    """A box in other units, or of the picture before it was turned or scaled, would make every reply a miss."""
    __tracebackhide__ = True
    picture = f"the upright picture, which is {size[0]:g} by {size[1]:g}"
    named = f"the true box {_rounded(box)} must be in pixels of {picture}"
    if max(box) < 1.01 and min(size) > 2:
        raise SampleError(f"{named}. It seems to run from 0 to 1: multiply it by that size.")
    if 2 * _area(_intersection(box, (0, 0, *size))) < _area(box):
        raise SampleError(f"{named}, and most of it lies outside that")


def _rounded(numbers: Numbers) -> list[float]:
    """For people to read."""
    rounded = [round(each, 4 if abs(each) < 2 else 2) for each in numbers]
    return [int(each) if each == int(each) else each for each in rounded]


def _measure(kind: str, rules: str, right: bool, true: Numbers, given: Numbers | None, predicted: Any) -> Measure:
    places: dict[str, Any] = {"expected": _rounded(true), "answer": given and _rounded(given)}
    if reading := _reading_of(predicted):
        places |= {"size": reading.size and list(reading.size), "picture": reading.picture}
    return Measure(kind=kind, counts=[int(right)], rules=rules, settings={}, places=places)


def _measure_reading(predicted: Any, true: Numbers, is_right: Callable[[Numbers], bool]) -> Iterator[Measured]:
    """Apart from the score's measure, since a reply without a place has no `coordinates`, and must still compare."""
    reading = _reading_of(predicted)
    if reading is None:
        return
    names = list(CONVENTIONS) if reading.size else [reading.coordinates]
    places = {name: reading.written.in_pixels(name, reading.size) for name in names}
    distances = {name: math.dist(centre(place), centre(true)) for name, place in places.items()}
    counts = []
    for name in names:
        counts += [int(is_right(places[name])), int(2 * distances[name] < distances[reading.coordinates])]
    rules = reading.coordinates + ("" if reading.pick == "only" else f", from the {reading.pick} place in a reply")
    settings = {"chosen": reading.coordinates, "tried": names}
    yield Measured(Readings.kind, Measure(kind=Readings.kind, counts=counts, rules=rules, settings=settings), {})


class Boxes(Pool):
    kind = "box"
    standard_metrics: ClassVar[Mapping[str, Metric]] = {"iou": Metric(higher_is_better=True)}

    @classmethod
    def count_names(cls, measure: Measure) -> Sequence[str]:
        return ("right",)

    def metrics(self) -> dict[str, PooledMetric]:
        return {}


class Points(Boxes):
    kind = "point"
    standard_metrics: ClassVar[Mapping[str, Metric]] = {}


class Readings(Pool):
    """For each convention: whether the reply is right in it, and whether it is under half as far from the truth."""

    kind = "coordinates"
    is_asserted = False
    # Two models may each need their own.
    doubt_of_other_rules = CHANGED_SCORER

    @classmethod
    def count_names(cls, measure: Measure) -> Sequence[str]:
        return [f"{what}_as_{name}" for name in measure["settings"]["tried"] for what in ("right", "nearer")]

    @classmethod
    def check(cls, measure: Measure) -> None:
        tried = measure["settings"].get("tried")
        if not isinstance(tried, list) or measure["settings"].get("chosen") not in tried:
            raise ValueError("it does not say which coordinates were tried")
        super().check(measure)

    def metrics(self) -> dict[str, PooledMetric]:
        return {}

    def caveats(self) -> Iterator[str]:
        by_chosen: dict[str, list[dict[str, Any]]] = {}
        for measure in self.measures:
            by_chosen.setdefault(measure["settings"]["chosen"], []).append(self.columns(measure))
        for chosen, samples in by_chosen.items():
            yield from _note_on_better_fit(chosen, [each for each in samples if len(each) > 2])


def _note_on_better_fit(chosen: str, samples: Sequence[Mapping[str, int]]) -> Iterator[str]:
    """A weak model is seldom right in any convention, but its places still come far nearer in its own."""
    right = {name: sum(each.get(f"right_as_{name}", 0) for each in samples) for name in (*CONVENTIONS, chosen)}
    nearer = {name: sum(each.get(f"nearer_as_{name}", 0) for each in samples) for name in right}

    def fits_far_better(name: str) -> bool:
        are_most_nearer = nearer[name] >= _FEWEST_NEARER and 2 * nearer[name] > len(samples)
        if are_most_nearer and right[name] > right[chosen]:
            return True
        return right[name] >= _TIMES_AS_MANY * right[chosen] + _FEWEST_GAINED

    if better := sorted(filter(fits_far_better, right), key=lambda name: -right[name]):
        tally = ", ".join(f"{right[name]:,} as {name}" for name in (chosen, *better))
        yield (
            f"The replies fit coordinates={better[0]} far better than coordinates={chosen}. "
            f"Right, of {count(len(samples), 'place')}: {tally}."
        )
