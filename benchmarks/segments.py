"""Times the radio suite on 10,000 segments a side, and on a three-hour recording. Needs Linux or macOS.

python benchmarks/segments.py
"""

import dataclasses
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import scipy.sparse.csgraph  # noqa: F401  (so that no case pays for the import)
import soundfile

from pytest_mmeval import Segment, match_segments

SIZE = 10_000
MORNING = Path(__file__).parents[1] / "fixtures/radio/morning.ogg"
chance = random.Random(0)


def jittered(truth: list[Segment], spread: float) -> list[Segment]:
    found = []
    for each in truth:
        start, end = sorted(round(abs(time + chance.gauss(0, spread)), 3) for time in (each.start, each.end))
        found.append(Segment(start, end, each.label, end))
    return found


def cases() -> Iterator[tuple[str, list[Segment], list[Segment]]]:
    cuts = itertools.accumulate((chance.randint(5, 60) for _ in range(SIZE)), initial=0)
    truth = [Segment(start, end, f"show {start % 20}") for start, end in itertools.pairwise(cuts)]
    yield "back to back", truth, jittered(truth, 4)
    yield "two detections for each", truth, jittered(truth[: SIZE // 2] * 2, 4)
    truth = [Segment(at, at + 3) for at in range(SIZE)]
    yield "one chain of rivals", truth, [Segment(at + 1, at + 4) for at in range(SIZE)]
    truth = [Segment(at, at + chance.uniform(20, 60)) for at in range(SIZE)]
    yield "forty deep", truth, jittered(truth, 4)


def time_matcher(name: str, truth: list[Segment], found: list[Segment]) -> None:
    start = time.process_time()
    matches = match_segments(truth, found)
    seconds = time.process_time() - start
    tracemalloc.start()
    match_segments(truth, found)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"matcher, {name}: {len(matches):,} matches in {seconds:.2f} s of CPU, {peak / 1e6:.0f} MB allocated")


def time_pytest(name: str, folder: Path, *args: str) -> None:
    command = [sys.executable, "-m", "pytest", "--suite=radio", "-m", "agnostic", *args]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"pytest, {name}: {used.ru_utime + used.ru_stime:.2f} s of CPU, {peak / 1e6:.0f} MB at most")


def write_segments(path: Path, segments: list[Segment]) -> None:
    path.write_text(json.dumps([dataclasses.asdict(each) for each in segments], indent=1))


def write_long_show(path: Path) -> None:
    sound, rate = soundfile.read(MORNING, dtype="int16")
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        while file.frames < 3 * 3600 * rate:
            file.write(sound)
    write_segments(path.with_suffix(".json"), [Segment(0, 3 * 3600)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _, truth, found = next(cases())
        for size in (10, SIZE):
            write_segments(folder / "truth.json", truth[:size])
            write_segments(folder / "found.json", found[:size])
            time_pytest(f"{size:,} a side", folder, "--data=truth.json", "--model=file:found.json")
        write_long_show(folder / "long.wav")
        time_pytest("the baseline on three hours", folder, "--data=long.json", "--model=baseline")
    for case in cases():
        time_matcher(*case)
