"""Peak memory of `mmeval report` and `mmeval compare` on large runs. Needs Linux.

python benchmarks/large_run.py [--samples=N] [--keep=FOLDER]

It records two small real runs of an instant text agent, and copies their records under new ids to make them large.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

RECORDED_SAMPLES = 100
BENCHMARK = """
from pytest_mmeval import benchmark

@benchmark("sums", data="sums.jsonl", tags=["topic", "level"])
async def test_sums(sample, model, score):
    reply = await model.ask(sample["question"])
    score.expect_equal("accuracy", reply.text, sample["answer"])
"""
AGENTS = """
def first(prompt):
    number = int(prompt.split()[2])
    return "wrong" if number % 5 == 0 else str(number + 1)

def second(prompt):
    number = int(prompt.split()[2])
    return "wrong" if number % 4 == 0 else str(number + 1)
"""
MMEVAL = "import sys; from pytest_mmeval.cli import main; sys.exit(main())"


def record_small_run(folder: Path, agent: str) -> Path:
    (folder / "test_sums.py").write_text(BENCHMARK)
    (folder / "agents.py").write_text(AGENTS)
    with (folder / "sums.jsonl").open("w") as rows:
        for number in range(RECORDED_SAMPLES):
            row = {"id": f"q{number}", "question": f"What is {number} plus one?", "answer": str(number + 1)}
            tags = {"topic": f"topic {number % 20}", "level": f"level {number % 3}"}
            print(json.dumps(row | tags), file=rows)
    command = [sys.executable, "-m", "pytest", f"--model=py:agents:{agent}", f"--out={agent}"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / agent


def enlarge(run: Path, samples: int) -> None:
    recorded = [json.loads(line) for line in (run / "samples.jsonl").read_text().splitlines()]
    # Records are stored as they arrive. In the order of their samples, the two runs' copies pair up.
    recorded.sort(key=lambda record: record["position"])
    outcomes: Counter[str] = Counter()
    with (run / "samples.jsonl").open("w") as lines:
        for position in range(samples):
            record = copy_of(recorded[position % len(recorded)], position)
            outcomes[record["outcome"]] += 1
            print(json.dumps(record), file=lines)
    header = json.loads((run / "run.json").read_text())
    result = header["results"][0]
    result["outcomes"] = {name: outcomes[name] for name in result["outcomes"]}
    (run / "run.json").write_text(json.dumps(header))


def copy_of(record: dict[str, Any], position: int) -> dict[str, Any]:
    """With texts and digests of its own, so that the copies have no more in common than a real run's records."""
    copy = record | {
        "id": f"q{position}",
        "nodeid": f"test_sums.py::test_sums[q{position}]",
        "position": position,
        "fingerprint": f"{position:012x}",
        "answer": f"{record['answer']} {position}",
        "expected": f"{record['expected']} {position}",
        "transcript": [turn | {"text": f"{turn['text']} {position}"} for turn in record["transcript"]],
        "timing": {name: seconds + position / 1e7 for name, seconds in record["timing"].items()},
    }
    if record["message"]:
        copy["message"] = f"expected {copy['expected']!r}, got {copy['answer']!r}"
    if "exchange" in record:
        copy["exchange"] = {name: f"{digest[:4]}{position:06x}" for name, digest in record["exchange"].items()}
    return copy


def measure(folder: Path, *arguments: str) -> None:
    title = " ".join(["mmeval", *arguments])
    process = subprocess.Popen([sys.executable, "-c", MMEVAL, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{title} failed"
    print(f"{title:<30}{usage.ru_maxrss * 1024 / 1e6:6.0f} MB{usage.ru_utime + usage.ru_stime:7.1f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the runs and their pages")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for agent in ("first", "second"):
            enlarge(record_small_run(folder, agent), options.samples)
        print(f"{options.samples:,} samples in each run")
        measure(folder, "report", "first")
        measure(folder, "compare", "first", "second")
        measure(folder, "report", "first", "second")


if __name__ == "__main__":
    main()
