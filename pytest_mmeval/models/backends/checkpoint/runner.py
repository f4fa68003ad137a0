"""What each family of checkpoint must do, so that the queue can batch its requests."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.messages import Question
from pytest_mmeval.segment import Segment

from .settings import Settings


class Request(NamedTuple):
    question: Question
    settings: Settings
    # For a reply that is sampled.
    seed: int


class Prepared(NamedTuple):
    request: Request
    # Whatever the runner made of the question, such as a decoded clip.
    content: Any
    # Requests share a batch only if they are equal in this. It is None for one that must go alone.
    group: Hashable | None


class Output(NamedTuple):
    text: str
    is_cut_off: bool
    tokens: Tokens
    # Only if the question asks for times.
    segments: Sequence[Segment] = ()
    words: Sequence[Segment] = ()


class Runner(ABC):
    """A loaded checkpoint. Its methods run on the checkpoints' thread.

    A reply must not depend on the others in its batch. Where padding would change it, `prepare` gives a `group` that
    needs none.
    """

    # The most requests in a batch, where the user sets no size and --concurrency would be too many.
    usual_batch: int | None = None

    @abstractmethod
    def prepare(self, request: Request) -> Prepared:
        """Not timed. Raises SampleError or SetupError for a request that cannot be answered in full."""

    @abstractmethod
    def run(self, batch: Sequence[Prepared]) -> list[Output]:
        """Timed. The requests are of one group, and have the same settings."""

    def free_memory(self) -> None:  # noqa: B027
        """Called after a batch has run out of it."""
