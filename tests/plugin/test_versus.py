"""--versus runs rivals on the same samples, and they fail only a gate that names them."""

import json

import pytest

from support import quiz

SIZE = 40
AGENTS = """
def right_below(limit):
    def answer(prompt):
        return "yes" if int(prompt[1:]) < limit else "no"
    return answer

ours, weak, strong = right_below(30), right_below(10), right_below(38)
"""
OURS, WEAK, STRONG = (f"py:agents:{name}" for name in ("ours", "weak", "strong"))
BOTH = (f"--model={OURS}", f"--versus={WEAK}", f"--versus={STRONG}")
SCORES = {OURS: 0.75, WEAK: 0.25, STRONG: 0.95}


@pytest.fixture(autouse=True)
def _quiz(project):
    quiz.add(project, SIZE)
    project.write("agents.py", AGENTS)


def scores(header):
    return {result["axes"]["model"]: result["metrics"]["accuracy"]["mean"] for result in header["results"]}


def test_each_model_gets_every_sample_and_a_rank(project, workers):
    run = project.pytest(*BOTH, "--gate=quiz.accuracy >= 70%", *workers)
    assert run.code == 0, run
    assert scores(run.run) == SCORES
    assert [result["mode"] for result in run.run["results"]] == ["default", f"model={WEAK}", f"model={STRONG}"]
    assert run.run["model"] == OURS
    ranking = run.out.partition("quiz by model")[2]
    assert ranking.index(f"1  {STRONG}") < ranking.index(f"2  {OURS}") < ranking.index(f"3  {WEAK}")
    assert any(f"{WEAK} against {OURS}" in line and "-50.0 points" in line for line in ranking.splitlines())
    assert f"| 1 | {STRONG} | 95.0% |" in project.mmeval("show", "--markdown").out
    assert "3 models compared" in project.mmeval("compare", "last").out


@pytest.mark.parametrize(
    ("gate", "passed"),
    [
        (f"quiz.accuracy[model={WEAK}] >= 70%", False),
        (f"quiz.accuracy[model={OURS}] >= 70%", True),
        ("quiz.accuracy[model=*] >= 70%", False),
        ("quiz.accuracy[model=*] >= 20%", True),
        (f"quiz.accuracy >= quiz.accuracy[model={WEAK}] + 50%", True),
        (f"quiz.accuracy >= quiz.accuracy[model={WEAK}] + 51%", False),
        ("quiz.accuracy >= quiz.accuracy[model=*]", False),
        ("quiz.accuracy >= quiz.accuracy[model=*] - 20%", True),
        (f"quiz.accuracy >= 0.8 * quiz.accuracy[model={STRONG}]", False),
        (f"quiz.accuracy[level=hard] >= quiz.accuracy[model={STRONG}] - 25%", True),
        (f"quiz.accuracy[level=*] >= quiz.accuracy[model={STRONG}] - 24%", False),
        (f"median(quiz.accuracy) > median(quiz.accuracy[model={WEAK}])", True),
    ],
)
def test_a_gate_names_a_rival(project, gate, passed):
    run = project.pytest(*BOTH, f"--gate={gate}")
    assert (run.verdicts, run.code) == ([passed], 0 if passed else 1), run


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([f"--versus={WEAK}"], "--versus needs --model"),
        ([f"--model={OURS}", f"--versus={OURS}"], "in the run already"),
        ([*BOTH, "--gate=quiz.accuracy >= quiz.accuracy[model=py:agents:week]"], f"Did you mean '{WEAK}'"),
        ([f"--model={OURS}", f"--gate=quiz.accuracy >= quiz.accuracy[model={WEAK}]"], "unknown slice 'model'"),
        ([*BOTH, "--gate=quiz.accuracy >= quiz.accuracy - 1%"], "compares a figure with itself"),
        ([*BOTH, f"--gate=quiz.accuracy >= quiz.accuracy[model={WEAK}] - 2"], "Did you mean 2%"),
        ([*BOTH, "-k", "not weak", f"--gate=quiz.accuracy >= quiz.accuracy[model={WEAK}]"], "does not have here"),
        ([*BOTH, "--price=call=1", "--max-cost=5"], "the rivals' prices"),
    ],
)
def test_mistakes_are_refused_before_any_call(project, options, message):
    run = project.pytest(*options)
    assert run.code == 4
    assert message in run.out, run


def test_a_rivals_errors_never_loosen_a_limit(project):
    rival = quiz.answers(project, SIZE, lambda number: True if number < 24 else None).removeprefix("--model=")
    ours = quiz.answers(project, SIZE, lambda number: number % 4 > 0, "ours.jsonl")
    run = project.pytest(
        ours, f"--versus={rival}", "--max-errors=16", f"--gate=quiz.accuracy >= quiz.accuracy[model={rival}]"
    )
    assert run.verdicts == [False]
    assert "over 24 samples in both" in run.out


def test_a_rival_that_misses_or_fails_an_assertion_fails_no_build(project):
    project.write("test_quiz.py", quiz.TEST + '    assert reply.text == "yes" or sample.id < "q2"\n')
    run = project.pytest("--model=oracle", f"--versus={WEAK}", "--strict-samples")
    assert run.code == 0, run
    assert "failure" not in run.cases.values()
    assert project.pytest(f"--model={WEAK}", "--versus=oracle").code == 1


