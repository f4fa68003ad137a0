"""Subtitles, STM, LJSpeech, Lhotse, Label Studio and LLaVA, as people save them, and the channels of a call."""

import contextlib
import copy
import gzip
import io
import json

import numpy
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mmeval import Audio, SampleError, SetupError
from pytest_mmeval.data.layouts.cues import read_cues
from pytest_mmeval.data.layouts.stm import read_stm
from pytest_mmeval.data.sample import fingerprint, variant_of
from pytest_mmeval.media.transforms import edit_from
from support.loading import SPEECH, samples_of
from support.media import picture, tar

RATE = 8000
PITCHES = {"low": 300, "high": 900}
EARS = """
    import io, numpy, soundfile

    def hear(audio):
        sound, rate = soundfile.read(io.BytesIO(audio.encoded()[1]), always_2d=True)
        power, hertz = abs(numpy.fft.rfft(sound.mean(axis=1))), numpy.fft.rfftfreq(len(sound), 1 / rate)
        pitches = {"low": 300, "high": 900}
        return " ".join(name for name, at in pitches.items() if power[abs(hertz - at) < 10].max() > power.max() / 3)
"""


def sound(*channels, format="WAV"):
    """Each channel is words, and each word a second of its pitch."""
    second = 2 * numpy.pi * numpy.arange(RATE) / RATE
    tracks = [numpy.concatenate([numpy.sin(PITCHES[word] * second) / 2 for word in each.split()]) for each in channels]
    file = io.BytesIO()
    soundfile.write(file, numpy.stack(tracks, axis=1), RATE, "PCM_16", format=format)
    return file.getvalue()


def heard(sample):
    """Every pitch on any channel of what the model gets."""
    samples, rate = soundfile.read(io.BytesIO(sample.audio.encoded()[1]), always_2d=True)
    power, hertz = abs(numpy.fft.rfft(samples.mean(axis=1))), numpy.fft.rfftfreq(len(samples), 1 / rate)
    return " ".join(word for word, at in PITCHES.items() if power[abs(hertz - at) < 10].max() > power.max() / 20)


LOW, HIGH, TALK, CALL = sound("low"), sound("high"), sound("low high"), sound("low low", "high high")
CLIPS = {"wavs/c0.wav": LOW, "wavs/c1.wav": HIGH}
SRT = "1\n00:00:00,000 --> 00:00:01,000\nlow\n\n2\n00:00:01,000 --> 00:00:02,000\nhigh\n"
VTT = """WEBVTT - a talk
Kind: captions

STYLE
::cue { color: red }

NOTE checked
at 00:00.000 and later

intro
00:00.000 --> 00:01.000 align:start position:0%
<v.loud Ann Lee><c.red>lo</c><00:00.500>w</v>

NOTE not words

00:00:01.000 --> 00:00:02.000
<v Bo><b>high</b>&nbsp;
"""
STM = "talk 1 host 0.00 1.00 <o,f0,female> low\ntalk 1 host 1.00 2.00 <o,f0,female> high\n"


def recording(*sources, **more):
    sources = sources or [("talk.wav", [0])]
    kinds = [{"type": "command" if " " in name else "file", "source": name, "channels": on} for name, on in sources]
    return {"id": "r", "sources": kinds, "sampling_rate": RATE, **more}


def supervision(text, start=0, duration=1, **more):
    return {"id": f"s-{text}", "recording_id": "r", "start": start, "duration": duration, "text": text, **more}


def cut(id, start, duration, *supervisions, **more):
    plain = {"id": id, "start": start, "duration": duration, "channel": 0, "recording": recording(), "type": "MonoCut"}
    return {**plain, "supervisions": list(supervisions), **more}


def entered(*text, name="transcription", kind="textarea", **value):
    key = "text" if kind == "textarea" else kind
    return {"from_name": name, "to_name": "audio", "type": kind, "value": {key: list(text), **value}}


def annotation(*results, **more):
    return {"id": 1, "result": list(results), **more}


