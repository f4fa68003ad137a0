"""The baseline's measurements, on signals whose values are known."""

import numpy
import pytest

from suites.meld.acoustics import SAMPLE_RATE, measure


def hum(hertz, syllables_a_second=4, seconds=2):
    time = numpy.arange(seconds * SAMPLE_RATE) / SAMPLE_RATE
    phase = 2 * numpy.pi * numpy.cumsum(numpy.broadcast_to(hertz, time.shape)) / SAMPLE_RATE
    voice = sum(numpy.sin(harmonic * phase) / harmonic for harmonic in range(1, 6))
    return 0.1 * voice * (1 - 0.6 * numpy.cos(2 * numpy.pi * syllables_a_second * time))


@pytest.mark.parametrize(("hertz", "rate"), [(90, 2), (220, 4), (480, 6)])
def test_pitch_and_rate(hertz, rate):
    found = measure(hum(hertz, rate))
    assert (found["pitch"], found["rate"]) == pytest.approx((hertz, rate), rel=0.03)
    assert found["pitch_range"] < 0.05 * hertz


def test_a_glide_has_its_range_and_a_tenth_of_the_amplitude_is_20_decibels_less():
    glide = hum(numpy.linspace(150, 350, 2 * SAMPLE_RATE))
    assert measure(glide)["pitch_range"] == pytest.approx(200, abs=12)
    assert measure(glide)["volume"] - measure(glide / 10)["volume"] == pytest.approx(20)


@pytest.mark.parametrize(
    "samples", [numpy.zeros(8000), hum(200)[:50], numpy.random.default_rng(0).normal(0, 0.1, 8000)]
)
def test_silence_a_click_and_noise_have_no_pitch_or_rate(samples):
    assert list(measure(samples)) == ["volume", "volume_variation"]
