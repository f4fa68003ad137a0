"""Real models on this machine, through `transformers serve`. They are tiny, so we assert on the pipeline.

`transformers` must be on PATH, or named by MMEVAL_LIVE_TRANSFORMERS. docs/architecture.md has the commands.
"""

import json
import os
import shutil
import socket
import subprocess
import time

import pytest

from support import project as projects
from support.server import closed_port

pytestmark = pytest.mark.live
CHAT, WHISPER, VISION = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai/whisper-tiny",
    "HuggingFaceTB/SmolVLM-256M-Instruct",
)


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


def said(record, role):
    return next(entry["text"] for entry in record["transcript"] if entry["role"] == role)


def test_speech_goes_through_whisper_and_a_chat_model(evaluate, url):
    run = evaluate(
        "--suite=mmau", "-m", "speech", f"--stt={WHISPER}@{url}", f"--model={CHAT}@{url}", "--param=max_tokens=120"
    )
    assert run.result["samples"] == 5
    assert run.result["errors"] == 0
    assert "platform" in said(run.by_id["speech-platform"], "transcript").lower()
    assert all(said(record, "assistant") for record in run.records)


def test_a_server_that_drops_audio_is_found_out(evaluate, url):
    run = evaluate("--suite=mmau", "--limit=1", f"--model={CHAT}@{url}", "--param=max_tokens=8")
    assert "drop the audio" in run.run["warnings"][0]


def test_a_vision_model_reads_the_bundled_covers(evaluate, url, tmp_path):
    from huggingface_hub import snapshot_download

    # Split into tiles, each cover would take minutes on a CPU.
    model = shutil.copytree(snapshot_download(VISION, ignore_patterns=["onnx/*"]), tmp_path / "vision")
    settings = model / "preprocessor_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"do_image_splitting": False}))
    run = evaluate("--suite=crate", f"--model={model}@{url}", "--judge=rules", "--param=max_tokens=60")

    assert run.result["errors"] == 0
    assert run.run["warnings"] == []
    assert len({said(record, "assistant") for record in run.records}) > 1
