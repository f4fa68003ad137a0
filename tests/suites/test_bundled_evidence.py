"""What every bundled suite owes the verdict: no doubt on clean data, and a direction for each figure that has one."""

import pytest

from pytest_mmeval import load_run

SUITES = "mmau,meld,crate,radio,translation,pope,chartqa,textvqa,mmmu,docvqa,screenspot,videomme,bfcl"


@pytest.mark.parametrize("model", ["oracle", "baseline", "served"])
def test_the_bundled_samples_raise_no_doubt(project, serve, model):
    spec = serve().spec if model == "served" else model
    outcome = project.pytest(f"--suite={SUITES}", "--data=bundled", f"--model={spec}", "--judge=rules")
    assert outcome.code == 0
    assert {record["suite"] for record in outcome.records} == set(SUITES.split(","))
    assert [record["doubts"] for record in outcome.records if record.get("doubts")] == []


def test_every_number_states_its_direction_unless_it_has_none(project):
    outcome = project.pytest(f"--suite={SUITES}", "--data=bundled", "--model=oracle", "--judge=rules")
    directions = {}
    for part in load_run(outcome.folder).parts:
        for name, metric in part.metrics.items():
            if metric.chance_of is None:
                directions[f"{part.plan.suite}.{name}"] = metric.higher_is_better
    assert {name for name, direction in directions.items() if direction is None} <= {"pope.says_yes"}
    assert {name for name, direction in directions.items() if direction is False} == {
        *("crate.turns", "crate.searches", "crate.out_of_turns", "radio.latency", "radio.early"),
        *("mmau.unreadable", "mmmu.unreadable", "mmmu.guessing_gain", "pope.unreadable"),
        "videomme.unreadable",
    }
