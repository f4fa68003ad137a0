"""What a kind of model must do. `tests/models/test_new_backend.py` has a whole small one to start from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pytest_mmeval.data.dataset import Dataset
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.models.calls.run import Calls
from pytest_mmeval.models.messages import Call, Question
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.models.spec import ROLES, Spec
from pytest_mmeval.models.videos import Frames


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


@dataclass(frozen=True)
class Setup:
    """All that a backend is built from. The options are those of the spec's role."""

    spec: Spec
    calls: Calls
    params: Mapping[str, Any]
    stream: bool
    api: str | None
    # Where the user's modules are looked for. Paths in a spec are relative to the first.
    folders: Sequence[Path]
    # What `Backend.revision` gave.
    revision: str | None = None


class Backend(ABC):
    """Answers the questions of one role: the model, the recogniser or the judge.

    The class methods are used before there is a backend, and in runs that never build one.

    `answer` makes each call through `sample_calls().make`, which journals it or finds an earlier reply. Within that,
    `sample_calls().send` gives retries and error limits to whatever raises the faults of `calls/faults.py`.

    Building a backend must be quick. Anything slow, or that must be closed, is a resource:
    `setup.calls.resources.hold` keeps one for the run, and `sample_calls().hold` for one sample.
    """

    capabilities: Capabilities
    roles: ClassVar[Collection[str]] = ROLES

    def __init__(self, setup: Setup) -> None:
        self._setup, self._spec = setup, setup.spec

    @classmethod
    def read_spec(cls, spec: Spec) -> Spec:
        """Raise `spec.error` if the spec is malformed. Return it, with whatever else can be read from its text."""
        return spec

    @classmethod
    def revision(cls, spec: Spec, folder: Path) -> str | None:
        """If what the spec names can change, as weights in a folder can: a text that then changes too.

        It becomes part of the run's description, so that --resume refuses another revision, and of `identity_of` each
        question, so that --reuse takes no reply from one.
        """
        return None

    @classmethod
    def offline_revision(cls, spec: Spec, folder: Path) -> str | None:
        """Under --offline, which replays what this machine ran: the `revision` that it last saw."""
        return cls.revision(spec, folder)

    @classmethod
    def is_deaf(cls, api: str | None) -> bool:
        """Whether it takes no audio under this --api, and so gets the rows' transcripts even without --stt."""
        return False

    @classmethod
    def create(cls, setup: Setup) -> "Backend":
        return cls(setup)

    @property
    def name(self) -> str:
        return self._spec.text

    @property
    def needs_transcripts(self) -> bool:
        return self.is_deaf(self._setup.api)

    @abstractmethod
    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        """With `usable`, a later run reuses only a finished reply whose text passes. Others are still returned.

        The reply's text is as it came. Only `answer_from` calls this, and takes off thinking and other wrappers.
        """

    def is_bare(self, call: Call) -> bool:
        """Whether this call goes to an endpoint made for it, which takes no instruction and no system prompt."""
        return False

    def is_live(self, call: Call) -> bool:
        """Whether its times stand for a caller's wait, which a reply that says nothing does not end."""
        return False

    def check(self, benchmark: Benchmark, media: Collection[str] = ()) -> None:  # noqa: B027
        """Before any call, raise SetupError if this cannot serve the benchmark with these kinds of media."""

    def may_take(self, kind: str, *, has_transcript: bool) -> bool:
        """False if it is known never to get that kind of media, nor a recogniser's transcript of it."""
        return True

    def frames_to_send(self, chosen: Frames) -> int | None:
        """How many frames it gets of a video, given --frames. None if it gets the video itself."""
        return None if chosen == "native" else chosen

    @property
    def passes_videos_on(self) -> bool:
        """Whether it asks another model of ours, which then takes the frames."""
        return False

    def check_data(self, dataset: Dataset) -> None:  # noqa: B027
        """Before any call, raise SetupError if this cannot serve as the model for these samples."""


def takes_no_media(model: str, kind: str) -> str:
    advice = ", or take `transcript` and add --stt=SPEC" if kind == "audio" else ""
    return (
        f"--degrade needs a model that reads the media, and {model} does not. Give it the parameter `{kind}`{advice}."
    )


def cannot_stream(model: str, why: str) -> str:
    """A note and no error, so that a project which always streams can still run its oracle."""
    return f"--stream has no effect on {model}, which {why}. Those replies have no first_token or first_audio."
