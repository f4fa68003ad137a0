"""Starts a real agent as docs/agents.md says, over a loopback model whose replies a test sets."""

import contextlib
import json
import os
import re
import secrets
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

from . import chat, responses
from .project import CHECKOUT
from .server import Server, closed_port, failure

# The heading in the manual, the port there, and the spec.
AGENTS = {
    "hermes": ("Hermes", 8642, "hermes-agent@{}/v1"),
    "openclaw": ("OpenClaw", 18789, "openclaw/default@{}/v1"),
    "eliza": ("elizaOS", 3000, "Eliza@{}"),
}
_READY = {"hermes": "/v1/models", "openclaw": "/v1/models", "eliza": "/api/agents"}


class RealAgent:
    """`think(request)` answers for its model: with text, which is put in the form that the agent needs, or a reply."""

    def __init__(self, api):
        self.api, self.key, self.port = api, secrets.token_hex(24), closed_port()
        self.origin = f"http://127.0.0.1:{self.port}"
        self.spec = AGENTS[api][2].format(self.origin)
        self.think, self.prompts = None, []
        self._model = Server(self._respond)

    def _respond(self, request):
        if request.path == "/v1/models":
            return {"data": [{"id": "my-model"}]}
        if request.path == "/v1/embeddings":
            return {"data": [{"embedding": [0.1] * 1536}]}
        if request.path not in ("/v1/chat/completions", "/v1/responses"):
            return failure(404)
        self.prompts.append(request)
        if not isinstance(said := self.think(request), str):
            return said
        if self.api == "eliza":
            return responses.response(said and in_xml(said))
        return chat.streamed(said) if request.json.get("stream") else chat.whole(said)

    @contextlib.contextmanager
    def running(self, installed, folder):
        heading, port, _ = AGENTS[self.api]
        section = (CHECKOUT / "docs/agents.md").read_text("utf-8").partition(f"\n### {heading}\n")[2]
        section = section.replace("http://127.0.0.1:8000/v1", self._model.url)
        name, settings, script = re.search(
            r"`([\w.]+)`:\n\n```\w+\n(.*?)```\n\n```sh\n(.*?)```", section, re.S
        ).groups()
        (folder / name).write_text(settings)
        (folder / "node_modules").symlink_to(Path(installed, "node_modules").absolute())
        path = f"{Path(installed, 'bin').absolute()}{os.pathsep}{os.environ['PATH']}"
        log = folder / "agent.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                ["bash", "-c", re.sub(rf"(?<=[ =]){port}\b", str(self.port), script)],
                cwd=folder,
                env={"PATH": path, "HOME": str(folder), "MMEVAL_API_KEY": self.key},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            deadline = time.monotonic() + 300
            while not self._is_ready():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.5)
            yield self
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            self._model.close()

    def _is_ready(self):
        headers = {"Authorization": f"Bearer {self.key}", "x-api-key": self.key}
        with contextlib.suppress(OSError):
            listed = json.loads(fetch(self.origin + _READY[self.api], headers=headers))["data"]
            return self.api != "eliza" or any(agent["status"] == "active" for agent in listed["agents"])
        return False


def in_xml(text, providers=""):
    fields = f"<actions>REPLY</actions><providers>{providers}</providers><text>{text}</text>"
    return f"<response><thought>I know.</thought>{fields}</response>"


def fetch(url, body=None, headers=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers or {})
    request.add_header("Content-Type", "application/json")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=600) as reply:
        return reply.read()
