"""Requests to the Hub: a passing fault is tried again, and a lasting one is named."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from huggingface_hub.utils import get_session, httpx, parse_ratelimit_headers

from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .refusals import lasting_refusal

# The seconds before each further try, where the Hub names none.
PAUSES = (0.25, 1, 2, 4, 8)
# The Hub counts requests in spans of five minutes.
_LONGEST_WAIT = 600
_WAIT_WORTH_SAYING = 4


class HubFault(Exception):
    """It is no OSError, which `datasets` would take for a missing file."""


class Connection:
    """Stands between the Hub and all that `datasets`, `huggingface_hub` and we ask of it.

    Those libraries retry some requests and not others, and may go on without a file that they failed to get, such as
    the card that defines the splits.
    """

    def __init__(self, show: ShowProgress) -> None:
        self._show = show
        self._has_answered = False
        self._fault: HubFault | None = None
        self._stopped = threading.Event()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        client: Any = get_session()
        self._send_once, client.send = client.send, self._send
        try:
            yield
        except Exception as error:
            raise self._fault or error from None
        finally:
            client.send = self._send_once
        self.raise_any_fault()

    def raise_any_fault(self) -> None:
        """Raises a fault that a library has caught and passed over."""
        if self._fault:
            raise self._fault

    def stop(self) -> None:
        """Has the threads that still download give up."""
        self._stopped.set()

    def pause(self, seconds: float = 0) -> None:
        """Raises once the download has been stopped."""
        if self._stopped.wait(seconds):
            raise HubFault("the download was stopped.")

    def _send(self, request: Any, **options: Any) -> Any:
        tries = 0
        while True:
            tries += 1
            wait = None
            try:
                response = self._send_once(request, **options)
            except httpx.TransportError as error:
                said = one_line(redact(str(error)), 200) or type(error).__name__
                problem = f"the Hub at {request.url.host} could not be reached ({said})"
                if isinstance(error, httpx.ConnectError) and not self._has_answered:
                    raise self._failed(f"{problem}. Check the network, any proxy, and HF_ENDPOINT.") from None
            else:
                self._has_answered = True
                if refusal := lasting_refusal(response):
                    response.close()
                    raise self._failed(refusal)
                if response.status_code not in (408, 429) and response.status_code < 500:
                    return response
                response.close()
                problem = f"the Hub answered {response.status_code} {response.reason_phrase}".strip()
                wait = _wait_asked_by(response)
            self._wait_for_next_try(problem, tries, wait)

    def _wait_for_next_try(self, problem: str, tries: int, wait: float | None) -> None:
        if tries > len(PAUSES):
            raise self._failed(f"{problem}, on each of {tries} tries. Try again later.")
        if wait is None:
            wait = PAUSES[tries - 1]
        if wait > _LONGEST_WAIT:
            raise self._failed(f"{problem}, and asks us to wait {wait:,.0f} s. Try again then.")
        if wait >= _WAIT_WORTH_SAYING:
            self._show(f"Waiting {wait:.0f} s: {problem}.", True)
        self.pause(wait)

    def _failed(self, cause: str) -> HubFault:
        self._fault = self._fault or HubFault(cause)
        return self._fault


def _wait_asked_by(response: Any) -> float | None:
    limit = parse_ratelimit_headers(response.headers)
    if limit and limit.remaining == 0:
        return float(limit.reset_in_seconds) + 1
    seconds = response.headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else None
