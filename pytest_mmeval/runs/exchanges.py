"""Digests of what a sample was asked and what came back.

A comparison uses them to tell a changed model from a changed scorer: the same reply should get the same score.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from pytest_mmeval.hashing import digest

Turn = Mapping[str, Any]
# Among what is `unknown` of a run whose scorers got each reply with its thinking and special tokens still on.
WRAPPERS = "wrappers"


class Exchange(TypedDict, total=False):
    # What the model was told before its first reply, and all that it said.
    prompt: str
    reply: str
    # The answers within those replies and transcripts, if any had wrappers to take off.
    answer: str
    # In a run of format 1: whether a reply had wrappers, which its scorer then got too.
    kept_wrappers: bool
    # Where the score rests on a judge or a recogniser: the first request to it, any others, and all that it found.
    check: str
    later_checks: str
    finding: str


def exchange_of(transcript: Sequence[Turn], checks: Sequence[str]) -> Exchange:
    """Empty if the model gave no reply. Replies are taken in the order of their requests, and not of their arrival."""
    turns = sorted(transcript, key=lambda turn: turn.get("request", 0))
    said = [_said(turn) for turn in turns if turn["role"] in ("assistant", "tool") and not turn.get("example")]
    if not said:
        return {}
    first = [turn for turn in turns if not turn.get("request")]
    told = [turn["text"] for turn in first if turn["role"] in ("system", "user") or turn.get("example")]
    exchange = Exchange(prompt=_short(told), reply=_short(said))
    if answers := [turn["text"] for turn in turns if "raw" in turn and turn["role"] != "judge"]:
        exchange["answer"] = _short(answers)
    if checks:
        findings = sorted(_short(_found(turn)) for turn in transcript if is_check(turn))
        exchange.update(Exchange(check=_short(checks[0]), finding=_short(findings)))
        if later := set(checks) - {checks[0]}:
            exchange["later_checks"] = _short(sorted(later))
    return exchange


def is_check(turn: Turn) -> bool:
    """Whether a call to a judge, or to the `stt` fixture, gave this turn."""
    if turn["role"] == "judge":
        return bool(turn.get("decided_by") != "the rules")
    return bool(turn["role"] == "transcript" and turn.get("source", "the row") != "the row")


def _said(turn: Turn) -> list[Any]:
    """As it came, so that a change in how replies are read shows as the same reply with another score."""
    audio = [media.get("digest") for media in turn.get("media", ())]
    finish = "stop" if "raw" in turn and turn.get("finish") == "only_reasoning" else turn.get("finish")
    said = [turn.get("raw", turn["text"]), finish, turn.get("name"), turn.get("arguments"), audio]
    return [*said, turn["timed"]] if "timed" in turn else said


def _found(turn: Turn) -> Any:
    """A judge's reason is left out, as it varies where the verdict does not."""
    return turn.get("verdict") or turn.get("rating") or turn["text"]


def _short(value: Any) -> str:
    return digest(value)[:10]
