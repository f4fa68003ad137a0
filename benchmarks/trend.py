"""Peak memory and time of `mmeval trend` over a month and over a year of nightly runs. Needs Linux.

python benchmarks/trend.py [--samples=N] [--runs=N] [--keep=FOLDER]

It records one real run of an instant text agent, and copies that for each night with newly drawn replies. In the last
third of the nights, one of its 20 topics falls from 65% to 15%.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

FEW_RUNS = 30
BENCHMARK = """
from pytest_mmeval import benchmark

@benchmark("quiz", data="quiz.jsonl", tags=["topic"])
async def test_quiz(sample, model, score):
    reply = await model.ask(sample["question"])
    score.expect_equal("accuracy", reply.text, sample["answer"])
"""
MMEVAL = "import sys; from pytest_mmeval.cli import main; sys.exit(main())"


def record_run(folder: Path, samples: int) -> Path:
    (folder / "test_quiz.py").write_text(BENCHMARK)
    (folder / "agents.py").write_text("def agree(prompt):\n    return 'yes'\n")
    with (folder / "quiz.jsonl").open("w") as rows:
        for number in range(samples):
            row = {
                "id": f"q{number}",
                "question": f"Is {number} a number?",
                "answer": "yes",
                "topic": f"t{number % 20}",
            }
            print(json.dumps(row), file=rows)
    command = [sys.executable, "-m", "pytest", "--model=py:agents:agree", "--judge=rules", "--out=recorded"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "recorded"


def copy_for_night(recorded: Path, night: int, has_fallen: bool) -> Path:
    folder = recorded.with_name(f"night-{night}")
    folder.mkdir()
    draws = random.Random(night)
    outcomes: Counter[str] = Counter()
    with (recorded / "samples.jsonl").open() as lines, (folder / "samples.jsonl").open("w") as copies:
        for record in sorted(map(json.loads, lines), key=lambda record: record["position"]):
            chance = 0.15 if has_fallen and record["tags"]["topic"] == "t3" else 0.65
            if draws.random() >= chance:
                record |= {"outcome": "missed", "miss": "wrong", "answer": "no", "scores": {"accuracy": 0}}
                record["exchange"]["reply"] = "another"
            outcomes[record["outcome"]] += 1
            print(json.dumps(record), file=copies)
    header = json.loads((recorded / "run.json").read_text())
    header["results"][0]["outcomes"] = outcomes
    header["started"] = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=night)).isoformat()
    (folder / "run.json").write_text(json.dumps(header))
    return folder


def measure(runs: list[Path], *options: str) -> float:
    """Returns the peak memory in MB."""
    command = [sys.executable, "-c", MMEVAL, "trend", *options, *(run.name for run in runs)]
    process = subprocess.Popen(command, cwd=runs[0].parent, stdout=subprocess.PIPE, text=True)
    assert process.stdout
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0 and "topic=t3" in printed, printed
    peak = usage.ru_maxrss * 1024 / 1e6
    title = " ".join([f"{len(runs)} runs", *options])
    print(f"{title:<28}{peak:6.0f} MB{usage.ru_utime + usage.ru_stime:7.1f} s of CPU")
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=365)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the runs and the page")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        recorded, fall = record_run(folder, options.samples), 2 * options.runs // 3
        runs = [copy_for_night(recorded, night, night >= fall) for night in range(options.runs)]
        around_fall = runs[max(0, fall - FEW_RUNS // 2) :][:FEW_RUNS]
        print(f"{options.samples:,} samples in each run")
        for page in ([], ["-o", "trend.html"]):
            few, many = measure(around_fall, *page), measure(runs, *page)
            print(f"{many / few:.2f} times the memory for {len(runs) / len(around_fall):.1f} times the runs")


if __name__ == "__main__":
    main()
