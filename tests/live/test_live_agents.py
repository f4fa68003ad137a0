"""The real elizaOS, Hermes and OpenClaw. docs/agents.md says how to install them, and which variables name them."""

import json
import os

import pytest

from pytest_mmeval import Image, SampleError
from support import chat, responses
from support.asking import Asking
from support.media import picture
from support.project import CHECKOUT
from support.real_agents import AGENTS, RealAgent, fetch, in_xml
from support.server import Stream, failure

pytestmark = pytest.mark.live
CHAT, WHISPER = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai/whisper-tiny"
ROWS = map(json.loads, (CHECKOUT / "fixtures/mmau/questions.jsonl").read_text("utf-8").splitlines())
ANSWERS = {row["question"]: row["answer"] for row in ROWS if row["task"] == "speech"}


@pytest.fixture(scope="module", params=AGENTS)
def started(request, tmp_path_factory):
    variable = f"MMEVAL_LIVE_{request.param.upper()}"
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    with RealAgent(request.param).running(os.environ[variable], tmp_path_factory.mktemp(request.param)) as agent:
        yield agent


@pytest.fixture
def agent(started, project, monkeypatch):
    project.env["MMEVAL_API_KEY"] = started.key
    monkeypatch.setenv("MMEVAL_API_KEY", started.key)
    started.think, started.prompts = lambda request: "yes", []
    return started


def only(agent, *apis):
    if agent.api not in apis:
        pytest.skip(f"only for {' and '.join(apis)}")


def ask(agent, *parts, **options):
    return Asking(agent.spec, api=agent.api, retries=0, timeout=300)(lambda model: model.ask(*parts, **options))


def questions_in(request):
    return [question for question in ANSWERS if question.encode() in request.raw]


def speech(agent, url):
    return "--suite=mmau", "-m", "speech", f"--stt={WHISPER}@{url}", f"--model={agent.spec}", f"--api={agent.api}"


def test_it_answers_the_speech_questions_and_no_sample_sees_another(agent, evaluate, url):
    """Its model knows the answers, so any that is wrong was lost on the way. Each has a mark that must not return."""
    agent.think = lambda request: f"{ANSWERS[questions_in(request)[0]]}\n\n(remembered)"
    run = evaluate(*speech(agent, url), "--repeats=2")

    assert run.means["accuracy"] == 1
    assert [len(questions_in(request)) for request in agent.prompts] == [1] * 10
    assert not any(b"(remembered)" in request.raw for request in agent.prompts)
    assert all(b"Transcript of the audio" in request.raw for request in agent.prompts)
    assert not any(request.json.get("tools") for request in agent.prompts)


def test_it_answers_them_over_a_real_model(agent, evaluate, url):
    # A model this small cannot write elizaOS's XML.
    only(agent, "hermes", "openclaw")

    def relay(request):
        body = {"model": CHAT, "messages": request.json["messages"], "stream": True, "max_tokens": 300}
        return Stream([fetch(f"{url}/chat/completions", body)])

    agent.think = relay
    run = evaluate(*speech(agent, url))
    assert run.result["samples"] == 5
    assert run.result["errors"] == 0


@pytest.mark.parametrize("said", ["", failure(400, "the server is on fire")], ids=["empty", "error"])
def test_its_models_failure_is_no_answer(agent, said):
    agent.think = lambda request: said
    with pytest.raises(SampleError):
        ask(agent, "Well?")
    assert agent.prompts


def test_pictures_and_examples_reach_its_model(agent):
    only(agent, "hermes", "openclaw")
    assert ask(agent, Image(picture()), "Who?", examples=[("Who was first?", "Lovelace")]).text == "yes"
    assert b"data:image/png;base64" in agent.prompts[0].raw
    assert b"Lovelace" in agent.prompts[0].raw


def test_hermes_keeps_equal_prompts_apart_and_its_model_sees_no_mark(agent):
    only(agent, "hermes")

    def sessions():
        listed = fetch(f"{agent.origin}/api/sessions?limit=200", headers={"Authorization": f"Bearer {agent.key}"})
        return len(json.loads(listed)["data"])

    before = sessions()
    for _ in range(2):
        ask(agent, "The same")
    assert sessions() == before + 2
    first, second = agent.prompts
    assert first.json["messages"] == second.json["messages"]


def test_hermes_calls_a_broken_connection_a_cut_off(agent):
    only(agent, "hermes")
    agent.think = lambda request: Stream([chat.opening(), chat.chunk(content="The answer is")])
    with pytest.raises(SampleError, match="truncated"):
        ask(agent, "Well?")


def test_openclaw_uses_our_tools(agent):
    only(agent, "openclaw")

    def code():
        """Gives the code."""
        return "swordfish"

    call = {"index": 0, "id": "c", "type": "function", "function": {"name": "code", "arguments": "{}"}}
    calling = Stream([chat.chunk(tool_calls=[call]), chat.chunk("tool_calls"), *chat.closing()])
    agent.think = lambda request: "yes" if b"swordfish" in request.raw else calling
    reply = ask(agent, "The code?", tools=[code])
    assert reply.text == "yes"
    assert reply.turns == 2


def test_elizas_draft_is_never_the_answer(agent):
    only(agent, "eliza")
    draft = responses.response(in_xml("Let me see.", providers="FACTS"))
    replies = iter([draft, "yes", draft, failure(400)])
    agent.think = lambda request: next(replies)
    assert ask(agent, "Well?").text == "yes"
    with pytest.raises(SampleError, match="REPLY action gave nothing"):
        ask(agent, "Well?")
