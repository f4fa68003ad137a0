"""A table with times cuts its recordings, and a mapping that nothing reads is refused."""

import numpy as np
import pytest
import soundfile

from pytest_mmeval import Audio, SampleError, SetupError
from pytest_mmeval.data.sample import fingerprint
from support.loading import SPEECH, samples_of

HEAR = """
def hear(audio):
    return "low" if audio.seconds == 1 and audio.samples().max() < 0.3 else "high" if audio.seconds == 1 else "both"
"""


@pytest.fixture
def talk(project):
    """A quiet second, then a loud one."""
    wave = np.sin(np.arange(16_000) / 4)
    project.write("talk.wav", Audio.from_samples(np.concatenate([0.2 * wave, 0.6 * wave]), 16_000).data)
    project.write("loud.wav", Audio.from_samples(0.6 * wave, 16_000).data)
    return lambda table, renames=None, **declared: samples_of(
        project.write("turns.csv", table), renames, **SPEECH | {"other_columns": []} | declared
    )


def heard(samples):
    return [(sample.audio.seconds, round(float(sample.audio.samples().max()), 1)) for sample in samples.values()]


@pytest.mark.parametrize(
    ("header", "first", "second", "renames"),
    [
        ("start,end", "0,1", "1,2", {}),
        ("Start,End", ",0:01", "00:00:01.000,", {}),
        ("offset,duration", "0,1", "1,1", {}),
        ("start,duration", "0,1", "1,1", {}),
        ("start_time,end_time", "0,1", "1,2", {}),
        ("startSec,endSec", "0,1", "1,2", {}),
        ("start[s],end[s]", "0,1", "1,2", {}),
        ("Start.Time,End.Time", "0,1", "1,2", {}),
        ("stime,etime", "0,1", "1,2", {}),
        ("tmin,tmax", "0,1", "1,2", {}),
        ("start_time,end_time", "0s,1s", "1000 ms,2 sec", {}),
        ("Start (s),End (s)", "0,1", "1,2", {}),
        ("from,to", "0,1", "1,2", {"start": "from", "end": "to"}),
        ("at,length", "0,1", "1,1", {"offset": "at", "duration": "length"}),
        ("onset,offset", "0,1", "1,2", {"start": "onset", "end": "offset"}),
        ("start,end,a,b", "0,2,0,1", "0,2,1,2", {"start": "a", "end": "b"}),
    ],
)
@pytest.mark.parametrize("column", ["audio", "audio_filepath"])
def test_each_row_gets_its_stretch(talk, column, header, first, second, renames):
    samples = talk(f"{column},{header},text\ntalk.wav,{first},low\ntalk.wav,{second},high\n", renames)
    assert heard(samples) == [(1, 0.2), (1, 0.6)]


def test_a_file_that_is_cut_already_is_not_cut_again(talk):
    rows = "id,audio,start,end,text\na,talk.wav,1,2,high\nb,loud.wav,{},high\n"
    for times in ("100,101", "0.3,1.3"):
        assert heard(talk(rows.format(times))) == [(1, 0.6), (1, 0.6)]
    with pytest.raises(SampleError, match="the cut is outside the file"):
        heard(talk(rows.format("100,130")))


def test_long_files_with_one_row_each_are_cut_or_refused(project, talk):
    project.write("copy.wav", (project.path / "talk.wav").read_bytes())
    rows = "audio,{},text\ntalk.wav,{},low\ncopy.wav,{},high\n"
    assert heard(talk(rows.format("start_time,end_time", "0,1", "1,2"))) == [(1, 0.2), (1, 0.6)]
    with pytest.raises(SetupError, match="longer than the stretches that begin at 'start_ms'"):
        talk(rows.format("start_ms,end_ms", "0,1000", "1000,2000"))


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("begin_time,end_time", "0,2", "310.5,311.5"),
        ("StartTime,EndTime", '"00:14:38,127","00:14:45,378"', '"00:00:09,000","00:00:08,000"'),
        ("start_ms,end_ms", "0,2000", "5000,6000"),
    ],
)
def test_clips_that_keep_their_times_as_a_record_stay_as_they_are(talk, header, first, second):
    samples = talk(f"audio,{header},text\ntalk.wav,{first},both\nloud.wav,{second},high\n")
    bare = talk("audio,text\ntalk.wav,both\nloud.wav,high\n")
    assert heard(samples) == [(2, 0.6), (1, 0.6)]
    assert list(map(fingerprint, samples.values())) == list(map(fingerprint, bare.values()))


