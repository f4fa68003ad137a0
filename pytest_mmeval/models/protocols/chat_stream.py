"""Gathers the chunks of a streamed chat into a chat completion."""

import itertools
from collections.abc import Collection
from typing import Any

from pytest_mmeval.jsonio import dumps
from pytest_mmeval.metric import FIRST_AUDIO, FIRST_TOKEN
from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.http.complaints import error_inside
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.stream import EventReader

from .answer_start import AnswerStart
from .endings import meaning_of
from .returned_audio import as_file, decoded, has_samples, joined_files
from .usage import as_object

_TEXTS = ("content", "refusal", "reasoning_content", "reasoning")


class ChatStream(EventReader):
    """The first token is the first of the answer, of a refusal or of a tool call. Thinking and blanks are not."""

    names = ("", "message", "error", "chat.completion.chunk")

    def __init__(self, remote: RemoteServer, audio_format: Any) -> None:
        super().__init__(remote)
        self._audio_format = audio_format
        self._texts: dict[str, list[str]] = {}
        self._others: dict[str, Any] = {}
        self._calls: list[dict[str, Any]] = []
        self._latest_calls: dict[str, dict[str, Any]] = {}
        self._answer = AnswerStart()
        self._audio = bytearray()
        # Where each of vLLM-Omni's pieces ends in that. Every piece may be a file with a header of its own.
        self._piece_ends: list[int] = []
        self._has_audio = self._audio_is_closed = False
        self._reason: Any = None
        self.usage: Any = None

    def add(self, event: dict[str, Any]) -> Collection[str]:
        listed = event.get("choices")
        first, *others = map(as_object, listed) if isinstance(listed, list) and listed else [{}]
        # vLLM-Omni marks the chunks whose content is speech, as base64. Their usage counts no output.
        is_speech = event.get("modality") == "audio" and bool(first)
        # Gemini repeats the usage so far on every chunk, and Groq has a place of its own for it.
        if not (is_speech and self.usage):
            self.usage = event.get("usage") or as_object(event.get("x_groq")).get("usage") or self.usage
        if error := event.get("error") or first.get("error"):
            raise error_inside(self._remote, {"error": error})
        found = self._add_speech(first) if is_speech else self._add_choice(first)
        for choice in others:
            delta = as_object(choice.get("delta"))
            if delta.get("audio") and not delta.get("content") and not as_object(first.get("delta")).get("audio"):
                found += self._add_choice(choice)
        return found

    def _add_speech(self, choice: dict[str, Any]) -> list[str]:
        delta = as_object(choice.get("delta"))
        audio = delta.get("audio") or {"data": delta.get("content") or None}
        found = self._add_choice({**choice, "delta": {"audio": audio}})
        self._piece_ends.append(len(self._audio))
        return found

    def _add_choice(self, choice: dict[str, Any]) -> list[str]:
        # Some servers send a second reason. A plain stop must not replace one that tells of trouble.
        reason = choice.get("finish_reason")
        if reason and (self._reason in (None, "stop") or (_is_whole(self._reason) and not _is_whole(reason))):
            self._reason = reason
        delta = as_object(choice.get("delta"))
        audio = as_object(delta.get("audio"))
        texts = {name: delta.get(name) for name in _TEXTS} | {"transcript": audio.get("transcript")}
        if isinstance(parts := texts["content"], list):
            texts["content"] = "".join(text for part in parts if isinstance(text := as_object(part).get("text"), str))
        found: list[str] = []
        for name, text in texts.items():
            if isinstance(text, str):
                self._texts.setdefault(name, []).append(text)
                if text and not name.startswith("reasoning"):
                    found += self._answer.feed(text)
        if isinstance(details := delta.get("reasoning_details"), list):
            self._others.setdefault("reasoning_details", []).extend(details)
        if extra := delta.get("extra_content"):
            self._others["extra_content"] = extra
        if isinstance(calls := delta.get("tool_calls"), list):
            for call in calls:
                if self._add_tool_call(as_object(call)):
                    found.append(FIRST_TOKEN)
        if found:
            self._audio_is_closed = False
        if self._add_audio(audio):
            found.append(FIRST_AUDIO)
        return found

    def body(self) -> dict[str, Any]:
        # OpenAI closes a spoken reply with its expiry, and gives no reason.
        reason = self._reason or ("stop" if self._audio_is_closed else None)
        if reason is None:
            raise Transient(f"{self._remote.url} broke off its stream before it gave a finish_reason")
        # A finish_reason may speak for the text alone, so the audio needs an end of its own.
        if self._has_audio and not (self._audio_is_closed or self.is_done):
            raise Transient(f"{self._remote.url} broke off its stream before the end of the audio")
        message: dict[str, Any] = {name: _joined(pieces) for name, pieces in self._texts.items()} | self._others
        audio = {"transcript": message.pop("transcript", None)}
        if self._has_audio:
            bounds = itertools.pairwise([0, *self._piece_ends])
            file = joined_files([bytes(self._audio[start:end]) for start, end in bounds if end > start])
            audio["file"] = file or as_file(bytes(self._audio), self._audio_format)
        message |= {"audio": audio, "tool_calls": self._calls}
        # A stream opens with an empty content, whatever follows.
        if not message.get("content"):
            message["content"] = None
        return {"choices": [{"finish_reason": reason, "message": message}], "usage": self.usage}

    def _add_audio(self, audio: dict[str, Any]) -> bool:
        """Returns whether this chunk brought sound."""
        if audio.get("data") is not None:
            self._has_audio = True
            self._audio += decoded(self._remote, audio["data"])
        if audio:
            has_more = audio.get("data") or audio.get("transcript")
            self._audio_is_closed = self._has_audio and bool(audio.get("expires_at")) and not has_more
        return bool(audio.get("data")) and has_samples(self._audio)

    def _add_tool_call(self, piece: dict[str, Any]) -> bool:
        """Returns whether the piece holds any of the call's name or arguments.

        Gemini gives every call the same index or none, so a new id or a second name also starts a call.
        """
        index, function = str(piece.get("index")), as_object(piece.get("function"))
        name, arguments, id = function.get("name"), function.get("arguments"), piece.get("id")
        call = self._latest_calls.get(index)
        if call and name and call["function"].get("name", name) != name:
            # A name may come in pieces too. Only the first has the id, and all come before the arguments.
            is_new = bool(id or not call.get("id") or call["function"].get("arguments"))
            if not is_new:
                call["function"]["name"] = f"{call['function']['name']}{name}"
        elif call and id and call.get("id"):
            is_new = id != call["id"] and bool(name)
        else:
            is_new = not call or bool(name and call["function"].get("name") and _is_closed(call))
        if call is None or is_new:
            call = self._latest_calls[index] = {"function": {}}
            self._calls.append(call)
        for field, value in piece.items():
            if value and field not in ("index", "function"):
                call.setdefault(field, value)
        if name:
            call["function"].setdefault("name", name)
        if arguments is not None:
            more = arguments if isinstance(arguments, str) else dumps(arguments).decode()
            call["function"]["arguments"] = call["function"].get("arguments", "") + more
        return bool(name or arguments)


def _is_whole(reason: Any) -> bool:
    return meaning_of(str(reason)) == "stop"


def _joined(pieces: list[str]) -> str:
    """A server written in JavaScript may cut an emoji between its two halves."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _is_closed(call: dict[str, Any]) -> bool:
    return str(call["function"].get("arguments")).rstrip().endswith("}")
