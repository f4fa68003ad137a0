"""Times `--model=hf:` beside a batched `transformers` loop, as one would write it by hand, on the same clips.

python benchmarks/checkpoint.py [--data clips.jsonl] [--clips 128] [--rounds 5]

Both are whole processes, from start to exit, with the same checkpoint, batch size and greedy decoding. The loop only
transcribes; pytest also scores, and writes its run folder. The data has the columns `audio` and `text`. Its clips are
used in turn, each with another pause after it, until there are enough.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy
import soundfile

from pytest_mmeval import Audio

SAMPLE = Path(__file__).parents[1] / "fixtures/asr/clips.jsonl"
RATE = 16_000
LOOP = """
import json, sys
import soundfile, torch
from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor

name, size = sys.argv[1], int(sys.argv[2])
device = "cuda" if torch.cuda.is_available() else "cpu"
processor = AutoProcessor.from_pretrained(name)
model = AutoModelForSpeechSeq2Seq.from_pretrained(name, dtype="float32").to(device)
rows, texts = [json.loads(line) for line in open("clips.jsonl")], {}
for start in range(0, len(rows), size):
    batch = rows[start : start + size]
    sounds = [soundfile.read(row["audio"], dtype="float32")[0] for row in batch]
    inputs = processor(sounds, sampling_rate=16000, return_tensors="pt").to(device)
    with torch.inference_mode():
        tokens = model.generate(**inputs, language="en", task="transcribe", do_sample=False, num_beams=1)
    for row, text in zip(batch, processor.batch_decode(tokens, skip_special_tokens=True)):
        texts[row["id"]] = text.strip()
json.dump(texts, open("texts.json", "w"))
"""
# Other plugins would add their own time to ours.
ONLY_OUR_PLUGIN = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "xdist.plugin,pytest_mmeval.plugin.entry"}


def write_clips(data: Path, number: int, folder: Path) -> float:
    """Returns their seconds."""
    sources = [json.loads(line) for line in data.read_text("utf-8").splitlines()]
    lines, samples = [], 0
    for index in range(number):
        turn, place = divmod(index, len(sources))
        sound = numpy.pad(Audio(data.parent / sources[place]["audio"]).samples(RATE), (0, turn * RATE // 100))
        soundfile.write(folder / f"{index}.wav", sound, RATE)
        lines.append(json.dumps({"id": f"clip{index}", "audio": f"{index}.wav", "text": sources[place]["text"]}))
        samples += len(sound)
    (folder / "clips.jsonl").write_text("\n".join(lines) + "\n")
    return samples / RATE


def measure(arguments: list[str], folder: Path) -> tuple[float, float]:
    """The seconds on the wall clock, and those of the CPU."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=os.environ | ONLY_OUR_PLUGIN, capture_output=True, text=True
    )
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def our_transcripts(run: Path) -> dict[str, str]:
    records = map(json.loads, (run / "samples.jsonl").read_text("utf-8").splitlines())
    return {record["id"]: record["transcript"][-1]["text"] for record in records}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=SAMPLE)
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--clips", type=int, default=128)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        by_hand = ["-c", LOOP, options.model, str(options.batch)]
        ours = ["-m", "pytest", "-q", "--suite=asr", "--data=clips.jsonl", f"--model=hf:{options.model}"]
        ours += [f"--concurrency={options.batch}", "--param=dtype=float32"]
        # The first run downloads the model, and brings it and the libraries into memory.
        write_clips(options.data, 1, folder)
        measure(ours, folder)
        seconds = write_clips(options.data, options.clips, folder)
        print(f"{options.model}: {options.clips} clips, {seconds:,.0f} s of speech, in batches of {options.batch}")

        ratios = []
        for number in range(options.rounds):
            sides = [("loop", by_hand), ("hf:", [*ours, f"--out=run{number}"])]
            # Each goes first in turn, so that a drift in the machine's speed favours neither.
            times = {name: measure(arguments, folder) for name, arguments in sides[:: -1 if number % 2 else 1]}
            expected, found = json.loads((folder / "texts.json").read_text()), our_transcripts(folder / f"run{number}")
            if differing := [name for name in expected if found.get(name) != expected[name]]:
                sys.exit(f"The transcripts differ: {', '.join(differing)}")
            ratios.append(times["hf:"][0] / times["loop"][0])
            shown = ", ".join(f"{name} {times[name][0]:.1f} s ({times[name][1]:.1f} s of CPU)" for name, _ in sides)
            print(f"round {number + 1}: {shown}: {ratios[-1]:.2f}×", flush=True)
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"hf: takes {statistics.median(ratios):.2f}× the loop's time (the median; {spread}). Same transcripts.")


if __name__ == "__main__":
    main()
