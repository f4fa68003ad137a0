"""Detectors that hear the broadcast: chat models, Python functions and the baseline."""

import io
import itertools
import tracemalloc

import numpy
import pytest
import soundfile

from pytest_mmeval import Audio, Segment
from suites.radio.baseline import segments_in
from suites.radio.windows import Log, read_changes
from support.project import CHECKOUT
from support.server import failure

RATE = 16_000
MORNING = CHECKOUT / "fixtures/radio/morning.ogg"
# What to say of each ten-second window, which its level identifies.
REPLIES = {
    1: '```json\n[{"label": "news", "start": 2}]\n```',
    2: "I am not sure.",
    3: '[{"label": "sport", "start": -2, "detected_at": 0}]',
    4: '[{"end": 4}]',
}
FOUND = [
    {"label": "news", "start": 2, "end": 18, "detected_at": 10},
    {"label": "sport", "start": 18, "end": 34, "detected_at": 30},
]
SHOW = ("--suite=radio", "--data=show.txt", "--set=window=10")


@pytest.fixture
def show(project):
    project.write("show.txt", "0:02 - 0:18 02.news.m4a\n0:18 - 0:34 01.sport.m4a")
    soundfile.write(project.path / "show.wav", numpy.repeat([0.1, 0.2, 0.3, 0.4], 10 * RATE)[: 35 * RATE], RATE)


def levels(wav):
    return {round(10 * level) for level in numpy.unique(soundfile.read(io.BytesIO(wav))[0])}


def detections(outcome):
    return outcome.records[0]["details"]["timeline"]["detections"]


def test_a_chat_model_hears_one_window_at_a_time(project, serve, show):
    server = serve(lambda request: REPLIES[min(levels(request.media[0]))])
    outcome = project.pytest(*SHOW, f"--model={server.spec}")
    assert [levels(request.media[0]) for request in server.requests] == [{1}, {2}, {3}, {4}]
    assert detections(outcome) == FOUND
    assert outcome.means["f1"] == 1
    assert outcome.means["latency"] == 10
    assert outcome.means["early"] == 0
    assert 'one of: ["news", "sport"]' in server.requests[0].text
    assert '"news" has been on air for 18 seconds' in server.requests[2].text
    assert "1 of 4 replies were not a JSON list" in outcome.out


def test_a_cascade_reads_each_windows_transcript(project, serve, show):
    numbers = itertools.count(1)
    stt = serve(lambda request: {"text": f"window {next(numbers)}"})
    chat = serve(lambda request: REPLIES[int(request.text.split("window ")[1][0])])
    outcome = project.pytest(*SHOW, "-m", "agnostic", f"--model={chat.spec}", f"--stt={stt.spec}")
    assert detections(outcome) == FOUND
    assert not any(request.media for request in chat.requests)
    assert "sport" not in chat.requests[0].text


def test_an_outage_in_one_window_is_an_error_and_no_score(project, serve, show):
    server = serve(lambda request: failure(500) if levels(request.media[0]) == {3} else "[]")
    outcome = project.pytest(*SHOW, f"--model={server.spec}", "--retries=0")
    assert outcome.outcomes == {"show": "error"}
    assert outcome.means == {}


def test_a_python_detector_gets_only_its_window(project, show):
    project.write(
        "detector.py",
        """
        def classify(audio):
            assert audio.path is None
            sound = audio.samples()
            return [{"label": "news" if sound.max() < 0.25 else "sport", "start": 0, "end": len(sound) / 16000}]
        """,
    )
    outcome = project.pytest(*SHOW, "--model=py:detector:classify")
    assert [tuple(each.values()) for each in detections(outcome)] == [("news", 0, 20, 10), ("sport", 20, 35, 30)]


def test_the_oracle_is_perfect_on_the_bundled_broadcasts(project):
    outcome = project.pytest("--suite=radio", "--model=oracle", "-m", "radio and audio", "-n", "0")
    assert outcome.outcomes == {"evening": "passed", "morning": "passed"}
    assert outcome.result["mode"] == "labelled"
    assert outcome.means["score"] == 100
    assert outcome.means["causal_score"] == 100


def test_the_baseline_finds_most_of_the_bundled_segments(project):
    outcome = project.pytest("--suite=radio", "--model=baseline", "-m", "agnostic")
    assert 0.7 < outcome.means["f1"] < 1
    assert outcome.means["early"] == 0


def test_the_baseline_says_the_same_whatever_comes_later():
    windows = list(Audio(MORNING).blocks(7))

    def said(count):
        return [(each.start, each.label, each.detected_at) for each in segments_in(windows[:count])]

    whole = said(len(windows))
    assert [label for _, label, _ in whole] == ["speech", "music", "speech", "speech"]
    for count in range(len(windows)):
        assert said(count) == [each for each in whole if each[2] <= 7 * count]


def test_the_baseline_keeps_no_audio():
    window = numpy.random.default_rng(0).normal(0, 0.1, 5 * RATE)
    tracemalloc.start()
    found = segments_in(window.copy() for _ in range(120))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [Segment(0, 600, "speech", 5)]
    assert peak < 15 * window.nbytes


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        (['{"label": "a", "start": "0:04"}', "[]"], [(4, 20, "a", 10)]),
        (['<think>[{"start": 1}]</think>At [0:05]: {"changes": [{"start": 5, "end": 7}]}'], [(5, 7, "", 10)]),
        (['{"label": "b", "start": 6}\n{"label": "a", "start": 1}'], [(1, 6, "a", 10), (6, 10, "b", 10)]),
        (['[{"label": "a", "start": -9, "end": 500}]', '[{"label": "A", "start": 0}]'], [(0, 20, "a", 10)]),
        (['[{"start": 1}]', '[{"start": 0}, {"end": 0}]'], [(1, 10, "", 10), (10, 20, "", 20)]),
        (['[{"start": 1}]', '[{"start": 3}, {"end": 10}]', '[{"end": -2}]'], [(1, 13, "", 10), (13, 18, "", 20)]),
        (['[{"start": 1, "end": 10}]', "[]", '[{"start": 0}]'], [(1, 10, "", 10), (20, 30, "", 30)]),
        (['[{"end": 3}]'], []),
    ],
)
def test_replies_become_segments(replies, expected):
    log = Log()
    for index, reply in enumerate(replies):
        log.hear(read_changes(reply, 10), 10 * index, 10 * index + 10)
    assert log.segments == [Segment(*each) for each in expected]


@pytest.mark.parametrize(
    "reply",
    ["", "none", '[{"start": 11}]', '[{"start": NaN}]', '[{"start": 1}, {"sta', '[{"start": 5, "end": 4}]', "[{}]"],
)
def test_nothing_is_guessed_from_a_bad_reply(reply):
    assert read_changes(reply, 10) is None
