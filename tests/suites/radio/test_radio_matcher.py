import math
import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import Segment, match_segments

# Tenths of a second, so that many pairs sit on the threshold, where floating point errs.
SPANS = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 8), st.sampled_from("aab")), max_size=6)


def segments(spans):
    return [Segment(start / 10, (start + length) / 10, label) for start, length, label in spans]


def exact_iou(one, other):
    ends = one[0] + one[1], other[0] + other[1]
    union = max(ends) - min(one[0], other[0])
    return Fraction(max(0, min(ends) - max(one[0], other[0])), union) if union else 1


def brute_force(gains, rows, row=0, taken=frozenset()):
    """The best count and total gain over every one-to-one choice of these pairs."""
    if row == rows:
        return 0, 0
    options = [brute_force(gains, rows, row + 1, taken)]
    for (own, column), gain in gains.items():
        if own == row and column not in taken:
            count, total = brute_force(gains, rows, row + 1, taken | {column})
            options.append((count + 1, total + gain))
    return max(options)


def assert_is_best(pairs, gains, rows):
    assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == len(pairs)
    assert (len(pairs), sum(gains[pair] for pair in pairs)) == brute_force(gains, rows)


@given(SPANS, SPANS)
def test_overlap_matching_agrees_with_brute_force(truth, found):
    for tenths, key in ((0, None), (1, str), (3, None), (5, None), (5, str), (10, None)):
        gains = {
            (row, column): iou
            for row, one in enumerate(truth)
            for column, other in enumerate(found)
            if (iou := exact_iou(one, other)) and iou >= Fraction(tenths, 10) and (not key or one[2] == other[2])
        }
        assert_is_best(match_segments(segments(truth), segments(found), iou=tenths / 10, key=key), gains, len(truth))


@given(SPANS, SPANS, st.integers(0, 4))
def test_onset_matching_agrees_with_brute_force(truth, found, tolerance):
    gains = {
        (row, column): -abs(one[0] - other[0])
        for row, one in enumerate(truth)
        for column, other in enumerate(found)
        if abs(one[0] - other[0]) <= tolerance
    }
    assert_is_best(match_segments(segments(truth), segments(found), onset=tolerance / 10), gains, len(truth))


def test_one_more_match_outweighs_any_overlap():
    truth = [Segment(at, at + 3) for at in range(2000)]
    found = [Segment(at + 1, at + 4) for at in range(2000)]
    assert match_segments(truth, found) == [(at, at) for at in range(2000)]


def test_a_long_list_matches_as_its_separate_parts_do():
    chance = random.Random(0)

    def crowd(offset):
        return [Segment(start := offset + chance.uniform(0, 5), start + chance.uniform(3, 9)) for _ in range(6)]

    parts = [(crowd(20 * number), crowd(20 * number)) for number in range(100)]
    apart = [(6 * at + a, 6 * at + b) for at, part in enumerate(parts) for a, b in match_segments(*part)]
    truth, found = ([each for part in parts for each in part[side]] for side in (0, 1))
    assert match_segments(truth, found) == apart


def test_the_threshold_forgives_rounding_and_no_more():
    assert match_segments([Segment(0.1, 0.3)], [Segment(0.2, 0.3)]) == [(0, 0)]
    assert match_segments([Segment(0, 1000)], [Segment(0, 499.999)]) == []


def test_the_order_of_rows_settles_no_tie():
    twins = [Segment(0, 10, detected_at=9), Segment(0, 10, detected_at=2)]
    chosen = {rows[match_segments([Segment(0, 10)], rows)[0][1]] for rows in (twins, twins[::-1])}
    assert len(chosen) == 1


def test_impossible_values_are_refused():
    for times in ((2, 1), (math.nan, 1), (0, math.inf)):
        with pytest.raises(ValueError, match=r"before the start|finite"):
            Segment(*times)
    with pytest.raises(ValueError, match="iou runs from 0 to 1"):
        match_segments([], [], iou=50)
