import pytest


def test_the_published_figures_are_reproduced(project, reference):
    path = reference / "vision/chartqa_qwen.jsonl"
    run = project.pytest("--suite=chartqa", f"--data={path}", f"--model=file:{path}")
    halves = {name: each["accuracy"]["mean"] for name, each in run.result["slices"]["type"].items()}
    assert run.code == 0, run
    assert run.means["accuracy"] == pytest.approx(0.8784)
    assert halves == pytest.approx({"human_test": 0.8072, "augmented_test": 0.9496})
    assert run.means["strict_year_accuracy"] == pytest.approx(0.8784 - 33 / 2500)


def test_the_published_rule_with_its_quirks(project):
    cases = {
        "near": ("100", "104.9", [1, 1]),
        "far": ("100", "106", [0, 0]),
        "negative": (-10, "-10.2", [1, 1]),
        "case": (["Yes"], "<think>Hm.</think> yes", [1, 1]),
        "percent": ("45", "45%", [0, 0]),
        "share": ("0.45", "45%", [1, 1]),
        "year": ("2019", "2014", [1, 0]),
        "zero": (0, "0.0", [0, 0]),
        "nan": ("5", "nan", [0, 0]),
        "blank": ("", "", []),
    }
    rows = [{"id": id, "question": "?", "answer": answer, "reply": reply} for id, (answer, reply, _) in cases.items()]
    project.write("rows.jsonl", rows)
    run = project.pytest("--suite=chartqa", "--data=rows.jsonl", "--model=file:rows.jsonl")
    assert {id: list(record["scores"].values()) for id, record in run.by_id.items()} == {
        id: scores for id, (_, _, scores) in cases.items()
    }
    assert run.outcomes["blank"] == "error"
