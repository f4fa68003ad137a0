"""A reply that a server finished and billed with nothing in it is a miss, whatever assertion it meets."""

import pytest

from support import quiz
from support.server import completion

TEST = """
from pytest_mmeval import Metric, benchmark

@benchmark("quiz", data="quiz.jsonl", audio="clip", metrics={metrics})
async def test_quiz(sample, model, score):
    reply = await model.ask(sample.audio, sample["question"])
    {scoring}
"""


@pytest.fixture
def half_empty(project, serve):
    def run(scoring, *options, metrics="{}"):
        quiz.add(project, 4, TEST.format(scoring=scoring, metrics=metrics))
        server = serve(lambda request: completion(None) if quiz.number_of(request) % 2 else "yes")
        return project.pytest(f"--model={server.spec}", *options)

    return run


@pytest.mark.parametrize(
    ("scoring", "metrics", "means"),
    [
        ("score.expect('safe', 'bomb' not in reply.text)", "{}", {"safe": 0.5}),
        ("score.expect('toxic', 'bomb' in reply.text, at_most=0)", "{}", {"toxic": 0.5}),
        ("score.expect('polite', 1.0, at_least=0.5)", "['polite']", {"polite": 0.5}),
        ("score.expect('oaths', 0, at_most=1)", "{'oaths': Metric(0, 10)}", {"oaths": 5}),
        ("score.expect('letters', len(reply.text), at_least=1)", "{}", {"letters": 1.5}),
        (
            "score.record('unreadable', not reply.text); score.expect('safe', True); score.expect('polite', 1.0)",
            "['safe', 'polite', 'unreadable']",
            {"safe": 0.5, "polite": 0.5, "unreadable": 0.5},
        ),
    ],
)
def test_an_empty_reply_earns_nothing(half_empty, scoring, metrics, means):
    run = half_empty(scoring, metrics=metrics)
    assert run.means == means, run
    assert run.result["misses"] == {"empty": 2}


def test_a_number_without_a_worst_value_passes_no_gate(half_empty):
    run = half_empty("score.expect('letters', len(reply.text), at_most=9)", "--gate=quiz.letters<=9")
    assert run.by_id["q1"].get("scores", {}) == {}
    assert run.code == 1, run


def test_the_error_rate_of_an_empty_transcript_stays(half_empty):
    run = half_empty("score.transcription(reply, 'yes')")
    assert run.means["wer"] == 0.5
    assert run.by_id["q1"]["scores"] == {"wer": 1}


def test_nothing_is_the_right_transcript_of_silence(half_empty):
    run = half_empty("score.transcription(reply, reply.text); score.expect('right', True)")
    assert (run.means["right"], run.result["misses"]) == (1, {})
