"""Measures a 0.1 s reply's times while each body computes for 0.15 s, with 16 calls in flight.

    python benchmarks/speed/busy_bodies.py [--samples 48] [--only MODEL…] [--work WORK…]

A time that stays near 0.1 s is clean. One that does not must be in doubt.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from run import OURS_ENV, PYTEST, serving

BENCHMARK = """
import os, time
from pytest_mmeval import Score, benchmark

def computing():
    end = time.perf_counter() + 0.15
    while time.perf_counter() < end:
        pass

def sleeping():
    time.sleep(0.15)

def normalising():
    end = time.perf_counter() + 0.15
    while time.perf_counter() < end:
        Score({}).transcription("twenty one and so on " * 200 + str(time.time()), "and so on")

def in_c():
    sum(range(20_000_000))

def idle():
    pass

@benchmark("busy", data="rows.jsonl")
async def test_busy(sample, model, score):
    reply = await (model.speak("Hello") if os.environ["CALL"] == "speak" else model.ask("Hello"))
    globals()[os.environ["WORK"]]()
    score.expect("answered", reply.finished)
"""
AGENTS = """
import asyncio, time

def plain(prompt):
    time.sleep(0.1)
    return "A"

async def awaiting(prompt):
    await asyncio.sleep(0.1)
    return "A"

def yielding(prompt):
    yield plain(prompt)

async def yielding_async(prompt):
    yield await awaiting(prompt)
"""
FIXTURES = {
    "wrapping": """
import pytest

@pytest.fixture(scope="session")
def model(model):
    async def wrapper(prompt):
        return (await model.ask(prompt)).text
    return wrapper
""",
    "async-fixture": """
import pytest, agents

@pytest.fixture(scope="session")
def model():
    return agents.awaiting
""",
}
WORKS = ("idle", "computing", "sleeping", "normalising", "in_c")


def models(url: str) -> dict[str, list[str]]:
    return {
        "direct": [f"--model=m@{url}"],
        "direct-stream": [f"--model=m@{url}", "--stream"],
        "direct-speech": [f"--model=tts@{url}", "--stream"],
        "sdk": ["--model=m"],
        "sdk-stream": ["--model=m", "--stream"],
        "sdk-speech": ["--model=tts", "--stream"],
        "sync": ["--model=py:agents:plain"],
        "async": ["--model=py:agents:awaiting"],
        "yielding": ["--model=py:agents:yielding", "--stream"],
        "yielding-async": ["--model=py:agents:yielding_async", "--stream"],
        "wrapping": [f"--model=m@{url}", "--stream"],
        "async-fixture": [],
    }


def measure(name: str, work: str, url: str, samples: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "rows.jsonl").write_text("".join(f'{{"id": {number}}}\n' for number in range(samples)))
        (folder / "test_busy.py").write_text(BENCHMARK)
        (folder / "agents.py").write_text(AGENTS)
        (folder / "conftest.py").write_text(FIXTURES.get(name, ""))
        env = {"WORK": work, "CALL": "speak" if "speech" in name else "ask"}
        env |= {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none", **OURS_ENV}
        command = [*PYTEST, "--out=run", *models(url)[name]]
        subprocess.run(command, cwd=folder, env=os.environ | env, stdout=subprocess.DEVNULL, check=True)
        records = [json.loads(line) for line in (folder / "run/samples.jsonl").read_text().splitlines()]
    figures = [f"{sum(bool(record.get('doubts')) for record in records):3} in doubt"]
    for metric in ("latency", "first_token", "first_audio"):
        if times := [record["timing"][metric] for record in records if metric in record["timing"]]:
            figures.append(f"{metric} median {statistics.median(times):.3f} s, most {max(times):.3f} s")
    return "   ".join(figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, default=48)
    parser.add_argument("--only", nargs="+", choices=list(models("")), default=list(models("")))
    parser.add_argument("--work", nargs="+", choices=WORKS, default=["computing"])
    options = parser.parse_args()
    with serving() as origin:
        for work in options.work:
            for name in options.only:
                print(f"{work:12}{name:15}{measure(name, work, f'{origin}/quick/v1', options.samples)}", flush=True)


if __name__ == "__main__":
    main()
