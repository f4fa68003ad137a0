"""A user's own small benchmark. Each question is its sample's id, and the right reply is always "yes"."""

from .media import wav

TEST = """
from pytest_mmeval import benchmark

@benchmark("quiz", data="quiz.jsonl", audio="clip", tags=["level"], categories=["odd", "even"], metrics=["accuracy"])
async def test_quiz(sample, model, score):
    reply = await model.ask(sample.audio, sample["question"])
    score.expect_equal("accuracy", reply.text, sample["answer"])
"""


def rows(size):
    return [
        {
            "id": f"q{number}",
            "question": f"q{number}",
            "clip": f"clips/{number % 100}.wav",
            "answer": "yes",
            "category": "odd" if number % 2 else "even",
            "level": "hard" if number % 5 == 0 else "easy",
        }
        for number in range(size)
    ]


def add(project, size=10, test=TEST):
    for number in range(min(size, 100)):
        project.write(f"clips/{number}.wav", wav(number))
    project.write("quiz.jsonl", rows(size))
    project.write("test_quiz.py", test)


def number_of(request):
    return int(request.text.removeprefix("q"))


def answers(project, size, right, name="answers.jsonl"):
    """The --model option for a file that is right where `right(number)` is true, and lacks a row where it is None."""
    verdicts = {number: right(number) for number in range(size)}
    project.write(
        name, [{"id": f"q{n}", "reply": "yes" if ok else "no"} for n, ok in verdicts.items() if ok is not None]
    )
    return f"--model=file:{name}"
