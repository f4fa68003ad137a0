"""Reading prose into claims."""

import csv
import itertools
import json
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from suites.meld import vocabulary
from suites.meld.claims import CONTRADICTION, DIMENSIONS, LEVELS, Claim, describe
from suites.meld.reader import read_claims
from suites.meld.rows import labels_of

HERE = Path(__file__).parent
NAMES = dict(zip(["p", "pv", "pr", "v", "vv", "r"], DIMENSIONS, strict=True))
SIGNS = dict(zip("-=+!", [*LEVELS, CONTRADICTION], strict=True))


def labelled(codes):
    return {NAMES[code.rstrip("-=+!~")]: Claim(SIGNS[code.rstrip("~")[-1]], "~" in code) for code in codes.split()}


def test_free_sentences_are_read_as_labelled():
    lines = [line for line in (HERE / "sentences.txt").read_text("utf-8").splitlines() if line and line[0] != "#"]
    cases = {sentence: labelled(codes) for sentence, codes in (line.split(" |") for line in lines)}
    assert {sentence: read_claims(sentence) for sentence in cases} == cases
