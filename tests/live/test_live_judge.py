"""How often a small real model's verdicts and ratings can be read. docs/judge.md has the figures."""

import json
import os
import random

import pytest

pytestmark = pytest.mark.live
JUDGE = os.environ.get("MMEVAL_LIVE_JUDGE", "HuggingFaceTB/SmolLM2-360M-Instruct")
TEST = """
from pytest_mmeval import benchmark
from pytest_mmeval.models import judge

# At temperature 0, a second try would give the same text.
judge._TRIES = 1

@benchmark("read", data="rows.jsonl", modes=["ask", "rate"])
async def test_read(sample, judge, score):
    shown = {"reply": sample["reply"], "expected": sample["references"], "context": sample["question"]}
    if sample.mode == "ask":
        score.record("said", await judge.ask("Does the reply give one of the expected answers?", **shown))
    else:
        rubric = {1: "Wrong", 3: "Partly right", 5: "Gives one of the expected answers"}
        score.record("said", await judge.rate("How right is the reply?", rubric=rubric, **shown))
"""


@pytest.mark.parametrize("mode", ["ask", "rate"])
def test_a_small_judge_is_read_or_else_an_error(project, reference, url, capsys, mode):
    lines = (reference / "judge/nq301_gpt4.jsonl").read_text("utf-8").splitlines()
    rows = {str(row["id"]): row for row in map(json.loads, random.Random(0).sample(lines, 20))}
    project.write("rows.jsonl", list(rows.values()))
    project.write("test_read.py", TEST)
    judge = [f"--judge={JUDGE}@{url}", "--judge-param=max_tokens=80", "--judge-param=temperature=0"]
    run = project.pytest("--model=oracle", *judge, "-m", mode, "--concurrency=1")

    read = [record for record in run.records if record["outcome"] != "error"]
    is_yes = {record["id"]: record["scores"]["said"] >= (1 if mode == "ask" else 4) for record in read}
    agreed = sum(yes == (rows[id]["human"] == "Yes") for id, yes in is_yes.items())
    with capsys.disabled():
        print(f"\n{JUDGE}, {mode}: {len(read)} of 20 read, and {agreed} agree with the label")
        print(*(record["message"] or record["scores"] for record in run.records), sep="\n")
    assert len(run.records) == 20
    assert all("could not be read" in record["message"] for record in run.records if record not in read)
