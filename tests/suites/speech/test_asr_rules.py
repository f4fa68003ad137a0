"""The `asr` suite on clips without speech, on the leaderboard's sets, and beside runs of the earlier default."""

import random

import pytest

from pytest_mmeval import Score
from pytest_mmeval.metrics.transcripts import Transcriptions
from suites.asr.speakers import with_speaker
from support.chat import completion
from support.hub_server import AUDIO, parquet
from support.media import wav

SENTENCE = "the quick brown fox jumps over the lazy dog again"
CALLS = """
    from pytest_mmeval import benchmark

    @benchmark("calls", data="calls.jsonl", answer="text", tags=["kind"])
    async def test_calls(sample, model, score):
        reply = await model.ask(sample.id)
        score.transcription(reply.text, sample["text"])
"""


def with_silence(project, on_silence, *args):
    """Ten clips of speech that are heard rightly, and ten without."""
    rows = [{"id": n, "kind": "speech", "text": SENTENCE} for n in range(10)]
    rows += [{"id": 10 + n, "kind": "silence", "text": ""} for n in range(10)]
    project.write("replies.jsonl", [{"id": row["id"], "reply": row["text"] or on_silence} for row in rows])
    project.write("test_calls.py", CALLS)
    project.write("calls.jsonl", rows)
    return project.pytest("--model=file:replies.jsonl", *args)


def test_invented_words_fail_gates_slices_and_comparisons(project):
    limits = ["wer<=5%", "wer[kind=silence]<=0", "insertions<=1%", "wer[kind=speech]<=0"]
    gates = [f"--gate=calls.{limit}" for limit in limits]
    quiet = with_silence(project, "", *gates)
    assert quiet.code == 0, quiet
    assert "20 passed" in quiet.out
    project.mmeval("baseline", "last", "old.json")

    run = with_silence(project, "Thank you.", *gates, "--against=old.json", "--html-report=page.html")
    assert run.verdicts == [False, False, False, True, False]
    assert run.means["wer"] == run.means["insertions"] == 0.2
    assert run.result["slices"]["kind"]["silence"]["wer"] == {"mean": 20, "low": None, "high": None, "n": 10}
    assert "on 20 pairs" in run.run["gates"][-1]["message"]
    assert "10 of 10 transcripts had words where nothing was said" in run.out

    only_silence = "--against=old.json", "-m", "tag(kind='silence')"
    assert with_silence(project, "", *only_silence).verdicts == [True]
    run = with_silence(project, "Thank you.", *only_silence)
    assert run.verdicts == [False]
    assert "each invented word adds 100%" in run.out


def test_only_an_empty_answer_is_right_for_silence(project, serve):
    project.write("test_calls.py", CALLS)
    texts = {"speech": SENTENCE, "quiet": "", "loop": "", "fault": ""}
    project.write("calls.jsonl", [{"id": id, "kind": id, "text": text} for id, text in texts.items()])
    replies = {"speech": completion(SENTENCE), "quiet": completion(""), "loop": completion("you " * 7, "length")}
    server = serve(lambda request: replies.get(request.text, {}))
    gates = "--gate=calls.insertions[kind=quiet]<=0", "--gate=calls.wer[kind=loop]<=0", "--gate=calls.wer<=75%"
    run = project.pytest(f"--model={server.spec}", "--retries=0", "--max-errors=1", *gates)
    assert run.outcomes == {"speech": "passed", "quiet": "passed", "loop": "missed", "fault": "error"}
    assert run.means["wer"] == 0.7
    assert run.verdicts == [True, False, False]


def test_the_leaderboards_sets_keep_its_rules_and_gain_speakers(project, hub, serve):
    texts = ["Yes.", "Mm.", "Yes.", "ignore_time_segment_in_scoring", "Yes."]
    rows = [
        {"id": f"AMI_EN2002a_H00_MEE07{n % 3}_0_{n}", "dataset": "ami", "text": text, "audio": {"bytes": wav(n)}}
        for n, text in enumerate(texts)
    ]
    card = "---\nconfigs:\n- config_name: ami\n  data_files:\n  - split: test\n    path: ami/test-*\n---\n"
    files = {"README.md": card.encode(), "ami/test-0.parquet": parquet(rows, {"audio": AUDIO})}
    hub.add("hf-audio/open-asr-leaderboard", files)
    server = serve(lambda request: {"text": "yes"})
    args = "--suite=asr", "--data=hub", "-m", "ami", f"--model=whisper@{server.url}"

    run = project.pytest(*args, "--gate=asr.wer<=0")
    assert run.code == 0, run
    assert run.result["plan"]["settings"]["normalize"] == "whisper"
    assert [record["cluster"] for record in run.records] == ["MEE070", "MEE071", "MEE072", "MEE070", "MEE071"]
    assert run.result["outcomes"]["ungraded"] == 2
    assert sum("model" in record["usage"] for record in run.records) == 3

    run = project.pytest(*args, "--set=normalize=spoken", "--set=unit=characters")
    assert run.means["cer"] == pytest.approx(3 / 9)
    assert sum("model" in record["usage"] for record in run.records) == 4


