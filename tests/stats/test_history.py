"""Drops over many runs, by seeded simulation. `pytest tests/stats/test_history.py -m slow -rP` shows the figures."""

import io
from dataclasses import dataclass

import numpy
import pytest

from pytest_mmeval.metrics.classes import ClassFigure
from pytest_mmeval.metrics.transcripts import ErrorRate
from pytest_mmeval.stats.changes import Shape
from pytest_mmeval.stats.estimators import Mean
from pytest_mmeval.stats.history import WHOLE, History
from pytest_mmeval.stats.pseudovalues import pseudovalues
from pytest_mmeval.stats.spool import Spool

NIGHTS, STEP_NIGHT = 30, 17
ESTIMATORS = {"accuracy": Mean(0, 1), "wer": ErrorRate(0, None, False), "macro_f1": ClassFigure(0, 1, True, "macro_f1")}
FIRST = ("topic", "0")
UNEQUAL = (1, 2, 3, 4, 5, 5, 6, 6, 7, 8, 9, 10, 12, 15, 20, 25, 32, 50, 70, 110)


@dataclass(frozen=True)
class Nightly:
    """A model that is right about 65% of the time, or has a WER of about 17%. Its samples differ in difficulty."""

    metric: str = "accuracy"
    sizes: tuple = (20,) * 20
    cluster_size: int = 1
    # How much of the noise is shared by a cluster, and by all samples of a night.
    cluster_noise: float = 0.0
    night_noise: float = 0.0
    # How many samples a night draws, if not all.
    limit: int | None = None
    # The one night on which they are drawn anew, if not every night.
    new_seed: int | None = None
    # The chance that a sample is right, if it is the same for all.
    chance: float | None = None
    # If given, the replies never vary, except that a new checkpoint which is just as good comes on this night.
    new_checkpoint: int | None = None
    # How much of a sample's luck lasts from one night to the next, as between the checkpoints of one training run.
    memory: float = 0.0
    nights: int = NIGHTS

    def drops(self, seed, loss=lambda night, topics: 0):
        """`loss` gives the share of each sample's chance that is gone, or for WER what is added to its rate."""
        from scipy.special import ndtr

        random = numpy.random.default_rng(seed)
        topics = numpy.repeat(range(len(self.sizes)), self.sizes)
        size = len(topics)
        ids, groups = numpy.array([f"q{number}" for number in range(size)]), numpy.arange(size) // self.cluster_size
        clusters = dict(zip(ids.tolist(), map(str, groups), strict=True)) if self.cluster_size > 1 else {}
        chances = ndtr(0.55 + 0.7 * random.normal(size=size) + 0.7 * random.normal(size=size)[groups])
        if self.chance:
            chances[:] = self.chance
        lengths, classes = random.integers(3, 30, size), random.choice(4, size, p=[0.5, 0.3, 0.15, 0.05])
        history = History(Spool(io.BytesIO()))
        lasting = random.normal(size=size)
        for night in range(self.nights):
            if self.new_checkpoint is None or night in (0, self.new_checkpoint):
                lasting = self.memory * lasting + (1 - self.memory**2) ** 0.5 * random.normal(size=size)
                own = (1 - self.cluster_noise - self.night_noise) ** 0.5 * lasting
                shared = self.cluster_noise**0.5 * random.normal(size=size)[groups]
                luck = ndtr(own + shared + self.night_noise**0.5 * random.normal())
            lost = loss(night, topics)
            is_right = luck < chances * (1 - lost)
            if self.metric == "wer":
                edits = random.binomial(lengths, ((1 - chances) * luck * 0.8 + lost).clip(max=1))
                # Now and then a recogniser goes round in circles.
                invented = (random.random(size) < 0.005) * random.integers(20, 200, size)
                values = [[(each, 0, 0, length)] for each, length in zip(edits + invented, lengths, strict=True)]
            elif self.metric == "macro_f1":
                said = numpy.where(is_right, classes, (classes + random.integers(1, 4, size)) % 4)
                values = [[("abcd"[true], "abcd"[each])] for true, each in zip(classes, said, strict=True)]
            else:
                values = is_right.astype(float).tolist()
            if self.new_seed is None or night in (0, self.new_seed):
                drawn = random.choice(size, self.limit, replace=False) if self.limit else numpy.arange(size)
            slices = {("topic", str(each)): ids[drawn[topics[drawn] == each]].tolist() for each in set(topics[drawn])}
            by_sample = dict(zip(ids[drawn].tolist(), (values[each] for each in drawn), strict=True))
            history.add(ESTIMATORS[self.metric], by_sample, slices, clusters)
        return history.drops(higher_is_better=self.metric != "wer", is_redrawn=bool(self.limit))


