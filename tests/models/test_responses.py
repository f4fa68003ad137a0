"""`--api=responses`: what is sent, and what is made of each kind of reply."""

import base64
import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.faults import Rejected, Transient
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.messages import Question, first_messages
from pytest_mmeval.models.protocols.responses import Responses
from pytest_mmeval.models.providers import PROVIDERS
from support import quiz
from support.media import clip, picture, wav
from support.responses import checked_request, failed, function_call, message, reasoning, response
from support.server import failure

HELLO = Question(first_messages(["Hello"]))
TALK = '''
    from pytest_mmeval import benchmark

    def add(a: int, b: int = 1):
        """Adds."""
        return a + b

    @benchmark("talk", data=[{"id": "one", "answer": "Because."}])
    async def test_talk(sample, model, score):
        first = await model.ask("Sum?", examples=[("One?", "1")], tools=[add])
        second = await model.ask("Why?", after=first)
        score.expect_equal("accuracy", second.text, sample["answer"])
'''


def protocol(**params):
    return Responses(RemoteServer("model", "u", "K", "m"), PROVIDERS["openai"], params)


def turn_of(body, **params):
    return protocol(**params).turn(protocol(**params).read(body)[0])


def test_pictures_and_clips_are_sent_in_order_and_nothing_is_stored(project, serve):
    files = {"a.wav": wav(), "b.mp3": clip("MP3"), "c.png": picture()}
    for name, content in files.items():
        project.write(name, content)
    project.write(
        "test_media.py",
        """
        from pytest_mmeval import benchmark

        ROWS = [{"clips": ["a.wav", "b.mp3"], "photo": "c.png", "answer": "yes"}]

        @benchmark("media", data=ROWS, audio="clips", image="photo")
        async def test_media(sample, model, score):
            score.expect_equal("accuracy", (await model.ask(*sample.clips, sample.image, "Well?")).text, "yes")
        """,
    )
    # Without a count, the two clips bring no control requests.
    server = serve(lambda request: response(reasoning(), "yes", input_tokens=0))
    # By a bare name, so through the SDK.
    hosted = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "k"}
    run = project.pytest("--model=m", "--api=responses", "--system=Be brief.", "--judge=rules", env=hosted)

    assert run.means == {"accuracy": 1}
    (request,) = server.requests
    assert request.path == "/v1/responses"
    sent = checked_request(request)
    assert sent["store"] is False
    assert sent["include"] == ["reasoning.encrypted_content"]
    system, user = sent["input"]
    assert system == {"type": "message", "role": "system", "content": "Be brief."}
    *media, text = user["content"]
    urls = [part.get("audio_url") or part["image_url"] for part in media]
    assert [url.split(";")[0] for url in urls] == ["data:audio/wav", "data:audio/mpeg", "data:image/png"]
    assert [base64.b64decode(url.split(",")[1]) for url in urls] == list(files.values())
    assert text == {"type": "input_text", "text": "Well?"}
    assert run.records[0]["usage"]["model"]["output_tokens"] == 5


def test_reasoning_goes_back_with_tool_results_and_in_later_turns_even_after_a_resume(project, serve):
    project.write("test_talk.py", TALK)
    calls = [function_call("add", {"a": 2}), function_call("add", "{oops", "call_2")]
    first = [reasoning("Zmlyc3Q" * 60), message("Adding.", phase="commentary"), *calls]
    second = [reasoning("c2Vjb25k" * 60), message("3", phase="final_answer")]
    replies = iter([response(*first), response(*second), failure(400), response("Because.")])
    server = serve(lambda request: next(replies))
    args = [f"--model={server.spec}", "--api=responses"]
    broken = project.pytest(*args)
    assert broken.outcomes == {"one": "error"}
    assert project.pytest(*args, "--resume", f"--out={broken.folder}").code == 0
    assert broken.outcomes == {"one": "passed"}

    opening, _, before, after = map(checked_request, server.requests)
    assert [(tool["name"], tool["description"], tool["strict"]) for tool in opening["tools"]] == [
        ("add", "Adds.", False)
    ]
    assert after == before
    assert [item["content"] for item in after["input"][:3]] == ["One?", "1", "Sum?"]
    assert after["input"][3:7] == [*first[:3], calls[1] | {"arguments": "{}"}]
    assert after["input"][7] == {"type": "function_call_output", "call_id": "call_1", "output": "3"}
    assert "not valid JSON" in after["input"][8]["output"]
    assert after["input"][9:] == [*second, {"type": "message", "role": "user", "content": "Why?"}]


def test_reasoning_that_is_only_an_id_stays_behind_with_the_ids_that_lean_on_it():
    turn = turn_of(response(reasoning(None), "Adding.", function_call("add", {})))
    assert protocol().request(HELLO.followed_by([turn.tool_message]), {}).fields["input"][1:] == [
        {"type": "message", "role": "assistant", "content": "Adding."},
        {"type": "function_call", "call_id": "call_1", "name": "add", "arguments": "{}"},
    ]


def test_the_judge_has_a_protocol_of_its_own(project, serve):
    body = 'await judge.ask("Same?", reply=reply, expected="yes")'
    test = quiz.TEST.replace("model, score", "model, judge, score")
    quiz.add(project, 1, test.replace('_equal("accuracy", reply.text, sample["answer"])', f'("accuracy", {body})'))
    verdict = response(reasoning(), '{"reason": "Same.", "correct": true}')
    refusal = failure(404, "This model is only supported in v1/responses and not in v1/chat/completions.")
    model, judge = serve(), serve(lambda request: verdict if request.path == "/v1/responses" else refusal)
    args = [f"--model={model.spec}", f"--judge={judge.spec}"]

    assert "Pass --judge-api=responses" in project.pytest(*args).out
    assert project.pytest(*args, "--judge-api=responses").means == {"accuracy": 1}
    assert checked_request(judge.requests[-1])["store"] is False
    assert {request.path for request in model.requests} == {"/v1/chat/completions"}