def task(id, address, *annotations, **data):
    return {"id": id, "data": {"audio": address, **data}, "annotations": list(annotations)}


def tasks(*addresses, **data):
    return [
        task(n, each, annotation(entered(word)), **data)
        for n, (each, word) in enumerate(zip(addresses, PITCHES, strict=True))
    ]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def as_windows_saves(text, encoding="utf-8-sig"):
    return text.replace("\n", "\r\n").encode(encoding)


CUTS = [cut("c0", 0, 1, supervision("low")), cut("c1", 1, 1, supervision("high"))]
STEREO = recording(("call.wav", [0, 1]))
SIDES = [supervision("low", channel=0), supervision("high", channel=1)]
KALDI_TEXT = {"text": "a low\nb high\n"}

# Each gives one sample of "low" and one of "high". The first file is the one to name.
CASES = {
    "srt": {"talk.srt": SRT, "talk.wav": TALK},
    "srt from Windows": {"talk.SRT": as_windows_saves(SRT, "utf-16"), "talk.WAV": TALK},
    "srt with styles": {
        "talk.en-GB.srt": SRT.replace("low", '{\\an8}<font color="#fff"><i>low</i></font>'),
        "talk.flac": sound("low high", format="FLAC"),
    },
    "srt without blank lines": {"talk.srt": SRT.replace("\n\n", "\n"), "talk.wav": TALK},
    "srt double spaced": {"talk.srt": SRT.replace("\n", "\n\n"), "talk.wav": TALK},
    "srt typed": {"talk.srt": "0:0:0.0-->0:0:1.0  X1:4\nlow\n\n00:01,000 --> 00:02,000\nhigh", "talk.wav": TALK},
    "srt of a Mac's file": {"caf\u00e9.srt": SRT, "cafe\u0301.wav": TALK},
    "vtt": {"talk.vtt": as_windows_saves(VTT), "audio/talk.wav": TALK},
    "vtt from Zoom": {
        "talk.transcript.vtt": "WEBVTT\n\n" + SRT.replace(",", ".").replace("low", "A B: low").replace("hi", "C: hi"),
        "talk.wav": TALK,
    },
    "stm": {"talk.stm": STM, "talk.wav": TALK},
    "stm of TED-LIUM": {
        "stm/all.stm": as_windows_saves(';; LABEL "o" "All"\n\n' + STM.replace(" 1 ", "\tNA\t")),
        "sph/talk.sph": sound("low high", format="NIST"),
    },
    **{
        f"stm on channels {first} and {second}": {
            "ref.stm": f"call {first} x 0 2 low\ncall {second} y 0 2 high\n",
            "call.wav": CALL,
        }
        for first, second in ("AB", "12", "01")
    },
    "ljspeech": {"metadata.csv": 'c0|"Lo, 1|low\nc1|high|high\n', **CLIPS},
    "ljspeech of two cells": {"metadata.csv": as_windows_saves("wavs/c0.wav|low\n\nc1.wav | high\n"), **CLIPS},
    "ljspeech from a spreadsheet": {"metadata.csv": '"c0"|"""Lo"""|"low"|\n"c1"|"high"|"high"|\n', **CLIPS},
    "ljspeech with a cell left out": {"metadata.csv": "c0|low|low\nc1|high|\n", **CLIPS},
    "ljspeech with the speaker second": {"metadata.csv": "c0|ann|low\nc1|ann|high\n", **CLIPS},
    "ljspeech with the speaker last": {"metadata.csv": "c0|low|p225\nc1|high|p226\n", **CLIPS},
    "a table with bars": {"metadata.csv": "file_name|text\nwavs/c0.wav|low\nwavs/c1.wav|high\n", **CLIPS},
    "lhotse": {"cuts.jsonl": CUTS, "talk.wav": TALK},
    "lhotse in a recipe": {"data/manifests/cuts_test.jsonl.gz": gzip.compress(lines(CUTS)), "talk.wav": TALK},
    "lhotse with two supervisions": {
        "cuts.jsonl": [cut("c", 0.5, 1.5, supervision("low", 0, 0.5), supervision("high", 0.5))],
        "talk.wav": TALK,
    },
    "lhotse with neighbours": {
        "cuts.jsonl": [
            cut("c0", 0, 1.2, supervision("low"), supervision("high", 1)),
            cut("c1", 0.9, 1.1, supervision("low", -0.9), supervision("high", 0.1)),
        ],
        "talk.wav": TALK,
    },
    "lhotse on channels": {
        "cuts.jsonl": [cut(f"c{n}", 0, 1, SIDES[n], channel=n, recording=STEREO) for n in (0, 1)],
        "call.wav": CALL,
    },
    **{
        f"lhotse with {name}": {
            "cuts.jsonl": [cut("c", 0, 1, *SIDES, channel=[0, 1], recording=recording(*sources), type="MultiCut")],
            "call.wav": CALL,
            **CLIPS,
        }
        for name, sources in {
            "both channels": [("call.wav", [0, 1])],
            "a file for each channel": [("wavs/c0.wav", [0]), ("wavs/c1.wav", [1])],
            "sph2pipe": [(f"sph2pipe -f wav -p -c {n + 1} call.wav", [n]) for n in (0, 1)],
        }.items()
    },
    "lhotse supervisions": {"x_supervisions.jsonl": SIDES, "x_recordings.jsonl": [STEREO], "call.wav": CALL},
    "label studio": {"export.json": tasks("wavs/c0.wav", "wavs/c1.wav", text="a draft", sentence="no"), **CLIPS},
    "label studio uploads": {
        "export.json": tasks("/data/upload/3/0a1b2c3d-my_call.wav", "/data/upload/3/ffffffff-c1.wav"),
        "my call.wav": LOW,
        "media/ffffffff-c1.wav": HIGH,
    },
    "label studio storage": {
        "export.json": tasks("/data/local-files/?d=set/a%20b/1.wav", "s3://bucket/c/1.wav?signed=x.y"),
        "a b/1.wav": LOW,
        "c/1.wav": HIGH,
    },
    "label studio annotators": {
        "export.json": [
            task(1, "c0.wav", annotation(entered("no"), was_cancelled=True), *[annotation(entered("low"))] * 2),
            task(2, "c1.wav", annotation(entered("no")), annotation(entered("high"), ground_truth=True)),
            task(3, "c2.wav") | {"predictions": [annotation(entered("no"))]},
        ],
        **CLIPS,
    },
    "label studio regions": {
        "export.json": [
            task(
                1,
                "talk.wav",
                annotation(
                    entered("high", start=1, end=2, channel=0),
                    entered("Speech", name="labels", kind="labels", start=1, end=2, channel=0),
                    entered("Noise", name="labels", kind="labels", start=0.9, end=1.1, channel=0),
                    entered("low", start=0, end=1, channel=0),
                    entered("a bad line", name="comment"),
                ),
            )
        ],
        "talk.wav": TALK,
    },
    "label studio json-min": {
        "export.json": [
            {"id": n, "url": f"/data/upload/1/0a1b2c3d-c{n}.wav", "transcription": word}
            | {"annotator": 1, "annotation_id": n, "lead_time": 2.5}
            for n, word in enumerate(PITCHES)
        ],
        **CLIPS,
    },
    "kaldi segments": {"wav.scp": "r call.wav", "segments": "a r 0 1 0\nb r 0.5 2 1", **KALDI_TEXT, "call.wav": CALL},
    "kaldi sphere": {
        "wav.scp": "a sph2pipe -f wav -p -c 1 call.sph |\nb /opt/sph2pipe -c 2 -p -f wav call.sph|",
        "call.sph": sound("low", "high", format="NIST"),
        **KALDI_TEXT,
    },
    "kaldi sphere with segments": {
        "wav.scp": "A sph2pipe -f wav -c 1 call.wav |\nB sph2pipe -f wav -c 2 call.wav |",
        "segments": "a A 0 1\nb B 1 2 0",
        "call.wav": CALL,
        **KALDI_TEXT,
    },
    "nemo": {
        "m.jsonl": [
            {"audio_filepath": "call.wav", "channel_selector": selector, "text": word}
            for selector, word in ((0, "low"), ([1], "high"))
        ],
        "call.wav": CALL,
    },
}


