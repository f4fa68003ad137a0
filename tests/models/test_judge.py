"""The `judge` fixture, in a user's own benchmark."""

import asyncio
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import Audio, Judge, without_thinking
from pytest_mmeval.models.judge.judge import read_verdict
from support.server import completion

YES, NO = '{"reason": "Same.", "correct": true}', '{"reason": "Not so.", "correct": false}'
CAPITALS = """
    from pytest_mmeval import benchmark

    @benchmark("capitals", data="capitals.jsonl")
    async def test_capitals(sample, model, judge, score):
        reply = await model.ask(sample["say"])
        score.expect("accuracy", await judge.ask("Is it the same city?", reply=reply, expected=sample["answer"]))
"""
AGENTS = """
    import json

    def echo(prompt):
        return prompt

    def lenient(prompt, system):
        graded = json.loads(prompt)
        return {"correct": "same city" in system and graded["expected"] in graded["reply"]}
"""


def add_capitals(project, *said, answer="Paris"):
    project.write("test_capitals.py", CAPITALS)
    project.write("agents.py", AGENTS)
    project.write("capitals.jsonl", [{"id": n, "say": text, "answer": answer} for n, text in enumerate(said)])


@pytest.mark.parametrize(
    ("text", "graded", "correct"),
    [
        (YES, "", True),
        (f"```json\n{NO}\n```", "", False),
        (f"Let me see {{so}}. {NO} That is all.", "", False),
        (f"<think>Perhaps {YES}?</think>{NO}", "", False),
        ('{"correct": "Yes"}', "", True),
        ('{"verdict": {"correct": "false"}}', "", False),
        ('{"reason": "It only says\n<think>.", "correct": false}', "<think>", False),
        (f"The reply is {YES}, so: {NO}", YES, False),
        (YES, YES, True),
        (f"The reply is just {YES}, which is no city.", YES, None),
        (f"{YES} or {NO}", "", None),
        (f"<think>{YES}", "", None),
        (r'{"reason": "It gives \$15, \(x\) and C:\users.", "correct": true}', "", True),
        ('{"reason": "It says "green", not "blue".", "correct": false}', "", False),
        ('```json\n{\n  "correct": false,\n  "reason": "It says "5" and ends in a } or "."\n}\n```', "", False),
        ('So: {"reason": "It is 5" long", "correct": "yes",} Done.', "", True),
        ('{"reason": "It only says "</think>" twice", "correct": false}', "", False),
        ('{"reason": "It says "x", "correct": true} and so on", "correct": false}', "", None),
        ('{"reason": "It says "correct": true, no more", "correct": false}', "", None),
        (f'{{"reason": "It says {YES}", "correct": false}}', "", None),
        (f'{{"reason": "It says {YES}", "correct": false}}', YES, False),
        (f'{{"reason": "It says {YES}', YES, None),
        (rf'{{"reason": "\$5", "correct": false}} {YES}', "", None),
        (f'{YES} {{"reason": "No.", "correct": false', "", None),
        (r'{"correct": true, "reason": "\$5", "correct": false}', "", None),
        (r'{"reason": "\$5", "correct": tr', "", None),
        ('{"correct": null}', "", None),
        ('{"correct": "mostly"}', "", None),
        ('{"right": true}', "", None),
        ('{"reason": "Cut o', "", None),
        ("true", "", None),
        ("", "", None),
    ],
)
def test_a_verdict_is_read_or_else_not_guessed(text, graded, correct):
    verdict = read_verdict(without_thinking(text), ["correct"], graded)
    assert (None if verdict is None else verdict["correct"]) is correct


@given(st.booleans(), st.booleans(), st.text(max_size=8) | st.sampled_from(['{"a": true, "b": true}', "</think>"]))
def test_nothing_in_the_reason_changes_a_verdict(a, b, reason):
    verdict = read_verdict(json.dumps({"reason": reason, "a": a, "b": b}), ["a", "b"], reason)
    assert verdict.decisions == {"a": a, "b": b}
    assert verdict.reason == reason
    assert bool(verdict) == (a and b)
    assert read_verdict(json.dumps({"reason": reason, "a": a}), ["a", "b"], reason) is None


