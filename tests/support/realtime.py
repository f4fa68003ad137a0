"""A Realtime server on loopback. Each event, its own and the client's, is checked against the SDK's types."""

import base64
import contextlib
import functools
import itertools
import json
import logging
import socket
import threading
import time
import typing
from dataclasses import dataclass, field

import numpy

from pytest_mmeval import Audio

RATE = 24_000
# 0.05 s of sound.
SAMPLES = (8000 * numpy.sin(numpy.arange(1200) / 5)).astype("<i2").tobytes()
USAGE = {
    "total_tokens": 130,
    "input_tokens": 100,
    "output_tokens": 30,
    "input_token_details": {
        "audio_tokens": 60,
        "image_tokens": 10,
        "cached_tokens": 50,
        "cached_tokens_details": {"audio_tokens": 40, "text_tokens": 10},
    },
    "output_token_details": {"audio_tokens": 20, "text_tokens": 10},
}
_DEFAULTS = {
    "type": "realtime",
    "truncation": "auto",
    "audio": {"input": {"turn_detection": {"type": "server_vad", "silence_duration_ms": 200}}},
}
_ids = itertools.count()


def clip(*seconds, rate=16_000):
    """A tone and silence in turn, for so many seconds each."""
    stretches = [numpy.sin(numpy.arange(round(each * rate)) / 5) * 0.3 * (1 - n % 2) for n, each in enumerate(seconds)]
    return Audio.from_samples(numpy.concatenate(stretches), rate)


@dataclass
class Say:
    """A response. It waits for `delay` before any content, and for `lasts` after that."""

    text: str = "yes"
    calls: tuple = ()
    audio: bytes = SAMPLES
    status: str = "completed"
    details: dict = field(default_factory=dict)
    usage: dict | None = field(default_factory=lambda: USAGE)
    delay: float = 0
    lasts: float = 0
    # Called with the session in the place of `response.done`.
    instead_of_end: typing.Callable | None = None


def error(message="no", type="invalid_request_error", code=None):
    return lambda session: session.send("error", error={"type": type, "code": code, "message": message})


def closing(code, reason=""):
    return lambda session: session.socket.close(code, reason)


def drop(session):
    session.socket.socket.shutdown(socket.SHUT_RDWR)


@functools.cache
def _types(side):
    from openai.types import realtime

    union, _ = typing.get_args(getattr(realtime, f"Realtime{side}Event"))
    return {typing.get_args(each.model_fields["type"].annotation)[0]: each for each in typing.get_args(union)}


def _check(side, event):
    """The SDK's models keep fields that they do not know, so those are looked for."""

    def unknown(value):
        if isinstance(value, list):
            return [name for each in value for name in unknown(each)]
        if not hasattr(value, "model_extra"):
            return []
        return [*value.model_extra, *unknown(list(vars(value).values()))]

    assert not unknown(_types(side)[event["type"]].model_validate(event)), event


def _merged(base, changes):
    both = {name for name in changes if isinstance(changes[name], dict) and isinstance(base.get(name), dict)}
    return base | changes | {name: _merged(base[name], changes[name]) for name in both}


class RealtimeServer:
    """`respond(session)` gives a text, a `Say`, or a function that does something else to the session."""

    def __init__(self, respond=lambda session: "yes", *, tls=None):
        from websockets.sync.server import serve

        self.respond = respond
        # Gives a status, a body and headers to refuse a handshake with.
        self.refuse = lambda: None
        # Gives the settings that take effect, from those that were asked for.
        self.settle = lambda settings: settings
        # The types of the client's events that it takes no notice of.
        self.ignores = ()
        # Gives what it sends in the place of one of its own events, or None for nothing. That is not checked.
        self.trim = lambda event: event
        self.is_deaf = False
        self.handshakes, self.sessions, self.problems = [], [], []
        # What the conversation held each time that it was to respond.
        self.asked = []
        self.peak = 0
        _types("Server")
        quiet = logging.Logger("stand-in", logging.CRITICAL + 1)
        self._server = serve(self._handle, "127.0.0.1", 0, process_request=self._greet, ssl=tls, logger=quiet)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.socket.getsockname()[1]}/v1"
        self.spec = f"m@{self.url}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def script(self, *replies):
        """These in turn, and then as before."""
        scripted, then = iter(replies), self.respond
        self.respond = lambda session: next(scripted, None) or then(session)

    def close(self):
        self._server.shutdown()
        assert not self.problems

    def _greet(self, socket, request):
        self.handshakes.append(request)
        if refusal := self.refuse():
            status, body, headers = refusal
            response = socket.respond(status, json.dumps(body))
            response.headers.update(headers)
            return response
        return None

    def _handle(self, socket):
        from websockets.exceptions import ConnectionClosed

        self.sessions.append(session := Session(self, socket))
        self.peak = max(self.peak, sum(each.socket.state.name == "OPEN" for each in self.sessions))
        try:
            with contextlib.suppress(ConnectionClosed):
                session.send("session.created", session=session.settings)
                for message in socket:
                    session.take(json.loads(message))
        except Exception as problem:
            self.problems.append(problem)


