"""What a run prints."""

import re

from support import quiz

FOUR = "--suite=mmau,meld,crate,radio", "--model=baseline"


def test_several_suites_take_a_line_each_unless_verbose(project):
    brief = project.pytest(*FOUR, env={"COLUMNS": "80"})
    assert len(brief.out.splitlines()) <= 45, brief
    assert re.search(r"mmau test_mini +accuracy +\d", brief.out)
    assert "official_accuracy" not in brief.out
    assert "category=speech" in project.pytest(*FOUR, "--limit=9", "-v").out


def test_the_verdict_is_last_in_the_terminal_and_first_in_the_step_summary(project):
    quiz.add(project)
    model = quiz.answers(project, 10, lambda number: number > 1)
    run = project.pytest(model, "--gate=quiz.accuracy>=0.9", env={"GITHUB_STEP_SUMMARY": "step.md"})
    said = "quiz: accuracy is 80.0%, and must be at least 90.0%."
    assert run.out.splitlines()[-2] == f"Verdict: FAILED. {said}"
    assert (project.path / "step.md").read_text().splitlines()[:3] == [
        "## FAILED · mmeval: file:answers.jsonl",
        "",
        f"- {said}",
    ]


def test_an_error_in_the_body_is_not_headed_as_one_in_setup(project):
    quiz.add(project, 2)
    run = project.pytest(quiz.answers(project, 2, lambda number: number or None))
    assert "ERROR at call of test_quiz[q0]" in run.out
    assert "ERROR test_quiz.py::test_quiz[q0]" in run.out
    assert run.cases["test_quiz[q0]"] == "error"


def test_a_merged_run_says_so_and_keeps_its_name(project):
    quiz.add(project, 4)
    shards = [project.pytest("--model=oracle", "--name=nightly", f"--shard={index}/2").folder for index in (1, 2)]
    assert "Merged from 2 shards." in project.mmeval("merge", *shards).out
    assert project.mmeval("show").out.startswith("nightly · ")
