"""Every planned sample is accounted for, and a gate knows how."""

import textwrap

import pytest

from support import quiz
from support.media import wav
from support.server import completion, failure

HEAD = """
import asyncio, pytest
from pytest_mmeval import Audio, Metric, benchmark

{above}
@benchmark("quiz", data="quiz.jsonl", audio="clip", {declared})
async def test_quiz(sample, model, score{more}):
"""
ASK = 'reply = await model.ask(sample.audio, sample["question"])\n'
SCORE = 'score.expect_equal("accuracy", reply.text, sample["answer"])\n'
GATE = "--gate=quiz.accuracy>=0.9"


def add(project, size, body, declared="", above="", more=""):
    quiz.add(project, size, HEAD.format(declared=declared, above=above, more=more) + textwrap.indent(body, "    "))


def refuses_all_but_the_first(request):
    return completion(None, refusal="No.") if quiz.number_of(request) else "yes"


@pytest.mark.parametrize("leave", ["return", "pytest.skip('refused')", "pytest.xfail('refused')"])
def test_a_sample_that_was_asked_and_not_scored_counts_at_the_worst(project, serve, leave):
    add(project, 20, f"{ASK}if not reply.finished: {leave}\n{SCORE}")
    run = project.pytest(f"--model={serve(refuses_all_but_the_first).spec}", GATE)
    assert run.code == 1, run
    assert run.means == {"accuracy": 0.05}
    assert "19 unscored samples counted as 0" in run.out


def test_a_metric_for_some_samples_and_a_skip_before_asking_are_left_out_visibly(project):
    skip = 'if sample.id == "q9": pytest.skip("no use")\n'
    add(project, 10, f'{skip}{ASK}{SCORE}if sample["category"] == "odd": score.record("odd", True)\n')
    run = project.pytest("--model=oracle", "--gate=quiz.odd>=1")
    assert run.verdicts == [True], run
    assert "over 4 samples (5 more have no value, 1 more were skipped)" in run.out


def test_a_failed_call_is_an_error_though_the_body_swallows_it(project, serve):
    asks = "await asyncio.gather(*(model.ask(sample.id) for _ in range(3)), return_exceptions=True)"
    add(project, 2, f'replies = {asks}\nscore.expect("accuracy", all(str(each) == "yes" for each in replies))\n')
    run = project.pytest(f"--model={serve(lambda request: failure(500)).spec}", "--retries=0")
    assert run.code == 1
    assert set(run.outcomes.values()) == {"error"}


def test_a_second_ask_can_mend_a_first_that_was_cut_off(project, serve):
    add(project, 1, ASK + ASK + SCORE)
    server = serve(lambda request: "yes" if server.requests[1:] else completion("y", "length"))
    assert project.pytest(f"--model={server.spec}").outcomes == {"q0": "passed"}


def test_categories_never_act_as_marks(project):
    names = ["play", "skip", "_silence_", "xfail", "parametrize"]
    add(project, 5, ASK + SCORE, f"categories={names}")
    project.write("quiz.jsonl", [{**row, "category": name} for row, name in zip(quiz.rows(5), names, strict=True)])
    assert len(project.pytest("--model=oracle").records) == 5
    assert project.pytest("--model=oracle", "-m", "is_skip").outcomes == {"q1": "passed"}


def test_an_upper_bound_says_that_lower_is_better(project):
    add(project, 20, ASK + 'score.expect("wer", (0.05 if reply.text == "yes" else 0.95), at_most=0.2)\n')
    good = project.pytest("--model=oracle")
    bad = project.pytest(quiz.answers(project, 20, lambda number: False), f"--against={good.folder}")
    assert bad.verdicts == [False]
    assert "20 worse" in bad.out
    assert "lower is better" in bad.out


def test_a_results_label_does_not_depend_on_the_selection(project):
    above = '@pytest.mark.parametrize("cfg", [{"right": False}, {"right": True}], ids=["plain", "hinted"])'
    add(project, 8, ASK + 'score.expect("accuracy", cfg["right"] and reply.text == "yes")\n', above=above, more=", cfg")
    both = project.pytest("--model=oracle")
    one = project.pytest(quiz.answers(project, 8, lambda n: False), "-k", "hinted", f"--against={both.folder}")
    assert one.result["mode"] == "cfg=hinted"
    assert one.verdicts == [False]


