"""Ways to a green build that should be red, each through real runs."""

import json

import pytest

from support import quiz
from support.server import completion

GATE = "--gate=quiz.accuracy >= 0.5"
WORDS = "the quick brown fox jumps over the lazy dog again"
SCORED = """
    from pytest_mmeval import Metric, Rating, benchmark
    import pytest

    ROWS = [{{"id": n, "text": {text!r}, "speaker": n % 3}} for n in range({size})]

    @benchmark("own", data=ROWS, answer="text", {declared})
    async def test_own(sample, model, score):
        reply = await model.ask("Go.")
        {scoring}
"""
WER = 'score.transcription(reply.text, sample["text"], normalize="none")'


def add(project, scoring, declared="", size=30):
    project.write("test_own.py", SCORED.format(scoring=scoring, declared=declared, size=size, text=WORDS))


def replying(project, replies, *args):
    project.write("replies.jsonl", [{"id": n, "reply": each} for n, each in enumerate(replies)])
    return project.pytest("--model=file:replies.jsonl", *args)


def with_edits(edits):
    return " ".join(["x"] * edits + WORDS.split()[edits:])


def test_damage_to_one_of_three_speakers_is_tested_by_sample(project):
    add(project, WER, 'cluster="speaker"', 60)
    replying(project, [with_edits(n % 2) for n in range(60)], "--name=old")
    run = replying(project, [with_edits(n % 2 + (n % 3 == 0)) for n in range(60)], "--against=old")
    assert run.code == 1
    assert "worse than chance can explain" in run.out
    assert "about only these 3 clusters" in run.out


def test_a_loop_does_not_rescue_a_run_that_got_worse(project):
    add(project, WER, size=100)
    replying(project, [with_edits(1)] * 100, "--name=old")
    worse = [with_edits(1 + (n < 8)) for n in range(100)]
    assert replying(project, worse, "--against=old").code == 1
    assert replying(project, [*worse[:-1], f"{WORDS} " * 6], "--against=old").code == 1


@pytest.mark.parametrize("way_out", ["pytest.skip('too long')", "return"])
def test_a_body_cannot_drop_a_rambling_reply_for_an_empty_one(project, way_out):
    add(project, f"if len(reply.text) > 99: {way_out}\n        {WER}")
    run = replying(project, [f"{WORDS} " * 30, *[WORDS] * 29], "--gate=own.wer <= 10%")
    assert run.verdicts == [False]
    assert run.means["wer"] == pytest.approx(29 / 30)


@pytest.mark.parametrize(
    ("scoring", "declared"),
    [
        ('score.record("slips", float(reply.text))', ""),
        ('score.record("slips", float(reply.text))', 'metrics=["slips"]'),
        ('score.ratio("slips", float(reply.text), 1)', ""),
        ('score.expect("slips", float(reply.text), at_least=0, at_most=1)', ""),
    ],
)
def test_a_number_with_no_direction_is_neither_compared_nor_ranked(project, scoring, declared):
    add(project, scoring, declared)
    replying(project, ["0.05"] * 30, "--name=old")
    run = replying(project, ["0.84"] * 30, "--against=old", "--name=new")
    assert run.code == 1
    assert 'metrics={"slips": Metric(' in run.out
    assert project.mmeval("compare", "old", "new").out.count("Not ranked: nothing says whether") == 2


@pytest.mark.parametrize(
    ("scoring", "declared", "passes"),
    [
        ('score.expect("n", float(reply.text), at_least=0.5)', "", True),
        ('score.expect("n", float(reply.text))', "", True),
        ('score.record("n", float(reply.text) > 0.5)', "", True),
        ('score.expect("n", float(reply.text), at_most=0.5)', "", False),
        ('score.record("n", float(reply.text))', 'metrics={"n": Metric(higher_is_better=True)}', True),
    ],
)
def test_truth_values_bounds_and_declarations_state_a_direction(project, workers, scoring, declared, passes):
    add(project, scoring, declared)
    replying(project, ["0.05"] * 30, "--name=old")
    assert replying(project, ["0.84"] * 30, "--against=old", *workers).verdicts == [passes]


