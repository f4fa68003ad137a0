import pytest

from pytest_mmeval import Metric
from pytest_mmeval.report.candidates import run_labels
from pytest_mmeval.report.comparison import compare
from pytest_mmeval.report.summary import status
from pytest_mmeval.report.text.ranking import ranking_lines
from support import quiz
from support.made_runs import make_run, record


@pytest.fixture
def run(tmp_path):
    return lambda name, records, **options: make_run(tmp_path / name, records, **options)


def ranks(*runs):
    (comparison,) = compare(runs)
    return [(standing.candidate.label, standing.rank) for standing in comparison.standings]


def said(*runs):
    return "\n".join(text for text, _ in ranking_lines(runs))


def test_best_first_and_ties_share_a_rank(run):
    runs = run("c", "1000"), run("a", "1110"), run("b", "0111")
    assert ranks(*runs) == [("a", 1), ("b", 1), ("c", 3)]
    assert "do not tell a and b apart" in said(*runs)


def test_lower_can_be_better(run):
    plan = {"metrics": {"wer": Metric(0, None, higher_is_better=False)}, "headline": ["wer"]}
    runs = [
        run(name, [record(n, scores={"wer": level + n * spread}) for n in range(8)], plan=plan)
        for name, level, spread in (("poor", 3.0, 0.1), ("good", 0.1, 0.01))
    ]
    (pair,) = compare(runs)[0].pairs
    assert ranks(*runs) == [("good", 1), ("poor", 2)]
    assert pair.verdict == "worse"
    assert len(pair.pairing.worse) == 8
    assert pair.difference["mean"] == pytest.approx(2.9 + 3.5 * 0.09)


def test_errors_on_the_hard_samples_win_nothing(run):
    runs = run("flaky", "111110eeee"), run("steady", "1111110000")
    assert ranks(*runs) == [("steady", 1), ("flaky", 2)]
    for words in ("Ranked on the 6 samples", "leave out 4 errors", "steady: On all its 10 samples: 60.0%"):
        assert words in said(*runs)


def test_a_third_run_does_not_change_a_paired_difference(run):
    a, b = run("a", "11111111"), run("b", "11111100")
    pair = next(pair for pair in compare([a, b, run("c", "000000ee")])[0].pairs if pair.candidate.label == "b")
    assert pair.difference["mean"] == -0.25
    assert pair.pairing.worse == ["q6", "q7"]


@pytest.mark.parametrize(
    ("records", "options", "reason", "is_paired"),
    [
        ("111111", {"complete": False}, "the run is incomplete", True),
        ("111111", {"settled_early": {"saved": 2}}, "the run stopped early", True),
        ("111111", {"shard": {"index": 1, "count": 2, "selection": "s"}}, "it is one shard", True),
        ("111111", {"blind": True}, "it is blind", True),
        ("11", {}, "it has a score for only 2 of the 6 samples", True),
        ("11eeee", {}, "it has a score for only 2 of the 6 samples", True),
        ("111111", {"model_kind": "oracle"}, "it is the oracle", False),
        ("eeeeee", {}, "it has no scores", False),
        ("uuuuuu", {}, "it has no scores", False),
        ("      111111", {}, "it shares no sample with a", False),
        ("111111", {"plan": {"judge": "rules"}}, "the judge was not set in a, and is 'rules' in odd", False),
        ("111111", {"plan": {"scoring_settings": {"iou": 0.1}}}, "the scoring setting iou was 0.5 in a", False),
        ("111111", {"plan": {"data_is_sample": True}}, "the use of the bundled sample was False in a", False),
        ([record(n, fingerprint="new") for n in range(6)], {}, "the data has changed between a and odd, in 6", False),
    ],
)
def test_a_run_that_would_mislead_is_set_aside(run, records, options, reason, is_paired):
    plan = {"scoring_settings": {"iou": 0.5}}
    runs = run("odd", records, **options), run("a", "111000", plan=plan), run("b", "100000", plan=plan)
    assert ranks(*runs) == [("a", 1), ("b", 2), ("odd", None)]
    assert f"odd: Not ranked: {reason}" in said(*runs)
    assert ("odd against a" in said(*runs)) == is_paired


def test_other_media_under_the_same_id_is_other_data(run):
    runs = [run(name, [record(0, media=[{"kind": "audio", "digest": name * 32}])]) for name in "ab"]
    assert ranks(*runs) == [("a", None), ("b", None)]
    assert "the data has changed" in said(*runs)


