"""Items whose bodies have run ahead are reported without pytest's phases, unless something would miss those."""

import json
import re

import pytest

BENCHMARK = """
    import pytest
    from pytest_mmeval import benchmark

    @benchmark("sums", data="rows.jsonl")
    async def test_sums(sample, model, score):
        reply = await model.ask(sample.id)
        if sample.id == "q20":
            print("seen by q20")
        assert sample.id != "q30"
        score.expect_equal("accuracy", reply.text, sample["answer"])
"""
LISTENER = """
    import json

    def pytest_runtest_logreport(report):
        with open("reports.jsonl", "a") as file:
            fields = [report.nodeid, report.when, report.outcome, report.user_properties, report.sections]
            print(json.dumps(fields), file=file)
"""
WATCHER = """
    def pytest_runtest_setup(item):
        with open("set_up.txt", "a") as file:
            print(item.name, file=file)
"""


def test_the_reports_are_those_that_pytest_would_make(project):
    rows = [{"id": f"q{number}", "answer": "yes", "reply": "yes" if number % 3 else "no"} for number in range(40)]
    project.write("rows.jsonl", rows)
    project.write("test_sums.py", BENCHMARK)

    def reports(conftest):
        project.write("conftest.py", conftest)
        log = project.write("reports.jsonl", "")
        run = project.pytest("--model=file:rows.jsonl")
        assert run.code == 1, run
        return [json.loads(line) for line in log.read_text().splitlines()]

    direct, watched = reports(LISTENER), reports(LISTENER + WATCHER)
    assert direct == watched
    assert len((project.path / "set_up.txt").read_text().splitlines()) == 40
    assert [nodeid for nodeid, when, _, _, sections in direct if sections and when == "call"] == [
        "test_sums.py::test_sums[q20]"
    ]


MANY_QUICK = """
    import warnings
    from pytest_mmeval import benchmark

    class TestArithmetic:
        @benchmark("sums", data="rows.jsonl")
        async def test_sums(self, sample, model, score):
            if sample.id == "q250":
                warnings.warn("an odd row")
            reply = await model.ask(sample.id)
            score.expect("accuracy", int(reply.text) % 3 > 0)

    def test_after():
        pass
"""


@pytest.fixture
def quick(project):
    """Runs enough quick samples for several batches."""
    project.write("rows.jsonl", [{"id": f"q{number}"} for number in range(400)])
    project.write("test_sums.py", MANY_QUICK)
    project.write("agent.py", "def answer(prompt): return prompt[1:]")

    def run(conftest, *options):
        project.write("conftest.py", conftest)
        return project.pytest("--model=py:agent:answer", *options)

    return run


def test_the_terminal_and_junit_are_as_after_pytests_own_loop(quick):
    def shown(run):
        lines = [line for line in run.out.splitlines() if re.search(r"\[ *\d+%\]$", line)]
        return run.code, lines, re.sub(r' time(stamp)?="[^"]*"', "", run.junit_path.read_text())

    options = "-vv", "--gate=sums.accuracy >= 0.9"
    direct, watched = quick("", *options), quick(WATCHER, *options)
    assert shown(direct) == shown(watched)
    assert (direct.code, len(shown(direct)[1])) == (1, 402)
    assert "UserWarning: an odd row" in direct.out


def test_a_warning_that_is_an_error_fails_its_own_sample(quick):
    run = quick("", "-W", "error::UserWarning")
    assert [id for id, outcome in run.outcomes.items() if outcome == "error"] == ["q250"], run


def test_the_terminal_can_show_a_modules_time(quick):
    assert re.search(r"[.m] +[\d.]+m?s\n", quick("", "-o", "console_output_style=times").out)


WARNS_OF_A_REPORT = """
    import warnings

    def pytest_runtest_logfinish(nodeid):
        if nodeid.endswith("[q200]"):
            warnings.warn("an odd report")
"""


def test_another_plugins_warning_is_in_the_summary(quick):
    assert "an odd report" in quick(WARNS_OF_A_REPORT).out.partition("warnings summary")[2]


STOPS_THE_SESSION = """
    def pytest_sessionstart(session):
        global SESSION
        SESSION = session

    def pytest_runtest_logreport(report):
        if report.nodeid.endswith("[q200]"):
            SESSION.{flag} = "enough"
"""


@pytest.mark.parametrize("flag", ["shouldstop", "shouldfail"])
def test_another_plugin_can_end_the_session_within_a_batch(quick, flag):
    run = quick(STOPS_THE_SESSION.format(flag=flag))
    assert run.code != 0, run
    assert list(run.outcomes) == [f"q{number}" for number in range(201)]


OWN_LOOP = """
    def pytest_runtestloop(session):
        for item, following in zip(session.items, [*session.items[1:], None]):
            session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        print("in my own loop")
        return True
"""


def test_another_plugins_loop_is_not_replaced(quick):
    run = quick(OWN_LOOP)
    assert "in my own loop" in run.out
    assert len(run.records) == 400


EARLIER_TEST = """
    import pytest

    @pytest.fixture(scope="session")
    def database():
        yield
        raise RuntimeError("it would not close")

    def test_plain(database):
        pass
"""


@pytest.mark.parametrize("option", ["-x", "--stepwise"])
def test_a_miss_that_ends_the_session_still_tears_down_its_fixtures(project, option):
    rows = [{"id": f"q{number}", "answer": "yes", "reply": "no" if number == 5 else "yes"} for number in range(12)]
    project.write("rows.jsonl", rows)
    project.write("test_earlier.py", EARLIER_TEST)
    project.write("test_sums.py", BENCHMARK)
    run = project.pytest("--model=file:rows.jsonl", "--strict-samples", option, "--junitxml=junit.xml")
    assert "ERROR at teardown of test_sums[q5]" in run.out, run
    assert "it would not close" in (project.path / "junit.xml").read_text()


def test_a_teardown_that_fails_after_an_early_stop_fails_the_verdict(project, workers):
    project.write("rows.jsonl", [{"id": f"r{number}", "answer": "yes", "reply": "yes"} for number in range(600)])
    project.write("conftest.py", EARLIER_TEST)
    project.write("test_sums.py", BENCHMARK.replace("model, score", "model, score, database"))
    run = project.pytest("--model=file:rows.jsonl", "--stop-early", "--gate=sums.accuracy >= 0.5", *workers)
    assert (run.code, run.verdicts, len(run.records) < 600) == (1, [True], True), run
    assert "Verdict: FAILED" in run.out
    assert "Verdict: FAILED" in project.mmeval("show", run.folder).out
    assert "it would not close" in run.junit_path.read_text()
