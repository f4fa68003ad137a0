"""A server that answers without having read the media is found out, and an honest one is left in peace."""

import io
import random

import PIL.Image
import pytest

from pytest_mmeval import Audio, Image
from pytest_mmeval.models.calls import retries
from support import quiz, responses
from support.asking import Asking
from support.media import picture, wav
from support.server import completion, failure


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retries, "_FIRST_PAUSE", 0.001)


def counting(read):
    """A server that bills 100 tokens for each piece of media that `read` keeps, and does not say what for."""
    return lambda request: completion("yes", usage={"prompt_tokens": 10 + 100 * len(read(request.media))})


HONEST, DEAF = counting(list), counting(lambda media: [])
# As Ollama with a full context.
ROOM_FOR_THREE = counting(lambda media: media[-3:])


def with_pictures(*numbers):
    """A body that asks once for each number, with so many pictures."""

    async def body(model):
        for position, number in enumerate(numbers):
            await model.ask(*(Image(picture(seed=seed)) for seed in range(number)), f"q{position}")

    return body


def controls(run):
    return sum(line["role"] == "control" for line in run.journal)


def test_a_server_that_drops_all_media_is_doubted(serve):
    run = Asking(serve(DEAF).spec)
    run(with_pictures(1, 1, 4), samples=5)
    assert "drops the image silently: a request took 10 prompt tokens" in run.doubts["dropped-media"]
    assert controls(run) == 1


def test_a_drop_shows_on_the_request_that_has_the_most(serve):
    run = Asking(serve(ROOM_FOR_THREE).spec)
    run(with_pictures(1, 3, 2, 4, 1))
    assert "drops the first of 4 pictures" in run.doubts["dropped-media"]


@pytest.mark.parametrize("field", ["image_tokens", "multimodal_tokens"])
@pytest.mark.parametrize(("room", "pictures", "checks"), [(3, 4, 2), (9, 4, 3), (9, 1, 0)])
def test_a_count_of_the_medias_own_tokens_vouches_only_for_a_lone_piece(serve, field, room, pictures, checks):
    def respond(request):
        seen = 100 * min(room, len(request.media))
        return completion("yes", usage={"prompt_tokens": 10 + seen, "prompt_tokens_details": {field: seen}})

    run = Asking(serve(respond).spec)
    run(with_pictures(pictures), samples=3)
    assert ("dropped-media" in run.doubts, controls(run)) == (room < pictures, checks)


def test_a_server_that_reads_only_the_first_picture_is_doubted(serve):
    def respond(request):
        return completion("yes", usage={"prompt_tokens": 10 + sum(map(len, request.media[:1]))})

    run = Asking(serve(respond).spec)
    run(lambda model: model.ask(Image(picture()), Image(picture(size=(64, 64))), "q"))
    assert "drops the last of 2 pictures" in run.doubts["dropped-media"]


def test_a_picture_that_long_text_pushes_out_is_noticed(serve):
    server = serve(lambda request: (DEAF if len(request.text) > 9000 else HONEST)(request))

    async def body(model):
        for text in ("short", "long " * 2000):
            await model.ask(Image(picture()), text)

    run = Asking(server.spec)
    run(body)
    assert "dropped-media" in run.doubts


def test_a_server_that_sees_and_does_not_hear_is_doubted(serve):
    run = Asking(serve(counting(lambda media: [each for each in media if each[:4] != b"RIFF"])).spec)
    run(lambda model: model.ask(Image(picture()), Audio(wav()), "q"))
    assert "drops the audio" in run.doubts["dropped-media"]


@pytest.mark.parametrize("stream", [False, True])
def test_responses_are_checked_too(serve, stream):
    def respond(request):
        usage = responses.response("yes")["usage"]
        usage["input_tokens_details"].pop("multimodal_tokens")
        return (responses.streamed if request.json.get("stream") else responses.response)("yes", usage=usage)

    run = Asking(serve(respond).spec, api="responses", stream=stream)
    run(with_pictures(1))
    assert "dropped-media" in run.doubts


def test_an_honest_server_gets_few_control_requests_and_no_doubt(serve):
    run = Asking(serve(HONEST).spec)
    run(with_pictures(1, 5, 2, 5, 4, 3), samples=20)
    assert (run.doubts, run.notes) == ({}, [])
    assert controls(run) == 1 + 2


def test_a_control_request_that_fails_does_not_end_the_checking(serve):
    faults = iter([failure(503)] * 5)
    run = Asking(serve(lambda request: DEAF(request) if request.media else next(faults, DEAF(request))).spec)
    run(with_pictures(1), samples=8)
    assert "dropped-media" in run.doubts
    assert controls(run) == 5 + 1


