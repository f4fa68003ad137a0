"""`model.speak`, `reply.audio` and the `stt` fixture, and the way of a paid clip through a run."""

import base64
import io
import re
import shutil
import subprocess
import sys

import pytest

from pytest_mmeval import Audio, SampleError, SetupError
from pytest_mmeval.models.calls import sent_media
from support import chat
from support.asking import Asking
from support.media import clip, wav
from support.protocols import SAMPLES, SILENCE, SPEECH
from support.server import Response, failure

LINES = {f"s{number}": f"this is line {word}" for number, word in enumerate(["red", "green", "blue", "grey"])}
CLIPS = {text: wav(number) for number, text in enumerate(LINES.values())}
VOICE = """
from pytest_mmeval import benchmark

@benchmark("voice", data="lines.jsonl", answer="text")
async def test_voice(sample, model, stt, score):
    spoken = await model.speak(sample["text"])
    score.transcription(await stt.transcribe(spoken.audio), sample["text"], normalize="none")
"""


def respond(request):
    """Speaks each line as noise of its own, and knows the line again by that."""
    if request.path.endswith("/speech"):
        return Response(CLIPS[request.json["input"]], headers={"Content-Type": "audio/wav"})
    return {"text": next(text for text, content in CLIPS.items() if content == request.form["file"][0])}


def stored(run):
    return sorted(path.read_bytes() for path in (run.folder / "media").iterdir())


def say(model):
    return model.speak("Hello.")


@pytest.fixture
def voice(project, serve):
    """A server, and in its `args` the options that make it both speak and listen."""
    project.write("lines.jsonl", [{"id": id, "text": text} for id, text in LINES.items()])
    project.write("test_voice.py", VOICE)
    server = serve(respond)
    server.args = f"--model=tts@{server.url}", f"--stt={server.spec}"
    return server


def agent(returned):
    """A run whose model is a function that returns this."""
    run = Asking("oracle")
    vars(run.factory)["model"] = run.factory.adopt("model", lambda prompt: returned, "mine", "", wraps_ours=False)
    return run


def test_speech_is_scored_stored_once_and_played(voice, project):
    run = project.pytest(*voice.args, "--repeats=2", "--gate=voice.wer <= 0", "--html-report=page.html")
    assert run.verdicts == [True], run
    assert stored(run) == sorted(CLIPS.values())
    assert b"base64" not in (run.folder / "journal.jsonl").read_bytes() + (run.folder / "samples.jsonl").read_bytes()
    _, said, heard = run.by_id["s0"]["transcript"]
    assert (run.folder / said["media"][0]["file"]).read_bytes() == CLIPS[LINES["s0"]]
    assert heard["text"] == LINES["s0"]
    page = (project.path / "page.html").read_text()
    assert all(base64.b64encode(content).decode() in page for content in CLIPS.values())


def test_a_clip_that_was_lost_or_damaged_is_asked_for_again_and_only_once(voice, project):
    first = project.pytest(*voice.args, "--out=out")
    lost, damaged, *_ = (first.folder / "media").iterdir()
    lost.unlink()
    damaged.write_bytes(SPEECH[:-2] + b"no")
    run = project.pytest(*voice.args, "--out=mended", "--reuse=out")
    assert "lacks the audio of 2 replies" in run.out
    assert stored(run) == sorted(CLIPS.values())
    assert project.pytest(*voice.args, "--reuse=mended", "--offline").means["wer"] == 0
    assert len(voice.requests) == 8 + 2


def test_shards_merge_with_their_clips(voice, project):
    shards = [project.pytest(*voice.args, f"--shard={index}/2").folder for index in (1, 2)]
    assert project.mmeval("merge", *shards, "--out=whole").code == 0
    for shard in shards:
        shutil.rmtree(shard)
    run = project.pytest(*voice.args, "--reuse=whole", "--offline")
    assert run.means["wer"] == 0, run
    assert stored(run) == sorted(CLIPS.values())


