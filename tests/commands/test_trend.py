"""`mmeval trend` on run folders. tests/stats/test_history.py has its error rates."""

import dataclasses
import random
import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from pytest_mmeval import Metric, Score
from pytest_mmeval.cli import main
from pytest_mmeval.runs.spec import Shard
from support.made_runs import make_run, record
from support.project import CHECKOUT

FORMAT_1 = CHECKOUT / "tests/formats/1"
TOPICS = ("birds", "cars", "rain")


@pytest.fixture
def mmeval(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*args, code=0):
        assert main([str(each) for each in args]) == code
        return re.sub(" +", " ", "".join(capsys.readouterr()))

    return run


@pytest.fixture
def night(tmp_path):
    """Adds the next night's run. Its folder's name does not tell its time."""
    made = []

    def add(records, **header):
        number = len(made) + 1
        started = (datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=number)).isoformat()
        header = {"name": f"n{number}", "started": started, "model": f"ckpt-{number}"} | header
        made.append(make_run(tmp_path / f".mmeval/runs/run{number * 37 % 101}", records, **header))
        return made[-1]

    return add


def quiz(**right):
    """20 samples of each topic, of which the first 13 are right unless a number or a text of marks is given."""
    records = []
    for topic in TOPICS:
        marks = right.get(topic, 13)
        for mark in marks if isinstance(marks, str) else ("1" * marks).ljust(20, "0"):
            records.append(record(len(records), mark, tags={"topic": topic}))
    return records


def scored(number, method, *args, metrics, **fields):
    score = Score(metrics)
    method(score, *args)
    sheet = score.sheet()
    return record(number, scores=sheet.values, measures=sheet.measures, **fields)


def alarms(out):
    return [line.strip() for line in out.splitlines() if re.match(" (DROP|DRIFT|LAST RUN) ", line)]


def test_thirty_nights_fit_a_screen_and_name_the_slice_that_fell(mmeval, night):
    for number in range(1, 31):
        night(quiz(rain=13 if number < 18 else 3), params={"beams": 1 if number < 18 else 2})
    out = mmeval("trend")
    assert alarms(out) == [
        "DROP all samples 65.0% to 48.3% since n18; that run also changed --param beams",
        "DROP topic=rain 65.0% to 15.0% since n18; that run also changed --param beams",
    ]
    assert "n18 2026-03-19 00:00 ckpt-18 48.3%" in out
    assert "2 lasting drops. For a closer look: mmeval compare n17 n18" in out
    assert len(out.splitlines()) <= 20
    assert re.findall(r"^ n(\d+) ", mmeval("trend", "-v"), re.M) == [str(number) for number in range(1, 31)]


@pytest.mark.parametrize(
    ("course", "expected"),
    [
        ([13, 13, 13, 13], None),
        ([13, 13, 3, 13, 13], None),
        ([13, 13, 3, 3, 3, 13], None),
        ([3, 3, 13, 13], None),
        ([13, 13, 20, 13, 13], None),
        ([13, 3], "LAST RUN topic=rain 65.0% to 15.0% in n2, not yet known to last"),
        ([13, 13, 13, 13, 3], "LAST RUN topic=rain 65.0% to 15.0% in n5, not yet known to last"),
        ([13, 13, 13, 3, 3], "DROP topic=rain 65.0% to 15.0% since n4"),
        ([13, 13, 3, 13, 13, 13, 3, 3, 3], "DROP topic=rain 65.0% to 15.0% since n7"),
        ([3, 3, 3, 18, 18, 18, 6, 6, 6], "DROP topic=rain 90.0% to 30.0% since n7"),
        ([20] * 4 + [12] * 4 + [2] * 4, "DROP topic=rain 100.0% to 10.0% since n5; worse again in n9"),
        ([18] * 3 + list(range(17, 3, -1)), "DRIFT topic=rain 90.0% to 20.0% since about n4"),
    ],
)
def test_what_each_course_is_called(mmeval, night, course, expected):
    for right in course:
        night(quiz(rain=right))
    out = mmeval("trend")
    if expected is None:
        assert alarms(out) == []
        assert f"No lasting drop over {len(course)} runs, in the whole or in 3 slices." in out
    else:
        (line,) = [line for line in alarms(out) if "rain" in line]
        assert line.startswith(expected)


