"""The services that a model spec can name, their quirks, and how a spec names one."""

import dataclasses
import enum
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pytest_mmeval.errors import SetupError

from .http.remote_server import checked_url

_WEB_IMAGES = {"image": frozenset({"png", "jpeg", "webp", "gif"})}
_NO_AUDIO = {"audio": frozenset[str]()}
_NO_VIDEO = {"video": frozenset[str]()}

# OpenAI needs a voice, and most servers that copy it know this one.
DEFAULT_VOICE = "alloy"


class AudioDemand(enum.Enum):
    PADDING = "no clip under 0.1 s"
    DATA_URL = "a clip in chat as a data URL, which others refuse"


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
    audio_demands: frozenset[AudioDemand] = frozenset()
    # Request fields that go by another name here.
    renames: tuple[tuple[str, str], ...] = ()
    # A server that the user named with NAME@URL, which is reached without the `openai` SDK.
    direct: bool = False


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        media_formats=_WEB_IMAGES | _NO_VIDEO,
        most_transcription_bytes=25 << 20,
        audio_demands=frozenset({AudioDemand.PADDING}),
    ),
    # It takes 4 MB of base64. Its limit for transcription depends on the account, so the server is left to say.
    "groq": Provider(
        "https://api.groq.com/openai/v1", "GROQ_API_KEY", media_formats=_NO_AUDIO, most_media_bytes={"image": 3 << 20}
    ),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", media_formats=_WEB_IMAGES),
    "gemini": Provider("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    # It strips audio from a request without a word.
    "anthropic": Provider(
        "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", media_formats=_NO_AUDIO | _NO_VIDEO | _WEB_IMAGES
    ),
    "ollama": Provider(
        "http://localhost:11434/v1", None, needs_key=False, renames=(("max_completion_tokens", "max_tokens"),)
    ),
}
_OWN_SERVER_KEYS = {"model": "MMEVAL_API_KEY", "judge": "MMEVAL_JUDGE_API_KEY", "stt": "MMEVAL_STT_API_KEY"}
# After an @: localhost, a host with a port, a domain with a path, or an IP address.
_HOST_WITHOUT_SCHEME = re.compile(r"@(localhost|[^/]*:\d|[^/]*\.[^/]*/|\d+\.\d+\.\d+\.\d+)")


def find_provider(text: str, role: str, flag: str, other_prefixes: Sequence[str]) -> tuple[Provider, str]:
    """The service that a spec names, and the model's name there. `other_prefixes` are listed after a mistyped one."""
    if server := re.fullmatch(r"(?P<name>.*?)@(?P<url>https?://.*)", text):
        key_variable = _OWN_SERVER_KEYS[role]
        url = checked_url(server["url"], f"{flag}: the URL", key_variable)
        return _known_by_url(Provider(url, key_variable, needs_key=False, direct=True)), server["name"]
    prefix, colon, name = text.partition(":")
    if colon and prefix in PROVIDERS and prefix != "openai":
        return PROVIDERS[prefix], name
    # Left alone, a mistyped server or provider would send the user's data to OpenAI.
    if re.search(r"@wss?://", text):
        raise SetupError(f"{flag}={text}: write the URL with http:// or https://, up to /v1, and pass --api=realtime")
    if "://" in text or _HOST_WITHOUT_SCHEME.search(text):
        raise SetupError(f"{flag}={text}: a server is written NAME@URL, as in qwen@http://localhost:8000/v1")
    base_url = os.environ.get("OPENAI_BASE_URL")
    # Another server may well know a model by its path.
    if not base_url and _names_a_checkpoint(text):
        line = shlex.quote(f"{flag}=hf:{text}")
        raise SetupError(f"{flag}={text}: to run a checkpoint from a folder or the Hugging Face Hub, write {line}")
    # The names of OpenAI's fine-tuned models begin with `ft:`.
    if colon and prefix not in ("ft", "openai") and not base_url:
        known = [f"{provider}:" for provider in PROVIDERS] + list(other_prefixes)
        raise SetupError(f"{flag}={text}: unknown prefix {prefix!r}. Known: {', '.join(known)}")
    provider = PROVIDERS["openai"]
    if base_url:
        url = checked_url(base_url, "OPENAI_BASE_URL", provider.key_variable)
        # It may be any server, so it gets clips as they are until it complains.
        provider = dataclasses.replace(provider, url=url, audio_demands=frozenset(), media_formats=_WEB_IMAGES)
    return _known_by_url(provider), re.sub(r"^openai[/:]", "", text)


def _names_a_checkpoint(text: str) -> bool:
    """Whether it is a path or OWNER/NAME, as none of OpenAI's names is, or a folder with a model in it."""
    if ":" in text and not os.path.exists(text):
        return False
    if text.startswith((".", "~")) or re.search(r"[/\\]", text.removeprefix("openai/")):
        return True
    return any(os.path.isfile(os.path.join(text, name)) for name in ("config.json", "adapter_config.json"))


def _known_by_url(provider: Provider) -> Provider:
    """DashScope has a host for each region and workspace, and this path on all of them."""
    if "/compatible-mode/" in provider.url:
        return dataclasses.replace(provider, audio_demands=frozenset({AudioDemand.DATA_URL}))
    return provider
