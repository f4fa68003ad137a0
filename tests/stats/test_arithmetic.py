"""Formulas: only arithmetic is accepted, and it gives what Python's own would."""

import math
import operator

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import Metric
from pytest_mmeval.stats.arithmetic import Undefined, parse_formula

COUNTS = {"a": 3.0, "b": 0.0, "c": 0.5}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": math.pow}


def combined(left, sign, right):
    """Each term is its text and its value, which is None if it has none."""
    (left_text, left_value), (right_text, right_value) = left, right
    try:
        value = OPERATORS[sign](left_value, right_value)
    except (TypeError, ValueError, ArithmeticError):
        value = math.nan
    return f"({left_text}) {sign} ({right_text})", value if math.isfinite(value) else None


TERMS = st.recursive(
    st.sampled_from([*COUNTS.items(), ("2", 2.0), ("-1", -1.0), ("1e200", 1e200)]),
    lambda terms: st.builds(combined, terms, st.sampled_from(list(OPERATORS)), terms),
    max_leaves=8,
)


@given(TERMS)
def test_a_formula_has_pythons_value_or_none(term):
    text, expected = term
    formula = parse_formula(f"b + ({text})")
    assert parse_formula(formula.text) == formula
    (found,) = formula.values({name: numpy.array([value]) for name, value in COUNTS.items()})
    if expected is None:
        assert math.isnan(found)
        with pytest.raises(Undefined):
            formula.value(COUNTS)
    else:
        assert formula.value(COUNTS) == found == pytest.approx(expected)


PIECES = ["a", "é", "1", "0.5", "1j", "...", "True", "not", "if", "else", "await", "yield", "lambda", "__import__"]


@given(st.lists(st.sampled_from([*PIECES, *"+-*/().,[]'\n#", "**", "//"]), max_size=7).map(" ".join) | st.text())
def test_any_text_is_refused_or_can_be_evaluated(text):
    try:
        formula = parse_formula(text)
    except ValueError:
        return
    assert formula.values(dict.fromkeys(formula.names, numpy.ones(2))).shape == (2,)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "cannot be read"),
        ("hit / (hit + lost", "cannot be read"),
        ("2 hit", "cannot be read"),
        ("a ^ 2", r"write a power as \*\*"),
        ("sqrt(a)", "calls a function"),
        ("a.real", "may have only names, numbers"),
        ("a // b", "may have only"),
        ("a if b else c", "may have only"),
        ("a * True", "may have only"),
        ("a # / b", "it has '#'"),
        ("1 / 2", "names no count"),
        ("a / 1e999", "too large"),
        pytest.param("a / " + "9" * 400, "too large", id="digits"),
        pytest.param("-" * 900 + "a", "more than 100 operators", id="signs"),
        pytest.param("(" * 400 + "a" + ")" * 400, "nested", id="brackets"),
        pytest.param("a" * 1001, "longer than", id="long"),
    ],
)
def test_a_metric_refuses_what_is_no_arithmetic(text, reason):
    with pytest.raises(ValueError, match=reason):
        Metric(formula=text)


@pytest.mark.parametrize("text", ["1 / (1 + a / b)", "(a / b) ** 0", "1 / (a ** 9 ** 9 ** 9)", "a / (0.1 + 0.2 - c)"])
def test_no_later_step_and_no_rounding_hides_a_fault(text):
    with pytest.raises(Undefined):
        parse_formula(text).value({"a": 3, "b": 0, "c": 0.3})


def test_spaces_and_needless_brackets_make_no_other_formula():
    assert parse_formula(" (2*hit)/\n(hit+ lost)").text == "2 * hit / (hit + lost)"
