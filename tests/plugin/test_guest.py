"""The plugin among other people's tests, options and plugins; and the options themselves."""

import json
import subprocess
import sys

import pytest

from pytest_mmeval.plugin.options.table import OPTIONS
from support import quiz

AUTOLOAD = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": None, "PYTEST_PLUGINS": None}
# Makes pytest and xdist look as a later version might: the private parts that we use are gone, for us alone.
FUTURE_PYTEST = """
import sys, types, pytest, xdist.scheduler.load, _pytest.skipping, xdist.workermanage

def hide(owner, name):
    def get(self):
        if sys._getframe(1).f_globals["__name__"].startswith("pytest_mmeval"):
            raise AttributeError(name)
        return vars(self)[name]
    setattr(owner, name, property(get, lambda self, value: vars(self).update({name: value})))

hide(pytest.Parser, "_groups")
hide(pytest.PytestPluginManager, "rewrite_hook")
hide(xdist.workermanage.WorkerController, "gateway")
hide(xdist.scheduler.load.LoadScheduling, "node2pending")

class Moved(types.ModuleType):
    def __getattribute__(self, name):
        if name[0] != "_" and sys._getframe(1).f_globals["__name__"].startswith("pytest_mmeval"):
            raise AttributeError(name)
        return super().__getattribute__(name)

for name in ("_pytest.skipping", "_pytest.nodeid", "_pytest.mark.expression"):
    if name in sys.modules:
        sys.modules[name].__class__ = Moved
sys.exit(pytest.main())
"""


def test_a_project_without_benchmarks_sees_nothing_of_us(project):
    project.write(
        "test_plain.py",
        """
        import sys

        def test_plain(request):
            heavy = {"numpy", "openai", "datasets", "PIL", "scipy", "soundfile", "orjson", "jinja2", "pyarrow"}
            assert not heavy & set(sys.modules)
            assert len([name for name in sys.modules if name.startswith("pytest_mmeval")]) <= 7
            assert not request.config.pluginmanager.has_plugin("mmeval-fixtures")
        """,
    )
    process = project.start("-p", "no:cacheprovider")
    out = process.communicate()[0]
    assert process.returncode == 0, out
    assert "mmeval" not in out.replace(str(project.path), "")
    assert [path.name for path in project.path.iterdir()] == ["test_plain.py"]


def test_xdist_runs_ordinary_tests_as_ever(project):
    project.write("test_plain.py", "import pytest\n@pytest.mark.parametrize('n', range(9))\ndef test_plain(n): pass")
    process = project.start("-n", "2", "-q")
    out = process.communicate()[0]
    assert process.returncode == 0, out
    assert "9 passed" in out
    assert "mmeval" not in out


def test_a_conftest_keeps_its_own_model_option(project, workers):
    quiz.add(project, 2)
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--model')")
    project.write("test_own.py", "def test_own(request): assert request.config.option.model == 'resnet'")
    theirs = project.pytest("--model=resnet")
    both = project.pytest("--model", "resnet", "--mmeval-model=oracle", "--limit=1", *workers)

    assert theirs.code == 0, theirs
    assert theirs.cases == {"test_own": "passed", "test_quiz[no-model]": "skipped"}
    assert both.code == 0, both
    assert len(both.records) == 1


@pytest.mark.parametrize(
    "args", [["--asyncio-mode=auto"], ["-o", "anyio_mode=auto", "-p", "no:asyncio"], ["-p", "no:xdist"]]
)
def test_run_ahead_works_beside_async_plugins_and_without_xdist(project, serve, args):
    quiz.add(project, 6)
    server = serve(lambda request: "yes", delay=0.05)
    run = project.pytest(f"--model={server.spec}", "-p", "no:hypothesispytest", *args, env=AUTOLOAD)
    assert run.code == 0, run
    assert len(server.requests) == 6
    assert server.peak > 1
    assert len(run.run["results"]) == 1


def test_without_a_model_benchmarks_are_skipped_with_a_hint_and_load_nothing(project):
    project.write("test_quiz.py", quiz.TEST)
    run = project.pytest("-m", "odd")
    assert run.code == 0, run
    assert "Pass --model=SPEC" in run.out, run
    assert not run.folder.exists()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--model="], "--model is empty"),
        (["--data", "quiz.jsonl"], "write --data=quiz.jsonl, with the equals sign"),
        (["--html-report", "new.html"], "write --html-report=new.html"),
        (["--limit=0"], "--limit=0: expected a whole number, at least 1"),
        (["--set=shufle=true", "--suite=mmau"], "Did you mean 'shuffle'?"),
        (["--set=shuffle=perhaps", "--suite=mmau"], "expected true or false"),
        (["--data=quizz=quiz.jsonl"], "there is no suite 'quizz'"),
        (["--data=gone.csv", "-n", "2"], "there is no file or folder"),
        (["--suite=mau", "-n", "2"], "Did you mean 'mmau'?"),
        (["--shard=0/2"], "expected I/N"),
        (["--max-cost=1"], "needs the model's prices"),
        (["--sample=q99"], "no selected split has the id q99"),
        (["--model=py:gone:agent"], "No module named 'gone'"),
        (["--model=baseline"], "quiz has no baseline"),
    ],
)
def test_a_wrong_option_is_a_usage_error_that_says_what_to_change(project, args, message):
    quiz.add(project, 2)
    run = project.pytest("--model=oracle", *args)
    assert run.code == 4, run
    assert run.out.count(message) == 1, run
    assert "Traceback" not in run.out, run


