"""Piper speaks and Whisper listens, as docs/voice.md has it; and a real server streams. It needs `piper-tts`."""

import re
import shlex
import subprocess
import sys

import pytest

from support.project import CHECKOUT

pytestmark = pytest.mark.live
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS = """
from pytest_mmeval import benchmark

ROWS = [{"country": "France", "answer": "Paris"}, {"country": "Japan", "answer": "Tokyo"}]

@benchmark("capitals", data=ROWS)
async def test_capitals(sample, model, score):
    reply = await model.ask(f"What is the capital of {sample['country']}? Answer in one short sentence.")
    score.expect("accuracy", sample["answer"] in reply.text)
"""


def test_piper_speaks_and_whisper_listens(evaluate, project, url):
    page = (CHECKOUT / "docs/voice.md").read_text("utf-8")
    files = dict(re.findall(r"^`([\w.]+)`:\n\n```\w+\n(.*?)^```", page, re.M | re.S))
    for name, text in files.items():
        project.write(name, text)
    code = files["test_tts.py"] + files["piper_voice.py"]
    assert len([line for line in code.splitlines() if line]) <= 15
    download = shlex.split(re.search(r"^python (-m piper.*)", page, re.M)[1])
    subprocess.run([sys.executable, *download], cwd=project.path, check=True)
    command = re.search(r"^pytest (--model=py:piper.*)", page, re.M)[1]
    args = shlex.split(command.replace("http://localhost:8000/v1", url))

    run = evaluate(*args)
    assert run.verdicts == [True, True]
    assert len(list((run.folder / "media").glob("*.wav"))) == run.result["samples"] == 6
    assert (project.path / "tts.html").read_text("utf-8").count("data:audio/wav;base64,") == 6

    again = evaluate(*args, f"--reuse={run.folder}", "--offline")
    assert again.means == run.means
    assert "an earlier run's" in again.run["gates"][1]["message"]


def test_a_streamed_chat_says_what_a_whole_one_does(evaluate, project, url):
    project.write("test_capitals.py", QUESTIONS)
    args = f"--model={CHAT}@{url}", "--param=temperature=0", "--param=max_tokens=60"
    whole = evaluate(*args)
    streamed = evaluate(*args, "--stream", "--gate=p95(capitals.first_token) <= 30")

    assert streamed.run["warnings"] == []
    for id, record in streamed.by_id.items():
        assert record["transcript"] == whole.by_id[id]["transcript"]
        assert record["usage"]["model"]["output_tokens"] > 1
        assert 0 < record["timing"]["first_token"] < record["timing"]["latency"]


def test_a_stream_that_meets_the_token_limit_is_a_miss(evaluate, project, url):
    project.write("test_capitals.py", QUESTIONS)
    run = evaluate(f"--model={CHAT}@{url}", "--param=max_tokens=3", "--stream")
    assert run.result["misses"] == {"cut_off": 2}
