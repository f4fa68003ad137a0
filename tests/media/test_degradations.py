"""Each condition is what it says, by measurement."""

import io
import random

import numpy as np
import PIL.Image
import pytest
import soundfile
from scipy import signal

from pytest_mmeval import Audio, Image, SetupError
from pytest_mmeval.media.degradations.conditions import parse_conditions

SOUNDS = ["noise:10", "babble:10", "telephone", "opus:12", "reverb:0.4", "dropout:20"]


def hiss(seed=0, seconds=2, rate=16_000, level=0.05, channels=1):
    return np.random.default_rng(seed).standard_normal((round(seconds * rate), channels)) * level


@pytest.fixture
def degrade(tmp_path):
    """From samples to the samples in a condition."""
    others = [tmp_path / f"{n}.wav" for n in range(3)]
    for seed, path in enumerate(others, 100):
        path.write_bytes(Audio.from_samples(hiss(seed, 0.7), 22_050).data)

    def degraded(text, sound, rate=16_000, seed=0):
        (condition,) = parse_conditions([text])
        mixed_in = list(map(Audio, others)) if condition.kind == "babble" else []
        found, found_rate = soundfile.read(
            io.BytesIO(condition.apply(Audio.from_samples(sound, rate), seed, mixed_in).data), always_2d=True
        )
        assert (found.shape, found_rate) == (sound.shape, rate)
        return found

    return degraded


def decibels(ratio):
    return 10 * np.log10(ratio)


@pytest.mark.parametrize("kind", ["noise", "babble"])
def test_the_ratio_is_as_stated_and_nothing_clips(degrade, kind):
    dice = random.Random(0)
    for seed in range(12):
        level, rate = dice.randint(-10, 40), dice.choice([8000, 16_000, 44_100])
        tone = dice.choice([0.05, 0.99]) * np.sin(np.arange(4 * rate) * 0.2)[:, None].repeat(
            dice.choice([1, 2]), axis=1
        )
        heard = degrade(f"{kind}:{level}", tone, rate, seed)
        kept = tone * (heard * tone).sum() / (tone**2).sum()
        assert decibels((kept**2).sum() / ((heard - kept) ** 2).sum()) == pytest.approx(level, abs=0.3)
        assert (abs(heard[:, 0]) > 0.9985).sum() <= 3


@pytest.mark.parametrize("kind", ["noise", "babble"])
def test_the_ratio_holds_for_a_call_with_a_speaker_on_each_channel_and_for_its_mixdown(degrade, kind):
    call = np.zeros((64_000, 2))
    call[:32_000, 0], call[32_000:, 1] = 0.1 * np.sin(np.arange(32_000) * 0.2), 0.2 * np.sin(np.arange(32_000) * 0.3)
    added = degrade(f"{kind}:10", call, 16_000) - call
    assert decibels((call**2).sum() / (added**2).sum()) == pytest.approx(10, abs=0.3)
    assert decibels((call.sum(axis=1) ** 2).sum() / (added.sum(axis=1) ** 2).sum()) == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize("rate", [8000, 16_000, 48_000])
