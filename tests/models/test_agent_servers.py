"""`--api=eliza`, `hermes` and `openclaw`: what each is never sent. `test_protocols.py` has their faults."""

import functools
import itertools

import pytest

from pytest_mmeval import Audio, Image, SampleError, SetupError
from pytest_mmeval.models.calls import retries
from support import agents, quiz
from support.asking import Asking
from support.media import picture, wav
from support.protocols import PROTOCOLS
from support.server import failure

AGENTS = ["eliza", "hermes", "openclaw"]
PHOTO = Image(picture())


def add(a: int):
    """Adds."""


def hello(model):
    return model.ask("Hello")


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(retries, "_FIRST_PAUSE", 0.001)


@pytest.mark.parametrize("api", AGENTS)
def test_an_audio_suite_without_a_transcriber_is_a_usage_error(project, serve, api):
    server = serve(PROTOCOLS[api].answer)
    run = project.pytest("--suite=mmau", f"--model={server.spec}", f"--api={api}")
    assert run.code == 4
    assert "cannot hear. Transcribe first with --stt=SPEC" in run.out
    assert server.requests == []


def test_the_transcripts_of_the_selected_rows_do_in_the_place_of_a_transcriber(project, serve):
    quiz.add(project, 2, quiz.TEST.replace("metrics=", "needs_hearing=True, metrics="))
    even, odd = quiz.rows(2)
    project.write("quiz.jsonl", [even | {"transcript": "Say yes."}, odd])
    server = serve(PROTOCOLS["openclaw"].answer)
    args = [f"--model={server.spec}", "--api=openclaw"]
    assert project.pytest(*args).code == 4
    run = project.pytest(*args, "-m", "even")

    assert run.means == {"accuracy": 1}
    assert "floor" in run.out
    (request,) = server.requests
    assert request.text == "Transcript of the audio:\nSay yes.\n\nq0"


@pytest.mark.parametrize("api", AGENTS)
def test_a_clip_goes_through_the_transcriber(serve, api):
    server, stt = serve(PROTOCOLS[api].answer), serve(lambda request: {"text": "Say yes."})
    assert Asking(server.spec, api=api, stt=stt.spec)(lambda model: model.ask(Audio(wav()))).text == "yes"
    assert b"Say yes." in server.requests[-1].raw


REFUSED = [
    *((api, lambda model: model.ask(Audio(wav())), SetupError, "cannot hear") for api in AGENTS),
    *((api, lambda model: model.transcribe(Audio(wav())), SetupError, "cannot serve") for api in AGENTS),
    ("hermes", lambda model: model.ask("Sum?", tools=[add]), SetupError, "ignores the tools"),
    ("hermes", lambda model: model.ask("x" * 65_537), SampleError, "would cut this message"),
    ("eliza", lambda model: model.ask("Sum?", tools=[add]), SetupError, "ignores the tools"),
    ("eliza", lambda model: model.ask(PHOTO, "Who?"), SetupError, "no pictures"),
    ("eliza", lambda model: model.ask("Two?", examples=[("One?", "1")]), SetupError, "examples or earlier turns"),
    ("eliza", lambda model: model.ask("🙂" * 2001), SampleError, "has 4,002"),
    ("openclaw", lambda model: model.ask(PHOTO, "Who?", tools=[add]), SetupError, "once a tool has been used"),
    ("openclaw", lambda model: model.ask(PHOTO, examples=[(PHOTO, "Ada")]), SetupError, "of an example"),
    ("openclaw", lambda model: model.ask(*[PHOTO] * 9), SampleError, "8 pictures at most"),
]


@pytest.mark.parametrize(("api", "body", "kind", "words"), REFUSED)
def test_what_an_agent_would_drop_is_not_sent(serve, api, body, kind, words):
    server = serve(PROTOCOLS[api].answer)
    with pytest.raises(kind, match=words):
        Asking(server.spec, api=api)(body)
    assert server.requests == []


def test_eliza_takes_no_system_prompt(serve):
    run = Asking(serve(agents.eliza).spec, api="eliza")
    run.factory.system = "Be brief."
    with pytest.raises(SetupError, match="takes no --system"):
        run(hello)


