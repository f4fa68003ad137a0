"""A server's address, and the key that it gets."""

import os
from dataclasses import KW_ONLY, dataclass
from urllib.parse import urlsplit

from pytest_mmeval import redaction
from pytest_mmeval.errors import SetupError


@dataclass(frozen=True)
class RemoteServer:
    """A server in one role. The key goes in `key_header`, or else as a bearer token."""

    role: str
    url: str
    key_variable: str | None
    model: str | None = None
    _: KW_ONLY
    key_header: str | None = None
    # What cannot work without the key, for the message that asks for it. None if the key is optional.
    key_needed_by: str | None = None
    # Whether requests go straight through aiohttp, and not through the `openai` SDK.
    direct: bool = False

    @property
    def option(self) -> str:
        return f"--{self.role}" if self.model else f"the {self.role} service's URL"

    @property
    def params_option(self) -> str:
        return f"--{self.role}-param" if self.role in ("judge", "stt") else "--param"

    @property
    def api_option(self) -> str:
        return "--judge-api" if self.role == "judge" else "--api"

    def read_key(self) -> str | None:
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        if self.key_needed_by and not key:
            raise SetupError(f"{self.key_needed_by} needs a key: set {self.key_variable}.")
        if not key.isascii() or not key.isprintable():
            raise SetupError(f"{self.key_variable} holds a line break or another character that no key has.")
        redaction.hide(key)
        return key or None


def checked_url(url: str, whose: str, key_variable: str | None) -> str:
    """A base URL without its final slash. No message shows the URL, which may hold a secret."""
    redaction.hide_secrets_in(url)
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise SetupError(f"{whose} is not valid: expected http://HOST or https://HOST.")
    if "api-version=" in parts.query:
        raise SetupError(f"{whose} has ?api-version=, which is Azure's older API. Use https://HOST/openai/v1.")
    if parts.username or parts.password or parts.query:
        advice = f" Put the key in {key_variable}." if key_variable else ""
        raise SetupError(f"{whose} holds a login or a query, which the run would record.{advice}")
    return url.rstrip("/")
