"""One record as the page shows it."""

import dataclasses
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_mmeval.answers.wrappers import CONTROL_TOKEN, unwrap
from pytest_mmeval.metric import UNBOUNDED
from pytest_mmeval.metrics.views import SIDE_BY_SIDE
from pytest_mmeval.report.candidates import Candidate
from pytest_mmeval.report.mistakes import alignment_of, harm
from pytest_mmeval.runs.record import Record

from .conversations import threads_of
from .groups import baseline_scores
from .media import PageMedia
from .places import places_of

MOST_ATTACHED_BYTES = 2 << 20

_USAGE_FORMS = {
    "latency": "{:.2f} s",
    "first_token": "first token {:.2f} s",
    "first_audio": "first audio {:.2f} s",
    "tokens": "{:,} tokens",
}
_TURN_FIELDS = ("role", "text", "name", "refused", "verdict", "rating", "finish", "source", "example", "decided_by")


class Cells:
    """Makes the cells of one run in one result."""

    def __init__(self, candidate: Candidate, page_media: PageMedia) -> None:
        self._part, self._folder, self._page_media = candidate.part, candidate.run.folder, page_media
        self._baseline = baseline_scores(candidate.run, candidate.part)

    def of(self, record: Record, has_timeline: bool) -> dict[str, Any]:
        drawn = ("timeline", "timeline.svg") if has_timeline else ()
        compared = _compared(record.details.get(SIDE_BY_SIDE))
        shown = (*drawn, SIDE_BY_SIDE) if compared else drawn
        usage = {form: record.used(name) for name, form in _USAGE_FORMS.items()}
        if record.used("interrupted"):
            usage["interrupted"] = 1
        placed = {_identity(each) for turn in record.transcript for each in turn.get("media", ())}
        cell = {
            "answer": _plain(record.answer),
            "expected": _plain(record.expected),
            "fields": compared or _fields(record.answer, record.expected),
            "alignment": alignment_of(record),
            "places": places_of(record, self._media),
            "message": _message(record),
            "scores": self._scores(record.scores),
            "harm": self._harm(record),
            # The baseline's scores stay numbers, since a yes or no beside a reply would look like its answer.
            "was": [[name, self._number(name, value)] for name, value in self._baseline.get(record.id, {}).items()],
            "turns": [self._turn(turn) for turn in record.transcript],
            "threads": [dataclasses.asdict(thread) for thread in threads_of(record.transcript)],
            "media": [self._media(each) for each in record.media if each.get("kind") and _identity(each) not in placed],
            # If the turns say which media they carried, then the media that is listed apart was never sent.
            "unsent": bool(placed) or None,
            "doubts": list(record.doubts.items()),
            "notes": record.warnings,
            "details": [[name, _plain(value)] for name, value in record.details.items() if name not in shown],
            "files": [self._attached(*file) for file in record.files.items() if file[0] not in drawn],
            "usage": " · ".join(form.format(value) for form, value in usage.items() if value is not None),
        }
        return {name: value for name, value in cell.items() if value is not None and value != []}

    def _scores(self, scores: Mapping[str, float]) -> list[list[str]]:
        def shown(name: str, value: float) -> str:
            if type(value) is int and value in (0, 1):
                return "yes" if value else "no"
            return self._number(name, value)

        return [[name, shown(name, value)] for name, value in scores.items()]

    def _number(self, name: str, value: float) -> str:
        metric = self._part.find(name) or UNBOUNDED
        return f"{value:,.0f}" if value == round(value) and not metric.is_share else metric.show(value)

    def _harm(self, record: Record) -> str | None:
        """The figure by which its row is sorted."""
        found = harm(record)
        return found.text if found else None

    def _media(self, reference: Mapping[str, Any]) -> dict[str, Any]:
        described = self._page_media.describe(reference, self._folder)
        if page := reference.get("page"):
            return {**described, "name": f"{described['name']}, page {page}".removeprefix(", ")}
        return described

    def _turn(self, turn: dict[str, Any]) -> dict[str, Any]:
        kept = {name: turn[name] for name in _TURN_FIELDS if name in turn}
        if turn["role"] == "tool":
            kept |= {"arguments": _plain(turn.get("arguments")), "text": _readable(turn["text"])}
        if turn.get("raw", turn["text"]) != turn["text"]:
            # A judge's text is only its reason, and no more was removed than stood around its whole verdict.
            answer = unwrap(turn["raw"]).text if turn["role"] == "judge" else turn["text"]
            kept["came"] = _around_answer(turn["raw"], answer)
        if turn.get("media"):
            kept["pieces"] = list(self._pieces(turn))
        return kept

    def _pieces(self, turn: dict[str, Any]) -> Iterator[str | dict[str, Any]]:
        """A turn's text, with each clip or picture in its place."""
        text, start = turn["text"], 0
        for reference in turn["media"]:
            end = max(start, reference.get("at", 0))
            if piece := text[start:end].strip():
                yield piece
            yield self._media(reference)
            start = end
        if text[start:].strip() or turn["role"] == "transcript":
            yield text[start:].strip()

    def _attached(self, name: str, relative: str) -> dict[str, Any]:
        path = (self._folder / relative).resolve()
        if not path.is_relative_to(self._folder.resolve()) or not path.is_file():
            return {"name": name, "problem": f"the run folder has no {relative}"}
        if media := self._page_media.describe_attached(path):
            return {"name": name, "media": media}
        if path.stat().st_size > MOST_ATTACHED_BYTES:
            return {"name": name, "problem": f"it is too large for this page; see {relative} in the run folder"}
        if b"\0" in (content := path.read_bytes()):
            return {"name": name, "problem": f"it is not text; see {relative} in the run folder"}
        return {"name": name, "svg" if name.endswith(".svg") else "text": content.decode(errors="replace")}


