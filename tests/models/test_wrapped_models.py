"""A `model` fixture that is a function around our own."""

import asyncio

import pytest

from support import chat, quiz
from support.asking import Asking

FIXTURE = """
import pytest

@pytest.fixture(scope="session")
def inner(model):
    return model

@pytest.fixture(scope="session")
def model({arguments}):
    {first_line}
    async def polite(prompt, audio):
        return (await model.ask(audio, prompt)).text.{finish}()
    return polite
"""


@pytest.mark.parametrize(("arguments", "first_line"), [("model", ""), ("inner", "model = inner")])
def test_its_calls_count_once_and_it_runs_again_on_reuse(project, serve, arguments, first_line):
    quiz.add(project, 3)
    server, stt = serve(lambda request: "YES"), serve(lambda request: {"text": "words"})
    args = f"--model={server.spec}", f"--stt={stt.spec}"
    project.write("conftest.py", FIXTURE.format(arguments=arguments, first_line=first_line, finish="strip"))
    first = project.pytest(*args)
    assert first.means == {"accuracy": 0}, first
    assert first.run["usage"]["model"]["calls"] == 3
    assert len(stt.requests) == 3

    project.write("conftest.py", FIXTURE.format(arguments=arguments, first_line=first_line, finish="lower"))
    again = project.pytest(*args, f"--reuse={first.folder}", "--offline", "--gate=quiz.accuracy >= 1")
    assert again.verdicts == [True], again
    assert again.result["usage"]["latency"] == pytest.approx(first.result["usage"]["latency"], abs=1)


def test_one_that_fetches_ours_unseen_is_refused_before_any_call(project, serve):
    quiz.add(project, 3)
    server, fetching = serve(), "model = request.getfixturevalue('model')"
    project.write("conftest.py", FIXTURE.format(arguments="request", first_line=fetching, finish="strip"))
    run = project.pytest(f"--model={server.spec}")
    assert run.code == 2, run
    assert "Write `def model(model)`" in run.out
    assert not server.requests


def test_one_that_answers_by_itself_is_still_reused(project, serve):
    quiz.add(project, 3)
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(scope="session")
        def model(model):
            return lambda prompt: open("answer.txt").read()
        """,
    )
    args = [f"--model={serve().spec}"]
    project.write("answer.txt", "yes")
    first = project.pytest(*args)
    project.write("answer.txt", "no")
    assert project.pytest(*args, f"--reuse={first.folder}").means == {"accuracy": 1}


PAUSE = 0.05


async def planning(model):
    await model.ask("Plan")
    return (await model.ask("Answer")).text


async def checking(model):
    reply = await model.ask("Answer")
    await asyncio.sleep(PAUSE)
    yield reply.text


@pytest.mark.parametrize("wrapper", [planning, checking])
def test_its_wait_holds_its_earlier_calls_and_its_own_work_also_on_reuse(serve, wrapper):
    def ask(model):
        return run.factory.adopt("model", lambda prompt: wrapper(model), "mine", "", wraps_ours=True).ask("Hello")

    server, run = serve(lambda request: chat.streamed("yes"), delay=PAUSE), None
    for offline in (False, True):
        run = Asking(server.spec, stream=True, reuse=run, offline=offline)
        reply = run(ask)
        assert reply.first_token >= 2 * PAUSE - 0.001
        assert run.sample.times.firsts == {"first_token": reply.first_token}
        assert run.sample.times.latency >= 2 * PAUSE - 0.001
