"""One run of a benchmark's body, and the record of how it went."""

import asyncio
import threading
import time
from collections.abc import Mapping
from typing import Any

from pytest_mmeval.data.sample import fingerprint, release_media
from pytest_mmeval.errors import RunStopped, SampleError, SetupError
from pytest_mmeval.models.calls import Calls
from pytest_mmeval.models.sample_calls import SampleCalls
from pytest_mmeval.plugin.case import Case
from pytest_mmeval.redaction import redact
from pytest_mmeval.results.record import Record
from pytest_mmeval.results.score import Score

from .output import HeldOutput


class Job:
    """One body's run for one item.

    The main thread fills in `arguments`, the event loop awaits `run` and then sets `done`, and the main thread reads
    the result. `run` never raises: what the body raised waits in `error` for the item's own turn. Scores gather in
    `score` and calls in a `SampleCalls`, and `record` makes the sample's record of the two.
    """

    def __init__(self, case: Case, calls: Calls) -> None:
        self.case = case
        self.score = Score(case.benchmark.metrics)
        self._calls = SampleCalls(case.sample, case.mode, calls)
        self._media: list[dict[str, Any]] = []
        self._seconds = 0.0
        self.arguments: tuple[tuple[Any, ...], Mapping[str, Any]] = ((), {})
        self.output: HeldOutput | None = None
        self.started = False
        self.done = threading.Event()
        self.error: BaseException | None = None

    async def run(self) -> None:
        __tracebackhide__ = True
        self._calls.enter()
        if self.output:
            self.output.hold()
        start = time.perf_counter()
        try:
            await self.case.benchmark.body(*self.arguments[0], **self.arguments[1])
        except BaseException as error:  # SystemExit too, which would end the event loop
            self.error = _cause(error)
            if isinstance(self.error, SetupError):
                self._calls.shared.traffic.stop(str(self.error))
        finally:
            self._seconds = time.perf_counter() - start
            self._media = release_media(self.case.sample)

    @property
    def was_stopped(self) -> bool:
        """Whether the run stopped before this body could end."""
        cancelled = isinstance(self.error, asyncio.CancelledError) and self._calls.shared.traffic.stopped
        return not self.done.is_set() or cancelled or isinstance(self.error, RunStopped | SetupError)

    @property
    def outcome(self) -> str:
        """Of a body that ran to its end."""
        sheet = self.score.sheet()
        if not sheet.graded:
            return "ungraded"
        return "missed" if sheet.misses or self._calls.unfinished else "passed"

    def record(self, outcome: str, message: str | None = None) -> Record:
        sample, sheet, calls = self.case.sample, self.score.sheet(), self._calls
        latency = {} if calls.latency is None else {"latency": round(calls.latency, 4)}
        record = Record(
            self.case.benchmark.name,
            sample.split,
            self.case.mode,
            sample.id,
            sample.repeat,
            outcome,
            scores={} if outcome in ("error", "ungraded") else sheet.values,
            answer=sheet.answer,
            expected=sheet.expected,
            tags=sample.tags,
            message=message and redact(message),
            asserted=next(iter(sheet.asserted), None),
            transcript=calls.transcript,
            media=self._media,
            usage={role: dict(counts) for role, counts in calls.usage.items()},
            timing={**latency, "total": round(self._seconds, 4)},
            warnings=sheet.warnings,
            details=sheet.details,
            files=sheet.files,
            exports=sheet.exports,
            fingerprint=fingerprint(sample),
        )
        if outcome == "missed":
            unreadable = sheet.has_answer and sheet.answer is None
            record.miss = calls.unfinished or ("unreadable" if unreadable else "wrong")
            record.message = redact(record.describe_miss(sheet.misses))
        return record


def _cause(error: BaseException) -> BaseException:
    """Our own exception, out of the group in which a TaskGroup wraps it."""
    if isinstance(error, BaseExceptionGroup):
        causes = [_cause(each) for each in error.exceptions]
        for kind in (SetupError, RunStopped, SampleError):
            if ours := next((each for each in causes if isinstance(each, kind)), None):
                return ours
    return error
