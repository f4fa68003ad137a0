"""The threads on which sync functions run, and the memory that a call leaves behind."""

import asyncio
import contextvars
import threading

import pytest

from pytest_mmeval.models.timing.threads import run_in_new_thread


def test_no_call_waits_for_another_or_sees_its_state():
    all_here, state = threading.Barrier(40, timeout=30), threading.local()

    def count_calls():
        state.calls = getattr(state, "calls", 0) + 1
        return state.calls

    async def main():
        in_turn = {await run_in_new_thread(count_calls, contextvars.Context()) for _ in range(20)}
        together = await asyncio.gather(*(run_in_new_thread(all_here.wait, contextvars.Context()) for _ in range(40)))
        return in_turn, together

    in_turn, together = asyncio.run(main())
    assert in_turn == {1}
    assert sorted(together) == list(range(40))


@pytest.mark.parametrize(("raised", "seen"), [(ValueError, ValueError), (StopIteration, RuntimeError)])
def test_a_failure_reaches_the_caller(raised, seen):
    def fail():
        raise raised

    async def main():
        await run_in_new_thread(fail, contextvars.Context())

    with pytest.raises(seen):
        asyncio.run(main())


def test_a_call_that_hangs_or_is_cancelled_keeps_no_other_from_its_result():
    release, called = threading.Event(), []

    async def main():
        hung = run_in_new_thread(lambda: release.wait(30), contextvars.Context())
        run_in_new_thread(lambda: called.append("cancelled"), contextvars.Context()).cancel()
        quick = [run_in_new_thread(number.__neg__, contextvars.Context()) for number in range(50)]
        results = await asyncio.gather(*quick)
        assert not hung.done()
        release.set()
        return results, await hung

    assert asyncio.run(main()) == ([-number for number in range(50)], True)
    assert called == []


COUNTS_GARBAGE = """
    import gc

    def pytest_collection_finish():
        gc.collect()
        gc.set_debug(gc.DEBUG_SAVEALL)

    def pytest_sessionfinish():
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


def test_a_file_that_an_agent_leaves_open_is_flushed_at_exit(project):
    project.write("test_echo.py", BENCHMARK)
    project.write("rows.jsonl", [{"id": n} for n in range(3)])
    project.write("agent.py", 'trace = open("trace.txt", "w")\ndef answer(prompt): return str(trace.write(prompt))')
    project.start("--model=py:agent:answer").communicate()
    assert sorted((project.path / "trace.txt").read_text()) == ["0", "1", "2"]


LEAKS_A_FILE = """
def answer(prompt):
    cycle = [open("rows.jsonl")]
    cycle.append(cycle)
    return prompt
"""


def test_a_leak_that_only_a_last_scan_can_find_still_fails_under_w_error(project):
    project.write("test_echo.py", BENCHMARK)
    project.write("rows.jsonl", [{"id": 1}])
    project.write("agent.py", LEAKS_A_FILE)
    run = project.pytest("--model=py:agent:answer", "-W", "error")
    assert run.code != 0, run
    assert "unclosed file" in run.out


DROPS_A_FILE_LATE = """
    held = [[open("rows.jsonl")]]
    held[0].append(held[0])

    def pytest_sessionfinish():
        held.clear()
"""


def test_a_leak_after_the_last_test_fails_under_w_error(project):
    project.write("test_echo.py", BENCHMARK)
    project.write("rows.jsonl", [{"id": 1, "reply": "yes"}])
    project.write("conftest.py", DROPS_A_FILE_LATE)
    run = project.pytest("--model=file:rows.jsonl", "-W", "error")
    assert run.code != 0, run
    assert "unclosed file" in run.out


KEEPS_A_TALLY = """
import os

class Tally:
    def __init__(self):
        self.itself, self.descriptor, self.write = self, os.open("tally.txt", os.O_WRONLY | os.O_CREAT), os.write

    def __del__(self):
        self.write(self.descriptor, b"finalised")

tally = Tally()

def answer(prompt):
    return prompt
"""


def test_an_agents_object_is_finalised_at_exit(project):
    project.write("test_echo.py", BENCHMARK)
    project.write("rows.jsonl", [{"id": 1}])
    project.write("agent.py", KEEPS_A_TALLY)
    project.start("--model=py:agent:answer").communicate()
    assert (project.path / "tally.txt").read_text() == "finalised"