def test_clips_go_to_and_from_a_remote_worker(voice, project, tmp_path):
    far = shutil.copytree(project.path, tmp_path / "far")
    first = project.pytest(*voice.args, "--limit=2")
    listen = [sys.executable, "-u", "-m", "execnet.script.socketserver", "127.0.0.1:0"]
    with subprocess.Popen(listen, cwd=far, env=project.env, stdout=subprocess.PIPE, text=True) as worker:
        try:
            port = re.search(r"(\d+)\)", worker.stdout.readline())[1]
            remote = "-d", f"--tx=socket=127.0.0.1:{port}//chdir={far}"
            run = project.pytest(*voice.args, f"--reuse={first.folder.name}", *remote)
        finally:
            worker.kill()
    assert run.means["wer"] == 0, run
    assert len(voice.requests) == 8
    assert stored(run) == sorted(CLIPS.values())
    assert not list(far.rglob("*.wav"))


def test_a_file_the_oracle_and_a_baseline_speak(voice, project):
    for id, text in LINES.items():
        project.write(f"made/{id}.wav", CLIPS[text])
    project.write("made/answers.jsonl", [{"id": id, "reply": f"{id}.wav"} for id in LINES])
    project.write("lines.jsonl", [{"id": id, "text": text, "clip": f"made/{id}.wav"} for id, text in LINES.items()])
    declared = 'audio="clip", baseline=lambda: Audio("made/s0.wav"), answer='
    project.write("test_voice.py", VOICE.replace("answer=", declared).replace("import ", "import Audio, "))
    runs = [
        project.pytest(f"--model={spec}", voice.args[1]) for spec in ("file:made/answers.jsonl", "oracle", "baseline")
    ]
    assert [run.means["wer"] for run in runs] == [0, 0, 3 / 16]
    assert stored(runs[0]) == sorted(CLIPS.values())
    assert not (runs[1].folder / "media").exists()


def test_a_refusal_is_a_miss_and_damaged_audio_an_error(voice, project):
    odd = {
        LINES["s0"]: failure(400, code="content_policy_violation"),
        LINES["s1"]: Response(SILENCE, headers={"Content-Type": "audio/wav"}),
        LINES["s2"]: Response(SPEECH[:500], headers={"Content-Type": "audio/wav"}),
    }
    voice.respond = lambda request: (
        (request.path.endswith("/speech") and odd.get(request.json["input"])) or respond(request)
    )
    run = project.pytest(*voice.args, "--retries=0")
    assert run.outcomes == {"s0": "missed", "s1": "missed", "s2": "error", "s3": "passed"}, run
    assert run.result["misses"] == {"refused": 1, "silent": 1}
    assert run.means["wer"] == pytest.approx(8 / 12)
    assert sum(request.path.endswith("/transcriptions") for request in voice.requests) == 1


def test_the_fixture_needs_its_option_before_any_call(voice, project):
    run = project.pytest(voice.args[0])
    assert run.code == 4
    assert "--stt=SPEC" in run.out
    assert voice.requests == []


def test_with_the_fixture_the_model_hears_the_clip_and_listening_is_not_its_time(serve):
    speaker = serve(lambda request: chat.spoken("yes", SPEECH))
    params = {"modalities": ["text", "audio"], "audio": {"voice": "ash", "format": "wav"}}
    run = Asking(speaker.spec, stt=serve(lambda request: {"text": "yeah"}).spec, params=params)

    async def body(model):
        run.sample.takes_stt = True
        reply = await model.ask(Audio(wav(1)), "Well?")
        return reply, await run.factory.stt.transcribe(reply.audio)

    reply, heard = run(body)
    assert speaker.requests[0].media == [wav(1)]
    assert reply.text == "yes"
    assert reply.audio.data == SPEECH
    assert heard == "yeah"
    assert run.sample.times.latency == reply.seconds


def test_listening_to_a_reply_in_text_is_an_error(serve):
    run = Asking(serve().spec, stt=serve().spec)

    async def body(model):
        return await run.factory.stt.transcribe((await model.ask("Well?")).audio)

    with pytest.raises(SampleError, match="got no audio"):
        run(body)