def test_lf_judges_a_gate_when_it_reruns_everything(project):
    quiz.add(project)
    good = project.pytest("--model=oracle")
    project.write("answers.jsonl", [{"id": "other", "reply": "yes"}])
    project.pytest("--model=file:answers.jsonl")
    again = project.pytest(quiz.answers(project, 10, lambda number: False), "--lf", f"--against={good.folder}")
    assert again.verdicts == [False]
    assert "10 worse" in again.out


@pytest.mark.parametrize("failing", ["sample", "ordinary test"])
def test_lf_cannot_turn_a_failed_gate_green(project, failing):
    quiz.add(project)
    project.write("test_other.py", f"def test_other(): assert {failing == 'sample'}")
    project.pytest(quiz.answers(project, 10, lambda n: None if n == 0 and failing == "sample" else False), GATE)
    project.write("test_other.py", "def test_other(): pass")
    again = project.pytest(quiz.answers(project, 10, lambda number: False), GATE, "--lf")
    assert again.code == 1, again
    assert "the run before did not pass it" in again.out


def test_replaced_clips_are_not_comparable_even_if_only_decoded(project):
    add(project, 6, 'score.expect("accuracy", len(sample.audio.samples()) > 0)\n')
    before = project.pytest("--model=oracle")
    for number in range(6):
        project.write(f"clips/{number}.wav", wav(100 + number))
    after = project.pytest("--model=oracle", f"--against={before.folder}")
    assert after.verdicts == [False]
    assert "the data has changed" in after.out


def test_no_gate_passes_on_a_fixture_that_stands_in_for_the_named_model(project, serve):
    quiz.add(project)
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef model(): return lambda prompt: 'yes'")
    run = project.pytest(f"--model={serve().spec}", GATE)
    assert run.verdicts == [False]
    assert "was never asked" in run.out
    assert project.pytest(GATE).verdicts == [True]


def test_an_oracle_from_a_fixture_is_labelled(project):
    quiz.add(project, 2)
    project.write("conftest.py", "import pytest\n@pytest.fixture(scope='session')\ndef model(): return 'oracle'")
    assert "self-check" in project.pytest().out


def test_a_baseline_cannot_read_the_answer_under_another_name(project):
    add(project, 2, ASK + SCORE, 'baseline=lambda sample: sample.get("gold", "no idea")')
    project.write("quiz.jsonl", [{**row, "gold": "yes"} for row in quiz.rows(2)])
    assert project.pytest("--model=baseline", "--set=column.answer=gold").means == {"accuracy": 0}


@pytest.mark.parametrize("answer", ["transcript", "answer"])
def test_a_rows_transcript_never_stands_in_for_a_named_recogniser(project, serve, answer):
    add(project, 2, ASK + SCORE, f"answer={answer!r}")
    project.write("quiz.jsonl", [{**row, "transcript": "the secret"} for row in quiz.rows(2)])
    stt, model = serve(lambda request: {"text": "heard"}), serve()
    run = project.pytest(f"--model={model.spec}", f"--stt={stt.spec}")
    assert len(stt.requests) == 2
    assert "the secret" not in model.requests[0].text
    assert "came from the rows" not in run.out


def test_blank_replies_are_counted(project):
    quiz.add(project, 3)
    project.write("answers.csv", "id,reply\nq0,yes\nq1,\nq2, \n")
    assert "2 replies were blank" in project.pytest("--model=file:answers.csv").out


def test_no_interval_is_impossible_or_falsely_certain(project):
    add(project, 10, 'score.record("right", int(sample.id != "q0"))\nscore.record("same", 7.5)\n')
    metrics = project.pytest("--model=oracle").result["metrics"]
    assert 0.9 < metrics["right"]["high"] <= 1
    assert metrics["same"]["low"] is None

    add(project, 10, 'score.record("chance", 0.25)\n', 'metrics={"chance": Metric(chance_of="accuracy")}')
    assert project.pytest("--model=oracle").result["metrics"]["chance"]["low"] is None


def test_the_record_holds_what_was_sent_and_attached(project, serve):
    add(project, 1, 'await model.ask(Audio("clips/other.wav"), "q0")\nscore.attach("a.wav", sample.audio.data)\n')
    project.write("clips/other.wav", wav(7))
    run = project.pytest(f"--model={serve().spec}")
    (record,) = run.records
    assert record["transcript"][0]["media"][0]["path"].endswith("other.wav")
    assert record["transcript"][0]["media"][0]["digest"]
    assert (run.folder / record["files"]["a.wav"]).read_bytes() == wav(0)


