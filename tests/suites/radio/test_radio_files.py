"""Detectors' files, scored through pytest."""

import json
import shutil

import pytest
from pytest import approx

from support.media import wav

TRUTH = "0:00 - 1:40 01.le-journal.m4a\n1:40 - 3:20 02.meteo.m4a\n"
BOTH_MODES = ("-m", "labelled or agnostic")


def row(label, start, end, detected_at=None, confidence=None):
    return {"label": label, "start": start, "end": end, "detected_at": detected_at, "confidence": confidence}


def run(project, results, truths, *args):
    """Each is a mapping from a file's name to its content."""
    for folder, files in (("results", results), ("truth", truths)):
        for name, content in files.items():
            project.write(f"{folder}/{name}", content)
    return project.pytest("--suite=radio", "--data=truth", "--model=file:results", *args)


def scores(outcome, mode="labelled"):
    return {record["id"]: record["scores"] for record in outcome.records if record["mode"] == mode}


def doubts(outcome):
    return {record["id"]: record["doubts"]["benchmark"] for record in outcome.records if record.get("doubts")}


def test_the_published_values(project, reference):
    folder = reference / "segments"
    names = ["deepseek", "audio_pretrained", "hybrid", "ml_audio"]
    results = {f"{name}.json": (folder / f"rlac_{name}.json").read_bytes() for name in names}
    results["gamed.json"] = [each | {"detected_at": 0} for each in json.loads(results["hybrid.json"])]
    truths = dict.fromkeys(results, (folder / "rlac_truth.json").read_bytes())
    results["dcase.txt"], truths["dcase.txt"] = ((folder / f"dcase_{n}.txt").read_bytes() for n in ("system", "truth"))

    outcome = run(project, results, truths, *BOTH_MODES)
    assert doubts(outcome) == {}
    found = scores(outcome, "agnostic") | {"labelled": scores(outcome)["deepseek"]}
    for name, expected in {
        "deepseek": (12, 86.67, 67.10),
        "labelled": (10, 86.47, 55.79),
        "audio_pretrained": (3, 93.74, 22.50),
        "hybrid": (8, 52.35, 26.18),
        "ml_audio": (6, 48.65, 6.08),
    }.items():
        assert [found[name][metric] for metric in ("matches", "quality", "score")] == approx(expected, abs=0.005)
    assert [found["dcase"][metric] for metric in ("matches", "f1", "mean_iou")] == approx([18, 0.580645, 0.760501])
    assert round(found["gamed"]["score"]) == 46
    assert found["gamed"]["causal_score"] <= found["hybrid"]["causal_score"]

    as_published = ["--set=iou=0.3", "--set=latency_full=10", "--set=latency_zero=120"]
    found = scores(run(project, {}, {}, "-m", "agnostic", *as_published), "agnostic")
    assert [found[name]["score"] for name in names] == approx([67.10, 38.09, 29.61, 7.69], abs=0.005)


