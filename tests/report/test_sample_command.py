"""The command that the page shows for a sample is pasted into a shell."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_mmeval import load_run
from pytest_mmeval.report.html.rerun import command, narrowing
from support import quiz

OWN_OPTIONS = """
import pytest

def pytest_addoption(parser):
    parser.addoption("--checkpoint", default="stable")
    parser.addoption("--layers", nargs="+")
    parser.addoption("--fast", action="store_true")
    parser.addoption("--db-password")
"""
OWN_MODEL = """
@pytest.fixture(scope="session")
def model(pytestconfig):
    return lambda prompt: "no" if pytestconfig.getoption("checkpoint") == "nightly" else "yes"
"""


def shown_for(folder):
    part = load_run(folder).parts[-1]
    return command(part.plan) + narrowing(part.records[-1])


def paste(project, text, code=0, home=None):
    """Returns the run that the command made, which has one record."""
    runs = (home or project.path) / ".mmeval/runs"
    before = set(runs.glob("*"))
    env = project.env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{project.env['PATH']}"}
    done = subprocess.run(["sh", "-c", text], cwd=project.path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == code, text + done.stdout + done.stderr
    (folder,) = set(runs.glob("*")) - before
    run = load_run(folder)
    assert len(run.records) == 1
    return run


@pytest.mark.parametrize("own", [["--checkpoint=nightly"], ["--checkpoint", "nightly"], ["@more.txt"], []])
def test_a_miss_under_the_projects_own_options_and_addopts_is_a_miss_again(project, own):
    quiz.add(project, 4, quiz.TEST.replace("@benchmark", "import pytest\n@pytest.mark.slow\n@benchmark"))
    project.write("conftest.py", OWN_OPTIONS + OWN_MODEL)
    project.write("more.txt", "--checkpoint\nnightly\n")
    addopts = '-m "not slow" --junitxml=all.xml --html-report=page.html --gate=quiz.accuracy>=0.5'
    project.write("pytest.ini", f"[pytest]\nmarkers = slow\nlog_file = all.log\naddopts = {addopts}\n")
    args = [*own, "-qm", "slow", "--fast", "test_quiz.py", "--layers", "a", "b", "--out=out", "--limit", "3"]
    first = project.start(*args, env={} if own else {"PYTEST_ADDOPTS": "--checkpoint nightly"})
    assert "3 missed" in first.communicate()[0]
    outputs = [project.path / name for name in ("all.xml", "page.html", "all.log", "out/run.json")]
    before = [path.stat().st_mtime_ns for path in outputs]

    again = paste(project, shown_for(project.path / "out"))
    assert again.records[0].outcome == "missed"
    assert again.gates == []
    assert [path.stat().st_mtime_ns for path in outputs] == before


def test_a_shell_that_still_has_pytest_addopts_does_not_apply_it_again(project):
    quiz.add(project, 2)
    project.write("conftest.py", OWN_OPTIONS + OWN_MODEL)
    project.env["PYTEST_ADDOPTS"] = "--checkpoint nightly --junitxml=all.xml test_quiz.py"
    shown = shown_for(project.pytest("--judge=rules").folder)
    assert shown.startswith("PYTEST_ADDOPTS='' pytest ")
    assert "--checkpoint=nightly" in shown.split()
    (project.path / "all.xml").write_text("kept")
    assert paste(project, shown).records[0].outcome == "missed"
    assert (project.path / "all.xml").read_text() == "kept"


def test_an_own_option_that_starts_like_a_plugins_stays(project):
    quiz.add(project, 1)
    project.write(
        "conftest.py", OWN_OPTIONS.replace("checkpoint", "cov-type") + OWN_MODEL.replace("checkpoint", "cov_type")
    )
    shown = shown_for(project.pytest("--judge=rules", "--cov-type=nightly").folder)
    assert shown.startswith("pytest ")
    assert paste(project, shown).records[0].outcome == "missed"


def test_other_plugins_outputs_and_other_benchmarks_settings_in_addopts_are_left_out(project):
    project.env["PYTEST_PLUGINS"] += ",pytest_cov.plugin"
    quiz.add(project, 2)
    project.write("test_a.py", quiz.TEST.replace('"quiz",', '"other", settings={"tone": "a"},'))
    project.write("conftest.py", OWN_OPTIONS + OWN_MODEL)
    addopts = "--cov=. --cov-report xml:cover.xml --set=other.tone=b --checkpoint nightly test_a.py"
    project.write("pytest.ini", f"[pytest]\naddopts = {addopts}\n")
    first = project.pytest("test_quiz.py", "--data=other=quiz.jsonl")
    (project.path / "cover.xml").write_text("kept")
    assert paste(project, shown_for(first.folder)).records[0].outcome == "missed"
    assert (project.path / "cover.xml").read_text() == "kept"


def test_it_asks_in_the_same_way_without_gates_or_shards(project, serve):
    quiz.add(project, 4)
    server = serve(lambda request: "no")
    model = f"--model={server.spec}"
    earlier = project.pytest(model)
    asking = ["--reuse=last", "--offline", "--strict-samples", "--request-timeout=7", "--retries=0"]
    first = project.pytest(model, *asking, "--shard=1/2", "--gate=quiz.accuracy>=0.5", f"--against={earlier.folder}")
    project.pytest("--model=oracle")
    shown = shown_for(first.folder)
    assert set(asking[1:]) <= set(shown.split())
    again = paste(project, shown, code=1)
    assert (again.records[0].outcome, again.gates, len(server.requests)) == ("missed", [], 4)


def test_it_runs_from_a_subfolder_and_an_ini_value_stays_off(project):
    quiz.add(project, 2)
    quiz.answers(project, 2, lambda number: False)
    project.write(
        "pytest.ini", "[pytest]\nmmeval_model = file:answers.jsonl\nmmeval_system = Hi\nmmeval_blind = true\n"
    )
    home, project.path = project.path, project.path / "clips"
    first = project.pytest("..", "--system=", "-o", "mmeval_blind=false", "-o", "mmeval_repeats=2")
    again = paste(project, shown_for(first.folder), home=home)
    assert (again.records[0].outcome, again.records[0].repeat) == ("missed", 1)
    assert (again.header["system"], again.header["blind"]) == (None, False)


def test_it_keeps_the_configuration_file_and_the_options_of_another_folder(project):
    project.write("pytest.ini", "[pytest]\nmmeval_model = oracle\n")
    project.write("tests/conftest.py", OWN_OPTIONS)
    project.write("evals/pytest.ini", "[pytest]\n")
    home, project.path = project.path, project.path / "evals"
    quiz.add(project, 2)
    project.path = home
    first = project.pytest("--fast")
    assert paste(project, shown_for(first.folder)).model == "oracle"


def test_a_bundled_suites_sample_runs_alone(project):
    first = project.pytest("--suite=pope,chartqa", "--model=oracle", "--judge=rules", "--data=bundled", "--limit=1")
    assert paste(project, shown_for(first.folder)).records[0].nodeid == first.records[-1]["nodeid"]


def test_it_says_where_a_secret_was_hidden(project, serve):
    quiz.add(project, 1)
    project.write("conftest.py", OWN_OPTIONS)
    server = serve()
    first = project.pytest(f"--model={server.spec}", "--db-password", "hunter2", "--param=api_key=hunter2")
    comment, line = shown_for(first.folder).split("\n")
    assert comment == "# A secret is hidden in --db-password, --param. Put it back in the place of [key]."
    paste(project, f"{comment}\n{line.replace('[key]', 'hunter2')}")
    assert [request.json["api_key"] for request in server.requests] == ["hunter2"] * 2
