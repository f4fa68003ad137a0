"""A reply belongs to one model, a resumed run is the same run, and hiding a key changes no score."""

import json
import os
import signal
import time

import pytest

from pytest_mmeval import load_run
from support import quiz
from support.server import failure

MODELS = """
    import pytest

    @pytest.fixture(scope="session", params={names})
    def model(request):
        return lambda prompt: "yes" if request.param == "strong" else "no"
"""


def test_each_model_of_a_fixture_has_its_own_replies_and_label(project):
    quiz.add(project, 3)
    project.write("conftest.py", MODELS.format(names=["strong"]))
    first = project.pytest()
    project.write("conftest.py", MODELS.format(names=["weak", "strong"]))
    results = project.pytest(f"--reuse={first.folder}").run["results"]
    assert {each["mode"]: each["metrics"]["accuracy"]["mean"] for each in results} == {
        "model=weak": 0,
        "model=strong": 1,
    }


AS_PARAMETER = """
    import functools
    import pytest
    from pytest_mmeval import benchmark

    def answer(prompt, scale=1):
        return str(scale / (int(prompt) {operator} 1))

    @pytest.mark.parametrize("model", [{model}], ids=["ours"])
    @benchmark("sums", data=[{{"id": number}} for number in range(4)])
    async def test_sums(sample, model, score):
        score.expect("accuracy", bool((await model.ask(sample.id)).text))
"""


@pytest.mark.parametrize("model", ["answer", "functools.partial(answer, scale=2)", "lambda prompt: answer(prompt)"])
def test_a_run_does_not_resume_after_a_model_that_is_a_parameter_was_rewritten(project, model):
    project.write("test_sums.py", AS_PARAMETER.format(model=model, operator="-"))
    assert project.pytest("--out=out").outcomes["1"] == "error"
    assert project.pytest("--out=out", "--resume").outcomes["1"] == "error"
    project.write("test_sums.py", AS_PARAMETER.format(model=model, operator="+"))
    refused = project.pytest("--out=out", "--resume")
    assert refused.code == 4, refused
    assert "the agent's code was" in refused.out


@pytest.mark.parametrize("secret", ["anything", "complete", "accuracy"])
def test_a_key_that_is_also_a_word_changes_no_score(project, serve, secret):
    quiz.add(project, 3, quiz.TEST.replace('sample["answer"]', repr(f"is {secret} there")))
    args = f"--model={serve(lambda request: f'is {secret} there').spec}", "--out=out"
    assert project.pytest(*args, env={"SERVICE_SECRET": secret}).means == {"accuracy": 1}

    resumed = project.pytest(*args, "--resume", "--offline", env={"SERVICE_SECRET": secret})
    assert resumed.means == {"accuracy": 1}
    assert load_run(resumed.folder).complete


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "    __import__('pytest').skip(reply.text)\n",
        "    score.attach('r.txt', reply.text.encode())\n",
        "    score.transcription(reply.text, 'so')\n",
    ],
    ids=["miss", "skip", "bytes", "edits"],
)
def test_no_part_of_a_key_survives_a_cut(project, serve, ending):
    key = "sk-Zq81LmXw0PvB7tRc55YhNd"
    quiz.add(project, 3, quiz.TEST + ending)
    server = serve(lambda request: "so " * (58 + 3 * quiz.number_of(request)) + key)
    run = project.pytest(f"--model={server.spec}", "-rA", env={"MMEVAL_API_KEY": key})
    assert len(run.records) == 3, run
    assert all("[key]" in record["transcript"][-1]["text"] for record in run.records), run
    files = [run.junit_path, *(path for path in run.folder.rglob("*") if path.is_file())]
    assert key[3:7].lower() not in (run.out + "".join(path.read_text() for path in files)).lower()


def test_a_loaded_run_has_the_name_that_it_was_given(project):
    quiz.add(project, 1)
    folders = [project.pytest("--model=oracle", *named).folder for named in (["--name=nightly"], [])]
    assert [load_run(folder).name for folder in folders] == ["nightly", None]


def test_a_resumed_run_keeps_its_gates(project):
    quiz.add(project)
    good = project.pytest("--model=oracle")
    model = quiz.answers(project, 10, lambda number: None if number == 0 else False)
    project.pytest(model, "--out=out", "--gate=quiz.accuracy>=0.5", f"--against={good.folder}")
    assert project.pytest(model, "--out=out", "--resume", "--no-gates").code == 4
    resumed = project.pytest(quiz.answers(project, 10, lambda number: False), "--out=out", "--resume")
    assert resumed.code == 1
    assert resumed.verdicts == [False, False]


@pytest.mark.parametrize("change", [["test_other.py"], ["test_quiz.py", "-m", "odd"], ["--system=Hi"]])
def test_another_run_cannot_take_the_place_of_the_resumed_one(project, change):
    quiz.add(project)
    project.write("test_other.py", quiz.TEST.replace('"quiz"', '"other"'))
    first = project.pytest("--model=oracle", "test_quiz.py", "--out=out")
    before = first.records
    refused = project.pytest("--model=oracle", *change, "--out=out", "--resume")
    assert refused.code == 4, refused
    assert first.records == before