def test_an_unknown_pytest_breaks_no_project_without_benchmarks(project, workers):
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--model')")
    project.write("test_plain.py", "def test_plain(request): assert request.config.option.model == 'resnet'")
    command = [sys.executable, "-c", FUTURE_PYTEST, "--model=resnet", *workers]
    run = subprocess.run(command, cwd=project.path, env=project.env, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "1 passed" in run.stdout


def test_an_unknown_pytest_is_named_when_a_benchmark_needs_what_it_lacks(project):
    quiz.add(project, 1)
    command = [sys.executable, "-c", FUTURE_PYTEST, "--mmeval-model=oracle"]
    run = subprocess.run(command, cwd=project.path, env=project.env, capture_output=True, text=True)
    assert run.returncode == 4, run.stdout + run.stderr
    assert f"which pytest {pytest.__version__} lacks" in run.stderr


TABLES = ["tool.pytest.ini_options", *["tool.pytest"] * (pytest.version_tuple >= (9,))]
EXAMPLES = {
    "model": "oracle", "stt": "w@http://127.0.0.1:9", "judge": "rules", "suite": ["mmau"], "data": ["hub"], "limit": 3,
    "sample": ["q1"], "repeats": 2, "seed": 5, "set": ["a=b"], "param": ["a=1"], "judge-param": ["b=2"],
    "system": "Hi", "blind": True, "silence": True, "concurrency": 3, "request-timeout": 1.5, "retries": 1,
    "price": ["input=1"], "api": "chat", "stream": True, "judge-api": "chat", "stt-param": ["c=3"],
    "ignore-fixtures": ["clean"], "only": "test_quiz[q1]", "frames": 8,
    "max-cost": 2, "out": "there", "name": "n", "reuse": "r", "resume": True, "offline": True, "gate": ["a.b>=1"],
    "against": "b", "max-drop": 0.1, "max-errors": 4, "strict-samples": True, "stop-early": True, "shard": "1/2",
    "html-report": "r.html", "accept": ["few-scored"], "no-gates": True, "versus": ["baseline"], "degrade": ["blur:2"],
}  # fmt: skip


@pytest.mark.parametrize("table", TABLES)
def test_every_option_has_an_ini_key_that_means_the_same(project, table):
    assert set(EXAMPLES) == {option.name for option in OPTIONS}
    project.write(
        "conftest.py",
        """
        def pytest_cmdline_main(config):
            from pytest_mmeval.plugin.options.values import read_options
            print(str(read_options(config)).replace("configured=True", "configured=False"))
            return 0
        """,
    )
    project.env["PYTHONHASHSEED"] = "0"
    # Some options exclude others, and --only and --no-gates set much of the rest aside.
    usual = EXAMPLES.keys() - {"only", "no-gates"}
    for names in (
        usual - {"shard", "degrade", "versus"},
        usual - {"stop-early", "blind", "silence", "max-cost"},
        {"only", "no-gates"},
    ):
        given = {name: EXAMPLES[name] for name in sorted(names)}
        project.write("pyproject.toml", f"[{table}]\n")
        flags = [f"--{n}" if v is True else f"--{n}={v[0] if isinstance(v, list) else v}" for n, v in given.items()]
        typed = project.start(*flags).communicate()[0]
        keys = [f"mmeval_{name.replace('-', '_')} = {json.dumps(value)}" for name, value in given.items()]
        project.write("pyproject.toml", "\n".join([f"[{table}]", *keys]))

        assert typed.startswith("RunOptions(")
        assert project.start().communicate()[0] == typed


@pytest.mark.parametrize("table", TABLES)
def test_paths_in_the_ini_file_start_there_and_the_command_line_overrides_it(project, table):
    quiz.add(project)
    quiz.answers(project, 10, bool)
    project.write(
        "pyproject.toml",
        f'[{table}]\nmmeval_model = "file:answers.jsonl"\nmmeval_limit = 3\nmmeval_strict_samples = true\n',
    )
    project.write("below/keep", "")
    project.path /= "below"
    run = project.pytest("..")
    assert len(run.records) == 3
    assert run.run["strict_samples"] is True
    assert len(project.pytest("..", "--limit=5").records) == 5
