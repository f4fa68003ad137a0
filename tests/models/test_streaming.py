"""`--stream`: what is made of a stream's events, and what `first_token` and `first_audio` measure."""

import csv
import io
import itertools
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import SampleError, SetupError
from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.messages import Question, first_messages
from pytest_mmeval.models.protocols.chat import ChatCompletions
from pytest_mmeval.models.providers import PROVIDERS
from support import chat, quiz, responses
from support.asking import Asking
from support.media import clip
from support.protocols import SAMPLES, SPEECH
from support.server import Response, Stream

PAUSE = 0.05
AGENTS = f"""
import asyncio, time
from pytest_mmeval import Audio

def plain(prompt):
    yield ""
    time.sleep({PAUSE})
    yield "y"
    time.sleep({PAUSE})
    yield Audio.from_samples([0.5] * 800, 8000)
    yield "es"
    yield Audio.from_samples([0.5] * 1600, 16000)

async def awaited(prompt):
    for piece in plain(prompt):
        yield piece

def failing(prompt):
    yield "y"
    raise ConnectionError("gone")

async def stalling(prompt):
    yield "y"
    await asyncio.sleep(30)

def odd(prompt):
    yield b"y"

def hollow(prompt):
    yield (clip := Audio.from_samples([0.5] * 800, 8000))
    yield Audio(clip.data[:44])

def unstable(prompt):
    yield Audio.from_samples([0.5, float("nan")], 8000)

def thinking(prompt):
    yield "<think>Hm."
    time.sleep({PAUSE})
    yield "</think>yes"

def whole(prompt):
    return "yes"
"""


def hello(model):
    return model.ask("Hello")


def turn_of(pieces):
    protocol = ChatCompletions(RemoteServer("model", "u", "K", "m"), PROVIDERS["openai"], {})
    _, reader = protocol.streamed(protocol.request(Question(first_messages(["Hello"])), {}))
    for piece in (*filter(None, pieces), b""):
        reader.feed(piece)
    kept, tokens = protocol.read(reader.body())
    return protocol.turn(kept), tokens


def as_bytes(events, line_end=b"\n"):
    lines = (
        each if isinstance(each, bytes) else f"data: {json.dumps(each, ensure_ascii=False)}\n\n".encode()
        for each in events
    )
    return b"".join(lines).replace(b"\n", line_end)


def paced(*steps):
    """A stream that pauses between its lists of pieces."""
    for number, pieces in enumerate(steps):
        time.sleep(PAUSE * bool(number))
        yield from pieces


@pytest.fixture
def agents(tmp_path, monkeypatch):
    (tmp_path / "yielding.py").write_text(AGENTS)
    monkeypatch.syspath_prepend(tmp_path)


@given(st.text(min_size=1).filter(str.strip), st.sampled_from([b"\n", b"\r\n", b"\r"]), st.lists(st.integers(0, 900)))
def test_the_text_is_the_same_wherever_the_bytes_are_cut(text, line_end, cuts):
    foreign = [b": keep-alive\n\n", b"event: hermes.tool.progress\ndata: not ours\n\n"]
    content = as_bytes([*foreign, *chat.streamed(text).body], line_end)
    cuts = [0, *sorted(cuts), None]
    turn, _ = turn_of(content[start:end] for start, end in itertools.pairwise(cuts))
    assert turn.text == text


def test_a_stream_that_is_cut_anywhere_is_whole_or_a_fault():
    content, texts = as_bytes(chat.streamed("yes").body), set()
    for end in range(len(content) + 1):
        try:
            texts.add(turn_of([content[:end]])[0].text)
        except Transient:
            texts.add(None)
    assert texts == {"yes", None}


def test_usage_on_every_chunk_is_not_added_up():
    usages = [{"prompt_tokens": 9, "completion_tokens": count, "total_tokens": 9 + count} for count in (1, 2)]
    _, tokens = turn_of(
        [
            as_bytes(
                chat.chunk(reason, content="a") | {"usage": u} for reason, u in zip((None, "stop"), usages, strict=True)
            )
        ]
    )
    assert tokens == {"input_tokens": 9, "output_tokens": 2}


