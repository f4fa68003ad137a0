"""Reading prose into claims. The sentences beside this file are model-written and model-labelled."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suites.meld import vocabulary
from suites.meld.claims import CONTRADICTION, DIMENSIONS, LEVELS, Claim, describe
from suites.meld.reader import read_claims
from suites.meld.rows import labels_of

HERE = Path(__file__).parent
NAMES = dict(zip(["p", "pv", "pr", "v", "vv", "r"], DIMENSIONS, strict=True))
SIGNS = dict(zip("-=+!", [*LEVELS, CONTRADICTION], strict=True))
NOUNS = {
    "pitch": ["pitch", "register", "vocal pitch"],
    "pitch_variation": ["pitch variation", "variation in pitch", "pitch variability"],
    "pitch_range": ["pitch range", "range of pitch"],
    "volume": ["volume", "loudness", "intensity"],
    "volume_variation": ["volume variation", "fluctuation in loudness", "dynamic range"],
    "rate": ["pace", "speaking rate", "tempo"],
}
ADJECTIVES = {"low": ["low", "reduced"], "medium": ["moderate", "medium", "typical"], "high": ["high", "elevated"]}
WORD_LISTS = [
    vocabulary.FILLERS,
    vocabulary.SLIGHT,
    *vocabulary.GRAMMAR.values(),
    *vocabulary.NOUNS.values(),
    *vocabulary.DEGREES.values(),
    *(words for _, *lists in vocabulary.QUALITIES for words in lists if words),
]
levels = st.dictionaries(st.sampled_from(DIMENSIONS), st.sampled_from(LEVELS))


def labelled(codes):
    return {NAMES[code.rstrip("-=+!~")]: Claim(SIGNS[code.rstrip("~")[-1]], "~" in code) for code in codes.split()}


@pytest.mark.parametrize("file", ["sentences.txt", "mixed_sentences.txt"])
def test_free_sentences_are_read_as_labelled(file):
    lines = [line for line in (HERE / file).read_text("utf-8").splitlines() if line and not line.startswith("#")]
    cases = {sentence: labelled(codes) for sentence, codes in (line.split(" |") for line in lines)}
    assert {sentence: read_claims(sentence) for sentence in cases} == cases


def test_tricky_sentences_are_read_as_labelled():
    for case in map(json.loads, (HERE / "tricky_sentences.jsonl").read_text("utf-8").splitlines()):
        expected = {name: Claim(level, name in case.get("hedged", ())) for name, level in case["claims"].items()}
        assert read_claims(case["sentence"]) == expected, case["sentence"]


def test_the_datasets_own_sentences_are_read_right(reference):
    with open(reference / "meld/validation.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    read = {sentence: read_claims(sentence) for sentence in {row["impression"] for row in rows}}
    stated = [(row, name, level) for row in rows for name, level in labels_of(row).items() if name != "pitch_range"]

    assert len(stated) == 5492
    for row, name, level in stated:
        # The template says "likely" of low and high, and nothing of the extremes.
        claim = read[row["impression"]][name]
        assert claim.level == level, (name, row["impression"])
        assert name != "volume" or claim.hedged == (row["avg_intensity_category"] in ("low", "high"))
    assert not any("pitch_range" in claims for claims in read.values())


@given(levels)
def test_what_the_oracle_says_is_read_back(stated):
    assert read_claims(describe(stated)) == {name: Claim(level) for name, level in stated.items()}


@given(levels, st.randoms(use_true_random=True))
def test_clauses_mean_the_same_in_any_order_wording_and_case(stated, random):
    claims = {name: Claim(level, random.random() < 0.3) for name, level in stated.items()}
    for _ in range(3):
        clauses = []
        for name, (level, hedged) in random.sample(list(claims.items()), len(claims)):
            hedge = random.choice(["slightly ", "fairly ", "likely "] if hedged else ["", "very "])
            quality, noun = hedge + random.choice(ADJECTIVES[level]), random.choice(NOUNS[name])
            form = random.choice(["{q} {n}", "a {q} {n}", "the {n} is {q}", "{n}: {q}", "a {n} that is {q}"])
            clauses.append(form.format(q=quality, n=noun) + random.choice([", ", " and ", ", but ", "; ", ", with "]))
        sentence = random.choice([str.upper, str.lower])("".join(clauses))
        assert read_claims(sentence) == claims, sentence


@given(
    st.lists(st.sampled_from(WORD_LISTS).flatmap(lambda words: st.sampled_from(words.split())) | st.text(max_size=4))
)
def test_any_text_gives_only_known_claims(words):
    for name, claim in read_claims(" ".join(words)).items():
        assert name in DIMENSIONS
        assert claim.level in SIGNS.values()


def test_no_word_has_two_meanings():
    words = [word for listed in WORD_LISTS for word in listed.split()]
    assert [word for word in set(words) if words.count(word) > 1] == []


def test_a_new_line_parts_a_list_but_not_a_wrapped_sentence():
    expected = {"pitch": Claim("high"), "volume": Claim("low")}
    for text in [
        "A high\npitch and a low\nvolume.",
        "- Pitch: high\n- Volume: low",
        "Not monotone\n- high pitch\n- quiet",
    ]:
        assert read_claims(text) == expected, text
