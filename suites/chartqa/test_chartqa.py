"""ChartQA (Masry et al., Findings of ACL 2022): questions about bar, line and pie charts."""

import re

from pytest_mmeval import Hub, Metric, Model, Sample, SampleError, Score, benchmark, without_thinking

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


def reference_of(sample: Sample) -> str:
    """Some copies hold the answer as a list of one."""
    cell = sample["answer"]
    answer = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
    if answer is None or isinstance(answer, list) or not str(answer).strip():
        raise SampleError(f"{sample.place}: expected one answer, and found {cell!r}")
    return str(answer).strip()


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
    aliases={"image": ["imgname"], "question": ["query"], "answer": ["label"]},
    prepare=lambda row: {**row, "chart": row.get("image")},
    tags=["type"],
    cluster="chart",
    metrics={
        "accuracy": Metric(help="the reply is the answer, or a number within 5% of it"),
        "strict_year_accuracy": Metric(help="the same, but a year must be exact"),
    },
    prompt="{question}\nAnswer with one word or number, and no unit.",
    oracle=reference_of,
    baseline=guess,
)
async def test_chartqa(sample: Sample, model: Model, score: Score) -> None:
    score.expected = reference = reference_of(sample)
    reply = await model.ask(sample.image, sample.prompt())
    score.answer = answer = without_thinking(reply.text).strip()
    is_right = score.expect("accuracy", is_close(answer, reference))
    score.record(
        "strict_year_accuracy", as_number(answer) == float(reference) if YEAR.fullmatch(reference) else is_right
    )
