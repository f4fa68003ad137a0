"""The hooks of the process that records: reports in; gates, the summary and the exit code out."""

import asyncio
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, Literal

import msgspec
import pytest

from pytest_mmeval.doubts import kind_named
from pytest_mmeval.errors import SetupError
from pytest_mmeval.gates.verdict import has_too_many_errors, verdict
from pytest_mmeval.jsonio import loads
from pytest_mmeval.models.calls.journal import JournalLine, read_media
from pytest_mmeval.plugin import private
from pytest_mmeval.plugin.execute.outcomes import NOT_RUN, OUTCOME, PHASE, RECORD, UNREAD
from pytest_mmeval.plugin.last_failed import PassedGates
from pytest_mmeval.plugin.listener import ExecutorSettings
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.report.junit import GATE_NODE, VERDICT_PROPERTY
from pytest_mmeval.report.text.markdown import append_step_summary
from pytest_mmeval.report.text.terminal import summary_lines, verdict_lines
from pytest_mmeval.runs.catalog import Catalog
from pytest_mmeval.runs.header import Doubt, Header
from pytest_mmeval.runs.plan import Plan
from pytest_mmeval.runs.record import Record
from pytest_mmeval.runs.run import RUN_FILE, Run
from pytest_mmeval.runs.stored import read_header
from pytest_mmeval.text import count, listing, printable, short_path

from . import preflight
from .live_run import LiveRun
from .progress import RunProgress
from .provenance import describe_run, first_header, resume_command
from .resuming import find_run_to_resume, under_the_same_gates
from .unread import UnreadColumns

_NO_KEYWORDS: dict[str, Literal[1]] = {}
_STOPPED, _RERUN = "stopped", "rerun"
_STATUSES = {
    "missed": ("missed", "m", ("MISSED", {"yellow": True})),
    "ungraded": ("ungraded", "u", "UNGRADED"),
    "error": ("error", "E", "ERROR"),
    # No letter and no line from pytest: our summary says once why the run stopped.
    _STOPPED: ("", "", ""),
    NOT_RUN: ("", "", ""),
}


