"""OpenClaw's gateway, through chat. Each request is a new session, unless it names a `user`."""

from typing import Any

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.messages import Question

from .agent_server import AgentServer
from .chat import ChatCompletions
from .usage import was_billed

_MOST_PICTURES = 8
# Its own words for a run that gave no text, which come as an answer that ended well.
_EXCUSE = "No response from OpenClaw."


class OpenClaw(AgentServer, ChatCompletions):
    name = "OpenClaw"
    example = "openclaw/default@http://127.0.0.1:18789/v1"
    can_stream = False
    takes_params = (
        *("temperature", "top_p", "seed", "stop", "max_tokens", "max_completion_tokens"),
        *("frequency_penalty", "presence_penalty", "response_format", "tool_choice"),
    )

    def most_bytes(self, medium: str) -> int | None:
        return 10 << 20

    def check(self, question: Question) -> None:
        pictures = [message for message in question.messages for media in message.media if media.kind == "image"]
        if pictures and (question.tools or pictures[0] is not question.messages[-1]):
            lost = "once a tool has been used" if question.tools else "of an example or an earlier turn"
            raise SetupError(
                f"OpenClaw shows its model only the last message's pictures, and would drop those {lost}. "
                "Select a mode that does not need them, or choose another --model."
            )
        if len(pictures) > _MOST_PICTURES:
            raise SampleError(f"OpenClaw takes {_MOST_PICTURES} pictures at most, and this message has {len(pictures)}")

    def identity(self, question: Question) -> list[Any]:
        return ["openclaw", *super().identity(question)]

    def read(self, body: Any) -> tuple[dict[str, Any], Tokens]:
        kept, tokens = super().read(body)
        if kept["finish"] == "stop" and kept["text"] == _EXCUSE:
            if not was_billed(body):
                raise self._failure(_EXCUSE)
            kept["text"] = ""
        return kept, tokens