def test_a_partial_run_gets_no_verdict(run):
    (pair,) = compare([run("a", "1" * 30), run("b", "0" * 30, settled_early={"saved": 1})])[0].pairs
    assert pair.verdict == "partial run"


def test_runs_rank_by_the_headline_that_all_of_them_have(run):
    plan = {"metrics": {"timed": Metric(), "accuracy": Metric()}, "headline": ["timed", "accuracy"]}
    timed = run("timed", [record(n, scores={"timed": 1, "accuracy": n % 2}) for n in range(4)], plan=plan)
    runs = timed, run("a", "1110", plan=plan), run("b", "0000", plan=plan)
    assert ranks(*runs) == [("a", 1), ("timed", 2), ("b", 3)]
    assert "Ranked by accuracy, as not every run leads with timed" in said(*runs)


def test_repeats_count_as_one_sample(run):
    repeated = run("a", [record(n, mark, repeat=r) for n in range(4) for r, mark in enumerate("10")], repeats=2)
    runs = repeated, run("b", "1111", repeats=1)
    (pair,) = compare(runs)[0].pairs
    assert pair.difference["mean"] == -0.5
    assert pair.difference["n"] == 4
    assert "also differ in --repeats" in said(*runs)


def test_labels_are_told_apart(tmp_path):
    runs = [make_run(tmp_path / folder, "1", name=None) for folder in ("x", "one/y", "two/y")]
    assert run_labels(runs) == ["m (x)", "m (y) #2", "m (y) #3"]


@pytest.mark.parametrize(
    ("records", "verdicts", "options", "expected"),
    [
        ("10", [], {}, ("no gate", "neutral")),
        ("10", [None], {}, ("gates skipped", "neutral")),
        ("10", [True, None], {}, ("1 gate passed, 1 skipped", "good")),
        ("10", [True, False], {}, ("1 gate failed", "bad")),
        ("1e", [True], {}, ("failed on 1 error", "bad")),
        ("1e", [True], {"max_errors": 1}, ("1 gate passed", "good")),
        ("10", [True], {"strict_samples": True}, ("1 sample missed", "bad")),
        ("11", [True], {"complete": False}, ("incomplete", "bad")),
    ],
)
def test_status(run, records, verdicts, options, expected):
    gates = [{"name": "g", "passed": each, "message": "", "results": []} for each in verdicts]
    assert status(run("a", records, gates=gates, **options).header) == expected


def test_a_third_runs_errors_never_reverse_the_order_of_two(run):
    runs = run("a", "0011" + "1" * 8), run("b", "1111111" + "0" * 5), run("c", "0000000eeeee")
    assert ranks(*runs) == [("a", 1), ("b", 2), ("c", None)]
    assert "a and b would change places" in said(*runs)


@pytest.mark.parametrize(("losses", "verdict"), [(4, "no clear difference"), (5, "worse")])
def test_a_pair_has_the_verdict_of_the_gate(run, losses, verdict):
    assert compare([run("a", "1" * 40), run("b", "0" * losses + "1" * (40 - losses))])[0].pairs[0].verdict == verdict


def test_errors_that_would_fail_the_gate_are_named(run):
    assert "As --against counts its 5 errors, b is worse than a" in said(
        run("a", "1" * 20), run("b", "e" * 5 + "1" * 15)
    )


def test_a_rerun_is_not_ranked(run):
    assert ranks(run("a", "1100"), run("b", "1111", rerun=True), run("c", "1000"))[-1] == ("b", None)


def test_what_differs_in_the_body_is_named(project):
    quiz.add(project)
    model = quiz.answers(project, 10, lambda number: number > 4)
    project.pytest(model, "--name=old", "-m", "odd")
    project.write("test_quiz.py", quiz.TEST.replace('sample["question"]', '"Well?"'))
    project.pytest(model, "--name=reworded", "-m", "odd")
    compared = project.mmeval("compare", "old", "reworded").out
    assert "also differ in the benchmark's code, the benchmark's file test_quiz.py, the prompt" in compared
    assert "covers 5 of the set's 10 samples" in compared

    project.write("test_quiz.py", quiz.TEST.replace("reply.text", "reply.text.upper()"))
    project.pytest(model, "--name=rescored", "-m", "odd")
    assert "Not ranked: the scorer has changed" in project.mmeval("compare", "old", "rescored").out
