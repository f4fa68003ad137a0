"""From a red build to its cause, in real Chromium."""

import re
import shlex
import shutil

import pytest

from pytest_mmeval import Metric, load_run
from support import quiz
from support.browser import seconds_played, width_shown
from support.made_runs import make_run, record
from support.media import clip, picture


def test_the_first_screen_has_the_verdict_and_every_headline(project, page):
    suites = "mmau,meld,crate,radio,asr,translation,pope,chartqa,textvqa,mmmu"
    run = project.pytest(f"--suite={suites}", "--data=bundled", "--limit=2", "--model=baseline", "--gate=asr.wer<=0.1")
    page.show(load_run(run.folder))
    assert re.search(r"Failed\s+asr: wer is .*, and must be at most 10.0%", page.text("#verdict"))
    assert page.tab.locator("#overview tr").count() == 11
    box = page.tab.locator("#overview").bounding_box()
    assert box["y"] + box["height"] < 800


def test_a_failed_gate_leads_to_its_samples_with_the_baseline_files_scores(project, page):
    quiz.add(project, 12)
    project.pytest(quiz.answers(project, 12, lambda number: number > 0))
    project.mmeval("baseline", "last", "old.json")
    model = quiz.answers(project, 12, lambda number: number > 7)
    gate = "--gate=quiz.accuracy[level=hard]>=0.9"
    project.pytest(model, "--against=old.json", gate, "--repeats=2", "--html-report=page.html")
    page.open(project.path / "page.html")

    page.tab.locator("#verdict").get_by_text("7 samples worse").click()
    assert page.ids[:3] == ["q1", "q1 repeat 1", "q2"]
    assert page.text("#count").startswith("7 of 12 samples, in 14 rows")
    assert re.search(r"Baseline's score\s+accuracy 100.0%", page.expand().inner_text())
    page.tab.locator("#verdict").get_by_text("2 samples that count against it").click()
    assert page.ids[::2] == ["q0", "q5"]

    assert project.mmeval("report", "old.json", "last", "-o", "both.html").code == 0
    page.open(project.path / "both.html")
    page.tab.get_by_text("7 worse", exact=True).click()
    assert len(page.ids) == 14


def test_the_address_holds_the_view(page, tmp_path):
    page.show(make_run(tmp_path / "a", "10" * 120))
    page.choose("outcome", "missed")
    page.tab.locator(".pages").first.select_option("3")
    page.expand(1)
    address = page.tab.url

    page.tab.goto("about:blank")
    page.tab.goto(address)
    assert page.text(".sample[open] .id") == "q203"
    assert page.tab.input_value("[name=outcome]") == "missed"
    page.tab.go_back()
    page.tab.go_back()
    page.tab.go_back()
    assert page.text("#count") == "120 of 240; showing 101 to 120"
    page.tab.go_back()
    page.tab.go_back()
    page.tab.get_by_text("240 of 240; showing 1 to 50").wait_for()


def test_a_mistyped_address_breaks_nothing(page, tmp_path):
    page.show(make_run(tmp_path / "a", "10"))
    page.tab.goto(f"{page.tab.url}#slice=[&page=x&result=9&group=77&open=z&section=nowhere")
    page.tab.get_by_text("No sample matches.").wait_for()
    page.press("[name=clear]")
    assert page.ids == ["q0", "q1"]


def test_every_count_opens_its_samples(page, tmp_path):
    records = [record(0), record(1, "0"), record(2, "0", miss="refused"), record(3, "e", message="down")]
    records[0].scores["rare"], records[1].tallies = 0.0004, {"blank_replies": 1}
    page.show(make_run(tmp_path / "a", records, plan={"metrics": {"accuracy": Metric(), "rare": Metric(0, None)}}))
    assert "0.0004" in page.text(".totals")
    for text, ids in {"n=3": ["q0", "q1", "q2"], "n=1": ["q0"], "1 refused": ["q2"], "1 error": ["q3"]}.items():
        page.tab.get_by_role("button", name=text, exact=True).first.click()
        assert page.ids == ids
    page.tab.locator(".alert", has_text="was blank").get_by_text("Show").click()
    assert page.ids == ["q1"]