def test_a_lasting_drop_does_not_hide_a_new_one(mmeval, night):
    for right in [20] * 6 + [12] * 6 + [1]:
        night(quiz(rain=right))
    assert [line for line in alarms(mmeval("trend")) if "rain" in line] == [
        "LAST RUN topic=rain 60.0% to 5.0% in n13, not yet known to last",
        "DROP topic=rain 100.0% to 60.0% since n7",
    ]


def test_a_dip_that_had_recovered_is_no_part_of_a_new_drop(mmeval, night):
    for right in [20] * 3 + [10] * 3 + [20, 2]:
        night(quiz(rain=right))
    assert [line for line in alarms(mmeval("trend")) if "rain" in line] == [
        "LAST RUN topic=rain 100.0% to 10.0% in n8, not yet known to last"
    ]


@pytest.mark.parametrize("bad_nights", [1, 3])
def test_a_last_run_on_a_few_samples_does_not_end_a_drop(mmeval, night, bad_nights):
    for right in [16] * 3 + [0] * bad_nights:
        night(quiz(rain=right))
    before = alarms(mmeval("trend"))
    night(quiz(rain=0)[-3:])
    assert len(before) == 2
    assert alarms(mmeval("trend")) == before


def test_a_few_samples_that_broke_for_good_get_a_note_and_no_alarm(mmeval, night):
    for right in [13] * 5 + [10] * 5:
        night(quiz(rain=right))
    out = mmeval("trend")
    assert alarms(out) == []
    assert "topic=rain (65.0% to 50.0% since n6)" in out


def test_errors_never_look_like_a_gain(mmeval, night):
    for number in range(8):
        night(quiz(rain=13 if number < 4 else "111" + "e" * 17))
    night(quiz(birds="e" * 20, cars="e" * 20, rain=20))
    out = mmeval("trend")
    assert "DROP topic=rain 65.0% to 15.0% since n5; with 17 samples a run in error or unscored" in out
    assert "Errors and unscored samples count as 0.0%: n8 (17)," in out
    assert "Left out n9: over half of its samples ended in an error." in out
    assert "The latest run is left out, so nothing is known after n8." in out


def test_without_a_worst_value_an_error_keeps_its_last_one(mmeval, night):
    plan = {"metrics": {"cost": Metric(0, None, higher_is_better=False)}, "headline": ["cost"]}
    for errors in (0, 1, 5):
        costs = [record(number, scores={"cost": 2.0 if number else 82.0}) for number in range(40)]
        night([record(number, "e") for number in range(errors)] + costs[errors:], plan=plan)
    out = mmeval("trend")
    assert re.findall(r"ckpt-\d (\S+)", out) == ["4.000", "4.000"]
    assert "Left out n3: 5 errors cannot be counted, as cost has no worst value." in out


def test_runs_that_do_not_compare_break_the_line(mmeval, night):
    for number in range(6):
        night(quiz(rain=13 if number < 3 else 3), plan={"judge": "rules" if number < 3 else "strict"})
    out = mmeval("trend")
    assert alarms(out) == []
    assert "The line breaks at n4: the judge was 'rules' in n3, and is 'strict' in n4." in out


@pytest.mark.parametrize("odd", [1, 7])
def test_odd_runs_in_between_do_not_hide_a_drop_behind_them(mmeval, night, odd):
    for number in range(6 + odd):
        night(quiz(rain=13 if number < 3 else 3), plan={"judge": "strict" if 3 <= number < 3 + odd else "rules"})
    assert f"DROP topic=rain 65.0% to 15.0% since n{4 + odd}" in mmeval("trend")


def test_a_drop_before_a_break_is_still_told(mmeval, night):
    for number in range(14):
        night(quiz(rain=13 if number < 3 else 3), plan={"judge": "rules" if number < 6 else f"judge {number}"})
    out = mmeval("trend", "-o", "trend.html")
    assert "DROP topic=rain 65.0% to 15.0% since n4; that line ends with n6" in out
    assert "The line breaks 8 times." in out


