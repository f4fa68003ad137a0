"""Run-ahead must not show: selection, stopping and output behave as in any pytest run."""

import threading
import time

import pytest

from support import quiz

OUTCOMES = """
import pytest, sys
from pytest_mmeval import benchmark

KINDS = ["passed", "missed", "failed", "error", "exit", "ungraded", "skipped", "nan"]

@benchmark("kinds", data=[{"id": kind} for kind in KINDS])
async def test_kinds(sample, model, score):
    score.expect_equal("right", "\\x00\\x1b[31m<&]]>\\ud800" if sample.id == "missed" else "it", "it")
    score.record("after", float("nan") if sample.id == "nan" else 0.5)
    assert sample.id != "failed"
    {"error": lambda: 1 / 0, "exit": sys.exit, "ungraded": score.ungraded, "skipped": pytest.skip}.get(sample.id, int)()
"""


def asked(server):
    return sorted(map(quiz.number_of, server.requests))


def test_the_five_outcomes_map_onto_junit_and_the_exit_code(project, workers):
    project.write("test_kinds.py", OUTCOMES)
    run = project.pytest("--model=oracle", *workers)

    assert run.code == 1
    assert run.outcomes == {kind: kind for kind in ("passed", "missed", "failed", "error", "ungraded")} | {
        "exit": "error",
        "nan": "error",
    }
    assert {name[11:-1]: case for name, case in run.cases.items()} == {
        **dict.fromkeys(["passed", "ungraded"], "passed"),
        **dict.fromkeys(["missed", "skipped"], "skipped"),
        **dict.fromkeys(["error", "exit", "nan"], "error"),
        "failed": "failure",
    }
    assert run.result["metrics"]["right"]["n"] == 3
    assert run.means == {"right": 2 / 3, "after": 0.5}
    assert run.result["errors"] == 3
    assert "missed: expected 'it', got" in run.junit_path.read_text()
    assert run.junit_path.read_text().count('<property name="after" value="0.5"') == 3
    assert "\x1b[31m" not in run.out
    assert run.run["complete"] is True
    assert run.run["skipped"] == 1


def test_misses_fail_a_run_only_when_samples_are_strict_and_lf_then_reruns_them(project, serve):
    quiz.add(project, 6)
    server = serve(lambda request: "no" if quiz.number_of(request) in (1, 4) else "yes")
    lenient = project.pytest(f"--model={server.spec}")
    assert lenient.code == 0
    assert "4 passed, 2 missed" in lenient.out
    assert "No gate is set" in lenient.out
    assert project.pytest(f"--model={server.spec}", "--strict-samples", "--gate=quiz.accuracy>=0.5").code == 1

    server.requests.clear()
    again = project.pytest(f"--model={server.spec}", "--lf", "--gate=quiz.accuracy >= 50%")
    assert asked(server) == [1, 4]
    assert again.verdicts == [None]


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["-k", "q1 or q2"], [1, 2]),
        (["-m", "odd and not tag(level='hard')"], [1, 3, 7, 9]),
        (["-m", "audio and quiz and tag(level='hard', category='even')"], [0]),
        (["test_quiz.py::test_quiz[q4]"], [4]),
        (["--sample=q3", "--sample=q8"], [3, 8]),
        (["--collect-only"], []),
        (["--setup-only"], []),
    ],
)
def test_what_is_not_selected_costs_no_call(project, serve, args, expected):
    quiz.add(project)
    server = serve()
    run = project.pytest(f"--model={server.spec}", "--strict-markers", *args)
    assert run.code == 0, run
    assert asked(server) == expected
    assert run.folder.exists() == bool(expected)


def test_a_skipped_item_costs_no_call(project, serve, workers):
    quiz.add(project)
    project.write(
        "conftest.py",
        """
        import pytest
        def pytest_collection_modifyitems(items):
            items[0].add_marker(pytest.mark.skip)
            items[3].add_marker(pytest.mark.skipif(True, reason="no"))
            items[4].add_marker(pytest.mark.skipif("1 > 2", reason="runs"))
            items[7].add_marker(pytest.mark.xfail(run=False))
        """,
    )
    server = serve()
    run = project.pytest(f"--model={server.spec}", *workers)
    assert run.code == 0, run
    assert asked(server) == [1, 2, 4, 5, 6, 8, 9]
    assert "Skipped, and not in the scores: 3 items" in run.out


def test_x_stops_the_calls_and_passes_no_gate(project, serve, workers):
    quiz.add(project, 400, quiz.TEST + "    assert sample.id != 'q5'\n")
    server = serve(lambda request: "yes", delay=0.02)
    run = project.pytest(f"--model={server.spec}", "-x", "--concurrency=4", "--gate=quiz.accuracy>=0.5", *workers)

    # xdist ends a run that -x stops as an interrupted one.
    assert run.code == (2 if "2" in workers else 1), run
    assert len(server.requests) < 200
    assert run.run["complete"] is False
    assert run.verdicts == [False]


