"""Follows the events of a streamed response to the last one, which holds the response whole."""

from collections.abc import Collection
from typing import Any

from pytest_mmeval.metric import FIRST_TOKEN
from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.stream import EventReader

from .answer_start import AnswerStart
from .responses_output import Item, failure_in, says_something
from .usage import as_object

_DELTAS = ("output_text.delta", "refusal.delta", "function_call_arguments.delta")
_ENDINGS = ("completed", "incomplete", "failed", "cancelled")


class ResponsesStream(EventReader):
    """The first token is the first of a message, of a refusal or of a tool call. Reasoning and commentary are not.

    Deltas only stop the clock. No reply is made of them, so a stream that breaks off cannot become a short answer.
    """

    def __init__(self, remote: RemoteServer) -> None:
        super().__init__(remote)
        self._answer = AnswerStart()
        # Whether the item that is being streamed is commentary.
        self._is_commentary = False
        self._finished_items: list[Item] = []
        self._response: dict[str, Any] | None = None

    def add(self, event: dict[str, Any]) -> Collection[str]:
        kind = str(event.get("type")).removeprefix("response.")
        if kind == "error" or event.get("error"):
            said = {name: event.get(name) for name in ("code", "message")}
            raise failure_in(self._remote, {"error": event.get("error") or said})
        if kind in _DELTAS:
            delta = event.get("delta")
            return self._answer.feed(delta) if isinstance(delta, str) and not self._is_commentary else []
        items = [as_object(event.get("item"))]
        if kind == "output_item.added":
            self._is_commentary = items[0].get("phase") == "commentary"
        elif kind == "output_item.done":
            self._finished_items += items
        elif kind in _ENDINGS:
            self.is_done, self._response = True, self._whole(kind, as_object(event.get("response")))
            items = self._response["output"]
        return [FIRST_TOKEN] if any(says_something(as_object(item)) for item in items) else []

    def body(self) -> dict[str, Any]:
        if self._response is None:
            raise Transient(f"{self._remote.url} broke off its stream before the response was completed")
        return self._response

    def _whole(self, ending: str, response: dict[str, Any]) -> dict[str, Any]:
        # The event and the response each have a status. Where they differ, the one that tells of trouble counts.
        status = ending
        if ending == "completed":
            status = response.get("status") or ending
        # Some servers do not repeat the items at the end.
        output = response["output"] if isinstance(response.get("output"), list) else None
        return {**response, "status": status, "output": output or self._finished_items}
