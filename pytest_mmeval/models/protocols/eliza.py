"""elizaOS's server, through its sessions, which carry one text at a time."""

import dataclasses
import uuid
from typing import Any
from urllib.parse import quote

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.http.complaints import error_inside
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.messages import Question
from pytest_mmeval.text import encodable, one_line

from .agent_server import AgentServer
from .protocol import EncodedMedia, Send, Turn
from .usage import as_object

_SESSIONS = "/api/messaging/sessions"
_MOST_CHARACTERS = 4000


class Eliza(AgentServer):
    name = "elizaOS"
    example = "Eliza@http://127.0.0.1:3000"
    takes_media = ()
    _agent_id: str | None = None

    @classmethod
    def peer_for(cls, remote: RemoteServer) -> RemoteServer:
        url = remote.url.removesuffix("/v1").removesuffix("/api")
        return dataclasses.replace(remote, url=url, key_header="x-api-key")

    def check(self, question: Question) -> None:
        if question.tools:
            raise self._ignores_tools()
        if question.system:
            raise SetupError("elizaOS takes no --system. Put that text in `system` in the agent's character.")
        if question.history:
            raise SetupError(
                "elizaOS cannot be given examples or earlier turns, and this benchmark sends some. "
                "Ask in one message, or choose another --model."
            )
        # The server counts as JavaScript does, in units of UTF-16.
        length = len(question.latest.text.encode("utf-16-le", "surrogatepass")) // 2
        if length > _MOST_CHARACTERS:
            raise SampleError(f"elizaOS takes {_MOST_CHARACTERS:,} characters at most, and this message has {length:,}")

    def identity(self, question: Question) -> list[Any]:
        media = [each.identity for each in question.media]
        return ["eliza", self._remote.url, self._remote.model, question.latest.text, *media]

    def request(self, question: Question, encoded: EncodedMedia) -> Request:
        return Request("/messages", {"content": question.latest.text, "transport": "http"})

    async def in_new_session(self, request: Request, send: Send) -> Request:
        """With a new user too, since an agent remembers a user from one session to the next."""
        self._agent_id = self._agent_id or self._find_agent(await send(Request("/api/agents", {}, method="GET")))
        opened = self._checked(await send(Request(_SESSIONS, {"agentId": self._agent_id, "userId": str(uuid.uuid4())})))
        if not (session := opened.get("sessionId")):
            raise self._failure("it opened no session")
        return request._replace(path=f"{_SESSIONS}/{quote(str(session), safe='')}{request.path}")

    def read(self, body: Any) -> tuple[dict[str, Any], Tokens]:
        """The server does not say how many tokens the agent used."""
        response = as_object(self._checked(body).get("agentResponse"))
        if not response:
            raise self._failure("the agent gave no response. Does its model reply in the XML that it asks for?")
        listed = response.get("actions")
        actions = {str(action).upper() for action in listed} if isinstance(listed, list) else set()
        # Unless a response is simple, its text is only a draft. The agent then acts, and that gives its answer.
        acted = as_object(response.get("actionCallbacks"))
        is_draft = not acted and response.get("simple") is False and not actions <= {"NONE"}
        if is_draft and (silent := sorted(actions - {"IGNORE", "NONE"})):
            raise self._failure(f"the agent's {silent[0]} action gave nothing")
        text = None if is_draft else (acted or response).get("text")
        if isinstance(text, str) and text.strip():
            return {"text": encodable(text), "finish": "stop"}, {}
        if actions and actions <= {"IGNORE", "NONE"}:
            return {"text": "The agent chose not to reply.", "finish": "refused"}, {}
        raise self._failure("the agent's response has no text")

    def turn(self, kept: Any) -> Turn:
        return Turn(kept["text"], kept["finish"])

    def _checked(self, body: Any) -> dict[str, Any]:
        if not isinstance(body, dict) or body.get("error") or body.get("success") is False:
            raise error_inside(self._remote, body)
        return body

    def _find_agent(self, body: Any) -> str:
        listed = as_object(self._checked(body).get("data")).get("agents")
        if not isinstance(listed, list):
            raise SetupError(f"{self._remote.url} lists no agents, so it is no elizaOS server. Check --model.")
        running = [agent for agent in map(as_object, listed) if agent.get("status") != "inactive"]
        # The server listens before its agents have started.
        if not running:
            raise self._failure("no agent is running")
        found = [agent for agent in running if self._remote.model in (agent.get("name"), agent.get("id"))]
        if len(found) != 1:
            names = ", ".join(one_line(f"{agent.get('name')} ({agent.get('id')})", 100) for agent in running)
            raise SetupError(
                f"{self._remote.url} runs {'several agents' if found else 'no agent'} named {self._remote.model!r}. "
                f"In --model, give the name or the id of one of these: {names}."
            )
        return str(found[0].get("id"))
