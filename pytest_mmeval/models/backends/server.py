"""Chat completions, with the tool loop."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pybase64

from pytest_mmeval.data.media.base import Media
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.models.calls import Calls
from pytest_mmeval.models.hosted import Hosted, encode
from pytest_mmeval.models.http.faults import Transient
from pytest_mmeval.models.journal import CallResult
from pytest_mmeval.models.providers import CHAT_AUDIO
from pytest_mmeval.models.reply import Part, Question, Reply, ToolCall
from pytest_mmeval.models.sample_calls import not_run, sample_calls
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.models.tools import use_tool
from pytest_mmeval.models.wire.chat import read_completion

_PATH = "/chat/completions"
Message = dict[str, Any]


class Chat(Hosted):
    def __init__(self, spec: Spec, calls: Calls, params: Mapping[str, Any]) -> None:
        super().__init__(spec, calls)
        renames = dict(self._provider.renames)
        self._params = {renames.get(name, name): value for name, value in params.items()}
        self._media_checked: set[str] = set()

    def check_hears(self) -> None:
        if not self._provider.hears_audio:
            raise SetupError(
                f"--model={self._spec.text} cannot hear: that service takes no audio in chat. "
                "Transcribe first with --stt=SPEC, such as --stt=groq:whisper-large-v3-turbo."
            )

    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        history: list[Message] = []
        used: list[ToolCall] = []
        for turn in range(1, question.max_turns + 1):
            answer = await self._complete(question, history, usable)
            text, finish, message = answer.reply["text"], answer.reply["finish"], answer.reply.get("message")
            if turn == 1:
                await self._check_media_is_read(question, answer.tokens)
            if message and not question.tools and not text:
                raise SampleError("the model called a tool, though it was given none")
            if not message or not question.tools:
                break
            if turn == question.max_turns:
                finish = "out_of_turns"
                late = (call["function"] for call in message["tool_calls"])
                used += [not_run(str(each.get("name")), _parsed(each.get("arguments"))) for each in late]
                break
            history += await self._use_tools(question, message, used)
        whole = finish == "stop"
        return Reply(text if whole else "", finish, "" if whole else text, turn, tuple(used))

    async def _use_tools(self, question: Question, message: Message, used: list[ToolCall]) -> list[Message]:
        """Run a turn's tool calls together, and return the messages that continue the chat."""
        requests = [
            {
                **call,
                "id": call.get("id") or f"call_{len(used) + index}",
                "type": call.get("type") or "function",
            }
            for index, call in enumerate(message["tool_calls"])
        ]
        if message["content"]:
            sample_calls().log("assistant", message["content"])
        outcomes = await asyncio.gather(
            *(use_tool(question.tools, r["function"].get("name"), r["function"].get("arguments")) for r in requests),
            return_exceptions=True,
        )
        messages = [{**message, "tool_calls": [_echoed(request) for request in requests]}]
        for request, outcome in zip(requests, outcomes, strict=True):
            if isinstance(outcome, BaseException):
                raise outcome
            used.append(outcome)
            messages.append({"role": "tool", "tool_call_id": request["id"], "content": outcome.result})
        return messages

    def _request(self, question: Question, content: Any, history: Sequence[Message]) -> dict[str, Any]:
        system = [{"role": "system", "content": question.system}] if question.system else []
        request = {
            "model": self._spec.target,
            "messages": [*system, {"role": "user", "content": content}, *history],
        }
        tools = {"tools": [tool.schema for tool in question.tools]} if question.tools else {}
        return {**request, **tools, **self._params}

    async def _complete(
        self, question: Question, history: Sequence[Message], usable: Callable[[str], bool] | None
    ) -> CallResult:
        async def perform() -> CallResult:
            if any(media.kind == "audio" for media in question.media):
                self.check_hears()
            encoded = {id(media): await encode(media, self._accepted(media)) for media in question.media}

            def payload() -> dict[str, bytes]:
                parts = [_content_part(part, encoded.get(id(part))) for part in question.parts]
                return {"content": dumps(self._request(question, parts if encoded else question.text, history))}

            kind = "+".join(sorted({media.kind for media in question.media}) + ["tools"] * bool(question.tools))
            (reply, tokens), seconds = await self._endpoint.post(_PATH, payload, self._read, kind=kind)
            return CallResult(reply, tokens, seconds)

        by_digest = [part if isinstance(part, str) else {part.kind: part.digest} for part in question.parts]
        return await self._calls.make(
            self._spec.role,
            [self._peer.url, self._request(question, by_digest, history)],
            perform,
            usable=(lambda reply: reply["finish"] == "stop" and usable(reply["text"])) if usable else None,
        )

    def _accepted(self, media: Media) -> frozenset[str]:
        return CHAT_AUDIO if media.kind == "audio" else self._provider.images

    def _read(self, body: Any) -> tuple[dict[str, Any], dict[str, int]]:
        return read_completion(self._peer, body)

    async def _check_media_is_read(self, question: Question, tokens: Mapping[str, int]) -> None:
        """Some servers drop media and answer anyway. Then the prompt is no longer than its text alone."""
        for kind in sorted({media.kind for media in question.media} - self._media_checked):
            self._media_checked.add(kind)
            counted = tokens.get("input_tokens")
            if not self._calls.checks_media or not counted or tokens.get(f"{kind}_tokens"):
                continue
            # With both kinds in one request, equal counts show that both were dropped.
            parts = [_content_part(part, None) for part in question.parts if isinstance(part, str)]
            with contextlib.suppress(Transient, SampleError, SetupError):
                control = await self._control(self._request(question, parts, ()))
                if control.tokens.get("input_tokens") == counted:
                    self._calls.on_warning(
                        f"{self._spec.text} seems to drop the {kind} silently: a request took {counted:,} prompt "
                        f"tokens with it and {counted:,} without. These scores may be those of a model that never "
                        f"got the {kind}."
                    )

    async def _control(self, request: dict[str, Any]) -> CallResult:
        async def perform() -> CallResult:
            (reply, tokens), seconds = await self._endpoint.try_once(_PATH, {"content": dumps(request)}, self._read)
            return CallResult(reply, tokens, seconds)

        return await self._calls.make("control", [self._peer.url, request], perform)


def _parsed(arguments: Any) -> Any:
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        return json.loads(arguments)
    return arguments


def _echoed(call: dict[str, Any]) -> dict[str, Any]:
    """Servers parse the arguments in the history, and would refuse the whole chat for the model's bad JSON."""
    arguments = call["function"].get("arguments")
    if not isinstance(parsed := _parsed(arguments), dict):
        arguments = "{}"
    elif not isinstance(arguments, str):
        arguments = dumps(parsed).decode()
    return {**call, "function": {**call["function"], "arguments": arguments}}


def _content_part(part: Part, encoded: tuple[str, bytes] | None) -> dict[str, Any]:
    if isinstance(part, str) or encoded is None:
        return {"type": "text", "text": part}
    format, data = encoded[0], pybase64.b64encode_as_string(encoded[1])
    if part.kind == "audio":
        return {"type": "input_audio", "input_audio": {"data": data, "format": format}}
    return {"type": "image_url", "image_url": {"url": f"data:image/{format};base64,{data}"}}
