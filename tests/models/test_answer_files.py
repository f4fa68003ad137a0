"""A cell of an answer file answers one question, and its time is the reply's latency."""

import pytest

from support import quiz

TWICE = """
from pytest_mmeval import benchmark

@benchmark("twice", data=[{{"id": "a"}}])
async def test_twice(sample, model, score):
    first = await model.ask("A or B?")
    second = await model.ask("B or A?", after={after})
    score.expect("consistent", first.text == second.text)
"""


@pytest.fixture(params=["first", "None"], ids=["a later turn", "a separate question"])
def twice(request, project):
    project.write("test_twice.py", TWICE.format(after=request.param))

    def run(table):
        project.write("answers.csv", table)
        (record,) = project.pytest("--model=file:answers.csv").records
        return record

    return run


def test_one_cell_does_not_answer_two_questions(twice):
    record = twice("id,reply\na,A\n")
    assert record["outcome"] == "error"
    assert "has no 'reply_2'" in record["message"]


def test_the_second_question_has_its_own_reply_and_time(twice):
    record = twice("id,reply,seconds,reply_2,seconds_2\na,A,1.5,B,2\n")
    assert record["outcome"] == "missed"
    assert record["timing"]["latency"] == 3.5


def test_the_first_replys_time_does_not_pass_for_that_of_both(twice):
    assert "'seconds_2' is missing" in twice("id,reply,seconds,reply_2\na,A,1.5,A\n")["message"]


def test_a_benchmarks_own_reader_gives_one_answer(project):
    test = TWICE.format(after=None).replace('"a"}]', '"a"}], find_reply=lambda path, sample: "A"')
    project.write("test_twice.py", test)
    project.write("answers.txt", "")
    (record,) = project.pytest("--model=file:answers.txt").records
    assert "has one answer for each sample" in record["message"]


@pytest.mark.parametrize(("second_time", "passes"), [("1", True), ("9", False), ("timeout", False), ("", False)])
def test_a_gate_on_latency_rests_on_every_time_in_the_file(project, second_time, passes):
    quiz.add(project, 2)
    project.write("answers.csv", f"id,reply,seconds\nq0,yes,1\nq1,yes,{second_time}\n")
    run = project.pytest("--model=file:answers.csv", "--gate=quiz.latency<=2")
    assert run.verdicts == [passes], run


QUESTIONS = [
    {"question_id": 1, "image": "none.jpg", "text": "Is there a ladder in the image?", "label": "yes"},
    {"question_id": 2, "image": "none.jpg", "text": "Is there a sheep in the image?", "label": "no"},
]
REPLIES = [{"question_id": 2, "text": "No"}, {"question_id": 1, "text": "Yes"}]
BY_CATEGORY = [
    row | {"question_id": 1, "category": name} for row, name in zip(QUESTIONS, ["random", "popular"], strict=True)
]


def pope(project, questions, replies, *options):
    project.write("questions.jsonl", questions)
    project.write("answers.jsonl", replies)
    return project.pytest("--suite=pope", "--data=questions.jsonl", "--model=file:answers.jsonl#text", *options)


@pytest.mark.parametrize(
    ("questions", "replies", "options"),
    [
        (QUESTIONS, REPLIES, []),
        (QUESTIONS, [row | {"id": 0} for row in REPLIES], ["--set=column.id=question_id"]),
        ([row | {"id": 3 - row["question_id"]} for row in QUESTIONS], REPLIES, []),
        (BY_CATEGORY, [row | {"text": row["label"]} for row in BY_CATEGORY], []),
        (
            [row | {"name": f"é{row['label']}"} for row in QUESTIONS],
            [{"name": f"e\u0301{word}", "text": word} for word in ("no", "yes")],
            ["--set=column.id=name"],
        ),
    ],
    ids=["unmapped", "mapped", "beside other ids", "by category", "any name, in NFD"],
)
def test_answers_are_found_by_a_column_that_the_data_has_too(project, questions, replies, options):
    run = pope(project, questions, replies, *options)
    assert list(run.outcomes.values()) == ["passed", "passed"], run


def test_a_key_that_several_samples_share_is_refused(project):
    run = pope(project, BY_CATEGORY, REPLIES)
    assert run.code == 4
    assert "is keyed by 'question_id', which several rows" in run.out
