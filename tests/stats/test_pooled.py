"""Scores of the whole set, against jiwer, scikit-learn and sacreBLEU, and by seeded simulation.

`pytest tests/stats/test_pooled.py -m 'slow or not slow' -rP` shows the figures.
"""

import math
import warnings

import jiwer
import numpy
import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from pytest_mmeval import Metric, Score
from pytest_mmeval.metrics.classes import ClassFigure
from pytest_mmeval.metrics.formulas import formula_metric
from pytest_mmeval.metrics.transcripts import ErrorRate
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.record import Record
from pytest_mmeval.runs.result import Result
from pytest_mmeval.stats.estimators import Mean, quantile
from pytest_mmeval.stats.paired import ALPHA

WER, MACRO_F1 = ErrorRate(0, None, False), ClassFigure(0, 1, True, "macro_f1")
F1 = formula_metric("f1", Metric(higher_is_better=True, formula="2 * hit / (2 * hit + extra + lost)")).estimator
TRIALS = 1000
WORDS = st.lists(st.sampled_from(["a", "b", "the", "cat", "sat", "on,", "Mat"]), max_size=8).map(" ".join)


def figures(method, pairs, **options):
    records = []
    for number, pair in enumerate(pairs):
        getattr(score := Score({}), method)(*pair, **options)
        sheet = score.sheet()
        records.append(Record("s", "", "", str(number), 0, "passed", sheet.values, measures=sheet.measures))
    found = Result(ResultPlan("s", "", ""), records).to_json()["metrics"]
    assert all(each["low"] is None or each["low"] <= each["mean"] <= each["high"] for each in found.values())
    return {name: each["mean"] for name, each in found.items()}


@given(st.lists(st.tuples(WORDS, WORDS.filter(bool)), min_size=1, max_size=6))
def test_error_rates_agree_with_jiwer(pairs):
    texts, references = map(list, zip(*pairs, strict=True))
    theirs, size = jiwer.process_words(references, texts), sum(len(each.split()) for each in references)
    kinds = {name: getattr(theirs, name) / size for name in ("substitutions", "deletions", "insertions")}
    assert figures("transcription", pairs, normalize="none") == pytest.approx({"wer": theirs.wer, **kinds})

    joined = ([each.replace(" ", "") for each in side] for side in (references, texts))
    assert figures("transcription", pairs, normalize="none", language="zh")["cer"] == pytest.approx(jiwer.cer(*joined))


@given(WORDS, WORDS.filter(bool))
def test_an_alignment_holds_both_texts(text, reference):
    (score := Score({})).transcription(text, reference, normalize="none")
    pieces = score.sheet().measures["wer"].get("alignment", [text])
    sides = [" ".join(each if isinstance(each, str) else each[side] for each in pieces).split() for side in (0, 1)]
    assert sides == [reference.split(), text.split()]


@settings(max_examples=50)
@given(st.lists(st.tuples(WORDS, WORDS.filter(bool)), min_size=1, max_size=6))
def test_bleu_and_chrf_agree_with_sacrebleus_corpus_scores(pairs):
    texts, references = zip(*pairs, strict=True)
    bleu, chrf = (score(texts, [references]).score for score in (sacrebleu.corpus_bleu, sacrebleu.corpus_chrf))
    assert figures("translation", pairs) == pytest.approx({"bleu": bleu, "chrf": chrf})


@settings(max_examples=50)
@given(st.lists(st.tuples(st.sampled_from("abc?!"), st.sampled_from("abc")), max_size=20))
def test_class_figures_agree_with_scikit_learn(more):
    pairs = [("a", "a"), ("a", "b"), ("?", "c"), *more]
    said, true = zip(*pairs, strict=True)
    with warnings.catch_warnings(action="ignore"):
        theirs = {
            "accuracy": metrics.accuracy_score(true, said),
            "macro_f1": metrics.f1_score(true, said, labels=list("abc"), average="macro"),
            "uar": metrics.balanced_accuracy_score(true, said),
            "kappa": metrics.cohen_kappa_score(true, said),
        }
        of_b = metrics.precision_recall_fscore_support(true, said, labels=["b"], average="macro")
    theirs |= dict(zip(["precision", "recall", "f1"], of_b, strict=False))
    assert figures("classification", pairs, classes=["a", "b", "c"], positive="b") == pytest.approx(theirs)


@given(st.lists(st.floats(0, 100), min_size=1, max_size=20), st.integers(0, 100))
def test_quantiles_agree_with_numpy(values, percent):
    assert quantile(values, percent / 100) == pytest.approx(numpy.percentile(values, percent), abs=1e-6)


def test_a_perfect_score_is_not_certain():
    assert WER.estimate({str(n): [(0, 10)] for n in range(20)}, {})["high"] > 0.1


def test_repeats_weigh_as_one_sample():
    assert WER.estimate({"a": [(1, 10)] * 3, "b": [(5, 10), (9, 10)]}, {})["mean"] == pytest.approx(0.4)


