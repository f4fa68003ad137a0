"""Maps the five outcomes onto pytest's reports."""

import pytest

from pytest_mmeval.data.sample import unread_columns
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.plugin.secrets import hide_in_report
from pytest_mmeval.redaction import redact
from pytest_mmeval.report.junit import properties
from pytest_mmeval.runs.record import Record
from pytest_mmeval.text import printable

from .job import Job

# Attributes on a report, which xdist carries to the controller.
RECORD, OUTCOME, PHASE, UNREAD = "mmeval_record", "mmeval_outcome", "mmeval_phase", "mmeval_unread"
NOT_RUN = "not run"


def settle(
    report: pytest.TestReport, item: pytest.Item, raised: BaseException | None, job: Job, *, strict: bool
) -> None:
    """Put an item's record on the report that ends it, and make the report say the same."""
    hide_in_report(report, redact)
    if report.when == "teardown":
        return
    if isinstance(raised, SetupError) or (raised is None and job.was_stopped):
        _skip(report, item, "not run: the run stopped")
        setattr(report, OUTCOME, NOT_RUN)
        return
    if not isinstance(raised, pytest.skip.Exception | pytest.xfail.Exception):
        record = _record(job, raised, in_setup=report.when == "setup")
    # A fixture's skip cannot be due to the reply, even if the body has run ahead of that fixture.
    elif job.has_evidence and report.when != "setup":
        record = job.record(job.outcome, f"{type(raised).__name__}: {raised}")
    else:
        return
    if record.outcome == "error":
        # Only a report of the setup phase becomes a JUnit <error>.
        setattr(report, PHASE, report.when)
        report.when, report.outcome = "setup", "failed"
        vars(report).pop("wasxfail", None)
        if raised is None or isinstance(raised, SampleError):
            report.longrepr = printable(record.message or "")
    elif record.outcome == "missed":
        vars(report).pop("wasxfail", None)
        if strict and not job.case.is_aside:
            report.outcome, report.longrepr = "failed", f"missed: {record.message}"
        else:
            _skip(report, item, f"missed: {record.message}")
    elif record.outcome == "failed" and job.case.is_aside:
        _skip(report, item, f"failed for {job.case.mode}, which fails no build: {record.message}")
    record.nodeid = item.nodeid
    item.user_properties.extend((printable(name), value) for name, value in properties(record))
    setattr(report, RECORD, dumps(record).decode())
    setattr(report, OUTCOME, record.outcome)
    if unread := unread_columns(job.case.sample):
        setattr(report, UNREAD, unread)


def _record(job: Job, raised: BaseException | None, *, in_setup: bool) -> Record:
    error = raised or job.error
    if error is None:
        return job.record(job.outcome)
    # pytest-timeout fails an item whose body is still waiting, which says nothing about the model's answer.
    failed = not in_setup and job.is_done and isinstance(error, AssertionError | pytest.fail.Exception)
    message = str(error) if isinstance(error, SampleError) else f"{type(error).__name__}: {error}"
    return job.record("failed" if failed else "error", message)


def _skip(report: pytest.TestReport, item: pytest.Item, reason: str) -> None:
    path, line, _ = item.location
    report.outcome, report.longrepr = "skipped", (path, (line or 0) + 1, reason)
