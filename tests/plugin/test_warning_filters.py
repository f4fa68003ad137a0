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
    run = project.pytest("--model=py:agent:answer", *options)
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