def test_when_chat_refuses_tools_the_same_command_works_with_the_option_that_is_named(project, serve):
    project.write("test_talk.py", TALK)
    said = "Function tools with reasoning_effort are not supported for m in /v1/chat/completions."
    server = serve(lambda request: response("Because.") if "input" in request.json else failure(400, said))
    args = [f"--model={server.spec}", "--param=reasoning_effort=low", "--param=max_completion_tokens=50"]
    refused = project.pytest(*args)

    assert refused.code == 2
    assert "Pass --api=responses" in refused.out
    assert project.pytest(*args, "--api=responses").means == {"accuracy": 1}
    sent = checked_request(server.requests[-1])
    assert sent["reasoning"] == {"effort": "low"}
    assert sent["max_output_tokens"] == 50


def test_a_parameter_may_turn_store_on_or_drop_a_field():
    fields = protocol(store=True, include=None).request(HELLO, {}).fields
    assert fields["store"] is True
    assert "include" not in fields


@pytest.mark.parametrize("name", ["input", "background", "conversation", "previous_response_id"])
def test_parameters_that_would_spoil_the_samples_are_refused(name):
    with pytest.raises(SetupError, match=f"--param cannot set '{name}'"):
        protocol(**{name: "x"})


ENDINGS = {
    "answer": (lambda: response(reasoning(), "A"), "A", "stop"),
    "blank": (lambda: response(""), "", "stop"),
    "two messages": (lambda: response("A", "B"), "A\n\nB", "stop"),
    "commentary first": (lambda: response(message("B?", phase="commentary"), "A"), "A", "stop"),
    "commentary alone": (lambda: response(message("B?", phase="commentary")), "B?", "only_reasoning"),
    "reasoning alone": (lambda: response(reasoning()), "Thinking.", "only_reasoning"),
    "limit": (lambda: response("A", status="incomplete", reason="max_output_tokens"), "A", "cut_off"),
    "limit in thought": (lambda: response(reasoning(), status="incomplete", reason="max_output_tokens"), "", "cut_off"),
    "limit in a call": (
        lambda: response(function_call("add", "{"), status="incomplete", reason="max_messages"),
        "",
        "cut_off",
    ),
    "filter": (lambda: response("A", status="incomplete", reason="content_filter"), "A", "refused"),
    "refusal": (lambda: response(message("No.", refusal=True)), "No.", "refused"),
    "policy": (lambda: failed("bio_policy"), "u refused (bio_policy): no", "refused"),
    "flagged": (
        lambda: failed("invalid_prompt", "The prompt was flagged"),
        "u answered 400: The prompt was flagged",
        "refused",
    ),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_what_the_model_did(name):
    make, text, finish = ENDINGS[name]
    turn = turn_of(make())
    assert turn.finish == finish
    assert turn.text == text
    assert turn.tool_message is None


def test_a_reply_that_fills_the_token_limit_is_cut_off_whatever_its_status():
    assert turn_of(response("A"), max_tokens=5).finish == "cut_off"
    assert turn_of(response("A"), max_tokens=6).finish == "stop"
    # That server ignored the limit.
    assert turn_of(response("A"), max_tokens=4).finish == "stop"


def test_an_unknown_status_is_named():
    assert turn_of(response("A") | {"status": "done"}).unknown_reason == "done"


def test_a_nameless_call_that_was_billed_is_the_models():
    assert turn_of(response(function_call("", {}))).finish == "bad_tool_call"


FAULTS = {
    **{
        status: (lambda status=status: response("A", status=status), Transient)
        for status in ("failed", "cancelled", "queued", "in_progress", "incomplete")
    },
    "deadline": (lambda: response("A", status="incomplete", reason="reasoning_deadline_exceeded"), Transient),
    "unfinished message": (lambda: response(message("A", status="incomplete")), Transient),
    "no items": (lambda: response(usage=None), Transient),
    "no output": (lambda: {"status": "completed"}, Transient),
    "nameless call": (lambda: response(function_call("", {}), usage=None), Transient),
    "server error": (lambda: failed("server_error") | {"output": [message("A")]}, Transient),
    "rate limit": (lambda: failed("rate_limit_exceeded"), Transient),
    "bad picture": (lambda: failed("image_parse_error"), Rejected),
    "bad prompt": (lambda: failed("invalid_prompt"), Rejected),
    "no credit": (lambda: {"error": {"code": "insufficient_quota"}}, SetupError),
}


@pytest.mark.parametrize("name", FAULTS)
def test_what_is_not_the_models_fault_is_no_reply(name):
    make, kind = FAULTS[name]
    with pytest.raises(kind):
        turn_of(make())


NAMES = st.sampled_from(["type", "content", "text", "refusal", "summary", "name", "status", "code", "reason", "phase"])
WORDS = st.sampled_from(
    ["message", "reasoning", "function_call", "completed", "incomplete", "bio_policy", "", "\ud800"]
)
JUNK = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner),
    max_leaves=5,
)
ITEMS = st.lists(
    st.builds(lambda kind, rest: rest | {"type": kind}, WORDS, st.dictionaries(NAMES, JUNK, max_size=3)), max_size=3
)


@given(st.fixed_dictionaries({"output": ITEMS, "status": WORDS}, optional={"error": JUNK, "incomplete_details": JUNK}))
def test_any_body_is_a_reply_or_a_fault(body):
    with contextlib.suppress(Transient, Rejected):
        kept, _ = protocol().read(body)
        assert protocol().turn(json.loads(json.dumps(kept))).text.encode() == kept["text"].encode()
