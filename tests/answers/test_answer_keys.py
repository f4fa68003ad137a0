"""Options and answer keys, as datasets give them."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import Choices, SampleError

LETTERS = ["C", "A", "B"]
BENCHMARK = """
    from pytest_mmeval import Choices, benchmark

    @benchmark("notes", data="notes.jsonl")
    async def test_notes(sample, model, score):
        choices = Choices(sample["options"], answer=sample["answer"], answer_is={answer_is!r})
        reply = await model.ask(choices.prompt("Which?"))
        score.expect_equal("accuracy", choices.pick(reply.text), choices.answer)
"""
ROWS = [{"id": "plain", "options": ["Owl", "Wren"], "answer": "A"}, {"id": "notes", "options": LETTERS, "answer": "A"}]


@pytest.mark.parametrize(("answer_is", "meant"), [("letter", "C"), ("text", "A"), (None, "A")])
def test_a_benchmark_says_what_its_key_is(answer_is, meant):
    choices = Choices(LETTERS, answer="A", answer_is=answer_is)
    assert choices.answer == meant
    assert choices.pick("A") == meant
    assert choices.shuffled(random.Random(0)).answer == meant
    assert bool(choices.ambiguity) == (answer_is is None)


@pytest.mark.parametrize(
    ("options", "answer"), [(["A", "B"], "B"), (["Owl", "Wren"], "B"), (["G", "F"], "G"), (["B", "B", "C"], "B")]
)
def test_a_key_with_one_meaning_is_not_ambiguous(options, answer):
    assert Choices(options, answer=answer).ambiguity is None


@pytest.mark.parametrize(("answer", "answer_is"), [("Owl", "letter"), ("C", "letter"), ("A", "text")])
def test_a_key_of_the_other_kind_is_an_error(answer, answer_is):
    with pytest.raises(SampleError, match=f"the answer '{answer}' is not"):
        Choices(["Owl", "Wren"], answer=answer, answer_is=answer_is)


def test_an_unknown_kind_of_key_is_refused():
    with pytest.raises(ValueError, match="not 'index'"):
        Choices(LETTERS, answer="A", answer_is="index")


def test_a_run_warns_of_an_ambiguous_key_and_names_its_line(project, workers):
    project.write("notes.jsonl", ROWS)
    project.write("test_notes.py", BENCHMARK.format(answer_is=None))
    run = project.pytest("--model=oracle", *workers)
    assert "notes.jsonl, line 2: the answer 'A' is ambiguous" in run.out
    assert not run.by_id["plain"]["doubts"]


def test_with_keys_declared_as_letters_the_oracle_is_right_and_nothing_warns(project):
    project.write("notes.jsonl", ROWS)
    project.write("test_notes.py", BENCHMARK.format(answer_is="letter"))
    run = project.pytest("--model=oracle")
    assert run.by_id["notes"]["expected"] == "C"
    assert run.means["accuracy"] == 1
    assert "DOUBT" not in run.out


@pytest.mark.parametrize(
    "cell", ["Yes|No|", ["Yes", "No", None, float("nan")], [["Yes", "No"]], ["(A) Yes", "(B) No", "(C)"]]
)
def test_padding_and_needless_nesting_are_dropped(cell):
    assert list(Choices(cell)) == ["Yes", "No"]


def test_a_blank_between_options_is_an_error_since_the_letters_would_shift():
    with pytest.raises(SampleError, match="none empty"):
        Choices(["Yes", "", "No"])


@given(st.lists(st.text("ab'\" \\,", min_size=1).map(str.strip).filter(bool), min_size=2, max_size=5))
def test_a_list_that_python_or_numpy_printed_is_read_whatever_its_quotes(options):
    assert list(Choices(repr(options))) == options
    assert list(Choices("[" + " ".join(map(repr, options)) + "]")) == options
