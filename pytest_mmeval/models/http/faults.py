"""What a failed request raises. A SetupError is the fourth kind: it stops the run."""

from pytest_mmeval.errors import SampleError


class Transient(Exception):
    """Another try may succeed. `crowded` says that the server has too much to do."""

    def __init__(self, message: str, *, wait: float | None = None, crowded: bool = False) -> None:
        super().__init__(message)
        self.wait, self.crowded = wait, crowded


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