def test_edits_are_marked_the_worst_first_and_confusions_open_their_samples(project, page):
    texts = ["a cat sat", "the cat ran far", "a dog"]
    project.write(
        "a.jsonl",
        [{"id": n, "text": t, "reply": t.replace("cat", "cap").replace(" far", "")} for n, t in enumerate(texts)],
    )
    page.show(load_run(project.pytest("--suite=asr", "--data=a.jsonl", "--model=file:a.jsonl").folder))
    assert page.ids == ["1", "0", "2"]
    edits = page.expand().locator(".text:has(del)")
    assert edits.locator("del").all_inner_texts() == ["cat", "far"]
    assert edits.locator("ins").all_inner_texts() == ["cap"]
    page.tab.locator(".commonest tr", has_text="cat → cap").get_by_role("button", name="2").click()
    assert page.ids == ["1", "0"]


def test_a_cell_of_the_confusion_matrix_opens_its_samples(project, page):
    scoring = 'score.classification(reply.text, sample["category"], classes=["odd", "even"])'
    quiz.add(project, 4, quiz.TEST.replace('score.expect_equal("accuracy", reply.text, sample["answer"])', scoring))
    project.write("said.csv", "id,reply\nq0,odd\nq1,odd\nq2,odd\nq3,what\n")
    page.show(load_run(project.pytest("--model=file:said.csv").folder))
    assert re.search(r"even\s+0\s+2\s+0\s+0.0%\s+odd\s+0\s+1\s+1\s+50.0%", page.text(".matrix"))
    page.press(".matrix button")
    assert page.ids == ["q0", "q2"]


def test_what_was_sent_stands_in_its_place(project, page, serve):
    sent = 'model.ask("Before", Audio.from_samples(sample.audio.samples()[:400], 16_000), "Between", Image("a.png"))'
    test = quiz.TEST.replace('model.ask(sample.audio, sample["question"])', sent)
    quiz.add(project, 1, test.replace("import benchmark", "import Audio, Image, benchmark"))
    project.write("a.png", picture())
    page.show(load_run(project.pytest(f"--model={serve().spec}").folder))
    detail = page.expand()
    assert detail.locator(".pieces > *").evaluate_all("all => all.map(each => each.firstChild.nodeName)") == [
        "#text",
        "AUDIO",
        "#text",
        "IMG",
    ]
    assert seconds_played(detail.locator(".pieces")) == pytest.approx(0.025)
    assert width_shown(detail.locator("img")) == 16
    assert "0.wav · the row's own, not sent as it is" in detail.inner_text()


@pytest.mark.parametrize("subtype", ["DOUBLE", "MS_ADPCM", "GSM610", "FLOAT", "ULAW"])
def test_any_wav_plays(page, tmp_path, subtype):
    (tmp_path / "a.wav").write_bytes(clip("WAV", subtype, rate=8000))
    page.show(make_run(tmp_path / "a", [record(0, media=[{"kind": "audio", "path": str(tmp_path / "a.wav")}])]))
    assert seconds_played(page.expand()) == pytest.approx(0.5, abs=0.07)


def test_a_tools_json_is_readable_and_the_decider_is_named(project, page):
    run = project.pytest("--suite=crate", "--model=baseline", "--limit=1", "-m", "open")
    page.show(load_run(run.folder))
    text = page.expand().inner_text()
    assert re.search(r"• title: .*\n\s+url: ", text)
    assert "decided by the rules" in text


