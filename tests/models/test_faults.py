"""What goes wrong between us and a server, and what it may cost."""

import json
import random
import threading
import time
from collections import Counter

import pytest

from pytest_mmeval import SampleError, SetupError
from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.http.complaints import classify, retry_after
from pytest_mmeval.models.http.remote_server import RemoteServer
from support import quiz
from support.media import clip, wav
from support.server import DROP, Response, closed_port, completion, failure

KEY = "sk-very-secret-key"
FATAL = {
    "key": (failure(401, f"Incorrect API key provided: {KEY}"), "Set MMEVAL_API_KEY"),
    "model": (failure(404, "The model `m` does not exist", code="model_not_found"), "does not know the model 'm'"),
    "credit": (failure(429, "You exceeded your quota", type="insufficient_quota"), "no credit left"),
    "media": (failure(500, "audio input is not supported - hint: provide the mmproj"), "--stt=SPEC"),
}
PASSING = {
    "429": failure(429, headers={"Retry-After": "0"}),
    "500": Response(b"Internal Server Error", 500),
    "dropped": DROP,
    "inside 200": {"error": {"message": "upstream failed", "code": 502}},
    "no choices": {"choices": []},
    "null": completion(None) | {"usage": None},
    "html": Response(b"<html>gateway</html>"),
    "time-out": None,
}


def everything_written(run):
    files = [run.junit_path, *(path for path in run.folder.rglob("*") if path.is_file())]
    return run.out + "".join(path.read_text() for path in files)


@pytest.mark.parametrize("fault", [*FATAL, "nothing listening"])
def test_a_fault_that_never_heals_stops_the_run_with_one_message(project, serve, workers, fault):
    quiz.add(project, 100)
    response, advice = FATAL.get(fault, (None, "Is the server running?"))
    server = serve(lambda request: response)
    spec = server.spec if response else f"m@http://127.0.0.1:{closed_port()}/v1"
    run = project.pytest(f"--model={spec}", "--gate=quiz.accuracy>=0.5", *workers, env={"MMEVAL_API_KEY": KEY})

    assert run.code == 2, run
    assert run.out.count(advice) == 1, run
    assert "Traceback" not in run.out, run
    assert len(server.requests) <= max(1, int(workers[1]))
    assert run.run["complete"] is False
    assert run.verdicts == [False]
    assert run.records == []
    assert run.cases["run"] == "error"
    assert KEY not in everything_written(run)


def test_a_missing_key_is_a_usage_error_before_any_call(project, serve, workers):
    quiz.add(project)
    server = serve()
    run = project.pytest("--model=gpt-audio-1.5", *workers, env={"OPENAI_BASE_URL": server.url})
    assert run.code == 4, run
    assert run.out.count("set OPENAI_API_KEY") == 1, run
    assert server.requests == []
    assert not run.folder.exists()


def test_passing_faults_are_retried_and_then_errors_that_are_never_reused(project, serve, workers):
    """Samples 2 to 9 meet one fault each, once; samples 10 to 17 meet it every time."""
    quiz.add(project, 18)
    faults, seen = list(PASSING.values()), Counter()

    def respond(request):
        number = quiz.number_of(request)
        seen[number] += 1
        if number < 2 or (number < 10 and seen[number] > 1):
            return "yes"
        return faults[(number - 2) % 8] or time.sleep(4) or "late"

    server = serve(respond)
    options = [f"--model={server.spec}", "--retries=1", "--request-timeout=2"]
    run = project.pytest(*options, *workers)

    assert run.code == 1
    assert run.outcomes == {f"q{n}": "passed" if n < 10 else "error" for n in range(18)}
    assert run.means == {"accuracy": 1}
    assert run.result["errors"] == 8
    assert seen[11] == 2

    server.requests.clear()
    server.respond = lambda request: "yes"
    assert project.pytest(*options, f"--reuse={run.folder}").code == 0
    assert sorted(map(quiz.number_of, server.requests)) == list(range(10, 18))


def test_at_ten_percent_faults_the_scores_equal_a_clean_runs(project, serve, workers):
    quiz.add(project, 200)
    dice, faults = random.Random(0), [fault for fault in PASSING.values() if fault]
    right = lambda number: number % 3 > 0  # noqa: E731
    server = serve(
        lambda r: dice.choice(faults) if dice.random() < 0.1 else "yes" if right(quiz.number_of(r)) else "no"
    )
    faulty = project.pytest(f"--model={server.spec}", *workers)
    clean = project.pytest(quiz.answers(project, 200, right))

    assert faulty.code == 0, faulty
    assert len(server.requests) > 210
    assert faulty.result["metrics"] == clean.result["metrics"]
    assert faulty.result["slices"] == clean.result["slices"]


