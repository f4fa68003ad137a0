import json
import re
import shlex

import pytest

from pytest_mmeval import load_run
from support.hub_server import AUDIO, parquet
from support.media import wav
from support.project import CHECKOUT

NAMES = "abcdefgh"
TURNS = [(0, 10, "ann", "shall we start"), (10, 20, "bob", "not yet")]


def stm(recordings):
    return "".join(
        f"{name} 1 {who} {start} {end} {text}\n"
        for name, turns in recordings.items()
        for start, end, who, text in turns
    )


def everywhere(turns=TURNS, **others):
    return stm(dict.fromkeys(NAMES, turns) | others)


def without_words(turns):
    return [(start, end, who, "") for start, end, who, _ in turns]


@pytest.fixture
def meetings(project):
    """Scores an output, given as STM, against eight recordings without audio."""
    project.write("ref.stm", everywhere())

    def run(output, *args):
        project.write("out.stm", output)
        return project.pytest("--suite=meetings", "--data=ref.stm", "--model=file:out.stm", *args)

    return run


def every_way(project, *args):
    """The run alone, once it is known to have the figures of one with two workers and of two merged shards."""
    alone = project.pytest("--suite=meetings", *args)
    assert alone.code == 0, alone
    shards = [project.pytest("--suite=meetings", *args, f"--shard={number}/2").folder for number in (1, 2)]
    assert project.mmeval("merge", *shards, "--out=merged").code == 0
    merged = json.loads((project.path / "merged/run.json").read_text())["results"][0]
    assert merged["metrics"] == project.pytest("--suite=meetings", *args, "-n2").result["metrics"]
    assert merged["metrics"] == alone.result["metrics"]
    return alone


def expected_rows(path):
    return {row["id"]: row for row in map(json.loads, path.read_text().splitlines())}


def counts_of(run, key):
    return {id: record["measures"][key]["counts"] for id, record in run.by_id.items()}


@pytest.mark.parametrize(
    ("collar", "der", "seconds"),
    [
        (0, 0.17985, [2523.11, 1332.30, 1668.60, 30713.92]),
        pytest.param(0.25, 0.112395, [1395.00, 463.01, 797.79, 23629.12], marks=pytest.mark.slow),
    ],
)
def test_amis_published_der(project, reference, collar, der, seconds):
    folder = reference / "diarization"
    files = [f"--data={folder}/ami_test.ref.rttm", f"--model=file:{folder}/ami_test.pyannote.rttm"]
    run = every_way(project, *files, f"--set=uem={folder}/ami_test.uem", f"--set=collar={collar}")
    counts = counts_of(run, "der")
    assert list(run.means) == ["der", "missed", "false_alarm", "confusion"]
    assert run.means["der"] == pytest.approx(der, abs=5e-6)
    assert [sum(column) for column in zip(*counts.values(), strict=True)] == pytest.approx(seconds, abs=0.006)
    rows = {
        id: row[f"collar{collar}"] for id, row in expected_rows(folder / "ami_test.pyannote.expected.jsonl").items()
    }
    names = ("miss", "false_alarm", "confusion", "total")
    assert counts == {id: pytest.approx([row[name] for name in names], abs=0.001) for id, row in rows.items()}