def write(project, files):
    first, *_ = [project.write(f"set/{name}", content) for name, content in files.items()]
    return first


def load(project, files, **declared):
    return samples_of(write(project, files), **(declared or SPEECH))


def notes_of(samples):
    return variant_of(next(iter(samples.values()))).dataset.source.notes


@pytest.mark.parametrize("name", CASES)
def test_each_sample_has_its_own_words_and_sound(project, name):
    samples = load(project, CASES[name]).values()
    assert [(sample["text"], heard(sample)) for sample in samples] == [("low", "low"), ("high", "high")]
    assert len({sample.audio.digest for sample in samples}) == 2


@pytest.mark.parametrize("name", ["vtt", "stm of TED-LIUM", "ljspeech", "lhotse supervisions", "label studio uploads"])
def test_the_folder_serves_as_the_file_does_and_so_does_its_archive(project, name):
    write(project, CASES[name])
    folder = project.path / "set"
    files = {str(path.relative_to(project.path)): path.read_bytes() for path in folder.rglob("*.*")}
    for path in (folder, project.write("set.tar", tar(files))):
        assert [heard(sample) for sample in samples_of(path, **SPEECH).values()] == ["low", "high"]


@pytest.mark.parametrize("name", ["kaldi segments", "kaldi sphere", "ljspeech", "lhotse", "stm", "srt", "label studio"])
def test_the_asr_suite_needs_no_mapping(project, name):
    project.write("ears.py", EARS)
    data = f"--data={write(project, CASES[name])}"
    run = project.pytest("--suite=asr", data, "--model=py:ears:hear")
    assert (run.code, run.result["samples"], run.means["wer"]) == (0, 2, 0), run
    check = project.mmeval("check", "asr", data)
    assert check.code == 0, check
    assert "2 clips" in check.out


