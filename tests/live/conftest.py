"""Real models on this machine, through `transformers serve`. They are tiny, so we assert on the pipeline.

`transformers` must be on PATH, or named by MMEVAL_LIVE_TRANSFORMERS. docs/architecture.md has the commands.
"""

import os
import shutil
import socket
import subprocess
import time

import pytest

from support import project as projects
from support.server import closed_port


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(projects, "TIMEOUT", 1200)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    program = os.environ.get("MMEVAL_LIVE_TRANSFORMERS") or shutil.which("transformers")
    assert program, "install transformers[serving], as docs/architecture.md shows"
    port, log = closed_port(), tmp_path_factory.mktemp("live") / "server.log"
    command = [program, "serve", "--dtype", "float32", "--host", "127.0.0.1", "--port", str(port)]
    with log.open("w") as output:
        server = subprocess.Popen(command, env={**os.environ, "OMP_NUM_THREADS": "1"}, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while not is_listening(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def evaluate(project, capsys):
    def run(*args):
        outcome = project.pytest(*args, "--concurrency=1", "-q", env={"COLUMNS": "100"})
        with capsys.disabled():
            print(f"\n{outcome.out}")
        assert outcome.code == 0
        return outcome

    return run
