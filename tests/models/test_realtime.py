"""`--api=realtime`: what the server is sent, on which connection, and what is made of its replies."""

import asyncio
import os
import shlex
import signal
import threading

import pytest
from test_docs import BLOCK

from pytest_mmeval import Audio, Image, SampleError, SetupError
from pytest_mmeval.runs.cost import Meter, parse_prices
from support.asking import Asking
from support.media import picture
from support.project import CHECKOUT
from support.realtime import SAMPLES, USAGE, Say, clip, closing, drop

CONVERSATION = """
from pytest_mmeval import benchmark

@benchmark("talk", data=[{"id": f"q{number}"} for number in range(3)])
async def test_talk(sample, model, score):
    first = await model.ask(sample.id)
    second = await model.ask("Sure?", after=first)
    score.expect("accuracy", second.text == "yes")
"""


def asking(server, **options):
    return Asking(server.spec, api="realtime", **options)


async def two_turns(model):
    return await model.ask("two", after=await model.ask(clip(0.2)))


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def test_a_clip_a_text_and_a_picture_go_in_order_and_speech_comes_back(realtime):
    run = asking(realtime)
    reply = run(lambda model: model.ask("Listen.", clip(0.2), "And look.", Image(picture("PNG"))))
    assert realtime.asked == [[("user", "Listen."), ("user", 0.2), ("user", "And look.", "input_image")]]
    assert (reply.text, reply.interrupted) == ("yes", False)
    assert reply.audio.data[44:] == SAMPLES
    assert reply.audio.seconds == 0.05
    assert 0 < reply.first_token <= reply.first_audio <= reply.seconds
    assert (run.notes, run.doubts) == ([], {})
    assert realtime.handshakes[0].path == "/v1/realtime?model=m"
    assert "authorization" not in realtime.handshakes[0].headers
    assert realtime.sessions[0].settings["truncation"] == "disabled"
    assert "interrupted" not in run.sample.times.for_record(1)


def test_a_clip_that_is_too_short_to_commit_is_padded_and_a_long_one_goes_whole(realtime):
    asking(realtime)(lambda model: model.ask(clip(0.02), clip(20)))
    assert realtime.asked == [[("user", 0.11), ("user", 20)]]


def test_the_system_prompt_examples_and_parameters(realtime):
    params = {"voice": "ash", "max_tokens": 99, "modalities": ["text"], "audio": {"output": {"speed": 1.1}}}
    run = asking(realtime, params=params)
    run.factory.system = "Be brief."
    reply = run(lambda model: model.ask("Now?", examples=[(clip(0.3), "no")]))
    settings = realtime.sessions[0].settings
    assert realtime.asked == [[("user", 0.3), ("assistant", "no"), ("user", "Now?")]]
    assert (settings["instructions"], settings["max_output_tokens"]) == ("Be brief.", 99)
    assert (settings["audio"]["output"]["voice"], settings["audio"]["output"]["speed"]) == ("ash", 1.1)
    assert (reply.text, reply.audio, reply.first_audio) == ("yes", None, None)


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ({"turn_detection": True}, "takes server_vad"),
        ({"turn_detection": {"type": "server_vad", "create_response": False}}, "never answer"),
        ({"audio": {"output": {"format": {"type": "audio/pcmu"}}}}, "PCM at 24 kHz"),
    ],
)
def test_a_parameter_that_cannot_work_is_refused_before_any_connection(realtime, params, said):
    with pytest.raises(SetupError, match=said):
        asking(realtime, params=params)(two_turns)
    assert not realtime.handshakes


def test_a_schema_and_a_transcript_are_asked_for_in_writing_and_speech_in_its_voice(realtime):
    realtime.script('{"n": 1}')

    async def body(model):
        data = await model.ask("How many?", schema={"type": "object"})
        return data.json, await model.transcribe(clip(0.2)), await model.speak("Hello", voice="ash")

    data, heard, spoken = asking(realtime)(body)
    assert (data, heard.text, spoken.audio.seconds) == ({"n": 1}, "yes", 0.05)
    assert [each.settings["output_modalities"] for each in realtime.sessions] == [["text"], ["text"], ["audio"]]
    assert realtime.sessions[2].settings["audio"]["output"]["voice"] == "ash"


def test_openais_own_name_needs_no_option(realtime, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", realtime.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-loopback-key")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert Asking("gpt-realtime-2.1")(two_turns).text == "yes"
    assert realtime.handshakes[0].headers["authorization"] == "Bearer sk-loopback-key"