def test_folders_pair_up_and_each_broadcast_has_its_own_fate(project):
    results = {
        "Good_results.json": [row("Le Journal", 0, 80, 60), row("Météo", 100, 200, 90), row("pub", 200, 210, 205)],
        "empty.json": [],
        "renamed.json": [row("news", 0, 100, 5), row("weather", 100, 200, 105)],
        "markers.json": [row("le journal", 1, 3, 3), row("météo", 98, 100, 100)],
        "partial.json": [row("le journal", 0, 100, 5), row("météo", 100, 200)],
        "week/broken.json": '[\n{"start": 5, "end": 1}]',
        "binary.json": b"\x00\x01\x02\x03" + b"x" * 99,
        "bad_truth.json": [],
        "stray.json": [],
    }
    truths = {f"{name}.txt": TRUTH for name in ("empty", "renamed", "markers", "partial", "week/broken", "binary")}
    truths |= {"good.txt": TRUTH + "to check\n", "missing.txt": TRUTH, "bad_truth.txt": "0:09 - 0:01 a"}
    outcome = run(project, results, truths | {"README.md": "hello", "lone.wav": b"RIFF"})

    found = scores(outcome)
    # The mean latency is 25 s; match by match, 60 s earns nothing, and nor does -10 s.
    quality = 100 * (0.6 * 0.9 + 0.4 * (1 - 20 / 55))
    assert found["good"] == approx(
        {"f1": 0.8, "precision": 2 / 3, "recall": 1, "matches": 2, "mean_iou": 0.9, "latency": 25, "early": 1}
        | {"quality": quality, "score": 0.8 * quality, "causal_score": 0.8 * 54}
    )
    nothing = dict.fromkeys(("score", "causal_score", "f1", "precision", "recall", "matches", "early"), 0)
    assert found["empty"] == found["renamed"] == found["markers"] == nothing
    assert found["partial"]["score"] == approx(80), "the match without detected_at earns no latency credit"
    assert outcome.means["score"] == approx((0.8 * quality + 80) / 5)
    assert outcome.code == 1
    assert outcome.result["errors"] == 4
    assert outcome.result["headline"] == "score"
    for name, message in {
        "missing": "has no result for 'missing'",
        "week/broken": "broken.json, line 2: the end",
        "binary": "not a text file",
        "bad_truth": "bad_truth.txt, line 1: the end",
    }.items():
        assert message in outcome.by_id[name]["message"]
    for warning in (
        "good: 1 of 2 matches are early",
        "good.txt, line 3: left out as a note: 'to check'",
        "renamed: labels are why nothing matched: without them, 2 would",
        "markers: the detections look like start markers",
        "partial: 1 of 2 matches lack detected_at",
        "for want of a truth file: results/stray.json",
        "for want of a truth file: truth/lone.wav",
    ):
        assert any(warning in note for record in outcome.records for note in record["warnings"])
    assert doubts(outcome) == {}
    assert "Météo" in (outcome.folder / outcome.by_id["good"]["files"]["timeline.svg"]).read_text("utf-8")
    assert outcome.by_id["good"]["details"]["timeline"]["matches"] == [[0, 0], [1, 1]]


def test_without_detected_at_the_headline_is_f1_even_beside_an_empty_result(project):
    outcome = run(project, {"a.txt": "0\t100\tle journal", "b.json": []}, {"a.txt": TRUTH, "b.txt": TRUTH})
    assert outcome.result["headline"] == "f1"
    assert outcome.means == approx({"f1": 1 / 3, "precision": 0.5, "recall": 0.25, "matches": 0.5, "mean_iou": 1})


def test_settings(project):
    project.write("truth.txt", TRUTH)
    project.write("aliases.txt", "le journal = news")
    found = [row("news", 8, 9, 9, 0.5), row("météo", 92, 93, 101), row("météo", 100, 101, 101, 0.49)]
    project.write("found.json", found)
    settings = "match=onset tolerance=8 aliases=aliases.txt min_confidence=0.5 iou_weight=0 latency_full=0"
    outcome = project.pytest(
        "--suite=radio", "--data=truth.txt", "--model=file:found.json", *(f"--set={each}" for each in settings.split())
    )
    assert outcome.means["f1"] == 1
    assert outcome.means["score"] == approx(100 * (1 - 5 / 60))
    assert "min_confidence kept the detections that have no confidence: 1" in doubts(outcome)["truth"]


def test_a_file_of_several_recordings_is_a_sample_for_each(project):
    project.write("truth.tsv", "a.wav\t0\t10\tcar\nb.wav\t20\t30\tbus\nc.wav\t0\t5\tcar\nd.wav\t0\t5\tcar")
    project.write(
        "found.tsv", "filename,onset,offset,event_label\nx/a.wav,0,10,car\nb.wav,0,10,car\nc.wav,,,\ne.wav,0,1,x"
    )
    outcome = project.pytest("--suite=radio", "--data=truth.tsv", "--model=file:found.tsv")
    assert outcome.outcomes == {"a": "passed", "b": "missed", "c": "missed", "d": "missed"}
    assert "has no row for 'd', which counts as no detections" in doubts(outcome)["d"]
    assert "has no row" not in doubts(outcome)["c"]
    assert "not scored, for want of their truth: e." in doubts(outcome)["a"]


