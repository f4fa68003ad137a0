import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suites.textvqa.vqa import credit, normalised


def test_the_published_figure_is_reproduced(project, reference):
    path = reference / "vision/textvqa_llava.jsonl"
    run = project.pytest("--suite=textvqa", f"--data={path}", f"--model=file:{path}")
    assert run.code == 0, run
    assert run.means["accuracy"] == pytest.approx(0.61254)


@given(st.lists(st.sampled_from(["x", "y", "z"]), min_size=10, max_size=10))
def test_the_credit_is_the_mean_over_each_nine_of_the_ten(references):
    nines = (references[:left_out] + references[left_out + 1 :] for left_out in range(10))
    assert credit("x", references) == pytest.approx(statistics.mean(min(1, each.count("x") / 3) for each in nines))


@pytest.mark.parametrize(
    ("written", "plain"),
    [("The Two Towers.", "2 towers"), ("1,000.50", "1000.50"), ("Coca-Cola!", "coca cola"), ("Joe's", "joe 's")],
)
def test_normalising(written, plain):
    assert normalised(written) == plain


def test_a_blank_reply_earns_nothing():
    assert credit("", ["a"] * 10) == 0


def test_ocr_tokens_are_sent_only_when_asked_for(project, serve):
    server = serve(lambda request: "Alder")
    args = "--suite=textvqa", "--sample=shop-1", f"--model={server.spec}"
    assert project.pytest(*args).means["accuracy"] == 0.6
    project.pytest(*args, "--set=ocr=true")
    assert ["Alder, Bakery, OPEN, 17" in request.text for request in server.requests] == [False, True]


def test_a_row_without_ten_answers_is_an_error(project):
    answers = {"hidden": [""] * 10, "few": ["x"], "text": repr(["x"] * 10)}
    project.write("rows.jsonl", [{"id": id, "question": "?", "answers": cell} for id, cell in answers.items()])
    run = project.pytest("--suite=textvqa", "--data=rows.jsonl", "--model=oracle")
    assert run.outcomes == {"hidden": "error", "few": "error", "text": "passed"}
