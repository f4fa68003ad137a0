"""`start=` and `end=` cut a clip from a longer file."""

import io

import numpy
import pytest
import soundfile

from pytest_mmeval import Audio, SampleError, SetupError
from pytest_mmeval.media.audio.cut import Cut
from pytest_mmeval.runs.formats import upgrade_record
from support.loading import samples_of
from support.made_runs import record
from support.media import encode, wav

CUT = {"audio": "file", "start": "from", "end": "to"}
# A rising pitch, so that no stretch is like another.
SWEEP = (0.4 * numpy.sin(2 * numpy.pi * 20 * numpy.linspace(3, 9, 96_000) ** 2)).astype("float32")


def written(format, sound=SWEEP):
    file = io.BytesIO()
    soundfile.write(file, sound, 16_000, format=format)
    return file.getvalue()


def cuts(project, content, *spans):
    project.write("long", content)
    rows = [{"file": "long", "from": start, "to": end} for start, end in spans]
    return [sample.audio for sample in samples_of(project.write("rows.jsonl", rows), **CUT).values()]


@pytest.mark.parametrize(
    "make",
    [
        *(lambda format=format: written(format) for format in ("WAV", "FLAC", "OGG", "MP3")),
        lambda: written("OGG", SWEEP[:56_000]) + written("OGG", SWEEP[56_000:]),
        lambda: encode(SWEEP, "mp4", "aac"),
        lambda: encode(SWEEP, "adts", "aac"),
    ],
    ids=["wav", "flac", "ogg", "mp3", "chained", "m4a", "aac"],
)
def test_a_cut_is_that_stretch_of_the_file(project, make):
    whole = Audio(make()).samples()
    for clip, (start, end) in zip(
        cuts(project, make(), (3, 4.25), (4, 5)), [(48_000, 68_000), (64_000, 80_000)], strict=True
    ):
        assert clip.seconds == (end - start) / 16_000
        assert abs(clip.samples() - whole[start:end]).max() < 0.02
        assert abs(Audio(clip.encoded({"wav", "mp3"})[1]).samples() - whole[start:end]).max() < 0.02


def test_a_cut_has_its_own_digest_and_file(project):
    first, rest, everything = cuts(project, wav(seconds=2), ("", "0:00:00,5"), ("0.5", None), (0, 2))
    assert first.data == wav(seconds=0.5)
    assert first.path.read_bytes() == first.data
    assert rest.seconds == 1.5
    assert len({first.digest, rest.digest, everything.digest}) == 3
    assert everything.path == project.path / "long"


def test_a_cut_needs_only_its_part_of_a_file_too_large_to_read(project):
    (clip,) = cuts(project, wav()[:40] + bytes(4), (9000, 9001))
    with (project.path / "long").open("ab") as sparse:
        sparse.truncate(300 << 20)
    assert len(clip.encoded()[1]) == 44 + 32_000


@pytest.mark.parametrize("span", [(3, 4), (1, 9), (2, None)])
def test_a_cut_outside_its_file_is_an_error(project, span):
    (clip,) = cuts(project, wav(seconds=2), span)
    with pytest.raises(SampleError, match=r"outside the file, which lasts 2\.00 s"):
        clip.encoded()


@pytest.mark.parametrize(
    ("span", "message"), [((2, 1), "not after its start"), (("soon", 1), "expected seconds"), ((0, 0), "not after")]
)
def test_a_wrong_time_names_its_row(project, span, message):
    with pytest.raises(SetupError, match=f"rows.jsonl, line 1: .*{message}"):
        cuts(project, wav(), span)


def test_a_span_of_format_1_is_read_as_a_cut():
    def stored():
        return {"kind": "audio", "path": "long.wav", "digest": None, "span": [1.0, None]}

    old = record(0, media=[stored()], transcript=[{"role": "user", "text": "", "media": [stored()]}])
    upgrade_record(old, {}, {"upgraded_from": 1})
    today = Cut(1.0, None).apply(Audio("long.wav")).reference()
    assert old.media == old.transcript[0]["media"] == [today]
