"""Gates end to end: exit codes, JUnit and what is printed."""

import pytest

from pytest_mmeval import SetupError
from pytest_mmeval.gates.syntax import Gate
from support import quiz

SIXTY = lambda number: number < 6  # noqa: E731


def configure(project, *gates):
    project.write("pyproject.toml", f"[tool.pytest.ini_options]\nmmeval_gate = {list(gates)}\n")


def test_each_gate_is_a_test_case_that_decides_the_exit_code(project, workers):
    quiz.add(project)
    summary = project.write("summary.md", "earlier step\n")
    gates = ["quiz.accuracy >= 0.6", "quiz.accuracy > 60%", "quiz.accuracy[category=odd, level=hard] >= 1"]
    run = project.pytest(
        quiz.answers(project, 10, SIXTY),
        *(f"--gate={gate}" for gate in gates),
        *workers,
        env={"GITHUB_STEP_SUMMARY": str(summary)},
    )

    assert run.code == 1, run
    assert run.verdicts == [True, False, True]
    assert [run.cases[f"gate[{gate}]"] for gate in gates] == ["passed", "failure", "passed"]
    assert "accuracy 100.0% over 1 sample, category=odd, level=hard" in run.out
    assert "[100%]" in run.out and "[130%]" not in run.out
    assert summary.read_text().startswith("earlier step\n## FAILED")
    assert "| **FAILED** | quiz.accuracy &gt; 60% |" in summary.read_text()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--gate=qiuz.accuracy>=0.01"], "Did you mean 'quiz'?"),
        (["--gate=quiz.acuracy>=0", "-n", "2"], "Did you mean 'accuracy'?"),
        (["--gate=quiz.accuracy[colour=red]>=0.01"], "unknown slice 'colour'"),
        (["--gate=quiz.accuracy[level=hrad]>=0.01"], "Did you mean 'hard'?"),
        (["--gate=quiz.accuracy[mode=open]>=0.01"], "unknown mode"),
        (["--gate=quiz.accuracy>=0.01", "-k", "nothing"], "nothing to judge"),
        (["--gate=quiz.accuracy[category=odd]>=0.01", "-m", "even"], "nothing to judge"),
        (["--gate=quiz.accuracy"], "cannot read the gate"),
        (["--against=nowhere"], "there is no run 'nowhere'"),
    ],
)
def test_a_gate_that_cannot_be_judged_is_refused_before_any_call(project, serve, args, message):
    quiz.add(project)
    server = serve()
    run = project.pytest(f"--model={server.spec}", *args)
    assert run.code == 4, run
    assert message in run.out, run
    assert server.requests == []


def test_a_gate_without_a_model_or_a_benchmark_is_a_usage_error(project):
    project.write("test_plain.py", "def test_plain(): pass")
    assert project.pytest("--gate=quiz.accuracy>=0.01", "--model=oracle").code == 4
    quiz.add(project)
    assert project.pytest("--gate=quiz.accuracy>=0.01").code == 4


def test_a_metric_that_no_sample_recorded_fails_its_gate(project):
    quiz.add(project, 3, quiz.TEST.replace(', metrics=["accuracy"]', ""))
    run = project.pytest("--model=oracle", "--gate=quiz.acuracy>=0", "--gate=quiz.tokens<=9", "--gate=quiz.accuracy>=1")
    assert run.code == 1
    assert run.verdicts == [False, False, True]


def test_latency_and_tokens_can_be_gated(project, serve):
    quiz.add(project, 3)
    gates = ["quiz.tokens <= 105", "quiz.output_tokens < 5", "quiz.latency >= 0.05", "quiz.latency < 0.05"]
    run = project.pytest(f"--model={serve(delay=0.05).spec}", *(f"--gate={gate}" for gate in gates))
    assert run.verdicts == [True, False, True, False]


def test_bundled_sample_data_passes_a_gate_only_on_purpose(project):
    gated = ["--suite=mmau", "--model=oracle", "--gate=mmau.accuracy>=0.5"]
    assert [project.pytest(*gated).code, project.pytest(*gated, "--data=bundled").code] == [1, 0]