UNCHANGED = {
    "20 slices of 20": Nightly(),
    "slices of 1 to 110": Nightly(sizes=UNEQUAL),
    "rare misses": Nightly(sizes=UNEQUAL, chance=0.97),
    "clusters of 4": Nightly(cluster_size=4, cluster_noise=0.5),
    "clusters of 10": Nightly(cluster_size=10, cluster_noise=0.5),
    "good and bad nights": Nightly(night_noise=0.05),
    "other samples each night": Nightly(sizes=(50,) * 20, limit=200),
    "other samples from one night on": Nightly(sizes=(200,) * 20, limit=400, new_seed=STEP_NIGHT),
    "wer": Nightly("wer", sizes=UNEQUAL),
    "wer in clusters": Nightly("wer", cluster_size=4, cluster_noise=0.5),
    "macro_f1": Nightly("macro_f1"),
    "a new checkpoint": Nightly(new_checkpoint=STEP_NIGHT),
    "clusters of 20": Nightly(cluster_size=20, cluster_noise=0.5),
    "2 nights": Nightly(nights=2),
    "4 nights": Nightly(nights=4),
}


def step(share, topic=None, start=STEP_NIGHT, stop=NIGHTS):
    return lambda night, topics: share * (start <= night < stop) * (1 if topic is None else topics == topic)


def drift(share, topic=None):
    return lambda night, topics: share * night / (NIGHTS - 1) * (1 if topic is None else topics == topic)


# The nights, the loss, the slice that should be named, and the night in which it began.
CHANGED = {
    "a slice from 65% to 15%": (Nightly(), step(50 / 65, 0), FIRST, STEP_NIGHT),
    "the same, never varying": (Nightly(new_checkpoint=0), step(50 / 65, 0), FIRST, STEP_NIGHT),
    "the same, with checkpoints": (Nightly(memory=0.9), step(50 / 65, 0), FIRST, STEP_NIGHT),
    "the same, in 2 clusters": (Nightly(cluster_size=10, cluster_noise=0.5), step(50 / 65, 0), FIRST, STEP_NIGHT),
    "the same, other samples": (Nightly(sizes=(50,) * 20, limit=400), step(50 / 65, 0), FIRST, STEP_NIGHT),
    "a slice from 65% to 45%": (Nightly(), step(20 / 65, 0), FIRST, STEP_NIGHT),
    "the whole from 65% to 60%": (Nightly(), step(5 / 65), WHOLE, STEP_NIGHT),
    "a slice's wer up 20 points": (Nightly("wer"), step(0.2, 0), FIRST, STEP_NIGHT),
    "the whole drifts by 6 points": (Nightly(), drift(6 / 65), WHOLE, 1),
    "a slice drifts to 15%": (Nightly(), drift(50 / 65, 0), FIRST, 1),
    "a slice to 15% in the last": (Nightly(), step(50 / 65, 0, start=NIGHTS - 1), FIRST, NIGHTS - 1),
    "the whole to 50% in the last": (Nightly(), step(15 / 65, start=NIGHTS - 1), WHOLE, NIGHTS - 1),
}


def false_alarms(nightly, trials):
    results = [nightly.drops(seed) for seed in range(trials)]
    return numpy.mean([bool(each.found) for each in results]), numpy.mean([bool(each.slight) for each in results])


