"""Peak memory of a run on 1 GB of Parquet in 10 MB row groups. Needs Linux, and 2 GB of disk while it runs.

python benchmarks/parquet_memory.py
"""

import io
import os
import random
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

GROUPS, ROWS_A_GROUP, CLIP_BYTES = 100, 32, 320_000
BENCHMARK = """
from pytest_mmeval import benchmark

@benchmark("clips", data="clips.parquet", audio="audio")
async def test_clips(sample, model, score):
    score.expect_equal("right", (await model.ask(sample.audio)).text, sample["answer"])
"""
AGENT = "def ask(audio):\n    return 'yes'\n"
ARROW_ALONE = """
import pyarrow.parquet
for batch in pyarrow.parquet.ParquetFile("clips.parquet", pre_buffer=False).iter_batches(16):
    batch.to_pylist()
"""


def noise(seed: int) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 16_000, 0, "NONE", ""))
        writer.writeframes(random.Random(seed).randbytes(CLIP_BYTES))
    return file.getvalue()


def write_parquet(path: str) -> None:
    import pyarrow
    import pyarrow.parquet

    def group(first: int) -> pyarrow.Table:
        numbers = range(first, first + ROWS_A_GROUP)
        rows = [{"id": n, "answer": "yes", "audio": {"bytes": noise(n), "path": f"{n}.wav"}} for n in numbers]
        return pyarrow.Table.from_pylist(rows)

    with pyarrow.parquet.ParquetWriter(path, group(0).schema) as writer:
        for number in range(GROUPS):
            writer.write_table(group(number * ROWS_A_GROUP))


def measure(title: str, folder: str, *arguments: str) -> None:
    start = time.perf_counter()
    environment = os.environ | {"MMEVAL_CACHE": f"{folder}/cache"}
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{title} failed"
    print(f"{title:<28}{usage.ru_maxrss * 1024 / 1e6:5.0f} MB{time.perf_counter() - start:6.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child starts with its parent's peak.
        subprocess.run([sys.executable, __file__, f"{folder}/clips.parquet"], check=True)
        print(f"{Path(folder, 'clips.parquet').stat().st_size / 1e6:,.0f} MB, {GROUPS * ROWS_A_GROUP:,} clips")
        Path(folder, "test_clips.py").write_text(BENCHMARK)
        Path(folder, "agent.py").write_text(AGENT)
        measure("pyarrow alone", folder, "-c", ARROW_ALONE)
        for title in ("a run that fills the cache", "a run from the cache"):
            measure(title, folder, "-m", "pytest", "-q", "--model=py:agent:ask")


if __name__ == "__main__":
    write_parquet(sys.argv[1]) if sys.argv[1:] else main()
