"""Each guarantee on faults, resuming and reuse, for every protocol in `support/protocols.py`."""

import itertools
import os
import signal
import threading
import time

import pytest

from pytest_mmeval import Audio, SampleError, SetupError
from pytest_mmeval.models.calls import retries
from support.asking import Asking
from support.media import wav
from support.protocols import PROTOCOLS
from support.server import DROP, Response, Stream, closed_port, failure

PASSING = {
    "500": failure(500),
    "429": failure(429, headers={"Retry-After": "0"}),
    "dropped": DROP,
    "web page": Response(b"<html>Bad gateway</html>", headers={"Content-Type": "text/html"}),
    "nothing": Response(b""),
    "error inside": {"error": {"message": "overloaded"}},
}
BENCHMARK = """
from pytest_mmeval import Audio, benchmark

@benchmark("quiz", data=[{{"id": f"q{{number}}", "answer": "yes"}} for number in range(6)])
async def test_quiz(sample, model, score):
    clip = Audio.from_samples([int(sample.id[1:]) / 10] * 99, 8000)
    reply = await model.{call}(clip if "{call}" == "transcribe" else sample.id)
    score.expect("accuracy", reply.audio.seconds > 0 if "{call}" == "speak" else reply.text == "yes")
"""


class Served:
    """A server in one protocol. Its questions get the `scripted` replies in turn, and after those the answer."""

    def __init__(self, protocol, serve):
        self.protocol, self.scripted = protocol, iter(())
        self.server = serve(self._respond)

    def _respond(self, request):
        reply = next(self.scripted, None) if self.protocol.is_question(request) else None
        reply = reply() if callable(reply) else reply
        return self.protocol.answer(request) if reply is None else reply

    @property
    def questions(self):
        return sum(map(self.protocol.is_question, self.server.requests))

    def run(self, spec=None, **options):
        return Asking(spec or self.server.spec, api=self.protocol.api, stream=self.protocol.stream, **options)

    def ask(self, model, seed=0):
        call = self.protocol.call
        return getattr(model, call)(Audio(wav(seed)) if call == "transcribe" else f"q{seed}")

    def is_answer(self, reply):
        return reply.audio.seconds == 0.05 if self.protocol.call == "speak" else reply.text == "yes"


@pytest.fixture(params=PROTOCOLS)
def served(request, serve, monkeypatch):
    monkeypatch.setattr(retries, "_FIRST_PAUSE", 0.001)
    return Served(PROTOCOLS[request.param], serve)


def each(kind):
    cases = [(name, case) for name, protocol in PROTOCOLS.items() for case in getattr(protocol, kind)]
    return pytest.mark.parametrize(("served", "case"), cases, indirect=["served"])