def test_limit_is_a_seeded_nested_draw_after_selection(project):
    quiz.add(project, 60)
    drawn = lambda *args: set(project.pytest("--model=oracle", *args).by_id)  # noqa: E731
    five, ten = drawn("--limit=5"), drawn("--limit=10")

    assert len(five) == 5 and five < ten
    assert five != {f"q{n}" for n in range(5)}
    assert five != drawn("--limit=5", "--seed=1")
    assert [int(id[1:]) % 2 for id in drawn("--limit=5", "-m", "odd")] == [1] * 5
    project.write("quiz.jsonl", quiz.rows(60)[::-1])
    assert drawn("--limit=5") == five


def test_what_a_body_prints_and_logs_shows_under_its_own_item(project, serve):
    quiz.add(
        project,
        6,
        """
        import logging, sys
        from pytest_mmeval import benchmark

        @benchmark("quiz", data="quiz.jsonl")
        async def test_quiz(sample, model):
            print("out", sample.id)
            await model.ask(sample.id)
            print("err", sample.id, file=sys.stderr)
            logging.getLogger("mine").warning("log %s", sample.id)
        """,
    )
    run = project.pytest(f"--model={serve(delay=0.05).spec}", "-rP")
    sections = run.out.split("_ test_quiz[")[1:]
    assert len(sections) == 6
    for section in sections:
        said = [
            line.split()[-2:] for line in section.splitlines() if line.split()[-2:-1] in (["out"], ["err"], ["log"])
        ]
        assert said == [[kind, section[:2]] for kind in ("out", "err", "log")]


def test_one_slow_sample_does_not_stall_the_rest(project, serve, workers):
    quiz.add(project, 60)
    all_asked = threading.Event()

    def respond(request):
        if len(server.requests) == 60:
            all_asked.set()
        return "yes" if request.text != "q4" or all_asked.wait(30) else "no"

    server = serve(respond)
    assert project.pytest(f"--model={server.spec}", "--concurrency=4", *workers).means == {"accuracy": 1}


@pytest.mark.parametrize(
    ("fixture", "args", "note"),
    [
        ("tmp_path", [], "without run-ahead: it uses the function-scoped fixture 'tmp_path'"),
        ("request", [], "without run-ahead: it uses the fixture 'request'"),
        ("tmp_path_factory", ["--pdb"], "without run-ahead: --pdb turns it off"),
        ("tmp_path_factory", [], None),
    ],
)
def test_a_body_runs_in_place_where_it_must_and_one_line_says_why(project, serve, fixture, args, note):
    quiz.add(project, 6, quiz.TEST.replace("model, score", f"model, score, {fixture}"))
    server = serve(delay=0.05)
    run = project.pytest(f"--model={server.spec}", *args)
    assert run.code == 0, run
    assert run.out.count(note or "without run-ahead") == bool(note), run
    assert (server.peak > 1) == (not note)


def test_a_body_never_outlives_or_precedes_its_wider_fixtures(project, serve):
    quiz.add(
        project,
        5,
        """
        import pytest
        from pytest_mmeval import benchmark

        @pytest.fixture(scope="module", params=["cold", "hot"])
        def oven(request):
            state = {"heat": request.param}
            yield state
            state.clear()

        class TestQuiz:
            @benchmark("quiz", data="quiz.jsonl")
            async def test_quiz(self, sample, model, score, oven):
                await model.ask(sample.id)
                score.expect("hot", oven["heat"] == "hot")

        def test_ordinary():
            assert True
        """,
    )
    server = serve(delay=0.05)
    run = project.pytest(f"--model={server.spec}")
    assert run.code == 0, run
    assert server.peak > 1
    assert {r["mode"]: r["metrics"]["hot"]["mean"] for r in run.run["results"]} == {"oven=cold": 0, "oven=hot": 1}


def test_progress_shows_the_running_score_and_time_left(project, serve):
    quiz.add(project, 8)
    server = serve(lambda request: time.sleep(0.2) or "yes")
    run = project.pytest(f"--model={server.spec}", "--concurrency=1")
    assert "/8 · quiz accuracy 100.0% · about " in run.out


def test_other_splits_and_modes_run_only_when_markers_name_them(project):
    project.write(
        "test_two.py",
        """
        from pytest_mmeval import benchmark

        @benchmark(
            "two", data="rows", splits=["test_mini", "test"], split_aliases={"full": "test"}, modes=["closed", "open"]
        )
        async def test_two(sample, score):
            score.record("seen", True)
        """,
    )
    project.write("rows/x-test-mini.jsonl", [{"id": "mini"}])
    project.write("rows/x-test.jsonl", [{"id": "full"}])

    def ran(expression):
        return {(r["id"], r["mode"]) for r in project.pytest("--model=oracle", "-m", expression).records}

    assert ran("two or (other and test)") == ran("not open") == ran("test-mini") == {("mini", "closed")}
    assert ran("full and open") == {("full", "open")}
    assert ran("closed or open") == {("mini", "closed"), ("mini", "open")}
