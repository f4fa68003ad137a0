"""`judge.compare` asks in both orders."""

import json

import pytest

BENCHMARK = """
from pytest_mmeval import benchmark

ROWS = [
    {"id": "win", "answer": "a long reply", "other": "short"},
    {"id": "loss", "answer": "short", "other": "a long reply"},
    {"id": "same", "answer": "alike", "other": "alike"},
    {"id": "empty", "answer": "", "other": ""},
]

@benchmark("open", data=ROWS)
async def test_open(sample, model, judge, score):
    reply = await model.ask(sample.id)
    score.record("win_rate", await judge.compare("Which says more?", a=reply, b=sample["other"], context=sample.id))
"""


def by_length(request):
    shown = json.loads(request.text)
    return json.dumps({"reason": "It is longer.", "better": max(("first", "second"), key=lambda key: len(shown[key]))})


@pytest.mark.parametrize(
    ("respond", "win", "loss"),
    [
        (by_length, 1, 0),
        (lambda request: '{"reason": "I like the first.", "better": "first"}', 0.5, 0.5),
        (lambda request: '<think>{"better": "first"}</think>{"reason": "Alike.", "better": "Tie"}', 0.5, 0.5),
    ],
)
def test_only_a_choice_that_holds_in_both_orders_counts(project, serve, respond, win, loss):
    project.write("test_open.py", BENCHMARK)
    judge = serve(respond)
    run = project.pytest("--model=oracle", f"--judge={judge.spec}", "--out=first")
    assert {id: each["scores"]["win_rate"] for id, each in run.by_id.items()} == {
        "win": win,
        "loss": loss,
        "same": 0.5,
        "empty": 0,
    }
    assert len(judge.requests) == 4
    replayed = project.pytest(
        "--model=oracle", f"--judge={judge.spec}", "--reuse=first", "--offline", "--gate=open.win_rate > 30%"
    )
    assert replayed.verdicts == [True]
    assert replayed.records[0]["higher_is_better"] == ["win_rate"]


@pytest.mark.parametrize("reply", ["The first.", '{"better": "both"}', '{"better": "first"} {"better": "second"}'])
def test_an_unreadable_choice_is_an_error(project, serve, reply):
    project.write("test_open.py", BENCHMARK)
    run = project.pytest("--model=oracle", f"--judge={serve(lambda request: reply).spec}", "--sample=win")
    assert run.outcomes == {"win": "error"}


def test_the_rules_cannot_compare(project):
    project.write("test_open.py", BENCHMARK)
    assert "--judge=rules cannot compare" in project.pytest("--model=oracle", "--judge=rules").out
