"""What a release stored opens in every later one. The files in formats/ are never to be regenerated."""

import shutil
from pathlib import Path

import pytest

from pytest_mmeval import load_run

FORMATS = sorted(Path(__file__).with_name("formats").iterdir())


@pytest.fixture(params=FORMATS, ids=lambda path: path.name)
def stored(request, project):
    shutil.copytree(request.param, project.path, dirs_exist_ok=True)
    return project


def test_a_stored_run_opens_whole(stored):
    run = load_run(stored.path / "run")
    assert (run.complete, len(run.records), [gate["passed"] for gate in run.gates]) == (True, 8, [True])
    assert run.results[0]["metrics"]["accuracy"] == pytest.approx(run.header["results"][0]["metrics"]["accuracy"])
    assert [stored.mmeval(command, "run").code for command in ("show", "report")] == [0, 0]


def test_a_stored_journal_and_baseline_still_serve(stored):
    run = stored.pytest("quiz.py", "--model=py:agent:answer", "--reuse=run", "--offline", "--against=baseline.json")
    assert (run.code, run.means, run.verdicts) == (0, {"accuracy": 0.75}, [True]), run


def test_a_newer_format_is_refused_plainly(stored):
    stored.write("run/run.json", {"format": 99, "results": []})
    assert "needs a newer pytest-mmeval" in stored.mmeval("show", "run").out
