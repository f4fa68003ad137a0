"""Each part of the page says what it shows, in real Chromium."""

import re

import pytest

from pytest_mmeval import Metric, Segment, Timeline, load_run
from pytest_mmeval.report.html.timeline import NARROW, stacked_svg
from support import quiz
from support.chat import whole
from support.made_runs import make_run, record


def rows(page):
    return [" ".join(text.split()) for text in page.tab.locator(".sample .verdict").all_inner_texts()]


def test_a_list_of_samples_says_whose_they_are(page, tmp_path):
    page.show(make_run(tmp_path / "old", "1000"), make_run(tmp_path / "new", "0111"))
    page.press("[data-flip$=worse]")
    assert page.text("#count") == "3 of 4 · old worse than new"
    page.press(".ranking .size button")
    assert page.text("#count") == "4 of 4 · new: ranked"


def test_the_baselines_score_does_not_read_as_an_answer(project, page):
    quiz.add(project, 12)
    project.pytest(quiz.answers(project, 12, lambda number: True))
    project.mmeval("baseline", "last", "old.json")
    page.show(load_run(project.pytest(quiz.answers(project, 12, lambda number: False), "--against=old.json").folder))
    assert rows(page)[0] == "missed no accuracy was 100.0% in the baseline"


def test_rows_show_the_figure_that_they_are_sorted_by(project, page):
    said = {"yes": "no", "a cat sat on the mat all day": "a cap sat in the mat all day"}
    project.write("a.jsonl", [{"id": n, "text": t, "translation": t, "reply": said[t]} for n, t in enumerate(said)])
    page.show(load_run(project.pytest("--suite=asr", "--data=a.jsonl", "--model=file:a.jsonl").folder))
    assert page.text("#count") == "2 of 2, the most edits first"
    assert [each.strip() for each in page.tab.locator(".value").all_inner_texts()] == [
        "2 edits · wer 25.0%",
        "1 edit · wer 100.0%",
    ]
    page.show(load_run(project.pytest("--suite=translation", "--data=a.jsonl", "--model=file:a.jsonl").folder))
    assert page.text("#count") == "2 of 2, the lowest chrf first"
    worst, other = (float(re.search(r"chrf ([\d.]+)", row)[1]) for row in rows(page))
    assert worst < other


@pytest.mark.parametrize(
    "refusal",
    [
        lambda: whole(None, refusal="I cannot help with that."),
        lambda: whole("I cannot help with that.", "content_filter"),
    ],
    ids=["field", "filter"],
)
def test_a_refusal_shows_its_text(project, page, serve, refusal):
    quiz.add(project, 1)
    body = refusal()
    page.show(load_run(project.pytest(f"--model={serve(lambda request: body).spec}").folder))
    assert rows(page) == ["refused I cannot help with that."]
    assert re.search(r"REPLY\s*refused\s+I cannot help with that.", page.expand().inner_text())


def test_the_kinds_of_miss_are_set_apart(page, tmp_path):
    records = [record(0, "0", miss="cut_off"), record(1, "0", miss="only_reasoning"), record(2, "e", message="down")]
    page.show(make_run(tmp_path / "a", records))
    assert re.match(r"2 missed\s+\(1 cut off, 1 only reasoning\)\s+1 error", page.text(".result footer"))


def test_the_chosen_theme_outlasts_a_reload(page, tmp_path):
    def theme_after_reload():
        page.tab.reload()
        background = page.tab.evaluate("getComputedStyle(document.body).backgroundColor")
        return "light" if int(re.search(r"\d+", background)[0]) > 128 else "dark"

    page.show(make_run(tmp_path / "a", "10"))
    page.press("#theme")
    assert theme_after_reload() == "dark"
    page.press("#theme")
    assert theme_after_reload() == "light"
    page.tab.emulate_media(color_scheme="dark")
    assert theme_after_reload() == "dark", "back at the system's theme, the page follows it again"