def test_after_goes_on_in_the_same_connection_and_sends_only_what_is_new(realtime):
    asking(realtime)(two_turns)
    (session,) = realtime.sessions
    assert realtime.asked[1] == [("user", 0.2), ("assistant", "yes"), ("user", "two")]
    assert [event["type"] for _, event in session.events[-3:]] == [
        "response.create",
        "conversation.item.create",
        "response.create",
    ]


def test_no_question_sees_history_that_it_was_not_given(realtime):
    realtime.respond = lambda session: f"re {session.history[-1][1]}"

    async def body(model):
        first = await model.ask("a")
        await model.ask("b", after=first)
        await model.ask("c", after=first)
        await model.ask("d")
        return await asyncio.gather(model.ask("e", after=first), model.ask("f"), model.ask("g", after=first))

    assert [reply.text for reply in asking(realtime)(body)] == ["re e", "re f", "re g"]
    first = [("user", "a"), ("assistant", "re a")]
    expected = {text: [*(first if text in "bceg" else []), ("user", text)] for text in "abcdefg"}
    assert {history[-1][1]: history for history in realtime.asked} == expected
    assert realtime.peak == 1


def test_concurrency_bounds_connections_and_each_conversation_keeps_its_own(realtime):
    async def body(model):
        first = await model.ask("one")
        await asyncio.sleep(0.02)
        return await model.ask("two", after=first)

    assert [reply.text for reply in asking(realtime)(body, samples=12)] == ["yes"] * 12
    assert len(realtime.sessions) == 12
    assert 1 < realtime.peak <= 4


def test_tools_are_run_and_their_results_go_on_in_the_connection(realtime):
    realtime.script(Say("Let me see.", [("add", {"a": 1, "b": 2}), ("add", {"a": 3, "b": 4})]))

    async def body(model):
        reply = await model.ask("Sums?", tools=[add])
        await model.ask("Thanks.", after=reply)
        return reply

    reply = asking(realtime)(body)
    assert ([use.result for use in reply.tool_calls], reply.turns) == (["3", "7"], 2)
    assert realtime.asked[1][-2:] == [("function_call_output", "3"), ("function_call_output", "7")]
    (session,) = realtime.sessions
    assert session.settings["tools"] == []


def test_a_tool_that_is_only_a_schema_ends_the_reply(realtime):
    realtime.script(Say("", [("book", {"guests": 2})]))
    tool = {"name": "book", "description": "Book.", "parameters": {"type": "object"}}
    run = asking(realtime)
    reply = run(lambda model: model.ask(clip(0.2), tools=[tool]))
    assert [(use.name, use.arguments, use.result) for use in reply.tool_calls] == [("book", {"guests": 2}, None)]
    assert (reply.finish, run.sample.unfinished, len(realtime.asked)) == ("stop", None, 1)
    assert reply.first_token


def bare(event):
    """As a small gateway would send it: no confirmations of items, no echo of the settings, and no summing up."""
    kind = event["type"]
    if kind.startswith("conversation.item.") or kind == "response.created":
        return None
    kept = {name: event[name] for name in ("type", "delta", "name", "arguments", "call_id") if name in event}
    return kept | ({"response": {"status": "completed"}} if kind == "response.done" else {})


@pytest.mark.parametrize("params", [{}, {"turn_detection": "server_vad"}])
@pytest.mark.parametrize("trim", [bare, lambda event: event])
def test_a_server_need_send_only_the_events_and_fields_that_carry_the_reply(realtime, params, trim):
    realtime.trim = trim
    realtime.script("yes", Say("Booking.", [("book", {"guests": 2}), ("book", {"guests": 3})]), "Done.")
    tool = {"name": "book", "parameters": {"type": "object"}}

    async def body(model):
        first = await model.ask("Listen.", clip(0.1), examples=[(clip(0.1), "no")])
        second = await model.ask("Two tables.", after=first, tools=[tool])
        return second, await model.ask("Thanks.", after=second)

    run = asking(realtime, params={**params, "instructions": "Be brief."}, retries=0, timeout=10)
    second, third = run(body)
    assert [(use.name, use.arguments) for use in second.tool_calls] == [("book", {"guests": n}) for n in (2, 3)]
    assert (third.text, run.doubts, len(realtime.sessions)) == ("Done.", {}, 1)


def test_a_call_in_a_reply_that_was_cut_off_is_not_run(realtime):
    realtime.script(Say("", [("add", {"a": 1})], status="incomplete", details={"reason": "max_output_tokens"}))
    reply = asking(realtime)(lambda model: model.ask("Sum?", tools=[add]))
    assert (reply.finish, reply.tool_calls) == ("cut_off", ())


