"""Compact records hold all that plain ones do, in less memory."""

import dataclasses
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mmeval import load_run
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.report.html.writer import write_report
from pytest_mmeval.runs.compact import Compactor
from pytest_mmeval.runs.run import Run
from support.made_runs import make_run, record

# Several of these are equal in Python, and differ in JSON.
LEAVES = st.sampled_from([0, 0.0, -0.0, False, 1, 1.0, True, None, "", "é", "\ud800", 10**30])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("ab"), inner), max_leaves=4
)


def exchange(number):
    return [{"role": "user", "text": f"Question {number}"}, {"role": "assistant", "text": "😀", "finish": "stop"}]


def talkative_run(folder, samples):
    records = [
        record(number, "10e"[number % 3], transcript=exchange(number), tags={"kind": "ab"[number % 2]})
        for number in range(samples)
    ]
    return make_run(folder, records).folder


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(VALUES, max_size=6))
def test_a_compact_record_has_the_same_json(values):
    records = [record(0, answer=value, tags={"tag": value}, details={"detail": value}) for value in values]
    copies = list(map(Compactor().compact, records))
    assert list(map(dumps, copies)) == list(map(dumps, records))


def test_a_truth_value_and_an_equal_number_stay_apart():
    records = [record(0, scores={"right": 1}), record(1, scores={"right": 1.0})]
    assert [type(each.scores["right"]) for each in map(Compactor().compact, records)] == [int, float]


def test_a_compact_record_takes_new_values():
    first, second = map(Compactor().compact, [record(0, transcript=exchange(0)), record(1)])
    second.transcript, second.warnings = exchange(1), ["late"]
    assert (first.warnings, second.transcript) == ([], exchange(1))
    assert dataclasses.replace(first, mode="other").transcript == exchange(0)


@pytest.mark.parametrize("source", ["made", "format 1"])
def test_the_page_is_the_same(tmp_path, source):
    folder = talkative_run(tmp_path / "run", 9) if source == "made" else Path(__file__).parents[1] / "formats/1/run"
    pages = []
    for compact in (False, True):
        write_report([Run.read(folder, compact=compact)], tmp_path / "page.html", media="none")
        pages.append((tmp_path / "page.html").read_bytes())
    assert pages[0] == pages[1]


def test_a_compact_run_takes_under_half_the_memory(tmp_path):
    folder = talkative_run(tmp_path / "run", 500)

    def held_bytes(compact):
        tracemalloc.start()
        try:
            run = Run.read(folder, compact=compact)
            assert len(run.records) == 500
            return tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()

    assert held_bytes(True) < held_bytes(False) / 2


def test_the_records_of_load_run_share_nothing(tmp_path):
    first, second = load_run(talkative_run(tmp_path / "run", 2)).records
    first.warnings.append("mine")
    first.transcript.clear()
    assert (first.transcript, second.warnings) == ([], [])
