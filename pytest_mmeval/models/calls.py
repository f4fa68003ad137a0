"""The one way out to anything that costs time or money: replies are looked up, counted and journalled here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pytest_mmeval.errors import RunStopped, SampleError
from pytest_mmeval.hashing import digest

from .http.limiter import Limiter
from .journal import CallResult, EarlierReplies, JournalLine
from .sample_calls import sample_calls

if TYPE_CHECKING:
    from .http.endpoint import Endpoint


@dataclass
class Calls:
    concurrency: int
    timeout: float
    retries: int
    offline: bool
    # Receives each reply, and whether it was reused.
    on_reply: Callable[[JournalLine, bool], None]
    on_warning: Callable[[str], None]
    on_fatal: Callable[[str], None]
    # One process in a run checks that the server reads media.
    checks_media: bool = True
    stopped: bool = False
    # Grows while this process or another is getting replies, by role.
    served: Counter[str] = field(default_factory=Counter)
    replies: EarlierReplies = field(default_factory=EarlierReplies)
    _limiters: dict[str, Limiter] = field(default_factory=dict)
    endpoints: dict[tuple[str, ...], Endpoint] = field(default_factory=dict)

    def limiter(self, name: str) -> Limiter:
        if name not in self._limiters:
            self._limiters[name] = Limiter(self.concurrency)
        return self._limiters[name]

    @property
    def in_flight(self) -> int:
        return sum(limiter.in_flight for limiter in self._limiters.values())

    def stop(self, reason: str) -> None:
        """Make no more calls, because none can succeed."""
        if not self.stopped:
            self.stopped = True
            self.on_fatal(reason)

    def raise_if_stopped(self) -> None:
        if self.stopped:
            raise RunStopped

    async def make(
        self,
        role: str,
        request: Any,
        perform: Callable[[], Awaitable[CallResult]],
        *,
        usable: Callable[[Any], bool] | None = None,
        local: bool = False,
    ) -> CallResult:
        """Answer `request`, which holds all that could change the reply, from the journal or by `perform`.

        A reply that is not `usable` is counted but never reused. A `local` call may be made under --offline.
        """
        trial = sample_calls()
        same = digest([role, request, trial.sample.repeat])
        # A body that asks the same thing twice wants two replies.
        key = f"{same}.{trial.asked[same]}"
        trial.asked[same] += 1
        if earlier := self.replies.find(key, trial.scope):
            answer = CallResult(earlier["reply"], earlier["tokens"], earlier["seconds"])
        elif self.offline and not local:
            raise SampleError(f"--offline, and there is no earlier reply to this {role} request")
        else:
            self.raise_if_stopped()
            answer = await perform()
        if not (is_usable := usable is None or usable(answer.reply)):
            trial.asked[same] -= 1
        line = {"key": key, "sample": trial.scope, "role": role, **answer._asdict(), "usable": is_usable}
        self.on_reply(line, earlier is not None)
        trial.count(role, answer.tokens, answer.seconds)
        return answer

    async def close(self) -> None:
        for endpoint in self.endpoints.values():
            await endpoint.close()
