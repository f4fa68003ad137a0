"""What a failed try raises, from any backend. The type decides what happens next, and what the try cost.

| Raise | When | Then |
|---|---|---|
| `Transient` | Another try may succeed | It is tried again, and after --retries the sample is an error |
| `Rejected` | This request cannot succeed, but others may | The sample is an error |
| `Denied` | No request can succeed | The run stops |

A model that refuses, or is cut off, has not failed. Its backend returns a reply with that `finish`.
"""

import traceback

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.timing.times import Times
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line


class Transient(Exception):
    """Another try may succeed, after `wait` seconds if given. `crowded` says that the server has too much to do."""

    def __init__(self, message: str, *, wait: float | None = None, crowded: bool = False) -> None:
        super().__init__(message)
        self.wait, self.crowded = wait, crowded


class TurnedAway(Transient):
    """The server declined the work, and so bills nothing for it."""


class Unreachable(Transient):
    """No connection could be made. If none was ever made, the run stops at once, with this `advice`."""

    def __init__(self, message: str, advice: str) -> None:
        super().__init__(message)
        self.advice = advice


class Rejected(SampleError):
    """The server will not take this request, and may take others.

    Rejections with equal `cause` count as the same complaint. `advice` is for a complaint that may be about the setup:
    if the server has taken no request yet, the run stops with it.
    """

    def __init__(self, message: str, cause: str, advice: str | None = None) -> None:
        super().__init__(message)
        self.cause, self.advice = cause, advice


class ModelFault(SampleError):
    """A miss that a server reports as an error, such as a filter's refusal. The backend turns it into a reply."""

    def __init__(self, message: str, finish: str) -> None:
        super().__init__(message)
        self.finish = finish
        # Whoever timed the try fills this in, since a miss has a time like any other reply.
        self.times = Times(0.0)


class Denied(SetupError):
    """The server will take no request until the setup changes."""


def reached_server(fault: BaseException) -> bool:
    """Whether a request that got no reply did arrive. A plain SetupError, such as a bad certificate, is our own."""
    return isinstance(fault, Denied) or not isinstance(fault, Unreachable | SetupError)


def is_free(fault: BaseException) -> bool:
    """Whether the server refused the work. After a time-out or a broken reply it may well have done it."""
    return isinstance(fault, TurnedAway | Rejected | ModelFault | Denied)


def described(fault: BaseException) -> str:
    """In one line, without secrets."""
    # str() of an agent's exception may itself raise, which the traceback module copes with.
    said = str(traceback.TracebackException(type(fault), fault, None, compact=True))
    if not type(fault).__module__.startswith("pytest_mmeval."):
        said = f"{type(fault).__name__}: {said}".removesuffix(": ")
    return one_line(redact(said), 400)
