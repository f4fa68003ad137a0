"""A busy body changes no other sample's time, or else that time is in doubt."""

import time

import pytest

from support import chat, quiz
from support.protocols import SPEECH
from support.server import Response, failure

# One body is busy for BUSY seconds while the last sample's call, which needs REPLY, is in flight.
REPLY, LIMIT, BUSY = 0.3, 1.5, 3
TEST = f"""
import asyncio, os, time
from pathlib import Path
from pytest_mmeval import benchmark

def computing():
    end = time.monotonic() + {BUSY}
    while time.monotonic() < end:
        pass

def sleeping():
    time.sleep({BUSY})

def keeping_the_gil():
    sum(range(ADDITIONS))

start = time.thread_time()
sum(range(2_000_000))
ADDITIONS = int(2_000_000 * {BUSY} / max(time.thread_time() - start, 0.005))

def look_up():
    time.sleep({REPLY})
    return "yes"

first_is_done = asyncio.Event()

async def be_busy():
    while not Path("asked").exists():
        await asyncio.sleep(0.005)
    globals()[os.environ["WORK"]]()

@benchmark("times", data="rows.jsonl")
async def test_times(sample, model, score):
    if sample.id == "busy":
        await asyncio.gather(be_busy())
        return
    if sample.id == "timed":
        await first_is_done.wait()
    try:
        reply = await ASK
    finally:
        first_is_done.set()
    score.expect("answered", reply.finished)
"""
AGENTS = f"""
import asyncio, time
from pathlib import Path
from pytest_mmeval import Audio, batched

def begin(prompt):
    if prompt == "timed":
        Path("asked").touch()

def plain(prompt):
    begin(prompt)
    time.sleep({REPLY})
    return "yes"

async def awaiting(prompt):
    begin(prompt)
    await asyncio.sleep({REPLY})
    return "yes"

def yielding(prompt):
    yield plain(prompt)
    yield Audio.from_samples([0.5] * 800, 8000)

async def yielding_async(prompt):
    yield await awaiting(prompt)

def using_a_tool(prompt, tools):
    begin(prompt)
    time.sleep({REPLY} / 3)
    return tools["look_up"]()

@batched
def in_batches(requests):
    return [plain(request.prompt) for request in requests]

@batched
async def in_async_batches(requests):
    return [await awaiting(request.prompt) for request in requests]

class Listener:
    def ask(self, prompt):
        return plain(prompt)

async def blocking(prompt):
    return plain(prompt)

async def keeping_the_gil(prompt):
    sum(range(20_000_000))
    return "yes"
"""
FIXTURE = """
import pytest, agents

@pytest.fixture(scope="session")
def model({}):
    async def wrapper(prompt):
        return (await model.ask(prompt)).text
    return {}
"""


@pytest.fixture
def run(project):
    def run(*args, work="sleeping", ask="model.ask(sample.id)", env=None):
        project.write("test_times.py", TEST.replace("ASK", ask))
        options = f"--request-timeout={LIMIT}", "--retries=0"
        return project.pytest(*options, *args, env={"WORK": work, **(env or {})})

    project.write("rows.jsonl", [{"id": id} for id in ("first", "busy", "timed")])
    project.write("agents.py", AGENTS)
    return run


@pytest.fixture
def server(project, serve):
    def respond(request):
        if b"timed" in request.raw:
            project.write("asked", "")
        time.sleep(REPLY)
        if b"forbidden" in request.raw:
            return failure(400, "filtered", code="content_filter")
        if request.path.endswith("/speech"):
            return Response(SPEECH, headers={"Content-Type": "audio/wav"})
        return chat.streamed("yes") if request.json.get("stream") else "yes"

    chat.streamed("")  # loads the SDK's types now, and not within a reply's time
    return serve(respond)


def check_is_clean(outcome, *firsts):
    record = outcome.by_id["timed"]
    assert record["outcome"] in ("passed", "missed"), outcome
    assert not record.get("doubts")
    for metric in ("latency", *firsts):
        assert REPLY - 0.01 <= record["timing"][metric] < LIMIT


def check_is_doubted(outcome):
    record = outcome.by_id["timed"]
    assert record["outcome"] == "passed", outcome
    assert list(record["doubts"]) == ["held-times"]


