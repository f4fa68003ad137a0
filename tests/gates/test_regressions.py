"""`--against`, `--stop-early`, `--shard` and their commands, end to end."""

import time

import pytest

from support import quiz
from support.media import wav
from support.project import junit_cases


@pytest.fixture
def baseline(project):
    """Forty samples, of which the baseline had the first thirty right and an error on the last."""
    quiz.add(project, 40)
    project.pytest(quiz.answers(project, 40, lambda n: None if n == 39 else n < 30), "--name=before")
    assert project.mmeval("baseline", "before", "baseline.json").code == 0
    return "--against=baseline.json"


def test_a_significant_drop_fails_and_shows_what_flipped(project, baseline):
    four, five = (
        project.pytest(quiz.answers(project, 40, lambda n, lost=lost: lost <= n < 30), baseline) for lost in (4, 5)
    )

    assert four.code == 0, five
    assert five.code == 1
    assert five.cases["gate[against baseline.json]"] == "failure"
    assert "76.9% → 64.1% on 39 pairs: -12.8 points (95% interval -24.3 to -0.1)" in five.out
    assert "one-sided p = 0.0312 (exact McNemar)" in five.out
    assert "5 worse (q0, q1, q2, q3, q4), 0 better" in five.out
    assert "smallest drop that this many samples could detect" in four.out
    assert project.pytest("--model=file:answers.jsonl", "--against=before").code == 1
    assert project.pytest("--model=file:answers.jsonl", baseline, "--max-drop=0.1").code == 0


def test_tolerated_errors_count_as_losses(project, baseline):
    model = quiz.answers(project, 40, lambda n: None if n < 5 else n < 30)
    assert project.pytest(model, baseline, "--max-errors=5").verdicts == [False]


def test_a_baseline_file_is_the_same_for_the_same_scores(project, baseline):
    project.pytest("--model=file:answers.jsonl", "-n", "2")
    project.mmeval("baseline", "last", "again.json")
    assert (project.path / "again.json").read_text() == (project.path / "baseline.json").read_text()


def test_runs_that_are_not_comparable_fail_with_the_reason(project, baseline):
    def reason(*args):
        run = project.pytest("--model=oracle", baseline, *args)
        assert run.code == 1, run
        assert run.verdicts == [False]
        return run.run["gates"][0]["message"]

    assert "could never show a drop" in reason("--limit=4")
    project.write(
        "quiz.jsonl", [{**row, "id": f"new{row['id']}"} if n > 9 else row for n, row in enumerate(quiz.rows(40))]
    )
    assert "too little overlap: only 10 of 40" in reason()
    project.write("quiz.jsonl", [{**row, "answer": "no"} if n == 7 else row for n, row in enumerate(quiz.rows(40))])
    assert "the data has changed between the baseline and this run, in 1 sample (q7)" in reason()


def test_a_changed_clip_judge_or_scoring_setting_is_not_comparable(project, serve):
    quiz.add(
        project,
        6,
        quiz.TEST.replace("tags=", 'settings={"strict": False}, tags=').replace("model, score", "model, judge, score"),
    )
    same = [f"--model={serve().spec}", "--judge=rules"]
    project.pytest(*same, "--name=before")

    assert (
        "the judge was 'rules' in the baseline"
        in project.pytest(*same, "--against=before", f"--judge={serve().spec}").out
    )
    assert "setting strict was False" in project.pytest(*same, "--against=before", "--set=strict=true").out
    project.write("clips/2.wav", wav(99))
    assert "data has changed" in project.pytest(*same, "--against=before").out


def test_a_run_is_never_compared_with_itself(project):
    quiz.add(project)
    project.pytest("--model=oracle", "--out=out")
    assert project.pytest("--model=oracle", "--out=out", "--resume", "--against=out").code == 4


def test_stop_early_settles_in_planned_order_at_any_n(project, serve, workers):
    """Right replies come at once and wrong ones late, so the order of arrival would flatter."""
    quiz.add(project, 600)
    project.write("test_zzz.py", "def test_ordinary(): pass")
    server = serve(lambda request: "yes" if quiz.number_of(request) % 5 < 2 else time.sleep(0.05) or "no")
    run = project.pytest(
        f"--model={server.spec}", "--stop-early", "--gate=quiz.accuracy>=0.7", "--concurrency=4", *workers
    )

    assert run.code == 1, run
    assert run.run["complete"] is True
    assert run.verdicts == [False]
    assert run.cases["test_ordinary"] == "passed"
    assert len(server.requests) <= 600 - run.run["settled_early"]["saved"] < 400
    assert "The scores are partial" in run.out
    assert set(run.by_id) != {f"q{n}" for n in range(len(run.by_id))}


def test_stop_early_passes_gates_and_judges_regressions(project):
    quiz.add(project, 400)
    project.pytest(quiz.answers(project, 400, lambda n: n % 2), "--name=before")
    better = project.pytest(
        "--model=oracle", "--stop-early", "--against=before", "--gate=quiz.accuracy[level=easy]>=0.5"
    )
    worse = project.pytest(quiz.answers(project, 400, lambda n: False), "--stop-early", "--against=before")

    assert better.code == 0, better
    assert better.verdicts == [True, True]
    assert len(better.records) < 100
    assert worse.code == 1, worse
    assert worse.verdicts == [False]
    assert len(worse.records) < 200
    assert project.mmeval("baseline", "last", "partial.json").code == 4


def test_an_unbounded_metric_turns_stop_early_off(project, serve):
    quiz.add(project, 60)
    run = project.pytest(
        f"--model={serve().spec}", "--stop-early", "--gate=quiz.accuracy<=0.9", "--gate=quiz.tokens<=200"
    )
    assert run.code == 0
    assert len(run.records) == 60
    assert "--stop-early is off: quiz.tokens is unbounded" in run.out


def test_merged_shards_equal_the_whole_run(project):
    quiz.add(project, 20)
    options = [quiz.answers(project, 20, lambda n: n % 3), "--gate=quiz.accuracy>=0.7"]
    whole = project.pytest(*options)
    shards = [project.pytest(*options, f"--shard={index}/3") for index in (1, 2, 3)]
    merged = project.mmeval("merge", *(shard.folder for shard in shards), "--out=all", "--junitxml=all.xml")
    merged.folder = project.path / "all"

    assert [shard.code for shard in shards] == [0, 0, 0]
    assert [len(shard.records) for shard in shards] == [7, 7, 6]
    assert merged.code == 1, merged
    assert merged.run["gates"] == whole.run["gates"]
    assert merged.result["metrics"] == whole.result["metrics"]
    assert merged.result["slices"] == whole.result["slices"]
    assert junit_cases(project.path / "all.xml") == whole.cases

    def refusal(*runs):
        outcome = project.mmeval("merge", *(run.folder for run in runs))
        assert outcome.code == 4
        return outcome.out

    assert "missing shards: 3/3" in refusal(*shards[:2])
    assert "repeated shards: 1/3" in refusal(*shards, shards[0])
    assert "is not a shard" in refusal(whole)
    assert "mismatched shards: the model" in refusal(*shards[:2], project.pytest("--model=oracle", "--shard=3/3"))
    assert "data and its selection" in refusal(*shards[:2], project.pytest(*options, "--shard=3/3", "-m", "odd"))


def test_an_empty_shard_still_merges(project):
    quiz.add(project, 1)
    shards = [project.pytest("--model=oracle", f"--shard={index}/2") for index in (1, 2)]
    assert [shard.code for shard in shards] == [0, 0]
    assert project.mmeval("merge", *(shard.folder for shard in shards), "--gate=quiz.accuracy>=1").code == 0
