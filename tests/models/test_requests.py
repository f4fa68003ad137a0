"""What goes over the wire."""

import json
import threading
from collections import Counter

import pytest

from support import quiz
from support.media import clip, picture, wav

PICTURES = """
from pytest_mmeval import benchmark

@benchmark("pictures", data="pictures.jsonl", image="file")
async def test_pictures(sample, model, score):
    score.expect("seen", bool((await model.ask(sample.image, sample.id)).text))
"""


def test_each_sample_is_asked_once_with_its_own_clip_and_64_are_in_flight(project, serve, workers):
    quiz.add(project, 200)
    full = threading.Event()

    def respond(request):
        if request.in_flight == 64:
            threading.Timer(0.2, full.set).start()
        # Each worker's first request goes alone, and the rest wait for it.
        if quiz.number_of(request) > 1:
            full.wait(20)
        return "yes" if quiz.number_of(request) % 3 else "no"

    server = serve(respond)
    run = project.pytest(f"--model={server.spec}", "--concurrency=64", *workers)

    assert run.code == 0, run
    assert server.peak == 64
    assert Counter(request.text for request in server.requests) == {f"q{n}": 1 for n in range(200)}
    assert all(request.media == [wav(quiz.number_of(request) % 100)] for request in server.requests)
    assert run.result["metrics"]["accuracy"] == pytest.approx(
        {"mean": 0.665, "low": 0.5970, "high": 0.7268, "n": 200}, abs=1e-4
    )
    assert "200 calls, 20,000 tokens in, 1,000 out" in run.out


@pytest.mark.parametrize("concurrency", [1, 3])
def test_concurrency_is_shared_among_workers_even_if_they_outnumber_it(project, serve, concurrency):
    quiz.add(project, 30)
    server = serve(lambda request: "yes", delay=0.03)
    run = project.pytest(f"--model={server.spec}", f"--concurrency={concurrency}", "-n", "2")
    assert run.code == 0, run
    assert len(server.requests) == 30
    assert server.peak <= concurrency


def test_requests_are_valid_under_the_openai_schema(project, serve, reference):
    import jsonschema

    schemas = json.loads((reference / "servers/openai_chat_schemas.json").read_text())
    validator = jsonschema.Draft202012Validator({**schemas, "$ref": "#/components/schemas/CreateChatCompletionRequest"})
    server = serve()
    run = project.pytest("--suite=mmau", f"--model={server.spec}", "--system=Listen.", "--param=temperature=0")

    assert run.code == 0, run
    assert len(server.requests) == 15
    for request in server.requests:
        validator.validate(request.json)
        assert request.media[0].startswith(b"RIFF")
    assert not validator.is_valid({**request.json, "messages": [{"role": "user", "content": [{"type": "audio"}]}]})


def test_only_what_the_user_gave_is_sent(project, serve):
    quiz.add(project, 1)
    server = serve()
    project.pytest(f"--model=org/Name:7b@{server.url}")
    project.pytest(
        f"--model={server.spec}", "--param=temperature=0", '--param=stop=["x"]', "--param=user=me", "--system=Hi"
    )
    plain, tuned = (request.json for request in server.requests)

    assert set(plain) == {"model", "messages"}
    assert plain["model"] == "org/Name:7b"
    assert tuned["temperature"] == 0
    assert tuned["stop"] == ["x"]
    assert tuned["user"] == "me"
    assert tuned["messages"][0] == {"role": "system", "content": "Hi"}


def test_a_named_server_gets_its_own_key_and_nothing_of_openais(project, serve):
    quiz.add(project, 1)
    server = serve()
    openai = {
        "OPENAI_API_KEY": "sk-openai-secret",
        "OPENAI_ADMIN_KEY": "sk-admin-secret",
        "OPENAI_ORG_ID": "org-secret",
        "OPENAI_PROJECT_ID": "project-secret",
        "OPENAI_CUSTOM_HEADERS": "X-Gateway: gateway-secret\nAuthorization: Bearer custom-secret",
    }
    project.pytest(f"--model={server.spec}", env=openai)
    project.pytest(f"--model={server.spec}", env=openai | {"MMEVAL_API_KEY": "its-own-key"})
    project.pytest(
        "--model=openai/gpt-audio-1.5", env={"OPENAI_API_KEY": "sk-openai-secret", "OPENAI_BASE_URL": server.url}
    )
    keyless, keyed, to_openai = server.requests

    assert "authorization" not in keyless.headers
    assert keyed.headers["authorization"] == "Bearer its-own-key"
    assert "secret" not in str([keyless.headers, keyed.headers])
    assert to_openai.headers["authorization"] == "Bearer sk-openai-secret"
    assert to_openai.json["model"] == "gpt-audio-1.5"


def test_audio_is_known_by_content_and_converted_only_if_it_must_be(project, serve):
    clips = [clip("WAV"), clip("MP3"), clip("WAV", "FLOAT"), clip("FLAC", rate=44_100, channels=2), clip("OGG", "OPUS")]
    quiz.add(project, len(clips))
    for number, content in enumerate(clips):
        project.write(f"clips/{number}.wav", content)
    server = serve()
    run = project.pytest(f"--model={server.spec}")
    sent = sorted(server.requests, key=quiz.number_of)

    assert run.code == 0, run
    assert [request.parts[0]["input_audio"]["format"] for request in sent] == ["wav", "mp3", "wav", "wav", "wav"]
    assert [request.media[0] for request in sent[:3]] == clips[:3]
    assert len(sent[3].media[0]) == 44 + 2 * 2 * 22_050


def test_pictures_are_known_by_content_and_converted_only_if_they_must_be(project, serve):
    formats = ["PNG", "JPEG", "WEBP", "TIFF"]
    project.write(
        "pictures.jsonl", [{"id": name, "file": str(project.write(f"{name}.jpg", picture(name)))} for name in formats]
    )
    project.write("test_pictures.py", PICTURES)
    own, openai = serve(), serve()
    project.pytest(f"--model={own.spec}")
    project.pytest("--model=gpt-5.4-mini", env={"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": openai.url})

    def types(server):
        return {
            r.text: r.parts[0]["image_url"]["url"].split(";")[0].removeprefix("data:image/") for r in server.requests
        }

    assert types(own) == {"PNG": "png", "JPEG": "jpeg", "WEBP": "png", "TIFF": "png"}
    assert types(openai) == {"PNG": "png", "JPEG": "jpeg", "WEBP": "webp", "TIFF": "png"}
    assert next(r.media for r in own.requests if r.text == "JPEG") == [picture("JPEG")]


def test_repeats_are_distinct_calls_and_one_cluster(project, serve):
    quiz.add(project, 10)
    server = serve(lambda request: "yes" if quiz.number_of(request) < 5 else "no")
    once, thrice = (project.pytest(f"--model={server.spec}", f"--repeats={n}") for n in (1, 3))

    assert len(server.requests) == 40
    assert Counter(record["repeat"] for record in thrice.records) == {0: 10, 1: 10, 2: 10}
    assert thrice.result["metrics"] == once.result["metrics"]


def test_blind_sends_no_media_and_needs_none(project, serve):
    quiz.add(project, 2)
    (project.path / "clips/0.wav").unlink()
    server = serve()
    run = project.pytest(f"--model={server.spec}", "--blind")
    assert run.code == 0, run
    assert [request.media for request in server.requests] == [[], []]
    assert "--blind: the model was given no media" in run.out
