"""The same questions as a benchmark, for `--model=py:instant_agent:answer`."""

import os

from pytest_mmeval import Model, Sample, Score, benchmark


@benchmark("sums", data=os.environ["BENCHMARK_QUESTIONS"], tags=["topic"])
async def test_sums(sample: Sample, model: Model, score: Score) -> None:
    reply = await model.ask(sample["question"])
    score.expect("accuracy", reply.text == sample["answer"])