def test_a_run_that_came_meanwhile_is_not_overwritten(project):
    quiz.add(project, 2)
    project.write(
        "conftest.py",
        """
        import os, pathlib, time
        def pytest_collection_modifyitems():
            if os.environ.get("SLOW"):
                pathlib.Path("collecting").touch()
                while not os.path.exists("go"):
                    time.sleep(0.01)
        """,
    )

    def run_another(pid):
        while not (project.path / "collecting").exists():
            time.sleep(0.01)
        project.pytest("--model=oracle", "--out=out", "--name=quick")
        project.write("go", "")

    slow = project.pytest("--model=oracle", "--out=out", env={"SLOW": "1"}, meanwhile=run_another)
    assert slow.code == 4, slow
    assert slow.run["name"] == "quick"


def test_sigterm_ends_a_run_as_ctrl_c_does(project, serve, workers):
    quiz.add(project, 200)
    server = serve(lambda request: "yes", delay=0.05)

    def cancel(pid):
        while len(server.requests) < 10:
            time.sleep(0.01)
        os.killpg(pid, signal.SIGTERM)

    run = project.pytest(f"--model={server.spec}", "--concurrency=2", *workers, meanwhile=cancel)
    assert run.code == 2, run
    assert "to resume: pytest" in run.out
    assert run.cases["run"] == "error"


@pytest.mark.parametrize("damage", [b"{}", b'{"key": "tor', b"\xff\x00", b"[1]"])
def test_a_damaged_line_of_the_journal_costs_one_reply(project, serve, damage):
    quiz.add(project, 5)
    server = serve(lambda request: "yes")
    journal = project.pytest(f"--model={server.spec}").folder / "journal.jsonl"
    lines = journal.read_bytes().splitlines()
    journal.write_bytes(b"\n".join([*lines[:2], damage, *lines[3:], b""]))
    again = project.pytest(f"--model={server.spec}", "--reuse=last")
    assert len(server.requests) == 6
    assert "1 damaged line" in again.out


def test_a_field_of_a_later_version_is_ignored(project):
    quiz.add(project, 2)
    run = project.pytest("--model=oracle")
    header = run.run
    header["results"][0]["plan"]["metrics"]["accuracy"]["colour"] = "red"
    (run.folder / "run.json").write_text(json.dumps(header))
    assert load_run(run.folder).results[0]["metrics"]["accuracy"]["mean"] == 1


def test_listing_fixtures_writes_no_run(project):
    quiz.add(project, 2)
    assert not project.pytest("--model=oracle", "--fixtures-per-test").folder.exists()


def test_a_rerun_heals_an_error(project, serve, workers):
    quiz.add(project, 4)
    server = serve(lambda request: "yes" if server.requests[1:] else failure(400, "too long"))
    run = project.pytest(f"--model={server.spec}", "-p", "pytest_rerunfailures", "--reruns=1", *workers)
    assert run.code == 0, run
    assert [record["outcome"] for record in run.records] == ["passed"] * 4


def test_a_rerun_gives_a_miss_no_second_chance(project, serve):
    quiz.add(project, 1)
    server = serve(lambda request: "yes" if server.requests[1:] else "no")
    args = "-p", "pytest_rerunfailures", "--reruns=1", "--strict-samples"
    run = project.pytest(f"--model={server.spec}", *args)
    assert run.means == {"accuracy": 0}
    assert run.code == 1, run


def test_two_fixtures_of_one_name_do_not_share_replies(project):
    for name, said in (("strong", "yes"), ("weak", "no")):
        project.write(
            f"{name}/conftest.py", f"import pytest\n@pytest.fixture\ndef model(): return lambda prompt: {said!r}"
        )
        project.write(f"{name}/test_{name}.py", quiz.TEST.replace('"quiz", data="', f'"{name}", data="../'))
    quiz.add(project, 3)
    project.pytest("strong")
    assert project.pytest("weak", "--reuse=last").means == {"accuracy": 0}


def test_a_parameter_without_a_dict_is_known_by_its_content(project):
    quiz.add(project, 2)
    fixture = "@pytest.fixture(params=[Said({!r})])\ndef model(request): return lambda prompt: request.param.text"
    for text, accuracy, reuse in (("yes", 1, []), ("no", 0, ["--reuse=last"])):
        said = "@dataclasses.dataclass(slots=True)\nclass Said: text: str"
        project.write("conftest.py", f"import dataclasses, pytest\n{said}\n{fixture.format(text)}")
        assert project.pytest(*reuse).means == {"accuracy": accuracy}


def test_a_run_is_not_resumed_on_changed_rows(project):
    quiz.add(project, 3)
    project.pytest("--model=oracle", "--out=out")
    project.write("quiz.jsonl", [{**row, "answer": "no"} for row in quiz.rows(3)])
    assert "the data has changed" in project.pytest("--model=oracle", "--out=out", "--resume").out