def test_a_small_run_in_between_does_not_hide_changed_data(mmeval, night):
    night(quiz())
    night(quiz()[:6], limit=6)
    night([dataclasses.replace(each, fingerprint="new") if each.id == "q50" else each for each in quiz()])
    assert "The line breaks at n3: the data has changed between n1 and n3" in mmeval("trend")


def test_runs_that_cannot_be_ranked_are_left_out_by_name(mmeval, night):
    doubt = {"kind": "unknown-finish", "message": "Odd.", "results": [["quiz", "default", "default"]]}
    reused = [dataclasses.replace(each, tallies={"reused_replies": 1}) for each in quiz(rain=0)]
    night(quiz())
    headers = [{"complete": False}, {"shard": Shard(1, 2, "s")}, {"rerun": True}, {"blind": True}]
    for header in [*headers, {"model_kind": "oracle"}, {"doubts": [doubt]}]:
        night(quiz(rain=0), **header)
    night(reused)
    (night(quiz(rain=0)).folder / "samples.jsonl").write_text("{}\n")
    torn = night(quiz(rain=0)).folder
    (torn / "run.json").write_text("{")
    night([])
    night(quiz())
    out = mmeval("trend")
    reasons = ["incomplete", "shard", "--lf", "blind", "oracle", "unknown-finish", "earlier run", "cannot be read"]
    for number, reason in enumerate(reasons, 2):
        assert re.search(f"Left out n{number}: .*{reason}", out)
    assert f"Left out {torn.name}: it cannot be read" in out
    assert "Left out n11: it recorded no sample." in out
    assert "No lasting drop over 2 runs" in out
    assert "over 3 runs" in mmeval("trend", "--accept=unknown-finish")


def test_a_metric_without_a_direction_raises_no_alarm(mmeval, night):
    for value in (9.0, 9.0, 1.0, 1.0):
        night([record(n, scores={"size": value + n}) for n in range(20)], plan={"metrics": {}, "headline": ["size"]})
    out = mmeval("trend")
    assert alarms(out) == []
    assert "No alarm can be raised: nothing says whether a higher size is better" in out
    assert "No drop was found" not in out


def test_added_samples_neither_make_a_drop_nor_hide_one(mmeval, night):
    for number in range(8):
        hard = [record(100 + each, "0", tags={"topic": "birds"}) for each in range(20)]
        easy = [record(200 + each, "1", tags={"topic": "rain"}) for each in range(30)]
        night(quiz() if number < 4 else quiz(rain=3) + hard + easy)
    found = alarms(mmeval("trend"))
    assert "DROP topic=rain 65.0% to 15.0% since n5; on the 20 samples that ran before and after" in found
    assert not any("birds" in line for line in found)


def test_nights_that_draw_other_samples(mmeval, night):
    for seed in range(10):
        drawn = random.Random(seed).sample(range(100_000), 60)
        records = [record(number, str(int(number % 10 < (8 if seed < 6 else 3)))) for number in drawn]
        night(records, seed=seed, limit=60)
    (line,) = alarms(mmeval("trend"))
    assert re.fullmatch(r"DROP all samples [78]\d\.\d% to [23]\d\.\d% since n7", line)


def test_other_samples_that_were_not_drawn_break_the_line(mmeval, night):
    night(quiz()[:20])
    night(quiz()[20:])
    assert "The line breaks at n2: n2 shares no sample with n1." in mmeval("trend")


F1 = {"f1": Metric(higher_is_better=True, formula="2 * hit / (2 * hit + lost)")}
TEXT = "the cat sat on the mat"
WHOLE_SET = {
    "wer": lambda score, n, ok: score.transcription(TEXT if ok else "the dog", TEXT, normalize="none"),
    "bleu": lambda score, n, ok: score.translation(TEXT if ok else "the dog", TEXT),
    "macro_f1": lambda score, n, ok: score.classification(TOPICS[(n + (not ok)) % 3], TOPICS[n % 3], classes=TOPICS),
    "f1": lambda score, n, ok: score.count(hit=int(ok), lost=int(not ok)),
}


