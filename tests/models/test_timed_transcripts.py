"""`Reply.segments` and `.words`, from servers and Python functions."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pytest_mmeval import Audio, Reply, SampleError, Segment, SetupError
from pytest_mmeval.segment import without_voids
from support.asking import Asking
from support.media import wav

CLIP = Audio(wav(1))
WORDS = [{"word": " Hello", "start": 0.0, "end": 0.5}, {"word": "you", "start": 0.5, "end": 1}]
VERBOSE = {
    "text": " Hello you",
    "duration": "1.0",
    "segments": [{"id": 0, "start": 0.0, "end": 1, "text": " Hello you", "no_speech_prob": None}],
    "words": WORDS,
}
TURN = {"start": 0.0, "end": 1, "speaker": "A", "text": " Hello you"}
DIARIZED = {"text": "Hello you", "segments": [{"id": "seg_0", "type": "transcript.text.segment", **TURN}]}
SPOKEN = (Segment(0, 1, "A", text="Hello you"),)
TIMED_WORDS = (Segment(0, 0.5, text="Hello"), Segment(0.5, 1, text="you"))


def transcribed(asking, **options):
    return asking(lambda model: model.transcribe(CLIP, **options))


@pytest.mark.parametrize(
    ("name", "options", "fields"),
    [
        ("whisper-1", {}, {}),
        ("whisper-1", {"timestamps": "segment"}, {"timestamp_granularities[]": ["segment"]}),
        ("whisper-1", {"timestamps": "word"}, {"timestamp_granularities[]": ["word", "segment"]}),
    ],
)
def test_times_are_asked_for_kept_and_replayed(serve, name, options, fields):
    server = serve(lambda request: VERBOSE)
    first = Asking(f"{name}@{server.url}")
    reply = transcribed(first, **options)
    again = transcribed(Asking(f"{name}@{server.url}", reuse=first, offline=True), **options)
    assert reply == again == Reply("Hello you", segments=(Segment(0, 1, text="Hello you"),), words=TIMED_WORDS)
    format = {"response_format": ["verbose_json"]} if options else {}
    assert [each.form for each in server.requests] == [{"model": [name], "file": [wav(1)], **format, **fields}]


@pytest.mark.parametrize("options", [{"speakers": True}, {"timestamps": "segment"}])
def test_speakers_come_as_diarized_json(serve, options):
    server = serve(lambda request: DIARIZED)
    assert transcribed(Asking(f"gpt-4o-transcribe-diarize@{server.url}"), **options).segments == SPOKEN
    form = server.requests[0].form
    assert form.keys() == {"model", "file", "response_format", "chunking_strategy"}
    assert (form["response_format"], form["chunking_strategy"]) == (["diarized_json"], ["auto"])


def test_a_server_may_name_speakers_in_verbose_json(serve):
    server = serve(lambda request: {"segments": [{**TURN, "words": WORDS}]})
    asking = Asking(f"whisperx@{server.url}", params={"response_format": "verbose_json"})
    reply = transcribed(asking, speakers=True, timestamps="word")
    assert reply == Reply("Hello you", segments=SPOKEN, words=tuple(replace(each, label="A") for each in TIMED_WORDS))
    assert "chunking_strategy" not in server.requests[0].form


def test_a_reply_that_was_journalled_as_text_serves_only_a_plain_transcript(serve):
    replies = iter([{"text": "Hello you"}, VERBOSE])
    server = serve(lambda request: next(replies))
    spec, params = f"whisper@{server.url}", {"response_format": "verbose_json", "timestamp_granularities": None}
    transcribed(first := Asking(spec, params=params))
    assert first.journal[0]["reply"] == "Hello you"
    assert transcribed(Asking(spec, params=params, reuse=first, offline=True)).text == "Hello you"
    assert transcribed(Asking(spec, params=params, reuse=first), timestamps="segment").segments


@pytest.mark.parametrize(
    ("name", "setup", "options", "reason"),
    [
        ("omni", {}, {"speakers": True}, "the chat protocol has no place for them. .* --api=transcription"),
        ("omni", {"api": "responses"}, {"timestamps": "word"}, "the responses protocol has no place"),
        ("gpt-transcribe", {}, {"timestamps": "segment"}, "gpt-transcribe gives none. Name a model"),
        ("gpt-4o-mini-transcribe", {}, {"speakers": True}, "gives none"),
        ("gpt-4o-transcribe-diarize", {}, {"speakers": True, "timestamps": "word"}, "times only segments"),
        ("gpt-4o-transcribe-diarize", {}, {"speakers": True, "prompt": "Zoë"}, "takes none"),
        ("whisper", {"params": {"response_format": "text"}}, {"speakers": True}, "Leave out --param=response_format"),
    ],
)
def test_what_cannot_give_them_stops_before_any_call(serve, name, setup, options, reason):
    server = serve()
    with pytest.raises(SetupError, match=reason):
        transcribed(Asking(f"{name}@{server.url}", **setup), **options)
    assert server.requests == []


@pytest.mark.parametrize(
    ("body", "options", "lacking"),
    [
        ({"text": "Hello"}, {"timestamps": "segment"}, "times"),
        ({"text": "Hello", "segments": [{"text": "Hello"}]}, {"timestamps": "segment"}, "times"),
        (VERBOSE, {"speakers": True}, "speakers"),
        (DIARIZED, {"timestamps": "word"}, "the times of words"),
    ],
)
def test_a_server_that_gives_none_stops_the_run(serve, body, options, lacking):
    spec = f"whisper@{serve(lambda request: body).url}"
    with pytest.raises(SetupError, match=f"was asked for {lacking}, .* some servers ignore"):
        transcribed(Asking(spec), **options)
    assert transcribed(Asking(spec)).text.startswith("Hello")


UNKNOWN_FORMS = [
    ({"text": "", "segments": [{"start": "soon", "end": 1}]}, "segment 1: expected seconds"),
    ({"text": "", "segments": [{"start_ms": 0, "end_ms": 900, "speaker": "A", "text": ""}]}, "expected a `start`"),
    ({"text": "", "segments": "0 1 A"}, "expected a list"),
    ({"text": "", "utterances": [TURN]}, "it has 'utterances'"),
    ({"text": "", "output": {"diarization": [TURN]}}, "it has 'output'"),
]


@pytest.mark.parametrize(("body", "reason"), UNKNOWN_FORMS)
def test_segments_in_an_unknown_form_do_not_pass_for_silence(serve, returning, body, reason):
    spec = f"whisper@{serve(lambda request: body).url}"
    with pytest.raises(SetupError, match=f"gave segments that cannot be read: .*{reason}"):
        transcribed(Asking(spec), speakers=True)
    assert transcribed(Asking(spec)) == Reply("")
    with pytest.raises(SampleError, match=reason):
        returning(body, speakers=True)


@pytest.mark.parametrize("body", [{"text": "Hello"}, VERBOSE, UNKNOWN_FORMS[0][0]])
def test_a_reply_that_stopped_the_run_is_asked_for_again(serve, body):
    replies = iter([body, DIARIZED])
    spec = f"whisper@{serve(lambda request: next(replies)).url}"
    with pytest.raises(SetupError):
        transcribed(first := Asking(spec), speakers=True)
    assert transcribed(Asking(spec, reuse=first), speakers=True).segments == SPOKEN


@pytest.mark.parametrize(
    "more", [{}, {"segments": []}, {"segments": [{"id": 0, "text": ""}]}, {"logprobs": [{"token": "", "logprob": 0}]}]
)
def test_a_clip_without_speech_has_no_segments(serve, more):
    server = serve(lambda request: {"text": "", **more})
    reply = transcribed(Asking(f"whisper@{server.url}"), speakers=True)
    assert (reply.text, reply.finished, without_voids(reply.segments)) == ("", True, [])


@pytest.fixture
def returning(monkeypatch):
    def ask(result, **options):
        monkeypatch.setitem(sys.modules, "timed_agent", SimpleNamespace(hear=lambda audio: result))
        first = Asking("py:timed_agent:hear")
        reply = transcribed(first, **options)
        assert transcribed(Asking("py:timed_agent:hear", reuse=first, offline=True), **options) == reply
        return reply

    return ask


class Annotation:
    """As much of pyannote's as we use."""

    def itertracks(self, yield_label):
        yield SimpleNamespace(start=0, end=1), "_", "A"