class Recorder:
    """Turns pytest's reports into a run folder, and the finished run back into reports, a summary and an exit code.

    There is one for a run: in the only process, or in xdist's controller. `begin` checks the gates against the plan and
    opens a `LiveRun`. Replies then arrive through the `RunListener` methods, and records on the items' reports.
    `finish` closes the run and reports each gate as one more test case, which is how a gate reaches JUnit and the
    exit code. Errors within `--max-errors` are taken out of pytest's count of failures.
    """

    def __init__(self, session: pytest.Session, options: RunOptions, stop: Callable[[float], None]) -> None:
        self._session, self._config, self._options, self._stop = session, session.config, options, stop
        self._live: LiveRun | None = None
        self._closed: LiveRun | None = None
        self._run: Run | None = None
        self._uncollected: list[str] = []
        self._plan = Plan()
        self._error_reports = self._hidden_failures = 0
        self._closing_lines: list[str] = []
        self._audio_folders: list[Path] = []
        self._unread = UnreadColumns()
        if not options.dry:
            preflight.check_out_is_free(options)

    def begin(self, plan: Plan) -> ExecutorSettings | None:
        """None if there is nothing to record. Raises SetupError, before any call."""
        config, options = self._config, self._options
        if (
            self._session.testsfailed
            and not config.option.continue_on_collection_errors
            and not private.is_controller(config)
        ):
            return None
        self._plan, catalog = plan, Catalog(config.rootpath)
        will_run = bool(plan.results) and not options.dry
        spec = describe_run(options, plan)
        earlier = find_run_to_resume(catalog, options, plan, spec) if will_run and options.resume else None
        if earlier:
            options = self._options = under_the_same_gates(options, earlier.header, config.invocation_params.dir)
        if plan.results:
            preflight.check_ini_keys(config)
        preflight.check_gates(config, options, plan)
        if not will_run:
            return None
        folder = earlier.folder if earlier else options.out or catalog.new_folder()
        header = first_header(config, options, plan, spec)
        reused = catalog.find(options.reuse.text, options.reuse.folder) if options.reuse else None
        executor_settings = preflight.executor_settings(options, plan, folder if earlier else None, reused, header)
        self._audio_folders = [folder, reused] if reused else [folder]
        regression = preflight.find_regression(config, options, plan, folder, earlier)
        if regression and header["against"]:
            header["against"]["source"] = str(regression.baseline.folder)
        if earlier:
            header["doubts"] = _lasting_doubts(earlier.header)
        if earlier and spec.model_code and "model_code" in earlier.spec.unknown:
            header["notes"].append("The resumed run did not keep its agent's code, so a change to that is not seen.")
        inherited = _lasting_doubts(read_header(reused / RUN_FILE)) if reused else []
        run = Run(folder, header, plan.results, [])
        self._live = LiveRun(run, plan, options, regression, executor_settings.resumed, self._stop, inherited)
        self._passed = PassedGates(config, options, plan, spec, regression)
        self._progress = RunProgress(config, plan)
        catalog.remember(folder)
        return executor_settings

    def add_reply(self, line: JournalLine, reused: bool) -> None:
        if live := self._live:
            live.add_reply(line, reused)

    def stored_audio(self, file: str) -> bytes | None:
        return read_media(self._audio_folders, file)

    async def earlier_audio(self, file: str) -> bytes | None:
        return await asyncio.to_thread(self.stored_audio, file)

    def doubt(self, kind: str, text: str) -> None:
        if live := self._live:
            live.doubt(kind, text)

    def note(self, text: str) -> None:
        if live := self._live:
            live.note(text)

    def halt(self, reason: str) -> None:
        if live := self._live:
            live.halt(reason)

    def count_started(self, bodies: int) -> None:
        if live := self._live:
            live.count_started(bodies)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected.append(report.nodeid or "collection")

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        if self._live and crashitem in self._live.waiting:
            self._live.add_crash(crashitem, str(report.longrepr))

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        live = self._live
        if live is None:
            return
        if line := vars(report).pop(RECORD, None):
            record = msgspec.convert(loads(line), Record)
            self._unread.add(record, vars(report).pop(UNREAD, {}))
            # pytest-rerunfailures gives the outcome "rerun" to a try that another will follow.
            is_final = record.outcome != "error" or report.outcome != _RERUN
            if is_final and (kept := live.add(record)):
                if record.outcome == "error" and report.failed:
                    self._error_reports += 1
                if report.outcome == _RERUN:
                    # The failure stands in the run, though pytest counts only the last try.
                    self._hidden_failures += 1
                self._progress.add(kept)
        elif report.skipped and getattr(report, OUTCOME, None) != NOT_RUN:
            live.skip(report.nodeid)
        elif report.failed and (report.when == "teardown" or report.nodeid not in live.planned):
            live.add_other_failure(report.nodeid)
        if report.nodeid in live.planned and (report.passed or getattr(report, OUTCOME, None) == "missed"):
            # pytest keeps every report to the end. Keywords are most of its memory, and no hook needs them any more.
            report.keywords = _NO_KEYWORDS
        if self._session.shouldfail:
            self._stop(0)

    def pytest_runtest_logstart(self) -> None:
        """Counts the gates into pytest's percentage. xdist resets the count whenever a worker has collected."""
        gates = 0 if self._options.shard else self._options.gate_count
        total = len(self._plan.items) + len(self._plan.other_tests) + gates
        if self._live and self._session.testscollected != total:
            self._session.testscollected = total
            private.tell_sugar(self._config, total)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if live := self._live:
            live.stop_if_settled(nodeid)
            self._progress.show_if_due(len(live.planned) - len(live.waiting))

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Any:
        outcome = getattr(report, OUTCOME, "")
        return None if (outcome == "missed" and report.failed) or report.outcome == _RERUN else _STATUSES.get(outcome)

    def finish(self) -> None:
        live, self._live = self._live, None
        if live is None:
            return
        for nodeid in dict.fromkeys(self._uncollected):
            live.add_other_failure(nodeid)
        if not live.waiting and (problem := self._unread.problem()):
            live.reject(problem)
        live.forget_outputs(self._config.rootpath)
        self._closed = live
        run = self._run = live.close(self._passed.before)
        self._passed.remember(run.gates)
        self._session.testsfailed += self._hidden_failures
        if not has_too_many_errors(run.header):
            self._session.testsfailed -= self._error_reports
        if not run.complete:
            reason = run.header["stopped"] or "the run was cut short"
            self._report("mmeval::run", "setup", "failed", reason, **{OUTCOME: _STOPPED})
        for gate in run.gates:
            outcome: Any = {True: "passed", False: "failed", None: "skipped"}[gate["passed"]]
            self._report(GATE_NODE.format(gate["name"]), "call", outcome, gate["message"])

    def _publish_all(self, run: Run) -> None:
        self._publish("$GITHUB_STEP_SUMMARY", lambda: append_step_summary(run))
        if page := self._options.html_report:
            self._publish("the report", lambda: self._write_page(run, page))
        if not run.complete and self._closed and not self._closed.is_rejected:
            self._closing_lines.append(f"to resume: {resume_command(self._config, run.folder)}")

    def _write_page(self, run: Run, page: Path) -> None:
        from pytest_mmeval.report.html.writer import write_report

        media = write_report([Run.read(run.folder, compact=True)], page)
        beside = f", with its media in {short_path(media)}" if media else ""
        self._closing_lines.append(f"report: {short_path(page)}{beside}")

    def _publish(self, what: str, write: Callable[[], None]) -> None:
        try:
            write()
        except (OSError, SetupError) as error:
            self._closing_lines.append(f"NOTE: cannot write {what}: {error}")

    def _report(
        self,
        nodeid: str,
        when: Literal["setup", "call"],
        outcome: Literal["passed", "failed", "skipped"],
        message: str,
        **extra: Any,
    ) -> None:
        """Report something that is no item as a test case, so that JUnit and the exit code have it."""
        nodeid, message = printable(nodeid), printable(message)
        location = ("mmeval", None, nodeid.partition("::")[2])
        longrepr = {"passed": None, "failed": message, "skipped": ("mmeval", 0, message)}[outcome]
        hook, properties = self._config.hook, [("mmeval.finding", message)]
        hook.pytest_runtest_logstart(nodeid=nodeid, location=location)
        for report in (
            pytest.TestReport(nodeid, location, {}, outcome, longrepr, when, **extra),
            pytest.TestReport(nodeid, location, {}, "passed", None, "teardown", user_properties=properties),
        ):
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.finish()
        run, live = self._run, self._closed
        if run is None or live is None:
            return
        # Having no tests is no failure here: with more shards than samples, some shards are empty.
        has_failed = session.exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        if has_failed and not verdict(run.header).exit_code:
            # Something else failed the build, such as pytest-cov's --cov-fail-under. The verdict must not say PASSED.
            cause = "a test file that was not collected, an interruption, or another plugin's check"
            live.add_late_failure(run, cause)
            self._report("mmeval::run", "setup", "failed", cause, **{OUTCOME: _STOPPED})
        found = verdict(run.header)
        # pytest's own code stays where it says more: a failure that ended the run under -x, or a fault of its own.
        ended_by_failure = session.exitstatus == pytest.ExitCode.TESTS_FAILED and session.shouldfail
        if (
            not (ended_by_failure and not run.header["stopped"])
            and session.exitstatus != pytest.ExitCode.INTERNAL_ERROR
        ):
            session.exitstatus = found.exit_code
        private.add_junit_property(self._config, VERDICT_PROPERTY, found.word)
        self._publish_all(run)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        """After pytest's own list of failures, so that the verdict is the last thing to be read."""
        for report in terminalreporter.stats.get("error", ()):
            # JUnit writes <error> only for the setup phase, so we gave our errors that phase. JUnit has them now.
            # Put the real phase back, or pytest would print "ERROR at setup of".
            report.when = getattr(report, PHASE, report.when)
        yield
        if self._run:
            terminalreporter.write_sep("=", "mmeval")
            for text, style in (
                *summary_lines(self._run, in_full=self._config.get_verbosity() > 0),
                *((printable(line), "") for line in self._closing_lines),
                *verdict_lines(self._run),
            ):
                terminalreporter.write_line(text, **({style: True} if style else {}))
        elif not self._options.dry and (line := self._why_nothing_ran()):
            terminalreporter.write_line(f"mmeval: {line}", yellow=True)

    def _why_nothing_ran(self) -> str | None:
        gates = self._options.gate_count
        unjudged = f" Skipped with them: {count(gates, 'gate')}." if gates else ""
        if self._plan.idle:
            advice = "Pass --model=SPEC, or --model=oracle for a self-check."
            return f"skipped {listing(self._plan.idle)}. {advice}{unjudged}"
        if self._plan.suites and gates and not self._plan.results:
            return f"no benchmark sample is selected.{unjudged}"
        if self._config.getoption("mmeval_model") and self._plan.other_tests and not self._plan.suites:
            return "--model was given, but no benchmark was collected. For a bundled one, add --suite=mmau."
        return None


def _lasting_doubts(header: Header) -> list[Doubt]:
    """The doubts that must be carried over with a run's replies, since replaying those would not raise them again."""
    return [doubt for doubt in header["doubts"] if kind_named(doubt["kind"]).stops_run]
