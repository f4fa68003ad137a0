"""`score.classification`: each sample's true and predicted class, and the figures of their confusion matrix."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.hashing import digest
from pytest_mmeval.metric import Metric
from pytest_mmeval.stats.pooled import Counts, Pooled
from pytest_mmeval.text import listing

from .measures import Measure, Measured, Pool, PooledMetric, share_metric
from .values import is_truth
from .views import MOST_ROWS, Confusion, Link, Matrix, MatrixCell, MatrixRow, Table, View, gather

if TYPE_CHECKING:
    from pytest_mmeval.stats.jackknife import Array

_MOST_NAMED = 12
_MOST_DRAWN = 20
_NO_CLASS = "no class"
# A truth value is also 1 or 0, as in Python.
_OTHER_SPELLING = {"True": "1", "False": "0", "1": "True", "0": "False"}


class Prediction(NamedTuple):
    """A sample's counts."""

    true: str
    # None if the reply was no class.
    predicted: str | None


class Classes(NamedTuple):
    names: frozenset[str]
    positive: str | None
    description: str

    def find(self, value: Any) -> str | None:
        """The class that a value names, if any."""
        if value is None:
            return None
        name = class_name(bool(value) if is_truth(value) else value)
        if name in self.names:
            return name
        if not isinstance(value, str) and _OTHER_SPELLING.get(name) in self.names:
            return _OTHER_SPELLING[name]
        return None

    def read(self, predicted: Any, expected: Any) -> Prediction:
        __tracebackhide__ = True
        true = self.find(expected)
        if true is None:
            names = listing(sorted(self.names))
            raise SampleError(f"the expected class {expected!r} is not among the classes: {names}")
        return Prediction(true, self.find(predicted))


