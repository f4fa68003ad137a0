"""The page in real Chromium, from disk."""

import re
import shlex
import shutil

import pytest

from pytest_mmeval import Metric, load_run
from pytest_mmeval.hashing import digest
from pytest_mmeval.report.html import writer as html
from pytest_mmeval.report.html.writer import write_report
from support import quiz
from support.browser import seconds_played, width_shown
from support.made_runs import make_run, record
from support.media import picture, wav

MARKUP = "</script><!--<script>document.title='ran'</script><img src=x id=made>\"'&amp;{{ 1 }}"


def test_a_run_from_gates_to_the_command_for_one_sample(project, page):
    quiz.add(project)
    model = quiz.answers(project, 10, lambda number: None if number == 9 else number < 6)
    project.pytest(model, "--gate=quiz.accuracy >= 0.9", "--html-report=out/page.html")
    shutil.rmtree(project.path / "clips")
    page.open(project.path / "out/page.html")

    assert re.search(
        r"Failed.*must be at least 90.0%.*1 error.*failed\s+quiz.accuracy >= 0.9.*66.7%.*35.4% to 87.9%.*by slice",
        page.text("main"),
        re.S,
    )
    page.choose("outcome", "error")
    assert page.ids == ["q9"]
    page.choose("outcome", "missed")
    assert page.ids == ["q6", "q7", "q8"]
    page.choose("slice", "odd")
    assert page.ids == ["q7"]
    detail = page.expand()
    assert re.search(
        r"PROMPT\s+7.wav\s+q7.*REPLY.*no\s+Read as\s+no\s+Expected\s+yes\s+Missed\s+accuracy", detail.inner_text(), re.S
    )
    assert seconds_played(detail) == pytest.approx(0.05)

    program, *args = shlex.split(detail.locator("code").text_content())
    assert program == "pytest"
    assert project.pytest(*args).outcomes == {"q7": "missed"}


def test_every_bundled_suite(project, page):
    outcome = project.pytest(
        "--suite=mmau,meld,crate,radio", "--model=baseline", "--limit=1", "-m", "not crate or open"
    )
    assert outcome.code == 0
    page.show(load_run(outcome.folder))
    details = {result["suite"]: page.expand(number) for number, result in enumerate(outcome.run["results"])}
    assert all(seconds_played(details[suite]) > 0.5 for suite in ("mmau", "meld", "radio"))
    assert width_shown(details["crate"].locator("img")) > 100
    assert re.search(r"TOOL CALL\s*web_search\s+query: .*JUDGE.*by the rules", details["crate"].inner_text(), re.S)
    assert width_shown(details["radio"].locator(".timeline img:visible")) > 100
    assert page.tab.locator("svg").count() == 0
    assert re.search(r"Read as\s+Expected\s+pitch\s+\w+\s+\w+", details["meld"].locator("table").inner_text())


