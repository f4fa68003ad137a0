"""The statistics, against SciPy and by seeded simulation. Each bound allows for the simulation's own error.

`pytest tests/stats/test_statistics.py -rP` shows the figures.
"""

import math
import random
import statistics

import numpy
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from pytest_mmeval import Metric
from pytest_mmeval.stats.intervals import estimate, mean, t_quantile
from pytest_mmeval.stats.paired import ALPHA
from pytest_mmeval.stats.sequential import RegressionOutlook, SideOfThreshold


def slack(trials):
    return 2.5 * math.sqrt(ALPHA * (1 - ALPHA) / trials)


def by_id(values):
    return {str(number): value for number, value in enumerate(values)}


def passes(found, max_drop=0):
    return found.p_value(max_drop) > ALPHA and not found.is_large_drop(max_drop, is_rate=True)


def pairing(before, after, metric=None):
    return (metric or Metric()).estimator.pair(by_id(before), by_id(after), {})


@given(st.integers(1, 400), st.floats(0, 1))
def test_wilson_agrees_with_scipy(n, share):
    right = round(n * share)
    found = estimate([1] * right + [0] * (n - right), 0, 1)
    assert (found["low"], found["high"]) == pytest.approx(stats.binomtest(right, n).proportion_ci(method="wilson"))


@given(st.integers(1, 5000), st.sampled_from([0.95, 0.975]))
def test_t_quantiles_agree_with_scipy(degrees, probability):
    assert t_quantile(probability, degrees) == pytest.approx(stats.t.ppf(probability, degrees), rel=2e-3)


@pytest.mark.parametrize("bounds", [(0, 1), (None, None)])
def test_a_graded_interval_is_close_to_scipys_t_interval(bounds):
    dice = random.Random(0)
    values = [dice.betavariate(3, 2) for _ in range(300)]
    found = estimate(values, *bounds)
    assert (found["low"], found["high"]) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=1e-3)


@given(st.lists(st.floats(-0.5, 1.1), min_size=1, max_size=30))
def test_an_interval_holds_its_mean_and_stays_in_range(values):
    found = estimate(values, -0.5, 1.1)
    assert -0.5 - 1e-9 <= found["low"] <= found["mean"] <= found["high"] <= 1.1 + 1e-9


def test_equal_values_do_not_make_certainty():
    found = estimate([0.5] * 3, 0, 1)
    assert found["high"] - found["low"] > 0.5


@given(st.integers(0, 60), st.integers(0, 60), st.integers(1, 60))
def test_mcnemar_agrees_with_scipy(losses, wins, ties):
    found = pairing([1] * losses + [0] * wins + [1] * ties, [0] * losses + [1] * wins + [1] * ties).p_value(0)
    assert found == pytest.approx(stats.binomtest(losses, losses + wins, alternative="greater").pvalue if losses else 1)


@pytest.mark.parametrize(("size", "within"), [(10, 1e-9), (50, 0.02)])
def test_the_randomisation_test_agrees_with_scipy_in_both_directions(size, within):
    dice = random.Random(0)
    before = [dice.random() for _ in range(size)]
    after = [value * dice.uniform(0.7, 1) for value in before]
    gains = [new + 0.06 - old for old, new in zip(before, after, strict=True)]
    theirs = stats.permutation_test([gains], numpy.mean, permutation_type="samples", alternative="less", random_state=0)
    expected = pytest.approx(theirs.pvalue, abs=within)
    assert pairing(before, after).p_value(0.06) == expected
    assert pairing(after, before, Metric(higher_is_better=False)).p_value(0.06) == expected


@given(
    st.lists(st.tuples(st.floats(0.01, 9), st.floats(0.01, 9), st.floats(0, 1000)), min_size=1, max_size=30),
    st.sampled_from([0, 0.1]),
)
def test_worse_values_never_give_a_better_verdict(rows, max_drop):
    before, after, damage = zip(*rows, strict=True)
    cost = Metric(0, None, higher_is_better=False)
    mild, grave = (pairing(before, each, cost) for each in (after, numpy.add(after, damage).tolist()))
    assume(not mild.binary)
    assert grave.p_value(max_drop) <= mild.p_value(max_drop)
    assert passes(mild, max_drop) or not passes(grave, max_drop)


@pytest.mark.parametrize(
    ("metric", "before", "after", "is_rate", "is_large"),
    [
        (Metric(), [1, 1], [0.75, 0.75], False, True),
        (Metric(), [0.2, 0.2], [0, 0], False, False),
        (Metric(0, None, higher_is_better=False), [0.02, 0.02], [0.04, 0.04], False, True),
        (Metric(0, None, higher_is_better=False), [0.02, 0.02], [0.11, 0.11], True, False),
        (Metric(0, None, higher_is_better=False), [0.3, 0.3], [0.5, 0.5], True, False),
        (Metric(0, None, higher_is_better=False), [0.06, 0.06], [0.06, 1], True, True),
        (Metric(0, None, higher_is_better=True), [20, 20], [10, 10], False, True),
        (Metric(None, None, higher_is_better=True), [-2, -2], [-3, -3], False, False),
        (Metric(None, None, higher_is_better=True), [-2, -2], [-4, -4], False, True),
        (Metric(None, None, higher_is_better=True), [-1, 1.1], [-1.2, 1], False, False),
    ],
)
def test_what_damage_is_too_large_to_wave_through(metric, before, after, is_rate, is_large):
    assert pairing(before, after, metric).is_large_drop(0, is_rate=is_rate) == is_large


