"""POPE (Li et al., EMNLP 2023): yes-or-no questions that show whether a model sees objects that are not there."""

import re
from typing import Any

from pytest_mmeval import Hub, Metric, Model, Sample, Score, benchmark, boxed, tagged, without_thinking

STATEMENT = re.compile(r"\banswer\b[* ]*(?:is\b|:)", re.I)
HEDGE = re.compile(
    r"\b(?:yes\W+(?:(?:or|and) )?no|no\W+(?:(?:or|and) )?yes)\b(?! \w)|\bno (?:way|idea|image|picture)\b"
)
OPENINGS = {
    "no": re.compile(r"no(?! \w)\b|no there\b|there (?:(?:is|are) not?|isn't|aren't)\b"),
    "yes": re.compile(r"yes\b|there (?:is|are) an? [\w ]{1,30} in the (?:image|picture|photo)\.?$"),
}


def yes_or_no(reply: str) -> str | None:
    """What the reply, or the answer that it states, opens with. None if that is neither, or both."""
    text = without_thinking(reply)
    text = STATEMENT.split(boxed(text) or tagged(text, "answer") or text)[-1].lower().replace("’", "'")
    text = text.strip(" \n*:\"'`(")
    return None if HEDGE.search(text) else next((word for word, form in OPENINGS.items() if form.match(text)), None)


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
    aliases={"question": ["text"], "answer": ["label"]},
    prepare=prepare,
    categories=["random", "popular", "adversarial"],
    cluster="photo",
    metrics={
        "f1": Metric(help="of the answer yes"),
        "precision": Metric(help="how often a yes is right"),
        "recall": Metric(help="how often a present object gets a yes"),
        "accuracy": Metric(help="the reply is the right one of yes and no"),
        "official_accuracy": Metric(help="the same by the authors' rule, which takes an unclear reply as yes"),
        "says_yes": Metric(help="the share of yes, which is a half in the answers"),
        "unreadable": Metric(higher_is_better=False, help="a whole reply that is neither yes nor no"),
    },
    prompt="{question}\nAnswer yes or no.",
    baseline=lambda: "Yes",
)
async def test_pope(sample: Sample, model: Model, score: Score) -> None:
    expected = str(sample["answer"]).strip().lower()
    reply = await model.ask(sample.image, sample.prompt())
    said = yes_or_no(reply.text)
    score.classification(said, expected, classes=["yes", "no"], positive="yes")
    score.record("official_accuracy", reply.finished and official_reading(reply.text) == expected)
    score.record("says_yes", said == "yes")
    score.record("unreadable", reply.finished and said is None)
