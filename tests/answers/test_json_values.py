"""Taking JSON out of a reply."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval.answers.json_values import UnreadableJson, read_json

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3)
)
OBJECTS = st.dictionaries(st.text(), VALUES, min_size=1, max_size=3)
WRAPPINGS = ["%s", "```json\n%s\n```", "Here [1] it is [sic]:\r\n```\r\n%s\r\n```\r\nDone.", "It is %s, for {name}."]


@given(OBJECTS, st.sampled_from(WRAPPINGS), st.sampled_from([None, 2]))
def test_an_object_comes_out_of_a_fence_or_a_sentence(value, wrapping, indent):
    assert read_json(wrapping % json.dumps(value, indent=indent)) == value


@given(OBJECTS, st.data())
def test_no_part_of_an_object_that_was_cut_short_is_read(value, data):
    written = json.dumps(value)
    with pytest.raises(UnreadableJson):
        read_json("Here: " + written[: data.draw(st.integers(0, len(written) - 1))])


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("I cannot read it.", "holds no JSON"),
        ('{\'shop\': {"name": "A"}}', "not valid"),
        ('{shop: {"name": "A"}}', "not valid"),
        ('{"items": [{"price": 1},]}', "not valid"),
        ('{"shop": "A"}, "total": 3}', "not valid"),
        ('{"total": NaN}', "no number"),
        ('{"total": 1e999}', "no number"),
        ('{"total": 1, "total": 2}', "two values"),
        ('Either {"total": 1} or {"total": 2}', "several"),
        ('{"paid": 1, "paid": true}', "two values"),
        ('```json\n{"total": 1}\n```\nNo, it is {"total": 2}', "several"),
        ('First {"total": 1}. No: {"total": ', "not valid"),
        ("[" * 5000 + "]" * 5000, "too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_nothing_is_repaired_or_picked(text, why):
    with pytest.raises(UnreadableJson, match=why):
        read_json(text)


def test_the_fenced_value_is_the_answer():
    assert read_json('In the form {"total": 0}:\n```json\n{"total": 3}\n```\nNo items, so not {}.') == {"total": 3}
