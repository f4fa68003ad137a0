"""All that knows of format 1. What is stored in it is upgraded here as it loads."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_mmeval.answers.wrappers import without_thinking
from pytest_mmeval.doubts import (
    AMBIGUOUS_KEY,
    DROPPED_MEDIA,
    MISSING_MEDIA,
    UNKNOWN_FINISH,
    UNREAD_RESULT,
    WRONG_LANGUAGE,
)
from pytest_mmeval.metric import STREAM_METRICS
from pytest_mmeval.models.calls.journal import FORMAT, EarlierReplies, JournalLine, RequestId
from pytest_mmeval.redaction import HIDDEN, without_secrets

from .exchanges import WRAPPERS, exchange_of, is_check
from .header import BASELINE, new_header
from .plan import ResultPlan
from .record import SCORED, Record, ResultKey
from .spec import RunSpec, descriptions

# Format 1 had only warnings. Those with these words are doubts, and the rest are notes.
_DOUBTS_BY_WORDS = {
    "seems to drop the": DROPPED_MEDIA,
    "ended replies for the unknown reason": UNKNOWN_FINISH,
    "all of it was scored as the reply": UNREAD_RESULT,
    "was asked about them without any": MISSING_MEDIA,
    "is ambiguous: it is the text of": AMBIGUOUS_KEY,
    "written without spaces, but their language": WRONG_LANGUAGE,
}
_KINDS_OF_COUNTS = {
    "wer": "transcription",
    "cer": "transcription",
    "translation": "translation",
    "classification": "classification",
}


def upgrade_file(content: dict[str, Any]) -> dict[str, Any]:
    """The content of a `run.json` or a baseline file."""
    if content["format"] == FORMAT:
        return content
    upgraded = _upgrade_baseline(content) if content.get("kind") == BASELINE else _upgrade_header(content)
    return {**upgraded, "format": FORMAT, "upgraded_from": 1}


def _upgrade_header(stored: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in stored.items() if value is not None}
    header: dict[str, Any] = {**new_header(RunSpec(stored["model"], stored["model_kind"])), **given}
    header["complete"] = stored["complete"]
    for name in ("model", "endpoint", "stt", "judge", "params", "judge_params", "stt_params", "args"):
        if name in given:
            header[name] = without_secrets(given[name])
    header["unknown"] = ["model_code", "model_files", "answers", WRAPPERS]
    header.setdefault("judges_exact_matches", False)
    for result in header["results"]:
        result["plan"] = _upgrade_plan(result["plan"])
        result["axes"] = result["plan"]["axes"]
    keys = [[result["suite"], result["split"], result["mode"]] for result in header["results"]]
    for warning in stored["warnings"]:
        if kind := _kind_of(warning):
            message = warning.removesuffix(" They count as whole.")
            header["doubts"].append({"kind": kind, "message": message, "results": keys})
        else:
            header["notes"].append(warning)
    for gate in header["gates"]:
        gate.setdefault("results", [])
    return header


def _kind_of(warning: str) -> str | None:
    return next((kind.name for words, kind in _DOUBTS_BY_WORDS.items() if words in warning), None)


def _upgrade_plan(stored: dict[str, Any]) -> dict[str, Any]:
    plan = {**stored, "axes": _axes_in(stored["mode"]), "unknown": ["selection", "files", "judge_code"]}
    by_position = _axes_in(stored.get("former_mode") or stored["mode"])
    plan["positions"] = {name: int(place) for name, place in by_position.items() if place != plan["axes"].get(name)}
    if not stored.get("code_digest"):
        plan["unknown"].append("code_digest")
    for name in ("judge", "model", "settings", "scoring_settings", "comparable_settings", "command", "environment"):
        if name in stored:
            plan[name] = without_secrets(stored[name])
    plan["only_flag"] = stored.get("only_flag") or stored.get("sample_flag", "--sample").replace("sample", "only")
    return plan


def _axes_in(mode: str) -> dict[str, str]:
    return dict(re.findall(r"(?:^| )(\w+)=(.*?)(?= \w+=|$)", mode))


def upgrade_record(record: Record, line: Mapping[str, Any], header: Mapping[str, Any]) -> None:
    """`line` is what the record was read from."""
    if "upgraded_from" not in header or "exchange" in line:
        return
    record.asked = line.get("asked", bool(record.transcript))
    numbers = [name for name in record.assertions if type(record.scores.get(name)) is float]
    record.higher_is_better = [name for name in numbers if name not in record.lower_is_better]
    record.doubts = {kind: warning for warning in record.warnings if (kind := _kind_of(warning))}
    record.warnings = [warning for warning in record.warnings if not _kind_of(warning)]
    for media in [*record.media, *(each for turn in record.transcript for each in turn.get("media", ()))]:
        if "span" in media:
            start, end = media.pop("span")
            media["transforms"] = [{"name": "cut", "start": start, "end": end}]
    is_tied = _number_requests(record.transcript)
    # Format 1 did not keep what a judge or a recogniser was asked, so such a sample gets no digests.
    if is_tied and not any(map(is_check, record.transcript)):
        record.exchange = exchange_of(record.transcript, [])
        replies = (turn["text"] for turn in record.transcript if turn["role"] == "assistant")
        if any(without_thinking(text) != text for text in replies):
            record.exchange["kept_wrappers"] = True


def _number_requests(transcript: Sequence[dict[str, Any]]) -> bool:
    """Returns whether each reply's request can be told, which it cannot where several were open at once."""
    number, waiting, is_tied = -1, 0, True
    previous: Mapping[str, Any] = {}
    for turn in transcript:
        is_prelude = previous.get("role") == "system" or previous.get("example")
        if turn["role"] in ("system", "user") and not is_prelude:
            number, waiting = number + 1, waiting + 1
        if number > 0 and turn["role"] != "judge" and not is_check(turn):
            turn["request"] = number
        is_tied = is_tied and waiting <= 1
        if turn["role"] == "assistant" and "finish" in turn:
            waiting = max(0, waiting - 1)
            if not is_tied:
                turn["untied"] = True
        previous = turn
    return is_tied


