"""Speech corpora are read as they are published, with no mapping."""

import contextlib
import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import SampleError, SetupError, read_rows
from pytest_mmeval.data.sample import fingerprint, without_answer
from pytest_mmeval.hashing import digest
from support.loading import SPEECH, samples_of
from support.media import tar, wav

SENTENCES = ['"It opens here', "No quotes at all.", 'and closes here"', '"Come in," said the cook.']
CLIPS = [wav(number, seconds=0.5) for number in range(4)]
LONG = CLIPS[0][:4] + bytes(4) + CLIPS[0][8:40] + bytes(4) + b"".join(clip[44:] for clip in CLIPS)


def voice_table(sentences):
    lines = [f"s{n % 2}\t{n}.wav\t{sentence}\t2\t\n" for n, sentence in enumerate(sentences)]
    return "client_id\tpath\tsentence\tup_votes\tage\n" + "".join(lines)


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def keyed(rests):
    return "".join(f"u{n} {rest}\n" for n, rest in enumerate(rests))


NUMBERED = list(enumerate(SENTENCES))
KALDI = {"data/test/text": keyed(SENTENCES), "data/test/utt2spk": keyed(["s0", "s1"] * 2), "data/train/wav.scp": ""}
LAYOUTS = {
    "common voice": {
        "test.tsv": voice_table(SENTENCES),
        **dict.fromkeys(("train.tsv", "dev.tsv", "validated.tsv"), voice_table(["Other"])),
        **{f"clips/{n}.wav": CLIPS[n] for n in range(4)},
    },
    "nemo": {
        "long.wav": LONG,
        "manifest.json": lines(
            {"audio_filepath": "long.wav", "offset": n / 2, "duration": 0.5, "text": text, "speaker_id": f"s{n % 2}"}
            for n, text in NUMBERED
        ),
    },
    "librispeech": {
        "README.TXT": "",
        "dev-clean/9/9/9-9.trans.txt": "9-9-0 OTHER",
        **{f"test-clean/s{n % 2}/{n}/s{n % 2}-{n}.trans.txt": f"s{n % 2}-{n}-0000 {text}\n" for n, text in NUMBERED},
        **{f"test-clean/s{n % 2}/{n}/s{n % 2}-{n}-0000.flac": CLIPS[n] for n in range(4)},
    },
    "kaldi": {
        **KALDI,
        "data/test/wav.scp": keyed(["sound/0.wav", "sound/1.wav", "flac -c -d -s sound/2.wav |", "sound/3.wav"]),
        **{f"sound/{n}.wav": CLIPS[n] for n in range(4)},
    },
    "kaldi with segments": {
        **KALDI,
        "data/test/wav.scp": "talk long.wav\n",
        "data/test/segments": keyed(["talk 0 0.5", "talk 0.50 1", "talk 1.0 1.5", "talk 1.5 -1"]),
        "long.wav": LONG,
    },
    "webdataset": {
        f"shard-00{shard}.tar": tar(
            (f"u{n}.{field}", content)
            for n, text in NUMBERED[2 * shard :][:2]
            for field, content in {
                "wav": CLIPS[n],
                "txt": text.encode(),
                "json": b'{"speaker": "s%d"}' % (n % 2),
            }.items()
        )
        for shard in (0, 1)
    },
}


def write(project, files):
    for name, content in files.items():
        project.write(f"corpus/{name}", content)
    return project.path / "corpus"


def said(samples, column="text"):
    return {sample[column]: (sample.audio.encoded()[1], sample["speaker"]) for sample in samples.values()}


EXPECTED = {text: (CLIPS[n], f"s{n % 2}") for n, text in NUMBERED}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("column", ["audio", "clip"])
def test_a_corpus_gives_each_clip_with_its_words_and_speaker(project, name, column):
    samples = samples_of(write(project, LAYOUTS[name]), **SPEECH | {"audio": column})
    assert said(samples) == EXPECTED
    assert [sample.audio.seconds for sample in samples.values()] == [0.5] * 4
    for sample in samples.values():
        assert sample["text"] not in without_answer(sample).values()


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_asr_suite_runs_on_a_corpus_with_no_mapping(project, serve, name):
    server = serve(lambda request: {"text": next(text for n, text in NUMBERED if CLIPS[n] in request.raw)})
    run = project.pytest("--suite=asr", f"--data={write(project, LAYOUTS[name])}", f"--model=whisper@{server.url}")
    assert run.code == 0, run
    assert run.result["samples"] == 4
    assert run.means["wer"] == 0


@pytest.mark.parametrize("name", ["common voice", "librispeech", "kaldi with segments"])
def test_a_corpus_is_read_from_its_archive(project, name):
    files = {f"v1/{path}": each if isinstance(each, bytes) else each.encode() for path, each in LAYOUTS[name].items()}
    assert said(samples_of(project.write("corpus.tar.gz", tar(files, "w:gz")), **SPEECH)) == EXPECTED