@given(st.booleans(), st.text('ab "\\$,.}\n', max_size=12))
def test_a_reason_that_was_never_escaped_leaves_the_verdict_as_it_is(correct, reason):
    verdict = read_verdict(f'{{"reason": "{reason}", "correct": {json.dumps(correct)}}}', ["correct"])
    assert verdict.decisions == {"correct": correct}


@pytest.mark.parametrize(
    ("question", "arguments", "message"),
    [
        ({}, {}, "at least one question"),
        ({"reason": "Why?"}, {}, "named 'reason'"),
        ("Right?", {"reply": None}, "not NoneType"),
        ("Right?", {"rules": lambda reply: False}, "not a function"),
        ({"a": "Right?"}, {"rules": {"b": True}}, "questions a, but rules for b"),
    ],
)
def test_a_misuse_that_would_give_a_wrong_verdict_is_refused(question, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        asyncio.run(Judge("rules", None).ask(question, **{"reply": "A", "expected": "B", **arguments}))


def test_an_unreadable_verdict_is_asked_again_then_an_error_and_never_reused(project, serve):
    script = {
        "paris.": [YES],
        "Lutetia": [YES],
        "Lyon": [NO],
        "Paname": ["Yes, I think so.", completion(YES, "length"), YES],
        "Nice": [completion(None, refusal="I will not.")] * 3 + [NO],
    }
    asked = Counter()

    def respond(request):
        asked[said := json.loads(request.text)["reply"]] += 1
        return script[said][asked[said] - 1]

    add_capitals(project, "paris.", " ", *list(script)[1:])
    judge = serve(respond)
    args = "--model=py:agents:echo", f"--judge={judge.spec}", "--judge-param=temperature=0", "--system=Be brief."
    first = project.pytest(*args, env={"MMEVAL_JUDGE_API_KEY": "judge-secret", "OPENAI_API_KEY": "other-secret"})

    assert list(first.outcomes.values()) == ["passed", "missed", "passed", "missed", "passed", "error"], first
    assert "in 3 tries. It last said (refused): 'I will not.'" in first.by_id["5"]["message"]
    assert first.by_id["3"]["transcript"][-1].items() >= {"role": "judge", "text": "Not so."}.items()
    assert {(r.headers["authorization"], r.json["temperature"]) for r in judge.requests} == {("Bearer judge-secret", 0)}
    assert not any(b"Be brief" in request.raw for request in judge.requests)

    second = project.pytest(*args, f"--reuse={first.folder}")
    assert second.code == 0, second
    assert asked == {"paris.": 1, "Lutetia": 1, "Lyon": 1, "Paname": 3, "Nice": 4}

    add_capitals(project, "paris.", " ", *list(script)[1:], answer="Rome")
    changed = project.pytest(*args, f"--reuse={second.folder}", "--offline")
    assert list(changed.outcomes.values()) == ["error", "missed"] + ["error"] * 4, changed


def test_a_function_or_the_rules_can_be_the_judge(project):
    add_capitals(project, "It is Paris", "PARIS!", "Lyon")
    function = project.pytest("--model=py:agents:echo", "--judge=py:agents:lenient")
    assert list(function.outcomes.values()) == ["passed", "missed", "missed"], function
    assert function.run["judge"] == "py:agents:lenient"

    rules = project.pytest("--model=py:agents:echo", "--judge=rules", f"--reuse={function.folder}", "--offline")
    assert list(rules.outcomes.values()) == ["missed", "passed", "missed"], rules


def test_a_model_judge_is_asked_even_about_the_expected_words(project, serve):
    add_capitals(project, "Paris")
    judge = serve(lambda request: NO)
    run = project.pytest("--model=py:agents:echo", f"--judge={judge.spec}")
    assert run.means == {"accuracy": 0}
    assert len(judge.requests) == 1


def test_media_is_no_expected_answer():
    with pytest.raises(TypeError, match="expected"):
        asyncio.run(Judge("rules", None).ask("Right?", reply="A", expected=Audio(b"RIFF")))