@pytest.fixture(params=["direct", "sdk"])
def spec(request, served, monkeypatch):
    """A bare name goes through the SDK, here to the loopback server."""
    if request.param == "sdk" and served.protocol.is_agent:
        pytest.skip("an agent is reached only at NAME@URL")
    monkeypatch.setenv("OPENAI_BASE_URL", served.server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-loopback-key")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return served.server.spec if request.param == "direct" else "m"


def test_a_request_fits_the_sdk_and_its_reply_is_read_and_counted(served, spec):
    run = served.run(spec)
    assert served.is_answer(run(served.ask))
    assert (run.notes, run.doubts) == ([], {})
    assert run.sample.usage["model"]["calls"] == 1
    assert bool(run.sample.usage["model"]["output_tokens"]) == served.protocol.counts_tokens
    assert bool(run.sample.times.firsts) == served.protocol.stream
    for request in served.server.requests:
        served.protocol.check(request)


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_tried_again(served, fault):
    served.scripted = iter([PASSING[fault]])
    run = served.run()
    assert served.is_answer(run(served.ask))
    assert served.questions == 2
    assert [line["usable"] for line in run.journal] == [False, True]
    assert (run.sample.usage["model"]["calls"], run.sample.usage["model"]["failed"]) == (2, 1)


@each("broken")
def test_a_broken_reply_is_tried_again_and_leaves_nothing_in_the_next(served, case, spec):
    served.scripted = iter([served.protocol.broken[case]])
    assert served.is_answer(served.run(spec)(served.ask))
    assert served.questions == 2


@each("broken")
def test_a_reply_that_stays_broken_is_an_error_whose_tries_are_counted(served, case):
    served.scripted = itertools.repeat(served.protocol.broken[case])
    run = served.run()
    with pytest.raises(SampleError, match="asked 2 times"):
        run(served.ask)
    assert [(line["reply"], line["usable"]) for line in run.journal] == [(None, False)] * 2
    assert [each["fault"] for each in run.sample.failed_tries] == [line["fault"] for line in run.journal]


@each("misses")
def test_a_miss_is_no_answer_and_is_never_asked_again(served, case):
    served.scripted = iter([served.protocol.misses[case]])
    first = served.run()
    reply = first(served.ask)
    assert first.sample.unfinished == case
    assert reply.finish == ("stop" if case == "empty" else case)
    assert reply.text == ""
    assert reply.audio is None
    assert served.run(reuse=first)(served.ask) == reply
    assert served.questions == 1


@pytest.mark.parametrize(
    ("status", "words", "finish"),
    [
        (500, "error parsing tool call: raw='invalid api key', err=unexpected end of JSON input", "bad_tool_call"),
        (500, "The model produced output that does not match the expected peg-native format", "bad_tool_call"),
        (500, "Failed to parse tool call arguments as JSON: parse error", "bad_tool_call"),
        (400, "Could not finish the message because max_tokens or model output limit was reached.", "cut_off"),
        (400, "Invalid prompt: we've limited access to this content for safety reasons.", "refused"),
        (400, "Output blocked by content filtering policy", "refused"),
        (400, "data_inspection_failed", "refused"),
    ],
)
def test_a_miss_that_comes_as_an_error_is_asked_once(served, status, words, finish):
    served.scripted = iter([failure(status, words)])
    first = served.run()
    assert first(served.ask).finish == finish
    assert served.run(reuse=first)(served.ask).finish == finish
    assert served.questions == 1


def test_a_reply_that_stalls_is_an_error(served, spec):
    over = threading.Event()

    def stalling(request):
        answer = served.protocol.answer(request)
        if not served.protocol.is_question(request):
            return answer
        if not isinstance(answer, Stream):
            return over.wait(30) and answer
        stall = (DROP for _ in [0] if over.wait(30))
        return Stream(itertools.chain(answer.body[: len(answer.body) // 2], stall), headers=answer.headers)

    served.server.respond = stalling
    with pytest.raises(SampleError, match="--request-timeout"):
        served.run(spec, timeout=0.1, retries=0)(served.ask)
    over.set()


def test_a_rejected_request_is_that_samples_error_and_is_not_tried_again(served):
    served.scripted = iter([None, failure(400, "the context length is exceeded")])
    run = served.run()
    replies = run(served.ask, samples=3)
    assert sum(isinstance(reply, SampleError) for reply in replies) == 1
    assert served.questions == 3
    assert run.halts == []


def test_a_refused_key_stops_the_run_after_one_request(served):
    served.scripted = itertools.repeat(failure(401))
    run = served.run()
    run(served.ask, samples=8)
    assert "The key was refused" in run.halts[0]
    assert served.questions == len(run.journal) == 1


def test_a_server_that_is_not_there_stops_the_run(served):
    run = served.run(f"m@http://127.0.0.1:{closed_port()}/v1")
    with pytest.raises(SetupError, match="Is the server running"):
        run(served.ask)
    assert run.journal == []


def test_a_failed_try_is_no_part_of_the_time(served):
    served.scripted = iter([lambda: time.sleep(0.1) or failure(500)])
    start = time.perf_counter()
    reply = served.run()(served.ask)
    assert max(reply.seconds, reply.first_token or 0, reply.first_audio or 0) <= time.perf_counter() - start - 0.1


def test_a_reused_reply_is_the_same_and_says_whose_times_it_has(served):
    first = served.run()
    before = first(served.ask)
    second = served.run(reuse=first, offline=True)
    assert served.is_answer(after := second(served.ask))
    assert served.questions == 1
    assert after == before
    assert after.seconds == before.seconds
    assert second.sample.times.firsts == first.sample.times.firsts
    assert second.sample.tallies["reused_replies"] == 1
    assert first.sample.tallies["reused_replies"] == 0


@pytest.mark.parametrize("change", ["question", "parameter", "model"])
def test_a_reply_is_not_reused_for_another_request(served, change):
    if change == "parameter" and not served.protocol.takes_params:
        pytest.skip("it refuses every --param")
    first = served.run()
    first(served.ask)
    spec = f"other@{served.server.url}" if change == "model" else None
    second = served.run(spec, params={"seed": 1} if change == "parameter" else {}, reuse=first, offline=True)
    with pytest.raises(SampleError, match="no earlier reply"):
        second(lambda model: served.ask(model, change == "question"))


def test_a_killed_run_resumes_and_pays_again_only_for_what_was_in_flight(served, project):
    stuck, over = threading.Event(), threading.Event()
    served.scripted = iter([None, None, None, lambda: stuck.set() or (over.wait(60) and DROP)])
    project.write("test_quiz.py", BENCHMARK.format(call=served.protocol.call))
    args = [f"--model={served.server.spec}", f"--api={served.protocol.api}", "--concurrency=1", "--out=out"]
    args += ["--stream"] * served.protocol.stream
    project.pytest(*args, meanwhile=lambda group: stuck.wait(60) and os.killpg(group, signal.SIGKILL))
    over.set()
    run = project.pytest(*args, "--resume")

    assert run.means == {"accuracy": 1}, run
    assert len(run.records) == 6
    assert served.questions == 6 + 1
    assert "earlier run" not in run.out
