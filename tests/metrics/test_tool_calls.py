"""`score.tool_calls`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import Reply, SampleError, Score, ToolCall

CALLS = st.lists(
    st.tuples(st.sampled_from("fg"), st.dictionaries(st.sampled_from("ab"), st.integers(0, 1))), max_size=3
)


def scored(reply, expected):
    score = Score({})
    assert score.tool_calls(reply, expected) == score.sheet().values["accuracy"]
    return score.sheet()


def compared(made, expected):
    reply = Reply("Done.", tool_calls=tuple(ToolCall(*each) for each in made))
    return scored(reply, [{"name": name, "arguments": arguments} for name, arguments in expected])


@given(CALLS, CALLS)
def test_it_is_right_if_the_calls_are_the_same_in_any_order(made, expected):
    def in_order(calls):
        return sorted((name, sorted(arguments.items())) for name, arguments in calls)

    assert compared(made, expected).values["accuracy"] == (in_order(made) == in_order(expected))
    assert compared(made, made[::-1]).values["accuracy"] == 1


@pytest.mark.parametrize(
    ("arguments", "expected", "is_right"),
    [
        ({"a": {"x": 2.0, "y": [1]}}, {"a": {"y": [1.0], "x": 2, "z": None}}, True),
        ({"a": None}, {}, True),
        ({"a": "2"}, {"a": 2}, False),
        ({"a": True}, {"a": 1}, False),
        ({"a": "paris"}, {"a": "Paris"}, False),
        ({"a": [1, 2]}, {"a": [2, 1]}, False),
        ({"a": ""}, {}, False),
        ('{"a": ', {}, False),
    ],
)
def test_which_arguments_are_equal(arguments, expected, is_right):
    assert compared([("f", arguments)], [("f", expected)]).values["accuracy"] == is_right


def test_each_call_is_shown_beside_the_nearest():
    made = [("f", {"city": "Rome", "days": 9}), ("g", {}), ("f", {"city": "Oslo", "days": 8})]
    sheet = compared(made, [("f", {"city": "Oslo", "days": 1}), ("f", {"city": "Rome", "days": 2})])
    wrong = [row[:3] for row in sheet.details["side_by_side"] if not row.is_right]
    assert wrong == [("f.days", "8", "1"), ("f.days", "9", "2"), ("g", "{}", None)]


@pytest.mark.parametrize("reply", [Reply(" "), Reply("", "cut_off"), Reply("", "refused"), Reply("", "bad_tool_call")])
def test_no_answer_is_not_a_right_refusal(reply):
    assert scored(reply, []).values == {"accuracy": 0}
    assert scored(Reply("I cannot."), "[]").values == {"accuracy": 1}


@pytest.mark.parametrize("expected", [None, "", "book", [{"book": {}}], [{"name": "f", "arguments": "{"}]])
def test_expected_calls_that_cannot_be_read_are_an_error(expected):
    with pytest.raises(SampleError, match="cannot use the expected calls"):
        scored(Reply("No."), expected)


def test_an_answer_files_empty_list_is_blank_only_beside_a_blank_reply(project):
    project.write(
        "test_desk.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("desk", data=[{"id": "a", "answer": []}])
        async def test_desk(sample, model, score):
            score.tool_calls(await model.ask("Hello.", tools=[{"name": "book"}]), sample["answer"])
        """,
    )
    project.write("calls.csv", "id,tool_calls\na,[]\n")
    project.write("blank.csv", "id,reply,tool_calls\na,,[]\n")
    assert project.pytest("--model=file:calls.csv").outcomes == {"a": "passed"}
    assert project.pytest("--model=file:blank.csv").outcomes == {"a": "missed"}
