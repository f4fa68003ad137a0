"""`judge.rate`, and a judge that gets media or no expected answer."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval.models.judge.verdicts import read_rating
from support.media import picture

HEAD = """
from pytest_mmeval import Metric, benchmark

@benchmark("art", data="art.jsonl", image="photo", metrics={"quality": Metric(low=0, high=5)})
async def test_art(sample, judge, score):
"""
RATE = """
    rating = await judge.rate("How apt?", reply=sample["say"], rubric={5: "Apt", 1: "Wrong"}, media=sample.images)
    score.expect("quality", rating, at_least=4)
    score.details.update(rating=rating, share=rating.share, reason=rating.reason)
"""


def add(project, body, *said):
    project.write("a.png", picture())
    project.write("art.jsonl", [{"id": n, "photo": "a.png", "say": text} for n, text in enumerate(said)])
    project.write("test_art.py", HEAD + body)


def asking(arguments):
    return f'    score.expect("quality", await judge.ask("Apt?", reply=sample["say"], {arguments}))'


@pytest.mark.parametrize(
    ("text", "graded", "value"),
    [
        ('{"reason": "Good.", "rating": 4}', "", 4),
        ('```json\n{"rating": "3.5"}\n```', "", 3.5),
        ('So: {"rating": "4/5"}', "", 4),
        ("Rating: 2", "", 2),
        (r'{"reason": "It says "\$5".", "rating": 3.5}', "", 3.5),
        (r'{"reason": "Not "rating": 5, as it says.", "rating": 2}', "", None),
        ('It says {"rating": 5}, so {"rating": 1}', '{"rating": 5}', 1),
        ('It says {"rating": 5}.', '{"rating": 5}', None),
        ("4", "4", None),
        ('{"rating": "4/10"}', "", None),
        ('{"rating": 6}', "", None),
        ('{"rating": 0}', "", None),
        ('{"rating": true}', "", None),
        ('{"rating": NaN}', "", None),
        ('{"rating": "3-4"}', "", None),
        ('{"rating": 9} or {"rating": 4}', "", None),
        ('{"rating": null} or {"rating": 4}', "", None),
        ('{"rating": a whole number from 1 to 5}', "", None),
        ('{"rating": 1, "rating": 5}', "", None),
        ('{"rating": 2, "rating": 2}', "", 2),
        ('{"grammar": {"rating": 5}, "overall": 1}', "", None),
        ('{"grammar": {"rating": 5}, "rating": 1}', "", 1),
        ('{"result": {"rating": "+3"}}', "", 3),
        ("It has 3 faults.", "", None),
        ("", "x", None),
    ],
)
def test_a_rating_is_read_or_else_not_guessed(text, graded, value):
    assert read_rating(text, (1, 5), graded) == value


@given(st.integers(-20, 20), st.integers(-5, 5), st.integers(1, 10), st.text(max_size=20))
def test_a_stated_rating_is_read_just_when_it_is_on_the_scale(value, low, span, reason):
    rating = read_rating(json.dumps({"reason": reason, "rating": value}), (low, low + span))
    assert rating == (value if low <= value <= low + span else None)


def test_a_judge_sees_the_media_and_the_rubric_even_in_a_blind_run_and_its_rating_is_a_score(project, serve):
    add(project, RATE, "4", "2", "7", "")
    server = serve(lambda request: json.dumps({"reason": "So.", "rating": int(json.loads(request.text)["reply"])}))
    run = project.pytest("--model=oracle", f"--judge={server.spec}", "--blind")

    assert run.outcomes == {"0": "passed", "1": "missed", "2": "error", "3": "missed"}
    assert [record["scores"].get("quality") for record in run.records] == [4, 2, None, 1]
    assert run.by_id["0"]["details"] == {"rating": 4, "share": 0.75, "reason": "So."}
    assert "rating from 1 to 5 could not be read in 3 tries" in run.by_id["2"]["message"]
    assert len(server.requests) == 5
    assert server.requests[0].media == [picture()]
    assert "How apt?\n1: Wrong\n5: Apt" in server.requests[0].json["messages"][0]["content"]
    (turn,) = run.by_id["0"]["transcript"]
    assert turn["rating"] == {"value": 4, "scale": [1, 5], "question": "How apt?"}
    assert [each["kind"] for each in turn["media"]] == ["image"]


@pytest.mark.parametrize(
    "body",
    [RATE.replace("media=sample.images", 'context={"rating": 5}'), asking('expected={"correct": True}')],
    ids=["rate", "ask"],
)
def test_a_judge_that_repeats_its_input_has_decided_nothing(project, serve, body):
    add(project, body, "A square")
    judge = serve(lambda request: request.text)
    assert project.pytest("--model=oracle", f"--judge={judge.spec}").outcomes == {"0": "error"}


def test_a_rating_without_a_bound_is_refused_since_the_worst_would_pass(project, serve):
    add(project, RATE.replace(", at_least=4", ""), "A square")
    run = project.pytest("--model=oracle", f"--judge={serve(lambda request: '1').spec}")
    assert run.code == 2
    assert "must be told which rating passes" in run.out


def test_a_verdict_needs_no_expected_answer_and_is_not_reused_for_another_picture(project, serve):
    add(project, asking('media=sample.image, context="Describe it."'), "A square")
    server = serve(lambda request: '{"correct": true}')
    args = ["--model=oracle", f"--judge={server.spec}"]
    assert project.pytest(*args).means == {"quality": 1}
    assert json.loads(server.requests[0].text) == {"context": "Describe it.", "reply": "A square"}
    assert "expected" not in server.requests[0].json["messages"][0]["content"]
    project.pytest(*args, "--reuse=run1")
    assert len(server.requests) == 1
    project.write("a.png", picture(seed=1))
    project.pytest(*args, "--reuse=run1")
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (RATE, "cannot rate"),
        (asking('expected="A square", media=sample.image'), "cannot see or hear"),
        (asking(""), "cannot decide without `expected`"),
    ],
    ids=["rate", "see", "decide"],
)
def test_the_rules_say_what_they_cannot_do(project, body, said):
    add(project, body, "A square", "A circle")
    run = project.pytest("--model=oracle", "--judge=rules")
    assert run.code == 2
    assert run.out.count(f"--judge=rules {said}") == 1


@pytest.mark.parametrize(
    ("arguments", "said"),
    [("scale=(5, 1)", "as in (1, 5)"), ("rubric={9: 'Best'}", "not on the scale"), ("media='a.png'", "not str")],
)
def test_a_bad_argument_is_named(project, arguments, said):
    add(project, f'    await judge.rate("How apt?", reply="x", {arguments})', "x")
    assert said in project.pytest("--model=oracle", "--judge=rules").records[0]["message"]