def test_a_mean_over_equal_clusters_has_the_randomisation_test_of_their_means():
    before, after = numpy.random.default_rng(0).normal(size=(2, 12, 5))
    pairing = Mean().pair(*(by_id(each.ravel()) for each in (before, after)), {str(n): str(n // 5) for n in range(60)})
    gains = [(after - before).mean(1)]
    theirs = stats.permutation_test(gains, numpy.mean, permutation_type="samples", alternative="less")
    assert pairing.p_value(0) == pytest.approx(theirs.pvalue)
    assert pairing.reversed().p_value(0) == pytest.approx(1 - theirs.pvalue, abs=1e-3)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(*[st.integers(0, 9)] * 2, st.integers(0, 500), st.integers(1, 20)), min_size=1, max_size=40),
    st.integers(1, 8),
    st.sampled_from([0, 0.02]),
)
def test_more_edits_never_raise_the_p_value(rows, cluster_size, max_drop):
    before = by_id([(old, words)] for old, _, _, words in rows)
    mild = by_id([(new, words)] for _, new, _, words in rows)
    grave = by_id([(new + more, words)] for _, new, more, words in rows)
    clusters = clusters_of(cluster_size)
    assert WER.pair(before, grave, clusters).p_value(max_drop) <= WER.pair(before, mild, clusters).p_value(max_drop)


@settings(max_examples=40)
@given(st.lists(st.tuples(*[st.sampled_from("abc")] * 3, st.booleans()), min_size=1, max_size=30))
def test_losing_right_classes_does_not_rescue_a_run(rows):
    before = by_id([(true, old)] for true, old, _, _ in rows)
    mild = by_id([(true, new)] for true, _, new, _ in rows)
    grave = by_id([(true, None if lost and new == true else new)] for true, _, new, lost in rows)
    if MACRO_F1.pair(before, mild, {}).p_value(0) <= ALPHA:
        assert MACRO_F1.pair(before, grave, {}).p_value(0) <= ALPHA


def two_classes(dice, recalls, count):
    """For each sample its class and the prediction. The classes are equally large, and have these recalls."""
    true = numpy.arange(count) % 2
    said = numpy.where(dice.random(count) < numpy.array(recalls)[true], true, 1 - true)
    return list(zip(true.tolist(), said.tolist(), strict=True))


def pair_classifiers(formula, *runs):
    if formula is None:
        return MACRO_F1.pair(*(by_id([(str(true), str(said))] for true, said in run) for run in runs), {})
    estimator = formula_metric("own", Metric(-1, 1, higher_is_better=True, formula=formula)).estimator
    cells = [{"tp": (1, 1), "fn": (1, 0), "fp": (0, 1), "tn": (0, 0)}[name] for name in estimator.formula.names]
    return estimator.pair(*(by_id([[pair == cell for cell in cells]] for pair in run) for run in runs), {})


GEOMETRIC_MEAN = "(tp / (tp + fn) * tn / (tn + fp)) ** 0.5"
MATTHEWS = "(tp * tn - fp * fn) / ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5"


@pytest.mark.parametrize("formula", [None, GEOMETRIC_MEAN, MATTHEWS])
def test_a_model_that_errs_the_other_way_fails_only_if_it_is_worse(formula):
    dice = numpy.random.default_rng(0)
    old, new = (two_classes(dice, recalls, 2000) for recalls in ((0.99, 0.45), (0.3, 0.99)))
    pairing = pair_classifiers(formula, old, new)
    assert pairing.p_value(0) < 0.001
    assert pairing.reversed().p_value(0) > 0.999
    assert pairing.p_value(2 * pairing.drop) > 0.999
    mirrored = [(true, 1 - old[number ^ 1][1]) for number, (true, _) in enumerate(old)]
    assert 0.4 < pair_classifiers(formula, old, mirrored).p_value(0) < 0.6


def test_such_a_drop_is_seen_where_the_figure_rests_on_one_sample_and_so_has_no_error():
    formula = f"{GEOMETRIC_MEAN} * rare / rare"
    estimator = formula_metric("own", Metric(higher_is_better=True, formula=formula)).estimator
    cells = {"tp": (1, 1), "fn": (1, 0), "fp": (0, 1), "tn": (0, 0), "rare": (2, 2)}
    dice = numpy.random.default_rng(0)
    runs = ([*two_classes(dice, recalls, 2000), (2, 2)] for recalls in ((0.99, 0.45), (0.3, 0.99)))
    counts = (by_id([[pair == cells[name] for name in estimator.formula.names]] for pair in run) for run in runs)
    pairing = estimator.pair(*counts, {})
    assert math.isnan(pairing.spread.error)
    assert pairing.p_value(0) < 0.001


@pytest.mark.slow
@pytest.mark.parametrize("formula", [None, GEOMETRIC_MEAN, MATTHEWS])
@pytest.mark.parametrize("recalls", [(0.99, 0.45), (0.9, 0.7)])
def test_an_equal_model_that_errs_the_other_way_seldom_fails(formula, recalls):
    dice = numpy.random.default_rng(3)

    def fails():
        runs = (two_classes(dice, each, 300) for each in (recalls, recalls[::-1]))
        return pair_classifiers(formula, *runs).p_value(0) <= ALPHA

    failed = sum(fails() for _ in range(TRIALS)) / TRIALS
    print("figure:", failed)
    assert failed <= 2 * ALPHA


def test_samples_that_count_nothing_do_not_narrow_an_interval():
    few = [[(2, 0, 0)]] * 4
    alone, padded = (F1.estimate(by_id(rows), {}) for rows in (few, few + [[(0, 0, 0)]] * 300))
    assert padded["low"] == alone["low"] < 0.6


def test_tiny_counts_are_not_taken_for_rounding():
    assert F1.estimate(by_id([[(1e-12, 2e-12, 0)]] * 3), {})["mean"] == pytest.approx(0.5)


def by_id(values):
    return {str(number): value for number, value in enumerate(values)}


def clusters_of(size):
    return {str(number): str(number // size) for number in range(300)} if size > 1 else {}


def clips(dice, size, count=300):
    """Lengths and error rates. Speakers, and so their clips, differ widely."""
    speakers = dice.gamma(4, 0.12 / 4, count // size).repeat(size)
    return 1 + dice.poisson(dice.gamma(3, 5, count)), numpy.minimum(1, speakers * dice.gamma(2, 0.5, count))


def transcripts(dice, lengths, rates):
    return by_id([pair] for pair in zip(dice.binomial(lengths, rates).tolist(), lengths.tolist(), strict=True))


def utterances(dice, size, count=300):
    """Classes of unequal size, and the chance that a model knows each utterance's."""
    return dice.choice(4, count, p=[0.45, 0.3, 0.15, 0.1]), dice.beta(4, 3, count // size).repeat(size)


def predictions(dice, true, ease):
    said = numpy.where(dice.random(len(true)) < ease, true, dice.choice(4, len(true)))
    return by_id([pair] for pair in zip(map(str, true.tolist()), map(str, said.tolist()), strict=True))


def rights(dice, true, ease):
    return by_id((dice.random(len(ease)) < ease).astype(int).tolist())


def events(dice, size, count=300):
    """How many sounds each clip has, which is none for one in five, and the chance that a model hears each."""
    return dice.poisson(1.6, count), dice.beta(7, 3, count // size).repeat(size)


def detections(dice, sounds, ease):
    hits = dice.binomial(sounds, ease)
    counts = numpy.column_stack([hits, dice.poisson(1 - ease), sounds - hits])
    return by_id([row] for row in counts.tolist())


WORLDS = {"wer": (WER, clips, transcripts), "macro_f1": (MACRO_F1, utterances, predictions)}
WORLDS["accuracy"] = Mean(0, 1), utterances, rights
WORLDS["formula"] = F1, events, detections
OTHERS = [("wer", 1), ("formula", 1), ("formula", 10), ("macro_f1", 1), ("macro_f1", 10), ("accuracy", 10)]
CASES = [("wer", 10), *(pytest.param(*case, marks=pytest.mark.slow) for case in OTHERS)]


@pytest.mark.parametrize(("name", "size"), CASES)
def test_intervals_cover_93_to_97_percent_at_300_samples(name, size):
    (estimator, draw, answer), dice, clusters = WORLDS[name], numpy.random.default_rng(1), clusters_of(size)
    truth = estimator.estimate(answer(dice, *draw(dice, 1, 200_000)), {})["mean"]
    found = [estimator.estimate(answer(dice, *draw(dice, size)), clusters) for _ in range(TRIALS)]
    covered = sum(each["low"] <= truth <= each["high"] for each in found) / TRIALS
    print("figure:", covered)
    assert 0.93 <= covered <= 0.97


def share_that_fails(name, size, count):
    (estimator, draw, answer), dice, clusters = WORLDS[name], numpy.random.default_rng(2), clusters_of(size)
    given, ease = draw(dice, size, count)

    def run():
        """Its noise, too, is shared within a cluster."""
        noise = dice.uniform(0.7, 1.3, count // size).repeat(size)
        return answer(dice, given, numpy.minimum(1, ease * noise))

    def fails():
        found = estimator.pair(run(), run(), clusters)
        return found.p_value(0) <= ALPHA or found.is_large_drop(0, is_rate=True)

    return sum(fails() for _ in range(TRIALS)) / TRIALS


FEW = [("formula", 1), ("formula", 5), ("wer", 1), ("wer", 5), ("macro_f1", 1), ("macro_f1", 5), ("accuracy", 5)]
UNCHANGED = [(*case, 300) for case in (("wer", 10), *OTHERS)] + [(*case, 30) for case in FEW]


@pytest.mark.parametrize(
    ("name", "size", "count"), [UNCHANGED[0], *(pytest.param(*case, marks=pytest.mark.slow) for case in UNCHANGED[1:])]
)
def test_an_unchanged_noisy_model_fails_at_most_5_percent(name, size, count):
    failed = share_that_fails(name, size, count)
    print("figure:", failed)
    assert failed <= ALPHA + 2.5 * math.sqrt(ALPHA * (1 - ALPHA) / TRIALS)
