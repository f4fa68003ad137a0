"""`examples=` and `after=`, and the media that their turns list."""

import copy
import dataclasses
import json
import pickle

import pytest

from pytest_mmeval.hashing import digest
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.models.conversation import checked_examples
from pytest_mmeval.report.html.media import PageMedia
from support.asking import Asking
from support.media import picture, wav
from support.server import completion, tool_calls

HEAD = """
from pytest_mmeval import Audio, Image, benchmark

def look(word: str):
    return word.upper()

@benchmark("talk", data="talk.jsonl", audio="clip", image="photo", baseline=lambda prompt: prompt)
async def test_talk(sample, model, score):
"""
BRANCHES = [
    'first = await model.ask("Hear", sample.audio, "this.", examples=[((Audio("shown.wav"), "And?"), "An owl")])',
    'why = await model.ask("Why?", after=first)',
    'sure = await model.ask("Sure?", after=first)',
    'score.details["said"] = [first.text, why.text, sure.text]',
]


def add(project, *lines, size=1):
    project.write("a.wav", wav("a"))
    project.write("a.png", picture())
    project.write("shown.wav", wav("shown"))
    project.write("talk.jsonl", [{"id": n, "clip": "a.wav", "photo": "a.png", "answer": "yes"} for n in range(size)])
    project.write("test_talk.py", HEAD + "".join(f"    {line}\n" for line in [*lines, 'score.record("done", True)']))


def outline(request):
    """Each message as `role: content`, with media as its type."""

    def content(parts):
        return " ".join(p.get("text") or f"<{p['type']}>" for p in parts) if isinstance(parts, list) else parts

    return [f"{message['role']}: {content(message['content'])}" for message in request.json["messages"]]


@pytest.fixture
def server(serve):
    return serve(lambda request: f"reply to {len(request.json['messages'])}")


def test_two_branches_each_get_the_examples_and_the_history_and_not_each_other(project, server):
    add(project, *BRANCHES)
    run = project.pytest(f"--model={server.spec}", "--system=Be brief.")
    shared = [
        "system: Be brief.",
        "user: <input_audio> And?",
        "assistant: An owl",
        "user: Hear <input_audio> this.",
        "assistant: reply to 4",
    ]
    assert [outline(each) for each in server.requests[1:]] == [[*shared, "user: Why?"], [*shared, "user: Sure?"]]
    turns = run.records[0]["transcript"]
    assert [index for index, turn in enumerate(turns) if turn.get("example")] == [1, 2]
    assert [turn.get("after") for turn in turns if turn["role"] == "user"] == [None, None, 4, 4]
    assert turns[3]["media"] == [
        {"kind": "audio", "path": str(project.path / "a.wav"), "digest": digest(wav("a")), "at": len("Hear")}
    ]


def test_a_blind_run_withholds_the_media_of_examples_and_history(project, server):
    add(project, *BRANCHES)
    run = project.pytest(f"--model={server.spec}", "--blind")
    assert len(server.requests) == 3
    assert not any(b"input_audio" in request.raw for request in server.requests)
    assert not any("media" in turn for turn in run.records[0]["transcript"])


def test_the_cascade_transcribes_each_clip_of_a_conversation_once(project, server, serve):
    add(project, *BRANCHES)
    stt = serve(lambda request: {"text": "hoot" if wav("shown") in request.raw else "tweet"})
    project.pytest(f"--model={server.spec}", f"--stt=w@{stt.url}")
    assert len(stt.requests) == 2
    assert outline(server.requests[-1])[0] == "user: Transcript of the audio:\nhoot\n\nAnd?"
    assert outline(server.requests[-1])[2] == "user: Hear\n\nTranscript of the audio:\ntweet\n\nthis."


def test_a_follow_up_holds_the_earlier_tool_calls_under_distinct_ids(project, serve):
    def respond(request):
        if request.json["messages"][-1]["role"] == "tool":
            return "done"
        body = tool_calls(("look", {"word": "owl"}))
        del body["choices"][0]["message"]["tool_calls"][0]["id"]
        return body

    add(project, 'first = await model.ask("One", tools=[look])', 'await model.ask("Two", after=first, tools=[look])')
    server = serve(respond)
    project.pytest(f"--model={server.spec}")
    messages = server.requests[-1].json["messages"]
    assert [each["role"] for each in messages] == [
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
        "assistant",
        "tool",
    ]
    assert [each["tool_call_id"] for each in messages if each["role"] == "tool"] == ["call_0", "call_1"]
    assert project.pytest(f"--model={server.spec}", "--reuse=run1", "--offline").outcomes == {"0": "passed"}


def test_a_reply_that_was_no_answer_can_be_followed(project, serve):
    add(project, 'await model.ask("Go on", after=await model.ask("One"))')
    server = serve(lambda request: completion("Half a", "length"))
    project.pytest(f"--model={server.spec}")
    assert outline(server.requests[1]) == ["user: One", "assistant: Half a", "user: Go on"]


