"""A chat server that answers after 200 ms, and prints its port.

Under /slow, one reply in 100 takes 5 s. Under /streamed, the first token is followed by 20 more, 10 ms apart.
Under /quick, a reply, a stream or speech comes all at once after 100 ms.
"""

import asyncio
import itertools
import json
import socket
import struct
import time

from aiohttp import web

REPLY = json.dumps(
    {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "A"}}],
        "usage": {"prompt_tokens": 300, "completion_tokens": 1, "total_tokens": 301},
    }
)
# One second of a steady level, as a WAV.
SPEECH = struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", 32_036, b"WAVEfmt ", 16, 1, 1, 16_000, 32_000, 2, 16, b"data", 32_000)
SPEECH += b"\x00\x10" * 16_000
slow_requests = itertools.count(1)


async def complete(request: web.Request) -> web.Response:
    async for _ in request.content.iter_any():
        pass
    is_slow = request.match_info["pace"] == "slow" and next(slow_requests) % 100 == 50
    await asyncio.sleep(5 if is_slow else 0.2)
    # Fewer tokens without the clip, as from a server that does read it.
    body = REPLY if (request.content_length or 0) > 10_000 else REPLY.replace("300", "50")
    return web.Response(text=body, content_type="application/json")


async def stream(request: web.Request) -> web.StreamResponse:
    """The first token is the number of seconds for which this server has had the whole request."""
    async for _ in request.content.iter_any():
        pass
    start, response = time.perf_counter(), web.StreamResponse(headers={"Content-Type": "text/event-stream"})

    async def send(finish: str | None = None, **delta: str) -> None:
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
        await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

    await response.prepare(request)
    await send(role="assistant", content="")
    await asyncio.sleep(0.2)
    await send(content=f"{time.perf_counter() - start:.4f}")
    for _ in range(20):
        await asyncio.sleep(0.01)
        await send(content=" word")
    await send("stop")
    await response.write(b"data: [DONE]\n\n")
    return response


async def quick(request: web.Request) -> web.Response:
    fields = await request.json()
    await asyncio.sleep(0.1)
    if "input" in fields:
        return web.Response(body=SPEECH, content_type="audio/wav")
    if not fields.get("stream"):
        return web.Response(text=REPLY, content_type="application/json")
    chunk = json.loads(REPLY) | {"choices": [{"index": 0, "delta": {"content": "A"}, "finish_reason": "stop"}]}
    return web.Response(text=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", content_type="text/event-stream")


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    app = web.Application()
    app.router.add_post("/streamed/v1/chat/completions", stream)
    app.router.add_post("/quick/v1/{path:.+}", quick)
    app.router.add_post("/{pace}/v1/chat/completions", complete)
    web.run_app(app, sock=listener, print=None, access_log=None)
