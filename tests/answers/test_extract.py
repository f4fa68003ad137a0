"""Finding the marked answer in a reply."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import boxed, tagged

prose = st.text(st.characters(exclude_characters="\\{}<"), max_size=12)
balanced = st.recursive(
    prose | st.sampled_from([r"\{", r"\}", r"\\ ", r"\&"]),
    lambda inner: st.lists(inner, max_size=3).map("".join) | inner.map(lambda text: rf"\text{{{text}}}"),
    max_leaves=6,
)
noise = st.lists(st.sampled_from([r"\boxed{", "{", "}", "\\", "<a>", "</a>", "x", " "]), max_size=12).map("".join)


@pytest.mark.parametrize(
    ("text", "content"),
    [
        (r"\boxed{A} or rather $\boxed{ B }$.", "B"),
        (r"\boxed{\text{A {B}} - C}", r"\text{A {B}} - C"),
        (r"\boxed{A} then \boxed{cut off", "A"),
        (r"\boxed{never closed, \boxed{B}", "B"),
        (r"\boxed{\boxed{B}}", "B"),
        (r"}} \boxed {A\}B} {", r"A\}B"),
        (r"\\boxed{doubled}", "doubled"),
        (r"line\\\boxed{A}", "A"),
        ("\\boxed{two\nlines}", "two\nlines"),
        (r"\boxed{}", ""),
        (r"boxed{A}", None),
        (r"\boxed A", None),
        (r"\boxed{A{B}", None),
    ],
)
def test_boxed(text, content):
    assert boxed(text) == content


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("<a>one</a> <A>\ntwo\n</A >", "two"),
        ("Use <a> tags: <a>one</a>", "one"),
        ("<a>one</a></a><a>cut off", "one"),
        ("<a>1 < 2, <b>so</b></a>", "1 < 2, <b>so</b>"),
        ("<a></a>", ""),
        ("</a>one<a>", None),
        ("<ab>one</ab>", None),
    ],
)
def test_tagged(text, content):
    assert tagged(text, "a") == content


@given(noise, balanced, prose)
def test_the_last_box_is_found_whatever_comes_before(before, content, after):
    assert boxed(rf"{before} \boxed{{{content}}}{after}") == content.strip()


@given(balanced, balanced)
def test_a_box_that_is_cut_off_does_not_hide_the_one_before(content, rest):
    assert boxed(rf"\boxed{{{content}}} \boxed{{{rest}") == content.strip()


@given(noise, prose, prose)
def test_the_last_tags_are_found_whatever_comes_before(before, content, after):
    assert tagged(f"{before}<a>{content}</a>{after}", "a") == content.strip()


def test_a_model_stuck_in_a_loop_is_read_without_recursion():
    assert boxed(r"\boxed{" * 50_000 + "A}") == "A"
    assert tagged("<a>" * 50_000, "a") is None