class Session:
    def __init__(self, server, socket):
        self.server, self.socket = server, socket
        self.settings, self.items = _DEFAULTS, []
        # Each of the client's events, with when it came.
        self.events = []
        self._buffer = b""
        # The samples of silence since the user last spoke, or None while the user is not speaking.
        self._quiet = None
        self._talked_over = threading.Event()

    @property
    def history(self):
        """Each item as a role and a text. A clip is its length in seconds."""

        def shown(part):
            if part["type"] == "input_audio":
                return round(len(base64.b64decode(part["audio"])) / 2 / RATE, 2)
            return part.get("text", part.get("transcript", part["type"]))

        return [
            (item["role"], *map(shown, item["content"]))
            if item["type"] == "message"
            else (item["type"], item.get("name") or item["output"])
            for item in self.items
        ]

    def send(self, kind, **fields):
        _check("Server", event := {"type": kind, "event_id": f"event_{next(_ids)}", **fields})
        if event := self.server.trim(event):
            self.socket.send(json.dumps(event))

    def take(self, event):
        self.events.append((time.perf_counter(), event))
        _check("Client", event)
        if event["type"] in self.server.ignores:
            return
        match event["type"]:
            case "session.update":
                self.settings = self.server.settle(_merged(self.settings, event["session"]))
                self.send("session.updated", session=self.settings)
            case "input_audio_buffer.append":
                self._hear(base64.b64decode(event["audio"]))
            case "input_audio_buffer.clear":
                self._buffer = b""
                self.send("input_audio_buffer.cleared")
            case "input_audio_buffer.commit" if len(self._buffer) < 2 * RATE // 10:
                error("buffer too small", code="input_audio_buffer_commit_empty")(self)
            case "input_audio_buffer.commit":
                self._commit()
            case "conversation.item.create":
                self._add(event["item"])
            case "response.create":
                self._respond()
            case other:
                raise AssertionError(other)

    def _hear(self, pcm):
        self._buffer += pcm
        detection = self.settings["audio"]["input"].get("turn_detection")
        if not detection or self.server.is_deaf:
            return
        if abs(numpy.frombuffer(pcm, "<i2").astype(int)).max() > 3000:
            if self._quiet is None:
                self.send("input_audio_buffer.speech_started", audio_start_ms=0, item_id="item")
                self._talked_over.set()
            self._quiet = 0
        elif self._quiet is not None:
            self._quiet += len(pcm) // 2
            if self._quiet >= detection.get("silence_duration_ms", 200) * RATE / 1000:
                self._quiet = None
                # Its claim of the end is false, to show that nothing rests on it.
                self.send("input_audio_buffer.speech_stopped", audio_end_ms=0, item_id="item")
                self._commit()
                self._respond()

    def _commit(self):
        content, self._buffer = [{"type": "input_audio", "audio": base64.b64encode(self._buffer).decode()}], b""
        self.send("input_audio_buffer.committed", item_id=(id := f"item_{next(_ids)}"))
        self._add({"type": "message", "role": "user", "content": content, "id": id})

    def _add(self, item):
        self.items.append(item := {"id": f"item_{next(_ids)}", **item})
        self.send("conversation.item.added", item=item)
        self.send("conversation.item.done", item=item)

    def _respond(self):
        self.server.asked.append(self.history)
        self._talked_over = threading.Event()
        threading.Thread(target=self._reply, args=(self._talked_over,), daemon=True).start()

    def _reply(self, talked_over):
        from websockets.exceptions import ConnectionClosed

        try:
            with contextlib.suppress(ConnectionClosed):
                reply = self.server.respond(self)
                if callable(reply):
                    reply(self)
                else:
                    self.say(Say(reply) if isinstance(reply, str) else reply, talked_over)
        except Exception as problem:
            self.server.problems.append(problem)

    def say(self, say, talked_over=None):
        talked_over = talked_over or threading.Event()
        response = {"id": f"resp_{next(_ids)}", "object": "realtime.response"}
        self.send("response.created", response=response | {"status": "in_progress"})
        output = [] if talked_over.wait(say.delay) else self._stream(say, response["id"])
        status, details = say.status, say.details
        if talked_over.wait(say.lasts):
            status, details = "cancelled", {"reason": "turn_detected"}
        if say.instead_of_end:
            say.instead_of_end(self)
            return
        ending = {"status": status, "status_details": {"type": status, **details}, "output": output, "usage": say.usage}
        self.send("response.done", response=response | ending)

    def _stream(self, say, response_id):
        place = {"response_id": response_id, "item_id": "item", "output_index": 0}
        output = []
        if say.text:
            if self.settings["output_modalities"] == ["audio"]:
                self.send("response.output_audio_transcript.delta", **place, content_index=0, delta=say.text)
                for half in (say.audio[:101], say.audio[101:]):
                    delta = base64.b64encode(half).decode()
                    self.send("response.output_audio.delta", **place, content_index=0, delta=delta)
                part = {"type": "output_audio", "transcript": say.text}
            else:
                self.send("response.output_text.delta", **place, content_index=0, delta=say.text)
                part = {"type": "output_text", "text": say.text}
            output.append({"type": "message", "role": "assistant", "status": "completed", "content": [part]})
        for name, arguments in say.calls:
            call = {"call_id": f"call_{next(_ids)}", "name": name, "arguments": json.dumps(arguments)}
            self.send("response.function_call_arguments.done", **place, **call)
            output.append({"type": "function_call", "status": "completed", **call})
        for item in output:
            self._add(item)
        return output
