"""TextVQA (Singh et al., CVPR 2019): questions about the text in photographs, each with ten people's answers."""

import ast
import contextlib
import json
import statistics

from pytest_mmeval import Hub, Metric, Model, Sample, SampleError, Score, Setting, benchmark

from .vqa import CREDIT, credit, normalised


def listed(sample: Sample, column: str) -> list[str]:
    """A cell with a list, which a CSV holds as text. The authors' files hold each answer as an object."""
    cell = sample[column]
    if isinstance(cell, str):
        with contextlib.suppress(ValueError):
            cell = json.loads(cell)
    if isinstance(cell, str):
        with contextlib.suppress(ValueError, SyntaxError):
            cell = ast.literal_eval(cell)
    # The Hub turns a list of objects into an object of lists.
    if isinstance(cell, dict):
        cell = cell.get("answer")
    if not isinstance(cell, list):
        raise SampleError(f"{sample.place}: {column!r} is not a list")
    if any(isinstance(each, dict) and "answer" not in each for each in cell):
        raise SampleError(f"{sample.place}: {column!r} holds an object that has no 'answer'")
    items = [each["answer"] if isinstance(each, dict) else each for each in cell]
    return [str(each) for each in items if each is not None]


def answers_of(sample: Sample) -> list[str]:
    answers = listed(sample, "answers")
    if len(answers) != 10 or not any(answers):
        raise SampleError(f"{sample.place}: the score needs ten answers, and there are {sum(map(bool, answers))}")
    return answers


def usual_answer(sample: Sample) -> str:
    answers = answers_of(sample)
    usual = statistics.mode(map(normalised, answers))
    return next(answer for answer in answers if normalised(answer) == usual)


def commonest_token(sample: Sample) -> str:
    """The word that the dataset's OCR found most often, whatever the question."""
    tokens = listed(sample, "ocr_tokens") if sample.get("ocr_tokens") else []
    return statistics.mode(tokens or ["yes"])


@benchmark(
    "textvqa",
    data="../../fixtures/textvqa/questions.jsonl",
    data_is_sample=True,
    hub=Hub("lmms-lab-encoder/textvqa", split="validation"),
    splits=["validation"],
    image="image",
    answer="answers",
    columns=["question"],
    other_columns=["image_id", "ocr_tokens"],
    aliases={"id": ["question_id"]},
    prepare=lambda row: {**row, "photo": row.get("image_id") or row.get("image")},
    cluster="photo",
    metrics={
        "accuracy": Metric(higher_is_better=True, help="credit for the number of people who gave the same answer")
    },
    settings={"ocr": Setting(False, "add the dataset's OCR tokens to the prompt", scoring=False)},
    prompt="{question}\nAnswer with one word or a short phrase.",
    oracle=usual_answer,
    baseline=commonest_token,
)
async def test_textvqa(sample: Sample, model: Model, score: Score) -> None:
    score.expected, question = usual_answer(sample), sample["question"]
    if sample.settings["ocr"]:
        question += f"\nText found in the picture: {', '.join(listed(sample, 'ocr_tokens'))}"
    reply = await model.ask(sample.image, sample.prompt(question=question))
    score.answer = answer = reply.final.strip()
    score.expect("accuracy", credit(answer, answers_of(sample)), at_least=CREDIT[1])
