"""The Berkeley function-calling set (Patil et al., ICML 2025), spoken: which tools to call, and with what."""

import re
from typing import Any

from pytest_mmeval import Context, Hub, Metric, Model, Sample, Score, SetupError, benchmark

from .official import check_calls, right_arguments
from .rows import CATEGORIES, as_tool, prepare

NO_CALL = "None of these tools can do that."
CLIP = re.compile(r"\.(?:wav|flac|mp3|ogg|opus|m4a|webm)$", re.I)


def right_calls(sample: Sample) -> list[dict[str, Any]]:
    required = {each["name"]: each.get("parameters", {}).get("required", []) for each in sample["function"]}
    return [
        {"name": call["name"], "arguments": right_arguments(call["allowed"], required.get(call["name"], []))}
        for call in sample["ground_truth"]
        if isinstance(call["allowed"], dict)
    ]


def check_all_or_none_spoken(context: Context) -> None:
    """A row whose clip is lost, or under another name, would be asked as text, which is easier."""
    spoken = sum("audio" in row for row in context.dataset)
    if 0 < spoken < len(context.dataset):
        raise SetupError(f"bfcl: only {spoken} of {len(context.dataset)} rows have `audio`. Give it to all or to none.")
    for column, cell in context.dataset[0].items():
        if not spoken and isinstance(cell, str) and CLIP.search(cell) and column not in ("id", "question"):
            raise SetupError(
                f"bfcl: there is no `audio`, but {column!r} names a clip. Use --set column.audio={column}."
            )


@benchmark(
    "bfcl",
    data="../../fixtures/bfcl/requests.jsonl",
    data_is_sample=True,
    hub=Hub("ServiceNow-AI/BFCL_v3_audio", config=tuple(f"BFCL_v3_{name}" for name in CATEGORIES), split="test"),
    audio="audio",
    media_is_optional=True,
    answer="ground_truth",
    columns=["function"],
    other_columns=["question"],
    aliases={"function": ["tools"], "ground_truth": ["reference"]},
    prepare=prepare,
    categories=CATEGORIES,
    metrics={"accuracy": Metric(help="the calls are right by the authors' rule")},
    check=check_all_or_none_spoken,
    oracle=lambda sample: right_calls(sample) or NO_CALL,
    baseline=lambda: NO_CALL,
)
async def test_bfcl(sample: Sample, model: Model, score: Score) -> None:
    if "audio" not in sample:
        score.warn("These rows have no `audio`, so they were asked as text. This is not the spoken benchmark.")
    request = sample.audio if "audio" in sample else sample["question"]
    reply = await model.ask(request, tools=[as_tool(each) for each in sample["function"]])
    calls = reply.tool_calls
    score.answer = [{"name": call.name, "arguments": call.arguments} for call in calls]
    score.expected = right_calls(sample)

    if not sample["ground_truth"] and not all(isinstance(call.arguments, dict) for call in calls):
        score.warn("Where no call is expected, the authors' rule takes a call with malformed arguments for none.")
        calls = ()
    checks = check_calls(calls, sample["ground_truth"], sample["function"])
    score.side_by_side(checks)
    is_answer = reply.finished and not reply.is_blank
    score.expect("accuracy", is_answer and all(check.is_right for check in checks))