@pytest.mark.parametrize(("api", "name"), [("eliza", "seed"), ("hermes", "temperature"), ("openclaw", "user")])
def test_a_parameter_that_would_not_reach_the_model_is_refused(serve, api, name):
    with pytest.raises(SetupError, match=f"--param cannot set '{name}'"):
        Asking(serve().spec, api=api, params={name: 1})(hello)


@pytest.mark.parametrize("api", AGENTS)
def test_a_bare_name_is_refused(serve, monkeypatch, api):
    monkeypatch.setenv("OPENAI_BASE_URL", serve().url)
    with pytest.raises(SetupError, match="at its own server"):
        Asking("m", api=api)(hello)


@pytest.mark.parametrize("api", ["hermes", "openclaw"])
def test_a_picture_is_sent(serve, api):
    server = serve(PROTOCOLS[api].answer)
    Asking(server.spec, api=api)(lambda model: model.ask(PHOTO, "Who?"))
    assert server.requests[0].media == [picture()]


@pytest.mark.parametrize("api", ["hermes", "openclaw"])
def test_what_plain_chat_took_for_an_answer_is_not_reused(serve, api):
    server = serve()
    (chat := Asking(server.spec))(hello)
    with pytest.raises(SampleError, match="no earlier reply"):
        Asking(server.spec, api=api, reuse=chat, offline=True)(hello)


@pytest.mark.parametrize("system", [None, "Be brief."])
def test_equal_prompts_and_retries_hash_to_their_own_hermes_sessions(serve, system):
    replies = itertools.chain([failure(500)], itertools.repeat("yes"))
    server = serve(lambda request: next(replies))
    run = Asking(server.spec, api="hermes")
    run.factory.system = system
    run(lambda model: model.ask("Two?", examples=[("One?", "1")]), samples=3)

    sent = [[message["content"] for message in request.json["messages"]] for request in server.requests]
    assert len({prompt for prompt, *_ in sent}) == 4
    assert {(prompt.rstrip(), *rest) for prompt, *rest in sent} == {(system or "", "One?", "1", "Two?")}


@pytest.mark.parametrize(("error", "kind"), [("HTTP 401: no", SetupError), ("Context length exceeded.", SampleError)])
def test_a_hermes_failure_that_will_not_pass_is_not_tried_again(serve, error, kind):
    server = serve(lambda request: agents.hermes_trouble(error))
    with pytest.raises(kind, match=error):
        Asking(server.spec, api="hermes")(hello)
    assert len(server.requests) == 1


def test_each_try_has_an_eliza_session_and_a_user_of_its_own(serve, monkeypatch):
    monkeypatch.setenv("MMEVAL_API_KEY", "a-loopback-key")
    faults = iter([failure(500)])
    server = serve(lambda request: (agents.is_eliza_message(request) and next(faults, None)) or agents.eliza(request))
    Asking(f"{agents.ELIZA_ID}@{server.origin}", api="eliza")(hello, samples=3)

    assert len({request.path for request in server.requests if agents.is_eliza_message(request)}) == 4
    assert len({request.json["userId"] for request in server.requests if request.path.endswith("/sessions")}) == 4
    assert sum(request.method == "GET" for request in server.requests) == 1
    assert {request.headers["x-api-key"] for request in server.requests} == {"a-loopback-key"}


def test_elizas_answer_is_what_its_action_says_and_not_its_draft(serve):
    acted = agents.eliza_says("Let me see.", simple=False, actionCallbacks={"text": "yes"})
    server = serve(lambda request: acted if agents.is_eliza_message(request) else agents.eliza(request))
    assert Asking(server.spec, api="eliza")(hello).text == "yes"


@pytest.mark.parametrize(
    ("listed", "kind", "words"),
    [
        ([{"id": "1", "name": "Ada"}], SetupError, r"no agent named 'm'.*Ada \(1\)"),
        ([{"id": "1", "name": "m"}, {"id": "2", "name": "m"}], SetupError, "several agents"),
        ([{"id": "1", "name": "m", "status": "inactive"}], SampleError, "no agent is running"),
        (None, SetupError, "no elizaOS server"),
    ],
)
def test_the_eliza_agent_is_never_guessed(serve, listed, kind, words):
    with pytest.raises(kind, match=words):
        Asking(serve(functools.partial(agents.eliza, agents=listed)).spec, api="eliza")(hello)
