"""Sorts a server's complaints: worth another try, this sample's problem, or the whole run's."""

import contextlib
import email.utils
import json
import math
import re
import time
from collections.abc import Mapping
from typing import Any

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .peer import Peer

_BILLING = re.compile(
    r"insufficient_quota|credit_balance_exhausted|_spend_limit_exceeded|usage_limit_exceeded"
    r"|credit balance is too low|insufficient (credit|balance)",
    re.I,
)
_BAD_KEY = re.compile(r"invalid[_ ]api[_ ]key|api[_ ]key[_ ](not valid|invalid|expired)|valid api key", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|model_decommissioned|(unknown|invalid|no such) model|not a valid model"
    r"|model\b.{0,120}\b(does not exist|not found)",
    re.I,
)
_MEDIA = r"(audio|image|image_url|input_audio|vision|multi-?modal)"
_NO_MEDIA = re.compile(
    rf"{_MEDIA}s?( inputs?| content)? (is |are )?(not|only) supported"
    rf"|(not|n't) support {_MEDIA}s?\b(?! (format|type|file|of|with))|is not a multi-?modal model"
    rf"|no endpoints found that support|expected to be either text or image_url|at most 0 {_MEDIA}"
    rf"|(unknown|unsupported) (content |part )+type|invalid value: '{_MEDIA}'|requires that either input content",
    re.I,
)
_BAD_FIELD = re.compile(
    r"(unsupported|unknown|unrecognized|unexpected)[_ ](request )?(parameter|field|argument|value)"
    r"|extra (inputs|fields) (are )?not permitted|reasoning_effort|tool.choice|not support tools",
    re.I,
)
_MODERATED = re.compile(r"moderation|flagged|content[_ ](policy|filter)", re.I)


class Transient(Exception):
    """Another try may succeed. `crowded` says that the server has too much to do."""

    def __init__(self, message: str, *, wait: float | None = None, crowded: bool = False) -> None:
        super().__init__(message)
        self.wait, self.crowded = wait, crowded


class Unreachable(Transient):
    """No connection could be made."""


def _message(body: Any) -> str:
    """The words in an error: OpenAI's object, Gemini's list of them, or FastAPI's `detail`."""
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, dict):
        return next((_message(body[key]) for key in ("error", "message", "detail", "msg") if body.get(key)), str(body))
    return str(body)


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(ValueError):
            if math.isfinite(wait := float(headers.get(name, "")) * scale):
                return max(0.0, wait)
    date = email.utils.parsedate_tz(headers.get("retry-after", ""))
    return max(0.0, email.utils.mktime_tz(date) - time.time()) if date else None


def classify(peer: Peer, status: int, raw: str, headers: Mapping[str, str]) -> Exception:
    """The exception for a failed request: Transient, SampleError or SetupError."""
    try:
        words = _message(json.loads(raw))
    except (ValueError, RecursionError):
        words = raw
    said = f"{peer.url} answered {status}: {one_line(redact(words), 300) or 'nothing'}"
    if advice := _advice(peer, status, raw[:4000]):
        return SetupError(f"{said}\n{advice}")
    retry = headers.get("x-should-retry")
    if retry == "true" or (retry != "false" and (status in (200, 408, 409, 429) or status >= 500)):
        return Transient(said, wait=retry_after(headers), crowded=status in (429, 503, 529))
    return SampleError(said)


def error_inside(peer: Peer, body: Any) -> Exception:
    """The exception for an error that came with status 200."""
    error = body.get("error") if isinstance(body, dict) else None
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and code in (401, 402, 429, 503) else 200
    return classify(peer, status, json.dumps(body), {})


def _advice(peer: Peer, status: int, raw: str) -> str | None:
    """What to change, if no sample can succeed until the user does."""
    if status == 402 or _BILLING.search(raw):
        return f"The account behind {peer.key_variable or peer.url} has no credit left. Add some, then resume."
    if _NO_MEDIA.search(raw):
        cascade = ", or transcribe first with --stt=SPEC" if "audio" in raw.lower() else ""
        return f"{peer.model} does not take this media. Choose another {peer.option}{cascade}."
    if status < 500 and peer.model and _NO_MODEL.search(raw):
        return f"The server does not know the model {peer.model!r}. Check {peer.option}."
    if status == 401 or (status == 403 and not _MODERATED.search(raw)) or _BAD_KEY.search(raw):
        return f"The key was refused. Set {peer.key_variable or 'a key'} to one that this server accepts."
    if status in (404, 405) or 300 <= status < 400:
        if peer.model is None:
            return f"Check {peer.option}."
        return f"Check the model's name and the URL in {peer.option}. The URL usually ends in /v1."
    if status in (400, 422) and peer.model and _BAD_FIELD.search(raw):
        params = "--judge-param" if peer.role == "judge" else "--param"
        return f"The server refuses a field of the request. Change {params}, or {peer.option}."
    return None
