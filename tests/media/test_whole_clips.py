"""A clip is heard whole, in the format that is named, or it is an error."""

import functools
import io
import re
import struct

import numpy
import pytest
import soundfile
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pytest_mmeval import Audio, SampleError
from pytest_mmeval.media.formats import recognise
from support.media import clip, encode, heard, tone, wav

ID3 = b"ID3\3\0\0\0\0\0\x64" + (b"TIT2" + struct.pack(">IH", 5, 0) + b"\0tone").ljust(100, b"\0")
BARE = {"id3v2_version": "0", "write_xing": "0"}
CLEAN_ERRORS = "corrupt|cut short|no sound in it|not audio in a known format|this is "
EVERY_FORMAT = {"wav", "mp3", "flac", "ogg", "aac", "m4a", "webm"}


def mp3(seconds, rate=16_000, **options):
    return encode(tone(seconds, rate), "mp3", "libmp3lame", rate, **options)


def dense_then_easy():
    noise = numpy.random.default_rng(0).normal(0, 0.2, 22_050).astype("float32")
    return encode(numpy.concatenate([noise, tone(3.5, 44_100) / 5]), "mp3", "libmp3lame", 44_100, vbr=True, **BARE)


def streamed_wav(size):
    whole = wav(seconds=2)
    return (
        whole[:4] + struct.pack("<I", min(size + 36, 0xFFFFFFFF)) + whole[8:40] + struct.pack("<I", size) + whole[44:]
    )


def piped_flac():
    flac = bytearray(clip("FLAC", seconds=2))
    flac[21:26] = bytes([flac[21] & 0xF0, 0, 0, 0, 0])
    return bytes(flac)


def piped_caf():
    header, _, rest = clip("CAF", seconds=2).partition(b"data")
    return header + b"data" + b"\xff" * 8 + rest[8:]


# Each with its seconds of sound, and whether a decoder given the file as it is would be misled.
AWKWARD = {
    "vbr mp3 without a header": (dense_then_easy, 4, True),
    "joined mp3": (lambda: clip("MP3", seconds=1) * 5, 5, True),
    "joined mp3 with tags and two rates": (lambda: mp3(2) + b"TAG".ljust(128) + mp3(1, 44_100), 3, True),
    "mp3 with more frames than its header says": (lambda: mp3(1) + mp3(2, **BARE), 3.1, True),
    "mp3 that starts mid-frame": (lambda: mp3(2.3, **BARE)[1001:], 2, True),
    "chained ogg": (lambda: clip("OGG", "OPUS", 2) + clip("OGG", "OPUS", 1), 3, True),
    "chained ogg with two rates": (
        lambda: clip("OGG", seconds=2) + clip("OGG", seconds=1, rate=8000, channels=2),
        3,
        True,
    ),
    "joined wav": (lambda: wav(seconds=1) + wav(seconds=2), 3, True),
    "joined flac": (lambda: clip("FLAC", seconds=1) * 2, 2, True),
    "wav of size 0": (lambda: streamed_wav(0), 2, True),
    "wav with the size of its first write": (lambda: streamed_wav(3200), 2, True),
    "wav of size 2,000,000,000": (lambda: streamed_wav(2_000_000_000), 2, False),
    "wav of the greatest size": (lambda: streamed_wav(0xFFFFFFFF), 2, False),
    "id3 before flac": (lambda: ID3 + clip("FLAC", seconds=2), 2, True),
    "id3 before wav": (lambda: ID3 + wav(seconds=2), 2, True),
    "id3 before aac": (lambda: ID3 + encode(tone(2), "adts", "aac"), 2.1, True),
    "flac of unknown length": (piped_flac, 2, False),
    "caf of unknown length": (piped_caf, 2, False),
    "sphere as timit has it": (lambda: clip("NIST", seconds=2), 2, False),
}
ORDINARY = {
    "wav": lambda: wav(seconds=3),
    "adpcm": lambda: clip("WAV", "IMA_ADPCM", 3),
    "mp3": lambda: mp3(3),
    "flac": lambda: clip("FLAC", seconds=3),
    "vorbis": lambda: encode_noise("OGG"),
    "opus": lambda: clip("OGG", "OPUS", 3),
    "aiff": lambda: clip("AIFF", seconds=3),
    "au": lambda: clip("AU", seconds=3),
    "caf": lambda: clip("CAF", seconds=3),
    "rf64": lambda: clip("RF64", seconds=3),
    "w64": lambda: clip("W64", seconds=3),
    "sphere": lambda: clip("NIST", seconds=3),
    "webm": lambda: encode(tone(3, 48_000), "webm", "libopus", 48_000),
    "m4a": lambda: encode(tone(3), "mp4", "aac"),
}