def test_several_questions_on_one_recording_get_all_of_it(talk):
    assert (
        heard(talk("id,audio,question,x,y,text\na,talk.wav,First?,0,1,low\nb,talk.wav,Then?,1,2,high\n"))
        == [(2, 0.6)] * 2
    )


@pytest.fixture
def call(project, talk):
    """Quiet on the left, and loud on the right."""
    wave = np.sin(np.arange(16_000) / 4)
    soundfile.write(project.path / "call.wav", np.stack([0.2 * wave, 0.6 * wave], axis=1), 16_000)
    return lambda column, first, second, *more, **declared: talk(
        f"id,audio,{column},text\na,call.wav,{first},low\nb,call.wav,{second},high\n", *more, **declared
    )


@pytest.mark.parametrize("names", ["0 1", "1 2", "A B", "left Right"])
def test_each_row_gets_its_channel(call, names):
    assert heard(call("channel", *names.split())) == [(1, 0.2), (1, 0.6)]
    assert heard(call("side", *names.split(), {"channel": "side"})) == [(1, 0.2), (1, 0.6)]


@pytest.mark.parametrize(("names", "message"), [("1 1", "from 0 or from 1"), ("agent caller", "names no channel")])
def test_a_channel_that_is_in_doubt_is_refused(call, names, message):
    with pytest.raises(SetupError, match=message):
        call("channel", *names.split())


def test_a_channel_may_be_only_a_record(talk, call):
    assert heard(talk("audio,channel,text\ntalk.wav,1,both\nloud.wav,2,high\n")) == [(2, 0.6), (1, 0.6)]
    assert len(set(heard(call("channel", "BBC", "BBC")))) == 1


def test_check_names_rows_that_cannot_all_be_right(project, talk, call):
    def check(table, *arguments):
        project.write("turns.csv", table)
        return project.mmeval("check", *arguments, "--data=turns.csv")

    timed = "id,audio,von,bis,text\na,talk.wav,0,1,low\nb,talk.wav,1,2,high\n"
    assert "column.start=von" in check(timed, "asr").out
    listed = check('id,audio,text\na,talk.wav,"[""low"", ""lo""]"\nb,talk.wav,high\n', "asr")
    assert listed.code == 1
    assert "line 2: the 'text' is a list" in listed.out
    assert "different answers for the whole of one recording, as line 2 and line 3 do" in listed.out
    project.write("test_own.py", OWN_BENCHMARK.format(declared=""))
    assert "unless the body reads 'von'" in check(timed, "test_own.py").out
    sides = "id,audio,channel,text\na,call.wav,0,low\nb,call.wav,1,high\n"
    assert "unless the body reads 'channel'" in check(sides, "test_own.py").out


def test_times_that_are_the_answer_cut_nothing(talk):
    samples = talk("id,audio,start,end,text\na,talk.wav,0,1,low\nb,talk.wav,1,2,high\n", answer=["start", "end"])
    assert heard(samples) == [(2, 0.6), (2, 0.6)]


def test_a_row_with_other_times_is_another_sample(talk):
    before, after = (talk(f"id,audio,start,end,text\na,talk.wav,0,{end},low\n")["a"] for end in (1, 2))
    assert fingerprint(before) != fingerprint(after)


