"""Tells from a pattern of failures that a server will take no request, though no single failure says so."""

import time

from .faults import Rejected, Transient
from .retries import seconds_of_retries
from .traffic import Traffic

_FIRST_CALLS = 10
_CALLS_IN_A_ROW = 100
_REFUSALS_IN_A_ROW = 6
# We wait this many times longer for a server that has answered before, because a rate limit can last a minute.
_PATIENCE_ONCE_SERVED = 12


class Health:
    """Is told of each call's outcome. The methods for failures return a reason to stop the run, if there is one now.

    Errors stop a run only once there are more than --max-errors, when it could not pass anyway.
    """

    def __init__(self, role: str, traffic: Traffic) -> None:
        self._role, self._traffic = role, traffic
        self._started = self._failed_in_a_row = 0
        # Quick rejections overtake slow replies, so the first calls are counted in the order of their start.
        self._first_causes: list[str] = []
        # The present streak of refusals: its length, when it began, and how many calls had been served by then.
        self._refusals = 0
        self._refusing_since = 0.0
        self._served_then = 0

    @property
    def _served(self) -> int:
        return self._traffic.served[self._role]

    def start(self) -> int:
        """Returns the new call's number, which `rejected` needs."""
        self._started += 1
        return self._started

    def answered(self) -> None:
        self._traffic.served[self._role] += 1
        self._failed_in_a_row = 0

    def rejected(self, number: int, fault: Rejected) -> str | None:
        first = max(_FIRST_CALLS, self._traffic.max_errors + 1)
        if number <= first and not self._served:
            self._first_causes.append(fault.cause)
            if self._first_causes.count(fault.cause) == first:
                return f"It said the same to each of the first {first:,} requests, so no more are sent."
        return self.failed()

    def failed(self) -> str | None:
        self._failed_in_a_row += 1
        if self._failed_in_a_row >= max(_CALLS_IN_A_ROW, self._traffic.max_errors + 1):
            return f"{self._failed_in_a_row:,} calls in a row have failed. Resume when the server takes them."
        return None

    def turned_away(self, fault: Transient, *, others_in_flight: bool) -> str | None:
        """One try was refused for want of room. The run goes on while other calls in flight may be the cause."""
        now, retries = time.monotonic(), self._traffic.retries
        if not self._refusals or self._served != self._served_then:
            self._refusals, self._refusing_since, self._served_then = 0, now, self._served
        self._refusals += 1
        patience = seconds_of_retries(retries) * (_PATIENCE_ONCE_SERVED if self._served else 1)
        lasted = now - self._refusing_since
        is_constant = self._refusals >= max(_REFUSALS_IN_A_ROW, retries + 1)
        if is_constant and lasted >= max(patience, retries * (fault.wait or 0)) and not others_in_flight:
            return f"It has turned away every request for {lasted:,.0f} s. Resume when its limit allows."
        return None