@pytest.mark.parametrize(
    "result",
    [
        list(SPOKEN),
        [TURN],
        [(0, 1, "A", "Hello you")],
        [{"start_time": "0", "end_time": "0:01", "speaker": "A", "words": "Hello you"}],
        Reply("Hello you", segments=[TURN]),
        DIARIZED,
        SimpleNamespace(text="Hello you", segments=[SimpleNamespace(**TURN)]),
    ],
)
def test_a_function_returns_segments_in_any_usual_form(returning, result):
    assert returning(result, speakers=True) == Reply("Hello you", segments=SPOKEN, words=())


def test_the_results_of_libraries(returning):
    for result in (Annotation(), SimpleNamespace(speaker_diarization=Annotation())):
        assert returning(result, speakers=True).segments == (Segment(0, 1, "A"),)
    chunks = [{"timestamp": (0, 0.5), "text": " Hello"}, {"timestamp": (0.5, 1), "text": " you"}]
    pipeline = {"text": " Hello you", "chunks": chunks}
    assert returning(pipeline, timestamps="segment").segments == returning(pipeline).segments == TIMED_WORDS
    assert returning(pipeline, timestamps="word").words == TIMED_WORDS
    segment = SimpleNamespace(start=0, end=1, text="Hello you", words=[SimpleNamespace(**each) for each in WORDS])
    assert (
        returning(((each for each in [segment]), SimpleNamespace(language="en")), timestamps="word").words
        == TIMED_WORDS
    )
    by_word = {"words": [{**each, "speaker_id": "A"} for each in WORDS]}
    assert returning(by_word, speakers=True).segments == SPOKEN


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        ("Hello", SetupError, "asked for speakers, and gave a transcript without any. Return a list"),
        (VERBOSE, SetupError, "asked for speakers"),
        (None, SampleError, "returned NoneType, which is no transcript"),
        ({"error": "no GPU", "segments": []}, SampleError, "no GPU"),
        ([{**TURN, "end": -1}], SampleError, "segment 1: the end"),
        ([{**TURN, "end": float("nan")}], SampleError, "segment 1: end is nan"),
        ([{"from": 0, "to": 1, "speaker": "A"}], SampleError, "segment 1: expected a `start`"),
    ],
)
def test_what_is_no_transcript_is_never_scored(returning, result, error, message):
    with pytest.raises(error, match=message):
        returning(result, speakers=True)


def test_a_reply_that_was_cut_off_has_no_segments(returning):
    assert returning(Reply("", "cut_off", "Hello", segments=SPOKEN), speakers=True).segments == ()


def test_words_have_the_speakers_of_their_segments(returning):
    def speakers(result):
        return [word.label for word in returning(result, speakers=True, timestamps="word").words]

    turns = [
        {"start": 0, "end": 4, "speaker": "A", "text": "well so yes"},
        {"start": 2, "end": 5, "speaker": "B", "text": "no yes"},
    ]
    words = [
        {"word": word, "start": start, "end": start + 0.5}
        for word, start in [("well", 0), ("so", 2), ("yes", 3), ("no", 2), ("yes", 4.5)]
    ]
    # The first "yes" could be either's.
    assert speakers({"segments": turns, "words": words}) == ["A", "A", "", "B", "B"]
    nested = [{**turns[0], "words": words[:3]}, {**turns[1], "words": words[3:]}]
    assert speakers({"segments": nested}) == speakers({"segments": iter(nested)}) == ["A", "A", "A", "B", "B"]
