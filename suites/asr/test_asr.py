"""Speech recognition: the word error rate of the whole set, by the Open ASR Leaderboard's rules of early 2026."""

from typing import Any

from pytest_mmeval import Context, Hub, Metric, Model, Sample, SampleError, Score, Setting, benchmark, language_name

BOARD = "hf-audio/open-asr-leaderboard"
SETS = {
    "librispeech_clean": Hub(BOARD, config="librispeech", split="test.clean"),
    "librispeech_other": Hub(BOARD, config="librispeech", split="test.other"),
    **{
        name: Hub(BOARD, config=name, split="test")
        for name in ("ami", "earnings22", "voxpopuli", "gigaspeech", "spgispeech")
    },
}


def with_speaker(row: dict[str, Any]) -> dict[str, Any]:
    return {"speaker": "", **row}


def check_language(context: Context) -> None:
    language_name(context.settings["language"])


def seconds_of(sample: Sample) -> float:
    """A file of answers needs no clips, so the row may have to tell. 0 if nothing does."""
    try:
        return sample.audio.seconds
    except SampleError:
        return float(sample.get("duration") or 0)


def commonest_word(sample: Sample) -> str:
    """Says "the" twice a second, without listening."""
    return " ".join(["the"] * max(1, round(2 * seconds_of(sample))))


@benchmark(
    "asr",
    data="../../fixtures/asr/clips.jsonl",
    data_is_sample=True,
    hub={"default": SETS["librispeech_clean"], **SETS},
    splits=["default", *SETS],
    audio="audio",
    answer="text",
    columns=["text"],
    aliases={"text": ["sentence", "transcription", "transcript"], "speaker": ["speaker_id", "client_id"]},
    prepare=with_speaker,
    cluster="speaker",
    metrics={
        "wer": Metric(0, None, higher_is_better=False, help="word edits over all reference words"),
        "cer": Metric(0, None, higher_is_better=False, help="the same in characters, for a language without spaces"),
        "rtfx": Metric(
            0, None, higher_is_better=True, timed=True, help="seconds of audio for each second of the model's time"
        ),
    },
    headline=["wer", "cer"],
    settings={
        "language": Setting("en", "the ISO 639 code of what is spoken"),
        "normalize": Setting("whisper", "how both texts are normalised", choices=["whisper", "basic", "none"]),
    },
    check=check_language,
    baseline=commonest_word,
)
async def test_asr(sample: Sample, model: Model, score: Score) -> None:
    language = sample.settings["language"]
    heard = await model.transcribe(sample.audio, language=language)
    score.transcription(heard.text, sample["text"], language=language, normalize=sample.settings["normalize"])
    if heard.own_seconds and (seconds := seconds_of(sample)):
        score.ratio("rtfx", seconds, heard.own_seconds)