@pytest.mark.parametrize("name", WHOLE_SET)
def test_figures_of_the_whole_set_with_repeats_and_clusters(mmeval, night, name):
    metrics = F1 if name == "f1" else {}
    runs = []
    for right in (18, 18, 18, 4, 4):
        records = []
        for number, repeat in ((number, repeat) for number in range(40) for repeat in range(2)):
            fields = {"tags": {"topic": TOPICS[number // 20]}, "cluster": f"s{number // 2}", "repeat": repeat}
            is_right = number + repeat < right or 20 <= number < 38
            records.append(scored(number, WHOLE_SET[name], number, is_right, metrics=metrics, **fields))
        runs.append(night(records, plan={"metrics": metrics, "headline": [name]}, repeats=2))
    show = runs[0].parts[0].metrics[name].show
    old, new = (show(run.results[0]["slices"]["topic"]["birds"][name]["mean"]) for run in (runs[0], runs[-1]))
    out = mmeval("trend")
    assert f"DROP topic=birds {old} to {new} since n4" in out
    assert "topic=cars" not in out


def test_a_baseline_file_comes_first_and_borrows_its_tags(mmeval, night):
    old = night(quiz())
    mmeval("baseline", "n1", "release.json")
    shutil.rmtree(old.folder)
    night(quiz(rain=3))
    night(quiz(rain=3))
    assert "DROP topic=rain 65.0% to 15.0% since n2" in mmeval("trend", "n3", "release.json", "n2", "last")
    mmeval("baseline", "n3", "later.json")
    assert "LAST RUN all samples 65.0% to 48.3% in later.json" in mmeval("trend", "release.json", "later.json")


def test_runs_and_baseline_files_of_format_1(mmeval):
    out = mmeval("trend", FORMAT_1 / "run", FORMAT_1 / "baseline.json")
    assert "No lasting drop over 2 runs" in out
    everything = [path.parent for path in FORMAT_1.rglob("run.json")] + sorted(FORMAT_1.glob("*/baselines/*.json"))
    assert "cannot be read" not in mmeval("trend", *everything, "-o", "trend.html")


def test_runs_with_one_name_are_told_apart_by_their_ids(mmeval, night):
    first, second = (night(quiz(rain=right), name="nightly").folder.name for right in (13, 3))
    assert f"mmeval compare {first} {second}" in mmeval("trend")


def test_bad_usage(mmeval, night, tmp_path):
    assert "no runs here yet" in mmeval("trend", code=4)
    folder = night(quiz()).folder
    (folder / "report.html").write_text("mine")
    (tmp_path / "notes.json").write_text("{}")
    assert "there is no run 'n7'" in mmeval("trend", "n1", "n7", code=4)
    assert "not written by pytest-mmeval" in mmeval("trend", "notes.json", code=4)
    assert "ends in .html" in mmeval("trend", "-o", "trend.png", code=4)
    assert "is part of the run" in mmeval("trend", "-o", folder / "report.html", code=4)
    assert "No earlier run compares with n1" in mmeval("trend")


def test_each_suite_and_axis_of_real_runs_has_its_own_trend(project):
    rows = [{"id": f"q{number}", "question": f"{number}", "answer": "yes"} for number in range(12)]
    project.write("quiz.jsonl", rows)
    project.write("agents.py", "good = lambda prompt: 'yes'\nbad = lambda prompt: 'no' if 'loud' in prompt else 'yes'")
    project.write(
        "test_quiz.py",
        """
        import pytest
        from pytest_mmeval import benchmark

        @pytest.mark.parametrize("voice", ["soft", "loud"])
        @benchmark("quiz", data="quiz.jsonl")
        async def test_quiz(sample, model, score, voice):
            score.expect_equal("accuracy", (await model.ask(voice + sample["question"])).text, sample["answer"])
        """,
    )
    for agent in ("good", "bad"):
        project.pytest(f"--model=py:agents:{agent}", "--judge=rules", f"--name={agent}")
    trend = project.mmeval("trend")
    _, soft, loud, _ = re.sub(" +", " ", trend.out).split("\n\n")
    assert trend.code == 0
    assert "voice=soft" in soft and "No lasting drop" in soft
    assert alarms(loud) == ["LAST RUN all samples 100.0% to 0.0% in bad, not yet known to last"]