def test_bars_stand_where_their_numbers_say(page, tmp_path):
    plan = {"metrics": {"accuracy": Metric(), "luck": Metric(chance_of="accuracy"), "turns": Metric(0, None)}}
    records = [
        record(
            n, scores={"accuracy": int(n < 3), "luck": 0.25 * (1 + n // 4), "turns": 2.0}, tags={"half": "ab"[n // 4]}
        )
        for n in range(8)
    ]
    page.show(make_run(tmp_path / "a", records, plan=plan))
    shares = """tracks => tracks.map(track => {
        const box = selector => track.querySelector(selector).getBoundingClientRect()
        const { left, width } = track.getBoundingClientRect()
        return [box(".fill").right, box(".whisker").right, box(".mark").left + 1].map(x => (x - left) / width)
    })"""
    first, second = page.tab.locator(".panel:visible .track").evaluate_all(shares)
    assert first + second == pytest.approx([0.75, 0.954, 0.25, 0, 0.49, 0.5], abs=0.01)
    assert "luck 37.5%" in page.text(".headline")
    page.tab.select_option(".slices select", "turns")
    assert "2.000" in page.text(".panel:visible")
    page.press(".panel:visible [data-value=b]")
    assert page.ids == ["q4", "q5", "q6", "q7"]


def test_flipped_samples_stand_side_by_side(page, tmp_path):
    def run(name, marks):
        turns = [{"role": "user", "text": "the question"}, {"role": "assistant", "text": f"{name} says so"}]
        return make_run(tmp_path / name, [record(n, mark, transcript=turns) for n, mark in enumerate(marks)])

    page.show(run("old", "10010e"), run("new", "1110011"))
    assert re.search(r"1\s+new\s+60.0%.*2\s+old\s+40.0%", page.text(".ranking"), re.S)
    assert re.search(
        r"old against new\s+-20.0 points.*n=5\s+no clear difference\s+1 better\s+2 worse", page.text(".pairs"), re.S
    )
    assert "not run" in page.text(".sample:last-child")
    page.choose("flip", "Between any runs")
    assert page.ids == ["q1", "q2", "q3"]
    page.press("[data-flip$=worse]")
    assert page.ids == ["q1", "q2"]
    detail = page.expand()
    assert detail.inner_text().count("the question") == 1
    old, new = (detail.get_by_text(f"{name} says so").bounding_box() for name in ("old", "new"))
    assert old["y"] == new["y"] and old["x"] < new["x"]


def test_whatever_people_and_models_wrote_stays_text(page, tmp_path):
    svg = "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'><script>console.log('ran')</script></svg>"
    roles = ("system", "user", "transcript", "tool", "assistant", "judge")

    def run(name, mark):
        fields = dict.fromkeys(("id", "answer", "expected", "message"), MARKUP)
        turns = [{"role": role, "text": f"{MARKUP}\u202e", "name": MARKUP, "arguments": {MARKUP: 1}} for role in roles]
        sample = record(
            0,
            mark,
            **fields,
            tags={MARKUP: MARKUP, "__proto__": "constructor"},
            transcript=turns,
            warnings=[MARKUP],
            details={MARKUP: MARKUP, "timeline": MARKUP},
            files={"a.svg": svg, "a.html": MARKUP},
            media=[{"kind": "image", "path": MARKUP, "digest": None}],
        )
        gates = [{"name": MARKUP, "passed": False, "message": MARKUP, "results": []}]
        plan = {"metrics": {"accuracy": Metric(help=MARKUP)}, "command": [MARKUP], "judge": MARKUP}
        return make_run(tmp_path / name, [sample], name=MARKUP, model=MARKUP, gates=gates, args=[MARKUP], plan=plan)

    runs = run("a", "0"), run("b", "1")
    for shown in (runs[:1], runs):
        page.show(*shown)
        page.press("[data-tag]")
        assert page.ids == [MARKUP]
        detail = page.expand()
        assert detail.inner_text().count(f"{MARKUP}\\u202e") == 3 + 3 * len(shown)
        assert width_shown(detail.locator("img").first) == 9
        assert page.tab.locator("#made, svg").count() == 0
        assert page.tab.title().endswith("· mmeval")


def test_a_page_says_what_the_model_did_not_get(page, tmp_path):
    (tmp_path / "a.png").write_bytes(picture())
    cover = {"kind": "image", "path": str(tmp_path / "a.png")}
    then = make_run(tmp_path / "then", [record(0, media=[{**cover, "digest": digest(picture(seed=1))}])])
    page.show(then, make_run(tmp_path / "control", [record(0, media=[cover])], blind=True))
    changed, withheld = page.expand().locator("figure").all()
    assert "has changed since the run" in changed.inner_text() and changed.locator("img").count() == 0
    assert "withheld from control (--blind)" in withheld.inner_text()


def test_a_large_run_loads_media_on_demand_after_a_move(page, tmp_path, monkeypatch):
    monkeypatch.setattr(html, "MOST_TEXT_IN_PAGE", 50_000)
    (tmp_path / "clips").mkdir()
    records = []
    for number in range(1001):
        path = tmp_path / f"clips/{number}.wav"
        path.write_bytes(wav(number, seconds=0.02 if number == 1000 else 0.01))
        turns = [{"role": "assistant", "text": "Crème Brûlée" if number == 1000 else "plain"}]
        records.append(record(number, media=[{"kind": "audio", "path": str(path)}], transcript=turns))
    write_report([make_run(tmp_path / "run", records)], tmp_path / "run/a #1 é%.html")
    shutil.rmtree(tmp_path / "clips")
    page.open((tmp_path / "run").rename(tmp_path / "artifact") / "a #1 é%.html")

    assert len(page.ids) == 50
    assert page.text("#count") == "1,001 of 1,001; showing 1 to 50"
    page.press("[data-turn='1']")
    assert page.ids[0] == "q50"
    assert len(page.requests) == 1
    page.tab.fill("[name=text]", "brulee CREME")
    page.tab.get_by_text("1 of 1,001", exact=True).wait_for()
    assert page.ids == ["q1000"]
    assert not any(url.endswith(".wav") for url in page.requests)
    assert seconds_played(page.expand()) == pytest.approx(0.02)
    assert any(url.endswith(".wav") for url in page.requests)

    shutil.rmtree(tmp_path / "artifact/a #1 é%_media")
    page.open(tmp_path / "artifact/a #1 é%.html")
    page.expand().get_by_text("could not load the audio. Keep the folder a #1 é%_media").wait_for()
    page.tab.fill("[name=text]", "plain")
    page.tab.get_by_text("These samples could not be loaded").wait_for()
    page.tolerated = "ERR_FILE_NOT_FOUND"


def test_keyboard_themes_and_a_narrow_screen(page, tmp_path):
    long = "unbroken" * 30
    records = [record(n, tags={"level": f"{long}{n}"}, answer=long) for n in range(20)]
    runs = [make_run(tmp_path / name, records, name=name + long) for name in "abcdef"]
    page.show(*runs[:2])
    keys = page.tab.keyboard
    keys.press("/")
    keys.type("q1")
    for _ in range(12):
        keys.press("Tab")
        if page.tab.locator("summary:focus").count():
            break
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "Space"):
        keys.press(key)
    assert page.text(".sample[open] .id") == "q10"
    assert page.tab.locator("[data-tag]:visible").count() == 7
    page.press(".unfold")
    assert page.tab.locator("[data-tag]:visible").count() == 20

    def brightness():
        return int(re.search(r"\d+", page.tab.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    assert brightness() > 200
    page.tab.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.press("#theme")
    assert brightness() > 200
    page.tab.emulate_media(color_scheme="light")

    page.tab.set_viewport_size({"width": 360, "height": 700})
    for shown in (runs[:1], runs):
        page.show(*shown)
        page.expand()
        assert page.tab.evaluate("document.documentElement.scrollWidth") == 360
