"""Replies of the agents' servers, in the shapes that `live/test_live_agents.py` meets in the real ones."""

import uuid

from .server import Response, completion

ELIZA_ID = "b850bc30-45f8-0041-a00a-83df46d8555d"


def hermes_trouble(error, finish="error"):
    return completion("yes", finish) | {"hermes": {"completed": False, "error": error}}


def eliza_says(text, **fields):
    return {"success": True, "agentResponse": {"text": text, "actions": ["REPLY"], "simple": True, **fields}}


def is_eliza_message(request):
    return request.path.endswith("/messages")


def eliza(request, agents=({"id": ELIZA_ID, "name": "m", "status": "active"},)):
    if request.path == "/api/agents":
        return {"success": True, "data": {"agents": agents}}
    return Response(eliza_says("yes") if is_eliza_message(request) else {"sessionId": str(uuid.uuid4())}, 201)


def check_eliza(request):
    if request.method == "GET":
        assert request.path == "/api/agents"
        assert request.raw == b""
    elif request.path == "/api/messaging/sessions":
        assert request.json == {"agentId": ELIZA_ID, "userId": str(uuid.UUID(request.json["userId"]))}
    else:
        assert uuid.UUID(request.path.removeprefix("/api/messaging/sessions/").removesuffix("/messages"))
        assert request.json == {"content": request.json["content"], "transport": "http"}