def test_a_record_can_make_its_channel_again(project):
    clip = load(project, CASES["kaldi segments"])["b"].audio
    reference = json.loads(json.dumps(clip.reference()))
    again = Audio(reference["path"])
    for description in reference["transforms"]:
        again = edit_from("audio", description).apply(again)
    assert (again.data, again.seconds) == (clip.data, 1.5)


def test_channels_are_kept_mixed_or_missed(project):
    selectors = [("call.wav", "average"), ("call.wav", [1, 0]), ("call.wav", 2), ("low.wav", 0)]
    rows = [{"audio_filepath": name, "channel_selector": each, "text": ""} for name, each in selectors]
    samples = load(project, {"m.jsonl": rows, "call.wav": CALL, "low.wav": LOW}, **SPEECH, prepare=dict)
    both, _ = soundfile.read(io.BytesIO(CALL))
    mixed, swapped = (soundfile.read(samples[f"call.wav#{each}"].audio.path)[0] for each in ("average", "1+0"))
    assert numpy.allclose(mixed, both.mean(axis=1), atol=1e-4)
    assert (swapped == both[:, ::-1]).all()
    assert samples["low.wav#0"].audio.path == project.path / "set/low.wav"
    with pytest.raises(SampleError, match="it has 2 channels, and no channel 2"):
        samples["call.wav#2"].audio.encoded()


