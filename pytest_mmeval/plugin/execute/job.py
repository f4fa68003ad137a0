"""One run of a benchmark's body, and the record of how it went."""

import asyncio
import contextlib
import copy
import time
from collections.abc import Mapping
from typing import Any

from pytest_mmeval.answers.choices.question import on_ambiguous_key
from pytest_mmeval.data.sample import cluster_of, count_pages, fingerprint, release_media
from pytest_mmeval.doubts import AMBIGUOUS_KEY
from pytest_mmeval.errors import RunStopped, SampleError, SetupError
from pytest_mmeval.jsonio import dumps, loads
from pytest_mmeval.metrics.classes import class_name
from pytest_mmeval.metrics.score import Score
from pytest_mmeval.models.calls.run import Calls
from pytest_mmeval.models.calls.sample import SampleCalls
from pytest_mmeval.plugin.case import Case
from pytest_mmeval.redaction import redact, without_keys
from pytest_mmeval.runs.exchanges import exchange_of
from pytest_mmeval.runs.record import Record, binary_file

from .bad_json import JsonWatch
from .output import HeldOutput


class Job:
    """One body's run for one item.

    The main thread fills in `arguments`, the event loop awaits `run` and then sets `is_done`, and the main thread reads
    the result. `run` never raises: what the body raised waits in `error` for the item's own turn. Scores gather in
    `score` and calls in a `SampleCalls`, and `record` makes the sample's record of the two.
    """

    def __init__(self, case: Case, calls: Calls, takes_stt: bool = False) -> None:
        self.case = case
        self._calls = SampleCalls(case.sample, case.mode, calls)
        self._json = JsonWatch(self._calls)
        self.score = Score(case.benchmark.metrics, self._calls.unfinished_text, self._json.was_last_unreadable)
        self._calls.takes_stt, self._calls.for_rival = takes_stt, case.rival is not None
        self._media: list[dict[str, Any]] = []
        # The row's answer as it was before the body ran, if that is an object or a list, which a body can change.
        self._original_structure: Any = None
        self.seconds = 0.0
        self.arguments: tuple[tuple[Any, ...], Mapping[str, Any]] = ((), {})
        self.output: HeldOutput | None = None
        self.has_own_model = False
        self.revisions: dict[str, dict[str, str]] = {}
        # Not if the body asks an object of the user's, whose replies the transcript does not have.
        self.has_all_replies = True
        self.started = False
        self.is_done = False
        self.error: BaseException | None = None

    async def run(self) -> None:
        __tracebackhide__ = True
        self._calls.enter()
        self._json.enter()
        on_ambiguous_key.set(self._doubt_key)
        if self.output:
            self.output.hold()
        start = time.perf_counter()
        try:
            self._keep_original_structure()
            await count_pages(self.case.sample)
            await self.case.benchmark.body(*self.arguments[0], **self.arguments[1])
        except BaseException as error:  # SystemExit too, which would end the event loop
            self.error = _cause(error)
        self.seconds = time.perf_counter() - start
        if self.error and self._json.excuses(self.error):
            self.error = None
        # A failed call is the cause of whatever the body did next, even if the body caught it.
        if not isinstance(self.error, SetupError | RunStopped | asyncio.CancelledError):
            self.error = self._calls.failure or self.error
        if isinstance(self.error, SetupError):
            self._calls.shared.traffic.stop(str(self.error))
        await self._calls.close()
        self._media = await self._media_references()

    def _keep_original_structure(self) -> None:
        # A faulty cell is the sample's error only where it is used.
        with contextlib.suppress(SampleError):
            if isinstance(answer := self._answer, dict | list):
                self._original_structure = copy.deepcopy(answer)

    def _doubt_key(self, problem: str) -> None:
        self._calls.doubt(AMBIGUOUS_KEY, f"{self.case.sample.place}: {problem}")

    @property
    def was_stopped(self) -> bool:
        """Whether the run stopped before this body could end."""
        cancelled = isinstance(self.error, asyncio.CancelledError) and self._calls.shared.traffic.stopped
        return not self.is_done or cancelled or isinstance(self.error, RunStopped | SetupError)

    @property
    def has_evidence(self) -> bool:
        """Whether the body asked anything or scored a miss. After that, a skip no longer takes it out of the scores."""
        return bool(self._calls.transcript or self.score.sheet().misses)

    @property
    def outcome(self) -> str:
        """Of a body that returned, or that skipped with evidence."""
        sheet = self.score.sheet()
        if not sheet.graded or (sheet.has_empty_reference and not sheet.asserted):
            return "ungraded"
        if self._calls.json_problem:
            return "missed"
        if sheet.asserted:
            return "missed" if sheet.misses or self._said_nothing else "passed"
        return "missed" if self._unfinished or self._is_unscored else "passed"

    def record(self, outcome: str, message: str | None = None) -> Record:
        try:
            return self._with_content(self._bare_record(outcome, message))
        except Exception as error:  # anything may be in `details`, even an object whose str() fails
            problem = f"what the body gave its score cannot be stored: {type(error).__name__}: {error}"
            return self._bare_record("error", problem)

    @property
    def _unfinished(self) -> str | None:
        """Why the model's last reply was no answer. For a clip without speech, an empty one is an answer."""
        is_answer = self._calls.unfinished == "empty" and self.score.sheet().expects_no_words
        return None if is_answer else self._calls.unfinished

    @property
    def _said_nothing(self) -> bool:
        """Whether words were due and none came. None are for a clip without speech, and a refusal may be right."""
        is_empty = self._unfinished == "empty"
        if self._calls.unfinished in ("cut_off", "only_reasoning"):
            is_empty = not any(turn.get("finish") == "stop" for turn in self._calls.transcript)
        return is_empty and not self.score.sheet().has_empty_reference

    def _scores(self) -> dict[str, float]:
        sheet = self.score.sheet()
        return sheet.scores_without_credit() if self._said_nothing else sheet.values

    @property
    def _is_unscored(self) -> bool:
        sheet = self.score.sheet()
        has_none = "score" in self.arguments[1] and not (sheet.exports or sheet.values or sheet.measures)
        return bool(self._calls.transcript) and (has_none or (self.error is not None and not sheet.asserted))

    @property
    def _kind_of_miss(self) -> str:
        sheet = self.score.sheet()
        if self._unfinished:
            return self._unfinished
        if self._calls.json_problem:
            return "unreadable"
        if sheet.is_inexact:
            return "inexact"
        if self._is_unscored:
            return "unscored"
        if sheet.has_answer and sheet.answer is None:
            return "unreadable"
        return "wrong"

    @property
    def _answer(self) -> Any:
        """The row's answer, if that is one text, number, object or list."""
        if self._original_structure is not None:
            return self._original_structure
        columns = self.case.benchmark.answer
        cell = self.case.sample.get(columns[0]) if len(columns) == 1 else None
        if isinstance(cell, dict | list):
            return cell
        return class_name(cell) if isinstance(cell, str | int | float) else None

    async def _media_references(self) -> list[dict[str, Any]]:
        """The row's own media, and then any other that was sent."""
        own = release_media(self.case.sample)
        for media in own:
            if media.lacks_digest:
                await asyncio.to_thread(media.find_digest)
        return self._calls.media.beside(own)

    def _tallies(self) -> dict[str, int]:
        tallies = dict(self._calls.tallies)
        if self.score.sheet().has_empty_reference:
            tallies["empty_references"] = 1
        if self._calls.degrader.has_changed_any:
            tallies["degraded"] = 1
        return tallies

    def _bare_record(self, outcome: str, message: str | None) -> Record:
        sample, sheet, calls = self.case.sample, self.score.sheet(), self._calls
        return Record(
            self.case.benchmark.name,
            sample.split,
            self.case.mode,
            sample.id,
            sample.repeat,
            outcome,
            scores={} if outcome in ("error", "ungraded") else self._scores(),
            tags=sample.tags,
            message=message and redact(message),
            asserted=next(iter(sheet.asserted), None),
            media=self._media,
            usage={role: dict(counts) for role, counts in calls.usage.items()},
            failed_tries=list(calls.failed_tries),
            timing=calls.times.for_record(self.seconds),
            fingerprint=fingerprint(sample),
            asked=bool(calls.transcript),
            models=without_keys(list(calls.models)) if self.has_own_model else [],
            revisions=self.revisions,
            lower_is_better=[name for name, is_higher in sheet.directions.items() if not is_higher],
            higher_is_better=[name for name, is_higher in sheet.directions.items() if is_higher],
            scales=sheet.scales,
            tallies=self._tallies(),
            doubts={kind: redact(text) for kind, text in (calls.doubts | sheet.doubts).items()},
            cluster=without_keys(cluster_of(sample)),
            also_asserted=sheet.asserted[1:],
            cut_short=bool(self._unfinished or self.error or calls.json_problem) and outcome in ("passed", "missed"),
        )

    def _with_content(self, record: Record) -> Record:
        """Add all that users and models wrote, as plain JSON and without keys."""
        sheet = self.score.sheet()
        record.answer, record.expected, record.transcript = sheet.answer, sheet.expected, self._calls.transcript
        if record.outcome == "missed":
            record.miss = self._kind_of_miss
            reasons = [*sheet.misses, *filter(None, [record.message])]
            if self._calls.json_problem and not self._unfinished:
                reasons.insert(0, f"the reply {self._calls.json_problem}")
            record.message = redact(record.describe_miss(reasons))
        if record.counts and sheet.measures:
            record.measures = sheet.stored_measures(self._answer, _storable)
        # A gate counts a sample that has no score by its reference.
        has_no_score = record.outcome == "error" or (record.counts and not sheet.measures and record.miss)
        expected = sheet.expected
        if expected is None and has_no_score and record.miss != "wrong":
            expected = self._answer
        written = [sheet.answer, expected, sheet.warnings, sheet.details, sheet.exports]
        record.answer, record.expected, record.warnings, record.details, record.exports = _storable(written)
        record.transcript = [
            {name: value if name in ("role", "finish", "media") else _storable(value) for name, value in turn.items()}
            for turn in record.transcript
        ]
        if self.has_all_replies:
            record.exchange = exchange_of(record.transcript, self._calls.checks)
        kept = self._calls.media.kept
        record.media = [
            each | binary_file(kept[each["file"]]) if each.get("file") in kept else each for each in record.media
        ]
        record.files = {
            name: without_keys(content) if isinstance(content, str) else binary_file(_text_without_keys(content))
            for name, content in sheet.files.items()
        }
        return record


def _text_without_keys(content: bytes) -> bytes:
    try:
        return str(without_keys(content.decode())).encode()
    except UnicodeDecodeError:
        return content


def _storable(value: Any) -> Any:
    return without_keys(value if isinstance(value, str) else loads(dumps(value)), in_any_name=True)


def _cause(error: BaseException) -> BaseException:
    """Our own exception, out of the group in which a TaskGroup wraps it."""
    if isinstance(error, BaseExceptionGroup):
        causes = [_cause(each) for each in error.exceptions]
        for kind in (SetupError, RunStopped, SampleError):
            if ours := next((each for each in causes if isinstance(each, kind)), None):
                return ours
    return error
