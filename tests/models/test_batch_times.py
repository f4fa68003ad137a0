"""The clock and the time limit of a `@batched` function."""

import pytest

from support import quiz
from support.media import wav

AGENTS = """
import asyncio, itertools, threading, time
from pytest_mmeval import batched

numbers, at_work = itertools.count(), threading.Lock()

@batched(size=4, wait=5)
def steady(requests):
    time.sleep(0.4)
    return ["yes"] * len(requests)

@batched(size=4, wait=5)
def losing_one(requests):
    time.sleep(0.1)
    return [ValueError("bad")] + ["yes"] * 3

@batched(size=4, wait=5)
def hanging(requests):
    if next(numbers) == 0:
        threading.Event().wait()
    return ["yes"] * len(requests)

@batched(size=4, wait=5)
async def hanging_async(requests):
    if next(numbers) == 1:
        await asyncio.Event().wait()
    return ["yes"] * len(requests)

@batched(size=4, wait=5)
def late(requests):
    if not at_work.acquire(blocking=False):
        return ["garbled"] * len(requests)
    time.sleep(1.3 if next(numbers) == 0 else 0)
    at_work.release()
    return ["yes"] * len(requests)
"""
WRAPPER = """
import pytest

@pytest.fixture(scope="session")
def model(model):
    return lambda audio: model.transcribe(audio)
"""


@pytest.fixture(autouse=True)
def agents(project):
    project.write("agents.py", AGENTS)


def transcribe(project, size, *args):
    for number in range(size):
        project.write(f"{number}.wav", wav(number, seconds=2))
    project.write("clips.csv", "audio,text\n" + "".join(f"{number}.wav,yes\n" for number in range(size)))
    return project.pytest("--suite=asr", "--data=clips.csv", *args)


def latencies(run):
    return [record["timing"]["latency"] for record in run.records if record["outcome"] != "error"]


def test_the_queue_is_not_timed_and_a_batch_counts_once_also_on_replay(project):
    args = "--model=py:agents:steady", "--concurrency=24", "--request-timeout=1.5"
    run = transcribe(project, 24, *args)
    assert len(latencies(run)) == 24, run
    assert all(0.4 <= each < 1.5 for each in latencies(run))
    assert run.means["rtfx"] == pytest.approx(48 / (sum(latencies(run)) / 4), rel=0.01)

    again = transcribe(project, 24, *args, f"--reuse={run.folder}", "--offline")
    assert again.means["rtfx"] == pytest.approx(run.means["rtfx"])


def test_the_replies_of_a_batch_bear_all_of_its_time(project):
    run = transcribe(project, 4, "--model=py:agents:losing_one")
    assert run.means["rtfx"] == pytest.approx(6 / latencies(run)[0], rel=0.01)


def test_a_batch_counts_once_through_a_wrapping_fixture(project):
    project.write("agents.py", AGENTS.replace("wait=5", "wait=0.5"))
    project.write("conftest.py", WRAPPER)
    project.write(
        "test_shares.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("shares", data="clips.csv", audio="audio")
        async def test_shares(sample, model, score):
            reply = await model.transcribe(sample.audio)
            score.record("sharers", reply.seconds / reply.own_seconds)
        """,
    )
    project.write("0.wav", wav(0))
    project.write("clips.csv", "id,audio\n" + "".join(f"q{number},0.wav\n" for number in range(5)))
    run = project.pytest("--model=py:agents:steady")
    alone, *together = sorted(record["scores"]["sharers"] for record in run.records)
    assert alone == 1
    assert all(2 < each <= 4.01 for each in together)


@pytest.mark.parametrize("name", ["hanging", "hanging_async", "late"])
def test_a_batch_that_runs_out_of_time_costs_only_its_own_samples(project, name):
    quiz.add(project, 16)
    run = project.pytest(f"--model=py:agents:{name}", "--request-timeout=1")
    assert sorted(run.outcomes.values()) == ["error"] * 4 + ["passed"] * 12
    assert "gave no reply to its batch in 1 s" in run.out
