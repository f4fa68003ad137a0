"""What a release stored opens in every later one. The files in formats/ are never to be regenerated."""

import json
import shutil

import pytest

from pytest_mmeval import load_run
from pytest_mmeval.hashing import file_digest
from support.project import CHECKOUT

FORMATS = CHECKOUT / "tests/formats"
SERVED_RUNS = ["chat", "cascade", "agents", "fixture"]


@pytest.fixture
def stored(project):
    shutil.copytree(FORMATS / "1", project.path, dirs_exist_ok=True)
    return project


@pytest.fixture
def served(project):
    """Runs with audio, pictures, the cascade, tools, a judge and repeats. Their loopback server is long gone."""
    shutil.copytree(FORMATS / "1/served", project.path, dirs_exist_ok=True)
    return project


def header_of(folder):
    return json.loads((folder / "run.json").read_text("utf-8"))


def arguments_of(folder):
    return [each for each in header_of(folder)["args"] if not each.startswith("--out=")]


def means(results):
    return {
        (result["suite"], result["mode"], name): (figure["mean"], figure["n"])
        for result in results
        for name, figure in result["metrics"].items()
    }


def by_item(records):
    return {(each.result_key, each.id, each.repeat): (each.outcome, each.scores, each.answer) for each in records}


def test_a_stored_run_opens_whole(stored):
    run = load_run(stored.path / "run")
    assert run.complete
    assert len(run.records) == 8
    assert [gate["passed"] for gate in run.gates] == [True]
    assert run.results[0]["metrics"]["accuracy"] == pytest.approx(run.header["results"][0]["metrics"]["accuracy"])
    assert stored.mmeval("show", "run").code == 0
    assert stored.mmeval("report", "run").code == 0


def test_a_stored_journal_and_baseline_still_serve(stored):
    run = stored.pytest("quiz.py", "--model=py:agent:answer", "--reuse=run", "--offline", "--against=baseline.json")
    assert run.code == 0, run
    assert run.means == {"accuracy": 0.75}
    assert run.verdicts == [True]


@pytest.mark.parametrize("name", SERVED_RUNS)
def test_a_served_run_opens_with_the_scores_that_it_stored(served, name):
    folder = served.path / "runs" / name
    run = load_run(folder)
    assert len(run.records) == len((folder / "samples.jsonl").read_bytes().splitlines())
    assert means(run.results) == means(header_of(folder)["results"])
    for command in ("show", "report", "export"):
        assert served.mmeval(command, folder).code == 0


@pytest.mark.parametrize("name", SERVED_RUNS)
def test_a_served_run_replays_offline_and_matches_its_baseline(served, name, workers):
    folder = served.path / "runs" / name
    options = [f"--reuse=runs/{name}", "--offline", f"--against=baselines/{name}.json", *workers]
    replay = served.pytest(*arguments_of(folder), *options)

    assert replay.code == 0, replay
    assert by_item(load_run(replay.folder).records) == by_item(load_run(folder).records)
    assert all(used["calls"] == used["reused"] for used in replay.run["usage"].values())
    assert replay.verdicts[-1] is True
    assert not any(result["worse"] or result["better"] for result in replay.run["gates"][-1]["results"])


def test_stored_shards_merge_under_their_gate(served):
    merged = served.mmeval("merge", "shards/1", "shards/2", "--out=merged")
    assert merged.code == 0, merged
    assert means(header_of(served.path / "merged")["results"]) == {("twice", "default", "accuracy"): (5 / 6, 6)}
    assert "gate PASSED: twice.accuracy>=0.8" in merged.out


def test_a_stored_run_that_was_cut_short_resumes(served):
    args = [each for each in arguments_of(served.path / "cut_short") if not each.startswith("--max-cost")]
    run = served.pytest(*args, "--resume", "--out=cut_short")
    assert run.means == {"accuracy": 5 / 6}, run
    assert run.verdicts == [False]
    assert run.run["usage"]["model"]["reused"] == 3


def test_a_newer_format_is_refused_plainly(stored):
    stored.write("run/run.json", {"format": 99, "results": []})
    assert "needs a newer pytest-mmeval" in stored.mmeval("show", "run").out


CALLS = ["transcription", "speech", "stream", "conversation", "responses", "parametrized"]


@pytest.fixture
def calls(project):
    """A run and a baseline file for each kind of call, as fbf63d0 stored them."""
    shutil.copytree(FORMATS / "1/calls", project.path, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize("name", CALLS)
def test_each_kind_of_call_opens_with_the_scores_that_it_stored(calls, name):
    folder = calls.path / "runs" / name
    assert means(load_run(folder).results) == means(header_of(folder)["results"])
    for command in ("show", "report", "export"):
        assert calls.mmeval(command, folder).code == 0
    assert calls.mmeval("compare", folder, f"baselines/{name}.json").code == 0


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("baseline", ["baselines/{}.json", "runs/{}"])
def test_each_kind_of_call_replays_and_matches_its_baseline(calls, name, baseline):
    folder = calls.path / "runs" / name
    args = [each for each in arguments_of(folder) if not each.startswith("--gate")]
    replay = calls.pytest(*args, f"--reuse=runs/{name}", "--offline", f"--against={baseline.format(name)}")

    assert replay.code == 0, replay
    assert replay.verdicts == [True]
    assert by_item(load_run(replay.folder).records) == by_item(load_run(folder).records)
    assert all(used["calls"] == used["reused"] for used in replay.run["usage"].values())


def test_a_stored_page_that_may_hold_the_last_copy_of_a_clip_is_not_replaced(calls):
    page = calls.path / "runs/transcription/report.html"
    page.write_text("the page that the release wrote")
    clips = (calls.path / "clips").rename(calls.path.with_name("clips that have gone"))
    refused = calls.mmeval("report", "runs/transcription")
    assert refused.code == 4
    assert "may hold the only copies" in str(refused)
    assert page.read_text() == "the page that the release wrote"
    assert calls.mmeval("report", "runs/transcription", "-o", "new.html").code == 0

    clips.rename(calls.path / "clips")
    assert calls.mmeval("report", "runs/transcription").code == 0
    assert "data:audio/wav" in page.read_text("utf-8")


def test_the_copies_that_a_stored_run_kept_are_found(calls):
    kept = calls.path / "runs/transcription/media"
    kept.mkdir()
    for clip in (calls.path / "clips").iterdir():
        clip.rename(kept / f"{file_digest(clip)[:16]}-00000000.wav")
    assert calls.mmeval("report", "runs/transcription").code == 0
    page = (calls.path / "runs/transcription/report.html").read_text("utf-8")
    assert "data:audio/wav" in page
    assert "there is no file at" not in page


def test_a_stored_run_that_missed_a_reply_with_wrappers_is_too_easy_a_baseline(stored):
    assert stored.pytest("quiz.py", "--model=oracle", "--against=run", "--accept=changed-code").verdicts == [True]
    path = stored.path / "run/samples.jsonl"
    records = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    missed = next(record for record in records if record["outcome"] == "missed")
    missed["transcript"][-1]["text"] += "<|im_end|>"
    stored.write("run/samples.jsonl", records)
    run = stored.pytest("quiz.py", "--model=oracle", "--against=run", "--accept=changed-code")
    assert run.verdicts == [False]
    assert "from before thinking, special tokens and headers were taken off" in run.out
