"""A function may load its model on first use."""

import pytest

from support import quiz

AGENTS = """
import threading, time
from pytest_mmeval import batched

class Lazy:
    '''Its answer is wrong if another call came while it was loading.'''

    def __init__(self, right, seconds=0.5, fails_first=False):
        self.right, self.seconds, self.fails = right, seconds, fails_first
        self.loads, self.is_loaded = 0, False

    def __call__(self, first):
        if self.fails:
            self.fails = False
            raise ValueError("a bad clip")
        if not self.is_loaded:
            self.loads += 1
            time.sleep(self.seconds)
            self.is_loaded = True
        return self.right if self.loads == 1 else "garbled"

model, stt, judge = Lazy("yes"), Lazy("yes"), Lazy({"correct": True})
failing, slow = Lazy("yes", fails_first=True), Lazy("yes", seconds=3)

def echo(transcript):
    return transcript

def hanging(prompt):
    threading.Event().wait()

@batched(size=4, wait=0.2)
def in_batches(requests):
    return ["yes"] * len(requests)

async def around_batches(prompt):
    return await in_batches(prompt=prompt)

def using_a_tool(prompt, tools):
    return tools["ask_again"]() if tools else "yes"
"""
FIXTURE = "import pytest, agents\n@pytest.fixture(scope='session')\ndef model({}):\n    return {}"


@pytest.fixture(autouse=True)
def lazy_agents(project):
    quiz.add(project, 8)
    project.write("agents.py", AGENTS)


@pytest.mark.parametrize(
    "args",
    [
        ["--model=py:agents:model"],
        ["--model=py:agents:echo", "--stt=py:agents:stt"],
        ["--model=py:agents:around_batches"],
    ],
)
def test_the_first_call_goes_alone(project, args):
    assert list(project.pytest(*args).outcomes.values()) == ["passed"] * 8


def test_so_does_a_judges(project):
    judged = quiz.TEST.replace('reply.text, sample["answer"]', "bool(await judge.ask('Right?', reply='sure')), True")
    quiz.add(project, 8, judged.replace("model, score", "model, judge, score"))
    run = project.pytest("--model=oracle", "--judge=py:agents:judge")
    assert list(run.outcomes.values()) == ["passed"] * 8, run


@pytest.mark.parametrize(
    ("arguments", "value", "args"),
    [
        ("", "lambda prompt: agents.model(prompt)", []),
        ("model", "lambda prompt: model.ask(prompt)", ["--model=py:agents:model"]),
    ],
)
def test_so_does_a_fixtures(project, arguments, value, args):
    project.write("conftest.py", FIXTURE.format(arguments, value))
    assert list(project.pytest(*args).outcomes.values()) == ["passed"] * 8


def test_after_a_failure_the_next_call_goes_alone(project):
    assert sorted(project.pytest("--model=py:agents:failing").outcomes.values()) == ["error"] + ["passed"] * 7


def test_a_first_call_that_ran_out_of_time_may_finish_loading(project):
    run = project.pytest("--model=py:agents:slow", "--request-timeout=2.5")
    assert sorted(run.outcomes.values()) == ["error"] + ["passed"] * 7


def test_a_function_that_always_hangs_stops_the_run(project):
    run = project.pytest("--model=py:agents:hanging", "--request-timeout=0.2")
    assert run.code == 2
    assert "has answered no call" in run.run["stopped"]


def test_loading_counts_for_the_first_sample_alone_and_is_pointed_out(project):
    run = project.pytest("--model=py:agents:slow")
    *others, first = sorted(record["timing"]["latency"] for record in run.records)
    assert max(others) < 2 < first
    assert "The first call of py:agents:slow took" in run.out


def test_a_tool_of_the_first_call_may_ask_the_same_model(project):
    tool = "    async def ask_again():\n        return (await model.ask('Again')).text\n    reply ="
    quiz.add(
        project, 1, quiz.TEST.replace("    reply =", tool).replace('"question"])', '"question"], tools=[ask_again])')
    )
    assert project.pytest("--model=py:agents:using_a_tool", "--request-timeout=20").means == {"accuracy": 1}
