"""One sample's calls. All samples share the models, which find the running one through a context variable."""

import asyncio
import contextlib
import itertools
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from pytest_mmeval.answers.wrappers import without_thinking
from pytest_mmeval.data.sample import Sample, absent_media, variant_of
from pytest_mmeval.doubts import HELD_TIMES, MISSING_MEDIA, DoubtKind, kind_named
from pytest_mmeval.errors import RunStopped, SampleError, SetupError
from pytest_mmeval.models.parts import Part
from pytest_mmeval.models.reply import Reply, ToolCall
from pytest_mmeval.models.timing.times import SampleTimes
from pytest_mmeval.models.timing.wrapped import WrappedCalls

from .faults import is_free
from .journal import CallResult, FailedTry, JournalLine, RequestId
from .run import Calls
from .sent_media import SentMedia

_current: ContextVar["SampleCalls"] = ContextVar("sample_calls")
_enclosing: ContextVar[tuple[list[BaseException], ...]] = ContextVar("enclosing_failures", default=())
_making: ContextVar[RequestId | None] = ContextVar("call_being_made", default=None)
_request: ContextVar[int] = ContextVar("request_number", default=0)
_wrapping: ContextVar[WrappedCalls | None] = ContextVar("wrapped_calls", default=None)


class SampleCalls:
    """Makes a sample's calls, and keeps what its record says of them: the transcript, the usage and the latency."""

    def __init__(self, sample: Sample, mode: str, shared: Calls) -> None:
        self.sample, self.shared = sample, shared
        self.benchmark = variant_of(sample).dataset.benchmark
        self.scope = f"{self.benchmark.name}/{sample.split}/{mode}/{sample.id}"
        self.transcript: list[dict[str, Any]] = []
        self.usage: dict[str, Counter[str]] = {}
        # The role and the fault of each try that gave no reply.
        self.failed_tries: list[dict[str, Any]] = []
        # How many questions each answer file has had.
        self.questions_to: Counter[object] = Counter()
        self.times = SampleTimes()
        # The `finish` of the model's last reply, if that was no answer.
        self.unfinished: str | None = None
        self.has_missed = False
        # Whether the body has the `stt` fixture. --stt is then its instrument, and no part of what is evaluated.
        self.takes_stt = False
        # What the calls raised, whether or not the body caught it.
        self.failures: list[BaseException] = []
        # The names of the models that were asked.
        self.models: dict[str, None] = {}
        self.media = SentMedia(sample)
        # Of blank_replies, row_transcripts and reused_replies.
        self.tallies: Counter[str] = Counter()
        # What is known against this sample's evidence, by the kind's name.
        self.doubts: dict[str, str] = {}
        # The digests of the requests to a judge or to the `stt` fixture, on whose answers a score may rest.
        self.checks: list[str] = []
        self._times_asked: Counter[str] = Counter()
        self._request_numbers = itertools.count()

    @property
    def failure(self) -> BaseException | None:
        """Of the failures, the one that says most: the run's end, or else the first."""
        ends_run = (each for each in self.failures if isinstance(each, SetupError | RunStopped))
        return next(itertools.chain(ends_run, self.failures), None)

    def enter(self) -> None:
        _current.set(self)

    async def make(
        self,
        role: str,
        request: Any,
        perform: Callable[[], Awaitable[CallResult]],
        *,
        usable: Callable[[Any], bool] | None = None,
        local: bool = False,
        still_holds: Callable[[Any], bool] | None = None,
        reports_tries: bool = False,
        checks: str | None = None,
    ) -> CallResult:
        """Answer `request`, which holds all that could change the reply, from the journal or by `perform`.

        A reply that is not `usable` is counted but never reused. A `local` call may be made under --offline.
        An earlier reply serves only if it `still_holds`. If `perform` raises, that is one failed try, unless it
        `reports_tries` itself. A control request `checks` the server of another role.
        """

        async def perform_and_count() -> CallResult:
            token = _making.set(identity)
            try:
                return await perform()
            except Exception as fault:
                # What a local function spends, it spends through calls of its own.
                if not reports_tries and not local:
                    self.add_failed_try(FailedTry(fault, {}, is_free(fault)))
                raise
            finally:
                # A body that is given up at the run's end may be closed in another context.
                with contextlib.suppress(ValueError):
                    _making.reset(token)

        identity = RequestId(role, request, self.scope, self.sample.repeat, checks=checks)
        if role == "judge" or (role == "stt" and self.takes_stt):
            self.checks.append(identity.digest)
        identity.number = self._times_asked[identity.digest]
        self._times_asked[identity.digest] += 1
        for earlier in self.shared.earlier.take_vain_tries(identity):
            self._count(earlier)
        line, result = await self.shared.make(identity, perform_and_count, usable, local, still_holds)
        if not line["usable"]:
            self._times_asked[identity.digest] -= 1
        self._count(line)
        for kind, text in result.doubts.items():
            self.doubt(kind_named(kind), text)
        # A recogniser that stands before the model is part of what is evaluated, so its time counts too.
        if role == "model" or (role == "stt" and not self.takes_stt):
            self.times.add_latency(result.times.seconds)
            if result.times.hold:
                self.doubt(HELD_TIMES, result.times.hold)
            if line.get("reused"):
                self.tallies["reused_replies"] += 1
        if "audio" in line:
            self.media.journalled.add(line["audio"])
        return result

    @property
    def calling(self) -> str | None:
        """The role of the call that this task is making."""
        request = _making.get()
        return request.role if request else None

    def add_failed_try(self, failed: FailedTry) -> None:
        """One of the call that this task is making."""
        request = _making.get()
        assert request
        self._count(self.shared.add_failure(request, failed))

    def _count(self, line: JournalLine) -> None:
        used = self.usage.setdefault(line["role"], Counter())
        used.update(line["tokens"], calls=1)
        if "fault" in line:
            used["failed"] += 1
            self.failed_tries.append({"role": line["role"], "fault": line["fault"]})

    def note_reply(self, reply: Reply, *, may_be_empty: bool) -> None:
        """One that the model gave."""
        self.unfinished = None if reply.finished else reply.finish
        self.has_missed = self.has_missed or not reply.finished
        if wrapped := _wrapping.get():
            # The body gets the wrapping function's reply and not this one, so the waits are noted with that.
            wrapped.add(reply.times)
        elif reply.times and reply.times.firsts:
            self.times.add_waits(reply.times)
        elif not (reply.audio or may_be_empty or without_thinking(reply.text).strip()):
            self.times.add_endless_wait()

    def note_empty_reply(self) -> None:
        """The sample is a miss. The reply stays finished, so that a body's count of unreadable replies has it."""
        self.unfinished, self.has_missed = "empty", True

    def note(self, text: str) -> None:
        self.shared.listener.note(text)

    def doubt(self, kind: DoubtKind, text: str) -> None:
        self.doubts.setdefault(kind.name, text)

    @contextlib.contextmanager
    def one_request(self) -> Iterator[None]:
        """Around a question to the model. Its turns share a number, as other questions' turns may come between them."""
        __tracebackhide__ = True
        token = _request.set(next(self._request_numbers))
        try:
            yield
        finally:
            _request.reset(token)

    def log(self, role: str, text: str, **details: Any) -> dict[str, Any]:
        details["request"] = _request.get()
        self.transcript.append({"role": role, "text": text, **{k: v for k, v in details.items() if v}})
        return self.transcript[-1]

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Around a call: if it fails, the sample is an error even if the body goes on to score it."""
        __tracebackhide__ = True
        try:
            with wrapped.waiting() if (wrapped := _wrapping.get()) else contextlib.nullcontext():
                yield
        except (Exception, RunStopped) as failure:
            self._note_failure(failure)
            raise
        except (asyncio.CancelledError, GeneratorExit):
            raise  # the body's own choice, or the run's end
        except BaseException as failure:  # such as an agent's sys.exit or pytest.skip
            self._note_failure(SampleError(f"{type(failure).__name__}: {failure}"))
            raise

    @contextlib.contextmanager
    def sending(self) -> Iterator[Callable[[dict[str, Any], Sequence[Part]], None]]:
        """Around a call: takes turns with their parts, and lists their media afterwards, when it has been read."""
        __tracebackhide__ = True
        turns: list[tuple[dict[str, Any], Sequence[Part]]] = []
        try:
            yield lambda turn, parts: turns.append((turn, parts))
        finally:
            for turn, parts in turns:
                self.media.place(turn, parts)

    def doubt_absent_media(self, role: str, parts: Sequence[Part]) -> None:
        """An empty `sample.images` unpacks to nothing, so no call fails for it."""
        for kind in absent_media(self.sample):
            if not any(not isinstance(part, str) and part.kind == kind for part in parts):
                self.doubt(MISSING_MEDIA, f"Some rows have no {kind}, and the {role} was asked about them without any.")

    def _note_failure(self, failure: BaseException) -> None:
        for failures in (self.failures, *_enclosing.get()):
            failures.append(failure)

    def log_tool_call(self, use: ToolCall) -> ToolCall:
        self.log("tool", use.result, name=use.name, arguments=use.arguments, refused=not use.ok)
        return use

    def log_late_tool_call(self, name: str, arguments: Any) -> ToolCall:
        return self.log_tool_call(ToolCall(name, arguments, "Not run: out of turns.", ok=False))


def sample_calls() -> SampleCalls:
    """Those of the sample whose body is running."""
    try:
        return _current.get()
    except LookupError:
        raise SetupError("models can be asked only from the body of a @benchmark test") from None


@contextlib.contextmanager
def noting_failures(failures: list[BaseException]) -> Iterator[None]:
    """Around an agent or a tool. If it hides the failure of a call of its own, its answer must not be reused."""
    token = _enclosing.set((*_enclosing.get(), failures))
    try:
        yield
    finally:
        _enclosing.reset(token)


@contextlib.contextmanager
def wrapping(wrapped: WrappedCalls) -> Iterator[None]:
    """Around a function that may ask our model itself."""
    token = _wrapping.set(wrapped)
    try:
        yield
    finally:
        _wrapping.reset(token)


def is_wrapped() -> bool:
    """Whether it is such a function that asks, and not the body."""
    return _wrapping.get() is not None
