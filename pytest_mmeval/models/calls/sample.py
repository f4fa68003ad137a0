"""One sample's calls. All samples share the models, which find the running one through a context variable."""

import asyncio
import contextlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pytest_mmeval.answers.wrappers import without_thinking
from pytest_mmeval.data.sample import Sample, absent_media, variant_of
from pytest_mmeval.doubts import HELD_TIMES, MISSING_MEDIA, DoubtKind, kind_named
from pytest_mmeval.errors import RunStopped, SampleError, SetupError
from pytest_mmeval.models.parts import Part
from pytest_mmeval.models.reply import Reply, ToolCall
from pytest_mmeval.models.timing.times import SampleTimes
from pytest_mmeval.models.timing.wrapped import WrappedCalls

from .degrading import Degrader
from .endpoint import Endpoint
from .faults import reached_server
from .journal import CallResult, JournalLine, RequestId, Tokens
from .resources import Opener, Resource, Resources
from .run import Calls
from .sent_media import SentMedia

_T = TypeVar("_T")
_current: ContextVar["SampleCalls"] = ContextVar("sample_calls")
# A list for each agent or tool within which this task runs. See `noting_failures`.
_enclosing: ContextVar[tuple[list[BaseException], ...]] = ContextVar("enclosing_failures", default=())
_making: ContextVar[RequestId | None] = ContextVar("call_being_made", default=None)
_request: ContextVar[int] = ContextVar("request_number", default=0)
_wrapping: ContextVar[WrappedCalls | None] = ContextVar("wrapped_calls", default=None)


@dataclass(slots=True)
class Bill:
    """What one try has cost so far. A backend fills it in where a try can be charged for and then fail."""

    tokens: Tokens = field(default_factory=dict)
    # A try that got an answer was a call, whatever it raised afterwards.
    was_answered: bool = False