@pytest.mark.parametrize(
    ("name", "speakers"),
    [
        ("vtt", {"talk@0-1": "Ann Lee", "talk@1-2": "Bo"}),
        ("vtt from Zoom", {"talk.transcript@0-1": "A B", "talk.transcript@1-2": "C"}),
        ("stm on channels A and B", {"call@0-2#0": "x", "call@0-2#1": "y"}),
        ("ljspeech with the speaker last", {"c0": "p225", "c1": "p226"}),
        ("lhotse with neighbours", {"c0": None, "c1": None}),
        ("lhotse with two supervisions", {"s-low": None, "s-high": None}),
    ],
)
def test_ids_and_speakers(project, name, speakers):
    assert {id: sample["speaker"] for id, sample in load(project, CASES[name]).items()} == speakers


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("two\nlines<br>and\\Nmore", "two lines and more"),
        ("1 < 2 and 3 > 2 &amp; R&D", "1 < 2 and 3 > 2 & R&D"),
        ("1984", "1984"),
        ("in\n1984", "in 1984"),
        ("this --> that", "this --> that"),
        ("10:30 - lunch", "10:30 - lunch"),
        ("after\n\na blank line", "after a blank line"),
        ("<v A>one</v><v B>two</v>", "one two"),
        ("<ruby>漢<rt>かん</rt></ruby>字", "漢字"),
        ("NOTE this", "NOTE this"),
    ],
)
@pytest.mark.parametrize("header", ["", "WEBVTT\n\n"])
def test_a_cue_keeps_its_words_and_nothing_else(project, header, marked, words):
    path = project.write("a.srt", header + SRT.replace("low", marked).replace("high", marked))
    assert [cue.text for cue in read_cues(path)] == [words, words]


def test_stm_is_parsed_without_its_recordings(project):
    (segment,) = read_stm(project.write("a.stm", ";; x\nmeeting array 7 1.5 1.5 { a / b } c\n"))
    assert segment[1:] == (2, "meeting", 1.5, 1.5, "{ a / b } c", "7", "array")


