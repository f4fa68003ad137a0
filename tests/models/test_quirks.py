"""What servers say, and whose fault that is."""

import json
from collections import Counter

import pytest

from pytest_mmeval.models.calls.faults import Denied, ModelFault, Rejected, Transient, TurnedAway
from pytest_mmeval.models.http.complaints import classify
from pytest_mmeval.models.http.quirks import QUIRKS, find_quirk
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.protocols.chat import ChatCompletions
from pytest_mmeval.models.protocols.endings import BROKEN, ENDINGS
from pytest_mmeval.models.protocols.usage import read_tokens
from pytest_mmeval.models.providers import PROVIDERS
from support import quiz
from support.server import Response, completion, failure

MODEL, SERVICE = RemoteServer("model", "u", "K", "m"), RemoteServer("search", "u", "K")
CHAT = ChatCompletions(MODEL, PROVIDERS["openai"], {})
IN_FLIGHT = {"message": "Insufficient credits", "metadata": {"limit_source": "openrouter_in_flight_budget"}}
# For each row of the table: a status, an error, the kind of fault, and what its message says.
SAID = {
    "unparsed tool call": (500, {"message": "error parsing tool call: raw='{'"}, ModelFault, "parsing"),
    "output limit": (400, {"message": "max_tokens or model output limit was reached"}, ModelFault, "limit"),
    "closed account": (403, {"message": "Your account has been flagged and suspended"}, Denied, "account behind K"),
    "bad tool call": (400, {"message": "Tool choice is none, but model called a tool"}, ModelFault, "called a tool"),
    "moderation": (400, {"message": "The response was filtered", "code": "content_filter"}, ModelFault, "filtered"),
    "in-flight budget": (402, IN_FLIGHT, TurnedAway, "402"),
    "budget": (403, {"message": "Key limit exceeded (monthly limit)"}, Denied, "spending limit on K"),
    "payment": (402, {"message": "Payment required"}, Denied, "no credit left"),
    "no credit": (429, {"code": "project_spend_limit_exceeded"}, Denied, "no credit left"),
    "proxy login": (407, {"message": "Proxy Authentication Required"}, Denied, "proxy wants a login"),
    "needs audio": (
        400,
        {"message": "This model requires that either input content or output modality contain audio."},
        Denied,
        "--silence",
    ),
    "no audio extra": (500, {"message": "Please install vllm[audio] for audio support"}, Denied, "start it again"),
    "no chat template": (400, {"message": "you must provide a chat template"}, Denied, "no chat template"),
    "needs Responses": (404, {"message": "This model is only supported in v1/responses"}, Denied, "=responses"),
    "needs a stream": (400, {"message": "This model only support stream mode"}, Denied, "Pass --stream"),
    "no encrypted reasoning": (400, {"message": "Encrypted content is not supported"}, Denied, "include=null"),
    "wrong API": (501, {"message": "The model does not support Chat Completions API"}, Denied, "this API"),
    "no such media": (500, {"message": "audio input is not supported"}, Denied, "--stt=SPEC"),
    "unknown model": (404, {"message": "The model `m` does not exist"}, Denied, "does not know the model"),
    "no key": (401, {"message": "Unauthorized"}, Denied, "key was refused"),
    "bad key": (400, {"message": "API key not valid."}, Denied, "key was refused"),
    "blocked request": (403, {"message": "Request blocked: prompt injection"}, Rejected, "prompt injection"),
    "forbidden": (403, {"message": "Not in your region"}, Rejected, "Not in your region"),
    "wrong address": (404, {"message": "Not Found"}, Denied, "ends in /v1"),
    "wrong service address": (404, {"message": "Not Found"}, Denied, "Check"),
    "bad field": (400, {"message": "Unsupported parameter: 'temperature'"}, Denied, "--param"),
    "too long": (413, {"message": "too large"}, Rejected, "too large"),
    "passing": (429, {"message": "Rate limit reached for model m"}, TurnedAway, "Rate limit"),
}


