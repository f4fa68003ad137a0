"""Among a repository's own fixtures and the usual plugins."""

import re
import time

import pytest

from pytest_mmeval import load_run
from support import quiz

AUTOUSE = """
    import pytest

    @pytest.fixture(autouse=True)
    def clean_env(monkeypatch):
        monkeypatch.delenv("HOME", raising=False)
"""
BATCHES = """
    from pytest_mmeval import batched

    @batched(size=4, wait=0.2)
    def agent(requests):
        with open("batches.txt", "a") as file:
            print(len(requests), file=file)
        if any(request.prompt == "q1" for request in requests):
            raise MemoryError("too long")
        return [ValueError("odd") if each.prompt == "q9" else "yes" if each.audio.data else "no" for each in requests]

    @batched
    def forgetful(requests):
        return ["yes" for each in requests if each["prompt"] != "q2"]

    @batched(wait=0.2)
    async def sorting(requests):
        requests.sort(key=lambda request: request.prompt, reverse=True)
        return [request.prompt for request in requests]
"""


def test_an_autouse_fixture_can_be_named_as_no_obstacle(project, serve):
    quiz.add(project, 12)
    project.write("conftest.py", AUTOUSE)
    server = serve(lambda request: "yes", delay=0.05)
    assert "configure mmeval_ignore_fixtures = clean_env" in project.pytest(f"--model={server.spec}").out
    assert server.peak == 1

    project.write("pytest.ini", "[pytest]\nmmeval_ignore_fixtures = clean_env")
    assert "run-ahead" not in project.pytest(f"--model={server.spec}").out
    assert server.peak > 3


def test_a_fixture_that_the_body_takes_is_never_ignored(project):
    quiz.add(project, 2, quiz.TEST.replace("score):", "score, tmp_path):"))
    assert "without run-ahead" in project.pytest("--model=oracle", "--ignore-fixtures=tmp_path").out


def test_one_bad_item_does_not_spoil_its_batch(project):
    quiz.add(project, 12)
    project.write("agents.py", BATCHES)
    run = project.pytest("--model=py:agents:agent")
    assert {id: record["message"] for id, record in run.by_id.items() if record["outcome"] != "passed"} == {
        "q1": "MemoryError: too long",
        "q9": "ValueError: odd",
    }
    assert sorted((project.path / "batches.txt").read_text().split()) == ["1"] * 4 + ["4"] * 3


def test_replies_are_never_matched_to_the_wrong_requests(project):
    quiz.add(project, 5)
    project.write("agents.py", BATCHES)
    assert list(project.pytest("--model=py:agents:forgetful").outcomes.values()).index("error") == 2
    assert "changed its list of requests" in project.pytest("--model=py:agents:sorting").run["stopped"]


def test_two_models_of_a_fixture_are_named_apart(project, serve):
    quiz.add(project, 3)
    specs = [f"{name}@{serve(lambda request, said=said: said).url}" for name, said in (("big", "yes"), ("small", "no"))]
    fixture = f"@pytest.fixture(scope='session', params={specs}, ids=['big', 'small'])"
    project.write("conftest.py", f"import pytest\n{fixture}\ndef model(request): return request.param")
    run = project.pytest("--html-report=page.html")
    for text in (run.out, (project.path / "page.html").read_text()):
        assert all(spec in text for spec in specs)
    assert re.search(r"accuracy goes from 100.0% to 0.0%", run.out)


def test_a_gate_can_name_one_of_the_models(project):
    quiz.add(project, 3)
    fixture = "@pytest.fixture(scope='session', params=['yes', 'no'])"
    project.write("conftest.py", f"import pytest\n{fixture}\ndef model(request): return lambda prompt: request.param")
    gates = [f"--gate=quiz.accuracy{where}>=1" for where in ("[model=yes]", "[model=no]", "[model=yes,level=hard]", "")]
    assert project.pytest(*gates).verdicts == [True, False, True, False]
    assert project.pytest(gates[0], "--stop-early").verdicts == [True]

    project.write("pytest.ini", "[pytest]\nmmeval_gate = quiz.accuracy[model=yse] >= 1")
    assert "the parameter model does not have here: yse" in project.pytest().out


def test_the_root_conftests_fixtures_win_though_no_option_of_ours_is_given(project):
    quiz.add(project, 2)
    project.write("pytest.ini", "[pytest]\nmmeval_model = oracle")
    project.write("test_unit.py", "def test_unit(judge): assert judge == 'theirs'")
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(scope="session")
        def model(model):
            return lambda prompt: "no"

        @pytest.fixture(name="judge")
        def their_judge():
            return "theirs"
        """,
    )
    out, _ = project.start().communicate()
    assert "1 passed, 2 missed" in out


def test_a_repeated_model_says_which_won(project):
    quiz.add(project, 1)
    run = project.pytest("--model=baseline", "--model", "oracle")
    assert "The last one won: oracle was evaluated, and not baseline" in run.out


@pytest.mark.parametrize(
    "args",
    [
        ["-p", "pytest_cov.plugin", "--cov=."],
        ["-p", "pytest_timeout", "--timeout=60"],
        ["-p", "pytest_randomly", "--randomly-seed=1"],
        ["-p", "pytest_rerunfailures", "--reruns=1"],
        [
            "-p",
            "pytest_metadata.plugin",
            "-p",
            "pytest_html.plugin",
            "-p",
            "pytest_html.fixtures",
            "--html=theirs.html",
        ],
        ["-p", "pytest_sugar", "--force-sugar"],
        ["-n", "2", "--dist=loadscope"],
        ["-n", "2", "--dist=worksteal"],
    ],
    ids=lambda args: args[-1],
)
def test_beside_other_plugins_the_scores_and_the_verdict_are_the_same(project, serve, args):
    quiz.add(project, 12)
    server = serve(lambda request: "yes" if quiz.number_of(request) % 3 else "no")
    run = project.pytest(f"--model={server.spec}", "--gate=quiz.accuracy>=0.7", *args)
    assert run.code == 1, run
    assert load_run(run.folder).results[0]["metrics"]["accuracy"]["mean"] == pytest.approx(8 / 12)
    assert len(server.requests) == 12
    assert "Verdict: FAILED" in run.out
    assert max(map(int, re.findall(r"(?<![\d.])(\d+)%", run.out))) <= 100


def test_with_all_of_them_loaded_as_they_are_installed(project, serve):
    quiz.add(project, 12)
    server = serve(lambda request: "yes" if quiz.number_of(request) % 3 else "no")
    autoload = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": None, "PYTEST_PLUGINS": None}
    process = project.start(f"--model={server.spec}", "--gate=quiz.accuracy>=0.6", "-n", "2", env=autoload)
    out, _ = process.communicate()
    assert process.returncode == 0, out
    assert "--randomly-seed" in out
    assert "66.7%" in out
    assert len(server.requests) == 12


def test_a_time_limit_makes_an_error_and_no_score(project, serve):
    quiz.add(project, 2)
    server = serve(lambda request: "yes" if quiz.number_of(request) else time.sleep(2.5) or "yes")
    run = project.pytest(f"--model={server.spec}", "-p", "pytest_timeout", "--timeout=1")
    assert run.code == 1
    assert run.outcomes["q0"] == "error"