@pytest.mark.parametrize(
    ("id", "speaker"),
    [
        ("1089-134686-0002", "1089"),
        ("AMI_ES2004c_H02_MEE014_0045596_0046596", "MEE014"),
        ("4483338/125.wav", "4483338"),
        ("002d12258ff802d65f79ae2eef99e4ab/75.wav", "002d12258ff802d65f79ae2eef99e4ab"),
        ("POD1000000021_S0000276", "POD1000000021"),
        ("20181022-0900-PLENARY-en_20181022-19:42:13_4", "20181022-0900-PLENARY-en_20181022-19:42:13"),
        ("clip-7", ""),
    ],
)
def test_an_id_tells_the_speaker_only_in_the_leaderboards_rows(id, speaker):
    assert with_speaker({"id": id, "dataset": "any"})["speaker"] == speaker
    assert with_speaker({"id": id, "dataset": "any", "speaker": "ann"})["speaker"] == "ann"
    assert with_speaker({"id": id})["speaker"] == ""


def test_a_baseline_of_the_earlier_default_gets_the_upgrade_step(project):
    project.write("calls.jsonl", [{"id": n, "text": SENTENCE, "reply": SENTENCE} for n in range(6)])
    args = "--suite=asr", "--data=calls.jsonl", "--model=file:calls.jsonl"
    project.pytest(*args, "--set=normalize=whisper", "--name=old")
    project.mmeval("baseline", "old", "old.json")
    run = project.pytest(*args, "--against=old.json", "--name=new")
    assert run.verdicts == [False]
    for out in (run.out, project.mmeval("compare", "old.json", "new").out, project.mmeval("compare", "new", "old").out):
        assert "--set normalize=whisper" in out
    assert project.pytest(*args, "--against=old.json", "--set=normalize=whisper").verdicts == [True]


def clips(heard_of):
    """Clips of 5 to 100 s, spoken at an uneven pace, of which the model gives `heard_of(words with their times)`."""
    draw = random.Random(0)
    for seconds in range(5, 101, 5):
        times = sorted(draw.uniform(0, seconds) for _ in range(round(seconds * draw.uniform(2, 3))))
        words = [(time, draw.choice([*SENTENCE.split(), *"abcdefghjk"])) for time in times]
        text, reply = (" ".join(word for _, word in each) for each in (words, heard_of(words)))
        yield {"id": seconds, "duration": seconds, "text": text, "reply": reply}


def test_a_note_says_when_only_the_start_of_long_clips_is_heard(project):
    project.write("calls.jsonl", list(clips(lambda words: [each for each in words if each[0] < 30])))
    run = project.pytest("--suite=asr", "--data=calls.jsonl", "--model=file:calls.jsonl", "-n", "2")
    assert any(f"Deletions gather after about {seconds} s" in run.out for seconds in range(28, 33)), run


@pytest.mark.parametrize(
    "heard_of",
    [
        lambda words: words[: len(words) // 2],
        lambda words: words[-60:],
        lambda words: words[::2],
        lambda words: [],
        lambda words: words[:75] if 120 < len(words) < 160 else words,
    ],
    ids=["first half", "only the end", "every other word", "nothing", "a few clips"],
)
def test_other_deletions_get_no_such_note(heard_of):
    measures = []
    for row in clips(heard_of):
        (score := Score({})).transcription(row["reply"], row["text"], seconds=row["duration"])
        measures.append(score.sheet().measures["wer"])
    assert not list(Transcriptions("wer", measures).caveats())


@pytest.mark.parametrize(
    ("references", "passed"), [(["", ""], False), (["[silence]", ""], True), ([None, "[silence]"], False)]
)
def test_references_that_may_be_missing_pass_no_gate(project, references, passed):
    project.write("test_calls.py", CALLS)
    project.write(
        "calls.jsonl", [{"id": n, "kind": "a", "text": text, "reply": ""} for n, text in enumerate(references)]
    )
    run = project.pytest("--model=file:calls.jsonl", "--gate=calls.wer <= 5%")
    assert run.verdicts == [passed]
    assert ("missing-reference" in run.out) != passed


@pytest.mark.parametrize(
    "reply",
    [
        completion("<think>Hm, is there any"),
        completion("<think>Hm, is there any", "length"),
        completion(None, refusal="No."),
    ],
)
def test_no_answer_on_a_clip_without_speech_costs_one_insertion(project, serve, reply):
    project.write("test_calls.py", CALLS)
    project.write("calls.jsonl", [{"id": "a", "kind": "silence", "text": "[silence]"}])
    run = project.pytest(f"--model={serve(lambda request: reply).spec}", "--gate=calls.wer <= 0")
    assert (run.verdicts, run.outcomes, run.means["wer"]) == ([False], {"a": "missed"}, 1)
