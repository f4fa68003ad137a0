"""Speech recognition: the word error rate of the whole set, or its character error rate."""

from pytest_mmeval import Context, Hub, Metric, Model, Sample, SampleError, Score, Setting, benchmark, language_name

from .speakers import with_speaker

BOARD = "hf-audio/open-asr-leaderboard"
SETS = {
    "librispeech_clean": Hub(BOARD, config="librispeech", split="test.clean"),
    "librispeech_other": Hub(BOARD, config="librispeech", split="test.other"),
    **{
        name: Hub(BOARD, config=name, split="test")
        for name in ("ami", "earnings22", "voxpopuli", "gigaspeech", "spgispeech")
    },
}


def check_language(context: Context) -> None:
    language_name(context.settings["language"])


def seconds_of(sample: Sample) -> float:
    """A file of answers needs no clips, so the row may have to tell. 0 if nothing does."""
    try:
        return sample.audio.seconds
    except SampleError:
        duration = str(sample.get("duration")).strip()
        return float(duration) if duration.replace(".", "", 1).isdecimal() else 0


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
    other_columns=[],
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
        "normalize": Setting(
            "spoken",
            "how both texts are normalised",
            choices=["spoken", "whisper", "basic", "none"],
            # The purpose of the leaderboard's sets is to compare with it.
            hub_default="whisper",
        ),
        "unit": Setting(None, "what is counted, if not as the language has it", choices=["words", "characters"]),
    },
    check=check_language,
    baseline=commonest_word,
)
async def test_asr(sample: Sample, model: Model, score: Score) -> None:
    language, normalize, unit = (sample.settings[key] for key in ("language", "normalize", "unit"))
    if score.leaves_out(sample["text"], language=language, normalize=normalize):
        return
    heard = await model.transcribe(sample.audio, language=language)
    seconds = seconds_of(sample)
    score.transcription(heard, sample["text"], language=language, normalize=normalize, unit=unit, seconds=seconds)
    if heard.own_seconds and seconds:
        score.ratio("rtfx", seconds, heard.own_seconds)
