"""What the process that executes tells the one that records. Under xdist they differ, and a channel joins them."""

from typing import Protocol

from pytest_mmeval.models.calls import CallListener

# After a halt, the seconds for which calls in flight may still land. They are paid for, so their replies are kept.
HALT_GRACE = 2.0


class RunListener(CallListener, Protocol):
    """Any thread may call these. Records do not come this way: they travel on pytest's reports."""

    def note(self, text: str) -> None: ...

    def halt(self, reason: str) -> None:
        """No call can succeed until the user changes something."""

    def count_started(self, bodies: int) -> None: ...