def test_retry_after_is_honoured(project, serve):
    quiz.add(project, 1)
    server = serve(lambda request: "yes" if server.requests[1:] else failure(429, headers={"Retry-After": "1"}))
    assert project.pytest(f"--model={server.spec}").code == 0
    assert server.requests[1].time - server.requests[0].time >= 1
    assert retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert retry_after({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}) == 0
    assert retry_after({"retry-after": "soon"}) is None


def test_concurrency_follows_a_small_server_down_and_back_up(project, serve, workers):
    quiz.add(project, 500)
    places, counts = threading.Semaphore(8), Counter()

    def respond(request):
        if counts["served"] >= 250:
            counts["late peak"] = max(counts["late peak"], request.in_flight)
            return time.sleep(0.2) or "yes"
        if not places.acquire(blocking=False):
            counts["refused"] += 1
            return failure(429)
        time.sleep(0.06)
        counts["served"] += 1
        places.release()
        return "yes"

    run = project.pytest(f"--model={serve(respond).spec}", "--concurrency=64", *workers)
    assert run.code == 0, run
    assert run.result["metrics"]["accuracy"]["n"] == 500
    print("refused before 250 were served:", counts["refused"])
    assert 0 < counts["refused"] < (250 + counts["refused"]) / 4
    assert counts["late peak"] > 16


def test_refusals_and_cut_off_replies_are_misses_counted_by_kind(project, serve, workers):
    quiz.add(project, 5)
    replies = [
        completion(None, refusal="I cannot."),
        completion(None, "content_filter"),
        completion("yes", "length"),
        completion(None, "length"),
        "yes",
    ]
    run = project.pytest(f"--model={serve(lambda request: replies[quiz.number_of(request)]).spec}", *workers)
    assert run.code == 0
    assert run.means == {"accuracy": 0.2}
    assert run.result["misses"] == {"cut_off": 2, "refused": 2}
    assert "2 cut off, 2 refused" in run.out


def test_bad_media_is_that_samples_error_and_costs_no_call(project, serve, workers):
    quiz.add(project, 8)
    broken = [b"", b"<html>not found</html>", wav()[:500], wav()[:44], b"OggS" + bytes(200), clip("FLAC")[:60]]
    for number, content in enumerate(broken):
        project.write(f"clips/{number}.wav", content)
    (project.path / "clips/6.wav").unlink()
    server = serve(lambda request: "yes")
    run = project.pytest(f"--model={server.spec}", *workers)

    assert run.code == 1
    assert [request.text for request in server.requests] == ["q7"]
    assert run.result["errors"] == 7
    assert all(f"clips/{number}.wav" in run.by_id[f"q{number}"]["message"] for number in range(7))


def test_neither_keys_nor_base64_are_ever_written(project, serve):
    quiz.add(project, 3, quiz.TEST + "    raise RuntimeError(__import__('os').environ['MMEVAL_API_KEY'])\n")

    def echo(request):
        detail = {
            "detail": f"bad clip {request.parts[0]['input_audio']['data']} from {request.headers['authorization']}"
        }
        return Response(detail, 400) if quiz.number_of(request) else f"your key is {KEY}"

    server = serve(echo)
    run = project.pytest(f"--model={server.spec}", "--showlocals", "--full-trace", env={"MMEVAL_API_KEY": KEY})
    written = everything_written(run)

    assert run.result["errors"] == 3
    assert "bad clip [base64] from Bearer [key]" in written
    assert KEY not in written
    assert not any(request.parts[0]["input_audio"]["data"][60:120] in written for request in server.requests)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("llamacpp_audio_unsupported", SetupError),
        ("transformers_unknown_field", SetupError),
        ("llamacpp_too_long", SampleError),
        ("transformers_too_long", SampleError),
        ("llamacpp_webp", SampleError),
        ("transformers_bad_audio", Transient),
    ],
)
def test_real_servers_errors_are_sorted(reference, name, kind):
    captured = json.loads((reference / "servers" / f"{name}.json").read_text())
    assert isinstance(
        classify(RemoteServer("model", "u", "K", "m"), captured["status"], json.dumps(captured["body"]), {}), kind
    )
