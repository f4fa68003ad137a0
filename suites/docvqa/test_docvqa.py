"""DocVQA (Mathew et al., WACV 2021): questions about one page of a document, each with a few accepted answers."""

import re

from pytest_mmeval import Hub, Metric, Model, Sample, Score, benchmark

REPOSITORY = "lmms-lab-encoder/DocVQA"


def first_answer(sample: Sample) -> str:
    cell = sample["answers"]
    answers = cell if isinstance(cell, list) else [cell]
    return next((str(each) for each in answers if each is not None and str(each).strip()), "")


def guess(sample: Sample) -> str:
    """Without a look at the page."""
    return "2" if re.search(r"how many|number", sample["question"], re.I) else "yes"


@benchmark(
    "docvqa",
    data="../../fixtures/docvqa/questions.jsonl",
    data_is_sample=True,
    hub={
        "validation": Hub(REPOSITORY, config="DocVQA", split="validation"),
        "infographic": Hub(REPOSITORY, config="InfographicVQA", split="validation"),
    },
    splits=["validation", "infographic"],
    image="image",
    answer="answers",
    columns=["question"],
    other_columns=["docId"],
    aliases={"id": ["questionId"], "answers": ["answer"]},
    prepare=lambda row: {**row, "document": row.get("docId") or row.get("image")},
    tags=["question_types"],
    cluster="document",
    metrics={"anls": Metric(higher_is_better=True, help="similarity to the nearest answer, or 0 if under a half")},
    prompt="{question}\nAnswer the question using a single word or phrase.",
    oracle=first_answer,
    baseline=guess,
)
async def test_docvqa(sample: Sample, model: Model, score: Score) -> None:
    reply = await model.ask(*(sample.images or [sample.image]), sample.prompt())
    score.anls(reply.final, sample["answers"])
