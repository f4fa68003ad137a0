"""Runs pytest-mmeval and the alternatives in turn on one workload, and prints medians and ratios.

    python benchmarks/speed/run.py [--rounds 5] [--inspect-python PYTHON] [--only NAME…] [--sums 30000]

Inspect AI runs if you give the Python of an environment that has `inspect-ai` and `openai`. Needs Linux.
"""

import argparse
import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).absolute().parent
CLIPS = 1000
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
# Only the plugins in use, so that whatever else is installed counts against neither side.
PLAIN_ENV = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "xdist.plugin"}
OURS_ENV = PLAIN_ENV | {"PYTEST_PLUGINS": "xdist.plugin,pytest_mmeval.plugin.entry"}
RATIOS = [
    ("mmeval", "openai"),
    ("mmeval", "aiohttp"),
    ("mmeval-noise", "mmeval"),
    ("mmeval-only-noise", "mmeval"),
    ("xdist", "mmeval"),
    ("inspect", "mmeval"),
    ("mmeval-10000", "mmeval"),
    ("mmeval-collect", "plain-collect"),
    ("mmeval-instant", "plain-instant"),
]


class Case(NamedTuple):
    command: list[str]
    env: dict[str, str]
    questions: str = "1000.jsonl"


def write_workload(folder: Path) -> None:
    """1,000 different ten-second 16 kHz clips. The 10,000 questions use each ten times."""
    dice = random.Random(0)
    for number in range(CLIPS):
        with wave.open(str(folder / f"{number}.wav"), "wb") as clip:
            clip.setparams((1, 2, 16_000, 0, "NONE", ""))
            clip.writeframes(dice.randbytes(320_000))
    choices = ["A man", "A woman", "A child", "An engine"]
    rows = [
        {
            "id": f"q{number}",
            "audio_id": f"{number % CLIPS}.wav",
            "question": f"Question {number}: what is the source of this sound?",
            "choices": choices,
            "answer": dice.choice(choices),
            "task": dice.choice(["speech", "sound", "music"]),
            "category": dice.choice(["Reasoning", "Information Extraction"]),
            "sub-category": f"Skill {dice.randrange(27)}",
            "difficulty": dice.choice(["easy", "medium", "hard"]),
        }
        for number in range(10_000)
    ]
    for size in (1000, 10_000):
        (folder / f"{size}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows[:size]))
    (folder / "test_plain.py").write_text((HERE / "plain_pytest.py").read_text())
    (folder / "test_nothing.py").write_text("def test_nothing(): pass\n")


def write_sums(folder: Path, count: int) -> None:
    """Questions in text alone, for an agent that answers at once."""
    with (folder / "sums.jsonl").open("w") as file:
        for number in range(count):
            question, answer = f"What is {number} plus {number % 97}?", str(number + number % 97)
            row = {"id": f"q{number}", "question": question, "answer": answer, "topic": f"topic {number % 10}"}
            file.write(json.dumps(row) + "\n")
    for name in ("instant_ours.py", "instant_plain.py"):
        (folder / f"test_{name}").write_text((HERE / name).read_text())


@contextlib.contextmanager
def serving() -> Iterator[str]:
    """Gives the server's origin."""
    server = subprocess.Popen([sys.executable, HERE / "server.py"], stdout=subprocess.PIPE, text=True)
    try:
        assert server.stdout
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"
    finally:
        server.kill()


def cases(origin: str, inspect_python: str | None) -> dict[str, Case]:
    def ours(size: int, *more: str, pace: str = "even") -> Case:
        options = ["--suite=mmau", f"--data={size}.jsonl", f"--model=m@{origin}/{pace}/v1", "--concurrency=64"]
        return Case([*PYTEST, *options, "-n", "0", "--junitxml=junit.xml", *more], OURS_ENV, f"{size}.jsonl")

    instant = [*PYTEST, "--junitxml=junit.xml"]
    found = {
        "mmeval": ours(1000),
        "openai": Case([sys.executable, str(HERE / "bare_openai.py")], {}),
        "aiohttp": Case([sys.executable, str(HERE / "bare_aiohttp.py")], {}),
        "xdist": Case([*PYTEST, "test_plain.py", "-n", "16"], PLAIN_ENV),
        "inspect": Case([inspect_python or "", str(HERE / "inspect_task.py")], {}),
        "mmeval-10000": ours(10_000),
        # As many calls as "mmeval" makes, half of them with noise.
        "mmeval-noise": ours(1000, "--limit=500", "--degrade=noise:10"),
        "mmeval-only-noise": ours(1000, "--degrade=noise:10", "-k", "noise"),
        "mmeval-slow": ours(1000, pace="slow"),
        "mmeval-collect": ours(10_000, "--collect-only"),
        "plain-collect": Case([*PYTEST, "test_plain.py", "--collect-only"], PLAIN_ENV, "10000.jsonl"),
        "mmeval-instant": Case(
            [*instant, "test_instant_ours.py", "--model=py:instant_agent:answer"], OURS_ENV, "sums.jsonl"
        ),
        "plain-instant": Case([*instant, "test_instant_plain.py"], PLAIN_ENV, "sums.jsonl"),
        "as-guest": Case([*PYTEST, "test_nothing.py"], OURS_ENV),
        "without-us": Case([*PYTEST, "test_nothing.py"], PLAIN_ENV),
    }
    return {name: case for name, case in found.items() if case.command[0]}


def measure(case: Case, folder: Path, origin: str) -> tuple[float, float]:
    """Wall seconds, and the peak megabytes of the largest single process."""
    env = {
        **os.environ,
        **case.env,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")])),
        "PYTHONDONTWRITEBYTECODE": "",
        "BENCHMARK_URL": f"{origin}/even/v1",
        "BENCHMARK_QUESTIONS": str(folder / case.questions),
    }
    with (folder / "log").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(case.command, cwd=folder, env=env, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{case.command} failed:\n{(folder / 'log').read_text()[-3000:]}")
    return seconds, usage.ru_maxrss * 1024 / 1e6


def report(results: dict[str, list[tuple[float, float]]]) -> None:
    wall = {name: statistics.median(seconds for seconds, _ in runs) for name, runs in results.items()}
    peak = {name: statistics.median(megabytes for _, megabytes in runs) for name, runs in results.items()}
    for name, runs in results.items():
        print(f"{name:15} {wall[name]:7.2f} s ({min(runs)[0]:.2f} to {max(runs)[0]:.2f}) {peak[name]:6.0f} MB")
    for a, b in RATIOS:
        if a in wall and b in wall:
            print(f"{a} / {b}: {wall[a] / wall[b]:.2f}× the time, {peak[a] / peak[b]:.2f}× the memory")
    for a, b in [("mmeval-slow", "mmeval"), ("as-guest", "without-us")]:
        if a in wall and b in wall:
            print(f"{a} − {b}: {wall[a] - wall[b]:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--inspect-python")
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--sums", type=int, default=30_000, help="how many samples the instant agent answers")
    options = parser.parse_args()
    with serving() as origin, tempfile.TemporaryDirectory() as folder:
        chosen = {k: v for k, v in cases(origin, options.inspect_python).items() if k in (options.only or [k])}
        results: dict[str, list[tuple[float, float]]] = {name: [] for name in chosen}
        write_workload(Path(folder))
        write_sums(Path(folder), options.sums)
        for _ in range(options.rounds):
            for name, case in chosen.items():
                results[name].append(measure(case, Path(folder), origin))
    report(results)


if __name__ == "__main__":
    main()