def test_an_emoji_in_two_halves_is_joined():
    halves = [
        f"data: {json.dumps({'choices': [{'delta': {'content': half}}]})}\n\n".encode() for half in "\ud83d\ude00"
    ]
    assert turn_of([*halves, as_bytes([chat.chunk("stop")])])[0].text == "😀"


def test_a_stream_of_thinking_alone_is_a_miss():
    assert turn_of([as_bytes([chat.chunk(reasoning_content="Hm."), chat.chunk("stop")])])[0].finish == "only_reasoning"


def call(index, id=None, **function):
    return chat.chunk(tool_calls=[{"index": index, "id": id, "function": function}])


@pytest.mark.parametrize(
    "pieces",
    [
        [
            call(0, "a", name="add"),
            call(1, "b", name="add"),
            call(1, arguments='{"a": 2}'),
            call(0, arguments='{"a"'),
            call(0, arguments=": 1}"),
        ],
        [call(0, "a", name="add", arguments='{"a": 1}'), call(0, "b", name="add", arguments='{"a": 2}')],
        [call(0, name="add", arguments='{"a": 1}'), call(0, name="add", arguments='{"a": 2}')],
    ],
    ids=["interleaved", "one index", "no ids"],
)
def test_tool_calls_are_put_together_run_and_sent_back(serve, pieces):
    def add(a: int):
        return a + 10

    def respond(request):
        if len(chat.checked_request(request)["messages"]) > 1:
            return chat.streamed("+".join(each["content"] for each in request.json["messages"][2:]))
        return Stream([*pieces, chat.chunk("tool_calls"), *chat.closing()])

    run = Asking(serve(respond).spec, stream=True)
    assert run(lambda model: model.ask("Sum?", tools=[add])).text == "11+12"
    assert run.sample.usage["model"]["output_tokens"] == 10


@pytest.mark.parametrize(
    "pieces",
    [
        [call(0, name="ping", arguments=""), call(0, name="book", arguments='{"a": 1}')],
        [call(0, "a", name="ping", arguments="{}"), call(0, "a", name="book", arguments='{"a": 1}')],
        [call(0, "a", name="ping"), call(1, "b", name="bo"), call(1, name="ok"), call(1, arguments='{"a": 1}')],
    ],
    ids=["no arguments", "one id", "a name in pieces"],
)
def test_calls_of_different_tools_are_kept_apart(serve, pieces):
    run = Asking(serve(lambda request: Stream([*pieces, chat.chunk("tool_calls"), *chat.closing()])).spec, stream=True)
    reply = run(lambda model: model.ask("Both.", tools=[{"name": "ping"}, {"name": "book"}]))
    assert [(use.name, use.arguments) for use in reply.tool_calls] == [("ping", {}), ("book", {"a": 1})]


def test_only_real_content_stops_the_clock(serve):
    idle = [chat.opening(), chat.chunk(content="\n"), chat.chunk(reasoning_content="Hm."), chat.audio_chunk(b"")]
    said, heard = [chat.chunk(audio={"transcript": "yes"})], [chat.audio_chunk(SAMPLES)]
    server = serve(lambda request: Stream(paced(idle, said, heard, [chat.chunk("stop"), chat.DONE])))
    reply = Asking(server.spec, stream=True)(lambda model: model.speak("yes"))
    assert PAUSE <= reply.first_token <= reply.first_audio
    assert 2 * PAUSE <= reply.first_audio <= reply.seconds
    assert server.requests[0].json["audio"]["format"] == "pcm16"