def test_a_long_name_leaves_the_timelines_counts_in_view(page, tmp_path):
    truth = [Segment(10 * n, 10 * n + 9, "the programme with the longest of all names") for n in range(4)]
    drawn = Timeline("WEDNESDAY MORNING SHOW " * 3, truth, truth, [(0, 0)]).to_json()
    names = [f"Qwen/Qwen2-Audio-7B-Instruct-finetuned-on-radio-{'W' * 20}-step{n}000" for n in (1, 2)]
    (tmp_path / "a.svg").write_text(stacked_svg([(name, drawn) for name in names], NARROW), "utf-8")
    page.open(tmp_path / "a.svg")
    texts = page.tab.locator("text")
    assert max(texts.evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")) <= NARROW
    said = texts.all_text_contents()
    assert said.count("1 match, 3 misses, 3 false alarms") == 2
    assert {text[-8:] for text in said if text.startswith("Qwen")} == {"step1000", "step2000"}


@pytest.mark.parametrize(("classes", "scrolls"), [(4, False), (15, True)])
def test_a_matrix_shows_its_counts_on_a_phone(project, page, classes, scrolls):
    names = [f"air conditioner or engine {n}" for n in range(classes)]
    scoring = f'score.classification(reply.text, sample["answer"], classes={names})'
    quiz.add(project, 1, quiz.TEST.replace('score.expect_equal("accuracy", reply.text, sample["answer"])', scoring))
    project.write("quiz.jsonl", [quiz.rows(1)[0] | {"id": name, "answer": name, "reply": name} for name in names])
    page.tab.set_viewport_size({"width": 360, "height": 700})
    page.show(load_run(project.pytest("--model=file:quiz.jsonl").folder))
    box = page.tab.locator(".mistakes .scrolls")
    if scrolls:
        box.get_by_text("Scroll sideways").wait_for()
    edge = box.evaluate("box => box.getBoundingClientRect().right")
    ends = box.locator("th[scope=col]").evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")
    assert sum(end <= edge + 1 for end in ends) >= 4
    assert (ends[-1] > edge + 1) == scrolls


def test_doubts_stand_apart_from_notes(page, tmp_path):
    doubted = record(0, doubts={"benchmark": "A <b>row</b> was dropped."}, warnings=["Labels differ."])
    page.show(make_run(tmp_path / "a", [doubted, record(1, warnings=["Labels differ."])]))
    assert rows(page) == ["passed doubted", "passed"]
    detail = page.expand()
    assert detail.locator(".alert.bad").all_inner_texts() == ["Doubt (benchmark): A <b>row</b> was dropped."]
    assert detail.locator(".alert.neutral").all_inner_texts() == ["Note: Labels differ."]
    page.tab.fill("[name=text]", "dropped")
    assert page.ids == ["q0"]


def test_a_sample_that_only_has_a_value_is_neither_passed_nor_missed(page, tmp_path):
    run = make_run(tmp_path / "a", [record(0, scores={"accuracy": 0.5}), record(1, "u"), record(2)])
    run.records[0].outcome = "scored"
    page.show(run)
    assert rows(page)[0] == "scored accuracy 50.0%"
    colours = page.tab.locator(".sample .pill").evaluate_all("all => all.map(each => getComputedStyle(each).color)")
    assert colours[0] == colours[1] != colours[2]
    page.choose("outcome", "scored")
    assert page.ids == ["q0"]


def test_lower_is_better_only_where_that_is_stated(page, tmp_path):
    metrics = {"length": Metric(0, None, higher_is_better=None), "cost": Metric(0, None, higher_is_better=False)}
    records = [record(n, scores={"length": 2.0, "cost": 3.0}) for n in range(2)]
    page.show(make_run(tmp_path / "a", records, plan={"metrics": metrics, "headline": ["length"]}))
    assert "lower is better" not in page.text(".headline")
    assert re.search(r"cost\s+lower is better", page.text(".totals"))