def _upgrade_baseline(stored: dict[str, Any]) -> dict[str, Any]:
    model = without_secrets(stored["model"])
    return {
        "kind": BASELINE,
        "model": model,
        "model_kind": "oracle" if model == "oracle" else "unknown",
        "unknown": [*(name for name, _ in descriptions(RunSpec) if name != "model"), WRAPPERS],
        "results": [_upgrade_baseline_result(result) for result in stored["results"]],
    }


def _upgrade_baseline_result(stored: dict[str, Any]) -> dict[str, Any]:
    known = {"judge": without_secrets(stored["judge"]), "scoring_settings": without_secrets(stored["settings"])}
    # There was no video then.
    known["frames"] = None
    if stored.get("code"):
        known["code_digest"] = stored["code"]
    keys = {column.removeprefix("counts.") for column in stored.get("pooled", {}).values()}
    return {
        **{name: stored[name] for name in ("suite", "split", "mode")},
        **known,
        "axes": _axes_in(stored["mode"]),
        "headline": [stored["metric"]],
        "unknown": ["metrics", *(name for name, _ in descriptions(ResultPlan) if name not in known)],
        "countings": {key: [_counting(key, rules) for rules in stored["rules"].get(key, [""])] for key in keys},
        "samples": {id: _upgrade_sample(sample, stored) for id, sample in stored["samples"].items()},
    }


def _counting(key: str, rules: str) -> dict[str, Any]:
    kind = _KINDS_OF_COUNTS.get(key, "ratio") if rules else "ratio"
    settings: dict[str, Any] = {"low": 0, "high": None} if kind == "ratio" else {}
    if kind == "classification":
        positive = re.search(r"; (.*) is positive$", rules)
        settings = {"positive": positive and positive[1], "classes": 0}
    return {"kind": kind, "rules": rules, "settings": settings}


def _upgrade_sample(sample: Sequence[Any], result: Mapping[str, Any]) -> list[dict[str, Any]]:
    """It was the headline's value, the digests of the row and its media, and perhaps each column's values."""
    value, row, media, *more = sample
    if more:
        columns = dict(zip(result["columns"], more[0], strict=True))
    else:
        columns = {result["metric"]: [] if value is None else [value]}
    items = []
    for repeat in range(max(1, *map(len, columns.values()))):
        cells = {name: values[repeat] for name, values in columns.items() if repeat < len(values)}
        has_own_latency = "reply_latency" in columns or result["metric"] == "latency"
        item = _upgrade_cells(cells, has_own_latency=has_own_latency)
        if item["scores"] or item["counts"]:
            outcome = SCORED
        elif cells:
            outcome = "ungraded"
        else:
            outcome = "error"
        items.append(
            {**item, "outcome": outcome, "repeat": repeat, "row": row, "media": media.split("+") if media else []}
        )
    return items