@pytest.mark.parametrize(
    ("transport", "name", "first", "work"),
    [
        ("direct", "m", None, "sleeping"),
        ("direct", "m", "first_token", "computing"),
        ("direct", "tts", "first_audio", "sleeping"),
        ("sdk", "m", None, "computing"),
        ("sdk", "m", "first_token", "sleeping"),
    ],
)
def test_a_server_is_timed_beside_a_busy_body(run, server, transport, name, first, work):
    spec = f"{name}@{server.url}" if transport == "direct" else name
    ask = f"model.{'speak' if name == 'tts' else 'ask'}(sample.id)"
    env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none"}
    outcome = run(f"--model={spec}", *["--stream"] * bool(first), work=work, ask=ask, env=env)
    check_is_clean(outcome, *filter(None, [first]))


def test_so_is_a_refusal_that_comes_as_an_error(run, server):
    outcome = run(f"--model={server.spec}", ask="model.ask(sample.id, 'forbidden')")
    assert outcome.by_id["timed"]["miss"] == "refused"
    check_is_clean(outcome)


@pytest.mark.parametrize(
    ("name", "firsts"),
    [
        ("plain", []),
        ("awaiting", []),
        ("yielding", ["first_token", "first_audio"]),
        ("yielding_async", ["first_token"]),
        ("in_batches", []),
        ("in_async_batches", []),
    ],
)
def test_an_agent_is_timed_beside_a_busy_body(run, name, firsts):
    check_is_clean(run(f"--model=py:agents:{name}", *["--stream"] * bool(firsts)), *firsts)


def test_the_way_to_a_tool_and_back_is_not_timed_and_the_tool_is(run):
    check_is_clean(run("--model=py:agents:using_a_tool", ask="model.ask(sample.id, tools=[look_up])"))


def test_a_wrapping_fixture_is_timed_beside_a_busy_body(run, project, server):
    project.write("conftest.py", FIXTURE.format("model", "wrapper"))
    check_is_clean(run(f"--model={server.spec}", "--stream"), "first_token")


def test_an_object_is_timed_beside_a_busy_body(run, project):
    project.write("conftest.py", FIXTURE.format("", "agents.Listener()"))
    check_is_clean(run())


@pytest.mark.parametrize("name", ["awaiting", "in_async_batches"])
def test_an_async_fixture_that_was_held_up_is_in_doubt_also_on_replay(run, project, name):
    project.write("conftest.py", FIXTURE.format("", f"agents.{name}"))
    check_is_doubted(first := run())
    check_is_doubted(run(f"--reuse={first.folder}", "--offline", "--sample=first", "--sample=timed"))


@pytest.mark.parametrize("kind", ["server", "agent"])
def test_a_body_that_keeps_the_gil_puts_times_in_doubt_and_causes_no_time_out(run, project, server, kind):
    spec = server.spec if kind == "server" else "py:agents:plain"
    check_is_doubted(run(f"--model={spec}", work="keeping_the_gil"))


@pytest.mark.parametrize("name", ["blocking", "keeping_the_gil"])
def test_an_agents_own_work_is_no_hold(run, project, name):
    project.write("rows.jsonl", [{"id": f"q{number}"} for number in range(4)])
    project.write("conftest.py", FIXTURE.format("", f"agents.{name}"))
    outcome = run("--request-timeout=60")
    assert [(record["outcome"], record.get("doubts") or None) for record in outcome.records] == [("passed", None)] * 4


def test_an_agent_that_ends_late_has_run_out_of_time_though_the_loop_was_busy(run):
    outcome = run("--model=py:agents:plain", f"--request-timeout={REPLY * 0.8}")
    assert "gave no reply in" in outcome.by_id["timed"]["message"]


def test_what_a_body_does_straight_after_its_reply_is_not_taken_for_the_agents_work(project):
    quiz.add(project, 4, quiz.TEST + "    __import__('time').sleep(0.6)\n")
    project.write("agents.py", AGENTS.replace(f"asyncio.sleep({REPLY})", "asyncio.sleep(0.1 * int(prompt[1:]))"))
    project.write("conftest.py", FIXTURE.format("", "agents.awaiting"))
    assert list(project.pytest().by_id["q3"]["doubts"]) == ["held-times"]