@pytest.mark.parametrize("is_every_way", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_libricss_cpwer(project, reference, is_every_way):
    folder = reference / "diarization"
    args = [f"--data={folder}/libricss.ref.stm", f"--model=file:{folder}/libricss.hyp.stm", "--set=normalize=none"]
    run = every_way(project, *args) if is_every_way else project.pytest("--suite=meetings", *args)
    assert run.means["cpwer"] == pytest.approx(7746 / 107383)
    assert {id: (sum(counts[:3]), counts[3]) for id, counts in counts_of(run, "cpwer").items()} == {
        id: (row["errors"], row["length"]) for id, row in expected_rows(folder / "libricss.expected.jsonl").items()
    }


def test_the_oracle_the_baseline_a_diarizing_server_and_a_chat_model(project, serve):
    turn = {"start": 0, "end": 5, "speaker": "A", "text": "Good morning"}
    replies = iter(
        [json.dumps({"segments": [turn]}), "I cannot.", json.dumps({"segments": [{**turn, "end": 10**400}]})]
    )
    server = serve(lambda r: {"text": "Good morning", "segments": [turn]} if "audio/" in r.path else next(replies))
    rivals = ["--versus=baseline", f"--versus=gpt-4o-transcribe-diarize@{server.url}"]
    run = project.pytest("--suite=meetings", "--data=bundled", "--model=oracle", "-m", "audio and meetings", *rivals)
    oracle, baseline, served = (result["metrics"] for result in run.run["results"])
    assert (oracle["der"]["mean"], oracle["cpwer"]["mean"], run.run["doubts"]) == (0, 0, [])
    assert 0.5 < baseline["der"]["mean"] < 1 and "cpwer" not in baseline
    assert 0.9 < served["cpwer"]["mean"] < 1
    chat = project.pytest("--suite=meetings", "-m", "prompted", f"--model={server.spec}")
    assert chat.result["misses"] == {"inexact": 2, "unreadable": 1}, chat
    assert sorted(record["scores"]["der"] == 1 for record in chat.records) == [False, True, True]


def test_leaving_out_words_or_speech_gains_nothing(meetings):
    gates = [f"--gate=meetings.{gate}" for gate in ("der <= 13%", "cpwer <= 20%", "confusion <= 1%")]
    run = meetings(everywhere(a=without_words(TURNS), b=[(0, 0, "none", "")]), *gates)
    assert run.means == {"der": 1 / 8, "missed": 1 / 8, "false_alarm": 0, "confusion": 0, "cpwer": 2 / 8}
    assert run.verdicts == [True, False, False]
    assert "gave no words for 2 of 8 recordings" in run.out
    assert "(b) had no whole reply" in run.out


def test_a_system_that_never_gives_words_has_no_cpwer(meetings):
    run = meetings(everywhere(without_words(TURNS), b=[(0, 0, "none", "")]), "--gate=meetings.cpwer <= 100%")
    assert "cpwer" not in run.means and "cpwer:" not in run.out
    assert (run.verdicts, run.outcomes["a"], run.outcomes["b"]) == ([False], "passed", "missed")


@pytest.mark.parametrize("data", ["timed.stm", "untimed.json"])
def test_a_silent_recording_brings_no_der_where_a_side_has_no_times(project, data):
    def untimed(text):
        return [{"session_id": name, "speaker": "ann", "words": words} for name, words in [("a", text), ("b", "")]]

    project.write("timed.stm", "a 1 ann 0 1 good day\nb 1 none 0 0\n")
    project.write("untimed.json", untimed("good day"))
    project.write("out.json", untimed("bad day"))
    run = project.pytest("--suite=meetings", f"--data={data}", "--model=file:out.json", "--gate=meetings.der <= 100%")
    assert (run.means, run.verdicts) == ({"cpwer": 0.5}, [False])


def test_a_recording_that_the_output_or_the_uem_lacks_is_an_error(project, meetings):
    project.write("scored.uem", "".join(f"{name} 1 0 20\n" for name in NAMES if name != "b"))
    output = everywhere(a=[], z=TURNS)
    run = meetings(output, "--set=uem=scored.uem", "--max-errors=2", "--gate=meetings.der <= 100%")
    errors = {record["id"]: record["message"] for record in run.records if record["outcome"] == "error"}
    assert errors.keys() == {"a", "b"}
    assert "out.stm has no recording 'a'" in errors["a"] and "scored.uem has no recording 'b'" in errors["b"]
    assert (run.code, run.verdicts) == (1, [False])
    assert "Not scored, as the data lacks them: z" in run.out


def test_against_tests_both_figures_and_refuses_other_rules(project, meetings):
    def against(output, *args):
        run = meetings(output, "--set=uem=uems", "--against=baseline.json", *args)
        return run.code, run.run["gates"][0]["message"] if run.folder.exists() else run.out

    project.write("uems/all.uem", "".join(f"{name} 1 0 20\n" for name in NAMES))
    first = meetings(everywhere(), "--set=uem=uems")
    assert project.mmeval("baseline", first.folder, "baseline.json").code == 0
    assert against(everywhere())[0] == 0
    code, message = against(everywhere([(start, end, who, "what") for start, end, who, _ in TURNS]))
    assert code == 1 and "cpwer" in message
    code, message = against(everywhere(without_words(TURNS)))
    assert code == 1 and "the baseline has cpwer, and this run has none" in message
    code, message = against(everywhere(), "--set=collar=0.25")
    assert code != 0 and "collar" in message
    project.write("uems/all.uem", "".join(f"{name} 1 0 30\n" for name in NAMES))
    code, message = against(everywhere())
    assert code != 0 and "the scoring setting uem" in message


def test_shards_compare_a_folder_of_uems_by_its_stretches(project, meetings):
    def shard(number, folder, end):
        project.write(f"{folder}/all.uem", "".join(f"{name} 1 0 {end}\n" for name in NAMES))
        return meetings(everywhere(), f"--set=uem={folder}", f"--shard={number}/2").folder

    first = shard(1, "uems", 20)
    refused = project.mmeval("merge", first, shard(2, "uems", 5), "--out=mixed")
    assert refused.code != 0 and "the scoring setting uem" in refused.out
    assert project.mmeval("merge", first, shard(2, "elsewhere", 20.0), "--out=merged").code == 0


def test_the_reference_passes_no_gate_as_the_output(project):
    project.write("files/ref.stm", everywhere())
    project.write("files/out.txt", "Not what a folder of outputs is read for.")
    project.write("rows.csv", "id,reference\na,files/ref.stm\n")
    for data, output in [("files/ref.stm", "files"), ("rows.csv", "files/ref.stm")]:
        run = project.pytest("--suite=meetings", f"--data={data}", f"--model=file:{output}", "--gate=meetings.der<0.1")
        assert run.verdicts == [False] and "against itself" in run.out, run


def test_a_files_only_recording_must_not_be_another_samples(project, meetings):
    project.write("a.stm", stm({"a": TURNS}))
    project.write("unnamed.stm", stm({"audio": TURNS}))
    project.write("rows.csv", "id,reference,meeting\na,a.stm,\nb,a.stm,\nc,unnamed.stm,\nd,a.stm,a\n")
    run = meetings(everywhere(), "--data=rows.csv")
    assert run.outcomes == {"a": "passed", "b": "error", "c": "passed", "d": "passed"}
    assert "a.stm has only the recording 'a', and this sample is 'b'" in run.out


def test_tables_seglst_and_folders_serve_on_either_side(project):
    listed = [{"start": start, "end": end, "speaker": who, "text": text} for start, end, who, text in TURNS]
    seglst = [
        {"session_id": "a", "speaker": who, "start_time": a, "end_time": b, "words": text} for a, b, who, text in TURNS
    ]
    project.write("ref.json", seglst)
    project.write("data/truth/a.stm", stm({"a": TURNS}))
    project.write("data/rows.csv", "audio,reference\na.wav,truth/a.stm\n")
    project.write("out/a.json", {"segments": listed[:1]})
    project.write("out.json", seglst[:1])
    project.write("out.jsonl", [{"id": "a", "reply": "shall we start", "segments": listed[:1]}])
    for data, output in [("ref.json", "out"), ("data/rows.csv", "out.json"), ("data/truth", "out.jsonl")]:
        run = project.pytest("--suite=meetings", f"--data={data}", f"--model=file:{output}")
        assert (run.means["der"], run.means["cpwer"]) == (0.5, 0.4), run

    project.write("both.jsonl", [{"id": "a", "segments": listed, "reply": "one"}])
    run = project.pytest("--suite=meetings", "--data=both.jsonl", "--model=file:both.jsonl")
    assert run.code != 0 and "would be scored against themselves" in run.out


@pytest.mark.slow
def test_the_hubs_lists_of_times_and_speakers(project, hub):
    row = {"audio": {"bytes": wav(1), "path": "a.wav"}, "speakers": ["ann", "bob"]}
    row |= {"timestamps_start": [0.0, 1.0], "timestamps_end": [1.0, 4.0]}
    hub.add("diarizers-community/voxconverse", {"data/test-00000-of-00001.parquet": parquet([row], {"audio": AUDIO})})
    project.write("out.rttm", "SPEAKER a 1 0 4 <NA> <NA> A <NA> <NA>\n")
    run = project.pytest("--suite=meetings", "--data=hub", "-m", "voxconverse", "--model=file:out.rttm")
    assert run.means["confusion"] == 0.25, run


def test_radio_points_here_and_passes_no_system_that_mixes_speakers_up(project):
    def radio(*speakers):
        lines = [f"SPEAKER a 1 {10 * at} 10 <NA> <NA> {who} <NA> <NA>\n" for at, who in enumerate(speakers)]
        return "".join(lines)

    project.write("truth.rttm", radio("ann", "bob"))
    verdicts = []
    for speakers in ("AA", "AB"):
        project.write("out.rttm", radio(*speakers))
        args = ["--data=truth.rttm", "--model=file:out.rttm", "-m", "agnostic", "--gate=radio.f1 >= 0.9"]
        run = project.pytest("--suite=radio", *args)
        assert "--suite=meetings" in run.out
        verdicts += run.verdicts
    assert verdicts == [False, True]
    project.write("truth.stm", stm({"a": TURNS}))
    assert "--suite=meetings" in project.pytest("--suite=radio", "--data=truth.stm", "--model=oracle").out


def test_the_manuals_examples_run(project):
    blocks = re.finditer(
        r"(?:^`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", (CHECKOUT / "docs/meetings.md").read_text(), re.M | re.S
    )
    project.write("standup.wav", wav(1))
    runs = []
    for file, language, text in (block.groups() for block in blocks):
        if file:
            project.write(file, text)
        for line in text.splitlines() if language == "sh" else ():
            program, *args = shlex.split(line, comments=True)
            if program == "pytest" and "@" not in line:
                runs.append(project.pytest(*args))
                assert runs[-1].code == 0, runs[-1]
    assert len(runs) == 3
    assert (runs[0].means["der"], runs[0].means["cpwer"]) == pytest.approx((2.5 / 9.5, 4 / 13))
    assert all(load_run(run.folder).parts[0].headline == "der" for run in runs)