DRAWS = {
    "coin": (0.6, lambda dice: [dice.random() < 0.6]),
    "rare": (0.05, lambda dice: [dice.random() < 0.05]),
    "skewed": (0.8, lambda dice: [dice.random() ** 0.25]),
    "narrow": (0.5, lambda dice: [dice.uniform(0.45, 0.55)]),
    "three repeats that mostly agree": (0.75, lambda dice: [dice.random() < p for p in [dice.random() ** (1 / 3)] * 3]),
}


@pytest.mark.parametrize("name", DRAWS)
def test_intervals_cover_93_to_97_percent_at_300_samples(name):
    (truth, draw), dice, trials = DRAWS[name], random.Random(1), 1000
    covered = 0
    for _ in range(trials):
        found = estimate([mean(draw(dice)) for _ in range(300)], 0, 1)
        covered += found["low"] <= truth <= found["high"]
    print("figure:", covered / trials)
    assert 0.93 <= covered / trials <= 0.97


@pytest.mark.parametrize("size", [30, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("graded", "drop"), [(False, 0), (True, 0), (False, 0.05)])
def test_a_model_that_dropped_no_more_than_allowed_fails_at_most_5_percent(graded, drop, size):
    dice, trials = random.Random(2), 1000
    ease = [dice.uniform(0.1, 0.9) for _ in range(size)]

    def run(less):
        return [p + dice.uniform(-0.1, 0.1) if graded else dice.random() < p - less for p in ease]

    failures = sum(not passes(pairing(run(0), run(drop)), drop) for _ in range(trials))
    print("figure:", failures / trials)
    # With an allowed drop the test is exact only as the samples grow.
    assert failures / trials <= (0.06 if drop and size == 30 else ALPHA) + slack(trials)


def test_the_detectable_drop_is_detected_about_four_times_in_five():
    dice = random.Random(3)

    def compare(drop):
        return pairing(*([dice.random() < p for _ in range(400)] for p in (0.6, 0.6 - drop)))

    drop = compare(0).detectable_drop(0)
    assert 0.72 < statistics.mean(compare(drop).p_value(0) <= ALPHA for _ in range(400)) < 0.88


def settle(values, add):
    """The verdict, if there is one before the end, and the samples that it took."""
    return next(
        ((verdict, n) for n, value in enumerate(values, 1) if (verdict := add(value)) is not None), (None, len(values))
    )


def early_verdicts(right, size, threshold, trials):
    dice, values = random.Random(4), [1] * right + [0] * (size - right)
    for _ in range(trials):
        side = SideOfThreshold(size, (0, 1), ALPHA)
        yield settle(dice.sample(values, size), lambda value, side=side: side.add(value, threshold, threshold))


@pytest.mark.parametrize(
    ("right", "threshold"), [(120, 0.6), (119, 0.6), (116, 0.6), (130, 0.6), (191, 0.95), (9, 0.05)]
)
def test_stop_early_is_wrong_at_most_5_percent_at_any_margin(right, threshold):
    trials, truth = 400, right / 200 >= threshold
    wrong = sum(verdict is (not truth) for verdict, _ in early_verdicts(right, 200, threshold, trials))
    print("figure:", wrong / trials)
    assert wrong / trials <= ALPHA + slack(trials)


@pytest.mark.parametrize(("right", "threshold"), [(700, 0.6), (500, 0.6), (600, 0.5)])
def test_ten_points_from_the_threshold_settle_within_a_median_of_200_of_1000(right, threshold):
    median = statistics.median(n for _, n in early_verdicts(right, 1000, threshold, 300))
    print("figure:", median)
    assert median <= 200


@pytest.mark.parametrize("graded", [False, True])
@pytest.mark.parametrize(("losses", "wins"), [(5, 0), (4, 0), (30, 17), (29, 17), (20, 20), (70, 10)])
def test_stop_early_foretells_the_full_regression_verdict(losses, wins, graded):
    dice, size, trials = random.Random(5), 200, 300
    gains = [-1] * losses + [1] * wins + [0] * (size - losses - wins)
    if graded:
        gains = [gain * dice.uniform(0.5, 1) for gain in gains]
    truth = passes(pairing([max(0, -gain) for gain in gains], [max(0, gain) for gain in gains]))
    wrong = 0
    for _ in range(trials):
        outlook = RegressionOutlook(size, 1, 0, ALPHA, exact=not graded)
        wrong += settle(dice.sample(gains, size), outlook.add)[0] is (not truth)
    print("figure:", wrong / trials)
    assert wrong / trials <= ALPHA + slack(trials)