YOUTUBE = (
    "WEBVTT\n\n00:00.000 --> 00:01.000\n \nlow\n\n00:01.000 --> 00:01.010\nlow\n \n\n00:01.010 --> 00:02.000\nlow\nhigh"
)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.srt": SRT.replace("01,000 -->", "01,000 ->")}, "a.srt, line 6: expected times"),
        ({"a.srt": SRT.replace("00:00:01,000 -->", "OO:00:01,000 -->")}, "line 6: expected times"),
        ({"a.srt": SRT.replace("00:00:01,000 --> 00:00:02,000\n", "")}, "line 5: cue 2 has no times"),
        ({"a.srt": SRT.replace("02,000", "00,500")}, "line 6: the clip ends at 0.5 s"),
        ({"a.srt": "Some words\n\n" + SRT}, "line 1: expected a cue's times"),
        ({"a.vtt": "WEBVTT\n"}, "it has no cue with words"),
        ({"a.vtt": YOUTUBE}, "line 11: these captions roll"),
        ({"a.stm": STM + "talk 1 host 2"}, "line 3: expected a recording, a channel"),
        ({"a.stm": "talk 1 0 1 low words"}, "line 1: expected seconds"),
        ({"a.stm": "talk left x 0 1 low"}, "line 1: expected a channel"),
        ({"a.stm": "talk 1 x 0 1 { um / @ } low"}, "line 1: { um / @ } is a choice of words"),
        ({"a.stm": STM + STM}, "line 3: the id .* is repeated"),
        ({"metadata.csv": "c0|a|a\nc1|b|c|d"}, "line 2: expected 3 cells between bars, and found 4"),
        ({"metadata.csv": "c0|a\nc1|b\nc2|c|d"}, "line 3: expected 2 cells"),
        ({"c.jsonl": [CUTS[0], {"id": "m", "tracks": [], "type": "MixedCut"}]}, "line 2: only Lhotse can render"),
        ({"c.jsonl": [CUTS[0] | {"start": None}]}, "line 1: .*the 'start' is None, and not a number"),
        ({"c.jsonl": [cut("c", 0, 1, {"id": "s"})]}, "line 1: it lacks the field 'start'"),
        ({"c.jsonl": [cut("c", 0, 1, supervision("low", 0, 5))]}, "no cut holds all the sound: s-low"),
        ({"supervisions.jsonl": SIDES, "recordings.jsonl": [STEREO | {"id": "x"}]}, "no recording with the id 'r'"),
        ({"e.json": [task(7, "a.wav", *(annotation(entered(each)) for each in "ab"))]}, "annotations of task 7 differ"),
        ({"e.json": [task(7, "a.wav")]}, "there is no sample. 1 task left out"),
        ({"e.json": [CASES["label studio json-min"]["export.json"][0] | {"at": [{"start": 1}]}]}, "has regions"),
        ({"wav.scp": "r a.wav", "segments": "a r 0 1 B"}, "segments, line 1: expected a channel's number"),
        ({"wav.scp": "r sph2pipe -f wav -c 2 a.sph |", "segments": "a r 0 1 1"}, "line 1: there is no channel 1"),
        ({"m.jsonl": [{"audio_filepath": "a", "text": "", "channel_selector": -1}]}, "line 1: expected a channel's"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused_with_its_place(project, files, message):
    with pytest.raises(SetupError, match=message):
        load(project, files)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.srt": SRT}, "there is no recording called 'a'"),
        ({"a.srt": SRT, "a.mp3": b"", "a.ogg": b""}, "may be any of a.mp3, a.ogg"),
        ({"a.stm": "talk B x 0 1 low", "talk.wav": TALK}, "it has 1 channel, and no channel 1"),
        ({"c.jsonl": [CUTS[0] | {"recording": recording(transforms=[{"name": "Speed"}])}]}, "can apply Speed"),
        ({"c.jsonl": [CUTS[0] | {"recording": recording(("touch ran", [0]))}]}, "a command, which is never run"),
        ({"c.jsonl": [CUTS[0] | {"recording": None}]}, "the cut has no recording"),
        ({"e.json": tasks("/data/upload/1/00000000-a.wav", "/data/upload/1/11111111-a.wav"), "a.wav": LOW}, "another"),
        ({"e.json": tasks("s3://b/a.wav", "b.wav"), "x/a.wav": LOW, "y/a.wav": HIGH}, "any of x/a.wav, y/a.wav"),
        ({"e.json": tasks("s3://b/a.wav", "b.wav")}, "a.wav is not in the export's folder"),
    ],
)
def test_sound_that_is_not_surely_the_rows_is_that_samples_error(project, files, message):
    first, *_ = load(project, files, audio="audio").values()
    assert fingerprint(first)
    with pytest.raises(SampleError, match=message):
        first.audio.encoded()


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({"a.srt": SRT.replace("low", "<i></i>")}, "1 cue left out, with no words (a.srt:2)"),
        ({"a.stm": STM + "talk 1 gap 2 2"}, "1 segment left out, with no length and no words (a.stm:3)"),
        ({"a.srt": SRT, "a.wav": TALK, "a.mp3": b"", "b.wav": LOW}, "1 recording left out, with no transcript: b.wav"),
        (CASES["label studio annotators"], "1 task left out, with no annotation, or only cancelled ones: 3"),
        (CASES["label studio regions"], "1 region left out, with no text: 1@0.9-1.1"),
        (
            {"c.jsonl": [cut("c", 0, 1.5, supervision("low"), supervision("high", 1))]},
            "1 supervision left out, of which no cut holds all the sound: s-high",
        ),
    ],
)
def test_what_is_left_out_is_named(project, files, note):
    assert notes_of(samples_of(write(project, files).parent, **SPEECH)) == [note]


@pytest.mark.parametrize(
    "rows",
    [
        [cut("c", 0, 1), CUTS[1]],
        [cut("c", 0, 1, supervision(None)), CUTS[1]],
        [task(1, "a.wav", annotation(entered("bad", name="quality", kind="choices"))), *tasks("a.wav", "b.wav")[:1]],
    ],
)
def test_a_clip_that_no_one_transcribed_is_not_taken_for_silence(project, rows):
    first, _ = load(project, {"rows.jsonl": rows}).values()
    with pytest.raises(SampleError, match="line 1: this row has no 'text'"):
        first["text"]


def test_two_subtitles_of_one_recording_are_not_added_up(project):
    with pytest.raises(SetupError, match="subtitles of one recording"):
        samples_of(write(project, {"a.srt": SRT, "a.en.vtt": VTT, "a.wav": TALK}).parent, **SPEECH)


