"""`--stop-early`: watches records for the moment when every gate's decision on the full set is settled."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence

from pytest_mmeval.metric import Metric
from pytest_mmeval.metrics.measures import PooledMetric
from pytest_mmeval.runs.differences import has_other_code
from pytest_mmeval.runs.plan import Plan, PlannedItem, ResultPlan
from pytest_mmeval.runs.record import Record, ResultKey, tags_match
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.spec import RunSpec
from pytest_mmeval.stats.estimators import Mean
from pytest_mmeval.stats.paired import ALPHA

from .regression import LEAST_OVERLAP, Regression
from .syntax import EACH, Gate

# Takes a sample's id and value, and gives the decision once there is one.
Test = Callable[[str, float], bool | None]


class CannotSettle(Exception):
    pass


def _mean_of(metric: Metric) -> Mean:
    assert isinstance(metric.estimator, Mean)
    return metric.estimator


class _Watch:
    """One gate on one result. Samples are taken in the planned order: quick replies are no random sample."""

    def __init__(
        self,
        name: str,
        plan: ResultPlan,
        metric: str,
        items: Sequence[PlannedItem],
        start: Callable[[Metric, int], tuple[Test, float | None]],
    ) -> None:
        self.name, self.plan, self._metric = name, plan, metric
        self._repeats: dict[str, int] = {}
        for item in sorted(items, key=lambda item: item.rank):
            self._repeats[item.id] = self._repeats.get(item.id, 0) + 1
        self._order = deque(self._repeats)
        self._arrived: dict[str, list[Record]] = {}
        self._start, self._size = start, len(self._order)
        declared = Result(plan, []).find(metric)
        # A metric that is not declared is taken for a share, until a value shows that it is none.
        self._range = self._bounded(declared or Metric())
        self._test, self._worst = start(self._range, self._size)
        self.decision: bool | None = None

    def add(self, record: Record) -> None:
        if self.decision is not None or record.result_key != self.plan.key or record.id not in self._repeats:
            return
        self._arrived.setdefault(record.id, []).append(record)
        while self.decision is None and self._order and self._is_whole(self._order[0]):
            id = self._order.popleft()
            value = self._value(id, self._arrived.pop(id))
            self.decision = self._test(id, value)

    def _is_whole(self, id: str) -> bool:
        return len(self._arrived.get(id, ())) >= self._repeats[id]

    def _value(self, id: str, records: list[Record]) -> float:
        sample = Result(self.plan, records)
        seen = self._bounded(sample.metrics.get(self._metric, self._range))
        if self._range.wants_more and not seen.wants_more:
            # The body's assertion says that lower is better. The test can start again only at the first sample.
            if len(self._order) + 1 < self._size:
                raise CannotSettle(f"it turned out late that a lower {self._metric} is better. Declare that")
            self._range = seen
            self._test, self._worst = self._start(seen, self._size)
        values = []
        for record in records:
            at_worst = record.outcome == "error" or (record.counts and record.asked and record.is_blank)
            value = self._worst if at_worst else record.scores.get(self._metric)
            if value is None:
                raise CannotSettle(f"the sample {id} has no value for {self._metric}")
            values.append((id, value))
        return _mean_of(self._range).by_sample(values)[id]

    def _bounded(self, metric: Metric) -> Metric:
        if isinstance(metric, PooledMetric):
            raise CannotSettle(
                f"{self.plan.suite}.{self._metric} is a score of the whole set, and its test is for means"
            )
        if metric.bounds is None:
            raise CannotSettle(f"{self.plan.suite}.{self._metric} is unbounded, so no part of the set can settle it")
        return metric


class EarlyStop:
    """`off` says why the run must go to its end, if it must."""

    def __init__(self, spec: RunSpec, plan: Plan, gates: Sequence[Gate], regression: Regression | None) -> None:
        self._spec, self._plan, self._compares = spec, plan, regression is not None
        self._watches: list[_Watch] = []
        self.off: str | None = None
        scopes = [(gate.within(result), result) for gate in gates for result in plan.results if gate.covers(result)]
        decided = [(gate, result) for gate, result in scopes if self._items(result, gate.tags)]
        compared = [result for result in plan.results if regression and not result.is_rival]
        # The gates share ALPHA, so that the chance of any wrong decision is at most ALPHA.
        self._alpha = ALPHA / max(1, len(decided) + len(compared))
        try:
            if gate := next((gate for gate, _ in scopes if EACH in gate.tags.values()), None):
                raise CannotSettle(f"the gate {gate.name!r} is about many slices")
            if gate := next((gate for gate, result in scopes if gate.part_filters(result)), None):
                raise CannotSettle(f"the gate {gate.name!r} is about a part of each sample")
            self._watches += [self._watch_gate(gate, result) for gate, result in decided]
            if regression:
                self._watches += [self._watch_regression(regression, result) for result in compared]
            if plan.rerun:
                raise CannotSettle("--lf reruns only a part")
            if not self._watches:
                raise CannotSettle("there is no gate to settle")
        except CannotSettle as reason:
            self.off = str(reason)

    def add(self, record: Record) -> None:
        try:
            if record.cluster and self._compares:
                raise CannotSettle("its test for --against takes samples as independent, and these are in clusters")
            if self.off is None:
                for watch in self._watches:
                    watch.add(record)
        except CannotSettle as reason:
            self.off = self.off or str(reason)

    @property
    def is_settled(self) -> bool:
        return self.off is None and all(watch.decision is not None for watch in self._watches)

    def decisions(self) -> dict[tuple[str, ResultKey], bool]:
        return {(watch.name, watch.plan.key): bool(watch.decision) for watch in self._watches}

    def _items(self, result: ResultPlan, tags: Mapping[str, str]) -> list[PlannedItem]:
        index = self._plan.results.index(result)
        return [item for item in self._plan.items if item.result == index and tags_match(item.tags, tags)]

    def _watch_gate(self, gate: Gate, result: ResultPlan) -> _Watch:
        if gate.quantile is not None or gate.factor is not None or gate.over_repeats:
            raise CannotSettle(f"its test is for a mean against a number, which the gate {gate.name!r} is not")

        def start(metric: Metric, size: int) -> tuple[Test, float | None]:
            side = _mean_of(metric).threshold_test(size, self._alpha)

            def test(id: str, value: float) -> bool | None:
                above = side.add(value, gate.threshold, gate.threshold)
                return None if above is None else above == gate.wants_more

            return test, metric.worst(gate.wants_more)

        return _Watch(gate.name, result, gate.metric, self._items(result, gate.tags), start)

    def _watch_regression(self, regression: Regression, result: ResultPlan) -> _Watch:
        if result.is_degraded:
            raise CannotSettle("its test for --against does not allow for the conditions of --degrade")
        counterpart = regression.counterpart(self._spec, Result(result, []), None)
        if isinstance(counterpart, str):
            raise CannotSettle(counterpart)
        if has_other_code(result, counterpart.part.plan):
            raise CannotSettle("the benchmark's code has changed, and it takes all replies to see if its scoring has")
        name = counterpart.part.headline or ""
        if isinstance(counterpart.part.metrics[name], PooledMetric):
            raise CannotSettle(f"{result.suite}.{name} is a score of the whole set, and its test is for means")
        values, planned = counterpart.part.values(name), self._items(result, {})
        items = [item for item in planned if item.id in values]
        whole = not result.left_out and len({item.id for item in planned}) == result.data_size
        paired = len({item.id for item in items})
        if len(items) < LEAST_OVERLAP * len(planned) or (whole and paired < LEAST_OVERLAP * len(values)):
            raise CannotSettle("the baseline has too few of these samples")
        has_truths = all(type(value) is int for value in values.values())
        exact = regression.max_drop == 0 and len(items) == paired and has_truths

        def start(metric: Metric, size: int) -> tuple[Test, float | None]:
            outlook = _mean_of(metric).regression_test(size, regression.max_drop, self._alpha, exact=exact)
            sign = 1 if metric.wants_more else -1

            def test(id: str, value: float) -> bool | None:
                if exact and value not in (0, 1):
                    raise CannotSettle(f"{name} is graded now, and was a truth value in the baseline")
                return outlook.add(sign * (value - values[id]))

            return test, metric.worst(metric.wants_more)

        return _Watch(regression.name, result, name, items, start)
