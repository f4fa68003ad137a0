"""The recipes in docs/judge.md and docs/conversations.md run as they are written."""

import json
import re
import shlex
from collections import Counter

import pytest

from support.media import wav
from support.project import CHECKOUT

PAGE = (CHECKOUT / "docs/judge.md").read_text("utf-8")
COMMAND = shlex.split(re.search(r"^pytest (.*)", PAGE, re.M)[1])


def write_files(project, page):
    for name, text in re.findall(r"^`([\w.]+)`:\n\n```\w+\n(.*?)^```", page, re.M | re.S):
        project.write(name, text)


def check(project, serve, is_right, *args):
    """Runs the page's command, with a judge that decides by `is_right` on what it is shown."""
    server = serve(lambda request: json.dumps({"correct": is_right(json.loads(request.text))}))
    return project.pytest(*COMMAND, f"--judge={server.spec}", *args)


@pytest.fixture
def recipe(project):
    write_files(project, PAGE)
    return project


def test_a_judge_that_agrees_passes_the_gate(recipe, serve):
    run = check(recipe, serve, lambda shown: "Austen" in shown["reply"])
    assert run.code == 0, run
    assert run.means["kappa"] == 1


def test_a_judge_that_always_says_yes_fails_it(recipe, serve):
    run = check(recipe, serve, lambda shown: True)
    assert run.code == 1, run
    assert run.means["kappa"] == 0


def test_repeats_show_where_the_judge_wavers(recipe, serve, monkeypatch, capsys):
    asked = Counter()

    def wavering(shown):
        asked[shown["reply"]] += 1
        return "Austen" in shown["reply"] or asked[shown["reply"]] == 2

    check(recipe, serve, wavering, "--repeats=5", "--concurrency=1")
    monkeypatch.chdir(recipe.path)
    exec(re.findall(r"^```python\n(.*?)^```", PAGE, re.M | re.S)[-1])
    assert capsys.readouterr().out == "1 of 2\n"


def test_gpt4s_published_verdicts_give_the_published_agreement(recipe, reference):
    lines = (reference / "judge/nq301_gpt4.jsonl").read_text("utf-8").splitlines()
    recipe.write("labelled.jsonl", [row for row in map(json.loads, lines) if row["judge"]])
    recipe.write(
        "published.py",
        """
        import json

        VERDICTS = {(row["question"], row["reply"]): row["judge"] for row in map(json.loads, open("labelled.jsonl"))}

        def gpt4(prompt):
            shown = json.loads(prompt)
            return {"correct": VERDICTS[shown["context"], shown["reply"]]}
        """,
    )
    run = recipe.pytest(*COMMAND, "--judge=py:published:gpt4")
    assert run.code == 0, run
    assert run.means["accuracy"] == pytest.approx(1261 / 1487)
    assert round(run.means["kappa"], 3) == 0.695


def test_the_benchmark_with_drawn_examples_runs(project, serve):
    write_files(project, (CHECKOUT / "docs/conversations.md").read_text("utf-8"))
    for name in ("wren", "owl", "gull"):
        project.write(f"birds/{name}.wav", wav(name))
    project.write("birds/test.csv", "clip,answer\nwren.wav,wren\n")
    project.write("birds/train.csv", "clip,answer\nowl.wav,owl\ngull.wav,gull\n")
    server = serve(lambda request: "wren")
    assert project.pytest(f"--model={server.spec}").means == {"accuracy": 1}
    assert {each["content"] for each in server.requests[0].json["messages"][1::2]} == {"owl", "gull"}