def _upgrade_cells(cells: Mapping[str, Any], *, has_own_latency: bool) -> dict[str, dict[str, Any]]:
    item: dict[str, dict[str, Any]] = {"scores": {}, "counts": {}, "counting": {}, "timing": {}, "tokens": {}}
    for name, cell in cells.items():
        if name.startswith("counts."):
            item["counts"][name.removeprefix("counts.")] = cell
        elif name.startswith("rules."):
            item["counting"][name.removeprefix("rules.")] = cell
        elif name in ("latency", "reply_latency", *STREAM_METRICS) and not (name == "latency" and has_own_latency):
            item["timing"][name.removeprefix("reply_")] = cell
        elif name in ("input_tokens", "output_tokens"):
            item["tokens"][name] = cell
        elif name != "tokens":
            item["scores"][name] = cell
    return item


def later_names(
    header: Mapping[str, Any], own: Sequence[ResultPlan], later: Sequence[ResultPlan]
) -> dict[ResultKey, ResultPlan]:
    """For each result that is named by its parameters' positions, the later run's plan of it."""
    if "upgraded_from" not in header:
        return {}
    keys = {plan.key for plan in own}
    found = {(plan.suite, plan.split, _mode_by_position(plan)): plan for plan in later if plan.key not in keys}
    return {key: plan for key, plan in found.items() if key in keys}


def upgrade_journal(lines: Iterable[JournalLine], plans: Sequence[ResultPlan]) -> list[JournalLine]:
    """For the run with these plans. A resumed run's journal may hold both formats, so each line says its own."""
    renamed = {
        f"{plan.suite}/{plan.split}/{_mode_by_position(plan)}/": f"{plan.suite}/{plan.split}/{plan.mode}/"
        for plan in plans
        if plan.positions
    }
    upgraded = []
    for line in lines:
        if "format" not in line:
            line = line.copy()
            if start := next((start for start in renamed if line["sample"].startswith(start)), None):
                line["sample"] = renamed[start] + line["sample"].removeprefix(start)
            # The first release could not put a hidden key back, and a changed reply could change a score.
            if "sealed" not in line and HIDDEN in str(line["reply"]):
                line["usable"] = False
        upgraded.append(line)
    return upgraded


def _mode_by_position(plan: ResultPlan) -> str:
    """Format 1 named a parameter that is an object by its position among the values."""
    return plan.mode_with({**plan.axes, **{name: str(position) for name, position in plan.positions.items()}})


def kept_media_only_in_pages(header: Mapping[str, Any]) -> bool:
    """Format 1's reports put no copies in the run folder, so a page may be all that is left of a clip."""
    return "upgraded_from" in header


def copies_by_digest(run_folder: Path) -> Iterator[tuple[str, Path]]:
    """The media that format 1's reports left in a run's folders, each with the start of its digest."""
    for path in run_folder.glob("*media/*"):
        if found := re.fullmatch(r"([0-9a-f]{16})-[0-9a-f]{8}", path.stem):
            yield found[1], path


def lacks_exact_verdicts(header: Mapping[str, Any]) -> bool:
    """The first release took a reply with just the expected words for right, so its journal has no verdict on it."""
    return not header.get("judges_exact_matches", True)


class RepliesOfAnyFormat(EarlierReplies):
    """Also finds what the first release filed otherwise, which only the request can show."""

    def __init__(self, *, without_exact_verdicts: bool) -> None:
        super().__init__()
        self._without_exact_verdicts = without_exact_verdicts

    def find(self, request: RequestId) -> JournalLine | None:
        if found := super().find(request):
            return found
        # Format 1 left a fixture's parameters out of an agent's request. Such a reply may be of other parameters,
        # so only the sample that got it may take it.
        content = request.content
        if not (isinstance(content, list) and isinstance(content[-1], str) and content[-1] != "streamed"):
            return None
        found = self.find_own(dataclasses.replace(request, content=content[:-1]))
        return found if found and "format" not in found else None

    def excuse_for_exact_match(self) -> str | None:
        if not self._without_exact_verdicts:
            return None
        return (
            "The reused run did not ask its judge about replies that have just the expected words, so those count as "
            "yes. Without --offline, the judge is asked."
        )


def carry_over(earlier: Sequence[Mapping[str, Any]], header: Any, *, offline: bool) -> None:
    """An offline run that takes these runs' replies lacks the verdicts that they lack, so its header says so too."""
    if offline and any(map(lacks_exact_verdicts, earlier)):
        header["judges_exact_matches"] = False