def test_a_header_is_not_the_first_audio(serve):
    server = serve(lambda request: Stream(paced([SPEECH[:44]], [SPEECH[44:]]), headers={"Content-Type": "audio/wav"}))
    assert Asking(server.spec, api="speech", stream=True)(lambda model: model.speak("yes")).first_audio >= PAUSE
    with pytest.raises(SetupError, match="wav or pcm"):
        Asking(server.spec, api="speech", stream=True, params={"response_format": "opus"})(lambda m: m.speak("yes"))


def test_a_header_in_chat_is_not_the_first_audio(serve):
    pieces = [chat.audio_chunk(SPEECH[:44])], [chat.audio_chunk(SPEECH[44:]), chat.chunk("stop"), chat.DONE]
    server = serve(lambda request: Stream(paced(*pieces)))
    assert Asking(server.spec, stream=True)(lambda model: model.speak("yes")).first_audio >= PAUSE


@pytest.mark.parametrize("content_type", ["audio/mpeg", "application/octet-stream"])
def test_an_mp3_sent_for_bare_samples_is_played_as_an_mp3_and_not_timed(serve, content_type):
    server = serve(lambda request: Response(clip("MP3"), headers={"Content-Type": content_type}))
    run = Asking(server.spec, api="speech", stream=True, params={"response_format": "pcm"})
    reply = run(lambda model: model.speak("yes"))
    assert reply.audio.format == "mp3"
    assert reply.first_audio is None


@pytest.mark.parametrize("content", [b'{"error": "no"} ', b"Internal Server Error!", SAMPLES[:-1]], ids=len)
def test_text_and_half_a_sample_are_no_bare_samples(serve, content):
    server = serve(lambda request: Response(content, headers={"Content-Type": "application/octet-stream"}))
    run = Asking(server.spec, api="speech", retries=0, params={"response_format": "pcm"})
    with pytest.raises(SampleError, match="asked 1 time"):
        run(lambda model: model.speak("yes"))


@pytest.mark.parametrize("thought", ["<think>Hm.</think>\n", " <THINKING>Hm.</THINKING>", "Hm.</think>"])
def test_a_think_block_is_not_the_first_token(serve, thought):
    steps = [chat.chunk(content=each) for each in thought], chat.streamed("yes").body
    assert Asking(serve(lambda request: Stream(paced(*steps))).spec, stream=True)(hello).first_token >= PAUSE


def test_an_agents_think_block_is_not_the_first_token(agents):
    assert Asking("py:yielding:thinking", stream=True)(hello).first_token >= PAUSE


def test_commentary_is_not_the_first_token(serve):
    events = responses.streamed(responses.message("Hm", phase="commentary"), "yes").body
    server = serve(lambda request: Stream(paced(events[:5], events[5:])))
    assert Asking(server.spec, api="responses", stream=True)(hello).first_token >= PAUSE


def test_a_sample_with_a_reply_that_never_began_has_no_first_token(serve):
    async def twice(model):
        return await model.ask("Think"), await model.ask("Hello")

    mute = [chat.chunk(reasoning_content="Hm."), chat.chunk("stop")]
    run = Asking(serve(lambda r: Stream(mute) if r.text == "Think" else chat.streamed("yes")).spec, stream=True)
    run(twice)
    assert run.sample.times.firsts == {}


def test_the_wait_in_our_queue_is_no_part_of_the_first_token(serve):
    server = serve(lambda request: chat.streamed("yes"), delay=PAUSE)
    start = time.perf_counter()
    replies = Asking(server.spec, stream=True)(hello, samples=9)
    # At most four are in flight, so times that held the queue would add up to more.
    assert sum(reply.first_token for reply in replies) <= 4 * (time.perf_counter() - start)


def test_a_server_that_holds_the_connection_after_the_end_has_answered(serve):
    def holding():
        yield from chat.streamed("yes").body
        time.sleep(30)

    assert Asking(serve(lambda request: Stream(holding())).spec, stream=True, timeout=10)(hello).text == "yes"


def test_a_whole_reply_never_stands_in_for_a_streamed_one(serve):
    server = serve(lambda request: chat.streamed("yes") if request.json.get("stream") else "yes")
    first = Asking(server.spec)
    first(hello)
    assert Asking(server.spec, stream=True, reuse=first)(hello).first_token > 0


