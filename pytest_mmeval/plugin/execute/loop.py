"""Runs bodies on one background event loop, so many at a time, in the order given."""

import asyncio
import contextlib
import contextvars
import functools
import math
import threading
import time
from collections import deque

from pytest_mmeval.models.calls.run import Calls
from pytest_mmeval.models.timing.holds import HOLDS
from pytest_mmeval.models.timing.loops import AGENTS, NETWORK, cancel_other_tasks, serve

from .job import Job

_CLEANUP_SECONDS = 2
# Finished jobs go to pytest once none has finished for the first of these times, or after the second at the latest.
_LULL_SECONDS, _LONGEST_HOLD = 0.01, 0.1
_QUICK_BODY_SECONDS = 0.03
# The first item of a batch of quick bodies goes through all of pytest's phases, so such a batch is larger.
_QUICK_BATCH = 96


class BodyLoop:
    """Keeps up to `window` bodies running. The main thread calls the public methods, and the loop's thread the rest."""

    def __init__(self, calls: Calls, window: int, most_failures: int, *, stops_early: bool) -> None:
        """If a result may end the run, pytest gets it at once: calls that start meanwhile would be wasted."""
        self._is_urgent = stops_early or bool(most_failures)
        self._calls, self._window = calls, window
        self._failures_left = most_failures or -1
        self._queue: deque[Job] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._held: list[Job] = []
        self._is_closed, self._is_idle = threading.Event(), threading.Event()
        self._handed_over = threading.Condition()
        self._last_body_seconds = math.inf
        self._loop = asyncio.new_event_loop()
        HOLDS.time_steps(self._loop)
        self._watch = contextlib.ExitStack()
        self._watch.enter_context(HOLDS.watching())
        self._thread = threading.Thread(target=self._serve, name="mmeval-run-ahead", daemon=True)
        self._thread.start()
        self.started = self._submitted = self._dequeued = 0

    @property
    def wanted(self) -> int:
        """How many more jobs to submit: enough to keep the window full, and too few to weigh on memory."""
        enough = 2 * self._window + (_QUICK_BATCH if self.takes_turns else 32)
        return enough if self._submitted - self._dequeued < enough else 0

    @property
    def takes_turns(self) -> bool:
        """Whether bodies and pytest should work in turn, a batch each, and not side by side.

        Quick bodies wait for nothing. They would only fight pytest for the GIL, and pile up finished jobs in memory.
        """
        return self._last_body_seconds < _QUICK_BODY_SECONDS and not self._is_urgent

    @property
    def is_resting(self) -> bool:
        """Whether it is pytest's turn: the last batch of quick bodies has ended, and no other is running."""
        return self.takes_turns and self._is_idle.is_set()

    def submit(self, jobs: list[Job]) -> None:
        with self._handed_over:
            self._submitted += len(jobs)
            self._is_idle.clear()
        self._loop.call_soon_threadsafe(self._enqueue, jobs)
        if self.takes_turns:
            self._is_idle.wait(_LONGEST_HOLD)

    def start_now(self, job: Job) -> None:
        """It is this job's turn, so nothing may hold it back."""
        if not job.started:
            self._loop.call_soon_threadsafe(self._start, job)

    def wait_for(self, job: Job, seconds: float) -> None:
        with self._handed_over:
            self._handed_over.wait_for(lambda: job.is_done, seconds)

    def close(self, deadline: float) -> None:
        """Let calls in flight land until the deadline, since they are paid for. Cancel the rest."""
        self._calls.traffic.stopped = True
        with self._watch:
            with contextlib.suppress(TimeoutError):
                winding_down = asyncio.run_coroutine_threadsafe(self._wind_down(deadline), self._loop)
                winding_down.result(max(0, deadline - time.monotonic()) + 2 * _CLEANUP_SECONDS)
            # These first, as what they cancel reports back to the bodies' loop.
            AGENTS.close(_CLEANUP_SECONDS)
            NETWORK.close(_CLEANUP_SECONDS)
            self._is_closed.set()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join(_CLEANUP_SECONDS)

    def _serve(self) -> None:
        _keep_free_memory_for_next_clip()
        serve(self._loop, self._is_closed)

    def _enqueue(self, jobs: list[Job]) -> None:
        self._queue.extend(jobs)
        self._fill()

    def _fill(self) -> None:
        while self._queue and len(self._tasks) < self._window and self._failures_left:
            self._dequeued += 1
            self._start(self._queue.popleft())
            if not self.takes_turns:
                # One on each turn of the loop, so that the first request need not wait for all to read their media.
                self._loop.call_soon(self._fill)
                return

    def _start(self, job: Job) -> None:
        if not job.started and not self._calls.traffic.stopped:
            job.started = True
            self.started += 1
            task = self._loop.create_task(job.run(), context=contextvars.Context())
            self._tasks.add(task)
            task.add_done_callback(functools.partial(self._finished, job))

    def _finished(self, job: Job, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if task.cancelled():
            job.error = asyncio.CancelledError()
        # Under -x, nothing more starts early once a failure is on its way to pytest.
        if self._failures_left > 0 and isinstance(job.error, Exception):
            self._failures_left -= 1
        self._held.append(job)
        self._last_body_seconds = job.seconds
        self._fill()
        if self._is_urgent or not self._tasks or self._calls.traffic.stopped:
            self._hand_over()
        elif len(self._held) == 1:
            self._loop.call_later(_LULL_SECONDS, self._hand_over_in_a_lull, 1, self._loop.time() + _LONGEST_HOLD)

    def _hand_over_in_a_lull(self, held_before: int, latest: float) -> None:
        """Replies come in bursts. Reporting them at once would take the GIL from the requests that follow."""
        if len(self._held) > held_before and self._loop.time() < latest:
            self._loop.call_later(_LULL_SECONDS, self._hand_over_in_a_lull, len(self._held), latest)
        else:
            self._hand_over()

    def _hand_over(self) -> None:
        with self._handed_over:
            for job in self._held:
                job.is_done = True
            self._held.clear()
            if not self._tasks and self._dequeued == self._submitted:
                self._is_idle.set()
            self._handed_over.notify()

    async def _wind_down(self, deadline: float) -> None:
        while self._calls.traffic.in_flight and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        await cancel_other_tasks(_CLEANUP_SECONDS)
        await self._calls.close()
        await self._loop.shutdown_asyncgens()


def _keep_free_memory_for_next_clip() -> None:
    """glibc keeps up to twice the largest block that was ever freed. With less, each clip needs new pages."""
    bytes(8 << 20)