def class_name(value: Any) -> str:
    """A dataset's 4 or 4.0 and a reply's "4" are one class."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def read_classes(classes: Iterable[Any], positive: Any) -> Classes:
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise SetupError(f"score.classification needs a list of classes, not {classes!r}")
    return _checked(tuple(map(class_name, classes)), None if positive is None else class_name(positive))


@functools.lru_cache(maxsize=64)
def _checked(names: tuple[str, ...], positive: str | None) -> Classes:
    if len(names) < 2 or len(set(names)) < len(names) or "" in names:
        raise SetupError(f"score.classification needs two classes or more, each named once. It has: {listing(names)}")
    if positive is not None and positive not in names:
        raise SetupError(f"score.classification: positive={positive!r} is not among the classes: {listing(names)}")
    ordered = sorted(names)
    if len(names) <= _MOST_NAMED:
        description = f"the classes {', '.join(ordered)}"
    else:
        description = f"the classes {listing(ordered, 3)} ({digest(ordered)[:8]})"
    if positive:
        description += f"; {positive} is positive"
    return Classes(frozenset(names), positive, description)


def measure_classification(prediction: Prediction, classes: Classes) -> Measured:
    settings = {"positive": classes.positive, "classes": len(classes.names)}
    measure = Measure(kind=Classifications.kind, counts=tuple(prediction), rules=classes.description, settings=settings)
    is_right = prediction.predicted == prediction.true
    miss = None if is_right else "accuracy is 0"
    return Measured("classification", measure, {"accuracy": int(is_right)}, asserted="accuracy", miss=miss)


@dataclass(frozen=True)
class ClassFigure(Pooled):
    """A class for which a figure is undefined, such as the recall of one that never occurs, is left out of a mean."""

    name: str
    positive: str | None = None

    def rows(self, counts: Sequence[Counts]) -> Any:
        """Three blocks with a column for each class, the positive one first: true, predicted, and both."""
        from scipy.sparse import csr_array

        classes = sorted({each for pair in counts for each in pair if each is not None} - {self.positive})
        column_of = {name: column for column, name in enumerate([self.positive, *classes])}
        size = len(column_of)
        cells = []
        for row, (true, predicted) in enumerate(counts):
            cells.append((row, column_of[true]))
            if predicted is not None:
                cells.append((row, size + column_of[predicted]))
            if predicted == true:
                cells.append((row, 2 * size + column_of[true]))
        rows, columns = zip(*cells, strict=True)
        return csr_array(([1.0] * len(cells), (rows, columns)), shape=(len(counts), 3 * size))

    def figures(self, sums: Array) -> Array:
        import numpy

        true, predicted, right = numpy.hsplit(sums, 3)
        positive = 0
        found: Array
        match self.name:
            case "macro_f1":
                found = _mean_of_defined(2 * right / (true + predicted))
            case "uar":
                found = _mean_of_defined(right / true)
            case "kappa":
                total = true.sum(axis=1)
                by_chance = (true * predicted).sum(axis=1) / total**2
                found = (right.sum(axis=1) / total - by_chance) / (1 - by_chance)
            case "f1":
                found = 2 * right[:, positive] / (true[:, positive] + predicted[:, positive])
            case "recall":
                found = right[:, positive] / true[:, positive]
            case "precision":
                # A model that never predicts the positive class gets 0, unless there was none to find.
                found = right[:, positive] / numpy.where(
                    predicted[:, positive], predicted[:, positive], true[:, positive]
                )
        return found

    def _counts_in_figure(self, rows: Any) -> Any:
        """A figure of the positive class rests only on the samples that are of it, or were taken for it."""
        true, predicted = 0, rows.shape[1] // 3
        columns = {"precision": [predicted], "recall": [true], "f1": [true, predicted]}
        return rows[:, columns[self.name]] if self.name in columns else rows


def _mean_of_defined(by_class: Array) -> Array:
    import numpy

    means: Array = numpy.nansum(by_class, axis=1) / numpy.isfinite(by_class).sum(axis=1)
    return means


class Classifications(Pool):
    kind = "classification"
    standard_metrics: ClassVar = {
        "accuracy": share_metric(""),
        "macro_f1": share_metric("the mean of the classes' F1"),
        "uar": share_metric("the mean of the classes' recall"),
        "kappa": Metric(-1, 1, higher_is_better=True, help="agreement beyond chance"),
        "f1": share_metric("of the positive class"),
        "precision": share_metric("of the positive class"),
        "recall": share_metric("of the positive class"),
    }
    worst_in_words = "wrong answers"

    @classmethod
    def count_names(cls, measure: Measure) -> Sequence[str]:
        return Prediction._fields

    @classmethod
    def check(cls, measure: Measure) -> None:
        match measure["counts"]:
            case [str(), str() | None]:
                return
        raise ValueError("its counts must be a true class and a predicted one")

    @classmethod
    def columns(cls, measure: Measure) -> dict[str, Any]:
        """An export has the two classes already, as `expected` and `answer`."""
        return {}

    def metrics(self) -> dict[str, PooledMetric]:
        """Accuracy is not among them, since it is a plain mean of the samples' scores."""
        names = ["macro_f1", "uar", "kappa"]
        if self._positive is not None:
            names += ["f1", "precision", "recall"]
        found = {}
        for name in names:
            metric = self.standard_metrics[name]
            figure = ClassFigure(metric.low, metric.high, True, name, self._positive)
            found[name] = PooledMetric.of(metric, self.key, figure)
        return found

    @property
    def own_metric(self) -> str:
        return "accuracy"

    def worst_counts(self, reference: str, reply: str) -> Prediction:
        """The wrong class that does the most harm: the positive one, or else the rarest."""
        sizes = self._class_sizes
        wrong = [name for name in sizes if name != reference]
        if self._positive in wrong:
            return Prediction(reference, self._positive)
        return Prediction(reference, min(wrong, key=lambda name: (sizes[name], name), default=None))

    def may_reward_silence(self, name: str, measure: Measure, *, is_at_worst: bool) -> bool:
        """To say nothing of a negative sample is to avoid a false positive."""
        true, predicted = measure["counts"]
        return name == "precision" and predicted is None and true != self._positive

    def views(self) -> list[View]:
        """The confusion matrix or, if that is too large to draw, the commonest confusions."""
        links = gather(
            (Confusion(each.true, each.predicted or ""), place) for place, each in enumerate(self._predictions)
        )
        classes = sorted({name for confusion in links for name in confusion if name}, key=_numbers_by_value)
        if len(classes) <= _MOST_DRAWN:
            return [self._matrix(classes, links)]
        rows: list[list[str | Link]] = [
            [f"{true} → {predicted or _NO_CLASS}", link]
            for (true, predicted), link in links.items()
            if true != predicted
        ]
        return [Table(["True → predicted", "Times"], rows[:MOST_ROWS])] if rows else []

    def caveats(self) -> Iterator[str]:
        named = max(measure["settings"]["classes"] for measure in self.measures)
        if len(self._class_sizes) < named:
            yield (
                f"Only {len(self._class_sizes):,} of the {named:,} classes occur in these samples. uar is a mean over "
                "those, and macro_f1 also over any that were predicted."
            )

    def stored_summary(self) -> dict[str, Any]:
        times = Counter(tuple(each) for each in self._predictions)
        return {"confusions": [[*pair, number] for pair, number in sorted(times.items(), key=str)]}

    @property
    def _positive(self) -> str | None:
        positive: str | None = self.measures[-1]["settings"]["positive"]
        return positive

    @property
    def _predictions(self) -> Iterator[Prediction]:
        return (Prediction(*measure["counts"]) for measure in self.measures)

    @functools.cached_property
    def _class_sizes(self) -> Counter[str]:
        return Counter(each.true for each in self._predictions)

    def _matrix(self, classes: list[str], links: dict[Confusion, Link]) -> Matrix:
        has_strays = any(not confusion.given for confusion in links)
        columns = [*classes, ""] if has_strays else classes
        rows = []
        for true in classes:
            size = self._class_sizes[true]
            cells = []
            for predicted in columns:
                link = links.get(Confusion(true, predicted))
                cells.append(MatrixCell(link, predicted == true, link.number / size if link else 0))
            recall = cells[columns.index(true)].share_of_row
            rows.append(MatrixRow(true, cells, f"{recall:.1%}" if size else "–"))
        caption = "Each row is a true class, and each column a predicted one."
        return Matrix(caption, [name or _NO_CLASS for name in columns], has_strays, "recall", rows)


def _numbers_by_value(name: str) -> str:
    """A key for sorting, by which 9 comes before 10."""
    return name.zfill(20) if name.isdecimal() else name
