"""Reads a Realtime server's events: its responses, and its complaints. No field is trusted to be there."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pytest_mmeval.metric import FIRST_AUDIO, FIRST_TOKEN
from pytest_mmeval.models.calls.faults import Denied, Transient
from pytest_mmeval.models.http.complaints import classify
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.timing.times import DIGITS, StreamTimer, Times

from .answer_start import AnswerStart
from .realtime import UNANSWERED
from .responses_output import failure_in, says_something
from .returned_audio import decoded
from .usage import as_object

Event = dict[str, Any]

_TEXT_DELTAS = ("response.output_text.delta", "response.output_audio_transcript.delta")
_TEXT_ENDS = ("response.output_text.done", "response.output_audio_transcript.done")
_BETA_DELTAS = ("response.text.delta", "response.audio.delta", "response.audio_transcript.delta")
_FULL = re.compile(r"rate.limit|session.limit|too many (\w+ )?(sessions|connections|requests)|slots are in use", re.I)
# For the codes with which a server closes a connection, the HTTP status that says the same.
_CLOSE_STATUSES = {1003: 400, 1007: 400, 1008: 403, 1009: 413, 1013: 503, 3000: 401, 3003: 403}


class ResponseReader:
    """One response, from its `response.created` to its `response.done`. Times are moments on `time.perf_counter`."""

    def __init__(self, remote: RemoteServer, created: float) -> None:
        self._remote, self.created = remote, created
        self.ended: float | None = None
        # What `response.done` held.
        self.whole: Event = {}
        self._timer, self._answer = StreamTimer(), AnswerStart()
        self._audio = bytearray()
        self._is_spoken = False
        # Some servers do not repeat the output at the end.
        self._finished_items: list[Event] = []
        self._finished_texts: list[str] = []
        self._text_deltas: list[str] = []
        self._finished_calls: list[Event] = []
        self._begun_items: dict[str, Event] = {}

    def add(self, event: Event, at: float) -> None:
        kind, delta = event.get("type"), event.get("delta")
        found: Sequence[str] = ()
        if kind == "response.output_audio.delta":
            self._audio += decoded(self._remote, delta)
            self._is_spoken = True
            found = [FIRST_AUDIO] if self._audio else []
        elif kind in _TEXT_DELTAS and isinstance(delta, str):
            self._text_deltas.append(delta)
            found = self._answer.feed(delta)
        elif kind in _TEXT_ENDS and isinstance(text := event.get("text", event.get("transcript")), str):
            self._finished_texts.append(text)
            found = [FIRST_TOKEN] if says_something(_message([text])) else []
        elif kind == "response.function_call_arguments.delta" and delta:
            found = [FIRST_TOKEN]
        elif kind == "response.function_call_arguments.done":
            self._finished_calls.append(self._call_in(event))
            found = [FIRST_TOKEN]
        elif kind == "response.output_item.added":
            item = as_object(event.get("item"))
            self._begun_items[str(item.get("id"))] = item
        elif kind == "response.output_item.done":
            self._finished_items.append(as_object(event.get("item")))
        elif kind == "response.done":
            self.whole, self.ended = as_object(event.get("response")), at
            found = [FIRST_TOKEN] if any(map(says_something, self._output())) else []
        elif kind in _BETA_DELTAS:
            raise Denied(f"{self._remote.url} speaks the beta of the Realtime protocol ({kind}), which we do not.")
        self._timer.note(found, at)

    @property
    def has_begun(self) -> bool:
        """Whether a caller would have heard or seen any of it."""
        return bool(self._timer.ended(0).firsts)

    @property
    def was_talked_over(self) -> bool:
        return as_object(self.whole.get("status_details")).get("reason") == "turn_detected"

    @property
    def completed_calls(self) -> list[Event]:
        if self.whole.get("status") != "completed":
            return []
        return [item for item in self._output() if item.get("type") == "function_call"]

    @property
    def fault(self) -> Exception | None:
        """Why it failed, if it has ended so."""
        error = as_object(self.whole.get("status_details")).get("error")
        return fault_in(self._remote, error) if error and self.whole.get("status") == "failed" else None

    def times_from(self, start: float) -> Times:
        assert self.ended is not None
        firsts = {name: round(at - start, DIGITS) for name, at in self._timer.ended(0).firsts.items()}
        return Times(round(self.ended - start, DIGITS), True, firsts.get(FIRST_TOKEN), firsts.get(FIRST_AUDIO))

    def body(self) -> dict[str, Any]:
        """In the form of the Responses API, whose rules then sort it."""
        return {
            "status": self.whole.get("status"),
            "incomplete_details": self.whole.get("status_details"),
            "output": self._output(),
            "audio": bytes(self._audio),
            "is_spoken": self._is_spoken,
        }

    def _call_in(self, event: Event) -> Event:
        """Some servers name the tool only where the call begins."""
        fields = self._begun_items.get(str(event.get("item_id")), {}) | event
        return {"type": "function_call", **{name: fields.get(name) for name in ("call_id", "name", "arguments")}}

    def _output(self) -> list[Event]:
        listed = self.whole.get("output")
        items = [as_object(item) for item in listed] if isinstance(listed, list) and listed else self._finished_items
        items = [_as_written(item) if item.get("type") == "message" else item for item in items]
        if not any(item.get("type") == "function_call" for item in items):
            items += self._finished_calls
        if any(item.get("type") == "message" and item["content"] for item in items):
            return items
        if self._finished_texts or self._text_deltas or self._audio:
            return [_message([" ".join(self._finished_texts) or "".join(self._text_deltas)]), *items]
        return items


def no_response() -> dict[str, Any]:
    return {"status": UNANSWERED, "audio": b"", "is_spoken": False}


def usage_of(responses: Sequence[ResponseReader]) -> dict[str, Any]:
    """Each response is billed, even one that the user talked over."""
    total: dict[str, Any] = {}
    for response in responses:
        _add_counts(total, as_object(response.whole.get("usage")), depth=3)
    return total


def fault_in(remote: RemoteServer, error: Any) -> Exception:
    """The exception for an `error` event or a failed response, by the HTTP status that it would have had."""
    details = as_object(error)
    kind, code = str(details.get("type")), str(details.get("code"))
    if code == "session_expired":
        return Transient(f"{remote.url} ended the session, which had reached its longest duration")
    if _FULL.search(f"{kind} {code}"):
        return _as_status(remote, 429, error)
    if kind == "authentication_error":
        return _as_status(remote, 401, error)
    fault = failure_in(remote, {"error": error or "an error without a reason"})
    if isinstance(fault, Transient) and kind.startswith(("invalid_", "unknown_or_invalid")):
        return _as_status(remote, 400, error)
    return fault


def fault_of_closing(remote: RemoteServer, code: int, reason: str) -> Exception:
    # Codes from 4000 are the server's own, and many add an HTTP status to that.
    status = code - 4000 if 4400 <= code < 4600 else _CLOSE_STATUSES.get(code, 200)
    said = f"it closed the connection with code {code}" + (f" ({reason})" if reason else "")
    fault = _as_status(remote, 429 if _FULL.search(reason) else status, said)
    if status == 200 and type(fault) is Transient:
        return Transient(str(fault).replace(" answered 200: it ", " ", 1))
    return fault


def _as_status(remote: RemoteServer, status: int, error: Any) -> Exception:
    return classify(remote, status, json.dumps({"error": error}), {})


def _message(texts: Sequence[str]) -> Event:
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": each} for each in texts],
    }


def _as_written(message: Event) -> Event:
    """With the transcript of its speech as its text."""
    parts = message["content"] if isinstance(message.get("content"), list) else ()
    texts = [part.get("transcript") or part.get("text") for part in map(as_object, parts)]
    return message | _message([text for text in texts if isinstance(text, str)])


def _add_counts(total: dict[str, Any], counts: dict[str, Any], depth: int) -> None:
    for name, value in counts.items():
        if isinstance(value, dict) and depth > 1:
            total[name] = as_object(total.get(name))
            _add_counts(total[name], value, depth - 1)
        elif type(value) is int and not isinstance(total.get(name), dict):
            total[name] = total.get(name, 0) + value
