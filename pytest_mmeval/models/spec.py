"""Reads `--model`, `--stt` and `--judge`."""

import dataclasses
import os
import re
from dataclasses import dataclass

from pytest_mmeval.errors import SetupError
from pytest_mmeval.redaction import hide_secrets_in

from .http.remote_server import checked_url
from .providers import PROVIDERS, Provider

_OWN_SERVER_KEYS = {"model": "MMEVAL_API_KEY", "judge": "MMEVAL_JUDGE_API_KEY", "stt": "MMEVAL_STT_API_KEY"}
_KINDS = {
    "model": ("chat", "agent", "file", "baseline", "oracle"),
    "judge": ("chat", "agent", "rules"),
    "stt": ("chat", "agent"),
}


@dataclass(frozen=True)
class Spec:
    text: str
    role: str
    kind: str
    # The model's name, `MODULE:NAME` or `PATH[#COLUMN]`, as the kind has it.
    target: str = ""
    provider: Provider | None = None


def parse_spec(text: str, role: str) -> Spec:
    text = text.strip()
    if not text:
        raise SetupError(f"--{role} is empty. Is a variable unset?")
    # A spec that a fixture returns has passed through no option.
    hide_secrets_in(text)
    spec = _parse(text, role)
    if spec.kind not in _KINDS[role]:
        raise SetupError(f"--{role}={text}: that cannot serve as --{role}")
    if spec.kind in ("chat", "file") and not spec.target:
        raise SetupError(f"--{role}={text}: the {'path' if spec.kind == 'file' else 'name'} is missing")
    return spec


def _parse(text: str, role: str) -> Spec:
    prefix, colon, rest = text.partition(":")
    if text in ("baseline", "oracle", "rules"):
        return Spec(text, role, text)
    if colon and prefix == "file":
        return Spec(text, role, "file", rest)
    if colon and prefix == "py":
        if not re.fullmatch(r".+:[\w.]+", rest):
            raise SetupError(f"--{role}={text}: expected py:MODULE:NAME")
        return Spec(text, role, "agent", rest)
    if server := re.fullmatch(r"(.*?)@(https?://.*)", text):
        key_variable = _OWN_SERVER_KEYS[role]
        url = checked_url(server[2], f"--{role}: the URL", key_variable)
        provider = Provider(url, key_variable, needs_key=False, direct=True)
        return Spec(text, role, "chat", server[1], provider)
    if colon and prefix in PROVIDERS and prefix != "openai":
        return Spec(text, role, "chat", rest, PROVIDERS[prefix])
    # Left alone, a mistyped server or provider would send the user's data to OpenAI.
    if "://" in text or re.search(r"@(localhost|[^/]*:\d|[^/]*\.[^/]*/|\d+\.\d+\.\d+\.\d+)", text):
        raise SetupError(f"--{role}={text}: a server is written NAME@URL, as in qwen@http://localhost:8000/v1")
    base_url = os.environ.get("OPENAI_BASE_URL")
    if colon and prefix not in ("ft", "openai") and not base_url:
        known = ", ".join(f"{name}:" for name in (*PROVIDERS, "py", "file"))
        raise SetupError(f"--{role}={text}: unknown prefix {prefix!r}. Known: {known}")
    provider = PROVIDERS["openai"]
    if base_url:
        provider = dataclasses.replace(provider, url=checked_url(base_url, "OPENAI_BASE_URL", provider.key_variable))
    return Spec(text, role, "chat", re.sub(r"^openai[/:]", "", text), provider)
