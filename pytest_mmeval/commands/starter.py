"""`mmeval init`."""

import argparse
import itertools
import math
import os
import shlex
import struct
from pathlib import Path
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.audio.pcm import as_wav
from pytest_mmeval.text import listing

from .common import print_lines

_TEST_FILE = "test_tones.py"
_TEST = '''\
"""Does the pitch rise or fall? Put your own clips and questions in tones.csv."""

from pytest_mmeval import Choices, Metric, benchmark


def guess(sample):
    """What --model=baseline replies. It is never shown the answer."""
    return sample.random().choice(Choices(sample["options"]).options)


@benchmark(
    "tones",
    data="tones.csv",
    audio="clip",
    tags=["register", "length"],
    metrics={"accuracy": Metric(), "chance": Metric(chance_of="accuracy")},
    baseline=guess,
)
async def test_tones(sample, model, score):
    choices = Choices(sample["options"], answer=sample["answer"])
    reply = await model.ask(sample.audio, choices.prompt(sample["question"]))
    score.expect_equal("accuracy", choices.pick(reply.text), choices.answer)
    score.record("chance", choices.chance)
'''
_RATE = 16_000
# By how many octaves the pitch moves.
_ANSWERS = {"It rises": 1, "It falls": -1, "It stays the same": 0}
_HERTZ = {"low": 220, "high": 880}
_SECONDS = {"short": 0.5, "long": 1.5}


def register(commands: Any) -> None:
    init = commands.add_parser("init", help="write a small working benchmark with its data")
    init.add_argument("folder", metavar="DIR", nargs="?", type=Path, default=Path(), help="default: this folder")
    init.set_defaults(run=write_starter)


def write_starter(options: argparse.Namespace) -> int:
    folder: Path = options.folder
    files = {folder / name: content for name, content in _files().items()}
    taken = [path for path in files if os.path.lexists(path)]
    taken += [path for path in {each.parent for each in files} if os.path.lexists(path) and not path.is_dir()]
    if taken:
        raise SetupError(f"nothing was written, so as not to overwrite {listing(taken, 3)}. Try: mmeval init NEW_DIR")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    pytest = shlex.join(["pytest", str(folder / _TEST_FILE)])
    lines = [
        f"wrote {folder / _TEST_FILE}, {folder / 'tones.csv'} and {len(files) - 2} clips in {folder / 'tones'}",
        "",
        "Check the benchmark, guess at it, and then ask a model and see what it said:",
        f"  {pytest} --model=oracle",
        f"  {pytest} --model=baseline",
        f"  {pytest} --model=gpt-audio-1.5 --html-report=report.html",
    ]
    print_lines((line, "") for line in lines)
    return 0


def _files() -> dict[str, bytes]:
    rows, clips = ["id,clip,question,options,answer,register,length"], {}
    for number, (register, length, answer) in enumerate(itertools.product(_HERTZ, _SECONDS, _ANSWERS), 1):
        id, question = f"tone-{number:02}", "What does the pitch of the tone do?"
        clips[f"tones/{id}.wav"] = _glide(_HERTZ[register], _ANSWERS[answer], _SECONDS[length])
        rows.append(",".join([id, f"tones/{id}.wav", question, "|".join(_ANSWERS), answer, register, length]))
    return {_TEST_FILE: _TEST.encode(), "tones.csv": "".join(f"{row}\n" for row in rows).encode(), **clips}


def _glide(hertz: float, octaves: float, seconds: float) -> bytes:
    """A WAV of a tone that passes this pitch halfway. It fades in and out, so as not to click."""
    size = round(seconds * _RATE)
    steps = (math.tau * hertz * 2 ** (octaves * (at / size - 0.5)) / _RATE for at in range(size))
    samples = [
        round(10_000 * min(1, min(at, size - at) / 400) * math.sin(phase))
        for at, phase in enumerate(itertools.accumulate(steps))
    ]
    return as_wav(struct.pack(f"={size}h", *samples), _RATE)