def starts_of(change):
    return [change.start, *change.possible_starts]


def changes_found(case, trials):
    nightly, loss, name, _ = CHANGED[case]
    found = [[drop.change for drop in nightly.drops(seed, loss).found if drop.slice == name] for seed in range(trials)]
    return [changes[0] for changes in found if changes]


def test_an_unchanged_model_seldom_raises_an_alarm():
    rates = [false_alarms(nightly, 5)[0] for nightly in UNCHANGED.values()]
    assert numpy.mean(rates) <= 0.05


@pytest.mark.parametrize("case", CHANGED)
def test_a_drop_is_found(case):
    assert len(changes_found(case, 4)) >= 2


def test_a_large_step_is_dated_and_a_drift_is_called_one():
    assert {(each.shape, each.start) for each in changes_found("a slice from 65% to 15%", 4)} == {(Shape.STEP, 17)}
    assert {each.shape for each in changes_found("the whole to 50% in the last", 4)} == {Shape.LATEST}
    (change,) = [drop.change for drop in Nightly().drops(0, drift(20 / 65)).found if drop.slice == WHOLE]
    assert change.shape is Shape.DRIFT
    assert change.old - change.new == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("nights", [(1, 2), (12, 13), (28, 29), (10, 16)])
def test_a_dip_that_recovered_is_no_alarm(nights):
    assert sum(bool(Nightly().drops(seed, step(0.5, None, *nights)).found) for seed in range(4)) == 0


@pytest.mark.parametrize("metric", ["wer", "macro_f1"])
def test_a_slices_figure_is_the_mean_of_its_pseudovalues(metric):
    random, estimator = numpy.random.default_rng(0), ESTIMATORS[metric]
    if metric == "wer":
        values = [[(random.integers(5), 0, 0, random.integers(1, 20))] for _ in range(30)]
    else:
        values = [[tuple(random.choice(list("abc"), 2))] for _ in range(30)]
    slices = numpy.repeat([0, 1, 2], [1, 9, 20])
    found = pseudovalues(estimator, values, numpy.arange(30), slices)
    for number in range(3):
        members = {str(place): values[place] for place in numpy.flatnonzero(slices == number)}
        assert found[slices == number].mean() == pytest.approx(estimator.estimate(members, {})["mean"])


@pytest.mark.slow
@pytest.mark.parametrize("case", UNCHANGED)
def test_false_alarms_at_length(case):
    alarms, notes = false_alarms(UNCHANGED[case], 1000)
    print(f"{case}: an alarm in {alarms:.1%}, a note in {notes:.1%}")
    assert alarms <= 0.05


@pytest.mark.slow
def test_a_wandering_model_at_length():
    """Its slices do fall for good on these samples, though it would be no worse on others."""
    alarms, _ = false_alarms(Nightly(memory=0.9), 300)
    print(f"a checkpoint each night: an alarm in {alarms:.1%}")
    assert alarms <= 0.15


@pytest.mark.slow
def test_blips_at_length():
    blips = [Nightly().drops(seed, step(0.3, None, 1 + seed % 28, 2 + seed % 28)).found for seed in range(280)]
    lasting = numpy.mean([any(drop.change.shape is not Shape.LATEST for drop in each) for each in blips])
    print(f"one bad night: a lasting drop in {lasting:.1%}")
    assert lasting <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("case", CHANGED)
def test_power_at_length(case):
    trials = 200
    changes = changes_found(case, trials)
    off = numpy.array([abs(change.start - CHANGED[case][3]) for change in changes])
    covered = numpy.mean([min(each) <= CHANGED[case][3] <= max(each) for each in map(starts_of, changes)])
    drifts = numpy.mean([change.shape is Shape.DRIFT for change in changes])
    print(
        f"{case}: found in {len(changes) / trials:.0%}; of those, the right run {(off == 0).mean():.0%}, "
        f"in the range {covered:.0%}, median miss {numpy.median(off):g}, called a drift {drifts:.0%}"
    )
    assert len(changes) >= 0.6 * trials