RATED = 'score.record("faith", Rating(1))'


@pytest.mark.parametrize(
    ("scoring", "declared", "option", "code", "advice"),
    [
        (WER, 'metrics=["wer"]', "--gate=own.wer <= 10", 4, "Did you mean 10%?"),
        (WER, 'metrics=["wer"]', "--max-drop=2", 4, "Did you mean --max-drop=0.02?"),
        (WER, "", "--gate=own.wer <= 10", 1, "Did you mean 10%?"),
        (WER, "", "--gate=own.wer <= baseline + 2", 1, "Did you mean 2%?"),
        (WER, "", "--gate=own.wer >= 0", 1, "it cannot fail"),
        (WER, "", "--max-drop=2", 1, "Did you mean --max-drop=0.02?"),
        ('score.translation(reply.text, sample["text"])', "", "--gate=own.bleu >= 0.3", 1, "Did you mean 30?"),
        ('score.expect("ok", False)', 'metrics=["ok"]', "--gate=own.ok >= baseline - 2", 4, "Did you mean 2%?"),
        ('score.expect("ok", False)', "", "--gate=own.ok >= baseline - 2", 1, "Did you mean 2%?"),
        ('score.expect("ok", False)', "", "--max-drop=2", 1, "Did you mean --max-drop=0.02?"),
        (RATED, 'metrics={"faith": Metric(1, 5)}', "--gate=own.faith >= 80%", 4, "write 4.2 without the sign"),
        (RATED, "", "--gate=own.faith >= 80%", 1, "write 4.2 without the sign"),
        (RATED, "", "--gate=own.faith >= 0.8", 1, "it cannot fail"),
        ('score.record("faith", 1.0)', "", "--gate=own.faith >= 80%", 1, "% is for shares"),
    ],
)
def test_a_limit_in_other_units_never_passes(project, scoring, declared, option, code, advice):
    add(project, scoring, declared, 6)
    project.pytest("--model=oracle", "--name=old")
    run = project.pytest("--model=oracle", "--against=old", option)
    assert run.code == code, run
    assert advice in run.out


def test_a_mistyped_ini_key_stops_benchmarks_and_no_other_test(project):
    quiz.add(project)
    project.write("test_unit.py", "def test_unit(): pass")
    project.write("pytest.ini", "[pytest]\nmmeval_gates = quiz.accuracy >= 0.9")
    run = project.pytest("--model=oracle")
    assert run.code == 4
    assert "Did you mean 'mmeval_gate'?" in run.out
    assert project.pytest().code == 0


@pytest.mark.parametrize(
    ("before", "again", "verdict"),
    [("0.9", "90%", False), (None, "0.1", False), ("0.5", "50%", None), ("0.5", "0.55", False)],
)
def test_lf_skips_only_a_gate_that_the_run_before_passed(project, before, again, verdict):
    quiz.add(project)
    first = quiz.answers(project, 10, lambda number: None if number == 9 else number < 6)
    project.pytest(first, *([f"--gate=quiz.accuracy>={before}"] if before else []))
    run = project.pytest(quiz.answers(project, 10, lambda number: True), "--lf", f"--gate=quiz.accuracy >= {again}")
    assert len(run.records) == 1
    assert (run.verdicts, run.code) == ([verdict], int(verdict is False))


SKIP = "import pytest\npytest.importorskip('not_installed')\n"


@pytest.mark.parametrize("paths", [[], ["."], ["-n", "2", "."]])
def test_a_suite_of_the_baseline_may_be_left_out_but_may_not_vanish(project, paths):
    quiz.add(project)
    other = quiz.TEST.replace('("quiz"', '("other"')
    project.write("test_other.py", other)
    project.pytest("--model=oracle", "--name=old")
    assert project.pytest("--model=oracle", "--against=old", "-m", "quiz", *paths).code == 0
    assert project.pytest("--model=oracle", "--against=old", "test_quiz.py").code == 0

    project.write("test_other.py", SKIP + other)
    run = project.pytest("--model=oracle", "--against=old", *paths)
    assert run.code == 1
    assert "other: the baseline has it, but its test file was skipped" in run.out
    shard = project.pytest("--model=oracle", "--against=old", "--shard=1/1", *paths)
    assert project.mmeval("merge", shard.folder).code == 1
    assert project.pytest("--model=oracle", "-o", "mmeval_gate=other.accuracy >= 0.5", *paths).code == 4


