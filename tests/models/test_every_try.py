"""A reply that was finished and billed is the model's, and every try is recorded, counted and priced."""

import itertools
import json
from collections import Counter

import pytest

from pytest_mmeval import Audio, SampleError, Service
from support import chat, quiz, responses
from support.asking import Asking
from support.media import wav
from support.server import DROP, Response, Stream, completion, failure, tool_calls

# Each reply of the loopback server then costs $1.
PRICE = "--price=input=10000"
EMPTY_WAV, AS_WAV = wav(seconds=0), {"Content-Type": "audio/wav"}


def first_tries(reply, which=lambda number: True):
    """Gives `reply` to the first request of some samples, and "yes" to all others."""
    asked = Counter()

    def respond(request):
        number = quiz.number_of(request)
        asked[number] += 1
        return reply if asked[number] == 1 and which(number) else "yes"

    return respond


def used(run, *names, role="model"):
    return tuple(run.run["usage"][role].get(name, 0) for name in names)


def test_an_empty_reply_that_was_billed_is_a_miss(project, serve):
    quiz.add(project, 8)
    server = serve(first_tries(completion(None), lambda number: number % 2))
    run = project.pytest(f"--model={server.spec}")
    assert run.means == {"accuracy": 0.5}
    assert run.result["misses"] == {"empty": 4}
    assert len(server.requests) == 8


@pytest.mark.parametrize(
    ("api", "stream", "reply"),
    [
        ("speech", False, lambda: Response(EMPTY_WAV, headers=AS_WAV)),
        ("speech", True, lambda: Stream([EMPTY_WAV[:40] + b"\xff" * 4], headers=AS_WAV)),
        ("chat", False, lambda: chat.spoken("yes", EMPTY_WAV)),
        ("chat", False, lambda: chat.spoken("yes", b"")),
        ("chat", False, lambda: chat.whole(None)),
        ("chat", True, lambda: chat.streamed_speech("yes", b"")),
    ],
)
def test_a_voice_that_says_nothing_is_silent_and_is_not_asked_again(serve, api, stream, reply):
    server = serve(lambda request: reply())
    first = Asking(server.spec, api=api, stream=stream)
    spoken = first(lambda model: model.speak("yes"))
    assert (spoken.finish, spoken.audio) == ("silent", None)
    assert Asking(server.spec, api=api, stream=stream, reuse=first)(lambda model: model.speak("yes")) == spoken
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("api", "reply"),
    [("chat", completion(None)), ("transcription", {"text": None, "usage": {"type": "duration", "seconds": 1}})],
)
def test_nothing_heard_is_a_transcript(serve, api, reply):
    server = serve(lambda request: reply)
    heard = Asking(server.spec, api=api)(lambda model: model.transcribe(Audio(wav())))
    assert (heard.text, heard.finish, len(server.requests)) == ("", "stop", 1)


def test_a_recogniser_that_refuses_is_an_error_and_a_later_run_asks_again(serve):
    stt = serve(lambda request: failure(400, "data_inspection_failed"))
    run = Asking(serve().spec, stt=stt.spec)
    with pytest.raises(SampleError, match=r"no transcript \(refused\)"):
        run(lambda model: model.ask(Audio(wav()), "q"))
    assert [line["usable"] for line in run.journal] == [False]


def ended(*reasons):
    endings = [{"choices": [{"delta": {}, "finish_reason": reason}]} for reason in reasons]
    return Stream([chat.chunk(content="yes"), *endings, *chat.closing()])


def with_status(*items, **fields):
    return responses.response(*items) | fields


def as_last_event(body):
    return Stream([{"type": "response.completed", "response": body}])


def calling_a_tool(reason):
    body = tool_calls(("len", {}))
    body["choices"][0]["finish_reason"] = reason
    return body


UNKNOWN = "guardrail_intervened"


@pytest.mark.parametrize(
    ("api", "stream", "reply"),
    [
        *((api, False, lambda: completion("yes", UNKNOWN)) for api in ("chat", "hermes", "openclaw")),
        ("chat", False, lambda: completion(None, UNKNOWN)),
        ("chat", False, lambda: calling_a_tool(UNKNOWN)),
        ("chat", True, lambda: ended(UNKNOWN, "stop")),
        ("chat", True, lambda: ended("end_turn", UNKNOWN)),
        ("responses", False, lambda: with_status("yes", status=UNKNOWN)),
        ("responses", False, lambda: with_status(responses.function_call("len", {}), status=UNKNOWN)),
        ("responses", False, lambda: with_status("y", status="incomplete", incomplete_details={"reason": UNKNOWN})),
        ("responses", True, lambda: as_last_event(with_status("yes", status=UNKNOWN))),
    ],
)
def test_an_unknown_finish_is_a_doubt_also_on_replay(serve, api, stream, reply):
    server = serve(lambda request: reply())
    first = Asking(server.spec, api=api, stream=stream)
    first(lambda model: model.ask("q"))
    second = Asking(server.spec, api=api, stream=stream, reuse=first, offline=True)
    second(lambda model: model.ask("q"))
    assert UNKNOWN in first.doubts["unknown-finish"]
    assert second.doubts == first.doubts
    assert len(server.requests) == 1


