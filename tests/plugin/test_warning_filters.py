"""A body runs under its own item's warning filters, whichever item pytest is at."""

from collections import Counter

import pytest

BENCHMARKS = """
    import asyncio
    import warnings
    import pytest
    from pytest_mmeval import benchmark

    ROWS = [{{"id": number}} for number in range(150)]

    async def body(sample, model, score):
        await model.ask(sample.id)
        # Often enough to meet pytest between two items.
        for _ in range({times}):
            warnings.warn("an old way")
            await asyncio.sleep(0.001)
        score.expect("accuracy", True)

    {first}
    @benchmark("first", data=ROWS)
    async def test_first(sample, model, score):
        await body(sample, model, score)

    {second}
    @benchmark("second", data=ROWS)
    async def test_second(sample, model, score):
        await body(sample, model, score)

    def test_plain():
        assert ("ignore", UserWarning) not in [(action, kind) for action, _, kind, *_ in warnings.filters]
"""
ERROR, IGNORE = (f'@pytest.mark.filterwarnings("{action}::UserWarning")' for action in ("error", "ignore"))


def errors(project, first, second, *options, times=1):
    project.write("test_both.py", BENCHMARKS.format(first=first, second=second, times=times))
    project.write("agent.py", "def answer(prompt): return prompt")
    # pytest ignores all warnings for a moment whenever it reads source for its own style of traceback.
    run = project.pytest("--model=py:agent:answer", "--tb=native", *options)
    assert (len(run.records), run.cases["test_plain"]) == (300, "passed"), run
    return Counter(record["suite"] for record in run.records if record["outcome"] == "error")


@pytest.mark.parametrize(("first", "second", "failing"), [("", ERROR, "second"), (ERROR, IGNORE, "first")])
def test_a_mark_holds_for_its_own_benchmark_alone(project, workers, first, second, failing):
    assert errors(project, first, second, *workers) == {failing: 150}


def test_an_ignored_warning_is_never_an_error(project):
    # pytest takes a while to add so many filters.
    others = [f"-Wignore:other {number}" for number in range(200)]
    assert not errors(project, "", "", "-Werror", *others, "-Wignore:an old way", times=40)


def test_a_mark_outranks_the_options_between_items_too(project):
    assert not errors(project, IGNORE, IGNORE, "-W", "error", times=40)


QUIETENS_A_LIBRARY = """
    import asyncio
    import time
    import warnings
    from pytest_mmeval import benchmark

    @benchmark("quiet", data=[{"id": number} for number in range(600)])
    async def test_quiet(sample, model, score):
        await asyncio.sleep(0.03)
        if int(sample.id) < 400:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                time.sleep(0.001)
        elif int(sample.id) >= 590:
            warnings.warn("an old way")
        score.expect("accuracy", True)
"""


def test_a_filter_that_a_body_sets_for_a_moment_does_not_last(project):
    project.write("test_quiet.py", QUIETENS_A_LIBRARY)
    run = project.pytest("--model=oracle", "--tb=native", "-W", "error::UserWarning")
    assert Counter(run.outcomes.values()) == {"passed": 590, "error": 10}


@pytest.mark.parametrize(("mark", "is_noted"), [(ERROR, True), (IGNORE, False)])
def test_a_parameters_mark_costs_run_ahead_only_if_it_can_fail_a_body(project, mark, is_noted):
    values = f'@pytest.mark.parametrize("way", [pytest.param(1, marks={mark[1:]}), 2])'
    text = BENCHMARKS.format(first=values, second="", times=0).replace("test_first(sample,", "test_first(way, sample,")
    project.write("test_both.py", text)
    project.write("agent.py", "def answer(prompt): return prompt")
    run = project.pytest("--model=py:agent:answer", "--limit=5")
    assert run.code == 0, run
    assert ("its parameters have different filterwarnings marks" in run.out) == is_noted
