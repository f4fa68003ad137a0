"""Suites that another package offers through an entry point. The package is really built and installed."""

import subprocess
import sys

import pytest

from support.project import Project

PYPROJECT = """
    [build-system]
    requires = ["hatchling"]
    build-backend = "hatchling.build"

    [project]
    name = "birdbench"
    version = "1.2"

    [project.entry-points."pytest_mmeval.suites"]
    birds = "birdbench.calls"
    broken = "birdbench.broken"
    mmau = "birdbench.calls"
"""
SUITE = """
    "Which bird is calling."
    from pytest_mmeval import benchmark

    @benchmark("bird_calls", data="calls.csv", metrics=["accuracy"], baseline=lambda: "Owl")
    async def test_calls(sample, model, score):
        reply = await model.ask("Which bird?")
        score.expect_equal("accuracy", reply.text, sample["answer"])
        assert len(reply.text) < 9
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source = Project(tmp_path_factory.mktemp("birdbench"))
    source.write("pyproject.toml", PYPROJECT)
    source.write("birdbench/__init__.py", "")
    source.write("birdbench/calls.py", SUITE)
    source.write("birdbench/calls.csv", "id,answer\nowl,Owl\nwren,Wren\n")
    source.write("birdbench/broken.py", "import a_library_that_is_missing")
    site = source.path.parent / "site"
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", *install, f"--target={site}", source.path], check=True)
    return site


@pytest.fixture
def installed(project, site, monkeypatch):
    """The project, with the package on the path of the programs that it forks."""
    monkeypatch.syspath_prepend(site)
    return project


def test_an_offered_suite_runs_with_its_own_data(installed, workers):
    run = installed.pytest("--suite=birds", "--model=baseline", "--gate=bird_calls.accuracy >= 0.5", *workers)
    assert run.code == 0, run
    assert run.outcomes == {"owl": "passed", "wren": "missed"}
    assert run.by_id["owl"]["nodeid"] == "suites/birds/test_birds.py::test_calls[owl]"
    assert "--suite=birds" in (run.folder / "run.json").read_text()


def test_its_assertions_explain_themselves(installed, serve):
    run = installed.pytest("--suite=birds", f"--model={serve(lambda request: 'Nightingale').spec}")
    assert "assert 11 < 9" in run.out


def test_list_shows_it_beside_the_bundled_suites_and_names_what_is_wrong_with_others(installed):
    listed = installed.mmeval("list")
    assert listed.code == 0, listed
    assert (
        "bird_calls: Which bird is calling.\n  package   birdbench 1.2\n  run       pytest --suite=birds" in listed.out
    )
    assert "cannot import the suite 'broken' of birdbench 1.2: ModuleNotFoundError" in listed.out
    assert "birdbench 1.2 also offers a suite 'mmau'" in listed.out
    assert "mmau: MMAU" in listed.out


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [("broken", 2, "No module named 'a_library_that_is_missing'"), ("brids", 4, "Did you mean 'birds'?")],
)
def test_a_suite_that_cannot_be_had_fails_the_run_with_its_cause(installed, name, code, words):
    run = installed.pytest(f"--suite={name}", "--model=oracle")
    assert run.code == code, run
    assert words in run.out


def test_a_name_that_two_packages_offer_is_refused(installed, tmp_path, monkeypatch):
    rival = tmp_path / "more" / "rival-3.dist-info"
    rival.mkdir(parents=True)
    (rival / "METADATA").write_text("Name: rival\nVersion: 3\n")
    (rival / "entry_points.txt").write_text("[pytest_mmeval.suites]\nbirds = rival\n")
    monkeypatch.syspath_prepend(rival.parent)
    run = installed.pytest("--suite=birds", "--model=oracle")
    assert run.code == 4
    assert "offered by birdbench 1.2 and rival 3" in run.out
