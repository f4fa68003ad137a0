"""The scoring rules, and the floor."""

import csv
import itertools
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suites.meld import rewards
from suites.meld.claims import DIMENSIONS, LEVELS, Claim
from suites.meld.reader import read_claims
from suites.meld.rows import scorable_labels

EVERY_LEVEL = [
    "Low, medium and high pitch, pitch variation, pitch range, volume, volume variation and rate.",
    "A deep, mid, shrill voice, soft and loud, slow and fast, monotone and melodic, with a narrow and wide range.",
    "The pitch, volume and pace are likely low, or somewhat moderate, or slightly high.",
    " ".join(f"slightly {level} {name}," for name in DIMENSIONS for level in LEVELS),
]


@pytest.mark.parametrize(
    ("claim", "points"),
    [
        (None, (0, 0, 0)),
        (Claim("low"), (1, 0, 0)),
        (Claim("medium"), (0, 1, 0)),
        (Claim("high"), (0, 0, 1)),
        (Claim("low", hedged=True), (1, 0.5, 0)),
        (Claim("medium", hedged=True), (0, 1.1, 0)),
        (Claim("high", hedged=True), (0, 0.5, 1)),
        (Claim("contradiction"), (-0.5, -0.5, -0.5)),
    ],
)
def test_points_against_each_label(claim, points):
    assert tuple(rewards.points(claim, label) for label in LEVELS) == points


def test_the_mean_is_over_the_labelled_dimensions_and_held_to_its_range():
    labels = {"pitch": "medium", "rate": "low"}
    sentences = ["A fairly moderate pitch, slow.", "A fairly moderate pitch, loud.", "Fast and slow."]
    assert [rewards.impression_reward(read_claims(each), labels) for each in sentences] == [1, 0.55, 0]


@pytest.mark.parametrize(
    ("reply", "impression", "one_sentence", "well_formed"),
    [
        ("<impression>Loud.</impression>", "Loud.", True, True),
        ("\n<impression>\nLoud\n</impression>\n", "Loud", True, True),
        ("<impression>Fast, e.g. 5.5 or .5 a second...</impression>", "Fast, e.g. 5.5 or .5 a second...", True, True),
        ("<impression>Loud. Fast!</impression>", "Loud. Fast!", False, True),
        ("<impression>At 5. Fast.</impression>", "At 5. Fast.", False, True),
        ("<impression>Loud.Fast.</impression>", "Loud.Fast.", False, True),
        ("Sure. Here. <impression>Loud.</impression>", "Loud.", True, False),
        ("<impression>Soft.</impression><impression>Loud.</impression>", "Loud.", True, False),
        ("<impression>Loud.", "Loud.", True, False),
        ("<impression> </impression>", "", False, False),
        ("", "", False, False),
    ],
)
def test_the_form_of_a_reply(reply, impression, one_sentence, well_formed):
    assert rewards.impression_in(reply) == impression
    assert rewards.is_one_sentence(impression) == one_sentence
    assert rewards.is_well_formed(reply) == well_formed


def mean_reward(claims, rows):
    return fmean(rewards.impression_reward(claims, labels) for labels in rows)


@settings(max_examples=15)
@given(st.lists(st.dictionaries(st.sampled_from(DIMENSIONS[:3]), st.sampled_from(LEVELS), min_size=1), min_size=1))
def test_no_constant_answer_beats_the_floor(rows):
    options = [None, *(Claim(level, hedged) for level in LEVELS for hedged in (False, True))]
    answers = (dict(zip(DIMENSIONS, claims, strict=False)) for claims in itertools.product(options, repeat=3))
    best = max(mean_reward(answer, rows) for answer in answers)
    assert mean_reward(rewards.best_constant(rows), rows) == pytest.approx(best)


def test_the_floor_on_the_real_labels_and_naming_every_level(reference):
    with open(reference / "meld/validation.csv", encoding="utf-8") as file:
        rows = scorable_labels(csv.DictReader(file))

    assert mean_reward(rewards.best_constant(rows), rows) == pytest.approx(0.533, abs=0.0005)
    assert mean_reward(dict.fromkeys(DIMENSIONS, Claim("medium", True)), rows) == pytest.approx(0.519, abs=0.0005)
    assert [mean_reward(read_claims(sentence), rows) for sentence in EVERY_LEVEL] == [0] * len(EVERY_LEVEL)