def test_a_gated_benchmark_that_is_skipped_fails_though_nothing_else_is_a_benchmark(project):
    quiz.add(project, 3, SKIP + quiz.TEST)
    project.write("test_unit.py", "def test_unit(): pass")
    project.write("pytest.ini", "[pytest]\nmmeval_gate = quiz.accuracy >= 0.9")
    assert project.pytest().code == 0
    assert project.pytest("--model=oracle").code == 4


def test_a_gate_on_few_of_its_samples_is_in_doubt(project):
    skipping = quiz.TEST.replace("    reply =", "    if sample.id != 'q0': pytest.skip('no GPU')\n    reply =")
    quiz.add(project, 40, "import pytest" + skipping)
    run = project.pytest("--model=oracle", GATE)
    assert run.code == 1
    assert "39 of 40 samples were skipped or set aside" in run.out
    accepted = project.pytest("--model=oracle", GATE, "--accept=few-scored")
    assert accepted.code == 0
    assert "Accepted with --accept: the doubt few-scored" in accepted.out.partition("Verdict: PASSED")[2]
    assert project.pytest("--model=oracle", GATE, "--accept=few").code == 4


def test_replies_in_doubt_fail_gates_make_no_baseline_and_get_no_rank(project, serve, workers):
    quiz.add(project)
    model = f"--model={serve(lambda request: completion('yes', 'guardrail_intervened')).spec}"
    run = project.pytest(model, GATE, "--name=odd", *workers)
    assert run.verdicts == [False]
    assert [doubt["kind"] for doubt in run.run["doubts"]] == ["unknown-finish"]
    assert project.pytest(model, GATE, "--reuse=odd", "--offline").verdicts == [False]
    shards = [project.pytest(model, GATE, f"--shard={index}/2").folder for index in (1, 2)]
    assert [project.mmeval("merge", *shards, *more).code for more in ([], ["--accept=unknown-finish"])] == [1, 0]

    project.pytest(quiz.answers(project, 10, lambda number: number % 2), "--name=plain")
    assert project.pytest("--model=oracle", "--against=odd").code == 4
    assert project.mmeval("baseline", "odd", "odd.json").code == 4
    assert project.mmeval("baseline", "odd", "odd.json", "--accept=unknown-finish").code == 0
    for name in ("odd", "odd.json"):
        assert "Not ranked: its replies are in doubt" in project.mmeval("compare", name, "plain").out
    assert "Not ranked" not in project.mmeval("compare", "odd", "plain", "--accept=unknown-finish").out


def test_dropped_media_stops_the_run_and_stays_with_its_replies(project, serve, workers):
    quiz.add(project, 200)
    server = serve(lambda request: completion("yes", usage={"prompt_tokens": 9, "completion_tokens": 1}), delay=0.02)
    args = f"--model={server.spec}", GATE, "--concurrency=2", *workers
    run = project.pytest(*args, "--out=out")
    assert run.code == 2
    assert len(server.requests) < 100
    assert "--accept=dropped-media" in run.out.partition("Verdict: INCOMPLETE")[2]
    assert project.pytest(*args, "--out=out", "--resume").code == 4
    assert project.pytest(*args, "--reuse=out", "--offline", "--max-errors=200").code == 2
    assert project.pytest(*args, "--out=out", "--resume", "--accept=dropped-media").code == 0


def test_a_gate_on_reused_times_is_in_doubt(project, serve):
    add(project, 'score.expect("ok", True); score.record("seconds", reply.seconds)', size=3)
    args = f"--model={serve().spec}", "--gate=own.ok>=1", "--gate=own.latency<=60", "--gate=own.seconds<=60"
    assert project.pytest(*args).verdicts == [True] * 3
    assert project.pytest(*args, "--reuse=last").verdicts == [True, False, False]
    assert project.pytest(*args, "--reuse=last", "--accept=reused-times").code == 0


