"""The settings of a Realtime session: what we ask for, and whether the server took it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.models.calls.faults import Denied
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.messages import Question
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .usage import as_object

Session = dict[str, Any]
_Path = tuple[str, ...]

RATE = 24_000
_FORMAT = {"type": "audio/pcm", "rate": RATE}
_TURN_DETECTION = ("audio", "input", "turn_detection")
# Short names for --param. Chat's own are among them, so that only --api need change.
_PLACES: dict[str, _Path] = {
    "turn_detection": _TURN_DETECTION,
    "noise_reduction": ("audio", "input", "noise_reduction"),
    "transcription": ("audio", "input", "transcription"),
    "voice": ("audio", "output", "voice"),
    "speed": ("audio", "output", "speed"),
    "modalities": ("output_modalities",),
    "max_tokens": ("max_output_tokens",),
    "max_completion_tokens": ("max_output_tokens",),
    "reasoning_effort": ("reasoning", "effort"),
}
# A server may spell these out in its own way, and they do not reach the model.
_NOT_COMPARED = ("type", "tracing", "include")


class AlwaysDetects(Denied):
    """The server looks for the end of the user's turn, though it was told not to."""

    def __init__(self, remote: RemoteServer) -> None:
        super().__init__(
            f"{remote.url} looks for the end of the user's turn, though we turned that off.\n"
            f"To let it decide, pass {remote.params_option}=turn_detection=server_vad."
        )


class SessionSettings:
    def __init__(self, remote: RemoteServer, params: Mapping[str, Any]) -> None:
        self._option = remote.params_option
        self._given: Session = {}
        for name, value in params.items():
            self._given = _merged(self._given, _placed(_PLACES.get(name, (name,)), _in_full(name, value)))
        self._refuse_what_cannot_work()

    def check(self, question: Question) -> None:
        if question.system and "instructions" in self._given:
            raise SetupError(f"--system and {self._option}=instructions set the same thing. Give only one.")

    def session_for(self, question: Question) -> Session:
        is_written = question.call == "transcribe" or question.schema is not None
        session: Session = {
            "type": "realtime",
            "output_modalities": ["text" if is_written else "audio"],
            "audio": {"input": {"format": _FORMAT}, "output": {"format": _FORMAT, "voice": question.voice}},
            "instructions": question.system,
            "tools": [_tool(tool.definition) for tool in question.tools],
            # By default, a server whose context is full drops the oldest turns without a word.
            "truncation": "disabled",
        }
        session = _without_nulls(_merged(session, self._given))
        if question.call == "speak":
            session["output_modalities"] = ["audio"]
        # Here null is no gap: it turns off what is on by default.
        return _merged(session, _placed(_TURN_DETECTION, _at(session, _TURN_DETECTION)))

    def _refuse_what_cannot_work(self) -> None:
        detection = _at(self._given, _TURN_DETECTION)
        if detection is not None and not isinstance(as_object(detection).get("type"), str):
            raise SetupError(
                f"{self._option}=turn_detection takes server_vad, semantic_vad, null, or an object such as "
                '{"type": "server_vad", "silence_duration_ms": 300}'
            )
        if as_object(detection).get("create_response") is False:
            raise SetupError(f"{self._option} cannot turn off create_response: the server would never answer")
        if "type" in self._given:
            raise SetupError(f"{self._option} cannot set 'type': only sessions of the type realtime hold conversations")
        audio = _merged({"audio": {"input": {"format": _FORMAT}, "output": {"format": _FORMAT}}}, self._given)
        if any(_at(audio, ("audio", side, "format")) != _FORMAT for side in ("input", "output")):
            raise SetupError(f"{self._option} cannot change the format of Realtime audio, which is PCM at 24 kHz")


def detects_turns(session: Session) -> bool:
    return _at(session, _TURN_DETECTION) is not None


def without_turn_detection(session: Session) -> Session:
    return _merged(session, _placed(_TURN_DETECTION, None))


def silence_to_end_turn(session: Session) -> float:
    """In seconds, if the settings state it."""
    milliseconds = _at(session, (*_TURN_DETECTION, "silence_duration_ms"))
    return milliseconds / 1000 if isinstance(milliseconds, int | float) else 0


def may_truncate(session: Session) -> bool:
    """Whether the user has asked for that."""
    return session.get("truncation") not in (None, "disabled")


def check_echo(remote: RemoteServer, asked: Session, echoed: Any) -> None:
    """Raises Denied if the server's `session.updated` has other values than ours. It need not repeat them all."""
    for path, wanted in _settings_in(asked):
        found, name = _at(echoed, path), ".".join(path)
        if path == ("tools",) and isinstance(found, list):
            wanted, found = _names_of(wanted), _names_of(found)
        if found is None:
            continue
        if path == _TURN_DETECTION:
            raise AlwaysDetects(remote)
        if not _is_same(wanted, found):
            raise Denied(
                f"{remote.url} ignored a setting of the session: we set {name} to {_shown(wanted)}, and it has "
                f"{_shown(found)}.\nIf that is what you mean to evaluate, set the same with {remote.params_option}."
            )


def _in_full(name: str, value: Any) -> Any:
    if name in ("turn_detection", "noise_reduction") and isinstance(value, str):
        return {"type": value}
    if name in ("modalities", "output_modalities") and isinstance(value, str | list):
        # Speech comes with its transcript, so the protocol has no way to ask for both.
        return ["audio"] if "audio" in value else [value] if isinstance(value, str) else value
    return value


def _tool(definition: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "function", **{name: value for name, value in definition.items() if name != "strict"}}


def _names_of(tools: list[Any]) -> list[str]:
    return sorted(str(as_object(tool).get("name")) for tool in tools)


def _settings_in(settings: Session, within: _Path = ()) -> Iterator[tuple[_Path, Any]]:
    for name, value in settings.items():
        if not within and name in _NOT_COMPARED:
            continue
        if isinstance(value, dict):
            yield from _settings_in(value, (*within, name))
        else:
            yield (*within, name), value


def _is_same(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, float) and isinstance(found, int | float):
        # A server may keep it in single precision.
        return math.isclose(wanted, found, rel_tol=1e-6)
    if isinstance(wanted, str) and isinstance(found, str):
        return wanted.strip() == found.strip()
    return bool(wanted == found)


def _shown(value: Any) -> str:
    return one_line(redact(dumps(value).decode()), 80)


def _at(settings: Any, path: _Path) -> Any:
    for name in path:
        settings = as_object(settings).get(name)
    return settings


def _placed(path: _Path, value: Any) -> Session:
    return {path[0]: _placed(path[1:], value) if path[1:] else value}


def _merged(base: Session, changes: Session) -> Session:
    merged = dict(base)
    for name, value in changes.items():
        are_objects = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = _merged(base[name], value) if are_objects else value
    return merged


def _without_nulls(settings: Session) -> Session:
    kept = {name: value for name, value in settings.items() if value is not None}
    return {name: _without_nulls(value) if isinstance(value, dict) else value for name, value in kept.items()}