def test_a_dropped_connection_is_rebuilt_and_paid_turns_are_not_asked_again(realtime):
    realtime.script("first", Say("", [("add", {"a": 1, "b": 2})]), drop)

    async def body(model):
        return await model.ask("two", after=await model.ask(clip(0.2)), tools=[add])

    run = asking(realtime)
    assert run(body).text == "yes"
    assert (len(realtime.sessions), len(realtime.asked)) == (2, 4)
    assert realtime.asked[3] == realtime.asked[2]
    assert run.sample.usage["model"]["failed"] == 1


@pytest.mark.parametrize("meanwhile", [closing(1001), lambda session: session.say(Say("Are you there?"))])
def test_a_connection_that_changed_between_turns_is_replaced_without_a_failed_try(realtime, meanwhile):
    async def body(model):
        first = await model.ask("one")
        await asyncio.to_thread(meanwhile, realtime.sessions[0])
        await asyncio.sleep(0.1)
        return await model.ask("two", after=first)

    assert asking(realtime, retries=0)(body).text == "yes"
    assert realtime.asked[1] == [("user", "one"), ("assistant", "yes"), ("user", "two")]


def test_replies_are_reused_without_a_connection_but_not_for_other_settings(realtime):
    first = asking(realtime)
    before = first(two_turns)
    after = asking(realtime, reuse=first, offline=True)(two_turns)
    assert (after, after.times, after.audio.data) == (before, before.times, before.audio.data)
    assert len(realtime.handshakes) == 1
    with pytest.raises(SampleError, match="no earlier reply"):
        asking(realtime, reuse=first, offline=True, params={"turn_detection": "server_vad"})(two_turns)


@pytest.mark.parametrize(
    ("prices", "cost"),
    [
        ("input=1", 100),
        ("input=1,audio=10", 40 + 600),
        ("input=1,cached=0.5", 50 + 25),
        ("input=1,audio=10,cached=0.5", 30 + 600 + 5),
        ("input=1,audio=10,cached=0.5,cached_audio=2,output=3,output_audio=7", 30 + 200 + 5 + 80 + 30 + 140),
    ],
)
def test_audio_and_cached_tokens_are_priced_once_each(realtime, prices, cost):
    run = asking(realtime)
    run(lambda model: model.ask(clip(0.2)))
    assert Meter(parse_prices([prices]), run.journal).cost == pytest.approx(cost / 1e6)


def test_a_server_that_drops_pictures_is_found_out(realtime):
    realtime.respond = lambda session: Say(usage=USAGE | {"input_token_details": None})
    run = asking(realtime)
    run(lambda model: model.ask("What is it?", Image(picture("PNG"))), samples=6)
    assert "drops the image silently" in run.doubts["dropped-media"]


def test_no_check_for_dropped_clips_breaks_into_a_conversation(realtime):
    realtime.respond = lambda session: Say(usage=USAGE | {"input_token_details": None})
    asking(realtime)(two_turns)
    assert (len(realtime.sessions), len(realtime.asked)) == (1, 2)


def test_a_killed_run_resumes_in_the_middle_of_a_conversation(realtime, project):
    stuck = threading.Event()
    realtime.script("yes", "yes", "paid", lambda session: stuck.set())
    project.write("test_talk.py", CONVERSATION)
    args = [f"--model={realtime.spec}", "--api=realtime", "--concurrency=1", "--out=out"]
    project.pytest(*args, meanwhile=lambda group: stuck.wait(60) and os.killpg(group, signal.SIGKILL))
    run = project.pytest(*args, "--resume")
    assert run.means == {"accuracy": 1}, run
    assert len(realtime.asked) == 6 + 1
    assert realtime.asked[4] == [("user", "q1"), ("assistant", "paid"), ("user", "Sure?")]


def test_the_manuals_example_runs(realtime, project):
    realtime.respond = lambda session: "A table for two." if len(session.items) == 1 else "Booked for four."
    for name in ("two", "four"):
        project.write(f"clips/{name}.wav", clip(0.15).data)
    runs = []
    for block in BLOCK.finditer((CHECKOUT / "docs/realtime.md").read_text("utf-8")):
        if block["file"]:
            project.write(block["file"], block["text"])
        elif block["language"] == "sh" and "localhost:8000" in block["text"]:
            command = block["text"].replace("http://localhost:8000/v1", realtime.url).replace("\\\n", "")
            runs.append(project.pytest(*shlex.split(command)[1:]))
    assert [(run.code, run.means) for run in runs] == [(0, {"accuracy": 1})] * 2, runs
    assert "0.0% interrupted" in runs[1].out
    assert Audio(next(runs[0].folder.glob("media/*.wav"))).seconds == 0.05
