"""The threads on which sync functions run, and the memory that a call leaves behind."""

import asyncio
import contextvars
import threading

import pytest

from pytest_mmeval.models.timing.threads import DaemonPool


def test_a_thread_is_used_again_and_no_call_waits_for_another():
    pool, all_here = DaemonPool(), threading.Barrier(40, timeout=30)

    async def main():
        in_turn = {await pool.run(threading.get_ident, contextvars.Context()) for _ in range(20)}
        together = await asyncio.gather(*(pool.run(all_here.wait, contextvars.Context()) for _ in range(40)))
        return in_turn, together

    in_turn, together = asyncio.run(main())
    assert len(in_turn) < 20
    assert sorted(together) == list(range(40))


@pytest.mark.parametrize(("raised", "seen"), [(ValueError, ValueError), (StopIteration, RuntimeError)])
def test_a_failure_reaches_the_caller(raised, seen):
    def fail():
        raise raised

    async def main():
        await DaemonPool().run(fail, contextvars.Context())

    with pytest.raises(seen):
        asyncio.run(main())


COUNTS_GARBAGE = """
    import gc

    def pytest_collection_finish():
        gc.collect()
        gc.disable()

    def pytest_sessionfinish():
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        print("jobs in cycles:", sum(type(each).__name__ == "Job" for each in gc.garbage))
"""
BENCHMARK = """
    from pytest_mmeval import benchmark

    @benchmark("echo", data="rows.jsonl")
    async def test_echo(sample, model, score):
        score.expect("accuracy", bool((await model.ask(sample.id)).text))
"""


@pytest.mark.parametrize("kind", ["function", "server"])
def test_a_finished_sample_is_freed_without_the_garbage_collector(project, serve, kind):
    project.write("conftest.py", COUNTS_GARBAGE)
    project.write("test_echo.py", BENCHMARK)
    project.write("rows.jsonl", [{"id": n} for n in range(20)])
    project.write("agent.py", "def answer(prompt): return prompt")
    run = project.pytest(f"--model={'py:agent:answer' if kind == 'function' else serve().spec}")
    assert "jobs in cycles: 0" in run.out
