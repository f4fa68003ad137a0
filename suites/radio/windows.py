"""Plays a broadcast to a model window by window, so that it never hears what is still to come."""

import asyncio
import dataclasses
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pytest_mmeval import Audio, Model, Sample, Score, Segment

from .labels import normalised, plain_name
from .readers.times import is_unknown, seconds
from .results import DetectorReply

RATE = 16_000
# Transcription services refuse a clip that is much shorter.
_SHORTEST_WINDOW = 0.2
# How far a rounded time may be from the end of the window that it means.
_SLACK = 0.01

PROMPT = """\
You are following a live radio broadcast, one clip at a time, and marking where its programme segments start and end.
This clip lasts {seconds} seconds. {on_air}
{labels}

Reply with only a JSON list of what changes in this clip, with times in seconds from the start of the clip:
- a segment starts, which also ends the one before it: {"label": "its name", "start": 4.5}
- the segment on air ends, and no other follows at once: {"end": 12}
If a segment began just before this clip and you can only now tell, give it a negative start.
If nothing changes, reply []."""


class Change(NamedTuple):
    """Times count from the start of the window."""

    label: str
    start: float | None
    end: float | None
    confidence: float | None


class Log:
    """The segments so far. A segment's label, start and `detected_at` never change once it is in."""

    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self.on_air = False

    def hear(self, changes: list[Change], start: float, end: float) -> None:
        """Take in what a model said of the window from `start` to `end`."""
        # A segment that ran to the very end of the last window may turn out to go on.
        may_go_on = bool(self.segments) and self.segments[-1].end == start
        for label, begins, ends, confidence in changes:
            if begins is not None:
                if not (may_go_on and begins <= 0 and normalised(label) == normalised(self.segments[-1].label)):
                    at = round(max(start + begins, self.segments[-1].start if self.segments else 0), 3)
                    if self.on_air or (may_go_on and begins < 0):
                        self._end_at(at)
                    self.segments.append(Segment(at, at, label, end, confidence))
                self.on_air = True
            if ends is not None and start + ends <= end + _SLACK and (self.on_air or (may_go_on and ends <= 0)):
                self._end_at(end if start + ends >= end - _SLACK else round(start + ends, 3))
                self.on_air = False
            may_go_on = False
        if self.on_air:
            self._end_at(end)

    def _end_at(self, time: float) -> None:
        self.segments[-1] = dataclasses.replace(self.segments[-1], end=max(time, self.segments[-1].start))


async def follow(sample: Sample, model: Model, score: Score) -> DetectorReply:
    log, heard, windows, unread = Log(), 0, 0, []
    labels = _label_advice(sample)
    blocks = sample.audio.blocks(sample.settings["window"], RATE)
    while (block := await asyncio.to_thread(next, blocks, None)) is not None:
        start, length = heard / RATE, len(block) / RATE
        heard += len(block)
        changes: list[Change] | None = []
        if length >= _SHORTEST_WINDOW:
            prompt = sample.prompt(seconds=f"{length:g}", on_air=_on_air(log, start), labels=labels)
            reply = await model.ask(Audio.from_samples(block, RATE), prompt)
            changes = read_changes(reply.text, length)
            windows += 1
        if changes is None:
            unread.append(start)
        log.hear(changes or [], start, heard / RATE)
    score.details |= {"windows": windows, "unreadable_windows": unread}
    if unread:
        score.warn(
            f"{sample.id}: {len(unread):,} of {windows:,} replies were not a JSON list of changes within their clip, "
            f"and count as no change. The first was for the window at {unread[0]:g} s."
        )
    check_length(sample, heard / RATE, score)
    return DetectorReply("", segments=log.segments, timed=True, readable=len(unread) < windows)


def check_length(sample: Sample, seconds_heard: float, score: Score) -> None:
    if (last := max((end for _, end, _ in sample["truth"]), default=0)) > seconds_heard + 5:
        score.doubt(
            f"{sample.id}: the audio ends at {seconds_heard:,.0f} s, but the truth runs to {last:,.0f} s. "
            "Give the whole recording, or cut the truth to it."
        )


def _label_advice(sample: Sample) -> str:
    if sample.mode == "agnostic":
        return "Give each segment a short name."
    # From all broadcasts, sorted and without numbering, so that they do not give away a running order.
    labels = {label for row in sample.dataset for _, _, label in row["truth"] if label}
    names = {normalised(label): plain_name(label) for label in sorted(labels)}
    listed = json.dumps([names[key] for key in sorted(names)], ensure_ascii=False)
    return f"A segment's name is one of: {listed}" if names else 'Segments have no names: give the label "".'


def _on_air(log: Log, now: float) -> str:
    if not log.on_air:
        return "No segment is on air as it begins." if now else "The broadcast begins with it."
    segment = log.segments[-1]
    name = json.dumps(segment.label, ensure_ascii=False)
    return f"As it begins, the segment {name} has been on air for {now - segment.start:.0f} seconds."


def read_changes(reply: str, length: float) -> list[Change] | None:
    """The last JSON in a reply, as changes in order of time. None if it is anything else."""
    try:
        *_, found = _json_values(reply)
        if isinstance(found, dict) and not found.keys() & {"start", "end"}:
            (found,) = (value for value in found.values() if isinstance(value, list))
        rows = found if isinstance(found, list) else [found]
        changes = [_change(row, length) for row in rows]
    except (ValueError, RecursionError):
        return None
    return sorted(changes, key=lambda each: (each.end, 0) if each.start is None else (each.start, 1))


def _json_values(text: str) -> Iterator[Any]:
    """Stops at broken JSON with a ValueError, as the whole objects inside it are only part of an answer."""
    decoder, opening, at = json.JSONDecoder(), re.compile(r'\[\s*[\]{]|\{\s*"'), 0
    while found := opening.search(text, at):
        value, at = decoder.raw_decode(text, found.start())
        rows = [value]
        while isinstance(value, dict) and (more := re.compile(r"[\s,]*(?=\{)").match(text, at)):
            value, at = decoder.raw_decode(text, more.end())
            rows.append(value)
        yield rows if len(rows) > 1 else value


def _time(value: Any) -> float | None:
    return None if is_unknown(str(value)) else seconds(str(value))


def _change(row: Any, length: float) -> Change:
    if not isinstance(row, dict):
        raise ValueError("not an object")
    start, end = _time(row.get("start")), _time(row.get("end"))
    if start is None and end is None:
        raise ValueError("no time")
    if start is not None and (start > length or (end is not None and end < start)):
        raise ValueError("a start that is yet to come, or after its end")
    confidence = row.get("confidence")
    is_number = isinstance(confidence, int | float) and abs(confidence) < 1e9
    label = str(row.get("label") or "").encode(errors="replace").decode()
    return Change(label, start, end, confidence if is_number else None)
