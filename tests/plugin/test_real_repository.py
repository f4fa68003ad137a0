"""Among a repository's own fixtures and the usual plugins."""

import re
import shutil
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

    @batched(wait=0.2)
    def sorting_lazily(requests):
        requests.sort(key=lambda request: request.prompt, reverse=True)
        yield from (request.prompt for request in requests)

    @batched
    def unordered(requests):
        return {request.prompt for request in requests}

    @batched(wait=0.2)
    def editing(requests):
        for request in requests:
            request["prompt"] += "!"
        if len(requests) > 1:
            raise MemoryError
        return ["yes" if requests[0].prompt.count("!") == 1 else "no"]
"""


def test_an_autouse_fixture_can_be_named_as_no_obstacle(project, serve):
    quiz.add(project, 12)
    project.write("conftest.py", AUTOUSE)
    server = serve(lambda request: "yes", delay=0.05)
    assert "in the ini key mmeval_ignore_fixtures" in project.pytest(f"--model={server.spec}").out
    assert server.peak == 1

    project.write("pytest.ini", "[pytest]\nmmeval_ignore_fixtures = clean_env")
    assert "run-ahead" not in project.pytest(f"--model={server.spec}").out
    assert server.peak > 3


def test_a_sample_that_an_ignored_fixture_skips_is_not_scored(project):
    quiz.add(project, 6)
    skipping = "if request.node.callspec.params['sample']['category'] == 'odd': pytest.skip()"
    project.write("conftest.py", f"import pytest\n@pytest.fixture(autouse=True)\ndef picky(request):\n    {skipping}")
    assert project.pytest("--model=oracle", "--ignore-fixtures=picky").by_id.keys() == {"q0", "q2", "q4"}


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
    for name in ("sorting", "sorting_lazily"):
        assert "changed its list of requests" in project.pytest(f"--model=py:agents:{name}").run["stopped"]
    assert set(project.pytest("--model=py:agents:unordered").outcomes.values()) == {"error"}
    assert project.pytest("--model=py:agents:editing").means == {"accuracy": 1}


@pytest.mark.parametrize(
    ("args", "named"),
    [(["--continue-on-collection-errors"], "test_broken"), (["-n1"], "test_broken"), (["test_quiz.py"], "another")],
)
def test_a_red_build_never_reads_passed(project, args, named):
    quiz.add(project, 2)
    project.write("test_broken.py", "import nothing_of_the_kind")
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.hookimpl(wrapper=True)
        def pytest_runtestloop(session):
            yield
            session.testsfailed += 1
        """,
    )
    env = {"GITHUB_STEP_SUMMARY": str(summary := project.path / "summary.md")}
    run = project.pytest("--model=oracle", "--gate=quiz.accuracy >= 1", *args, env=env)
    assert run.code == 1
    assert "Verdict: FAILED" in run.out
    assert named in run.run["other_failures"][0]
    assert "FAILED" in summary.read_text().splitlines()[0]


def test_a_change_to_a_scorer_elsewhere_in_the_project_is_seen(project):
    test = quiz.TEST.replace("reply.text", "scoring.reading.read(reply.text)")
    quiz.add(project, 8, "")
    project.write("evals/test_elsewhere.py", "import scoring.reading" + test.replace("quiz.jsonl", "../quiz.jsonl"))
    project.write("pytest.ini", "[pytest]\npythonpath = .")
    project.write("scoring/__init__.py", "")
    project.write("scoring/reading.py", "def read(text): return text")
    model = quiz.answers(project, 8, lambda number: number % 2)
    project.pytest(model, "--name=old")
    project.mmeval("baseline", "old", "base.json")
    assert "code has changed" not in project.pytest(model, "--against=base.json").out

    project.write("scoring/reading.py", "def read(text): return 'yes'")
    run = project.pytest(model, "--against=base.json", "--name=new")
    assert "the scorer has changed" in run.out.partition("Verdict: FAILED")[2]
    assert "the scorer has changed" in " ".join(project.mmeval("compare", "old", "new").out.split())


def test_the_verdict_says_when_its_figure_counts_errors(project):
    quiz.add(project, 4)
    model = quiz.answers(project, 4, lambda number: number or None)
    run = project.pytest(model, "--max-errors=1", "--gate=quiz.accuracy >= 1")
    assert "with 1 error counted as 0.0%" in run.out.partition("Verdict: FAILED")[2]


def test_no_command_writes_over_a_run_or_makes_a_baseline_of_one_item(project):
    quiz.add(project, 2)
    run = project.pytest("--model=oracle")
    records = (run.folder / "samples.jsonl").read_bytes()
    for command in (["baseline", "last"], ["export", "--format=csv", "--out"]):
        assert "is part of the run" in project.mmeval(*command, run.folder / "samples.jsonl").out
    assert (run.folder / "samples.jsonl").read_bytes() == records

    project.mmeval("baseline", "last", "base.json")
    project.mmeval("report")
    project.pytest("--model=oracle", "--only=test_quiz[q1]")
    assert "is part of the run" in project.mmeval("report", "--out", run.folder / "report.html").out
    assert "of one item" in project.mmeval("baseline", "last", "base.json").out
    project.pytest("--model=oracle", "--sample=q1")
    assert "replaces had 2 samples" in project.mmeval("baseline", "last", "base.json").out


def test_merged_shards_keep_the_clips_that_only_their_reports_hold(project):
    quiz.add(project, 4)
    for part in (1, 2):
        project.pytest("--model=oracle", f"--shard={part}/2", f"--out=s{part}", f"--html-report=s{part}/report.html")
    shutil.rmtree(project.path / "clips")
    project.mmeval("merge", "s1", "s2", "--out=merged")
    project.mmeval("report", "merged")
    assert (project.path / "merged/report.html").read_text("utf-8").count("data:audio/wav;base64,") == 4


def test_two_models_of_a_fixture_are_named_apart(project, serve):
    quiz.add(project, 3)
    specs = [f"{name}@{serve(lambda request, said=said: said).url}" for name, said in (("big", "yes"), ("small", "no"))]
    fixture = f"@pytest.fixture(scope='session', params={specs}, ids=['big', 'small'])"
    project.write("conftest.py", f"import pytest\n{fixture}\ndef model(request): return request.param")
    run = project.pytest("--html-report=page.html")
    for text in (run.out, (project.path / "page.html").read_text()):
        assert all(spec in text for spec in specs)
    assert re.search(rf"{specs[1]} against {specs[0]} +-100.0 points", run.out)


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