@pytest.mark.parametrize(
    ("line", "outcome"),
    [('score.details.update(a=float("nan"), b=2**70)', "passed"), ('score.record("big", 1e200)', "error")],
)
def test_odd_numbers_cost_at_most_their_sample(project, serve, line, outcome):
    add(project, 2, f'{ASK}{SCORE}if sample.id == "q0": {line}\n')
    run = project.pytest(f"--model={serve(lambda r: completion('yes', usage={'prompt_tokens': 10**400})).spec}")
    assert run.outcomes == {"q0": outcome, "q1": "passed"}, run
    assert project.mmeval("show", run.folder).code == 0


@pytest.mark.parametrize(
    "side",
    [
        'if not score.expect("said", reply.finished): return',
        'score.record("said", 1)\nif not reply.text: pytest.skip()',
    ],
)
def test_a_side_metric_does_not_excuse_a_refusal(project, serve, side):
    add(project, 20, f"{ASK}{side}\n{SCORE}")
    run = project.pytest(f"--model={serve(refuses_all_but_the_first).spec}", GATE)
    assert run.verdicts == [False]
    assert run.result["outcomes"]["missed"] == 19


@pytest.mark.parametrize(
    ("bounds", "declared"),
    [
        ("at_least=0, at_most=100", ""),
        ("at_most=95", 'metrics={"quality": Metric(0, 100, higher_is_better=True)}'),
        ('**{"at_most" if sample.id == "q0" else "at_least": 50}', ""),
    ],
)
def test_not_every_upper_bound_says_that_lower_is_better(project, bounds, declared):
    add(project, 8, ASK + f'score.expect("quality", 92 if reply.text == "yes" else 12, {bounds})\n', declared)
    project.pytest("--model=oracle")
    assert project.pytest(quiz.answers(project, 8, lambda number: False), "--against=last").verdicts == [False]


def test_a_reply_without_usage_is_not_left_out_of_a_gate_on_tokens(project, serve):
    quiz.add(project, 3)
    server = serve(lambda request: {**completion("yes"), "usage": None} if quiz.number_of(request) else "yes")
    assert project.pytest(f"--model={server.spec}", "--gate=quiz.tokens<=200").verdicts == [False]


def test_a_merge_keeps_every_shards_failure_and_the_strictest_drop(project):
    quiz.add(project)
    project.pytest("--model=oracle", "--name=good")
    args = quiz.answers(project, 10, lambda number: False), "--against=good"
    shards = [
        project.pytest(*args, "--shard=1/2", "--max-drop=0.9").folder,
        project.pytest(*args, "--shard=2/2").folder,
    ]
    assert project.mmeval("merge", *shards).code == 1

    project.write(
        "conftest.py", "import pytest\n@pytest.fixture(scope='session', autouse=True)\ndef f(): yield; assert 0"
    )
    merged = project.mmeval("merge", project.pytest("--model=oracle", "--shard=1/1").folder)
    assert merged.code == 1
    assert "Failed beside the samples" in merged.out


def test_a_shard_that_lf_narrowed_is_not_merged(project):
    quiz.add(project)
    project.pytest(quiz.answers(project, 10, lambda number: False if number else None), "--shard=1/1")
    again = project.pytest(quiz.answers(project, 10, lambda number: False), "--shard=1/1", "--lf")
    assert project.mmeval("merge", again.folder, GATE).code == 4


def test_a_suite_that_only_the_baseline_has_is_named(project):
    quiz.add(project)
    project.write("test_other.py", quiz.TEST.replace('"quiz"', '"other"'))
    project.pytest("--model=oracle")
    assert (
        "this run lacks it: the baseline's other"
        in project.pytest("--model=oracle", "test_quiz.py", "--against=last").out
    )


def test_a_body_cannot_end_the_run_in_green(project):
    add(project, 3, "pytest.exit('enough', returncode=0)\n")
    assert project.pytest("--model=oracle", GATE).code == 2


def test_no_gate_passes_on_a_fixture_that_stands_in_for_the_named_judge(project, serve):
    add(
        project,
        2,
        ASK + 'score.expect("accuracy", await judge.ask("Right?", reply=reply, expected="no"))\n',
        more=", judge",
    )
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef judge(): return lambda prompt: {'correct': True}")
    assert project.pytest("--model=oracle", GATE).verdicts == [True]
    assert project.pytest("--model=oracle", GATE, f"--judge={serve().spec}").verdicts == [False]
