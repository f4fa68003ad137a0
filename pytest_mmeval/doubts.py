"""What can be known against a run's evidence. A gate on a doubted result fails, unless `--accept` names the kind.

Anything else that we tell the user is a note, and changes no figure.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from .errors import SetupError
from .text import known


@dataclass(frozen=True)
class DoubtKind:
    name: str
    fix: str
    # Such a run is also refused as a baseline, and is not ranked.
    is_about_replies: bool = False
    # Further calls would be wasted.
    stops_run: bool = False
    # It touches only gates on times.
    is_about_times: bool = False

    def explain(self, cause: str) -> str:
        return f"{cause.rstrip('.')}. {self.fix}, or pass --accept={self.name}."


DROPPED_MEDIA = DoubtKind(
    "dropped-media",
    "Use a server and a model that take this media, with room for all of it",
    is_about_replies=True,
    stops_run=True,
)
UNKNOWN_FINISH = DoubtKind("unknown-finish", "Check that those replies are whole", is_about_replies=True)
UNVERIFIED_AUDIO = DoubtKind(
    "unverified-audio", "Have the server send chunks, or a header with the length", is_about_replies=True
)
UNCONFIRMED_SETTINGS = DoubtKind("unconfirmed-settings", "Check that the server uses all that it is sent")
UNREAD_RESULT = DoubtKind("unread-result", "Return just the text, and raise an exception for a failure")
MISSING_MEDIA = DoubtKind("missing-media", "Fill in those rows, or skip them before asking")
AMBIGUOUS_KEY = DoubtKind("ambiguous-key", "Tell Choices what the answer is")
WRONG_LANGUAGE = DoubtKind("wrong-language", "Set the language")
MISSING_REFERENCE = DoubtKind("missing-reference", "Fill in the references, with [silence] for a clip without speech")
OWN_REFERENCE = DoubtKind("own-reference", "Name the system's output", is_about_replies=True)
NOT_DEGRADED = DoubtKind("not-degraded", "Pass the media itself to the model, and not its path or its text")
UNLIKE_CLEAN = DoubtKind("unlike-clean", "Name a recogniser with --stt, or have the function take no `transcript`")
BENCHMARKS_OWN = DoubtKind("benchmark", "Mend what the benchmark names")
FEW_SCORED = DoubtKind("few-scored", "Find out why they have no score")
ENDED_EARLY = DoubtKind("ended-early", "Score them as misses, or skip such rows before asking")
EMPTY_REPLIES = DoubtKind("empty-replies", "Get whole replies, or give such samples counts at the worst")
REUSED_TIMES = DoubtKind("reused-times", "Run without --reuse", is_about_times=True)
HELD_TIMES = DoubtKind(
    "held-times",
    "Move slow work to asyncio.to_thread, or to another process if it keeps the GIL; or use --concurrency=1",
    is_about_times=True,
)
CHANGED_CODE = DoubtKind("changed-code", "Make a new baseline (--reuse=RUN scores old replies anew)")
CHANGED_SCORER = DoubtKind("changed-scorer", CHANGED_CODE.fix)

KINDS = {
    kind.name: kind
    for kind in (
        DROPPED_MEDIA,
        UNKNOWN_FINISH,
        UNVERIFIED_AUDIO,
        UNCONFIRMED_SETTINGS,
        UNREAD_RESULT,
        MISSING_MEDIA,
        AMBIGUOUS_KEY,
        WRONG_LANGUAGE,
        MISSING_REFERENCE,
        OWN_REFERENCE,
        NOT_DEGRADED,
        UNLIKE_CLEAN,
        BENCHMARKS_OWN,
        FEW_SCORED,
        ENDED_EARLY,
        EMPTY_REPLIES,
        REUSED_TIMES,
        HELD_TIMES,
        CHANGED_CODE,
        CHANGED_SCORER,
    )
}


def kind_named(name: str) -> DoubtKind:
    """A kind that a later version stored is taken at its most serious."""
    return KINDS.get(name) or DoubtKind(name, "Upgrade pytest-mmeval", is_about_replies=True)


def read_accepted(texts: Iterable[str]) -> list[str]:
    """The kinds that the values of `--accept` name."""
    names = sorted({name.strip() for text in texts for name in text.split(",")})
    for name in names:
        if name not in KINDS:
            raise SetupError(f"--accept={name}: there is no such doubt. {known(name, KINDS)}")
    return names