def test_a_server_that_refuses_every_control_request_gets_few(serve):
    run = Asking(serve(lambda request: HONEST(request) if request.media else failure(400, "requires audio")).spec)
    assert run(with_pictures(1), samples=60) == [None] * 60
    assert (run.doubts, run.halts) == ({}, [])
    assert controls(run) == 7


@pytest.mark.parametrize("offline", [False, True])
def test_replayed_replies_keep_their_doubt_whichever_are_replayed(serve, offline):
    server = serve(ROOM_FOR_THREE)
    run = Asking(server.spec)
    run(with_pictures(1, 4))
    asked = len(server.requests)
    for _ in range(2):
        run = Asking(server.spec, reuse=run, offline=offline)
        run(with_pictures(1))
        assert "drops the first of 4 pictures" in run.doubts["dropped-media"]
    assert len(server.requests) == asked


def test_new_replies_are_checked_whatever_the_reused_run_found(serve):
    server = serve(HONEST)
    first = Asking(server.spec)
    first(with_pictures(1))
    server.respond = DEAF
    second = Asking(server.spec, reuse=first)
    second(with_pictures(1, 1))
    assert "dropped-media" in second.doubts


def test_a_journal_with_only_the_control_request_still_shows_the_drop(serve):
    server = serve(DEAF)
    first = Asking(server.spec)
    first(with_pictures(1))
    first.journal = [line for line in first.journal if line["role"] != "finding"]
    second = Asking(server.spec, reuse=first, offline=True)
    second(with_pictures(1))
    assert "dropped-media" in second.doubts


@pytest.mark.parametrize("with_clip", range(2))
def test_whichever_worker_gets_the_media_checks(project, serve, with_clip):
    """xdist deals the first items out in turn, so each of these goes to another worker."""
    asks = f"*[sample.audio] * (sample.id == 'q{with_clip}'), "
    quiz.add(project, 2, quiz.TEST.replace("sample.audio, ", asks))
    assert "drops the audio silently" in project.pytest(f"--model={serve(DEAF).spec}", "-n", "2").out


def test_each_shard_checks_and_control_requests_are_counted(project, serve):
    quiz.add(project, 6)
    server = serve(HONEST)
    for index in (1, 2):
        run = project.pytest(f"--model={server.spec}", f"--shard={index}/2", f"--out=shard{index}")
        assert run.run["usage"]["control"]["calls"] == 1, run
    assert sum(not request.media for request in server.requests) == 2


def test_a_server_that_drops_only_long_clips_is_doubted(project, serve):
    quiz.add(project, 4)
    project.write("clips/3.wav", wav(seconds=10))
    server = serve(counting(lambda media: [each for each in media if len(each) < 200_000]))
    assert "drops the audio silently" in project.pytest(f"--model={server.spec}", "--concurrency=1").out


def test_a_server_that_drops_only_large_pictures_is_doubted(serve):
    large = io.BytesIO()
    PIL.Image.frombytes("RGB", (400, 400), random.Random(0).randbytes(480_000)).save(large, "PNG")

    async def body(model):
        await model.ask(Image(picture()), "small")
        await model.ask(Image(large.getvalue()), "large")

    run = Asking(serve(counting(lambda media: [each for each in media if len(each) < 200_000])).spec)
    run(body)
    assert "drops the image silently" in run.doubts["dropped-media"]


def test_small_clips_cost_one_check_whatever_their_sizes(serve):
    async def body(model):
        for seconds in (0.05, 0.5, 2, 7):
            await model.ask(Audio(wav(seconds=seconds)), f"{seconds} s")

    run = Asking(serve(HONEST).spec)
    run(body)
    assert controls(run) == 1


def test_a_finding_without_bytes_still_clears_small_media(serve):
    server = serve(HONEST)
    first = Asking(server.spec)
    first(with_pictures(1))
    first.journal = [line for line in first.journal if line["role"] != "control"]
    (finding,) = (line for line in first.journal if line["role"] == "finding")
    finding["reply"]["load"] = [1, 0, 2000]
    Asking(server.spec, reuse=first)(with_pictures(1))
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("respond", "drops"), [(DEAF, True), (HONEST, False), (counting(lambda media: media[:1]), False)]
)
def test_a_clip_without_text_is_checked_though_an_empty_message_is_refused(project, serve, respond, drops):
    quiz.add(project, 4, quiz.TEST.replace(', sample["question"]', ""))
    server = serve(lambda request: respond(request) if request.media or request.text else failure(400, "no content"))
    run = project.pytest(f"--model={server.spec}", "--gate=quiz.accuracy>=0.1")
    assert ("drops the audio silently" in run.out) == drops, run
    assert "put off" not in run.out
    assert run.run["usage"]["control"]["calls"] == 3