def test_a_chat_model_that_cannot_speak_stops_the_run(serve):
    with pytest.raises(SetupError, match="--api=speech"):
        Asking(serve().spec)(say)


@pytest.mark.parametrize(("api", "call"), [("speech", "ask"), ("transcription", "speak"), ("responses", "speak")])
def test_a_call_that_the_protocol_cannot_serve_names_the_fix(serve, api, call):
    with pytest.raises(SetupError, match="--api=chat"):
        Asking(serve().spec, api=api)(lambda model: getattr(model, call)("Hello."))


@pytest.mark.parametrize(
    ("format", "content"),
    [("pcm", b"\xff\xfb" + SAMPLES[2:]), ("flac", clip("FLAC", seconds=0.05))],
    ids=["pcm", "flac"],
)
def test_the_voice_and_the_format_can_be_chosen(serve, format, content):
    server = serve(lambda request: Response(content, headers={"Content-Type": "application/octet-stream"}))
    run = Asking(server.spec, api="speech", params={"response_format": format})
    assert run(lambda model: model.speak("Hello.", voice="ash")).audio.seconds == 0.05
    assert server.requests[0].json == {"model": "m", "input": "Hello.", "voice": "ash", "response_format": format}


def test_an_agents_own_transcript_never_stands_in_for_its_speech():
    reply = agent(Audio(SPEECH, "Hello."))(say)
    assert reply.audio.data == SPEECH
    assert reply.audio.transcript is None


@pytest.mark.parametrize(
    "returned",
    ["Hello.", Audio(b""), Audio(wav(seconds=0)), Audio(SPEECH[:500]), Audio(b"no sound"), Audio("missing.wav")],
    ids=["text", "empty", "a header", "half", "not audio", "missing"],
)
def test_an_agent_that_gives_no_speech_is_an_error(returned):
    run = agent(returned)
    with pytest.raises(SampleError, match=r"mine .*gave"):
        run(say)
    assert [line["reply"] for line in run.journal] == [None]


def test_a_paid_clip_is_kept_whatever_its_size(monkeypatch):
    monkeypatch.setattr(sent_media, "MOST_KEPT_BYTES", 0)
    run = agent(Audio(SPEECH))
    run(say)
    assert run.sample.transcript[-1]["media"][0]["file"] == run.journal[0]["audio"]


@pytest.mark.parametrize("change", ["--stt=better@{url}", "--stt-param=temperature=1"])
def test_voices_that_different_recognisers_heard_do_not_compare(project, voice, change):
    before = project.pytest(*voice.args)
    capped = *voice.args, f"--against={before.folder}", "--gate=voice.wer <= baseline"
    assert project.pytest(*capped).verdicts[0] is True

    run = project.pytest(*capped, change.format(url=voice.url))
    assert run.verdicts[0] is False
    assert "the scoring setting --stt was" in run.run["gates"][0]["message"]


def test_speech_with_samples_that_are_no_numbers_is_an_error():
    import soundfile

    soundfile.write(file := io.BytesIO(), [0.5, float("nan")] * 400, 8000, "FLOAT", format="WAV")
    with pytest.raises(SampleError, match="not numbers"):
        agent(Audio(file.getvalue()))(say)


def test_a_recogniser_that_refuses_has_not_heard_silence(serve, tmp_path, monkeypatch):
    (tmp_path / "deaf.py").write_text("from pytest_mmeval import Reply\ndef hear(audio): return Reply('', 'refused')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SampleError, match="--stt gave no transcript"):
        Asking(serve().spec, stt="py:deaf:hear")(lambda model: model.ask(Audio(SPEECH), "What is said?"))


def test_a_librarys_whole_result_is_not_scored_unremarked():
    def transcribe(model):
        return model.transcribe(Audio(SPEECH))

    assert agent({"text": "Hello.", "chunks": []})(transcribe).text == "Hello."
    with pytest.raises(SampleError, match="where a transcript was expected"):
        agent({"error": "503"})(transcribe)

    run = agent([{"generated_text": "yes"}])
    run(lambda model: model.ask("Well?"))
    assert "a dictionary with 'generated_text'" in run.doubts["unread-result"]
