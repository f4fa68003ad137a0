"""every(…) and any(…): pass^k and pass@k."""

import random

import pytest

from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.record import Record
from pytest_mmeval.runs.repeats import over_repeats
from pytest_mmeval.runs.result import Result

# Of ten tasks, two are always right, one never, and the others in three repeats of four.
BENCHMARK = """
from pytest_mmeval import SampleError, benchmark

@benchmark("tasks", data=[{{"id": n, "answer": "a"}} for n in range(10)])
async def test_tasks(sample, model, score):
    await model.ask("Go")
    task = int(sample.id)
    {extra}
    score.expect("accuracy", task < 2 or (task < 9 and sample.repeat != task % 4))
    score.record("effort", 0.5)
"""


def run(project, *options, extra=""):
    project.write("test_tasks.py", BENCHMARK.format(extra=extra))
    return project.pytest("--model=oracle", *options)


def test_the_summary_and_the_gates_tell_how_steady_a_model_is(project):
    gates = {
        "tasks.accuracy >= 70%": True,
        "every(tasks.accuracy) >= 70%": False,
        "every(tasks.accuracy) >= 20%": True,
        "any(tasks.accuracy) >= 90%": True,
        "any(tasks.accuracy) > 90%": False,
        "every(tasks.accuracy) >= any(tasks.accuracy) - 69%": False,
        "every(tasks.effort) >= 10%": False,
    }
    found = run(project, "--repeats=4", *(f"--gate={gate}" for gate in gates), "--out=before")
    assert found.verdicts == list(gates.values()), found
    assert any(
        "every(accuracy)" in line and "20.0%" in line and "all 4 repeats" in line for line in found.out.splitlines()
    )
    project.mmeval("baseline", "before", "baseline.json")
    cap = "--against=baseline.json", "--gate=every(tasks.accuracy) >= baseline"
    assert run(project, "--repeats=4", *cap).verdicts[0]
    assert "the baseline had --repeats=4" in run(project, "--repeats=2", *cap).out
    assert run(project, "--gate=every(tasks.accuracy) >= 10%").code == 4


@pytest.mark.parametrize("ending", ["raise SampleError('down')", "return"])
def test_a_repeat_without_a_score_is_not_right(project, ending):
    extra = f"if (task, sample.repeat) == (0, 1): {ending}"
    found = run(project, "--repeats=4", "--max-errors=1", "--gate=every(tasks.accuracy) >= 11%", extra=extra)
    assert found.verdicts == [False]


def test_they_match_their_definitions():
    dice = random.Random(0)
    for _ in range(50):
        repeats = dice.randint(2, 5)
        truths = [[dice.random() < 0.7 for _ in range(repeats)] for _ in range(dice.randint(1, 9))]
        records = [
            Record("s", "d", "d", str(id), repeat, "passed", scores={"ok": int(truth)})
            for id, each in enumerate(truths)
            for repeat, truth in enumerate(each)
        ]
        part = Result(ResultPlan("s", "d", "d"), records)
        for how, rule in (("every", all), ("any", any)):
            found = over_repeats(part, "ok", how, repeats).values("ok")
            assert found == {str(id): rule(each) for id, each in enumerate(truths)}
