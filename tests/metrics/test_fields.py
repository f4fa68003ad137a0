"""`score.fields` and `score.anls` on one sample."""

import datetime
import itertools
import json
import random
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import SampleError, Score
from pytest_mmeval.metrics import field_matching

SINGLES = st.sampled_from(["a", "b", 1, 2, None])
VALUES = st.recursive(
    SINGLES,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("xy"), inner, max_size=2),
    max_leaves=8,
)
ITEMS = st.lists(st.fixed_dictionaries({"x": SINGLES, "y": VALUES}) | VALUES, max_size=4)


def scored(answer, expected):
    score = Score({})
    score.fields(answer, expected)
    return score.sheet()


def counts(answer, expected):
    """Right, given and expected."""
    return scored(answer, expected).measures["fields"]["counts"][:3]


def most_right(answer, expected):
    """By trying every order."""
    if isinstance(answer, dict) and isinstance(expected, dict):
        return sum(most_right(answer[key], expected[key]) for key in answer.keys() & expected.keys())
    if isinstance(answer, list) and isinstance(expected, list):
        orders = itertools.permutations(answer + [None] * (len(expected) - len(answer)))
        return max(sum(map(most_right, order, expected)) for order in orders)
    return int(answer is not None and answer == expected)


def shuffled(value, rng):
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    return [shuffled(each, rng) for each in rng.sample(value, len(value))] if isinstance(value, list) else value


@given(ITEMS, ITEMS, st.integers(0, 99))
def test_the_pairing_is_the_best_and_no_order_changes_any_field(answer, expected, seed):
    rng, sheet = random.Random(seed), scored(answer, expected)
    assert sheet.measures["fields"]["counts"][0] == most_right(answer, expected)
    assert scored(shuffled(answer, rng), shuffled(expected, rng)).measures == sheet.measures
    assert scored(shuffled(expected, rng), expected).values["exact"] == 1


@pytest.mark.parametrize(
    ("value", "expected", "is_equal"),
    [
        (" Corner\n cafe ", "CORNER CAFE", True),
        ("Straße", "STRASSE", True),
        ("cafe\u0301", "café", True),
        (193, "193.00", True),
        (0.00001, "0.000010", True),
        (-0.0, "0", True),
        ("8.2", Decimal("8.20"), True),
        ("2020-01-02", datetime.date(2020, 1, 2), True),
        (True, "TRUE", True),
        (True, 1, False),
        (100, 1, False),
        (8.2, "$8.20", False),
        (1200, "1,200", False),
        ("cornercafe", "corner cafe", False),
        ("1" * 40, "1" * 39 + "2", False),
        ([8], 8, False),
    ],
)
def test_which_values_are_equal(value, expected, is_equal):
    assert counts({"a": value}, {"a": expected}) == (is_equal, 1, 1)


def test_absent_values_count_on_neither_side():
    expected = {"a": 0, "b": False, "c": None, "d": {"e": None}, "f": float("nan"), "g": [None]}
    assert counts({"a": 0, "b": False, "c": " ", "h": []}, expected) == (2, 2, 2)


def test_a_price_stays_with_its_item():
    expected = {"items": [{"name": "tea", "size": "s", "price": 2}, {"name": "bun", "size": "l", "price": 3}]}
    answer = {"items": [{"name": "bun", "size": "l", "price": 2}, {"name": "tea", "size": "s", "price": 3}]}
    parts = scored(answer, expected).measures["fields"]["parts"]
    assert {name: each[0] for name, each in parts.items()} == {"items.name": 2, "items.size": 2, "items.price": 0}


@pytest.mark.parametrize("answer", [None, "text", 8])
@pytest.mark.parametrize("expected", [{"a": 1}, {}, {"a": None}])
def test_no_answer_is_never_exact(answer, expected):
    sheet = scored(answer, expected)
    assert (sheet.values["exact"], sheet.values["field_f1"], len(sheet.misses)) == (0, 0, 1)


@pytest.mark.parametrize("write", [json.dumps, repr])
def test_the_truth_may_be_text(write):
    assert counts({"a": [1, True]}, write({"a": [True, 1], "b": None})) == (2, 2, 2)


@pytest.mark.parametrize("expected", [None, "", "total: 8", '{"a": 1', '{"a": 1, "a": 2}', 8])
def test_a_truth_that_cannot_be_read_is_an_error(expected):
    with pytest.raises(SampleError, match="cannot use the expected answer"):
        scored({"a": 1}, expected)


def test_long_lists_are_paired_in_the_best_way():
    expected = [{"name": f"n{number}", "price": number} for number in range(600)]
    answer = [{**each, "price": -1} for each in reversed(expected)]
    sheet = scored(answer, expected)
    assert (sheet.measures["fields"]["counts"][:3], sheet.doubts) == ((600, 1200, 1200), {})
    assert len(sheet.details["side_by_side"]) == 201


@pytest.mark.parametrize("limit", ["MOST_PAIRS", "MOST_STEPS"])
def test_a_search_that_is_given_up_raises_a_doubt(monkeypatch, limit):
    monkeypatch.setattr(field_matching, limit, 3)
    sheet = scored([{"a": 1, "b": 0}, {"a": 2, "b": 0}], [{"a": 2, "b": 1}, {"a": 1, "b": 1}])
    assert "too long" in sheet.doubts["benchmark"]


@pytest.mark.parametrize(
    ("text", "answers", "similarity"),
    [
        ("  FIRE\ndrill ", ["x", "Fire drill"], 1),
        ("abxy", "abcd", 0.5),
        ("axyz", "abcd", 0),
        ("axyz" + " " * 99, "abcd", 0),
        ("axyz", "abcd" + " " * 99, 0),
        ("ßßß", "abc", 0),
        ("", "a        b", 0),
        ("45", 45, 1),
        ("b", '["a", "b"]', 1),
    ],
)
def test_anls(text, answers, similarity):
    score = Score({})
    assert score.anls(text, answers) == score.sheet().values["anls"] == similarity
    assert bool(score.sheet().misses) == (similarity < 1)


@pytest.mark.parametrize("answers", [None, "", [], [" ", None], float("nan")])
def test_anls_needs_an_answer(answers):
    with pytest.raises(SampleError, match="needs an answer"):
        Score({}).anls("", answers)


def test_a_list_as_numpy_prints_it_keeps_its_items_apart():
    cell = "['Paris' 'Paris, France'\n \"l'Ile\"]"
    assert Score({}).anls("Paris", cell) == 1
    assert Score({}).fields(["l'Ile", "Paris", "Paris, France"], cell)