def test_a_guess_or_a_dropped_row_is_a_doubt_that_says_what_to_change(project):
    found = [row("le journal", 0, 100), row("météo", 100, 200)]
    results = {
        "clean.json": found,
        "truth_row.json": found,
        "result_rows.json": found + [row(f"ad {n}", 300, None) for n in range(9)],
        "other.tsv": "tuesday.wav\t0\t100\tle journal",
    }
    truths = {
        "clean.txt": TRUTH + "# 4:00 - 5:00 sport\n",
        "truth_row.txt": TRUTH + "sport (4:00 - 5:00)\n",
        "result_rows.txt": TRUTH,
        "other.tsv": "monday.wav\t0\t100\tle journal",
    }
    outcome = run(project, results, truths)
    assert outcome.means["f1"] == 1, "each would pass for perfect"
    said = doubts(outcome)
    assert said.keys() == {"truth_row", "result_rows", "other"}
    assert "line 3: left out 'sport (4:00 - 5:00)', which may be a segment. Write it like" in said["truth_row"]
    assert "left out 'ad 0', as its end is unknown. Give its end" in said["result_rows"]
    assert "Doubts not listed here: 6." in said["result_rows"]
    assert "is of the recording 'tuesday', and its truth of 'monday'. Give that" in said["other"]


def test_audio_is_doubted_only_where_a_detector_hears_it(project, serve):
    files = {"short.txt": TRUTH, "short.wav": wav(1), "twice.txt": "0\t1\tnews", "twice.wav": wav(2)}
    stored = run(project, {"short.json": [], "twice.json": []}, files | {"twice.wave": wav(4)})
    assert doubts(stored) == {}
    for listener in ("baseline", serve(lambda request: "[]").spec):
        said = doubts(project.pytest("--suite=radio", "--data=truth", f"--model={listener}"))
        assert "but the truth runs to 200 s. Give the whole recording" in said["short"]
        assert "twice has several recordings" in said["twice"]


def test_a_clip_without_true_events_can_have_false_alarms(project):
    project.write("truth.tsv", "filename\tonset\toffset\tevent_label\na.wav\t0\t10\tcar\nb.wav\t\t\t\nc.wav\t\t\t")
    project.write("found.tsv", "a.wav\t0\t10\tcar\nb.wav\t0\t10\tcar")
    outcome = project.pytest("--suite=radio", "--data=truth.tsv", "--model=file:found.tsv")
    assert {id: each["f1"] for id, each in scores(outcome).items()} == {"a": 1, "b": 0, "c": 1}


def test_broadcasts_without_detected_at_stay_in_the_score(project):
    results = {f"{n}.json": [row("le journal", 0, 60)] for n in range(9)}
    results["9.json"] = [row("le journal", 0, 100, 1), row("météo", 100, 200, 101)]
    assert run(project, results, {f"{n}.txt": TRUTH for n in range(10)}).means["score"] == approx((9 * 24 + 100) / 10)


def test_a_header_alone_counts_as_a_blank_reply(project):
    assert "1 reply was blank" in run(project, {"a.csv": "label,start,end\n"}, {"a.txt": TRUTH}).out


@pytest.mark.parametrize("model", ["truth", "one.json"])
def test_the_wrong_file_is_never_scored(project, model):
    for name in ("truth/a.txt", "truth/b.txt"):
        project.write(name, TRUTH)
    project.write("one.json", [row("le journal", 0, 100)])
    outcome = project.pytest("--suite=radio", "--data=truth", f"--model=file:{model}")
    assert outcome.outcomes == {"a": "error", "b": "error"}


def test_a_sample_is_its_truth_wherever_and_however_it_is_written(project):
    first = run(project, {"a.json": [], "b.json": []}, {"a.txt": TRUTH, "b.txt": TRUTH})
    shutil.rmtree(project.path / "truth")
    project.write("moved/a.csv", "100,200,02.meteo.m4a\n0,100,01.le-journal.m4a")
    project.write("moved/b.txt", TRUTH.replace("3:20", "3:21"))
    second = project.pytest("--suite=radio", "--data=moved", "--model=file:results")
    assert [first.by_id[id]["fingerprint"] == second.by_id[id]["fingerprint"] for id in "ab"] == [True, False]


@pytest.mark.parametrize(
    ("truths", "args", "message"),
    [
        (["a.txt"], ["--set=latency_zero=5"], "latency_zero must be over latency_full"),
        (["a.txt", "a_results.csv"], [], "are both the truth of 'a'"),
    ],
)
def test_usage_errors(project, truths, args, message):
    outcome = run(project, {"a.json": []}, dict.fromkeys(truths, TRUTH), *args)
    assert outcome.code == 4
    assert message in outcome.out


def test_the_baseline_on_the_bundled_sample_gives_no_note(project):
    run = project.pytest("--suite=radio", "--model=baseline")
    assert (run.code, run.run["notes"]) == (0, [])