@pytest.mark.parametrize(
    ("header", "first", "second", "message"),
    [
        (
            "from,to",
            "0,1",
            "1,2",
            "line 3: rows share a recording.*column.start=from --set column.end=to",
        ),
        ("start_ms,end_ms", "0,1000", "1000,2000", "differ in 'start_ms'"),
        ("onset,offset,duration", "0,1,1", "1,2,1", "differ in 'onset'"),
        ("start", "0", "1", "differ in 'start'"),
        ("start,end", "0f,1f", "1f,2f", "line 2: expected seconds"),
        ("von,bis", "0,1", "1,2", "pass --set column.start=von --set column.end=bis"),
        ("in (s),out (s)", "0,1", "1,2", r"--set 'column.start=in_\(s\)'"),
        ("time,end", "0,1", "1,2", "column.start=time --set column.end=end"),
        ("when", "0:00-0:01", "0:01-0:02", "differ in their answer and in 'when'"),
        ("start", "00:00:00:00", "00:00:01:00", "differ in their answer and in 'start'"),
        ("start,end", "0,1", "2,1", "line 3: the clip ends at 1 s"),
    ],
)
def test_times_that_cannot_be_used_are_refused(talk, header, first, second, message):
    with pytest.raises(SetupError, match=message):
        talk(f"audio,{header},text\ntalk.wav,{first},low\ntalk.wav,{second},high\n")


def test_asr_cuts_by_mapped_columns_and_refuses_a_mapping_that_it_never_reads(project, talk):
    project.write("turns.csv", "id,audio,a,b,text\nt0,talk.wav,0,1,low\nt1,talk.wav,1,2,high\n")
    project.write("ears.py", HEAR)
    options = ["--suite=asr", "--data=turns.csv", "--model=py:ears:hear"]
    run = project.pytest(*options, "--set=column.start=a", "--set=column.end=b")
    assert run.outcomes == {"t0": "passed", "t1": "passed"}, run
    assert "that the row gives in 'a' and 'b'" in run.out
    for name in ("strat", "language"):
        refused = project.pytest(*options, f"--set=column.{name}=a")
        assert refused.code == 4
        assert f"nothing in asr reads a column '{name}'" in refused.out


def test_a_body_may_read_any_mapped_column_and_keeps_the_recording_if_it_reads_the_times(project, talk):
    talk("id,audio,start,end,text,x\na,talk.wav,1,2,high,y\n")
    project.write("helpers.py", "def hint_of(row):\n    return row['hint']")
    project.write(
        "test_when.py",
        """
        from helpers import hint_of
        from pytest_mmeval import benchmark

        @benchmark("when", data="turns.csv", audio="audio", answer="text", prompt="{topic}")
        async def test_when(sample, model, score):
            assert (sample["start"], sample.audio.seconds) == ("1", 2)
            assert {hint_of(sample), sample[f"option_{1}"], sample.prompt()} == {"y"}
            score.expect("ran", True)
        """,
    )
    mappings = [f"--set=column.{name}=x" for name in ("hint", "option_1", "topic")]
    run = project.pytest("--model=oracle", *mappings)
    assert (run.code, run.outcomes) == (0, {"a": "passed"})


OWN_BENCHMARK = """
from pytest_mmeval import benchmark

@benchmark("own", data="turns.csv", audio="audio", answer="text", {declared})
async def test_own(sample, model, score):
    score.transcription(await model.transcribe(sample.audio), sample["text"])
"""


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_a_run_fails_if_no_body_read_the_times_or_a_mapped_column(project, talk, workers):
    talk("id,audio,start,end,text\nt0,talk.wav,0,1,low\nt1,talk.wav,1,2,high\n")
    project.write("ears.py", HEAR)
    project.write("test_own.py", OWN_BENCHMARK.format(declared=""))
    whole = project.pytest("--model=py:ears:hear", *workers)
    assert whole.code == 2
    assert "differ in 'start', which own never read" in whole.out
    project.write("test_own.py", OWN_BENCHMARK.format(declared='start="start", end="end"'))
    mistyped = project.pytest("--model=py:ears:hear", "--set=column.txet=id", *workers)
    assert mistyped.code == 2
    assert "nothing in own reads a column 'txet'. Did you mean 'text'?" in mistyped.out
    assert "to resume" not in mistyped.out


def test_a_benchmark_that_lists_all_its_columns_is_cut_by_the_times(project, talk):
    talk("id,audio,start,end,text\nt0,talk.wav,0,1,low\nt1,talk.wav,1,2,high\n")
    project.write("ears.py", HEAR)
    project.write("test_own.py", OWN_BENCHMARK.format(declared="other_columns=[]"))
    assert project.pytest("--model=py:ears:hear").outcomes == {"t0": "passed", "t1": "passed"}