def test_the_telephone_passes_its_band_alone(degrade, rate):
    sound = hiss(seconds=4, rate=rate)
    hertz, before = signal.welch(sound[:, 0], rate, nperseg=rate // 20)
    gain = decibels(signal.welch(degrade("telephone", sound, rate)[:, 0], rate, nperseg=rate // 20)[1] / before)
    assert abs(gain[(hertz >= 400) & (hertz <= 3200)]).max() < 1
    assert gain[(hertz > 20) & ((hertz <= 180) | (hertz >= 3600))].max() < -25


@pytest.mark.parametrize("percent", [1, 10, 35, 100])
def test_that_share_of_whole_packets_is_lost(degrade, percent):
    sound = 0.2 + hiss(seconds=10, level=0.01)
    packets = degrade(f"dropout:{percent}", sound).reshape(-1, 320)
    is_lost = ~packets.any(axis=1)
    assert is_lost.mean() == percent / 100
    assert np.allclose(packets[~is_lost], sound.reshape(-1, 320)[~is_lost], atol=1e-4)


@pytest.mark.parametrize("seconds", [0.2, 0.6, 1.5])
def test_the_echo_decays_in_the_stated_time(degrade, seconds):
    click = np.zeros((48_000, 1))
    click[0] = 0.9
    left = decibels(np.cumsum(degrade(f"reverb:{seconds}", click)[:0:-1, 0] ** 2)[::-1] + 1e-20)
    at_5, at_25 = (np.argmax(left < left[0] - fall) / 16_000 for fall in (5, 25))
    assert 3 * (at_25 - at_5) == pytest.approx(seconds, rel=0.07)


@pytest.mark.parametrize("condition", SOUNDS)
@pytest.mark.parametrize(("rate", "channels"), [(16_000, 1), (44_100, 2)])
def test_nothing_moves_in_time(degrade, condition, rate, channels):
    voiced = signal.sosfiltfilt(
        signal.butter(4, [300, 2500], "band", fs=rate, output="sos"), hiss(0, 1.013, rate, 0.2, channels), axis=0
    )
    heard = degrade(condition, voiced, rate)
    for channel in range(channels):
        lag = np.argmax(signal.correlate(heard[:, channel], voiced[:, channel])) - (len(voiced) - 1)
        assert abs(lag) / rate < 0.0002


@pytest.mark.parametrize("condition", SOUNDS)
def test_it_depends_on_the_media_and_the_seed_alone(degrade, condition):
    first = degrade(condition, hiss(seconds=0.5))
    assert np.array_equal(first, degrade(condition, hiss(seconds=0.5)))
    is_random = not condition.startswith(("telephone", "opus"))
    assert np.array_equal(first, degrade(condition, hiss(seconds=0.5), seed=1)) != is_random
    for odd in (np.zeros((800, 1)), hiss(seconds=0.002)):
        assert np.isfinite(degrade(condition, odd)).all()


def degraded_picture(text, pixels, **saving):
    file = io.BytesIO()
    PIL.Image.fromarray(pixels.astype("uint8")).save(file, "PNG", **saving)
    (condition,) = parse_conditions([text])
    return np.asarray(condition.apply(Image(file.getvalue()), 0).open().convert("L"), float)


@pytest.mark.parametrize("condition", ["blur:2", "jpeg:20", "scale:0.25", "dim:0.5"])
def test_nothing_moves_in_a_picture_and_a_turned_one_comes_upright(condition):
    square, turned = np.zeros((80, 120)), PIL.Image.Exif()
    square[21:41, 71:91], turned[0x0112] = 255, 3
    seen = degraded_picture(condition, square[::-1, ::-1], exif=turned)
    rows, columns = np.indices(square.shape)
    seen[seen < 30] = 0
    assert (np.average(rows, weights=seen), np.average(columns, weights=seen)) == pytest.approx((30.5, 80.5), abs=0.3)
    assert not np.array_equal(seen, square)


def test_blur_and_dim_have_their_stated_strength():
    edge = np.zeros((20, 200))
    edge[:, 100:] = 200
    slope = np.diff(degraded_picture("blur:4", edge)[10])
    assert np.sqrt(np.average((np.arange(199) - 99) ** 2, weights=slope)) == pytest.approx(4, rel=0.05)
    assert degraded_picture("dim:0.3", edge).max() == 60


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nois:10", "Did you mean 'noise'"),
        ("noise", "as in noise:10"),
        ("noise:10,telephone", "a --degrade of its own"),
        ("noise:nan", "from -20 to 60"),
        ("dropout:0.1", "from 1 to 100"),
        ("scale:2", "from 0.01 to 0.99"),
        ("telephone:8", "takes no level"),
        ("py:mine", "py:MODULE:NAME"),
    ],
)
def test_a_mistake_names_the_right_form(text, message):
    with pytest.raises(SetupError, match=message):
        parse_conditions([text])


def test_a_level_has_one_name_however_it_is_written():
    conditions = parse_conditions(["noise: 10.0, -5,1e1,-0", "noise:0"])
    assert [each.name for each in conditions] == ["noise:10", "noise:-5", "noise:0"]