def encode_noise(format):
    file = io.BytesIO()
    soundfile.write(file, numpy.random.default_rng(0).normal(0, 0.2, 48_000), 16_000, format=format)
    return file.getvalue()


@functools.cache
def made(name):
    return ORDINARY[name]() if name in ORDINARY else AWKWARD[name][0]()


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_clip_is_whole_however_it_is_read(tmp_path, name):
    _, seconds, misleads = AWKWARD[name]
    whole = pytest.approx(seconds, abs=0.07)
    (tmp_path / "clip").write_bytes(made(name))
    assert len(Audio(tmp_path / "clip").samples()) / 16_000 == whole
    audio = Audio(made(name))
    assert audio.seconds == whole
    for accepted in ({"wav", "mp3"}, {"wav", "mp3", "flac", "ogg"}):
        format, content = audio.encoded(accepted)
        assert recognise(content) == format
        assert not content.startswith(b"ID3")
        assert heard(content) == whole
    assert (audio.identity != audio.digest) == misleads


@pytest.mark.parametrize(
    "content",
    [
        lambda: mp3(2, **BARE),
        lambda: mp3(2) + b"TAG".ljust(128),
        lambda: mp3(2) + b"APETAGEX" + numpy.random.default_rng(0).bytes(50_000),
        lambda: wav() + bytes(4096),
        lambda: wav() + b"id3 \0\x10\0\0" + wav(seconds=1)[:4096].replace(b"RIFF", b"ID3\3"),
        lambda: wav() + b"LIST\4\0\0\0INFO",
        *(functools.partial(made, name) for name in ("wav", "adpcm", "mp3", "flac", "vorbis", "opus", "webm", "m4a")),
    ],
)
def test_an_ordinary_clip_goes_out_untouched_under_its_digest(content):
    audio = Audio(content())
    assert audio.encoded(EVERY_FORMAT)[1] == audio.data
    assert audio.identity == audio.digest


@pytest.mark.parametrize("name", ORDINARY)
@pytest.mark.parametrize("share", [0.2, 0.7])
def test_a_clip_that_is_cut_short_is_an_error(name, share):
    assert Audio(made(name)).seconds == pytest.approx(3, abs=0.07)
    content = made(name)[: int(len(made(name)) * share)]
    with pytest.raises(SampleError, match=r"cut short|corrupt"):
        Audio(content).encoded(EVERY_FORMAT)
    with pytest.raises(SampleError, match=r"cut short|corrupt"):
        Audio(content).samples()


def video(seconds=4, sound_at=(0, 1, 2, 3)):
    """Matroska, with a second of sound at each of these times."""
    import av

    out = io.BytesIO()
    with av.open(out, "w", format="matroska", options={"cluster_time_limit": "500"}) as file:
        pictures = file.add_stream("mpeg4", rate=2, width=16, height=16)
        sound = file.add_stream("pcm_s16le", rate=8000, layout="mono")
        for half in range(2 * seconds):
            file.mux(pictures.encode(av.VideoFrame.from_ndarray(numpy.zeros((16, 16, 3), "uint8"))))
            if half // 2 in sound_at:
                frame = av.AudioFrame.from_ndarray(tone(0.5, 8000)[None], format="fltp", layout="mono")
                frame.sample_rate, frame.pts = 8000, half * 4000
                file.mux(sound.encode(frame))
        file.mux(pictures.encode())
    return out.getvalue()


