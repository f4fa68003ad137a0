"""Run folders made without pytest, for tests that need many runs or odd ones."""

import dataclasses

from pytest_mmeval import Metric
from pytest_mmeval.runs.folder import RunFolder
from pytest_mmeval.runs.header import new_header
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.record import Record
from pytest_mmeval.runs.run import Run
from pytest_mmeval.runs.spec import RunSpec

_OUTCOMES = {"1": "passed", "0": "missed", "e": "error", "u": "ungraded"}


def record(number, mark="1", **fields):
    """`mark` is 1 or 0 for the accuracy, e for an error or u for no grade."""
    scores = {"accuracy": int(mark)} if mark in "01" else {}
    defaults = {"id": f"q{number}", "repeat": 0, "outcome": _OUTCOMES[mark], "scores": scores, "position": number}
    defaults |= {"fingerprint": f"row{number}", "miss": "wrong" if mark == "0" else None}
    return Record("quiz", "default", "default", **defaults | fields)


def make_run(folder, records, *, plan=None, **header):
    """`records` may be a text of marks, with a space for a sample that did not run."""
    if isinstance(records, str):
        records = [record(number, mark) for number, mark in enumerate(records) if mark != " "]
    tags = {name: sorted({each.tags[name] for each in records}) for name in (records[0].tags if records else ())}
    planned = {"metrics": {"accuracy": Metric()}, "headline": ["accuracy"], "items": len(records), "tags": tags}
    planned |= {"data": "quiz.jsonl", "command": ["test_quiz.py"]}
    described = {each.name: header.pop(each.name) for each in dataclasses.fields(RunSpec) if each.name in header}
    state = {"complete": True, "name": folder.name, "started": "2026-01-02T03:04:05+00:00", "seconds": 1.0}
    header = new_header(RunSpec(**{"model": "m", "model_kind": "chat"} | described), **state | header)
    run = Run(folder, header, [ResultPlan("quiz", "default", "default", **planned | (plan or {}))], records)
    writer = RunFolder(run)
    for each in records:
        writer.add_record(each)
    writer.finish(run)
    return Run.read(folder)
