"""Times the diarization error rate beside pyannote.metrics, on the same files and in one run.

pip install pyannote.metrics
python benchmarks/diarization.py reference.rttm output.rttm scored.uem

Each side reads the three files, and scores every recording, in a process of its own. "Scoring" is that work alone.
"Whole" adds starting Python and the imports, and for us all of pytest, the intervals and the run folder.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OURS = """
import sys, time
import numpy, scipy.optimize, scipy.sparse
from pytest_mmeval import Score, read_recordings

start = time.perf_counter()
reference, output, uem = map(read_recordings, sys.argv[1:4])
errors = speech = 0
for name in reference:
    score = Score({})
    score.diarization(output[name], reference[name], collar=float(sys.argv[4]), uem=uem[name])
    *wrong, total = score.sheet().measures["der"]["counts"]
    errors, speech = errors + sum(wrong), speech + total
print(errors / speech, time.perf_counter() - start)
"""
THEIRS = """
import sys, time
from pyannote.database.util import load_rttm, load_uem
from pyannote.metrics.diarization import DiarizationErrorRate

start = time.perf_counter()
reference, output, uem = load_rttm(sys.argv[1]), load_rttm(sys.argv[2]), load_uem(sys.argv[3])
# Its collar is the width of both sides together.
metric = DiarizationErrorRate(collar=2 * float(sys.argv[4]))
for name in reference:
    metric(reference[name], output[name], uem=uem[name])
print(abs(metric), time.perf_counter() - start)
"""
ONLY_OUR_PLUGIN = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "xdist.plugin,pytest_mmeval.plugin.entry"}


def timed(args: list[str], folder: str) -> tuple[str, float]:
    """What Python printed, and the seconds that it ran."""
    start, env = time.perf_counter(), os.environ | ONLY_OUR_PLUGIN
    done = subprocess.run([sys.executable, *args], cwd=folder, env=env, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout, time.perf_counter() - start


def one_round(files: list[str], collar: float) -> list[float]:
    """The DER, and then the seconds of our scoring, of theirs, of our whole run and of theirs."""
    reference, output, uem = files
    suite = ["--suite=meetings", f"--data={reference}", f"--model=file:{output}", f"--set=uem={uem}", "--out=run"]
    with tempfile.TemporaryDirectory() as folder:
        ours, _ = timed(["-c", OURS, *files, str(collar)], folder)
        theirs, their_whole = timed(["-c", THEIRS, *files, str(collar)], folder)
        _, our_whole = timed(["-m", "pytest", "-qq", *suite, f"--set=collar={collar}"], folder)
        der = json.loads(Path(folder, "run/run.json").read_text())["results"][0]["metrics"]["der"]["mean"]
    (our_der, our_scoring), (their_der, their_scoring) = (map(float, each.split()) for each in (ours, theirs))
    if max(abs(der - their_der), abs(our_der - their_der)) > 1e-6:
        sys.exit(f"The figures differ: {der} and {our_der} here, and {their_der} by pyannote.metrics")
    return [der, our_scoring, their_scoring, our_whole, their_whole]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs=3, type=Path, metavar="FILE")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    files = [str(path.absolute()) for path in options.files]
    print("| Collar | DER | Timed | pytest-mmeval | pyannote.metrics | Ratio |\n|---|---|---|---|---|---|")
    for collar in (0, 0.25):
        rounds = [one_round(files, collar) for _ in range(options.rounds)]
        der, *seconds = map(statistics.median, zip(*rounds, strict=True))
        for name, (ours, theirs) in {"Scoring": seconds[:2], "Whole": seconds[2:]}.items():
            print(f"| {collar:g} s | {der:.3%} | {name} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
