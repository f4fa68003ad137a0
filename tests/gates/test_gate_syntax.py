"""Quantiles, and the word `baseline`."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import SetupError
from pytest_mmeval.gates.figures import statistic
from pytest_mmeval.gates.syntax import Gate
from support import quiz
from support.server import failure


@pytest.mark.parametrize(
    ("text", "quantile", "times", "threshold"),
    [
        ("p95(a.b) <= 2", 0.95, None, 2),
        ("p99.5( a.b[t=x (y)] )<2", 0.995, None, 2),
        ("median(a.b)[t=x (y)] >= -1e-1", 0.5, None, -0.1),
        ("a.b >= baseline", None, 1, 0),
        ("a.b >= baseline - 2 %", None, 1, -0.02),
        ("max(a.b) <= 1.5 * baseline + 1", 1, 1.5, 1),
        ("a.b<=baseline*1.1", None, 1.1, 0),
    ],
)
def test_a_gate_is_read(text, quantile, times, threshold):
    gate = Gate.parse(text)
    assert gate.quantile == quantile
    assert gate.times_baseline == times
    assert gate.threshold == threshold
    assert gate.tags == ({"t": "x (y)"} if "[" in text else {})


@pytest.mark.parametrize("word", ["min", "p95", "max"])
def test_a_verdict_names_the_statistic_as_it_was_typed(word):
    assert statistic(Gate.parse(f"{word}(a.latency) <= 5")) == f"{word} of latency"


@pytest.mark.parametrize(
    "text",
    ["a.b <=  ", "p101(a.b) < 1", "a.b < baseline 1", "a.b < 2 * baseline * 2", "a.b < 1 + baseline", "a.b < 1 2"],
)
def test_what_is_unclear_is_refused(text):
    with pytest.raises(SetupError, match="cannot read the gate"):
        Gate.parse(text)


@given(st.lists(st.sampled_from(["p9", "(", ")", "a.b", "<", "=", " ", "baseline", "+", "*", "1", "%", "[t=x]"])))
def test_any_text_is_a_gate_with_a_limit_or_a_clean_error(pieces):
    try:
        Gate.parse("".join(pieces))
    except SetupError:
        return
    assert {"1", "baseline"} & set(pieces)


def test_a_tail_latency_counts_an_error_as_endless(project, serve):
    quiz.add(project, 10)
    server = serve(
        lambda r: failure(400, "too long") if r.text == "q9" else time.sleep(0.5 * (r.text == "q8")) or "yes"
    )
    gates = "median(quiz.latency) <= 0.4", "p88(quiz.latency) <= 0.4", "p95(quiz.latency) <= 100"
    run = project.pytest(f"--model={server.spec}", "--max-errors=1", "--stop-early", *(f"--gate={e}" for e in gates))
    assert run.verdicts == [True, False, False], run
    assert "--stop-early is off" in run.out


def test_the_word_baseline_needs_one(project):
    quiz.add(project)
    assert project.pytest("--model=oracle", "--gate=quiz.accuracy >= baseline").code == 4
    project.write("pytest.ini", "[pytest]\nmmeval_gate = quiz.accuracy >= baseline")
    project.write("test_unit.py", "def test_unit(): pass")
    forgotten = project.pytest("--model=oracle")
    assert forgotten.code == 4
    assert "--no-gates to make a first one" in forgotten.out
    assert [project.pytest(*args).code for args in ([], ["--model=oracle", "test_unit.py"])] == [0, 0]
    first = project.pytest("--model=oracle", "--no-gates")
    assert (first.code, first.verdicts) == (0, [])
    assert "--no-gates was given" in first.out


def test_a_baseline_file_with_only_the_headline_serves_for_that(project, serve):
    quiz.add(project)
    project.pytest("--model=oracle")
    project.mmeval("baseline", "last", "old.json")
    gates = "--gate=quiz.accuracy[level=hard] >= baseline", "--gate=quiz.tokens <= baseline"
    run = project.pytest(f"--model={serve(lambda request: 'yes').spec}", "--against=old.json", *gates)
    assert run.verdicts == [True, False, True]
    assert "the baseline has no tokens, only: accuracy" in run.out
