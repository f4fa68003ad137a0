"""Items whose bodies have run ahead are reported without pytest's phases, unless something would miss those."""

import json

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
