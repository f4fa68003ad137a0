"""A run in progress."""

import sys
import threading
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, cast

from pytest_mmeval.doubts import kind_named
from pytest_mmeval.gates.early import EarlyStop
from pytest_mmeval.gates.evidence import Decided
from pytest_mmeval.gates.regression import Regression
from pytest_mmeval.gates.verdict import decide_gates
from pytest_mmeval.metrics.measures import Measure
from pytest_mmeval.models.calls.journal import JournalLine
from pytest_mmeval.plugin.collect.sources import without_outputs
from pytest_mmeval.plugin.listener import HALT_GRACE
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.redaction import redact
from pytest_mmeval.runs.compact import Compactor
from pytest_mmeval.runs.cost import Meter
from pytest_mmeval.runs.folder import RunFolder
from pytest_mmeval.runs.header import Doubt
from pytest_mmeval.runs.plan import Plan, PlannedItem
from pytest_mmeval.runs.record import Record, ResultKey
from pytest_mmeval.runs.run import Run


class LiveRun:
    """Writes each reply and record to the run folder as it comes, and knows which planned items are still `waiting`.

    It ends the run through `stop`, which takes the seconds that calls in flight may still have: at `--max-cost`, when
    the disk is full, or once `--stop-early` has settled every gate. Replies may arrive on any thread.
    """

    def __init__(
        self,
        run: Run,
        plan: Plan,
        options: RunOptions,
        regression: Regression | None,
        resumed: list[JournalLine],
        stop: Callable[[float], None],
        inherited: Sequence[Doubt],
    ) -> None:
        """`inherited` are the doubts of earlier runs, which hold for this one once it takes a reply of theirs."""
        self._first, self._header, self._plan, self._options = run, run.header, plan, options
        self._regression, self._stop, self._inherited = regression, stop, inherited
        self._folder = RunFolder(run, resuming=options.resume)
        self._meter = Meter(options.prices, resumed)
        self._lock = threading.RLock()
        self._records: list[Record] = []
        self._compactor = Compactor()
        self._early = EarlyStop(run.spec, plan, options.gates, regression) if options.stop_early else None
        self._settled = self._closed = self._write_failed = self.is_rejected = False
        self._decisions: dict[tuple[str, ResultKey], bool] = {}
        self._start = time.monotonic()
        self._started = 0
        self.planned: dict[str, PlannedItem] = {item.nodeid: item for item in plan.items}
        self.waiting = set(self.planned)
        self._scored: set[str] = set()
        self._other_tests = set(plan.other_tests)

    def add_reply(self, line: JournalLine, reused: bool) -> None:
        with self._lock:
            if self._closed:
                return
            if not (reused and self._meter.has(line)):
                self._meter.add(line, reused)
                self._write(self._folder.add_reply, line)
            self._check_cost()
        if reused and line["role"] == "model":
            for doubt in self._inherited:
                self.doubt(doubt["kind"], doubt["message"])

    def halt(self, reason: str, grace: float = HALT_GRACE) -> None:
        with self._lock:
            self._header["stopped"] = self._header["stopped"] or redact(reason)
        self._stop(grace)

    def doubt(self, kind: str, text: str) -> None:
        """Records a doubt against every result of the run, since one server answers for them all."""
        with self._lock:
            if self._closed or any(each["kind"] == kind for each in self._header["doubts"]):
                return
            results = [list(result.key) for result in self._plan.results]
            self._header["doubts"].append(Doubt(kind=kind, message=redact(text), results=results))
            # Write it at once, so that it is not lost if the process is killed.
            self._write(self._folder.write_header, self._first)
        if kind_named(kind).stops_run and kind not in self._header["accepted"]:
            self.reject(f"Stopped for the doubt {kind}, as further calls would be wasted.")

    def reject(self, reason: str) -> None:
        """Stops the run, and leaves it incomplete even if every sample has its record."""
        self.is_rejected = True
        self.halt(reason)

    def note(self, text: str) -> None:
        if (text := redact(text)) not in self._header["notes"]:
            self._header["notes"].append(text)

    def count_started(self, bodies: int) -> None:
        self._started += bodies

    def add(self, record: Record) -> Record | None:
        """Returns the record as it is kept in memory, or None if an earlier one stands.

        A rerun never replaces a score, as that would keep the best of several tries.
        """
        if record.nodeid in self._scored:
            self.note("Some samples were rerun. A rerun replaces an error, but a score or a failure stands.")
            return None
        planned = self.planned[record.nodeid]
        if record.outcome != "error":
            self._scored.add(planned.nodeid)
        record.position = planned.position
        result = self._plan.results[planned.result]
        result.model_revisions |= record.revisions.get("model", {})
        result.judge_revisions |= record.revisions.get("judge", {})
        self.waiting.discard(record.nodeid)
        self._write(self._folder.add_record, record)
        kept = self._compactor.compact(record, **_for_summary(record, planned))
        self._records.append(kept)
        if self._early:
            self._early.add(record)
        return kept

    def add_crash(self, nodeid: str, message: str) -> None:
        """The item that a worker was at when it died. Any body that it was running may be the cause."""
        item, message = self.planned[nodeid], redact(message)
        key = self._plan.results[item.result].key
        self.add(Record(*key, item.id, item.repeat, "error", tags=item.tags, message=message, nodeid=nodeid))
        self._header["stopped"] = self._header["stopped"] or message
        self.waiting.add(nodeid)

    def add_other_failure(self, nodeid: str) -> None:
        self._header["other_failures"].append(nodeid)

    def skip(self, nodeid: str) -> None:
        if nodeid in self.waiting:
            self.waiting.remove(nodeid)
            self._header["skipped"] += 1
            item = self.planned[nodeid]
            self._plan.results[item.result].skipped[item.id] = item.tags
            if self._early:
                self._early.off = self._early.off or "a sample was skipped, so the size of the full set is unknown"

    def stop_if_settled(self, finished_test: str) -> None:
        self._other_tests.discard(finished_test)
        may_stop = self._early and self.waiting and not self._other_tests and not self._header["stopped"]
        if may_stop and self._early and self._early.is_settled and not self._settled:
            self._settled, self._decisions = True, self._early.decisions()
            self._stop(0)

    def forget_outputs(self, root: Path) -> None:
        """Takes the files that the run itself wrote to, such as a log, out of what identifies its scorer and agent."""
        for result in self._plan.results:
            result.files = without_outputs(result.files, root)
        cast(dict[str, Any], self._header)["model_files"] = without_outputs(self._plan.model_files, root)

    def close(self, passed_before: Collection[str]) -> Run:
        """Judge the gates and finish the folder. `passed_before` names those that passed in the run before."""
        with self._lock:
            self._closed = True
        header, early = self._header, self._settled and bool(self.waiting)
        if self._early and self._early.off and not self._settled:
            self.note(f"--stop-early is off: {self._early.off}.")
        if early:
            header["settled_early"] = {"saved": len(self.planned) - self._started}
        if not (self.waiting or self._write_failed or self.is_rejected):
            header["stopped"] = None
        header["complete"] = (early or not self.waiting) and not header["stopped"]
        header["seconds"] = round(time.monotonic() - self._start, 3)
        header["usage"], header["cost"] = self._meter.totals, self._meter.to_json()
        run = Run(self._folder.path, header, self._plan.results, self._records)
        header["doubts"] = run.doubts
        decided = Decided(self._decisions if early else {}, passed_before)
        self._decide_gates(run, decided)
        self._write(self._folder.finish, run)
        if self._write_failed:
            header["complete"] = False
            self._decide_gates(run, decided)
        return run

    def add_late_failure(self, run: Run, what: str) -> None:
        """Adds a failure to the run that `close` has already finished."""
        self.add_other_failure(what)
        self._write(self._folder.write_header, run)

    def _decide_gates(self, run: Run, decided: Decided) -> None:
        if not self._options.shard:
            run.header["gates"] = decide_gates(run, self._options.gates, self._regression, decided)

    def _check_cost(self) -> None:
        most = self._options.max_cost
        if most is None or self._header["stopped"]:
            return
        if role := min(self._meter.uncounted - {"control"}, default=None):
            self.halt(
                f"--max-cost cannot be kept to: the {role} reports no token counts or other usage that has a price.",
                self._options.request_timeout,
            )
        elif self._meter.spent >= most and self._meter.spent:
            self.halt(f"--max-cost={most:g} is reached.", self._options.request_timeout)

    def _write(self, write: Callable[[Any], None], content: Any) -> None:
        try:
            write(content)
        except OSError as error:
            self._write_failed = True
            self.halt(f"cannot write to {self._folder.path}: {error.strerror}. Make room, then resume.", 0)


def _for_summary(record: Record, planned: PlannedItem) -> dict[str, Any]:
    """The fields that shrink to what the summary needs once a record is on disk, since all records stay in memory."""
    needs_stand_in = record.outcome == "error" or record.cut_short or record.is_blank
    return {
        "id": planned.id,
        "nodeid": planned.nodeid,
        "tags": planned.tags,
        "answer": None,
        "expected": record.expected if needs_stand_in else None,
        "message": record.message if record.outcome == "error" else None,
        "transcript": record.transcript if needs_stand_in and record.outcome != "ungraded" else [],
        "media": [{"digest": digest} for digest in record.media_digests],
        "failed_tries": [],
        "details": {},
        "files": {},
        "measures": {key: _without_alignment(each) for key, each in record.measures.items()},
    }


def _without_alignment(measure: Measure) -> Measure:
    slim: Measure = {**measure, "rules": sys.intern(measure["rules"])}
    slim.pop("alignment", None)
    return slim