def test_long_names_are_told_apart_where_they_are_cut(page, tmp_path):
    page.show(*(make_run(tmp_path / str(n), "10", name=f"Qwen/Qwen2-Audio-7B-ft-step{n}000") for n in (1, 2)))
    assert page.tab.locator("#columns .run").all_inner_texts() == ["…step1000", "…step2000"]


def test_a_timeline_fits_a_narrow_screen(project, page):
    page.show(load_run(project.pytest("--suite=radio", "--model=oracle", "--limit=1").folder))
    page.tab.set_viewport_size({"width": 390, "height": 700})
    timeline = page.expand().locator(".timeline img:visible")
    assert width_shown(timeline) == 420
    assert timeline.bounding_box()["width"] < 390


@pytest.mark.parametrize("elsewhere", [False, True], ids=["ini", "-c"])
def test_the_command_runs_just_that_row_and_harms_nothing(project, page, serve, elsewhere):
    test = quiz.TEST.replace("@benchmark", '@__import__("pytest").mark.parametrize("beams", [1, 4])\n@benchmark')
    quiz.add(
        project, 3, test.replace("score):", "score, beams):").replace("metrics=", 'settings={"tone": "a"}, metrics=')
    )
    configured = (
        "mmeval_out = out\nmmeval_html_report = page.html\nmmeval_seed = 5\nmmeval_set = tone=b\nmmeval_limit = 2\n"
    )
    project.write("ci/eval.ini" if elsewhere else "pytest.ini", f"[pytest]\n{configured}")
    home, server = project.path / ("ci" if elsewhere else ""), serve()
    args = "test_quiz.py", "--model=m", "--repeats=2", "--seed=0", "--set=tone=c", *["-c", "ci/eval.ini"] * elsewhere
    project.env["OPENAI_API_KEY"] = "key"
    assert "8 missed" in project.start(*args, env={"OPENAI_BASE_URL": server.url}).communicate()[0]
    before = (home / "page.html").read_bytes()
    page.open(home / "page.html")
    variable, _, *again = shlex.split(page.expand(7).locator("code").text_content())

    assert project.start(*again, env=dict([variable.split("=")])).wait() == 0
    (folder,) = (home / ".mmeval/runs").iterdir()
    (only,), run = load_run(folder).records, load_run(folder)
    assert only.nodeid == load_run(home / "out").parts[1].records[-1].nodeid
    assert run.header["seed"] == 0
    assert run.parts[0].plan.settings == {"tone": "c"}
    assert (home / "page.html").read_bytes() == before


def clips_in(page_file):
    return page_file.read_text().count("data:audio/wav")


@pytest.mark.parametrize("media", ["embed", "copy"])
def test_no_command_harms_a_downloaded_artifact(project, serve, media):
    quiz.add(project, 3)
    for name in ("old", "new"):
        project.pytest(f"--model={serve().spec}", f"--out={name}")
        project.mmeval("report", name, f"--media={media}")
    shutil.rmtree(project.path / "clips")

    bare = project.mmeval("report", "old", "--media=none")
    assert clips_in(project.path / "old/report.html") == 0
    assert "holds media and was left in place" in bare.out
    project.mmeval("report", "old")
    project.mmeval("report", "new", "old")
    project.mmeval("report", "new")
    assert [clips_in(project.path / name) for name in ("old/report.html", "new/report.html", "comparison.html")] == [
        3
    ] * 3


def test_a_moved_project_finds_its_clips(project, serve):
    quiz.add(project, 3)
    project.pytest(f"--model={serve().spec}", "--out=out")
    project.path = project.path.rename(project.path.with_name("moved"))
    project.mmeval("report", "out")
    assert clips_in(project.path / "out/report.html") == 3


def test_one_sample_counts_against_a_gate(project):
    quiz.add(project, 3)
    model = quiz.answers(project, 3, lambda number: number > 0)
    project.pytest(model, "--gate=quiz.accuracy>=0.9", "--html-report=page.html")
    assert "1 sample that counts against it" in (project.path / "page.html").read_text("utf-8")
