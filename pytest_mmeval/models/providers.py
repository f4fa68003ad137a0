"""The services that a model spec can name, and their quirks."""

from dataclasses import dataclass

# Any server takes these. Others, such as WebP, are converted unless the provider is known to take them.
_PLAIN_IMAGES = frozenset({"png", "jpeg"})
_WEB_IMAGES = _PLAIN_IMAGES | {"webp", "gif"}

# OpenAI needs a voice, and most servers that copy it know this one.
DEFAULT_VOICE = "alloy"
CHAT_AUDIO = frozenset({"wav", "mp3"})
TRANSCRIPTION_AUDIO = CHAT_AUDIO | {"flac", "ogg", "m4a", "webm"}


@dataclass(frozen=True)
class Provider:
    url: str
    key_variable: str | None
    needs_key: bool = True
    chat_audio: frozenset[str] = CHAT_AUDIO
    images: frozenset[str] = _PLAIN_IMAGES
    # Limits on one picture in chat and on one clip for transcription, in bytes before base64.
    most_image_bytes: int | None = None
    most_transcription_bytes: int | None = None
    # Request fields that go by another name here.
    renames: tuple[tuple[str, str], ...] = ()
    # A server that the user named with NAME@URL, which is reached without the `openai` SDK.
    direct: bool = False


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1", "OPENAI_API_KEY", images=_WEB_IMAGES, most_transcription_bytes=25 << 20
    ),
    # It takes 4 MB of base64. Its limit for transcription depends on the account, so the server is left to say.
    "groq": Provider(
        "https://api.groq.com/openai/v1", "GROQ_API_KEY", chat_audio=frozenset(), most_image_bytes=3 << 20
    ),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", images=_WEB_IMAGES),
    "gemini": Provider("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    # It strips audio from a request without a word.
    "anthropic": Provider(
        "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", chat_audio=frozenset(), images=_WEB_IMAGES
    ),
    "ollama": Provider(
        "http://localhost:11434/v1", None, needs_key=False, renames=(("max_completion_tokens", "max_tokens"),)
    ),
}