@pytest.mark.parametrize("quirk", QUIRKS, ids=lambda quirk: quirk.name)
def test_each_quirk(quirk):
    status, error, kind, words = SAID[quirk.name]
    remote = SERVICE if "service" in quirk.name else MODEL
    fault = classify(remote, status, json.dumps({"error": error}), {})
    assert find_quirk(status, json.dumps(error), is_service=remote is SERVICE) is quirk
    assert type(fault) is kind
    assert words in str(fault)


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (400, [{"error": {"message": "API key not valid. Please pass a valid API key."}}], Denied),
        (403, {"error": {"message": "m requires moderation. Your input was flagged"}}, ModelFault),
        (400, {"error": {"message": "This model does not support audio of that length"}}, Rejected),
        (400, {"error": {"message": "Bad", "input": "What is a content policy?"}}, Rejected),
        (400, {"error": {"message": "Invalid prompt: your prompt was flagged as violating our policy"}}, ModelFault),
        (403, {"error": {"message": "Your account was suspended for violating our content policy"}}, Denied),
        (403, {"error": {"message": "Flagged for unusual activity"}}, Rejected),
        (400, {"error": {"message": "Invalid value: 'Should this be flagged?'"}}, Rejected),
        (400, {"error": {"message": "Unknown parameter: 'content_filter'"}}, Denied),
        (400, {"error": {"message": "The contents are not filtered", "code": "content_filter_error"}}, Rejected),
    ],
)
def test_other_complaints(status, body, kind):
    assert type(classify(MODEL, status, json.dumps(body), {})) is kind


def test_words_that_an_error_quotes_from_the_prompt_decide_nothing(project, serve):
    prompts = ["Hello", "My post's content was flagged", "tool_use_failed?", "An invalid API key", "No such model"]
    quiz.add(project, len(prompts))
    project.write("quiz.jsonl", [row | {"question": text} for row, text in zip(quiz.rows(5), prompts, strict=True)])
    server = serve(lambda request: "yes" if request.text == "Hello" else failure(400, f"Cannot parse {request.text!r}"))
    assert list(project.pytest(f"--model={server.spec}").outcomes.values()) == ["passed", *["error"] * 4]


def test_the_cause_that_a_router_passes_on_is_kept():
    error = {"message": "Provider returned error", "metadata": {"raw": json.dumps({"error": {"message": "odd clip"}})}}
    assert "Provider returned error: odd clip" in str(classify(MODEL, 400, json.dumps({"error": error}), {}))


def test_a_wait_in_the_body_is_read():
    assert classify(MODEL, 429, json.dumps([{"error": {"details": [{"retryDelay": "20s"}]}}]), {}).wait == 20


@pytest.mark.parametrize("reason", [reason for reason in ENDINGS if ENDINGS[reason] != "stop"])
def test_each_ending_that_is_no_answer(reason):
    if ENDINGS[reason] == BROKEN:
        with pytest.raises(Transient, match="broke off"):
            CHAT.read(completion("half", reason))
    else:
        assert CHAT.read(completion("half", reason.upper()))[0]["finish"] == ENDINGS[reason]