def test_a_server_that_does_not_stream_is_named(serve):
    run = Asking(serve(lambda request: "yes").spec, stream=True)
    assert run(hello).first_token is None
    assert "answered whole when asked to stream" in run.notes[0]


@pytest.mark.parametrize("name", ["plain", "awaited"])
def test_an_agent_may_yield_text_and_audio(agents, name):
    first = Asking(f"py:yielding:{name}", stream=True)
    reply = first(hello)
    assert reply.text == "yes"
    assert reply.audio.seconds == pytest.approx(0.2, abs=0.001)
    assert PAUSE <= reply.first_token <= reply.first_audio - PAUSE + 0.001
    assert Asking(f"py:yielding:{name}", stream=True, reuse=first, offline=True)(hello).first_audio == reply.first_audio


def test_without_the_option_an_agent_that_yields_is_gathered(agents):
    reply = Asking("py:yielding:plain")(hello)
    assert reply.text == "yes"
    assert reply.first_token is None


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("failing", "gone"),
        ("stalling", "timeout"),
        ("odd", "yielded bytes"),
        ("hollow", "no sound"),
        ("unstable", "NaN"),
    ],
)
def test_an_agent_that_breaks_off_gives_no_short_answer(agents, name, said):
    run = Asking(f"py:yielding:{name}", stream=True, timeout=0.05 if name == "stalling" else 30)
    with pytest.raises((SampleError, ConnectionError), match=said):
        run(hello)
    assert [line["reply"] for line in run.journal] == [None]


def test_an_agent_that_does_not_yield_is_named(agents):
    run = Asking("py:yielding:whole", stream=True)
    assert run(hello).first_token is None
    assert "does not yield" in run.notes[0]


def test_the_times_serve_in_gates_baselines_exports_and_reports(project, serve):
    quiz.add(project, 8)
    args = f"--model={serve(lambda request: chat.streamed('yes'), delay=0.02).spec}", "--stream"
    first = project.pytest(*args, "--gate=p95(quiz.first_token) <= 60", "--gate=quiz.first_token <= 0.01")
    assert first.verdicts == [True, False], first
    assert "s to the first token" in first.out
    assert "earlier run" not in first.out

    project.mmeval("baseline", first.folder, "base.json")
    gates = "--gate=p95(quiz.first_token) <= baseline * 1.1", "--gate=quiz.latency <= 60", "--gate=quiz.accuracy >= 1"
    again = project.pytest(*args, f"--reuse={first.folder}", "--against=base.json", *gates, "--html-report=page.html")
    assert again.verdicts == [False, False, True, True]
    assert "rests on times that an earlier run measured, in 8 samples" in again.out
    assert "to the first token" in (project.path / "page.html").read_text()

    project.mmeval("export", again.folder, "--out=rows.csv")
    rows = csv.DictReader(io.StringIO((project.path / "rows.csv").read_text("utf-8-sig")))
    assert {row["id"]: float(row["first_token"]) for row in rows} == {
        id: record["timing"]["first_token"] for id, record in first.by_id.items()
    }


def test_a_reply_with_no_first_token_is_not_left_out_of_a_gate(project, serve):
    quiz.add(project, 4)
    server = serve(lambda request: chat.streamed("" if request.text == "q1" else "yes"))
    gates = "--gate=p95(quiz.first_token) <= 60", "--gate=p50(quiz.first_token) <= 60", "--gate=quiz.first_audio <= 60"
    run = project.pytest(f"--model={server.spec}", "--stream", *gates)
    assert run.verdicts == [False, True, False], run
    assert "a model that streams audio" in run.out


def test_answers_that_are_ready_cannot_stream(project):
    quiz.add(project, 2)
    run = project.pytest("--model=oracle", "--stream")
    assert run.code == 0, run
    assert "--stream has no effect on oracle" in run.out
