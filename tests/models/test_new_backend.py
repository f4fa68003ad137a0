"""A kind of model is one file and one line. This one speaks no HTTP, and keeps a log of what it opens and closes."""

import os
import signal
import time
from collections import Counter

import pytest

PARROT = '''
import asyncio, contextlib
from pathlib import Path

from pytest_mmeval import Reply
from pytest_mmeval.models.backends.backend import Backend, Capabilities
from pytest_mmeval.models.backends.journalled import identity_of, may_be_reused, reply_in, result_of
from pytest_mmeval.models.calls.faults import Denied, Rejected, Transient
from pytest_mmeval.models.calls.sample import sample_calls
from pytest_mmeval.models.timing.times import Times


def log(event):
    with open("events", "a") as file:
        file.write(event + "\\n")


class Parrot(Backend):
    """`parrot:FILE` says what the file holds, and how many questions its connection has carried."""

    capabilities = Capabilities(reads_media=True)

    def __init__(self, setup):
        super().__init__(setup)
        self._words = setup.calls.resources.hold(self._spec.text, self._load)
        self._endpoint = setup.calls.endpoint(self._spec.role, self._spec.text)

    @classmethod
    def revision(cls, spec, folder):
        return (folder / spec.target).read_text()

    async def answer(self, question, usable=None):
        calls = sample_calls()

        async def one_try(bill):
            connection = calls.hold(self, self._connect)
            carried = await connection.get()
            carried.append(question)
            try:
                await misbehave(calls.sample.id, bill)
            except Transient:
                await connection.close()
                raise
            reply = Reply(await self._words.get(), turns=len(carried))
            return result_of(reply, {"input_tokens": 10}, Times(0.25))

        result = await calls.make(
            self._spec.role,
            identity_of(question, self._setup),
            lambda: calls.send(self._endpoint, one_try),
            usable=lambda kept: may_be_reused(usable, kept),
        )
        return reply_in(result)

    @contextlib.asynccontextmanager
    async def _load(self):
        await asyncio.sleep(0.05)
        log("load")
        yield Path(self._spec.target).read_text()
        log("unload")

    @contextlib.asynccontextmanager
    async def _connect(self):
        log("connect")
        yield []
        await asyncio.sleep(0)
        log("disconnect")


async def misbehave(sample, bill):
    """As the file named after the sample says, a word for each try."""
    script = Path(sample)
    if not script.exists() or not script.read_text():
        return
    fault, *rest = script.read_text().split()
    script.write_text(" ".join(rest))
    if fault == "drop":
        bill.tokens = {"input_tokens": 3}
        raise Transient("the line dropped", wait=0)
    if fault == "reject":
        raise Rejected("too long", cause="length")
    if fault == "deny":
        raise Denied("no credit")
    log("hang")
    await asyncio.Event().wait()
'''
CONFTEST = """
from pytest_mmeval.models.backends.kinds import KINDS, Kind

KINDS["parrot"] = Kind("parrot:", "parrot:Parrot")
"""
TEST = """
from pytest_mmeval import benchmark

@benchmark("talk", data="rows.jsonl")
async def test_talk(sample, model, score):
    first = await model.ask(sample.id)
    second = await model.ask("Sure?", after=first)
    score.expect("accuracy", second.text == "yes" and second.seconds == 0.25)
    score.details["carried"] = second.turns
"""
MODEL = "--model=parrot:words"


@pytest.fixture(autouse=True)
def parrot(project):
    project.write("parrot.py", PARROT)
    project.write("conftest.py", CONFTEST)
    project.write("test_talk.py", TEST)
    project.write("rows.jsonl", [{"id": f"q{number}"} for number in range(4)])
    project.write("words", "yes")


def take_events(project):
    path = project.path / "events"
    events = path.read_text().split() if path.exists() else []
    path.unlink(missing_ok=True)
    return events


def check_all_was_closed(events):
    assert (events[0], events[-1]) == ("load", "unload")
    assert events.count("load") == events.count("unload")
    assert events.count("connect") == events.count("disconnect") > 0