def test_subtitles_do_not_change_a_folder_of_labelled_clips(project):
    write(project, {"cat/a.wav": TALK, "cat/a.srt": SRT})
    assert list(samples_of(project.path / "set", audio="audio", answer="label")) == ["cat/a"]


def chat(id, *values):
    turns = [{"from": ("human", "gpt")[at % 2], "value": value} for at, value in enumerate(values)]
    return {"id": id, "image": "a.png", "conversations": turns}


CHATS = [chat("1", "<image>\nHow many slices?", "5"), chat("2", "Which?\n<image>", "red", "And?", "blue")]


def test_llava_gives_each_question_with_its_picture_and_answer(project):
    files = {"chats.json": CHATS, "images/a.png": picture()}
    samples = load(project, files, image="photo", columns=["question"])
    assert {id: (sample["question"], sample["answer"], sample.image.data) for id, sample in samples.items()} == {
        "1": ("How many slices?", "5", picture()),
        "2#1": ("Which?", "red", picture()),
        "2#2": ("And?", "blue", picture()),
    }
    assert "1 conversation with several questions" in notes_of(samples)[0]


def test_chartqa_runs_on_llava(project):
    data = f"--data={write(project, {'chats.json': CHATS[:1], 'a.png': picture()})}"
    project.write("replies.jsonl", [{"id": "1", "reply": "5"}])
    run = project.pytest("--suite=chartqa", data, "--model=file:replies.jsonl")
    assert (run.code, run.means["accuracy"]) == (0, 1), run
    assert project.mmeval("check", "chartqa", data).code == 0


@pytest.mark.parametrize("declared", [{"prepare": dict}, {"columns": ["conversations"]}])
def test_a_benchmark_that_reads_conversations_itself_gets_them_whole(project, declared):
    samples = load(project, {"chats.json": CHATS}, image="image", **declared)
    assert [dict(sample) for sample in samples.values()] == CHATS


def test_turns_out_of_order_are_refused(project):
    backwards = CHATS[1] | {"conversations": CHATS[1]["conversations"][::-1]}
    with pytest.raises(SetupError, match="line 2: expected `conversations` that go from human to gpt"):
        load(project, {"chats.jsonl": [CHATS[0], backwards]}, image="image")


def test_label_studio_gives_a_pictures_class(project):
    labelled = task(1, None, annotation(entered("cat", name="animal", kind="choices")))
    labelled["data"] = {"img": "/data/upload/1/0a1b2c3d-a.png"}
    (sample,) = load(project, {"e.json": [labelled], "a.png": picture()}, image="image", answer="label").values()
    assert (sample["label"], sample["animal"], sample.image.data) == ("cat", "cat", picture())


spoken = st.lists(st.sampled_from(["a", "é", "7", "10:30", "-", "<3", "R&D", "\n"]), min_size=1).map(" ".join)
cues = st.lists(st.tuples(st.integers(0, 10**7), st.integers(1, 10**4), spoken.map(lambda text: f"x {text}.")))


@settings(max_examples=40)
@given(cues, st.booleans())
def test_cues_are_read_as_they_were_written(tmp_path_factory, cues, is_webvtt):
    def time(ms):
        return f"{ms // 3600000:02}:{ms // 60000 % 60:02}:{ms // 1000 % 60:02}{'.' if is_webvtt else ','}{ms % 1000:03}"

    text = "WEBVTT\n\n" if is_webvtt else ""
    for number, (start, length, words) in enumerate(cues, 1):
        wrapped = "\n".join(line for line in words.split("\n") if line.strip())
        text += f"{number}\n{time(start)} --> {time(start + length)}\n{wrapped}\n\n"
    path = tmp_path_factory.mktemp("cues") / "a.srt"
    path.write_text(text, "utf-8")
    expected = [(start / 1000, (start + length) / 1000, " ".join(words.split())) for start, length, words in cues]
    assert [(cue.start, cue.end, cue.text) for cue in read_cues(path)] == expected


