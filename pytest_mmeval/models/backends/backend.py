"""What the fixtures need of whoever answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.models.messages import Call, Question
from pytest_mmeval.models.reply import Reply


@dataclass(frozen=True)
class Capabilities:
    # It works from the clips and pictures, so a dataset without them is a mistake and --stt applies.
    reads_media: bool = False
    # It gets a clip's transcript beside the clip, and not in its place.
    takes_transcript_beside_clip: bool = False
    # It needs no network and no key, so neither should the default judge.
    self_contained: bool = False
    # A blank reply is the miss `empty`. From a function or a file, it may be what was meant.
    misses_when_blank: bool = False


class Backend(ABC):
    capabilities: Capabilities
    # It cannot hear, so it gets the rows' transcripts even without --stt.
    needs_transcripts = False

    @abstractmethod
    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        """A reply whose text is not `usable` is returned all the same, but no later run reuses it."""

    def is_bare(self, call: Call) -> bool:
        """Whether this call goes to an endpoint made for it, which takes no instruction and no system prompt."""
        return False

    def check(self, benchmark: Benchmark, media: Collection[str] = ()) -> None:  # noqa: B027
        """Before any call, raise SetupError if this cannot serve the benchmark with these kinds of media."""


def cannot_stream(model: str, why: str) -> str:
    """A note and no error, so that a project which always streams can still run its oracle."""
    return f"--stream has no effect on {model}, which {why}. Those replies have no first_token or first_audio."
