"""The values of `--api`, and the calls that each serves."""

from typing import NamedTuple

from pytest_mmeval.models.messages import Call

from .agent_server import AgentServer
from .chat import ChatCompletions
from .eliza import Eliza
from .hermes import Hermes
from .openclaw import OpenClaw
from .protocol import WireProtocol
from .realtime import Realtime
from .responses import Responses
from .speech import Speech
from .transcription import Transcriptions


class Api(NamedTuple):
    name: str
    protocol: type[WireProtocol]
    serves: tuple[Call, ...]
    # For the calls that it serves, it is the default of a model with one of these in its name.
    words: tuple[str, ...] = ()

    @property
    def is_agent(self) -> bool:
        return issubclass(self.protocol, AgentServer)


_ROWS = (
    Api("chat", ChatCompletions, ("ask", "transcribe", "speak")),
    Api("responses", Responses, ("ask", "transcribe")),
    Api("transcription", Transcriptions, ("transcribe",), ("whisper", "transcribe")),
    Api("speech", Speech, ("speak",), ("tts", "kokoro")),
    Api("realtime", Realtime, ("ask", "transcribe", "speak"), ("gpt-realtime",)),
    Api("eliza", Eliza, ("ask",)),
    Api("hermes", Hermes, ("ask",)),
    Api("openclaw", OpenClaw, ("ask",)),
)
APIS = {api.name: api for api in _ROWS}


def suggested_by(model: str) -> Api | None:
    return next((api for api in _ROWS if any(word in model.lower() for word in api.words)), None)


def default_api(model: str, call: Call) -> Api:
    suggested = suggested_by(model)
    return suggested if suggested and call in suggested.serves else APIS["chat"]


def how_to_serve(call: Call, api: Api) -> str:
    """The fix for a model of this API that gets a call which the API does not serve."""
    others = " or ".join(f"--api={other.name}" for other in _ROWS if call in other.serves and not other.is_agent)
    fix = f"This benchmark calls model.{call}, which needs a model that speaks {others}."
    if api.serves == ("transcribe",):
        fix += " To have this one transcribe for such a model, name it in --stt=SPEC, and that model in --model."
    return fix
