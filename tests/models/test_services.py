"""Services that take or give audio in a way of their own."""

import base64
import dataclasses
import io

import numpy
import pytest
import soundfile

from pytest_mmeval import Audio, SampleError
from pytest_mmeval.models.providers import PROVIDERS
from support import chat
from support.asking import Asking
from support.media import clip, wav
from support.server import Stream, completion, failure

TOO_SHORT = failure(400, "Audio file is too short. Minimum audio length is 0.1 seconds.", code="audio_too_short")
BAD_URL = failure(400, "<400> InternalError.Algo.InvalidParameter: The provided URL does not appear to be valid.")


def samples(content):
    return soundfile.read(io.BytesIO(content), dtype="int16")[0]


def sent_clip(request):
    return request.form["file"][0] if request.path.endswith("transcriptions") else request.media[0]


def as_openai(request):
    if soundfile.info(io.BytesIO(sent_clip(request))).duration < 0.1:
        return TOO_SHORT
    return {"text": "mm"} if request.path.endswith("transcriptions") else "mm"


@pytest.mark.parametrize("api", ["transcription", "chat"])
def test_openai_gets_a_short_clip_padded_and_a_stored_reply_to_the_bare_clip_still_serves(serve, monkeypatch, api):
    server = serve(as_openai)
    monkeypatch.setitem(PROVIDERS, "openai", dataclasses.replace(PROVIDERS["openai"], url=server.url))
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    short, enough, stereo = Audio(wav(1, 0.03)), Audio(wav(2, 0.1)), Audio(clip("FLAC", None, 0.05, 440, 44_100, 2))

    async def body(model):
        return [(await model.transcribe(each)).text for each in (short, enough, stereo)]

    run = Asking("m", api=api)
    assert run(body) == ["mm"] * 3
    padded, unchanged, _ = map(sent_clip, server.requests)
    assert numpy.abs(samples(padded)[:480].astype(int) - samples(short.data)).max() <= 1
    assert not samples(padded)[480:].any()
    assert unchanged == enough.data
    assert short.seconds == 0.03
    assert "padded with silence" in run.notes[0]

    server.respond = lambda request: {"text": "bare"} if api == "transcription" else "bare"
    lenient = Asking(server.spec, api=api)
    lenient(body)
    assert sent_clip(server.requests[3]) == short.data
    assert Asking("m", api=api, reuse=lenient, offline=True)(body) == ["bare"] * 3


def test_any_other_server_gets_padding_once_it_has_complained_and_that_takes_no_retry(serve):
    server = serve(as_openai)
    run = Asking(server.spec, api="transcription", retries=0)
    replies = run(lambda model: model.transcribe(Audio(wav(1, 0.03))), samples=20)
    assert [reply.text for reply in replies] == ["mm"] * 20
    assert len(server.requests) == 21
    assert sum("fault" in line for line in run.journal) == 1


def test_a_complaint_that_padding_does_not_cure_is_an_error(serve):
    server = serve(lambda request: TOO_SHORT)
    with pytest.raises(SampleError, match="too short"):
        Asking(server.spec, api="transcription")(lambda model: model.transcribe(Audio(wav(1, 0.03))))
    assert len(server.requests) == 2


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("path", "requests"), [("/compatible-mode/v1", 1), ("/gateway/v1", 2)])
def test_dashscope_gets_audio_as_a_data_url(serve, path, requests, stream):
    def respond(request):
        if request.parts[0]["input_audio"]["data"] != f"data:;base64,{base64.b64encode(wav()).decode()}":
            return BAD_URL
        return chat.streamed("rain") if stream else "rain"

    server = serve(respond)
    run = Asking(f"qwen@{server.origin}{path}", stream=stream)
    assert run(lambda model: model.ask(Audio(wav()), "What is it?")).text == "rain"
    assert len(server.requests) == requests


PIECES = [wav(seed, 0.05, 24_000) for seed in range(3)]
SPEECH = numpy.concatenate([samples(piece) for piece in PIECES])
WHOLE = PIECES[0][:4] + (36 + 7200).to_bytes(4, "little") + PIECES[0][8:40] + (7200).to_bytes(4, "little")
WHOLE += SPEECH.tobytes()


def two_choices(finish="stop"):
    (spoken,) = chat.spoken("", WHOLE, finish)["choices"]
    body = completion("Hello.")
    return body | {"choices": [*body["choices"], spoken]}


def omni_stream(pieces):
    spoken = [chat.chunk(content=base64.b64encode(piece).decode()) | {"modality": "audio"} for piece in pieces]
    text = [chat.chunk(content=word) | {"modality": "text"} for word in ("Hel", "lo.")]
    return Stream([text[0], spoken[0], text[1], *spoken[1:], chat.chunk("stop"), *chat.closing()])


def stream_of_two_choices():
    event = chat.chunk(content="Hello.")
    event["choices"] += chat.audio_chunk(SPEECH.tobytes())["choices"]
    return Stream([event, chat.chunk("stop"), *chat.closing()])


@pytest.mark.parametrize(
    "reply",
    [
        two_choices,
        lambda: two_choices() | {"choices": two_choices()["choices"][::-1]},
        lambda: omni_stream(PIECES),
        lambda: omni_stream([PIECES[0], wav(0, 0, 24_000), *PIECES[1:]]),
        lambda: omni_stream([piece[44:] for piece in PIECES]),
        lambda: omni_stream([WHOLE[:1000], WHOLE[1000:]]),
        stream_of_two_choices,
    ],
    ids=["whole", "speech first", "files", "an empty file", "bare samples", "one file", "streamed choices"],
)
def test_the_speech_of_vllm_omni_is_heard_whole_and_is_no_part_of_the_text(serve, reply):
    server = serve(lambda request: reply())
    said = Asking(server.spec, stream=isinstance(reply(), Stream))(lambda model: model.speak("Hello."))
    assert said.text == "Hello."
    assert numpy.abs(samples(said.audio.data).astype(int) - SPEECH).max() <= 1


def test_speech_that_is_cut_off_in_the_second_choice_is_a_miss(serve):
    server = serve(lambda request: two_choices("length"))
    assert Asking(server.spec)(lambda model: model.speak("Hello.")).finish == "cut_off"