def _identity(reference: Mapping[str, Any]) -> tuple[Any, ...]:
    return reference.get("path"), reference.get("digest"), str(reference.get("transforms"))


def _around_answer(raw: str, answer: str) -> list[str]:
    """What came before the answer, the answer, and what came after. Just one piece if the answer was in several."""
    # A short answer, such as "no", may also be found inside a token that follows it.
    start = re.sub(CONTROL_TOKEN, lambda token: "\0" * len(token[0]), raw).rfind(answer)
    if start < 0:
        return [raw]
    return [raw[:start], answer, raw[start + len(answer) :]]


def _readable(text: str) -> str:
    """A tool's JSON, with a line for each field."""
    try:
        return "\n".join(_outline(json.loads(text))) if text.lstrip()[:1] in ("[", "{") else text
    except (ValueError, RecursionError):
        return text


def _outline(value: Any) -> Iterator[str]:
    if not value or not isinstance(value, dict | list):
        yield from _on_one_line(value).splitlines() or [""]
        return
    entries = list(value.items()) if isinstance(value, dict) else [("", each) for each in value]
    for name, each in entries:
        first, *others = _outline(each)
        if name and isinstance(each, dict | list) and each:
            first, others = "", [first, *others]
        yield f"{name}: {first}" if name else f"• {first}"
        yield from (f"   {line}" for line in others)


def _message(record: Record) -> str | None:
    """A miss keeps only its failed assertions, since the page shows the answer and the expected one in full."""
    if record.outcome != "missed" or not record.message:
        return record.message
    return record.message.removeprefix(record.describe_miss([])).removeprefix("; ") or None


def _compared(rows: Any) -> list[list[Any]]:
    """From `score.side_by_side`. A benchmark may use the name for a detail of its own, which is then listed."""
    if not isinstance(rows, list) or not all(isinstance(row, list) and len(row) == 4 for row in rows):
        return []
    return [[_or_dash(name), _or_dash(given), _or_dash(expected), is_right] for name, given, expected, is_right in rows]


def _fields(answer: Any, expected: Any) -> list[list[Any]]:
    """For an answer of several named parts: each name, what was read, what was expected, and whether they agree."""
    if not (isinstance(answer, dict) and isinstance(expected, dict) and answer.keys() & expected.keys()):
        return []
    rows = [(name, _or_dash(answer.get(name)), _or_dash(expected.get(name))) for name in expected | answer]
    return [[name, read, wanted, read == wanted] for name, read, wanted in rows]


def _or_dash(value: Any) -> str:
    return "–" if value is None else _on_one_line(value)


def _plain(value: Any) -> str | None:
    """Any recorded value as text to read."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict) and value:
        return "\n".join(f"{name}: {_on_one_line(each)}" for name, each in value.items())
    if isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        return "\n".join(map(_on_one_line, value))
    return _on_one_line(value)


def _on_one_line(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
