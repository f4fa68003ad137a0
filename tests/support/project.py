"""Runs pytest and `mmeval` in a folder, in a process of their own, and reads what they leave."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from .forks import FORKS, run_program

CHECKOUT = Path(__file__).parents[2]
TIMEOUT = 120

_NOT_INHERITED = ("PYTEST_", "OPENAI_", "MMEVAL_", "EXA_", "HF_", "GITHUB_", "CI", "FORCE_COLOR", "PY_COLORS")


@dataclass
class Outcome:
    code: int
    out: str
    folder: Path | None = None
    junit_path: Path | None = None

    def __repr__(self):
        return f"<exit {self.code}>\n{self.out}"

    @property
    def run(self):
        return json.loads((self.folder / "run.json").read_text("utf-8"))

    @property
    def result(self):
        (only,) = self.run["results"]
        return only

    @property
    def means(self):
        return {name: figure["mean"] for name, figure in self.result["metrics"].items()}

    @property
    def records(self):
        return [json.loads(line) for line in (self.folder / "samples.jsonl").read_bytes().splitlines()]

    @property
    def by_id(self):
        return {record["id"]: record for record in self.records}

    @property
    def outcomes(self):
        return {record["id"]: record["outcome"] for record in self.records}

    @property
    def verdicts(self):
        return [gate["passed"] for gate in self.run["gates"]]

    @property
    def cases(self):
        """Each JUnit test case by name, as passed, skipped, failure or error."""
        return junit_cases(self.junit_path)


def junit_cases(path):
    marks = ("error", "failure", "skipped")
    return {
        case.get("name"): next((mark for mark in marks if case.find(mark) is not None), "passed")
        for case in ElementTree.parse(path).iter("testcase")
    }


class Project:
    def __init__(self, tmp_path):
        self.path = tmp_path / "project"
        self.path.mkdir()
        self._runs = 0
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_NOT_INHERITED) and not name.upper().endswith(("_API_KEY", "_PROXY"))
        }
        self.env |= {
            "MMEVAL_CACHE": str(tmp_path / "cache"),
            "HF_HOME": str(tmp_path / "hf"),
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            # A closed port on this machine, so that a default can never reach a hosted service.
            **dict.fromkeys(("OPENAI_BASE_URL", "EXA_BASE_URL", "HF_ENDPOINT"), "http://127.0.0.1:9"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "COLUMNS": "200",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_PLUGINS": "pytest_mmeval.plugin.entry,xdist.plugin",
        }

    def write(self, name, content):
        """Text is dedented, bytes go as they are, and anything else becomes JSON or JSON Lines."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).encode()
        elif not isinstance(content, bytes):
            rows = content if name.endswith(".jsonl") else [content]
            content = "".join(json.dumps(row) + "\n" for row in rows).encode()
        path.write_bytes(content)
        return path

    def pytest(self, *args, env=None, meanwhile=None):
        """Unless told otherwise, each run gets a run folder and a JUnit file. `meanwhile` gets its process group."""
        args, folder, junit = self._with_outputs(args)
        return Outcome(*self._fork("pytest", args, env, meanwhile), folder, junit)

    def mmeval(self, *args, env=None):
        return Outcome(*self._fork("mmeval", [str(each) for each in args], env))

    def start(self, *args, env=None):
        """A fresh interpreter, for tests of what gets imported."""
        return subprocess.Popen(
            [sys.executable, "-m", "pytest", *map(str, args)],
            cwd=self.path,
            env=self._environment(env),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def _with_outputs(self, args):
        self._runs += 1
        args = [str(each) for each in args]
        out = next((each.partition("=")[2] for each in args if each.startswith(("--out=", "--mmeval-out="))), None)
        if out is None and "--resume" not in args:
            out = f"run{self._runs}"
            args.append(f"--mmeval-out={out}")
        junit = f"junit{self._runs}.xml"
        return [f"--junitxml={junit}", *args], out and self.path / out, self.path / junit

    def _environment(self, env):
        return {name: value for name, value in (self.env | (env or {})).items() if value is not None}

    def _fork(self, program, args, env, meanwhile=None):
        with tempfile.TemporaryDirectory() as scratch:
            log = Path(scratch, "log")
            process = FORKS.Process(target=run_program, args=(program, args, self.path, self._environment(env), log))
            process.start()
            try:
                if meanwhile:
                    meanwhile(process.pid)
                process.join(TIMEOUT)
            finally:
                if hung := process.is_alive():
                    os.killpg(process.pid, signal.SIGKILL)
            out = log.read_text("utf-8", errors="replace")
        assert not hung, f"{program} {args} hung:\n{out}"
        return process.exitcode, out