def test_changed_code_needs_ten_same_replies_to_show_that_it_scores_as_before(project):
    add(project, WER)
    replying(project, [with_edits(1)] * 30, "--name=old")
    project.mmeval("baseline", "old", "old.json")
    add(project, f"{WER}  # tidied", 'prompt="Say it."')
    assert replying(project, [WORDS] * 30, "--against=old.json").verdicts == [True]
    add(project, f"{WER}; print(reply)")
    for same, verdict in ((10, True), (9, False)):
        run = replying(project, [with_edits(n < same) for n in range(30)], "--against=old.json")
        assert run.verdicts == [verdict]
    assert "--accept=changed-code" in run.out
    assert project.pytest("--model=file:replies.jsonl", "--against=old.json", "--accept=changed-code").code == 0


def test_times_and_a_judges_noise_are_no_other_scorer_but_another_question_is(project, serve):
    asking = 'score.expect("ok", await judge.ask("Is it right?", reply=reply, expected="yes"))'
    add(project, f'{asking}; score.record("seconds", reply.seconds)')
    source = (project.path / "test_own.py").read_text().replace("model, score", "model, judge, score")
    project.write("test_own.py", source)
    verdicts = iter([False] * 15 + [True] * 999)
    judge = serve(lambda request: json.dumps({"reason": "so", "correct": next(verdicts)}))
    args = f"--model={serve().spec}", f"--judge={judge.spec}"
    project.pytest(*args, "--name=old")
    assert project.pytest(*args, "--against=old", "--gate=own.seconds <= baseline + 60").verdicts == [True, True]
    project.write("test_own.py", source.replace("Is it right?", "Is it near enough?"))
    assert "the scorer has changed" in project.pytest(*args, "--against=old").out


def test_shards_of_other_answers_do_not_merge(project):
    quiz.add(project)
    shards = [project.pytest(quiz.answers(project, 10, lambda _, n=n: n == 1), f"--shard={n}/2") for n in (1, 2)]
    merged = project.mmeval("merge", *(shard.folder for shard in shards))
    assert merged.code == 4
    assert "the answer file" in merged.out


def test_a_log_that_the_body_writes_does_not_keep_shards_apart(project):
    add(project, f'print(sample.id, file=open("seen.txt", "a"), flush=True); {WER}')
    shards = [project.pytest("--model=oracle", f"--shard={n}/3").folder for n in (1, 2, 3)]
    assert project.mmeval("merge", *shards).code == 0


def test_a_run_is_not_resumed_after_its_agent_was_rewritten(project):
    quiz.add(project)
    project.write("words.py", "WORD = 'yes'\nOTHER = 1")
    project.write("agent.py", "from words import WORD\ndef answer(prompt): return None if prompt == 'q9' else WORD")
    args = "--model=py:agent:answer", "--out=out", GATE
    project.pytest(*args)
    project.write("words.py", "WORD = 'yes'\nOTHER = 2")
    assert project.pytest(*args, "--resume").code == 1
    project.write("words.py", "WORD = 'no'")
    refused = project.pytest(*args, "--resume")
    assert refused.code == 4
    assert "the agent's code" in refused.out


def test_a_whole_run_has_nothing_to_resume(project):
    quiz.add(project)
    project.pytest("--model=oracle", "--out=out")
    assert "already holds a run. Choose another --out." in project.pytest("--model=oracle", "--out=out").out
    again = project.pytest("--model=oracle", "--out=out", "--resume")
    assert again.code == 4
    assert "nothing to resume" in again.out


