"""Times a word error rate with intervals and --against, beside a plain accuracy benchmark on the same rows.

python benchmarks/whole_set.py ami.jsonl

The file has the columns `id`, `text` and `reply`.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PLAIN = """
from pytest_mmeval import benchmark

@benchmark("plain", answer="text")
async def test_plain(sample, model, score):
    reply = await model.ask("Transcribe.")
    score.expect_equal("accuracy", reply.text, sample["text"])
"""
# Other plugins add the same time to both sides, which would flatter the ratio.
ONLY_OUR_PLUGIN = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "xdist.plugin,pytest_mmeval.plugin.entry"}
CASES = {
    "accuracy": ["test_plain.py"],
    "wer": ["--suite=asr", "--set=normalize=none"],
    "wer, normalising": ["--suite=asr"],
}


def measure(args: list[str], folder: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of one pytest run."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "pytest", "-qq", *args]
    process = subprocess.Popen(command, cwd=folder, env=os.environ | ONLY_OUR_PLUGIN, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"pytest {' '.join(args)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    common = [f"--data={options.file.resolve()}", f"--model=file:{options.file.resolve()}"]
    found: dict[str, list[tuple[float, float]]] = {name: [] for name in CASES}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_plain.py").write_text(PLAIN)
        compared = {name: [*args, f"--against={name}"] for name, args in CASES.items() if name != "accuracy"}
        for name in compared:
            measure([*CASES[name], *common, f"--name={name}"], folder)
        for _ in range(options.rounds):
            for name, args in (CASES | compared).items():
                found[name].append(measure([*args, *common], folder))
    medians = {name: statistics.median(seconds for seconds, _ in runs) for name, runs in found.items()}
    for name, runs in found.items():
        ratio, peak = medians[name] / medians["accuracy"], max(megabytes for _, megabytes in runs)
        print(f"{name:<18}{medians[name]:6.1f} s{ratio:6.2f}×{peak:6.0f} MB")


if __name__ == "__main__":
    main()
