"""Speech that ends with its connection may have broken off, and nothing in HTTP would tell."""

import io

import pytest
import soundfile

from pytest_mmeval import Audio
from support.asking import Asking
from support.media import wav
from support.server import Response, Stream

WHOLE = wav(1, seconds=1)
UNSIZED = WHOLE[:4] + b"\xff" * 4 + WHOLE[8:40] + b"\xff" * 4 + WHOLE[44:]
AUDIO = {"Content-Type": "application/octet-stream"}


def encoded(format):
    file = io.BytesIO()
    soundfile.write(file, Audio(WHOLE).samples(16_000), 16_000, format=format)
    return file.getvalue()


def doubts_after(run):
    assert run(lambda model: model.speak("Hello.")).audio
    return list(run.doubts)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("transport", ["direct", "sdk"])
@pytest.mark.parametrize(
    ("response", "doubts"),
    [
        (Stream([UNSIZED[:8044]], headers=AUDIO, is_chunked=False), ["unverified-audio"]),
        (Stream([WHOLE], headers=AUDIO, is_chunked=False), []),
        (Stream([UNSIZED], headers=AUDIO), []),
        (Response(UNSIZED, headers=AUDIO), []),
    ],
)
def test_it_is_in_doubt_unless_http_or_its_header_gives_its_end(
    serve, monkeypatch, response, doubts, transport, stream
):
    server = serve(lambda request: response)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    spec = f"tts@{server.url}" if transport == "direct" else "tts"
    assert doubts_after(first := Asking(spec, stream=stream)) == doubts
    assert doubts_after(Asking(spec, stream=stream, reuse=first, offline=True)) == doubts


@pytest.mark.parametrize(
    ("format", "content", "is_doubted"),
    [
        ("pcm", lambda: WHOLE[44:], True),
        ("wav", lambda: WHOLE + WHOLE, True),
        ("flac", lambda: encoded("FLAC"), False),
        ("opus", lambda: encoded("OGG"), False),
        ("mp3", lambda: encoded("MP3"), False),
        ("mp3", lambda: encoded("MP3").replace(b"Xing", bytes(4)).replace(b"Info", bytes(4)), True),
    ],
)
def test_each_format_vouches_for_its_length_in_its_own_way(serve, format, content, is_doubted):
    server = serve(lambda request: Stream([content()], headers=AUDIO, is_chunked=False))
    run = Asking(f"tts@{server.url}", params={"response_format": format})
    assert doubts_after(run) == ["unverified-audio"] * is_doubted


def test_the_doubt_comes_back_from_a_stored_journal(project, serve):
    project.write("lines.jsonl", [{"id": "one"}])
    project.write(
        "test_voice.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("voice", data="lines.jsonl")
        async def test_voice(sample, model, score):
            score.expect("spoke", (await model.speak("Hello.")).finished)
        """,
    )
    server = serve(lambda request: Stream([UNSIZED], headers=AUDIO, is_chunked=False))
    first = project.pytest(f"--model=tts@{server.url}")
    again = project.pytest(f"--model=tts@{server.url}", f"--reuse={first.folder}")
    assert list(again.by_id["one"]["doubts"]) == ["unverified-audio"]
    assert len(server.requests) == 1