def test_a_baseline_file_says_what_its_run_was(project, serve):
    quiz.add(project)
    server = serve(lambda request: "yes")
    project.pytest(f"--model={server.spec}", "--name=seeing")
    project.pytest(f"--model={server.spec}", "--blind", "--param=temperature=0.375", "--name=blind")
    project.pytest("--model=oracle", "--name=oracle")
    project.pytest(quiz.answers(project, 10, lambda n: None if n == 0 else n < 8), "--name=mixed")
    project.pytest(quiz.answers(project, 10, lambda n: True), "--lf", "--name=rerun")
    for name in ("blind", "oracle", "mixed", "rerun"):
        assert project.mmeval("baseline", name, f"{name}.json").code == 0
    assert not any(each in (project.path / "blind.json").read_text() for each in ("127.0.0.1", "0.375"))

    compared = project.mmeval("compare", "seeing", "blind.json", "rerun.json").out
    assert "Not ranked: it is blind" in compared
    assert "Not ranked: it has only what --lf reran" in compared
    assert "--param temperature" in compared
    assert project.pytest("--model=oracle", "--against=rerun.json").code == 1
    assert project.mmeval("report", "seeing", "oracle.json", "mixed.json", "-o", "page.html").code == 0
    assert "7 passed, 2 missed (2 wrong, 0 unreadable), 1 error" in (project.path / "page.html").read_text("utf-8")


def test_axes_are_stored_as_they_are(project):
    marked = "import pytest" + quiz.TEST.replace("@bench", '@pytest.mark.parametrize("hint", ["a b=c", "x"])\n@bench')
    quiz.add(project, 2, marked.replace("score):", "score, hint):"))
    run = project.pytest("--model=oracle", "--gate=quiz.accuracy[hint='a b=c'] >= 1")
    assert [result["axes"] for result in run.run["results"]] == [{"hint": "a b=c"}, {"hint": "x"}]
    assert run.verdicts == [True]
    assert project.pytest("--model=oracle", "--gate=quiz.accuracy[b=c] >= 1").code == 4


@pytest.mark.parametrize(("speakers", "damaged"), [(5, 4), (5, 1), (12, 3)])
def test_damage_to_a_few_clusters_does_not_pass(project, speakers, damaged):
    add(project, WER, 'cluster="speaker"', 120)
    project.write("test_own.py", (project.path / "test_own.py").read_text().replace("n % 3", f"n % {speakers}"))
    replying(project, [with_edits(1)] * 120, "--name=old")
    run = replying(project, [with_edits(1 + (n % speakers < damaged)) for n in range(120)], "--against=old")
    assert run.code == 1
    assert "Verdict: INCONCLUSIVE" in run.out
    assert "too few clusters changed" in run.out


def test_a_looser_second_question_to_the_judge_is_another_scorer(project, serve):
    asking = 'await judge.ask("Polite?", reply=reply); score.expect("ok", await judge.ask("Right?", reply=reply))'
    add(project, asking)
    source = (project.path / "test_own.py").read_text().replace("model, score", "model, judge, score")
    project.write("test_own.py", source)
    verdicts = iter([False] * 30 + [True] * 999)
    judge = serve(lambda request: json.dumps({"reason": "so", "correct": next(verdicts)}))
    args = f"--model={serve().spec}", f"--judge={judge.spec}", "--concurrency=1"
    project.pytest(*args, "--name=old")
    assert project.pytest(*args, "--against=old").verdicts == [True]
    project.write("test_own.py", source.replace("Right?", "Near enough?"))
    assert "the scorer has changed" in project.pytest(*args, "--against=old").out


@pytest.mark.parametrize("method", ["expect", "record"])
def test_a_side_metric_does_not_excuse_a_sample_from_its_score(project, method):
    body = f'score.record("length", 3)\n        if reply.text == "?": return\n        score.{method}("ok", True)'
    add(project, body, 'metrics={"ok": Metric(), "length": Metric(0, None)}')
    run = replying(project, ["?"] * 5 + ["yes"] * 25, "--gate=own.ok >= 0.9", "--gate=own.length <= 5")
    assert run.verdicts == [False, True]
    assert "5 samples (0, 1, 2, 3, 4) had a reply, and ended with no ok" in run.out


