"""Gates on each slice, and the slices that a comparison names."""

import random

import pytest

from pytest_mmeval.gates.slices import worse_slices
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.record import Record
from pytest_mmeval.runs.result import Result
from pytest_mmeval.stats.multiple import holm
from support import quiz

SIZE = 100


def hard_ones_fail(number):
    return number % 5 > 0 or number < 15


@pytest.mark.parametrize(
    ("gate", "passed"),
    [
        ("quiz.accuracy[level=*] >= 50%", False),
        ("quiz.accuracy[category=*] >= 50%", True),
        ("quiz.accuracy[category=*, level=easy] >= 99%", True),
        ("quiz.accuracy[category=*, level=*] >= 11%", False),
        ("quiz.accuracy[level=*] >= quiz.accuracy - 70%", True),
        ("quiz.accuracy[level=*] >= quiz.accuracy - 60%", False),
        ("quiz.accuracy[level=hard] >= quiz.accuracy[level=easy] - 80%", False),
    ],
)
def test_each_slice_must_pass(project, gate, passed):
    quiz.add(project, SIZE)
    run = project.pytest(quiz.answers(project, SIZE, hard_ones_fail), f"--gate={gate}", "--stop-early")
    assert run.verdicts == [passed], run
    assert len(run.records) == SIZE


def test_samples_without_the_tag_are_a_slice_of_their_own(project):
    rows = [{"id": n, "accent": "north" if n < 3 else None} for n in range(6)]
    project.write("rows.jsonl", rows)
    project.write(
        "test_rows.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("rows", data="rows.jsonl", tags=["accent"], metrics=["accuracy"])
        async def test_rows(sample, model, score):
            await model.ask("Hello")
            score.expect("accuracy", int(sample.id) < 3)
        """,
    )
    project.write("agent.py", "def greet(prompt): return 'Hi'")
    run = project.pytest("--model=py:agent:greet", "--gate=rows.accuracy[accent=*] >= 90%")
    assert run.code == 1
    assert "0.0% over 3 samples, accent=(none): fails" in run.out


def test_a_slice_that_was_skipped_fails_and_one_that_was_not_selected_does_not(project):
    skipping = quiz.TEST.replace(
        "    reply =", '    if sample["level"] == "hard": __import__("pytest").skip()\n    reply ='
    )
    quiz.add(project, SIZE, skipping)
    assert project.pytest("--model=oracle", "--gate=quiz.accuracy[level=*] >= 50%").verdicts == [False]
    quiz.add(project, SIZE)
    assert project.pytest("--model=oracle", "-m", "odd", "--gate=quiz.accuracy[category=*] >= 50%").verdicts == [True]


def test_a_slice_that_got_worse_is_named_and_fails_only_a_gate_that_names_it(project):
    quiz.add(project, SIZE)
    project.pytest(quiz.answers(project, SIZE, lambda number: number % 5 != 1), "--out=old", "--name=old")
    project.mmeval("baseline", "old", "baseline.json")
    new = quiz.answers(project, SIZE, hard_ones_fail)
    run = project.pytest(new, "--against=baseline.json", "--out=new", "--name=new")
    named = "level=hard 100.0% → 15.0% on 20 samples"
    assert run.code == 0
    assert f"got worse: {named}" in run.out
    assert [each["value"] for each in run.run["gates"][0]["results"][0]["worse_slices"]] == ["hard"]
    for old in ("old", "baseline.json"):
        assert f"to new, these slices got worse: {named}" in project.mmeval("compare", old, "new").out
    assert named in project.mmeval("compare", "old", "new", "--markdown").out
    capped = project.pytest(new, "--against=baseline.json", "--gate=quiz.accuracy[level=*] >= baseline - 2%")
    assert capped.verdicts == [False, True]
    assert "accuracy for level=hard is 15.0% (it was 100.0%)" in capped.out


def test_an_unchanged_model_seldom_has_a_slice_named():
    dice, alarms, trials = random.Random(0), 0, 300
    tags = [{"topic": str(number % 20), "half": str(number // 200)} for number in range(400)]
    records = [
        Record("s", "default", "default", str(n), 0, "passed", scores={"ok": 1}, tags=tags[n]) for n in range(400)
    ]
    part = Result(ResultPlan("s", "default", "default"), records)
    for _ in range(trials):
        old, new = ({record.id: int(dice.random() < 0.6) for record in records} for _ in range(2))
        alarms += bool(worse_slices(part, old, new, lambda old, new: part.pair("ok", old, new)))
    assert alarms <= 0.05 * trials


def test_holm_matches_a_worked_example_and_never_lowers_a_value():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    dice = random.Random(0)
    for _ in range(200):
        p_values = [dice.random() ** 4 for _ in range(dice.randrange(12))]
        assert all(p <= new <= min(1, p * len(p_values)) for p, new in zip(p_values, holm(p_values), strict=True))