@pytest.mark.parametrize("kind", ["server", "agent"])
def test_a_changed_example_or_history_never_gets_an_old_reply(project, server, kind):
    project.write("mine.py", "def agent(prompt):\n    return 'same'")
    args = [f"--model={server.spec if kind == 'server' else 'py:mine:agent'}"]

    def calls_made():
        run = project.pytest(*args, "--reuse=run1")
        keys = [{json.loads(line)["key"] for line in (f / "journal.jsonl").open()} for f in (run.folder, first.folder)]
        return len(keys[0] - keys[1])

    add(project, *BRANCHES)
    first = project.pytest(*args)
    assert calls_made() == 0
    project.write("shown.wav", wav("another"))
    assert calls_made() == 3
    add(project, *(line.replace("An owl", "A wren") for line in BRANCHES))
    assert calls_made() == 3
    add(project, *(line.replace("Hear", "Listen") for line in BRANCHES))
    assert calls_made() == 3


def test_an_agent_gets_the_history_or_else_has_it_written_out(project):
    add(project, *BRANCHES)
    project.write(
        "mine.py",
        """
        def aware(prompt, history, audio):
            return [prompt, audio.path.name, *(f"{t['role']} {t['example']} {len(t['media'])}" for t in history)]

        def plain(prompt, media):
            return f"{len(media)} {prompt}" if "Why?" in prompt else "A wren"
        """,
    )
    aware, plain = (project.pytest(f"--model=py:mine:{name}").records[0]["details"] for name in ("aware", "plain"))
    history = ["user True 1", "assistant True 0", "user False 1", "assistant False 0"]
    assert json.loads(aware["said"][1]) == ["Why?", "a.wav", *history]
    assert plain["said"][1].replace("\n\n", " ") == (
        "2 User (example): And? Assistant (example): An owl User: Hear this. Assistant: A wren User: Why?"
    )


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("oracle", ["yes"] * 3),
        ("baseline", ["Hear\n\nthis.", "Why?", "Sure?"]),
        ("file:turns.csv", ["one", "two", "three"]),
    ],
)
def test_models_without_a_server_hold_a_conversation(project, model, said):
    add(project, *BRANCHES)
    project.write("turns.csv", "id,reply,reply_2,reply_3\n0,one,two,three\n")
    run = project.pytest(f"--model={model}")
    assert run.records[0]["details"]["said"] == said


def test_a_reply_of_ones_own_making_cannot_be_followed(project):
    add(project, "from pytest_mmeval import Reply", 'await model.ask("Why?", after=Reply("So"))')
    assert "Turns of your own go in `examples`" in project.pytest("--model=oracle").records[0]["message"]


@pytest.mark.parametrize("example", ["ab", ("a",), ((), "b"), (("a", 1), "b"), ("a", None)])
def test_a_malformed_example_is_named(example):
    with pytest.raises((TypeError, ValueError), match="example 2 of"):
        checked_examples([("q", "a"), example])


def test_a_reply_can_be_copied_pickled_and_stored_without_its_conversation(server):
    reply = Asking(server.spec)(lambda model: model.ask("A secret question"))
    assert pickle.loads(pickle.dumps(reply)) == copy.deepcopy(reply) == reply
    assert dataclasses.asdict(reply)["text"] == json.loads(dumps(reply))["text"] == "reply to 1"
    assert b"secret" not in pickle.dumps(reply) + dumps(reply) + repr(reply).encode()


def test_a_copy_of_a_reply_can_be_followed_unless_its_text_was_changed(server):
    async def body(model):
        first = await model.ask("One")
        with pytest.raises(ValueError, match="must be a reply that this model gave"):
            await model.ask("Two", after=dataclasses.replace(first, text="Something else"))
        return await model.ask("Two", after=copy.deepcopy(first))

    assert Asking(server.spec)(body).text == "reply to 3"


def test_a_wrapping_function_that_returns_our_reply_keeps_a_history_of_its_own(server):
    run, histories = Asking(server.spec), []

    async def body(model):
        async def polite(prompt, history):
            histories.append([turn["text"] for turn in history])
            return await model.ask(f"Please: {prompt}")

        wrapper = run.factory.adopt("model", polite, "mine", "", wraps_ours=True)
        await wrapper.ask("Two", after=await wrapper.ask("One"))

    run(body)
    assert histories == [[], ["One", "reply to 1"]]


def test_made_media_is_stored_once_across_workers_and_shards_and_the_datasets_is_not(project, server, tmp_path):
    add(
        project,
        "from pathlib import Path",
        'made = Image(Path("made.png").read_bytes())',
        'await model.ask(made, sample.image, "Which?", made)',
        size=4,
    )
    project.write("made.png", content := picture(seed=5))
    for shard in (1, 2):
        project.pytest(f"--model={server.spec}", f"--shard={shard}/2", *(["-n", "2"] if shard == 1 else []))
    assert project.mmeval("merge", "run1", "run2", "--out=all").code == 0

    folder, name = project.path / "all", f"{digest(content)}.png"
    assert {file.name: file.read_bytes() for file in (folder / "media").iterdir()} == {name: content}
    lines = (folder / "samples.jsonl").read_text().splitlines()
    assert not any("base64" in line for line in lines)
    listed = json.loads(lines[0])["transcript"][0]["media"]
    assert [(each.get("file"), each["at"]) for each in listed] == [
        (f"media/{name}", 0),
        (None, 0),
        (f"media/{name}", 6),
    ]
    assert PageMedia(tmp_path / "page.html", "auto").describe(listed[0], folder)["verified"]