def test_the_summary_counts_what_the_server_saw_and_prices_what_it_billed(project, serve, workers):
    quiz.add(project, 4)
    scripts = {
        0: iter([completion("y", "abort")]),
        1: iter([failure(500), DROP]),
        2: itertools.repeat(failure(500)),
        3: iter([failure(400, "too long")]),
    }
    server = serve(lambda request: next(scripts[quiz.number_of(request)], "yes"))
    run = project.pytest(f"--model={server.spec}", "--retries=2", PRICE, *workers)

    assert len(server.requests) == 9
    assert "model: 9 calls (7 failed), 300 tokens in" in run.out
    assert "cost: $3.0000, and whatever was billed for 1 failed call without counts" in run.out
    assert [run.by_id[f"q{number}"]["usage"]["model"]["calls"] for number in range(4)] == [2, 3, 3, 1]
    (failed,) = run.by_id["q0"]["failed_tries"]
    assert "broke off its reply" in failed["fault"]
    assert len((run.folder / "journal.jsonl").read_bytes().splitlines()) == 9


def test_a_price_for_a_call_is_not_charged_for_one_that_was_turned_away(project, serve):
    quiz.add(project, 1)
    script = iter([failure(429), completion("y", "abort")])
    run = project.pytest(f"--model={serve(lambda request: next(script, 'yes')).spec}", "--price=call=1")
    assert run.run["cost"]["total"] == 2


def test_a_stream_that_breaks_off_is_billed_what_it_had_counted(serve):
    script = iter([Stream([chat.chunk(content="y"), chat.closing()[0], {"error": {"message": "overloaded"}}])])
    run = Asking(serve(lambda request: next(script, chat.streamed("yes"))).spec, stream=True)
    run(lambda model: model.ask("q"))
    assert run.sample.usage["model"]["input_tokens"] == 200


def test_the_limit_on_cost_counts_failed_tries(project, serve):
    quiz.add(project, 10)
    server = serve(lambda request: completion("y", "abort"))
    run = project.pytest(f"--model={server.spec}", PRICE, "--max-cost=3", "--concurrency=1")
    assert "--max-cost=3 is reached" in run.out
    assert run.run["cost"]["spent"] == len(server.requests) == 3


def test_counts_stay_right_through_resume_and_reuse(project, serve, workers):
    quiz.add(project, 4)
    server = serve(first_tries(completion("y", "abort"), lambda number: number < 2))
    options = [f"--model={server.spec}", "--retries=0", PRICE, *workers]
    assert used(project.pytest(*options, "--out=out"), "calls", "failed") == (4, 2)

    resumed = project.pytest(*options, "--out=out", "--resume")
    assert used(resumed, "calls", "failed", "reused") == (len(server.requests), 2, 2)
    assert (resumed.run["cost"]["total"], resumed.run["cost"]["spent"]) == (6, 2)
    assert [len(resumed.by_id[f"q{number}"]["failed_tries"]) for number in range(4)] == [1, 1, 0, 0]
    assert sum(record["usage"]["model"]["calls"] for record in resumed.records) == 6

    reused = project.pytest(*options, "--reuse=out", "--offline")
    assert used(reused, "calls", "failed", "reused") == (4, 0, 4)


def test_merged_shards_count_every_try(project, serve):
    quiz.add(project, 4)
    server = serve(first_tries(completion("y", "abort")))
    for index in (1, 2):
        project.pytest(f"--model={server.spec}", PRICE, f"--shard={index}/2", f"--out=shard{index}")
    merged = project.mmeval("merge", "shard1", "shard2", "--out=merged")
    assert "model: 8 calls (4 failed)" in merged.out
    assert "cost: $8.0000" in merged.out
    assert len((project.path / "merged/journal.jsonl").read_bytes().splitlines()) == len(server.requests) == 8


def test_a_judges_tries_and_control_requests_have_the_judges_price(project, serve):
    body = 'await judge.ask("Right?", reply="yes", media=sample.audio)\n    score.expect("accuracy", True)'
    test = quiz.TEST.replace("model, score", "judge, score").partition("reply = await")[0] + body
    quiz.add(project, 1, test)
    verdict = json.dumps({"reason": "It is.", "correct": True})
    script = iter(["abort"])

    def respond(request):
        usage = {"prompt_tokens": 200 if b"input_audio" in request.raw else 100}
        return completion(verdict, next(script, "stop"), usage=usage)

    server = serve(respond)
    run = project.pytest(f"--model={serve().spec}", f"--judge={server.spec}", "--price=input=1,judge.input=10000")
    assert used(run, "calls", "failed", role="judge") == (2, 1), run
    assert run.run["cost"]["total"] == 2 + 2 + 1


def test_an_agent_that_raises_was_called(project):
    quiz.add(project, 2)
    project.write("agent.py", "def answer(prompt):\n    return {'q0': 'yes'}[prompt]")
    run = project.pytest("--model=py:agent:answer")
    assert used(run, "calls", "failed") == (2, 1)
    assert "KeyError" in run.by_id["q1"]["failed_tries"][0]["fault"]


def test_a_services_tries_count_as_its_tools(serve):
    script = iter([failure(500)])
    service = serve(lambda request: next(script, {"hits": 1}))
    model = serve(lambda request: "yes" if len(request.json["messages"]) > 1 else tool_calls(("search", {})))

    async def search():
        return await Service("search", service.url).post("/search", {})

    run = Asking(model.spec)
    run(lambda model: model.ask("q", tools=[search]))
    assert run.sample.usage["tool"]["calls"] == len(service.requests) == 2
