"""Measures how much of `first_token` is ours, at several numbers of calls in flight.

    python benchmarks/speed/streaming.py [--in-flight 16 64…]

The server says in its first token how long it kept the request. The rest of `first_token` counts as ours: sending the
clip, opening a connection, and every wait for the loop that reads the network.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from run import OURS_ENV, PYTEST, serving, write_workload

BENCHMARK = """
from pytest_mmeval import benchmark

@benchmark("streamed", audio="audio_id")
async def test_streamed(sample, model, score):
    reply = await model.ask(sample.audio, sample["question"])
    score.record("ours", reply.first_token - float(reply.text.split()[0]))
"""


def own_shares(folder: Path, origin: str, in_flight: int) -> list[float]:
    """In milliseconds."""
    (folder / "test_streamed.py").write_text(BENCHMARK)
    out = Path(tempfile.mkdtemp(dir=folder), "run")
    options = [f"--model=m@{origin}/streamed/v1", "--stream", f"--concurrency={in_flight}", f"--out={out}"]
    command = [*PYTEST, "test_streamed.py", "--data=1000.jsonl", *options]
    subprocess.run(command, cwd=folder, env=os.environ | OURS_ENV, stdout=subprocess.DEVNULL, check=True)
    return [1000 * json.loads(line)["scores"]["ours"] for line in (out / "samples.jsonl").read_text().splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--in-flight", type=int, nargs="+", default=[16, 64, 128, 256, 512])
    options = parser.parse_args()
    with serving() as origin, tempfile.TemporaryDirectory() as folder:
        write_workload(Path(folder))
        for in_flight in options.in_flight:
            shares = own_shares(Path(folder), origin, in_flight)
            median, p95 = statistics.median(shares), statistics.quantiles(shares, n=20)[-1]
            print(f"{in_flight:4} in flight   median {median:6.1f} ms   p95 {p95:6.1f} ms   most {max(shares):6.1f} ms")


if __name__ == "__main__":
    main()
