import json

import pytest

from pytest_mmeval import ToolCall
from suites.bfcl.official import check_calls
from support import chat
from support.hub_server import AUDIO, parquet
from support.media import wav
from support.project import CHECKOUT
from support.server import tool_calls

PUBLISHED = {
    "single": {"simple": 366 / 400, "multiple": 181 / 200, "irrelevance": 211 / 240},
    "parallel": {"parallel": 186 / 200, "parallel_multiple": 169 / 200},
}
BUNDLED = [json.loads(line) for line in (CHECKOUT / "fixtures/bfcl/requests.jsonl").read_bytes().splitlines()]


def by_category(run):
    return {name: each["accuracy"]["mean"] for name, each in run.result["slices"]["category"].items()}


def on_text_set(project, reference, name, *args):
    path = reference / f"tools/bfcl_gpt4o_{name}.jsonl"
    return project.pytest("--suite=bfcl", f"--data={path}", f"--model=file:{path}", *args)


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_published_figures_are_reproduced(project, reference, name):
    run = on_text_set(project, reference, name)
    assert by_category(run) == pytest.approx(PUBLISHED[name]), run
    rows = map(json.loads, (reference / f"tools/bfcl_gpt4o_{name}.jsonl").read_bytes().splitlines())
    assert run.outcomes == {row["id"]: "passed" if row["upstream_correct"] else "missed" for row in rows}


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_they_are_the_same_with_workers_and_after_a_merge(project, reference, name):
    assert by_category(on_text_set(project, reference, name, "-n", "2")) == pytest.approx(PUBLISHED[name])
    shards = [on_text_set(project, reference, name, f"--shard={number}/2").folder for number in (1, 2)]
    merged = project.mmeval("merge", *shards, "--out=all")
    merged.folder = project.path / "all"
    assert by_category(merged) == pytest.approx(PUBLISHED[name]), merged


@pytest.mark.parametrize(
    ("described", "allowed", "value", "is_right"),
    [
        ({"type": "float"}, [2.0], 2, True),
        ({"type": "float"}, [2.0], 10**400, False),
        ({"type": "integer"}, [2], 2.0, False),
        ({"type": "integer"}, [1], True, False),
        ({"type": "integer"}, ["", 1], None, False),
        ({"type": "string"}, ["New York, NY"], "new-york ny", True),
        ({"type": "string"}, ["-15"], "1.5", True),
        ({"type": "array", "items": {"type": "float"}}, [[1.0, 3.0]], [1, 3], False),
        ({"type": "array", "items": {"type": "string"}}, [["a b", "c"]], ["AB", "c"], True),
        ({"type": "array", "items": {"type": "string"}}, [["a", "c"]], ["c", "a"], False),
        ({"type": "array", "items": {"type": "float"}}, ["data['x']"], "data['x']", True),
        ({"type": "array", "items": {"type": "float"}}, ["data['x']"], "DATA['x']", False),
        ({"type": "dict"}, [{"a": ["X"], "b": ["", 1]}], {"a": "x"}, True),
        ({"type": "dict"}, [{"a": ["X"]}], {"a": "x", "b": 1}, False),
        ({"type": "array", "items": {"type": "dict"}}, [[{"a": [1]}], ""], [7], False),
    ],
    ids=lambda each: str(each)[:20],
)
def test_the_authors_rule_with_its_quirks(described, allowed, value, is_right):
    functions = [{"name": "f", "parameters": {"properties": {"p": described}}}]
    checks = check_calls([ToolCall("f", {"p": value})], [{"name": "f", "allowed": {"p": allowed}}], functions)
    assert all(check.is_right for check in checks) == is_right


def test_a_reply_that_is_no_answer_is_no_right_refusal(project, serve):
    replies = {"words": "I cannot.", "blank": "", "cut": chat.whole("I", "length"), "call": tool_calls(("f", {}))}
    row = {"category": "irrelevance", "function": [{"name": "f"}], "ground_truth": None}
    project.write("rows.jsonl", [{**row, "id": id, "question": id} for id in replies])
    run = project.pytest("--suite=bfcl", "--data=rows.jsonl", f"--model={serve(lambda r: replies[r.text]).spec}")
    assert {id: each["scores"]["accuracy"] for id, each in run.by_id.items()} == dict.fromkeys(replies, 0) | {
        "words": 1
    }


def test_a_row_that_lost_its_clip_or_its_truth_is_not_scored(project):
    text = {key: value for key, value in BUNDLED[1].items() if key != "audio"}
    cases = {
        "1 of 2 rows have": [BUNDLED[0], text],
        "--set column.audio=clip": [{**text, "clip": "a.wav"}],
        "0 calls are expected": [{**text, "reference": []}],
    }
    for why, rows in cases.items():
        project.write("rows.jsonl", rows)
        run = project.pytest("--suite=bfcl", "--data=rows.jsonl", "--model=baseline")
        assert run.code != 0 and why in run.out, run


def test_the_five_configs_on_the_hub_are_one_set(project, hub, serve):
    files, card = {}, ""
    for row in BUNDLED[::2]:
        name = f"BFCL_v3_{row['id'].removesuffix('_0')}"
        card += f"- config_name: {name}\n  data_files: [{{split: test, path: {name}.parquet}}]\n"
        cells = {
            "id": row["id"],
            "audio": {"bytes": wav(row["id"]), "path": None},
            "question": repr([[{"role": "user", "content": row["question"]}]]),
            **{column: json.dumps(row[column]) for column in ("tools", "reference")},
        }
        files[f"{name}.parquet"] = parquet([cells], {"audio": AUDIO})
    hub.add("ServiceNow-AI/BFCL_v3_audio", {**files, "README.md": f"---\nconfigs:\n{card}---\n".encode()})
    server = serve(lambda request: tool_calls(("timer_start", {"minutes": 12})))
    run = project.pytest("--suite=bfcl", "--data=hub", f"--model={server.spec}")
    assert by_category(run) == {"simple": 1, "multiple": 0, "parallel": 0, "parallel_multiple": 0, "irrelevance": 0}, (
        run
    )
    for request in server.requests:
        chat.checked_request(request)
        assert (len(request.media), request.text) == (1, "")
        assert {each["function"]["parameters"]["type"] for each in request.json["tools"]} == {"object"}
