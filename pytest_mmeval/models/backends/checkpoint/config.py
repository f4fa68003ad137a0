"""What a checkpoint is, by its config.json. It is read as plain JSON, so a wrong choice shows before torch loads."""

import enum
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_mmeval.errors import SetupError

from .location import CONFIG, Location

_OTHER_HEAD = re.compile(
    r"For\w*(Classification|MaskedLM|PreTraining|QuestionAnswering|Detection|Segmentation|XVector|TDT|RNNT)$"
)
# The `model_type` of an encoder and decoder for speech, such as moonshine, speech_to_text or cohere_asr.
_SPEECH_TYPE = re.compile(r"speech|asr|moonshine|seamless|canary")
# For each kind of media: the part of a config that describes its encoder, and words that other configs use for it.
_ENCODERS = {"audio": ("audio_config", "audio"), "image": ("vision_config", "vision|visual|image")}


class Family(enum.Enum):
    WHISPER = enum.auto()
    CTC = enum.auto()
    # Any other encoder and decoder from speech to text.
    SPEECH_TO_TEXT = enum.auto()
    CHAT = enum.auto()


@dataclass(frozen=True)
class Abilities:
    family: Family
    # The kinds of media that it takes.
    media: frozenset[str]

    @property
    def is_recogniser(self) -> bool:
        return self.family is not Family.CHAT


def abilities_at(location: Location) -> Abilities:
    return abilities_at(location.base) if location.base else abilities_in(location.read_json(CONFIG))


def abilities_in(config: Mapping[str, Any]) -> Abilities:
    model_type, architectures = str(config.get("model_type") or ""), config.get("architectures") or [""]
    architecture, hears = str(architectures[0]), frozenset({"audio"})
    if not model_type:
        raise SetupError(f"its {CONFIG} has no model_type, so it is no checkpoint of transformers")
    if architecture.endswith("ForCTC"):
        return Abilities(Family.CTC, hears)
    if _OTHER_HEAD.search(architecture):
        raise unsupported(architecture)
    if model_type == "whisper":
        return Abilities(Family.WHISPER, hears)
    if config.get("is_encoder_decoder"):
        if not _SPEECH_TYPE.search(model_type):
            raise unsupported(architecture or model_type)
        return Abilities(Family.SPEECH_TO_TEXT, hears)
    # Qwen's Omni models describe the part that reads and writes under this key.
    reader = config.get("thinker_config") or config
    return Abilities(Family.CHAT, frozenset(kind for kind in _ENCODERS if _has_encoder(reader, kind)))


def _has_encoder(config: Mapping[str, Any], kind: str) -> bool:
    key, words = _ENCODERS[kind]
    if key in config:
        return config[key] is not None
    return any(re.search(words, name) and value is not None for name, value in config.items())


def unsupported(architecture: str) -> SetupError:
    return SetupError(
        f"it is a {architecture}, and hf: runs only chat models and recognisers of the Whisper or CTC kind. "
        "Call it from a function of your own, and name that as py:MODULE:NAME."
    )