def test_a_benchmark_that_maps_common_voice_itself_keeps_its_ids_and_fingerprints(project):
    sample = samples_of(write(project, LAYOUTS["common voice"]) / "test.tsv", audio="path", answer="sentence")["1.wav"]
    assert sample.audio.data == CLIPS[1]
    own_cells = {"client_id": "s1", "sentence": SENTENCES[1], "up_votes": "2", "age": ""}
    assert fingerprint(sample) == digest(own_cells)[:12]
    assert "text" not in without_answer(sample)


@pytest.mark.parametrize("sentences", [SENTENCES[:3], SENTENCES[3:], ['"All of it."'], ['"Never closed', "x"]])
def test_a_tsv_that_never_quotes_keeps_every_row_and_quote(project, sentences):
    assert [row["sentence"] for row in read_rows(project.write("a.tsv", voice_table(sentences)))] == sentences


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("sentences", [SENTENCES, ["Two\nlines", "A\ttab"]])
def test_a_tsv_that_a_spreadsheet_quoted_still_reads(project, quoting, sentences):
    text = io.StringIO()
    rows = [["client_id", "path", "sentence"], *(["s", "a.mp3", sentence] for sentence in sentences)]
    csv.writer(text, delimiter="\t", quoting=quoting).writerows(rows)
    assert [row["sentence"] for row in read_rows(project.write("a.tsv", text.getvalue().encode()))] == sentences


def test_a_nemo_duration_alone_cuts_nothing(project):
    corpus = write(
        project, {"a.wav": CLIPS[0], "m.json": lines([{"audio_filepath": "a.wav", "duration": 0.2, "text": ""}])}
    )
    assert samples_of(corpus, **SPEECH)["a.wav"].audio.data == CLIPS[0]


def test_a_lost_nemo_offset_is_not_taken_for_zero(project):
    rows = [{"audio_filepath": "a.wav", "offset": offset, "duration": 1, "text": ""} for offset in (1, None)]
    with pytest.raises(SetupError, match="line 2: the 'offset' is empty"):
        samples_of(write(project, {"m.json": lines(rows)}), **SPEECH)


def test_a_folder_around_a_corpus_is_passed_through(project):
    corpus = write(project, {f"en/{name}": content for name, content in LAYOUTS["common voice"].items()})
    assert said(samples_of(corpus, **SPEECH)) == EXPECTED


def test_a_command_in_wav_scp_is_never_run(project):
    witness = project.path / "ran"
    corpus = write(project, {"wav.scp": f"a touch {witness} |\nb b.wav\n", "text": "a x\nb y\n", "b.wav": CLIPS[0]})
    samples = samples_of(corpus / "wav.scp", **SPEECH)
    with pytest.raises(SampleError, match=r"wav\.scp, line 1 is a command, which is never run"):
        samples["a"].audio.encoded()
    assert samples["b"].audio.data == CLIPS[0]
    assert not witness.exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"wav.scp": "a a.wav\nb b.wav", "text": "a x"}, "text has no line for b"),
        ({"wav.scp": "a a.wav\na b.wav", "text": "a x"}, "line 2: 'a' is repeated"),
        ({"wav.scp": "r a.wav", "text": "a x", "segments": "a r 2 1"}, "segments, line 1: the clip ends at 1 s"),
        ({"1-2.trans.txt": "1-2-0 X", "1-2-0.flac": "", "1-2-1.flac": ""}, "transcribes 1-2-1.flac"),
        (
            {f"test-{k}/1/2/1-2.trans.txt": "" for k in ("clean", "other")},
            "splits test-clean, test-other. Name the one",
        ),
    ],
)
def test_a_corpus_never_loses_or_mixes_clips_in_silence(project, files, message):
    with pytest.raises(SetupError, match=message):
        samples_of(write(project, files), **SPEECH)


words = st.sampled_from([b"a", b"b", b" ", b"\n", b"\t", b'"', b"0", b"1.5", b"-1", b"|", b"/", b"..", b"\xff"])
junk = st.lists(words | st.binary(max_size=3), max_size=14).map(b"".join)
starts = {
    **dict.fromkeys(("wav.scp", "text", "utt2spk", "1-2.trans.txt"), b"a "),
    "segments": b"a a ",
    "test.tsv": b"client_id\tpath\tsentence\n",
    "vlm.tsv": b"index\timage\tA\n1\t/9j/" + b"A" * 40,
    "m.json": b'{"audio_filepath": "a", "text": "", "offset": "',
}


@given(st.dictionaries(st.sampled_from(list(starts)), junk, min_size=1, max_size=4))
def test_any_bytes_give_rows_or_a_clean_error(tmp_path_factory, files):
    folder = tmp_path_factory.mktemp("junk")
    for name, content in files.items():
        (folder / name).write_bytes(starts[name] + content + b'"}' * name.endswith(".json"))
    with contextlib.suppress(SetupError):
        for id, sample in samples_of(folder, audio="audio").items():
            assert id
            with pytest.raises(SampleError):
                sample.audio.encoded()
