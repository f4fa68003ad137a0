"""POPE (Li et al., EMNLP 2023): yes-or-no questions that show whether a model sees objects that are not there."""

from typing import Any

from pytest_mmeval import Hub, Metric, Model, Sample, Score, benchmark

from .reading import yes_or_no


def official_reading(reply: str) -> str:
    """The authors' rule: yes, unless the first sentence has a negative word. Even a blank reply is a yes."""
    return "no" if {"No", "no", "not"} & set(reply.partition(".")[0].replace(",", "").split(" ")) else "yes"


def prepare(row: dict[str, Any]) -> dict[str, Any]:
    """Each category numbers its questions from 1."""
    has_number = row.get("category") and row.get("question_id") is not None
    own_id = {"id": f"{row['category']}-{row['question_id']}"} if has_number else {}
    return {**row, **own_id, "photo": row.get("image_source") or row.get("image")}


@benchmark(
    "pope",
    data="../../fixtures/pope/questions.jsonl",
    data_is_sample=True,
    hub=Hub("lmms-lab-encoder/POPE", split="test"),
    image="image",
    columns=["question"],
    other_columns=["question_id", "image_source"],
    aliases={"question": ["text"], "answer": ["label"]},
    prepare=prepare,
    categories=["random", "popular", "adversarial"],
    cluster="photo",
    metrics={
        "f1": Metric(higher_is_better=True, help="of the answer yes"),
        "precision": Metric(higher_is_better=True, help="how often a yes is right"),
        "recall": Metric(higher_is_better=True, help="how often a present object gets a yes"),
        "accuracy": Metric(higher_is_better=True, help="the reply is the right one of yes and no"),
        "official_f1": Metric(
            higher_is_better=True, help="f1 by the authors' rule, which takes an unclear reply as yes"
        ),
        "official_accuracy": Metric(help="accuracy by that rule"),
        "says_yes": Metric(help="the share of yes, which is a half in the answers"),
        "unreadable": Metric(higher_is_better=False, help="a whole reply that is neither yes nor no"),
    },
    prompt="{question}\nAnswer yes or no.",
    baseline=lambda: "Yes",
)
async def test_pope(sample: Sample, model: Model, score: Score) -> None:
    expected = str(sample["answer"]).strip().lower()
    reply = await model.ask(sample.image, sample.prompt())
    said = yes_or_no(reply.final, sample["question"])
    # An unclear reply counts as the wrong one. Otherwise it would cost `f1` nothing where the object is absent.
    wrong = "no" if expected == "yes" else "yes"
    score.classification(said or wrong, expected, classes=["yes", "no"], positive="yes")
    score.answer = said
    official = official_reading(reply.text) if reply.finished else wrong
    # F1 is twice the right yeses, over all that were said and all that were due.
    score.ratio("official_f1", 2 * (official == expected == "yes"), [official, expected].count("yes"))
    score.record("official_accuracy", official == expected)
    # A number and no truth value, which would say that more is better.
    score.record("says_yes", float(said == "yes"))
    score.record("unreadable", reply.finished and said is None)
