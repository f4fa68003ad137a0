"""What a server does about one turn of the user's, and which of its responses is the reply."""

import dataclasses
import math
import time
from typing import Any

from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.protocols.realtime_events import Event, ResponseReader, no_response, usage_of
from pytest_mmeval.models.protocols.usage import as_object
from pytest_mmeval.models.timing.times import DIGITS, Times

# After a response that may not be to all of the user's speech, the time that the server gets to begin another.
_SECOND_THOUGHT_SECONDS = 1


class TurnLog:
    """A server that detects turns may take a pause for the end, and so respond several times. The last one counts."""

    def __init__(self, remote: RemoteServer) -> None:
        self._remote = remote
        self._by_id: dict[str, ResponseReader] = {}
        self.responses: list[ResponseReader] = []
        self._began = time.perf_counter()
        # When the user finished, from which moment the reply is timed.
        self.user_ended = math.inf
        self._may_respond = self._is_paced = False
        # Whether the server has said that the user is speaking, or that the user has finished, and not yet responded.
        self._hears_speech = self._owes_response = False
        # How often it has said that the user has finished.
        self._pauses = 0

    def user_finishes(self) -> None:
        self.user_ended = min(self.user_ended, time.perf_counter())

    def expect_response(self, *, is_paced: bool) -> None:
        self._may_respond, self._is_paced = True, is_paced
        if is_paced:
            self._began = time.perf_counter()

    def add(self, event: Event, at: float) -> None:
        kind = str(event.get("type"))
        if kind == "input_audio_buffer.speech_started":
            if not self._is_paced:
                raise Transient(f"{self._remote.url} heard speech while none was being sent")
            self._hears_speech = True
        elif kind == "input_audio_buffer.speech_stopped":
            self._hears_speech, self._owes_response = False, True
            self._pauses += 1
        elif kind.startswith("response."):
            response = self._response_of(event, at)
            response.add(event, at)
            if kind == "response.done" and (fault := response.fault):
                raise fault

    def note_refusal_to_respond(self) -> None:
        """A server that may not cut short its own response makes no second one beside it."""
        self._owes_response = False

    @property
    def is_responding(self) -> bool:
        return any(response.ended is None for response in self.responses)

    @property
    def was_talked_over(self) -> bool:
        """Whether the user went on after a response had begun. The server may then cut that one from its history."""
        return any(response.created < self.user_ended for response in self.responses) and self._is_paced

    @property
    def is_busy(self) -> bool:
        """A slow server may report the end of the speech only once its reply is ready."""
        return self._owes_response or self.is_responding or (self._hears_speech and self._reply is None)

    def is_answered(self, after_clip: float) -> bool:
        """So many seconds after the whole clip was sent."""
        reply = self._reply
        if reply is None or reply.ended is None or self.is_busy or self._hears_speech:
            return False
        # A server that lags may have responded only to what came before a pause.
        if self._pauses > len(self.responses) and time.perf_counter() - reply.ended < _SECOND_THOUGHT_SECONDS:
            return False
        return reply.created >= self.user_ended or after_clip >= _SECOND_THOUGHT_SECONDS

    def body(self) -> dict[str, Any]:
        usage = usage_of(self.responses) if self.responses else {"input_tokens": 0, "output_tokens": 0}
        if self._reply is None:
            return no_response() | {"usage": usage}
        # A client acts on the calls of each response that is completed, so a later one cannot take them back.
        earlier_calls = [call for each in self.responses[:-1] for call in each.completed_calls]
        body = self._reply.body()
        return body | {"output": [*earlier_calls, *body["output"]], "usage": usage}

    def times(self) -> Times:
        reply = self._reply
        if not self._is_paced:
            start = self._began if self.user_ended == math.inf else self.user_ended
            return reply.times_from(start) if reply else self._until_now(start)
        # One that was dropped before it made a sound is nothing that a caller would notice.
        interrupted = any(
            each.created < self.user_ended and (each.has_begun or each is reply) for each in self.responses
        )
        if reply is None or interrupted:
            return dataclasses.replace(self._until_now(self._began), interrupted=interrupted, is_untimed=True)
        return dataclasses.replace(reply.times_from(self.user_ended), interrupted=False)

    @property
    def _reply(self) -> ResponseReader | None:
        last = self.responses[-1] if self.responses else None
        if last is None or last.ended is None or (self._is_paced and last.was_talked_over):
            return None
        return last

    def _response_of(self, event: Event, at: float) -> ResponseReader:
        if not self._may_respond:
            raise Transient(f"{self._remote.url} began a response before it was asked for one")
        id = event.get("response_id") or as_object(event.get("response")).get("id")
        if event["type"] != "response.created":
            if known := self._by_id.get(str(id)):
                return known
            if self.is_responding:
                return self.responses[-1]
        self._owes_response = False
        self.responses.append(ResponseReader(self._remote, at))
        self._by_id[str(id)] = self.responses[-1]
        return self.responses[-1]

    def _until_now(self, start: float) -> Times:
        return Times(round(time.perf_counter() - start, DIGITS), is_streamed=True)