@pytest.mark.parametrize("workers", [0, 2])
def test_it_is_retried_timed_and_counted_and_a_conversation_has_one_connection(project, workers):
    project.write("q1", "drop drop")
    run = project.pytest(MODEL, "--gate=talk.accuracy >= 1", "--gate=talk.latency <= 0.5", "-n", workers)
    assert run.verdicts == [True, True], run
    assert run.run["model_kind"] == "parrot"
    assert [record["details"]["carried"] for record in run.records] == [2] * 4
    assert run.by_id["q1"]["failed_tries"] == [{"role": "model", "fault": "the line dropped"}] * 2
    assert run.by_id["q1"]["usage"]["model"] == {"calls": 4, "failed": 2, "input_tokens": 26}
    events = take_events(project)
    check_all_was_closed(events)
    assert Counter(events) == {"load": workers or 1, "unload": workers or 1, "connect": 6, "disconnect": 6}


def test_a_sample_that_fails_is_an_error_and_is_asked_again_on_resume(project):
    project.write("q1", "drop drop")
    project.write("q2", "reject")
    run = project.pytest(MODEL, "--retries=1")
    assert run.outcomes == {"q0": "passed", "q1": "error", "q2": "error", "q3": "passed"}
    assert "the line dropped (asked 2 times)" in run.out
    check_all_was_closed(take_events(project))

    resumed = project.pytest(MODEL, "--resume", "--out=run1")
    assert set(resumed.outcomes.values()) == {"passed"}
    assert resumed.run["usage"]["model"]["failed"] == 3
    assert take_events(project).count("connect") == 2


def test_a_denial_stops_the_run_and_closes_everything(project):
    project.write("q2", "deny")
    run = project.pytest(MODEL)
    assert run.code == 2
    assert "no credit" in run.out
    check_all_was_closed(take_events(project))


def test_ctrl_c_closes_everything(project):
    def interrupt(group):
        log, deadline = project.path / "events", time.monotonic() + 60
        while not (log.exists() and "hang" in log.read_text()) and time.monotonic() < deadline:
            time.sleep(0.02)
        os.killpg(group, signal.SIGINT)

    project.write("q1", "hang")
    assert project.pytest(MODEL, meanwhile=interrupt).code == 2
    check_all_was_closed(take_events(project))


def test_a_replay_opens_nothing_and_another_revision_is_neither_resumed_nor_reused(project):
    project.pytest(MODEL)
    take_events(project)
    assert project.pytest(MODEL, "--reuse=run1").means == {"accuracy": 1}
    assert take_events(project) == []

    project.write("words", "no")
    refused = project.pytest(MODEL, "--resume", "--out=run1")
    assert refused.code == 4
    assert "Start a new run" in refused.out
    assert project.pytest(MODEL, "--reuse=run1").means == {"accuracy": 0}


def test_it_serves_as_the_recogniser_and_the_judge_and_both_load_before_the_first_call(project):
    project.write("verdict", '{"reason": "It agrees.", "correct": true}')
    project.write(
        "test_talk.py",
        """
        from pytest_mmeval import Audio, benchmark

        @benchmark("talk", data="rows.jsonl")
        async def test_talk(sample, stt, judge, score):
            heard = await stt.transcribe(Audio.from_samples([0.5] * 800, 8000))
            score.expect("accuracy", bool(await judge.ask("Does it agree?", reply=heard, expected="indeed")))
        """,
    )
    run = project.pytest("--model=oracle", "--stt=parrot:words", "--judge=parrot:verdict")
    assert run.means == {"accuracy": 1}, run
    assert take_events(project)[:3] == ["load", "load", "connect"]


def test_a_failure_to_close_is_a_note_and_costs_no_score(project):
    project.write("parrot.py", PARROT.replace('log("disconnect")', 'raise OSError("broken pipe")'))
    run = project.pytest(MODEL)
    assert run.means == {"accuracy": 1}
    assert "could not be closed, which changes no reply: OSError: broken pipe" in run.out


def test_what_cannot_be_loaded_is_tried_once(project):
    project.write("parrot.py", PARROT.replace('log("load")', 'log("load"); raise Denied("no weights")'))
    run = project.pytest(MODEL)
    assert run.code == 2
    assert "no weights" in run.out
    assert take_events(project).count("load") == 1