def test_against_tests_the_model_alone_and_names_a_rival_that_got_worse(project):
    project.pytest(f"--model={OURS}", "--out=alone")
    project.pytest(*BOTH, "--out=before")
    project.mmeval("baseline", "before", "baseline.json")
    project.write("agents.py", AGENTS.replace("(38)", "(5)"))
    assert project.pytest(*BOTH, "--against=alone").code == 0
    assert project.pytest(f"--model={OURS}", "--against=baseline.json").code == 0
    run = project.pytest(*BOTH, "--against=baseline.json")
    assert run.code == 0, run
    assert f"a rival got worse, which fails no gate: quiz model={STRONG}" in run.out
    capped = project.pytest(*BOTH, "--against=baseline.json", f"--gate=quiz.accuracy[model={STRONG}] >= baseline - 5%")
    assert capped.verdicts == [False, True]
    assert project.pytest(f"--model={WEAK}", f"--versus={OURS}", "--against=baseline.json").code == 1
    assert project.pytest(*BOTH, "-k", "weak", "--against=baseline.json").code == 1


def test_shards_merge_and_a_changed_rival_does_not(project):
    for shard in (1, 2):
        project.pytest(*BOTH, f"--shard={shard}/2", f"--out=s{shard}")
    merged = project.mmeval("merge", "s1", "s2", "--out=all", f"--gate=quiz.accuracy >= quiz.accuracy[model={STRONG}]")
    assert merged.code == 1, merged
    assert scores(json.loads((project.path / "all/run.json").read_text())) == SCORES
    project.write("agents.py", AGENTS + "\ndef other(prompt): return 'no'\n")
    project.write("rival.py", "def answer(prompt): return 'yes'")
    project.pytest(f"--model={OURS}", "--versus=py:rival:answer", "--shard=1/2", "--out=t1")
    project.write("rival.py", "def answer(prompt): return 'no!'")
    project.pytest(f"--model={OURS}", "--versus=py:rival:answer", "--shard=2/2", "--out=t2")
    assert "the code of the rival py:rival:answer" in project.mmeval("merge", "t1", "t2", "--out=t").out


def test_servers_of_one_name_are_told_apart_and_priced_apart(project, serve):
    good, bad = serve(lambda request: "yes"), serve(lambda request: "no")
    first = project.pytest(f"--model={good.spec}", "--out=first")
    asked = len(good.requests)
    run = project.pytest(
        f"--model={good.spec}", f"--versus={bad.spec}", "--reuse=first", "--price=call=1", "--out=both"
    )
    assert scores(run.run) == {good.spec: 1, bad.spec: 0}
    assert len(good.requests) == asked
    assert run.run["usage"]["versus"]["calls"] == first.run["usage"]["model"]["calls"] == SIZE
    assert "versus" in run.run["cost"]["left_out"]
    project.mmeval("baseline", "both", "baseline.json")
    assert "127.0.0.1" not in (project.path / "baseline.json").read_text()
    swapped = project.pytest(f"--model={bad.spec}", f"--versus={good.spec}", "--reuse=both", "--offline")
    assert scores(swapped.run) == {good.spec: 1, bad.spec: 0}


def test_a_run_resumes_only_with_the_same_rivals(project):
    partial = quiz.answers(project, SIZE, lambda number: True if number else None).replace("--model", "--versus")
    assert project.pytest(f"--model={OURS}", partial, "--out=run").code == 1
    assert project.pytest(f"--model={OURS}", f"--versus={WEAK}", "--out=run", "--resume").code == 4
    quiz.answers(project, SIZE, lambda number: True)
    resumed = project.pytest(f"--model={OURS}", partial, "--out=run", "--resume")
    assert (resumed.code, list(scores(resumed.run).values())) == (0, [0.75, 1])


USES_THE_MODEL = """
import pytest
from pytest_mmeval import benchmark

@pytest.fixture(scope="{scope}")
def {name}(model):
    async def ask(prompt):
        return (await model.ask(prompt)).text
    return ask

@benchmark("quiz", data="quiz.jsonl", metrics=["accuracy"])
async def test_quiz(sample, {name}, score):
    score.expect("accuracy", str(await {ask}(sample["question"])) == "yes")
"""


@pytest.mark.parametrize("scope", ["session", "module", "function"])
@pytest.mark.parametrize(("name", "ask"), [("agent", "agent"), ("model", "model.ask")])
def test_a_fixture_that_asks_for_the_model_gets_each_in_turn(project, scope, name, ask):
    project.write("test_quiz.py", USES_THE_MODEL.format(scope=scope, name=name, ask=ask))
    run = project.pytest(*BOTH, f"--gate=quiz.accuracy[model={STRONG}] > 90%")
    assert run.code == 0, run
    assert scores(run.run) == SCORES


PARAMETRIZED = f"""
import pytest

@pytest.fixture(scope="session", params={[OURS, WEAK, STRONG]})
def model(request):
    return request.param
"""


def test_models_of_a_fixture_are_ranked_and_each_must_pass(project):
    project.write("conftest.py", PARAMETRIZED)
    run = project.pytest("--gate=quiz.accuracy >= 70%")
    assert run.verdicts == [False]
    assert f"1  {STRONG}" in run.out.partition("quiz by model")[2]
    assert "--versus cannot reach quiz" in project.pytest(*BOTH).out


def test_each_model_exports_a_file_of_its_own(project):
    project.write("test_quiz.py", quiz.TEST + '    score.export("said.json", reply.text)\n')
    run = project.pytest(*BOTH)
    files = {name: json.loads((run.folder / name).read_text()) for name in run.run["exports"]}
    assert [rows.count("yes") for rows in files.values()] == [30, 10, 38]
    assert next(iter(files)) == "said.json"


def test_the_page_has_the_verdict_and_the_replies_side_by_side(project):
    run = project.pytest(*BOTH, "--gate=quiz.accuracy >= 80%", "--html-report=page.html")
    page = (project.path / "page.html").read_text("utf-8")
    assert run.code == 1
    assert all(part in page for part in ('id="verdict"', "<h2>Ranking</h2>", "Paired differences"))
    assert page.count('"runs":[0,1,2]') == SIZE
