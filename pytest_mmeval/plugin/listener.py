"""What the executor and the recorder tell each other. Under xdist they are in two processes, joined by a channel."""

from typing import NamedTuple, Protocol

from pytest_mmeval.models.calls.journal import JournalLine
from pytest_mmeval.models.calls.run import CallListener

# After a halt, the seconds for which calls in flight may still land. They are paid for, so their replies are kept.
HALT_GRACE = 2.0


class RunListener(CallListener, Protocol):
    """Any thread may call these. Records do not come this way: they travel on pytest's reports."""

    def halt(self, reason: str) -> None:
        """No call can succeed until the user changes something."""

    def count_started(self, bodies: int) -> None: ...


class ExecutorSettings(NamedTuple):
    """What the recorder tells an executor before its first body. A resumed run may bring options of its own."""

    concurrency: int
    max_errors: int
    strict_samples: bool
    without_exact_verdicts: bool
    resumed: list[JournalLine]
    reused: list[JournalLine]
