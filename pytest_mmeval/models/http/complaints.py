"""Reads a server's complaint, and makes the exception that fits it."""

import contextlib
import email.utils
import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from pytest_mmeval.models.calls.faults import Denied, ModelFault, Rejected, Transient, TurnedAway
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .quirks import Blame, Quirk, find_quirk
from .remote_server import RemoteServer

_MESSAGE_KEYS = ("error", "message", "detail", "msg")
# Other keys may quote the request or the model's text, which must not decide whose fault it is.
_TELLING_KEYS = (*_MESSAGE_KEYS, "code", "type", "tag", "status", "metadata", "raw", "limit_source", "innererror")
_DEEPEST = 8
_CROWDED = (402, 429, 503, 529)
_RETRY_DELAY = re.compile(r'"retryDelay\\?"\s*:\s*\\?"(\d+(?:\.\d+)?)s')
# What differs between two complaints of one cause: counts, times and request ids.
_VARYING = re.compile(r"[\w-]*\d[\w-]*")
# The text that this task is sending, which a complaint may quote. It is the text alone and not the question, because
# timers and connections keep a copy of the context long after the call, and would keep the media in memory.
sent_text: ContextVar[str] = ContextVar("sent_text", default="")


def classify(remote: RemoteServer, status: int, raw: str, headers: Mapping[str, str]) -> Exception:
    """The exception for a failed request: one of those in `calls/faults.py`."""
    body = _parsed(raw)
    said = f"{remote.url} answered {status}: {one_line(redact(_message(body)), 300) or 'nothing'}"
    words = " ".join(_telling(body))[:4000]
    quirk = find_quirk(status, words, is_service=remote.model is None, sent=sent_text.get())
    blame, retry = quirk and quirk.blame, headers.get("x-should-retry")
    if quirk and blame is Blame.MODEL:
        return ModelFault(said, quirk.finish)
    if quirk and blame is Blame.SETUP:
        return Denied(f"{said}\n{_advice(quirk, remote)}")
    if retry == "true" or (retry != "false" and blame is Blame.PASSING):
        kind = Transient if status == 200 else TurnedAway
        return kind(said, wait=retry_after(headers, raw), crowded=status in _CROWDED)
    cause = said if blame is Blame.SAMPLE else _VARYING.sub("", said)
    return Rejected(said, cause, _advice(quirk, remote) if quirk and blame is Blame.UNCLEAR else None)


def error_inside(remote: RemoteServer, body: Any) -> Exception:
    """The exception for an error that came with status 200."""
    error = body.get("error") if isinstance(body, dict) else None
    code = error.get("code") if isinstance(error, dict) else None
    return classify(remote, code if code in (401, 402, 403, 429, 503) else 200, json.dumps(body), {})


def retry_after(headers: Mapping[str, str], raw: str = "") -> float | None:
    """The seconds that a server asks us to wait, in a header or, as Gemini does, in the body."""
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(ValueError):
            if math.isfinite(wait := float(headers.get(name, "")) * scale):
                return max(0.0, wait)
    if date := email.utils.parsedate_tz(headers.get("retry-after", "")):
        return max(0.0, email.utils.mktime_tz(date) - time.time())
    delay = _RETRY_DELAY.search(raw)
    return float(delay[1]) if delay else None


def _advice(quirk: Quirk, remote: RemoteServer) -> str:
    key = remote.key_variable or "the key"
    api = ""
    if remote.role == "model":
        api = " A speech recogniser needs --api=transcription, and a chat model --api=chat."
    options = {"option": remote.option, "params": remote.params_option, "api_option": remote.api_option}
    return quirk.advice.format(key=key, model=remote.model, api=api, **options)


def _parsed(raw: str) -> Any:
    try:
        return json.loads(raw)
    except (ValueError, RecursionError):
        return raw


def _message(body: Any, depth: int = 0) -> str:
    """From OpenAI's object, Gemini's list of them or FastAPI's `detail`, with the cause that OpenRouter passes on."""
    if isinstance(body, list) and body and depth < _DEEPEST:
        return _message(body[0], depth + 1)
    if isinstance(body, dict) and depth < _DEEPEST:
        message = next((_message(body[key], depth + 1) for key in _MESSAGE_KEYS if body.get(key)), str(body))
        metadata = body.get("metadata")
        cause = metadata.get("raw") if isinstance(metadata, dict) else None
        if not cause:
            return message
        if isinstance(cause, str):
            cause = _parsed(cause)
        return f"{message}: {_message(cause, depth + 1)}"
    return str(body)


def _telling(body: Any, depth: int = 0) -> Iterator[str]:
    """The texts in a complaint that may say whose fault it is."""
    if isinstance(body, str):
        yield body
    elif isinstance(body, list) and depth < _DEEPEST:
        for each in body:
            yield from _telling(each, depth + 1)
    elif isinstance(body, dict) and depth < _DEEPEST:
        for key in _TELLING_KEYS:
            yield from _telling(body.get(key), depth + 1)
