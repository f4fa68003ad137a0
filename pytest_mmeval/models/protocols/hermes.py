"""Hermes Agent's gateway, through chat. Its Responses route calls even a failed run completed."""

import re
import secrets
from typing import Any

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.calls.faults import Rejected
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.messages import Question

from .agent_server import AgentServer
from .chat import ChatCompletions
from .protocol import Send
from .usage import as_object, read_tokens, was_billed

# Hermes silently cuts a longer text.
_MOST_CHARACTERS = 65_536
_MARK_LENGTH = 96
# Its own words for a failure, which come as an answer that ended well.
_EXCUSES = re.compile(
    r"(\A|\n\n)⚠️ No reply: |\A\(empty\)\Z"
    r"|\AI apologize, but I encountered (an error while processing the model response|repeated errors): "
)
# Those of them which say that its model said nothing.
_NOTHING_SAID = re.compile(r"\s*|\(empty\)|⚠️ No reply: the model returned empty content.*", re.DOTALL)
_MISSES = {"content_policy_blocked": "refused", "Model generated invalid tool call": "bad_tool_call"}


class Hermes(AgentServer, ChatCompletions):
    name = "Hermes"
    example = "hermes-agent@http://127.0.0.1:8642/v1"
    can_stream = False

    def check(self, question: Question) -> None:
        if question.tools:
            raise self._ignores_tools()
        for message in question.messages:
            # The system prompt must leave room for the mark that `in_new_session` adds.
            most = _MOST_CHARACTERS - _MARK_LENGTH if message.role == "system" else _MOST_CHARACTERS
            if (length := len(message.text)) > most:
                raise SampleError(f"Hermes would cut this message of {length:,} characters to {most:,}")

    def identity(self, question: Question) -> list[Any]:
        return ["hermes", *super().identity(question)]

    async def in_new_session(self, request: Request, send: Send) -> Request:
        """Hermes names a session by a hash of the system prompt and the first message, so equal prompts share one.

        Its header for naming a session makes it drop the request's earlier turns. So the system prompt gets a random
        run of blanks at its end, which Hermes hashes and then strips before its model sees it.
        """
        mark = "".join(secrets.choice(" \t") for _ in range(_MARK_LENGTH))
        messages = list(request.fields["messages"])
        system = messages.pop(0)["content"] if messages[0]["role"] == "system" else ""
        marked = [{"role": "system", "content": system + mark}, *messages]
        return request._replace(fields={**request.fields, "messages": marked})

    def read(self, body: Any) -> tuple[dict[str, Any], Tokens]:
        # It adds this to a run that did not complete. A cut-off is a fault too, for Hermes says the same of a model
        # whose connection kept breaking.
        if trouble := as_object(as_object(body).get("hermes")):
            error = str(trouble.get("error") or "its run did not complete")
            if finish := _MISSES.get(error.partition(":")[0]):
                return {"text": str(self._failure(error)), "finish": finish}, read_tokens(body)
            raise self._fault(error)
        kept, tokens = super().read(body)
        if kept["finish"] == "stop" and _NOTHING_SAID.fullmatch(kept["text"]) and was_billed(body):
            return {**kept, "text": ""}, tokens
        if _EXCUSES.search(kept["text"]) or (kept["finish"] == "stop" and not kept["text"].strip()):
            raise self._failure(kept["text"].strip() or "it gave no reply")
        return kept, tokens

    def _fault(self, error: str) -> Exception:
        failure = self._failure(error)
        if error.startswith(("HTTP 401", "HTTP 402")):
            return SetupError(f"{failure}\nIts own model's service turns it away. Check the key in its configuration.")
        if error.startswith(("Context length exceeded", "Request payload too large")):
            return Rejected(str(failure), str(failure))
        return failure
