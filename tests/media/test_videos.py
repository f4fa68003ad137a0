import bisect
import gc
import io
import itertools
import random
import tracemalloc
import weakref
from fractions import Fraction

import av
import numpy
import PIL.Image
import pytest

from pytest_mmeval import Audio, SampleError, Video
from pytest_mmeval.media.formats import recognise
from pytest_mmeval.media.sources import MAX_MEDIA_BYTES
from pytest_mmeval.media.transforms import cut
from support.media import encode, picture, tone
from support.videos import film, number_in, with_matrix

CONTAINERS = {"mp4": "mp4", "mov": "mov", "matroska": "mkv", "webm": "webm"}
FRAGMENTS = {"movflags": "frag_keyframe+empty_moov"}


def numbers(video, count):
    return [number_in(frame.data) for frame in video.frames(count)]


def remuxed(content, folder, earlier=0, **options):
    """As an MP4 on disk. Frames that are moved to before its start stay in it, and an edit list hides them."""
    with av.open(io.BytesIO(content)) as source, av.open(folder / "a.mp4", "w", options=options) as file:
        stream = file.add_stream_from_template(source.streams.video[0])
        for packet in (each for each in source.demux(video=0) if each.size):
            shift = round(earlier / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            packet.duration = round(0.1 / packet.time_base)
            file.mux(packet)
    return (folder / "a.mp4").read_bytes()


def with_sound(container, *tracks, default=0, seconds=4):
    """A track lists the whole seconds that have a tone. It stores nothing for the others."""
    out = io.BytesIO()
    pictures = film(container, [each / 2 for each in range(2 * seconds)], codec={"bf": "0"})
    with av.open(io.BytesIO(pictures)) as source, av.open(out, "w", container) as file:
        stream = file.add_stream_from_template(source.streams.video[0], opaque=True)
        sounds = [file.add_stream("aac", 16_000, layout="mono") for _ in tracks]
        sounds[default].disposition = av.stream.Disposition.default.value
        packets = [each for each in source.demux() if each.size]
        for packet in packets:
            packet.stream = stream
        for sound, starts in zip(sounds, tracks, strict=True):
            for start, step in itertools.product(starts, range(15)):
                frame = av.AudioFrame.from_ndarray(tone(1)[None, :1024], format="fltp", layout="mono")
                frame.sample_rate, frame.time_base = 16_000, Fraction(1, 16_000)
                frame.pts = start * 16_000 + step * 1024
                packets += sound.encode(frame)
            packets += sound.encode()
        file.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return out.getvalue()


def seconds_with_tone(clip):
    return [second for second, block in enumerate(clip.blocks(1)) if abs(block[4000:12_000]).sum() > 100]


def loud_seconds(clip):
    """When its tone begins and ends."""
    loud = numpy.flatnonzero(abs(clip.samples()) > 0.2) / 16_000
    return pytest.approx((loud[0], loud[-1]), abs=0.09)


@pytest.mark.parametrize("container", CONTAINERS)
def test_frames_lie_in_the_middle_of_equal_stretches(container):
    video = Video(film(container))
    assert (video.format, video.seconds) == (CONTAINERS[container], pytest.approx(4, abs=0.01))
    assert [frame.seconds for frame in video.frames(4)] == pytest.approx([0.5, 1.5, 2.5, 3.5], abs=0.01)
    assert numbers(video, 8) == [2, 7, 12, 17, 22, 27, 32, 37]
    assert numbers(video, 80) == sorted([*range(40)] * 2)


@pytest.mark.parametrize("seed", range(18))
def test_each_frame_is_the_one_on_the_screen_whatever_the_rate_and_the_start(seed):
    dice = random.Random(seed)
    container, options = [*((each, {}) for each in CONTAINERS), ("mp4", FRAGMENTS), ("webm", {"live": "1"})][seed % 6]
    gaps = [dice.choice([0.02, 0.02, 0.1, 1.5]) for _ in range(40)] + [0.1] * 6
    times, start = [0, *itertools.accumulate(gaps)], dice.choice([0, 7.5])
    codec = {} if container == "webm" else {"x264-params": f"open-gop={dice.randrange(2)}:scenecut=0"}
    video = Video(film(container, [start + each for each in times], codec=codec, **options))
    assert times[-1] < video.seconds <= times[-1] + 0.21
    for count in (1, 5, 23):
        frames = video.frames(count)
        assert numbers(video, count) == [bisect.bisect(times, frame.seconds + 0.0006) - 1 for frame in frames]


def test_frames_that_an_editor_has_trimmed_off_do_not_count(tmp_path):
    video = Video(remuxed(film(), tmp_path, earlier=1))
    assert (video.seconds, numbers(video, 30)) == (3, [*range(10, 40)])


def test_a_video_of_one_frame_shows_it_throughout():
    assert numbers(Video(film(times=[0], first=5)), 3) == [5, 5, 5]


@pytest.mark.parametrize(
    ("matrix", "turn"),
    [
        ((0, 1, -1, 0), "ROTATE_270"),
        ((0, -1, 1, 0), "ROTATE_90"),
        ((-1, 0, 0, -1), "ROTATE_180"),
        ((-1, 0, 0, 1), "FLIP_LEFT_RIGHT"),
        ((0, 1, 1, 0), "TRANSPOSE"),
    ],
)
def test_frames_are_upright_and_stay_so_in_a_file_that_is_sent(matrix, turn):
    stored = film(times=[0, 0.1], first=2, sound=(0, 0.2))
    wanted = numpy.array(Video(stored).frames(1)[0].open().transpose(PIL.Image.Transpose[turn]), int)
    turned = Video(with_matrix(stored, *matrix))
    for video in (turned, Video(turned.encoded()[1]), Video(cut(turned, 0.1, None).data)):
        assert abs(numpy.array(video.frames(1)[0].open(), int) - wanted).mean() < 5


def test_frames_have_square_pixels_and_a_limited_size():
    wide = Video(film(times=[0], aspect=Fraction(2), sound=(0, 0.1)))
    assert wide.frames(1)[0].open().size == Video(wide.encoded()[1]).frames(1)[0].open().size == (128, 32)
    assert Video(film(times=[0], size=(1536, 64))).frames(1)[0].open().size == (768, 32)


@pytest.mark.parametrize(
    ("space", "is_full", "yuv"), [(1, False, (173, 42, 26)), (1, True, (182, 30, 12)), (6, False, (145, 54, 34))]
)
def test_colours_follow_the_videos_own_standard(space, is_full, yuv):
    out = io.BytesIO()
    with av.open(out, "w", format="mp4") as file:
        stream = file.add_stream("libx264", 10, {"crf": "1"}, width=16, height=16)
        stream.codec_context.colorspace, stream.codec_context.color_range = space, 2 if is_full else 1
        planes = numpy.repeat(numpy.array(yuv, "uint8"), [256, 64, 64]).reshape(24, 16)
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")), *stream.encode()])
    assert Video(out.getvalue()).frames(1)[0].open().getpixel((8, 8)) == pytest.approx((0, 255, 0), abs=5)


@pytest.mark.parametrize(
    ("container", "options"),
    [
        ("mp4", {}),
        ("mp4", FRAGMENTS),
        ("mp4", {"movflags": "faststart"}),
        ("mov", {}),
        ("matroska", {}),
        ("webm", {}),
        ("webm", {"live": "1"}),
    ],
)
def test_a_file_that_is_cut_short_is_an_error_wherever_the_frames_lie(container, options, tmp_path):
    if "faststart" in str(options):
        whole = remuxed(film(), tmp_path, **options)
    else:
        whole = film(container, sound=(0, 4), **options)
    assert numbers(cut(Video(whole), 0, 0.3), 1) == [1]
    for share in (0.31, 0.6, 0.93):
        kept = whole[: round(len(whole) * share)]
        with pytest.raises(SampleError, match=r"cut short|corrupt"):
            cut(Video(kept), 0, 0.3).frames(1)
    # A download may leave zeros in the place of what has not come.
    with pytest.raises(SampleError, match=r"cut short|corrupt"):
        Video(whole[: len(whole) // 2].ljust(len(whole), b"\0")).frames(1)
    with pytest.raises(SampleError, match="several videos"):
        Video(whole + whole).frames(1)


def test_a_download_that_broke_off_between_two_fragments_is_an_error(tmp_path):
    whole = remuxed(film(), tmp_path, movflags="dash+global_sidx+frag_keyframe+skip_trailer")
    assert numbers(Video(whole), 4) == [5, 15, 25, 35]
    with pytest.raises(SampleError, match="cut short"):
        Video(whole[: whole.rindex(b"moof") - 4]).frames(1)


@pytest.mark.parametrize("container", ["mp4", "webm"])
def test_damage_anywhere_gives_frames_or_an_error_of_the_sample(container):
    whole, dice, errors = film(container), random.Random(0), 0
    for _ in range(40):
        at = dice.randrange(len(whole))
        try:
            assert len(numbers(Video(whole[:at] + dice.randbytes(12) + whole[at + 12 :]), 4)) == 4
        except SampleError:
            errors += 1
    assert errors


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (picture(), "it holds png"),
        (encode(tone(0.2), "mp4", "aac"), "no moving picture"),
        (b"RIFF\0\0\0\0AVI LIST", "Convert it to MP4"),
    ],
    ids=["empty", "picture", "sound", "avi"],
)
def test_what_is_no_video_is_named(content, message):
    with pytest.raises(SampleError, match=message):
        Video(content).frames(1)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_cut_has_its_own_frames_sound_and_file(container):
    # The picture runs from 5 s to 9 s, and the tone from 7 s to 8 s.
    whole = Video(film(container, [5 + each / 10 for each in range(40)], sound=(7, 1)))
    assert (whole.audio.seconds, loud_seconds(whole.audio)) == (whole.seconds, (2, 3))
    part = cut(whole, 1.5, 3.5)
    assert part.identity != whole.identity
    for video in (part, Video(part.data)):
        assert (video.seconds, numbers(video, 4)) == (pytest.approx(2, abs=0.01), [17, 22, 27, 32])
        assert (len(video.audio.samples()), loud_seconds(video.audio)) == (pytest.approx(32_000, abs=200), (0.5, 1.5))
    assert loud_seconds(cut(whole, 2.5, None).audio) == (0, 0.5)
    assert not cut(whole, 3.5, None).audio.samples().any()
    with pytest.raises(SampleError, match=r"the cut is outside the file, which lasts 4\.00 s"):
        cut(whole, 3, 6).frames(1)


@pytest.mark.parametrize("container", ["mp4", "matroska"])
@pytest.mark.parametrize("tones", [[0, 3, 4, 9], [20, 22]], ids=["pauses", "late"])
def test_sound_stays_in_step_across_what_the_file_leaves_out(container, tones):
    video = Video(with_sound(container, tones, seconds=24))
    assert seconds_with_tone(video.audio) == tones
    for start in (2, 5, 21):
        assert seconds_with_tone(cut(video, start, None).audio) == [each - start for each in tones if each >= start]


def test_its_sound_and_frames_are_freed_without_the_garbage_collector():
    video = Video(film("mp4", sound=(0, 4)))
    pieces = [video.audio, *video.frames(2)]
    assert all(each.data for each in pieces)
    sources = [weakref.ref(each.source) for each in pieces]
    gc.disable()
    try:
        del video, pieces
        assert [source() for source in sources] == [None] * 3
    finally:
        gc.enable()


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_its_sound_is_the_track_that_a_player_chooses(container):
    assert seconds_with_tone(Video(with_sound(container, [0], [2], default=1)).audio) == [2]


@pytest.mark.parametrize("container", CONTAINERS)
def test_sound_before_the_first_frame_and_after_the_last_is_kept(container):
    video = Video(film(container, [2 + each / 10 for each in range(20)], sound=(0, 6)))
    assert (video.seconds, loud_seconds(video.audio)) == (pytest.approx(6, abs=0.15), (0, 6))
    assert numbers(video, 3) == pytest.approx([0, 10, 19], abs=1)
    assert numbers(cut(video, 2.5, 3), 1) == pytest.approx([7], abs=1)


@pytest.mark.parametrize("container", CONTAINERS)
def test_as_a_file_it_goes_without_its_sound(container):
    silent = film(container)
    assert Video(silent).encoded() == (CONTAINERS[container], silent)
    sent = Video(Video(film(container, sound=(0, 4))).encoded()[1])
    assert (sent.format, sent.has_sound, numbers(sent, 8)) == (CONTAINERS[container], False, numbers(Video(silent), 8))
    assert sent.seconds == pytest.approx(4, abs=0.01)
    with pytest.raises(SampleError, match="the video has no sound"):
        sent.audio.samples()


def test_a_file_far_over_the_limit_of_other_media_is_never_held(tmp_path):
    path, padding = tmp_path / "large.mp4", MAX_MEDIA_BYTES + (1 << 20)
    with path.open("wb") as file:
        file.write(film(sound=(0, 4)) + padding.to_bytes(4) + b"free")
        file.truncate(file.tell() - 8 + padding)
    video = Video(path)
    tracemalloc.start()
    try:
        assert numbers(video, 8)[-1] == 37
        assert video.frames(1)[0].identity != video.audio.identity
        assert video.audio.encoded(["wav"])[0] == "wav"
        assert tracemalloc.get_traced_memory()[1] < 50 << 20
    finally:
        tracemalloc.stop()
    with pytest.raises(SampleError, match=r"over the limit of 256 MiB .* Send frames"):
        video.encoded()


def test_a_file_that_changes_is_read_anew(tmp_path):
    path, seen = tmp_path / "a.mp4", []
    for first in (0, 100):
        path.write_bytes(film(first=first))
        (frame,) = Video(path).frames(1)
        seen.append((frame.identity, number_in(frame.data)))
    assert [number for _, number in seen] == [20, 120]
    assert seen[0][0] != seen[1][0]


@pytest.mark.parametrize(("container", "format"), [("mp4", "m4a"), ("webm", "webm")])
def test_as_audio_it_is_known_as_before(container, format):
    content = film(container, sound=(0, 4))
    clip = Audio(content)
    assert (recognise(content), clip.format, clip.identity) == (format, format, clip.digest)
