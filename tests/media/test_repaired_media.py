"""What is repaired or cut reaches the model, the journal and the report as it is heard."""

import base64
import json

import pytest

from support import quiz
from support.media import wav

STREAMED = wav(1)[:40] + bytes(4) + wav(1)[44:]
# Keys as they were before anything was repaired: the digest of the bytes as stored.
AS_RELEASED = "from pytest_mmeval.media.base import Media\nMedia.identity = Media.digest\n"


@pytest.mark.parametrize("through", ["chat", "stt", "agent"])
def test_a_reply_to_a_misread_file_is_not_reused_and_any_other_is(project, serve, through):
    quiz.add(project, 2)
    project.write("clips/1.wav", STREAMED)
    project.write("agent.py", "def ask(audio):\n    open('asked', 'a').write(audio.path.name)\n    return 'yes'")
    server = serve(lambda request: {"text": "words"} if "transcriptions" in request.path else "yes")
    model = {
        "chat": [f"--model={server.spec}"],
        "stt": [f"--model={serve().spec}", f"--stt={server.spec}"],
        "agent": ["--model=py:agent:ask"],
    }[through]
    project.write("conftest.py", AS_RELEASED)
    first = project.pytest(*model)
    assert first.code == 0, first
    project.write("conftest.py", "")
    project.write("asked", "")
    server.requests.clear()

    assert project.pytest(*model, f"--reuse={first.folder}").code == 0
    if through == "agent":
        assert (project.path / "asked").read_text() == "1.wav"
    else:
        (request,) = server.requests
        assert wav(1) in (request.raw if through == "stt" else request.media[0])


def test_each_cut_is_sent_and_reported_as_itself(project, serve):
    project.write("long.wav", wav(seconds=2))
    project.write("streamed.wav", STREAMED)
    spans = [("long.wav", 0, 0.5), ("long.wav", 1, 2), ("streamed.wav", None, None)]
    project.write("rows.jsonl", [dict(zip(("file", "from", "to"), span, strict=True)) for span in spans])
    project.write(
        "test_cuts.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("cuts", data="rows.jsonl", audio="file", start="from", end="to")
        async def test_cuts(sample, model, score):
            await model.ask(sample.audio, sample.id)
            score.record("seconds", sample.audio.seconds)
        """,
    )
    server = serve()
    project.pytest(f"--model={server.spec}", "--html-report=report.html")
    sent = {request.text: request.media[0] for request in server.requests}

    assert sent["long.wav@0-0.5"] == wav(seconds=0.5)
    assert sent["long.wav@1-2"][44:] == wav(seconds=2)[44 + 32_000 :]
    assert sent["streamed.wav"] == wav(1)
    page = (project.path / "report.html").read_text("utf-8")
    assert [base64.b64encode(content).decode() in page for content in sent.values()] == [True] * 3


@pytest.mark.parametrize(
    ("content", "message"),
    [("id,reply\n", "it has no rows, at most a header"), (json.dumps({"q0": "a", "q1": "b"}), "keyed by id (q0, q1)")],
)
def test_an_answer_file_that_is_no_table_is_told_why(project, content, message):
    quiz.add(project, 2)
    project.write("answers.txt", content)
    assert message in project.pytest("--model=file:answers.txt").out
