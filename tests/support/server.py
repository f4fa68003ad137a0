"""A real HTTP server on loopback, which answers as a test tells it to."""

import base64
import contextlib
import copy
import email.parser
import email.policy
import json
import re
import select
import socket
import threading
import time
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = object()


@dataclass
class Response:
    """`body` is bytes, or else it is sent as JSON."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Stream(Response):
    """`body` gives pieces, each sent as it comes: bytes, an object as a server-sent event, or DROP to hang up."""

    headers: dict = field(default_factory=lambda: {"Content-Type": "text/event-stream"})
    # If not, only the end of the connection marks the end.
    is_chunked: bool = True


_USUAL_USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 5,
    "total_tokens": 105,
    "prompt_tokens_details": {"audio_tokens": 50, "image_tokens": 25},
}
_MEDIA_PART = re.compile(rb'"type": ?"(?:input_audio|image_url|video_url)"')


def _without_false_count(answer, request):
    """For several pieces of media, a count that never changes would look like a server that drops some."""
    if isinstance(answer, dict) and answer.get("usage") == _USUAL_USAGE and len(_MEDIA_PART.findall(request.raw)) > 1:
        return {**answer, "usage": {"completion_tokens": 5}}
    return answer


def completion(text, finish="stop", *, usage=None, **message):
    """A chat completion. The default usage counts media tokens, which spares the check for dropped media."""
    usage = usage or copy.deepcopy(_USUAL_USAGE)
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
    return {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice], "usage": usage}


def tool_calls(*calls, **message):
    """A completion that calls tools, each given as a name and its arguments: an object, or raw text."""
    listed = [
        {
            "id": f"call-{index}",
            "type": "function",
            "function": {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)},
        }
        for index, (name, arguments) in enumerate(calls)
    ]
    return completion(None, "tool_calls", tool_calls=listed, **message)


def failure(status, message="no", headers=None, **error):
    return Response({"error": {"message": message, **error}}, status, headers or {})


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    raw: bytes
    # How many were in flight when it came, itself included.
    in_flight: int
    time: float = field(default_factory=time.monotonic)

    @cached_property
    def json(self):
        return json.loads(self.raw)

    @cached_property
    def form(self):
        """A multipart request's fields, each as the list of its values: text, or a file's bytes."""
        head = f"Content-Type: {self.headers['content-type']}\r\n\r\n".encode()
        fields = {}
        for part in email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + self.raw).iter_parts():
            value = part.get_payload(decode=True)
            name = part.get_param("name", header="content-disposition")
            fields.setdefault(name, []).append(value if part.get_filename() else value.decode())
        return fields

    @property
    def parts(self):
        content = next(message["content"] for message in self.json["messages"] if message["role"] == "user")
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    @property
    def text(self):
        """The text of the user's message."""
        return "\n".join(part["text"] for part in self.parts if part["type"] == "text")

    @property
    def media(self):
        """The bytes of each clip and picture."""
        return [
            base64.b64decode(
                part["input_audio"]["data"] if "input_audio" in part else part["image_url"]["url"].split(",")[1]
            )
            for part in self.parts
            if part["type"] != "text"
        ]


class Server:
    """`respond(request)` gives a reply's text, a JSON body, a Response, or DROP to hang up."""

    def __init__(self, respond, delay=0, tls=None, refuses_unread=None):
        """`refuses_unread` is a status to send on seeing a request's headers, before hanging up."""
        self.refuses_unread = refuses_unread
        self.respond, self.delay = respond, delay
        self.requests = []
        self.in_flight = self.peak = 0
        self._lock = threading.Lock()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"
        self.spec = f"m@{self.url}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, method, path, headers, raw):
        with self._lock:
            self.in_flight += 1
            self.peak = max(self.peak, self.in_flight)
            request = Request(method, path, headers, raw, self.in_flight)
            self.requests.append(request)
        try:
            time.sleep(self.delay)
            answer = self.respond(request)
        finally:
            with self._lock:
                self.in_flight -= 1
        answer = _without_false_count(completion(answer) if isinstance(answer, str) else answer, request)
        return answer if answer is DROP or isinstance(answer, Response) else Response(answer)


def closed_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class _Http(ThreadingHTTPServer):
    request_queue_size = 512
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def _answer(self):
        if self.server.owner.refuses_unread:
            self.server.owner.answer(self.command, self.path, {}, b"")
            self.send_error(self.server.owner.refuses_unread)
            return
        size = int(self.headers.get("content-length", 0))
        raw = self.rfile.read(size)
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.owner.answer(self.command, self.path, headers, raw) if len(raw) == size else DROP
        if response is DROP:
            self.close_connection = True
            return
        if isinstance(response, Stream):
            self._stream(response)
            return
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **response.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def _stream(self, response):
        self.send_response(response.status)
        framing = {"Transfer-Encoding": "chunked"} if response.is_chunked else {"Connection": "close"}
        for name, value in {**framing, **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in response.body:
            if piece is DROP:
                self.close_connection = True
                return
            content = piece if isinstance(piece, bytes) else f"data: {json.dumps(piece)}\n\n".encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(content), content) if response.is_chunked else content)
        if response.is_chunked:
            self.wfile.write(b"0\r\n\r\n")

    def do_CONNECT(self):
        """As a proxy for HTTPS: `respond` gives a Response to refuse, or anything else to open the tunnel."""
        headers = {name.lower(): value for name, value in self.headers.items()}
        status = self.server.owner.answer(self.command, self.path, headers, b"").status
        self.send_response(status)
        self.end_headers()
        self.close_connection = True
        if status == 200:
            with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
                ends = {self.connection: far, far: self.connection}
                while data := (ready := select.select(list(ends), [], [])[0][0]).recv(1 << 16):
                    ends[ready].sendall(data)

    do_GET = do_HEAD = do_POST = _answer

    def log_message(self, *args):
        pass