SHARING = """
from pytest_mmeval import benchmark
{}

@benchmark("sharing", data="rows.jsonl")
async def test_sharing(sample, model, score):
    {}
    score.expect("same", await mine.use() == (await model.ask("Hello")).text)
"""
CLIENT = """
import asyncio

async def use():
    return str(id(asyncio.get_running_loop()))
"""
OWN_CLIENT = CLIENT + "async def agent(prompt): return await use()"


@pytest.mark.parametrize(
    ("at_top", "in_body", "agent"),
    [
        ("import client as mine", "", "from client import use\nasync def agent(prompt): return await use()"),
        ("import client as mine", "", "async def agent(prompt):\n    import client\n    return await client.use()"),
        ("import agents as mine", "", OWN_CLIENT),
        ("", "import agents as mine", OWN_CLIENT),
        ("import pytest", "mine = pytest.importorskip('agents')", CLIENT + "async def agent(p): return await use()"),
        (
            "from importlib import import_module",
            "mine = import_module(name='agents')",
            CLIENT + "async def agent(prompt): return await use()",
        ),
        ("import importlib", "mine = importlib.import_module('age' + 'nts')", OWN_CLIENT),
        ("from importlib import import_module as load", "mine = load('age' + 'nts')", OWN_CLIENT),
        ("def load(): import agents; return agents", "mine = load()", OWN_CLIENT),
        ("", "import client as mine", "async def agent(prompt):\n    import client\n    return await client.use()"),
        (
            "import client as mine",
            "",
            "import importlib\nasync def agent(prompt): return await importlib.import_module('client').use()",
        ),
    ],
)
def test_an_async_agent_that_has_code_in_common_with_the_tests_shares_their_loop(project, at_top, in_body, agent):
    project.write("rows.jsonl", [{"id": "one"}])
    project.write("client.py", CLIENT)
    project.write("agents.py", agent)
    project.write("test_sharing.py", SHARING.format(at_top, in_body))
    assert project.pytest("--model=py:agents:agent").means == {"same": 1}


def test_naming_an_agent_does_not_share_its_code(project):
    project.write("rows.jsonl", [{"id": "one"}])
    project.write("client.py", CLIENT)
    project.write("agents.py", CLIENT + "async def agent(prompt): return await use()")
    at_top = "import pytest\nSPEC, NAME = 'py:agents:agent', str('agents')"
    project.write("test_sharing.py", SHARING.format(at_top, "mine = pytest.importorskip('client')"))
    assert project.pytest("--model=py:agents:agent").means == {"same": 0}


def test_an_agent_on_its_own_loop_can_use_a_service_and_async_tools(project, serve):
    server = serve(lambda request: {"word": "y"})
    project.write("rows.jsonl", [{"id": f"q{number}"} for number in range(20)])
    project.write(
        "agents.py",
        f"""
        from pytest_mmeval import Service

        async def agent(prompt, tools):
            return (await Service("words", "{server.url}").post("/", {{}}))["word"] + await tools["rest"]()
        """,
    )
    project.write(
        "test_service.py",
        """
        import asyncio
        from pytest_mmeval import benchmark

        @benchmark("service", data="rows.jsonl")
        async def test_service(sample, model, score):
            loop = asyncio.get_running_loop()

            async def rest():
                return "es" if asyncio.get_running_loop() is loop else ""

            score.expect_equal("accuracy", (await model.ask("Hello", tools=[rest])).text, "yes")
        """,
    )
    assert project.pytest("--model=py:agents:agent").means == {"accuracy": 1}
    assert len(server.requests) == 20


def test_the_process_is_left_as_it_was(project, server):
    project.write("rows.jsonl", [{"id": "one"}])
    project.write("test_times.py", TEST.replace("ASK", "model.ask('Hello')"))
    project.write(
        "conftest.py",
        """
        import sys, threading

        def pytest_unconfigure():
            left = [each.name for each in threading.enumerate() if each.name in ("mmeval-network", "mmeval-agents")]
            print("afterwards", sys.getswitchinterval(), left)
        """,
    )
    assert "afterwards 0.005 []" in project.pytest(f"--model={server.spec}").out