def test_misses_are_asked_once_and_broken_replies_again(project, serve):
    replies = [
        completion("yes", "mystery"),
        completion("yes", "repetition"),
        completion(None, "content_filter: PROHIBITED_CONTENT"),
        failure(400, "filtered", code="content_filter"),
        failure(400, "Failed to call a function", code="tool_use_failed"),
        completion(None, reasoning_content="Hmm"),
        completion("yes", "timeout"),
        completion(None, "tool_calls") | {"usage": None},
    ]
    quiz.add(project, len(replies))
    server = serve(lambda request: replies[quiz.number_of(request)])
    run = project.pytest(f"--model={server.spec}", "--retries=1")

    assert list(run.outcomes.values()) == ["passed", *["missed"] * 5, "error", "error"], run
    assert run.result["misses"] == {"cut_off": 1, "refused": 2, "bad_tool_call": 1, "only_reasoning": 1}
    assert Counter(map(quiz.number_of, server.requests)) == {**dict.fromkeys(range(6), 1), 6: 2, 7: 2}
    assert "unknown reason 'mystery'" in run.out


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"prompt_tokens": 100, "completion_tokens": 4, "total_tokens": 2448}, {"output_tokens": 2348}),
        ({"input_tokens": 14, "input_token_details": {"audio_tokens": 10}}, {"audio_tokens": 10}),
        ({"type": "duration", "seconds": 9}, {"audio_seconds": 9}),
        ({"completion_tokens": 9, "completion_tokens_details": {"audio_tokens": 7}}, {"output_audio_tokens": 7}),
        ({"prompt_tokens": 9, "prompt_tokens_details": {"multimodal_tokens": {"image": 5}}}, {"image_tokens": 5}),
    ],
)
def test_usage_is_read(usage, expected):
    assert read_tokens({"usage": usage}).items() >= expected.items()


def test_thinking_and_minutes_are_priced(project, serve):
    quiz.add(project, 2)
    model = serve(
        lambda r: completion("yes", usage={"prompt_tokens": 100, "completion_tokens": 4, "total_tokens": 1100})
    )
    stt = serve(lambda request: {"text": "hello", "usage": {"type": "duration", "seconds": 30}})
    run = project.pytest(f"--model={model.spec}", f"--stt={stt.spec}", "--price=input=0,output=1000,stt.minute=3")
    assert run.run["cost"]["total"] == pytest.approx(2 * (1 + 1.5))


@pytest.mark.parametrize(
    ("response", "said", "most"),
    [(failure(400, "something odd"), "each of the first 10", 40), (failure(429), "turned away every request", 60)],
    ids=["400", "429"],
)
def test_a_server_that_takes_nothing_stops_the_run(project, serve, response, said, most):
    quiz.add(project, 300)
    server = serve(lambda request: response)
    run = project.pytest(f"--model={server.spec}", "--retries=1", "--concurrency=4")
    assert run.code == 2, run
    assert run.out.count(said) == 1, run
    assert len(server.requests) <= most


def test_one_blocked_request_is_one_samples_error(project, serve):
    quiz.add(project, 4)
    server = serve(lambda request: "yes" if quiz.number_of(request) else failure(403, "Request blocked by a guardrail"))
    assert list(project.pytest(f"--model={server.spec}").outcomes.values()) == ["error", *["passed"] * 3]


def test_silence_serves_a_model_that_needs_audio(project, serve):
    quiz.add(project, 2)
    server = serve(lambda request: "yes" if request.media else failure(400, SAID["needs audio"][1]["message"]))
    assert "pass --silence" in project.pytest(f"--model={server.spec}", "--blind").out

    server.requests.clear()
    run = project.pytest(f"--model={server.spec}", "--silence")
    assert run.code == 0, run
    assert {request.media[0][44:] for request in server.requests} == {bytes(32_000)}


def test_a_huge_reply_is_an_error_at_once(project, serve):
    quiz.add(project, 2)
    server = serve(lambda request: Response(b" " * (17 << 20)) if quiz.number_of(request) else "yes")
    run = project.pytest(f"--model={server.spec}")
    assert "16 MiB" in run.by_id["q1"]["message"]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("url", "env", "advice", "code"),
    [
        ("http://127.0.0.1:9/openai/deployments/m?api-version=2024-10-21", {}, "/openai/v1", 4),
        ("http://127.0.0.1:9/v1", {"ALL_PROXY": "socks5://127.0.0.1:9"}, "socks5", 2),
    ],
)
def test_an_address_that_cannot_work_is_explained(project, url, env, advice, code):
    quiz.add(project, 1)
    run = project.pytest(f"--model=m@{url}", env=env)
    assert run.code == code
    assert advice in run.out, run
