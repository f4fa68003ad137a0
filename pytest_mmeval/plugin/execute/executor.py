"""Run-ahead. pytest sees ordinary items, each of which waits for its own body."""

import functools
import math
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

import pytest

from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.definition import finish_body
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.media.controls import chosen_control
from pytest_mmeval.models.calls.journal import JournalLine
from pytest_mmeval.models.calls.run import Calls
from pytest_mmeval.models.calls.traffic import Traffic
from pytest_mmeval.models.factory import ModelFactory
from pytest_mmeval.models.judge.judge import Judge
from pytest_mmeval.models.model import Model
from pytest_mmeval.plugin import private
from pytest_mmeval.plugin.case import Case
from pytest_mmeval.plugin.listener import HALT_GRACE, ExecutorSettings, RunListener
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.runs.formats import RepliesOfAnyFormat
from pytest_mmeval.text import count

from . import outcomes, output
from .direct import DirectReports
from .job import Job
from .lookahead import Lookahead
from .loop import BodyLoop
from .shortcuts import Shortcuts
from .warning_filters import SteadyFilters
from .wiring import IGNORED_FIXTURES, Origin, wiring_of

_POLL_SECONDS = 0.05


class Executor:
    """Runs benchmark bodies, many at once, while pytest goes through its items one by one.

    When an item's call phase begins, `_finish_body` starts that item's body unless it has started already. While it
    waits for that body, it asks `Lookahead` which later items need nothing that is not yet set up, builds their
    arguments itself, and queues them on the `BodyLoop`. By the time that pytest reaches those items their bodies are
    running or done, and each call phase only collects its `Job`'s result. `outcomes.settle` then puts the record on
    the item's report.

    After `stop`, no body starts. Items whose bodies got to their end are still reported, up to the first that did
    not; that one and all later items are passed over.

    `cases` holds the benchmarks' items and `current` the item whose turn it is. `factory` builds the models.
    """

    def __init__(self, session: pytest.Session, options: RunOptions, recorder: RunListener, show: ShowProgress) -> None:
        config, self._show = session.config, show
        self._session, self._options, self._recorder = session, options, recorder
        config.stash[IGNORED_FIXTURES] = options.ignored_fixtures
        self._traffic = Traffic(
            options.concurrency, options.request_timeout, options.retries, options.max_errors, self._halt
        )
        workers = (private.worker_input(config) or {}).get("workercount", 1)
        self._calls = Calls(self._traffic, recorder, offline=options.offline, workers=workers)
        self.factory = ModelFactory(
            self._calls,
            options.model,
            options.stt,
            options.judge,
            options.api,
            options.params,
            options.judge_params,
            options.stt_params,
            options.system,
            chosen_control(blind=options.blind, silence=options.silence),
            [options.model_folder, config.invocation_params.dir, config.rootpath],
            options.judge_api,
            options.stream,
            options.frames,
        )
        for name, rival in options.rivals.items():
            self.factory.add_rival(name, rival.spec, rival.folder)
        self.cases: Mapping[pytest.Item, Case] = {}
        self.current: pytest.Item | None = None
        # Under xdist: the indexes of the items in this worker's queue.
        self.queued: Callable[[int, int], list[int]] | None = None
        self._debugging = any(config.getoption(name, False) for name in ("usepdb", "trace"))
        self._lookahead = Lookahead(self._coming, options.reach, self._note_obstacle)
        self._shortcuts, self._direct_reports = Shortcuts(), DirectReports(config)
        self.warning_filters = SteadyFilters(lambda item: item in self.cases)
        self._jobs: dict[pytest.Item, Job] = {}
        self._loop: BodyLoop | None = None
        self._patch = pytest.MonkeyPatch()
        self._deadline = math.inf
        self._abandoned = False
        self._is_strict = options.strict_samples
        self._noted: set[str] = set()

    def begin(self, executor_settings: ExecutorSettings) -> None:
        traffic, calls = self._traffic, self._calls
        traffic.concurrency, traffic.max_errors = max(1, executor_settings.concurrency), executor_settings.max_errors
        calls.earlier = RepliesOfAnyFormat(without_exact_verdicts=executor_settings.without_exact_verdicts)
        self._is_strict = executor_settings.strict_samples
        if lost := calls.earlier.add(executor_settings.reused, shared=True) + calls.earlier.add(
            executor_settings.resumed, shared=False
        ):
            self._recorder.note(
                f"Not reused: {count(lost, 'earlier reply')} in which a key was hidden that is not set now."
            )

    def inherit(self, replies: list[JournalLine]) -> None:
        self._calls.earlier.add(replies, shared=False)

    def served_elsewhere(self, role: str) -> None:
        """Another worker got a reply, so a server that turns us away is busy and not broken."""
        self._traffic.served[role] += 1

    def stop(self, grace: float) -> None:
        """Start nothing more, and give the calls in flight this many seconds. Any thread may call this."""
        self._deadline = min(self._deadline, time.monotonic() + grace)
        self._traffic.stopped = True
        self._abandoned = self._abandoned or not grace

    def close(self) -> None:
        loop, self._loop = self._loop, None
        try:
            if loop:
                loop.close(self._deadline if self._deadline < math.inf else 0)
                self._recorder.count_started(loop.started)
        finally:
            self._patch.undo()
            self.warning_filters.release()

    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """As pytest's own loop. But while quick bodies rest, those that have ended are reported without any protocol.

        Its wrappers catch the warnings of running code, and none is running then.
        """
        if session.testsfailed or session.config.option.collectonly or not self._direct_reports.may_replace_loop:
            return None
        for position, item in enumerate(session.items, 1):
            nextitem = session.items[position] if position < len(session.items) else None
            is_resting = self._loop is not None and self._loop.is_resting and not self._traffic.stopped
            if not (is_resting and self._report_directly(item, nextitem)):
                session.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """Once the run has stopped, report the bodies that got to their end, and pass over all the rest."""
        self.current = item
        if self._traffic.stopped and not self._abandoned:
            job = self._jobs.get(item)
            if job is None or not job.started or self._wait(job).was_stopped:
                self._abandoned = True
        if self._abandoned and nextitem is None:
            self._end_fixtures(item)
        if self._abandoned or self._report_directly(item, nextitem):
            return True
        if item in self._jobs and isinstance(item, pytest.Function):
            self._shortcuts.set_location(item)
            self._shortcuts.set_arguments(item, self._jobs[item].arguments[1])
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        if item not in self.cases or not isinstance(item, pytest.Function):
            return (yield)
        token = finish_body.set(functools.partial(self._finish_body, item))
        try:
            return (yield)
        finally:
            finish_body.reset(token)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        self._jobs.pop(item, None)
        if nextitem is None and self._jobs:
            # The session is ending early, and with it the fixtures that these bodies use.
            self.close()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if item in self.cases and (call.when == "call" or not report.passed):
            if call.excinfo and isinstance(call.excinfo.value, SetupError):
                self._traffic.stop(str(call.excinfo.value))
            raised = call.excinfo.value if call.excinfo else None
            outcomes.settle(report, item, raised, self.job_for(item), strict=self._is_strict)
        return report

    def _report_directly(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """False if the item has to go through pytest's phases."""
        job = self._jobs.get(item)
        if job is None or not isinstance(item, pytest.Function) or not self._direct_reports.suit(item, nextitem, job):
            return False
        self._shortcuts.set_location(item)
        self._lookahead.arrive(item)
        self._wait(job, functools.partial(self._start_those_after, item))
        if job.output:
            job.output.release()
        self._direct_reports.send(item, job, strict=self._is_strict)
        del self._jobs[item]
        return True

    def _end_fixtures(self, last: pytest.Item) -> None:
        """As the last item's teardown would. pytest would do it after the verdict, which a failure must be part of."""
        self.close()
        call = pytest.CallInfo.from_call(
            lambda: private.tear_down_all(self._session), "teardown", (KeyboardInterrupt, pytest.exit.Exception)
        )
        if call.excinfo:
            last.ihook.pytest_runtest_logreport(report=pytest.TestReport.from_item_and_call(last, call))

    def _halt(self, reason: str) -> None:
        self.stop(HALT_GRACE)
        self._recorder.halt(reason)

    def job_for(self, item: pytest.Item) -> Job:
        if item not in self._jobs:
            takes_stt = isinstance(item, pytest.Function) and wiring_of(item).takes_stt
            self._jobs[item] = Job(self.cases[item], self._calls, takes_stt)
        return self._jobs[item]

    def _finish_body(self, item: pytest.Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        __tracebackhide__ = True
        job, loop = self.job_for(item), self._loop or self._start_loop()
        self._lookahead.arrive(item)
        runs_ahead = self._runs_ahead(item)
        if not job.arguments[1]:
            self._prepare(item, args, kwargs, hold_output=runs_ahead)
        loop.start_now(job)
        self._wait(job, functools.partial(self._start_those_after, item) if runs_ahead else None)
        if job.output:
            job.output.release()
        # Our own errors say all there is to say, and a traceback takes milliseconds to build.
        if job.error and not job.was_stopped and (self._debugging or not isinstance(job.error, SampleError)):
            raise job.error

    def _wait(self, job: Job, meanwhile: Callable[[], None] | None = None) -> Job:
        while True:
            if meanwhile and not self._traffic.stopped:
                meanwhile()
            while not self._calls.progress.empty():
                self._show(*self._calls.progress.get())
            if self._loop and not job.is_done:
                self._loop.wait_for(job, _POLL_SECONDS)
            if job.is_done or self._loop is None or time.monotonic() > self._deadline:
                return job
            if self._traffic.stopped and not job.started:
                return job

    def _start_loop(self) -> BodyLoop:
        # While some bodies wait on the judge or the transcriber, others can keep the model busy.
        endpoints = 1
        if any("judge" in getattr(item, "fixturenames", ()) for item in self.cases):
            endpoints += 1
        if self._options.stt:
            endpoints += 1
        self._loop = BodyLoop(
            self._calls,
            self._traffic.concurrency * endpoints,
            self._session.config.option.maxfail or 0,
            stops_early=self._options.stop_early,
        )
        output.route(self._patch)
        return self._loop

    def _runs_ahead(self, item: pytest.Function) -> bool:
        obstacle = "--pdb turns it off" if self._debugging else wiring_of(item).obstacle
        if self._options.distribution == "worksteal":
            obstacle = "--dist=worksteal turns it off"
        if obstacle:
            self._note_obstacle(item, obstacle)
        return obstacle is None

    def _note_obstacle(self, item: pytest.Function, obstacle: str) -> None:
        if item.originalname not in self._noted:
            self._noted.add(item.originalname)
            self._recorder.note(f"{item.originalname} runs one sample at a time, without run-ahead: {obstacle}.")

    def _start_those_after(self, current: pytest.Function) -> None:
        loop, jobs = self._loop, []
        if loop is None or (loop.takes_turns and self._jobs[current].is_done) or not (wanted := loop.wanted):
            return
        for item in self._lookahead.startable(current, wanted):
            if item in self.cases and isinstance(item, pytest.Function):
                try:
                    arguments = self._arguments(item, current)
                    # For a method, pytest has made each item an instance of its own.
                    args = () if item.instance is None else (item.instance,)
                    jobs.append(self._prepare(item, args, arguments, hold_output=True))
                except SetupError:
                    continue  # it comes up again in the item's own turn
        if jobs:
            loop.submit(jobs)

    def _arguments(self, item: pytest.Function, current: pytest.Function) -> dict[str, Any]:
        """What pytest will give an item whose wider-scoped fixtures are those of the current one."""
        arguments = {}
        for name, origin in wiring_of(item).origins.items():
            if origin is Origin.PARAMETER:
                arguments[name] = item.callspec.params[name]
            elif origin is Origin.USERS_FIXTURE:
                arguments[name] = current.funcargs[name]
            elif name == "score":
                arguments[name] = self.job_for(item).score
            else:
                arguments[name] = getattr(self._factory_of(name, self.cases[item]), name)
        return arguments

    def _factory_of(self, fixture: str, case: Case) -> ModelFactory:
        """A rival has a model of its own, and shares the judge and the recogniser."""
        return self.factory.for_model(case.rival) if fixture == "model" else self.factory

    def _prepare(
        self, item: pytest.Function, args: tuple[Any, ...], kwargs: dict[str, Any], *, hold_output: bool
    ) -> Job:
        job, wiring = self.job_for(item), wiring_of(item)
        for name, override in wiring.overrides.items():
            if name in kwargs:
                value, parameters = kwargs[name], job.case.identity_of(override)
                if "stt" in override.depends_on and wiring.takes_stt:
                    parameters += f" {self.factory.stt_label}"
                factory = self._factory_of(name, job.case)
                kwargs[name] = factory.adopt(name, value, override.label, parameters, wraps_ours=override.wraps_ours)
                if isinstance(value, str) and (revision := factory.revisions.get(value.strip())):
                    job.revisions[name] = {value.strip(): revision}
                if not isinstance(kwargs[name], Model | Judge):
                    job.has_all_replies = False
                    if name == "model" and job.case.variant.condition:
                        raise SetupError(
                            f"--degrade cannot come between the benchmark and {override.label}, which is an object "
                            "that would get the clean media. Have it return a function of `parts` instead."
                        )
        job.has_own_model = "model" in wiring.overrides
        job.arguments = args, kwargs
        job.output = output.HeldOutput() if hold_output else None
        return job

    def _coming(self, current: pytest.Item, start: int, stop: int) -> Sequence[pytest.Item]:
        items = self._session.items
        if self.queued:
            return [items[index] for index in self.queued(start, stop)]
        following = self._positions[current] + 1
        return items[following + start : following + stop]

    @functools.cached_property
    def _positions(self) -> dict[pytest.Item, int]:
        return {item: index for index, item in enumerate(self._session.items)}
