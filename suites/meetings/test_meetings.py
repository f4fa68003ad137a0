"""Meetings: the diarization error rate of the whole set, and its word error rate speaker by speaker."""

import hashlib
from pathlib import Path
from typing import Any

from pytest_mmeval import (
    Context,
    Hub,
    Metric,
    Model,
    Sample,
    SampleError,
    Score,
    Segment,
    Setting,
    SetupError,
    benchmark,
    language_name,
    read_recordings,
    read_segments,
)

SETS = {
    "ami": Hub("diarizers-community/ami", config="ihm", split="test"),
    "ami_sdm": Hub("diarizers-community/ami", config="sdm", split="test"),
    "voxconverse": Hub("diarizers-community/voxconverse", split="test"),
}
PROMPT = (
    "Transcribe this recording word for word, with a segment for each turn. "
    "Give its start and end in seconds, and call the speakers A, B and so on."
)
FIELDS = {"start": "number", "end": "number", "speaker": "string", "text": "string"}
TURN = {"type": "object", "properties": {name: {"type": kind} for name, kind in FIELDS.items()}, "required": [*FIELDS]}
SCHEMA = {"type": "object", "properties": {"segments": {"type": "array", "items": TURN}}, "required": ["segments"]}
# Eleven days. A chat model that goes on writing digits gives more.
MOST_SECONDS = 1e6


class UemSetting(Setting):
    def comparable(self, value: Path | None) -> str | None:
        """Runs and shards compare by the stretches themselves, since a folder's name does not show an edit."""
        if value is None:
            return None
        try:
            recordings = read_recordings(value, format="uem")
        except SampleError as error:
            raise SetupError(f"--set uem: {error}") from None
        stretches = sorted((name, each.start, each.end) for name, listed in recordings.items() for each in listed)
        return f"UEM {hashlib.sha256(repr(stretches).encode()).hexdigest()[:12]}"


def check_setup(context: Context) -> None:
    if language := context.settings["language"]:
        language_name(language)
    # Said here, it spares the checkpoint's download.
    if context.model_kind == "checkpoint" and context.mode == "transcribed":
        raise SetupError(
            "meetings asks for speakers, and hf: recognisers tell none apart. Call a diarizer from a py: function that "
            "returns segments, or score its output with --model=file:output.rttm. For a chat model, pass -m prompted."
        )


def as_reply(segments: list[Segment]) -> dict[str, Any]:
    turns = [{"start": each.start, "end": each.end, "speaker": each.label, "text": each.text} for each in segments]
    return {"segments": turns}


def true_segments(sample: Sample) -> dict[str, Any]:
    return as_reply(read_segments(sample["segments"]))


def one_speaker(sample: Sample) -> dict[str, Any]:
    """Says that one person speaks throughout, without listening."""
    return as_reply([Segment(0, sample.audio.seconds, "A")])


async def transcribed(sample: Sample, model: Model) -> list[Segment]:
    try:
        heard = await model.transcribe(sample.audio, language=sample.settings["language"], speakers=True)
    except SetupError as error:
        if model.kind != "chat":
            raise
        raise SetupError(f"{error} To ask a chat model for the turns as JSON, pass -m prompted.") from None
    return list(heard.segments)


async def prompted(sample: Sample, model: Model) -> list[Segment]:
    """For a chat model. JSON that does not fit is a miss, and a turn that ends before it starts has no length."""
    reply = await model.ask(sample.audio, sample.prompt(), schema=SCHEMA)
    turns = reply.json["segments"] if reply.json else []
    if any(abs(each[side]) > MOST_SECONDS for each in turns for side in ("start", "end")):
        return []
    return [
        Segment(each["start"], max(each["start"], each["end"]), each["speaker"], text=each["text"]) for each in turns
    ]


@benchmark(
    "meetings",
    data="../../fixtures/meetings/reference.stm",
    data_is_sample=True,
    hub={"default": SETS["ami"], **SETS},
    splits=["default", *SETS],
    audio="audio",
    answer="segments",
    columns=["segments"],
    aliases={"segments": ["reference"]},
    modes=["transcribed", "prompted"],
    metrics={
        "der": Metric(0, None, higher_is_better=False, share=True),
        "cpwer": Metric(0, None, higher_is_better=False, share=True),
    },
    headline=["der", "cpwer"],
    settings={
        "collar": Setting(0.0, "the seconds on each side of a true boundary that are not scored", low=0),
        "uem": UemSetting(None, "a UEM file, or a folder of them, with the stretches that are scored", kind=Path),
        "normalize": Setting("spoken", "how words are normalised", choices=["spoken", "whisper", "basic", "none"]),
        "language": Setting(None, "the ISO 639 code of what is spoken; without it, words are normalised as English"),
    },
    prompt=PROMPT,
    check=check_setup,
    oracle=true_segments,
    baseline=one_speaker,
)
async def test_meetings(sample: Sample, model: Model, score: Score) -> None:
    collar, normalize, language = (sample.settings[key] for key in ("collar", "normalize", "language"))
    reference = read_segments(sample["segments"])
    uem = sample.settings["uem"] and read_segments(sample.settings["uem"], sample.id, format="uem")
    found = await (prompted if sample.mode == "prompted" else transcribed)(sample, model)
    score.diarization(found, reference, collar=collar, uem=uem, normalize=normalize, language=language or "en")
