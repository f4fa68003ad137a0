"""The services that a model spec can name, and their quirks."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_WEB_IMAGES = {"image": frozenset({"png", "jpeg", "webp", "gif"})}
_NO_AUDIO = {"audio": frozenset[str]()}

# OpenAI needs a voice, and most servers that copy it know this one.
DEFAULT_VOICE = "alloy"


@dataclass(frozen=True)
class Provider:
    url: str
    key_variable: str | None
    needs_key: bool = True
    # By kind of media, the formats that it takes in a message, where those are not the kind's usual ones.
    media_formats: Mapping[str, frozenset[str]] = field(default_factory=dict, hash=False)
    # Limits on one piece of each kind in a message and on one clip for transcription, in bytes before base64.
    most_media_bytes: Mapping[str, int] = field(default_factory=dict, hash=False)
    most_transcription_bytes: int | None = None
    # Request fields that go by another name here.
    renames: tuple[tuple[str, str], ...] = ()
    # A server that the user named with NAME@URL, which is reached without the `openai` SDK.
    direct: bool = False


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1", "OPENAI_API_KEY", media_formats=_WEB_IMAGES, most_transcription_bytes=25 << 20
    ),
    # It takes 4 MB of base64. Its limit for transcription depends on the account, so the server is left to say.
    "groq": Provider(
        "https://api.groq.com/openai/v1", "GROQ_API_KEY", media_formats=_NO_AUDIO, most_media_bytes={"image": 3 << 20}
    ),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", media_formats=_WEB_IMAGES),
    "gemini": Provider("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    # It strips audio from a request without a word.
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", media_formats=_NO_AUDIO | _WEB_IMAGES),
    "ollama": Provider(
        "http://localhost:11434/v1", None, needs_key=False, renames=(("max_completion_tokens", "max_tokens"),)
    ),
}