def test_a_configured_gate_is_judged_on_what_ran_and_skipped_only_if_none_of_it_did(project):
    quiz.add(project)
    configure(project, "quiz.accuracy >= 0.9", "quiz.accuracy[category=odd] >= 0.5")
    model = quiz.answers(project, 10, SIXTY)

    assert project.pytest(model).verdicts == [False, True]
    assert project.pytest(model, "--limit=9").verdicts[0] is False
    fewer = project.pytest(model, "--deselect=test_quiz.py::test_quiz[q3]")
    assert fewer.verdicts == [False, True]
    assert "over 9 samples, as selected from the set's 10" in fewer.out
    even = project.pytest(model, "-k", "q0 or q2")
    assert (even.code, even.verdicts) == (0, [True, None])
    assert even.cases["gate[quiz.accuracy[category=odd] >= 0.5]"] == "skipped"
    assert "Skipped with them: 2 gates" in project.pytest().out


def test_a_configured_gate_on_an_uncollected_suite_is_skipped_and_on_a_mistyped_one_refused(project):
    quiz.add(project)
    configure(project, "quiz.accuracy >= 0.9")
    assert project.pytest("--suite=mmau", "--model=oracle").verdicts == [None]
    configure(project, "mmua.accuracy >= 0.9")
    assert project.pytest("--suite=mmau", "--model=oracle").code == 4


def test_errors_fail_a_run_and_once_tolerated_count_at_the_worst_value(project, workers):
    quiz.add(project)
    model = quiz.answers(project, 10, lambda number: None if number < 2 else number < 8)
    gates = ["--gate=quiz.accuracy >= 0.6", "--gate=quiz.accuracy <= 0.8"]
    tolerated = project.pytest(model, "--max-errors=2", *gates, *workers)

    assert tolerated.code == 0, tolerated
    assert tolerated.means == {"accuracy": 0.75}
    assert tolerated.verdicts == [True, True]
    assert "accuracy 60.0% over 10 samples, with 2 errors counted as 0" in tolerated.out
    assert "80.0% over 10 samples, with 2 errors counted as 1" in tolerated.out
    assert project.pytest(model, "--max-errors=1", *gates).code == 1
    assert project.pytest(model, "--max-errors=2", "--gate=quiz.accuracy >= 0.7").code == 1


def test_tolerated_errors_hide_no_other_failure_and_xfail_hides_no_error(project):
    quiz.add(project, 4, "import pytest\npytestmark = pytest.mark.xfail" + quiz.TEST)
    model = quiz.answers(project, 4, lambda number: number or None)
    assert project.pytest(model).code == 1
    project.write("test_plain.py", "def test_plain(): assert False")
    assert project.pytest(model, "--max-errors=1").code == 1


def test_each_mode_must_pass_unless_the_gate_names_one(project):
    quiz.add(
        project,
        4,
        quiz.TEST.replace("tags=", 'modes=["closed", "open"], tags=').replace(
            "reply.text,", 'reply.text * (sample.mode == "open"),'
        ),
    )
    run = project.pytest(
        "--model=oracle", "-m", "closed or open", "--gate=quiz.accuracy>=1", "--gate=quiz.accuracy[mode=open]>=1"
    )
    assert run.verdicts == [False, True]
    assert "4 got better and 0 worse" in run.out


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("s.m[skill=Event-Based Sound Reasoning] >= .5", {"skill": "Event-Based Sound Reasoning"}),
        ("s.m[genre='Folk, World'][decade=1990]>=5e-1", {"genre": "Folk, World", "decade": "1990"}),
        ("s.m[genre=Rock 'n' Roll] >= 50%", {"genre": "Rock 'n' Roll"}),
    ],
)
def test_gate_syntax(text, tags):
    gate = Gate.parse(text)
    assert gate.tags == tags
    assert gate.threshold == 0.5


@pytest.mark.parametrize(
    "text", ["m >= 1", "s.m = 1", "s.m >= nan", "s.m[a] >= 1", "s.m[a=1, a=2] >= 1", "s.m >= 1 and x"]
)
def test_a_gate_is_read_whole_or_not_at_all(text):
    with pytest.raises(SetupError, match="cannot read"):
        Gate.parse(text)