@pytest.mark.parametrize(
    ("scoring", "reply", "option", "passes"),
    [
        ('score.expect("f1", float(reply.text), at_least=0.5)', "0.0", "--max-drop=2", False),
        ('score.expect("f1", float(reply.text), at_least=0.5)', "0.0", "--gate=own.f1 >= 0", False),
        ('score.expect("wer", float(reply.text), at_most=0.2)', "1.0", "--gate=own.wer <= 10", False),
        ('score.expect("wer", float(reply.text), at_most=0.2)', "0.05", "--gate=own.wer <= 10%", True),
        ('score.expect("retries", float(reply.text), at_most=3)', "0.95", "--gate=own.retries <= 10", True),
    ],
)
def test_a_share_is_known_by_its_name_and_figure_if_nobody_declared_it(project, scoring, reply, option, passes):
    add(project, scoring)
    replying(project, ["0.95"] * 30, "--name=old")
    against = ["--against=old"] * option.startswith("--max")
    assert replying(project, [reply] * 30, option, *against).verdicts == [passes]


@pytest.mark.parametrize("selection", [["."], ["--ignore=docs"], ["-n", "2", "."]])
def test_a_path_that_covers_a_vanished_suite_does_not_excuse_it(project, selection):
    quiz.add(project)
    project.write("test_other.py", quiz.TEST.replace('("quiz"', '("other"'))
    project.pytest("--model=oracle", "--name=old")
    args = "--model=oracle", "--against=old", *selection
    assert project.pytest(*args, "--ignore=test_other.py").code == 0
    project.write("conftest.py", "collect_ignore = ['test_other.py']")
    assert project.pytest(*args).code == 1
    assert project.pytest("--model=oracle", "-o", "mmeval_gate=other.accuracy >= 0.5", *selection).code == 4
    (project.path / "test_other.py").unlink()
    assert project.pytest(*args).code == 1


def test_a_parameter_value_of_the_baseline_may_be_left_out_but_may_not_vanish(project):
    marked = "import pytest" + quiz.TEST.replace("@bench", '@pytest.mark.parametrize("beams", [1, 44])\n@bench')
    marked = marked.replace("score):", "score, beams):")
    quiz.add(project, 10, marked)
    project.pytest("--model=oracle", "--name=old")
    assert project.pytest("--model=oracle", "--against=old", "-k", "44").code == 0
    quiz.add(project, 10, marked.replace("[1, 44]", "[44]"))
    assert "no such parameter value now" in project.pytest("--model=oracle", "--against=old").out


@pytest.mark.parametrize("name", ["duration_error", "duration"])
def test_a_score_that_only_sounds_like_a_time_cannot_be_loosened(project, name):
    scoring = f'score.expect("{name}", max(0, float(reply.text) - 0), at_most=1)'
    add(project, scoring)
    replies = ["0", "5"] * 15
    replying(project, replies, "--name=old")
    add(project, scoring.replace("- 0", "- 5"))
    assert replying(project, replies, "--against=old", "--name=new").verdicts == [False]
    assert "Not ranked" in project.mmeval("compare", "old", "new").out


def test_a_run_is_not_resumed_after_its_agents_prompt_was_rewritten(project):
    quiz.add(project)
    project.write("prompt.txt", "yes")
    project.write("log.txt", "")
    project.write(
        "agent.py",
        """
        def answer(prompt):
            with open("log.txt", "a") as log:
                log.write(prompt)
            return None if prompt == "q9" else open("prompt.txt").read()
        """,
    )
    args = "--model=py:agent:answer", "--out=out", GATE
    project.pytest(*args)
    assert project.pytest(*args, "--resume").code == 1
    project.write("prompt.txt", "no")
    assert "the agent's file prompt.txt" in project.pytest(*args, "--resume").out


def test_lf_does_not_trust_a_pass_against_another_baseline(project):
    quiz.add(project)
    project.pytest(quiz.answers(project, 10, lambda number: number < 2), "--name=poor")
    project.pytest("--model=oracle", "--name=good")
    project.mmeval("baseline", "poor", "base.json")
    model = quiz.answers(project, 10, lambda number: None if number == 9 else number < 3)
    assert project.pytest(model, "--against=base.json").verdicts == [True]
    project.mmeval("baseline", "good", "base.json")
    assert project.pytest(model, "--against=base.json", "--lf").verdicts == [False]