class SampleCalls:
    """Makes a sample's calls, and keeps what its record says of them: the transcript, the usage and the latency."""

    def __init__(self, sample: Sample, mode: str, shared: Calls) -> None:
        self.sample, self.shared = sample, shared
        self.benchmark = variant_of(sample).dataset.benchmark
        self.scope = f"{self.benchmark.name}/{sample.split}/{mode}/{sample.id}"
        self.transcript: list[dict[str, Any]] = []
        self.usage: dict[str, dict[str, float]] = {}
        # The role and the fault of each try that gave no reply.
        self.failed_tries: list[dict[str, Any]] = []
        # How many questions each answer file has had.
        self.questions_to: defaultdict[object, int] = defaultdict(int)
        self.times = SampleTimes()
        # The `finish` of the model's last reply, if that was no answer.
        self.unfinished: str | None = None
        # What that reply held, if it was cut off.
        self._cut_off_text = ""
        self.has_missed = False
        # Why the model's last reply gave no JSON that fits its schema, to follow "the reply".
        self.json_problem: str | None = None
        # Whether the body has the `stt` fixture. --stt is then its instrument, and no part of what is evaluated.
        self.takes_stt = False
        # Whether its model is one of --versus.
        self.for_rival = False
        # What the calls raised, whether or not the body caught it.
        self.failures: list[BaseException] = []
        # The names of the models that were asked.
        self.models: dict[str, None] = {}
        self.media = SentMedia(sample)
        self.degrader = Degrader(sample)
        # Of blank_replies, row_transcripts, reused_replies and untimed_replies.
        self.tallies: Counter[str] = Counter()
        # What is known against this sample's evidence, by the kind's name.
        self.doubts: dict[str, str] = {}
        # The digests of the requests to a judge or to the `stt` fixture, on whose answers a score may rest.
        self.checks: list[str] = []
        self._times_asked: defaultdict[str, int] = defaultdict(int)
        self._request_numbers = itertools.count()
        self._resources: Resources | None = None

    @property
    def failure(self) -> BaseException | None:
        """The failure that says most: one that ends the run, or else the first."""
        for failure in self.failures:
            if isinstance(failure, SetupError | RunStopped):
                return failure
        return self.failures[0] if self.failures else None

    def enter(self) -> None:
        """Make these the calls that `sample_calls` finds in this task."""
        _current.set(self)

    def hold(self, key: Hashable, opener: Opener[_T]) -> Resource[_T]:
        """Something that stays open from its first `get` until the body ends, such as a conversation's connection."""
        if self._resources is None:
            self._resources = Resources(self.note)
        self.shared.resources_of_samples.add(self._resources)
        return self._resources.hold(key, opener)

    async def close(self) -> None:
        """Called when the body has ended, however it ended."""
        self.degrader.release()
        if self._resources:
            await self._resources.close()
            self.shared.resources_of_samples.discard(self._resources)

    async def make(
        self,
        role: str,
        request: Any,
        perform: Callable[[], Awaitable[CallResult]],
        *,
        usable: Callable[[Any], bool] | None = None,
        local: bool = False,
        still_holds: Callable[[Any], bool] | None = None,
        is_one_try: bool = False,
        checks: str | None = None,
    ) -> CallResult:
        """Answer `request`, which holds all that could change the reply, from the journal or by `perform`.

        - A reply that is not `usable` is counted, but never reused.
        - A `local` call costs nothing itself, and may be made under --offline.
        - An earlier reply serves only if it `still_holds`.
        - If `perform` `is_one_try`, an exception from it is recorded as a failed try. Otherwise it makes its tries
          with `send`, which records them.
        - For a control request, `checks` is the role whose server it goes to.
        """

        async def perform_and_count() -> CallResult:
            token = _making.set(identity)
            try:
                return await perform()
            except Exception as fault:
                # What a local function spends, it spends through calls of its own.
                if is_one_try and not local:
                    self.add_failed_try(fault, {})
                raise
            finally:
                # A body that is given up at the run's end may be closed in another context.
                with contextlib.suppress(ValueError):
                    _making.reset(token)

        identity = RequestId(role, request, self.scope, self.sample.repeat, checks=checks, for_rival=self.for_rival)
        if role == "judge" or (role == "stt" and self.takes_stt):
            self.checks.append(identity.digest)
        identity.number = self._times_asked[identity.digest]
        self._times_asked[identity.digest] += 1
        for earlier in self.shared.earlier.take_unusable(identity):
            self._count(earlier)
        line, result = await self.shared.make(identity, perform_and_count, usable, local, still_holds)
        if not line["usable"]:
            # A second asking takes this one's place in the journal.
            self._times_asked[identity.digest] -= 1
        self._count(line)
        for kind, text in result.doubts.items():
            self.doubt(kind_named(kind), text)
        # A recogniser that stands before the model is part of what is evaluated, so its time counts too.
        if role == "model" or (role == "stt" and not self.takes_stt):
            self.times.add_call(result.times)
            if result.times.is_untimed:
                self._note_untimed_reply()
            if result.times.hold:
                self.doubt(HELD_TIMES, result.times.hold)
            if line.get("reused"):
                self.tallies["reused_replies"] += 1
        if "audio" in line:
            self.media.journalled.add(line["audio"])
        return result

    async def send(
        self, endpoint: Endpoint, attempt: Callable[[Bill], Awaitable[_T]], *, kind: str = "", aside: bool = False
    ) -> _T:
        """For the `perform` of `make`: try until the endpoint gives a result, and record each try that fails.

        `kind` and `aside` are as for `Endpoint.call` and `Endpoint.call_aside`.
        """

        async def one_try() -> _T:
            bill = Bill()
            try:
                return await attempt(bill)
            except (Exception, asyncio.CancelledError) as fault:
                if bill.was_answered or reached_server(fault):
                    self.add_failed_try(fault, bill.tokens)
                raise

        if aside:
            return await endpoint.call_aside(one_try)
        return await endpoint.call(one_try, kind=kind)

    @property
    def calling(self) -> str | None:
        """The role of the call that this task is making."""
        request = _making.get()
        return request.role if request else None

    def add_failed_try(self, fault: BaseException, tokens: Tokens) -> None:
        """Record a failed try of the call that this task is making."""
        request = _making.get()
        assert request
        self._count(self.shared.add_failure(request, fault, tokens))

    def _count(self, line: JournalLine) -> None:
        used = self.usage.setdefault(line["role"], defaultdict(int))
        for kind, number in line["tokens"].items():
            used[kind] += number
        used["calls"] += 1
        if "fault" in line:
            used["failed"] += 1
            self.failed_tries.append({"role": line["role"], "fault": line["fault"]})

    def note_reply(self, reply: Reply, *, may_be_empty: bool, is_live: bool) -> None:
        """Take note of how the model's reply ended, and of how soon it began. `is_live` is as for a `Backend`."""
        self.unfinished = None if reply.finished else reply.finish
        self._cut_off_text = without_thinking(reply.partial) if reply.finish == "cut_off" else ""
        if not reply.finished:
            self.has_missed = True
            self.times.add_miss()
        has_content = reply.audio or may_be_empty or reply.text.strip() or reply.unrun_calls
        never_began = not (has_content or (reply.times and reply.times.firsts))
        if never_began and is_live and not (reply.times and reply.times.is_untimed):
            self._note_untimed_reply()
        if wrapped := _wrapping.get():
            # The body gets the wrapping function's reply and not this one, so the waits are noted with that.
            wrapped.add(reply.times)
        elif never_began:
            self.times.add_endless_wait()
        elif reply.times:
            self.times.add_waits(reply.times)

    def _note_untimed_reply(self) -> None:
        self.times.add_untimed_reply()
        self.tallies["untimed_replies"] += 1

    def unfinished_text(self) -> str | None:
        """What the model's last reply held, if that was refused or never got to its end."""
        return None if self.unfinished in (None, "empty") else self._cut_off_text

    def note_empty_reply(self) -> None:
        """Makes the sample a miss. The reply itself stays finished, so that the body can count it as unreadable."""
        self.unfinished, self.has_missed = "empty", True

    def note(self, text: str) -> None:
        self.shared.listener.note(text)

    def doubt(self, kind: DoubtKind, text: str) -> None:
        self.doubts.setdefault(kind.name, text)

    @contextlib.contextmanager
    def one_request(self) -> Iterator[None]:
        """Around one question. Its turns get a common number, as those of a concurrent question may come between."""
        __tracebackhide__ = True
        number = next(self._request_numbers)
        token = _request.set(number)
        try:
            with self.times.turn(number):
                yield
        finally:
            _request.reset(token)

    def log(self, role: str, text: str, **details: Any) -> dict[str, Any]:
        """Add a turn to the transcript, without the details that are empty, and return it."""
        details["request"] = _request.get()
        turn = {"role": role, "text": text}
        turn.update((name, value) for name, value in details.items() if value)
        self.transcript.append(turn)
        return turn

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Around a call: if it fails, the sample is an error even if the body goes on to score it."""
        __tracebackhide__ = True
        wrapped = _wrapping.get()
        try:
            with wrapped.waiting() if wrapped else contextlib.nullcontext():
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
        """Around a call. Give the function a turn and its parts; their media is listed after the call has read it."""
        __tracebackhide__ = True
        turns: list[tuple[dict[str, Any], Sequence[Part]]] = []
        try:
            yield lambda turn, parts: turns.append((turn, parts))
        finally:
            for turn, parts in turns:
                self.media.place(turn, parts)

    def doubt_absent_media(self, role: str, parts: Sequence[Part]) -> None:
        """A row without pictures would pass unnoticed: its `*sample.images` is nothing, so no call fails."""
        for kind in absent_media(self.sample):
            if not any(not isinstance(part, str) and part.kind == kind for part in parts):
                self.doubt(MISSING_MEDIA, f"Some rows have no {kind}, and the {role} was asked about them without any.")

    def _note_failure(self, failure: BaseException) -> None:
        for failures in (self.failures, *_enclosing.get()):
            failures.append(failure)

    def log_tool_call(self, use: ToolCall) -> ToolCall:
        self.log("tool", use.result or "", name=use.name, arguments=use.arguments, refused=not use.ok)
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
    """Around a `model` fixture's function, which may ask our model in its turn."""
    token = _wrapping.set(wrapped)
    try:
        yield
    finally:
        _wrapping.reset(token)


def is_wrapped() -> bool:
    """Whether our model is being asked by a `model` fixture that wraps it, and not by the body."""
    return _wrapping.get() is not None
