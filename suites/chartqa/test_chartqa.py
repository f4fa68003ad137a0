"""ChartQA (Masry et al., Findings of ACL 2022): questions about bar, line and pie charts."""

import re

from pytest_mmeval import Hub, Metric, Model, Sample, SampleError, Score, benchmark

TOLERANCE = 0.05
YEAR = re.compile(r"(?:19|20)\d\d")


def as_number(text: str) -> float | None:
    try:
        return float(text.rstrip("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None


def is_close(answer: str, reference: str) -> bool:
    """The published rule: a number may be off by 5%, and anything else, zero included, must match but for case."""
    number, wanted = as_number(answer), as_number(reference)
    if number is None or not wanted:
        return answer.lower() == reference.lower()
    return abs(number - wanted) / abs(wanted) <= TOLERANCE


def references_of(sample: Sample) -> list[str]:
    """Some copies hold the answer in a list. Any one of its items is right."""
    cell = sample["answer"]
    answers = [each for each in (cell if isinstance(cell, list) else [cell]) if each is not None and str(each).strip()]
    if not answers or any(isinstance(each, list | dict) for each in answers):
        raise SampleError(f"{sample.place}: expected an answer or a list of them, and found {cell!r}")
    return [str(each).strip() for each in answers]


def is_close_or_same_year(answer: str, reference: str) -> bool:
    return as_number(answer) == float(reference) if YEAR.fullmatch(reference) else is_close(answer, reference)


def guess(sample: Sample) -> str:
    """Without a look at the chart."""
    return "Yes" if re.match(r"(?:is|are|was|were|do|does|did)\b", sample["question"], re.I) else "3"


@benchmark(
    "chartqa",
    data="../../fixtures/chartqa/questions.jsonl",
    data_is_sample=True,
    hub=Hub("lmms-lab-encoder/ChartQA", split="test"),
    repeated_rows=True,
    image="image",
    columns=["question"],
    other_columns=[],
    aliases={"image": ["imgname"], "question": ["query"], "answer": ["label"]},
    prepare=lambda row: {**row, "chart": row.get("image")},
    tags=["type"],
    cluster="chart",
    metrics={
        "accuracy": Metric(help="the reply is the answer, or a number within 5% of it"),
        "strict_year_accuracy": Metric(help="the same, but a year must be exact"),
    },
    prompt="{question}\nAnswer with one word or number, and no unit.",
    oracle=lambda sample: references_of(sample)[0],
    baseline=guess,
)
async def test_chartqa(sample: Sample, model: Model, score: Score) -> None:
    references = references_of(sample)
    score.expected = " or ".join(references)
    reply = await model.ask(sample.image, sample.prompt())
    score.answer = answer = reply.final.strip()
    score.expect("accuracy", any(is_close(answer, each) for each in references))
    score.record("strict_year_accuracy", any(is_close_or_same_year(answer, each) for each in references))
