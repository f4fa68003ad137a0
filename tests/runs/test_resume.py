"""No paid reply is lost, and no old reply is taken for a new one."""

import os
import shlex
import signal
import threading
from collections import Counter

from pytest_mmeval import load_run
from support import quiz
from support.media import wav


def interrupt(project, server, after, send, *args):
    """Start a run, let `after` more requests be answered and the next four hang, then send the signal."""
    goal, stuck, over = len(server.requests) + after, threading.Event(), threading.Event()

    def respond(request):
        if server.requests.index(request) >= goal:
            if len(server.requests) == goal + 4:
                threading.Timer(0.3, stuck.set).start()
            over.wait(60)
        return "yes"

    def send_when_stuck(group):
        assert stuck.wait(60)
        os.killpg(group, send)

    server.respond = respond
    try:
        return project.pytest(f"--model={server.spec}", "--concurrency=4", *args, meanwhile=send_when_stuck)
    finally:
        over.set()
        server.respond = lambda request: "yes"


def test_resume_repeats_only_what_was_in_flight_even_after_a_second_kill(project, serve, workers):
    quiz.add(project, 100)
    server = serve()
    interrupt(project, server, 15, signal.SIGKILL, "--out=out", *workers)
    with (project.path / "out/journal.jsonl").open("a") as journal:
        journal.write('{"key": "torn')
    assert not load_run(project.path / "out").complete
    interrupt(project, server, 15, signal.SIGKILL, "--resume", *workers)
    run = project.pytest(f"--model={server.spec}", "--resume", "--out=out")

    assert run.code == 0, run
    assert run.run["complete"] is True
    assert len(run.records) == 100
    assert len(server.requests) == 100 + 4 + 4


def test_ctrl_c_prints_a_command_that_resumes(project, serve, workers):
    quiz.add(project, 60)
    server = serve()
    stopped = interrupt(project, server, 10, signal.SIGINT, "--gate=quiz.accuracy >= 0.5", *workers)
    assert stopped.code == 2, stopped
    assert "INCOMPLETE" in stopped.out, stopped
    assert stopped.verdicts == [False]

    command = shlex.split(stopped.out.partition("to resume: ")[2].splitlines()[0])
    run = project.pytest(*command[1:])
    assert run.code == 0, run
    assert run.verdicts == [True]
    assert len(server.requests) == 64


def test_a_crashed_worker_leaves_an_incomplete_run_and_its_replies(project, serve):
    crash = """
    if sample.id == "q20" and os.path.exists("crash"):
        await asyncio.sleep(0.5)
        os.remove("crash")
        os._exit(1)
"""
    quiz.add(project, 40, "import asyncio, os" + quiz.TEST + crash)
    project.write("crash", "")
    server = serve(lambda request: "yes")
    crashed = project.pytest(f"--model={server.spec}", "-n", "2", "--max-errors=5", "--gate=quiz.accuracy>=0.5")
    assert crashed.code == 2, crashed
    assert crashed.run["complete"] is False
    assert crashed.verdicts == [False]
    assert crashed.result["errors"] == 1

    resumed = project.pytest(f"--model={server.spec}", "--resume", f"--out={crashed.folder}")
    assert resumed.code == 0
    assert len(resumed.records) == 40
    assert resumed.result["errors"] == 0
    assert len(server.requests) <= 40 + 8


def test_a_full_disk_stops_the_run_and_leaves_it_readable(project, serve, workers):
    quiz.add(project, 300)
    project.write(
        "conftest.py",
        """
        import resource, signal
        def pytest_configure():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        """,
    )
    server = serve(lambda request: "yes", delay=0.02)
    full = project.pytest(f"--model={server.spec}", "--concurrency=4", "-q", "--junitxml=/dev/null", *workers)
    assert full.code == 2, full
    assert "cannot write to" in full.out, full
    assert load_run(full.folder).complete is False
    assert 0 < len(full.records) < len(server.requests) + 1 < 300

    (project.path / "conftest.py").unlink()
    assert project.pytest(f"--model={server.spec}", "--resume", f"--out={full.folder}").result["samples"] == 300


def test_a_changed_scorer_scores_again_without_a_call(project, serve):
    quiz.add(project)
    server = serve(lambda request: "Yes!")
    assert project.pytest(f"--model={server.spec}", "--name=first").means == {"accuracy": 0}
    project.write("test_quiz.py", quiz.TEST.replace("reply.text", "reply.text.lower()[:3]"))
    second = project.pytest(f"--model={server.spec}", "--reuse=first", "--offline", "-n", "2")
    third = project.pytest(f"--model={server.spec}", "--reuse=last", "--offline")

    assert second.means == {"accuracy": 1}
    assert third.means == {"accuracy": 1}
    assert len(server.requests) == 10
    assert "10 calls (10 reused)" in third.out


def test_a_changed_request_is_never_served_an_old_reply(project, serve):
    quiz.add(project, 3)
    server = serve(lambda request: "yes")
    model = f"--model={server.spec}"
    first = project.pytest(model)

    def errors(*args):
        return project.pytest(f"--reuse={first.folder}", "--offline", *args).result["errors"]

    changes = [
        f"--model=other@{server.url}",
        f"--model={serve().spec}",
        "--param=temperature=1",
        "--system=Hi",
        "--blind",
        "--repeats=2",
    ]
    assert [errors(model, change) for change in changes] == [3] * len(changes)
    project.write("clips/0.wav", wav(99))
    project.write("quiz.jsonl", [{**row, "question": "new"} if row["id"] == "q1" else row for row in quiz.rows(3)])
    assert errors(model) == 2
    project.pytest(model)
    assert len(server.requests) == 6, "without --reuse, nothing is"


def test_max_cost_stops_the_run_and_wastes_no_call(project, serve, workers):
    quiz.add(project, 80)
    server = serve(lambda request: "yes", delay=0.05)
    options = [f"--model={server.spec}", "--price=input=100,output=2000,audio=300", "--concurrency=4"]
    stopped = project.pytest(*options, "--max-cost=0.3", *workers)
    assert stopped.code == 2, stopped
    assert "--max-cost=0.3 is reached" in stopped.out, stopped
    assert 10 <= len(server.requests) < 40

    resumed = project.pytest(*options, "--resume", f"--out={stopped.folder}")
    assert set(Counter(request.text for request in server.requests).values()) == {1}
    assert resumed.code == 0, resumed
    assert "cost: $2.4000, of which" in resumed.out, resumed


def test_a_run_folder_is_never_overwritten_or_resumed_by_another_model(project):
    quiz.add(project)
    assert project.pytest("--model=oracle", "--resume").code == 4
    project.pytest("--model=oracle", "--out=out")
    before = (project.path / "out/run.json").read_text()

    again = project.pytest("--model=oracle", "--out=out")
    other = project.pytest(quiz.answers(project, 10, bool), "--out=out", "--resume")
    assert again.code == 4
    assert "already holds a run" in again.out
    assert other.code == 4
    assert "is of oracle" in other.out
    assert (project.path / "out/run.json").read_text() == before