def places_in(value):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, child in children for place in [(value, key), *places_in(child)]]


@settings(max_examples=150)
@given(st.data())
def test_any_damage_gives_rows_or_a_clean_error(tmp_path_factory, data):
    whole = {"a.srt": SRT, "a.vtt": VTT, "a.stm": STM, "metadata.csv": "c0|a|a\nc1|b|b", "l.json": CHATS}
    whole |= {"c.json": CUTS, "e.json": CASES["label studio regions"]["export.json"]}
    name = data.draw(st.sampled_from(list(whole)))
    content = copy.deepcopy(whole[name])
    if isinstance(content, str):
        at = data.draw(st.integers(0, len(content)))
        content = content[:at] + data.draw(st.text("019:,.|/<>-\n a", max_size=4)) + content[at + at % 3 :]
    else:
        parent, key = data.draw(st.sampled_from(places_in(content)))
        parent[key] = data.draw(st.sampled_from([None, "", "x", -1, 1e308, [], [[]], {}]))
        content = json.dumps(content)
    path = tmp_path_factory.mktemp("damaged") / name
    path.write_text(content, "utf-8")
    with contextlib.suppress(SetupError):
        for id, sample in samples_of(path, audio="audio").items():
            assert id
            with pytest.raises(SampleError):
                sample.audio.encoded()


MADE = {"annotator": 1, "annotation_id": 1, "lead_time": 2.5}
PLAIN_EXPORTS = {
    "export.csv": "annotation_id,annotator,audio,id,lead_time,text,transcription\n"
    ",,wavs/c1.wav,2,,draft,\n1,1,wavs/c0.wav,1,2.0,draft,low\n2,1,wavs/c1.wav,3,2.0,draft,\n",
    "export.json": [
        {"audio": "wavs/c1.wav", "text": "draft", "id": 2},
        {"audio": "wavs/c0.wav", "text": "draft", "id": 1, "transcription": "low"} | MADE,
    ],
}


@pytest.mark.parametrize("name", PLAIN_EXPORTS)
def test_a_plain_export_is_scored_against_what_people_entered(project, name):
    for clip, content in CLIPS.items():
        project.write(clip, content)
    (sample,) = samples_of(project.write(name, PLAIN_EXPORTS[name]), **SPEECH).values()
    assert (sample["text"], sample["data_text"], heard(sample)) == ("low", "draft", "low")
    assert "1 task left out, with no annotation: 2" in variant_of(sample).dataset.source.notes


def test_a_plain_exports_draft_is_known_by_its_place_or_else_refused(project):
    first = [{"audio": "a.wav", "transcription": "draft", "id": 1, "text": "low"} | MADE]
    assert samples_of(project.write("first.json", first), **SPEECH)["1"]["text"] == "low"
    mixed = [{"audio": "a.wav", "id": 1, "text": "low", "transcript": "draft"} | MADE]
    with pytest.raises(SetupError, match="nothing tells which of text, transcript people entered"):
        samples_of(project.write("mixed.json", mixed), **SPEECH)


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        ("c0|It is low.|alice\nc1|It is high.|bob", "It is low."),
        ("c0|alice|It is low.\nc1|bob|It is high.", "It is low."),
        ("c0|In 1850.|In eighteen fifty.\nc1|Dr. Low|Doctor Low", "In eighteen fifty."),
        ("c0|low|alice\nc1|high|bob", None),
        ("c0|I have 2 cats.|Ann Lee\nc1|So do we.|Bob Ray", None),
    ],
)
def test_ljspeech_is_never_scored_against_its_speakers(project, lines, text):
    path = project.write("metadata.csv", lines)
    if text is None:
        with pytest.raises(SetupError, match=r"second_cell, third_cell.*column.text=THEIRS"):
            samples_of(path, **SPEECH)
    renames = {} if text else {"text": "second_cell"}
    assert samples_of(path, renames, **SPEECH)["c0"]["text"] == (text or lines.split("|")[1])