def test_a_video_may_pause_its_sound_or_end_it_early_but_not_be_cut_short():
    assert Audio(video(sound_at=(0, 2))).seconds == pytest.approx(2)
    with pytest.raises(SampleError, match="cut short"):
        Audio(video()[:40_000]).samples()


@pytest.mark.parametrize("make", [video, piped_flac, lambda: encode(tone(2), "asf", "pcm_s16le")])
def test_damage_that_ffmpeg_passes_over_is_an_error(make):
    content = make()
    third = len(content) // 3
    with pytest.raises(SampleError, match=r"corrupt|cut short"):
        Audio(content[:third] + bytes(third) + content[2 * third :]).samples()


def test_an_old_reply_to_a_webm_that_is_cut_short_is_not_found():
    audio = Audio(made("webm")[:5000])
    assert audio.identity != audio.digest


def test_a_clip_that_allows_no_seeking_is_read_up_to_its_cut():
    pieces = Audio(clip("WAV", "GSM610", seconds=4, rate=8000)).frames(3)
    assert sum(len(piece) for piece, _ in pieces) == pytest.approx(8000, abs=320)


def test_a_long_mp3_has_no_dropouts():
    content = clip("MP3", seconds=10)
    assert abs(Audio(content).samples() - soundfile.read(io.BytesIO(content))[0]).max() < 0.001


def test_an_impossible_rate_is_not_resampled():
    with pytest.raises(SampleError, match="a rate of 1 Hz"):
        Audio(wav(seconds=50_000, rate=1)).samples()


def test_an_ogg_that_lacks_whole_pages_is_an_error():
    pages = [b"OggS" + page for page in made("vorbis").split(b"OggS")[1:]]
    with pytest.raises(SampleError, match="cut short"):
        Audio(b"".join(pages[:-1])).samples()
    with pytest.raises(SampleError, match="pages are missing"):
        Audio(b"".join(pages[:3] + pages[4:])).samples()


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"), (b"<!DOCTYPE html>", "a web page")],
)
def test_what_is_no_clip_is_named(content, message):
    with pytest.raises(SampleError, match=message):
        Audio(content).encoded()


@settings(max_examples=150)
@given(
    name=st.sampled_from([*ORDINARY, *AWKWARD]),
    at=st.integers(0, 400),
    junk=st.binary(max_size=8),
    length=st.none() | st.integers(1, 6000),
)
@example(name="adpcm", at=29, junk=b"\0\0\0\1", length=None)
def test_any_damage_gives_sound_or_a_clean_error(name, at, junk, length):
    content = made(name)
    audio = Audio((content[:at] + junk + content[at + len(junk) :])[:length])
    try:
        format, sent = audio.encoded({"wav", "mp3"})
    except SampleError as error:
        assert re.match(rf"{audio.name}: .*({CLEAN_ERRORS})", str(error))
    else:
        # Whatever goes out must be a file in which a server's plain decoder hears as much as we do.
        assert recognise(sent) == format
        assert heard(sent) > 0
        assert heard(sent) == pytest.approx(audio.seconds, abs=0.08)


@pytest.mark.parametrize(("container", "codec"), [("mp4", "aac"), ("webm", "libopus")])
def test_a_tag_that_is_not_utf_8_does_not_matter(container, codec):
    content = encode(tone(1), container, codec)
    # FFmpeg writes its own name as the encoder's.
    assert b"Lavf" in content
    assert Audio(content.replace(b"Lavf", b"L\xe4vf")).seconds == pytest.approx(1, abs=0.1)


def test_a_stream_in_an_unknown_codec_is_an_error_and_no_crash():
    with pytest.raises(SampleError, match="a codec that FFmpeg does not know"):
        Audio(made("webm").replace(b"A_OPUS", b"A_ODDS")).samples()
