"""What a failed request raises, and what that says of its bill."""

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.timing.times import Times


class Transient(Exception):
    """Another try may succeed. `crowded` says that the server has too much to do."""

    def __init__(self, message: str, *, wait: float | None = None, crowded: bool = False) -> None:
        super().__init__(message)
        self.wait, self.crowded = wait, crowded


class TurnedAway(Transient):
    """The server answered with the status of an error, and so bills nothing."""


class Unreachable(Transient):
    """No connection could be made. `advice` applies if none ever was."""

    def __init__(self, message: str, advice: str) -> None:
        super().__init__(message)
        self.advice = advice


class Rejected(SampleError):
    """The server will not take this request, and may take others.

    Rejections with one `cause` are taken for the same. If a server has taken no request yet and there is `advice`,
    the setup is more likely at fault than the sample.
    """

    def __init__(self, message: str, cause: str, advice: str | None = None) -> None:
        super().__init__(message)
        self.cause, self.advice = cause, advice


class ModelFault(SampleError):
    """The model, or its provider's filter, gave no answer. That is a miss where a reply can say so by its `finish`."""

    def __init__(self, message: str, finish: str) -> None:
        super().__init__(message)
        self.finish = finish
        # Whoever timed the try fills this in, since a miss has a time like any other reply.
        self.times = Times(0.0)


class Denied(SetupError):
    """The server will take no request until the setup changes."""


def reached_server(fault: BaseException) -> bool:
    """Of a request that got no reply. A bad certificate or proxy is a SetupError that no server gave."""
    return isinstance(fault, Denied) or not isinstance(fault, Unreachable | SetupError)


def is_free(fault: BaseException) -> bool:
    """Whether the server refused the work. After a time-out or a broken reply it may well have done it."""
    return isinstance(fault, TurnedAway | Rejected | ModelFault | Denied)
