"""Some servers drop media and answer anyway. Then the prompt has as many tokens without that media as with it."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_mmeval.doubts import DROPPED_MEDIA
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.kinds import KINDS
from pytest_mmeval.models.calls.journal import CallResult, JournalLine, Tokens
from pytest_mmeval.models.calls.run import NoEarlierReply
from pytest_mmeval.models.calls.sample import sample_calls
from pytest_mmeval.models.messages import Message, Question
from pytest_mmeval.text import count

# Less text or media than this cannot fill a model's context, so all smaller loads count as equal.
_LITTLE_TEXT, _FEW_BYTES = 2000, 128 << 10
# For a message that would be empty without its media.
_FILLER = "Hello."


class Load(NamedTuple):
    """How much of a model's context a request takes, as far as we can tell."""

    pieces: int = 0
    media_bytes: int = 0
    characters: int = 0

    @classmethod
    def of(cls, question: Question, kind: str) -> "Load":
        own = [media for media in question.media if media.kind == kind]
        characters = sum(len(message.text) for message in question.messages)
        return cls(len(own), sum(media.byte_count for media in own), characters).floored()

    def floored(self) -> "Load":
        return self.joined(Load(0, _FEW_BYTES, _LITTLE_TEXT))

    def exceeds(self, other: "Load") -> bool:
        """Sizes must double, so that requests which grow little by little cost few checks."""
        is_larger = self.media_bytes > 2 * other.media_bytes or self.characters > 2 * other.characters
        return self.pieces > other.pieces or is_larger

    def joined(self, other: "Load") -> "Load":
        return Load(*map(max, self, other))


class CheckOutcome(NamedTuple):
    """What one check showed. `dropped` is `all`, `first` or `last`, or None if the server read the media."""

    server: str
    kind: str
    load: Load
    tokens: int
    dropped: str | None


@dataclass
class _Progress:
    """How far the checks on one kind of media have come."""

    # The largest load that the server has been shown to read.
    cleared: Load = field(default_factory=Load)
    is_doubted: bool = False
    # The largest load whose check got no answer, and how many requests since then have been no larger.
    failed: Load = field(default_factory=Load)
    passed_over: int = 0

    def wants(self, load: Load) -> bool:
        return not self.is_doubted and load.exceeds(self.cleared)

    def is_due(self, load: Load) -> bool:
        """After a failed check, the 1st, 2nd, 4th, 8th… request tries again. So we never give up, and spend little."""
        if load.exceeds(self.failed):
            return True
        self.passed_over += 1
        return self.passed_over.bit_count() == 1


class MediaCheck:
    """Repeats a request with media left out: the first of each kind, and each that carries more than any before.

    A lone piece whose own tokens the server counts needs no check. Each process checks for itself, as each may get
    other requests. What it finds goes into the journal, and holds for the replies wherever they are replayed.
    """

    def __init__(
        self, model: str, server: str, ask_without: Callable[[Question, Sequence[Media]], Awaitable[CallResult]]
    ) -> None:
        """`server` is what the journal knows it by. `ask_without` leaves out the pieces given: none, one or all."""
        self._model, self._server, self._ask_without = model, server, ask_without
        self._progress: dict[str, _Progress] = {}
        # What the journal showed when the replayed replies were given. New replies are checked anew.
        self._cleared_earlier: dict[str, Load] = {}
        self._findings_read: dict[str, int] = {}
        # Others wait for a check, so that if it fails, one of them is there to take its place.
        self._checking = asyncio.Lock()

    async def run(self, question: Question, tokens: Tokens, kinds: Collection[str], *, is_replayed: bool) -> None:
        counted = int(tokens.get("input_tokens", 0))
        for kind in sorted(kinds):
            if is_replayed:
                self._take_earlier_findings(kind)
            # Without a count there is nothing to compare.
            if not counted or _is_shown_read(question, kind, tokens):
                continue
            progress, load = self._progress.setdefault(kind, _Progress()), Load.of(question, kind)
            was_cleared_earlier = is_replayed and not load.exceeds(self._cleared_earlier.get(kind, Load()))
            if was_cleared_earlier or not progress.wants(load):
                continue
            async with self._checking:
                if progress.wants(load) and progress.is_due(load):
                    await self._check(question, CheckOutcome(self._server, kind, load, counted, None), progress)

    async def _check(self, question: Question, finding: CheckOutcome, progress: _Progress) -> None:
        calls, is_answered = sample_calls(), True
        for which, left_out in _omissions(question, finding.kind, is_first_check=not progress.cleared.pieces):
            # Some servers refuse a request with no media at all. The other control requests then tell enough.
            is_needed = which != "all" or len(question.media) == 1
            try:
                with_it, without = finding.tokens, await self._count(question, left_out)
                if not without and is_needed and any(_is_emptied(each, left_out) for each in question.messages):
                    with_it, without = await self._count_with_filler(question, left_out)
            except NoEarlierReply:
                # It cost nothing, and the journal may have the control request of another sample.
                is_answered = False
                continue
            if without and without == with_it:
                finding = finding._replace(tokens=with_it, dropped=which)
                break
            if is_needed and not (with_it and without):
                is_answered = False
                progress.failed = progress.failed.joined(finding.load)
                calls.note(f"A check that {self._model} reads the {finding.kind} got no answer, and was put off.")
        if finding.dropped or is_answered:
            calls.shared.add_finding(calls.scope, {**finding._asdict(), "load": list(finding.load)})
            progress.cleared = progress.cleared.joined(finding.load)
        if finding.dropped:
            self._doubt(finding)

    async def _count(self, question: Question, left_out: Sequence[Media]) -> int:
        """The prompt tokens of a control request, or 0 if it failed."""
        try:
            return int((await self._ask_without(question, left_out)).tokens.get("input_tokens", 0))
        except (SampleError, SetupError):
            return 0

    async def _count_with_filler(self, question: Question, left_out: Sequence[Media]) -> tuple[int, int]:
        """With the media and without, for a server that refuses an empty message.

        Sending the piece twice would save a request, but would wrongly doubt a server that reads just one.
        """
        messages = [
            dataclasses.replace(each, parts=[*each.parts, _FILLER]) if _is_emptied(each, left_out) else each
            for each in question.messages
        ]
        filled = dataclasses.replace(question, messages=messages)
        without = await self._count(filled, left_out)
        return (await self._count(filled, []) if without else 0), without

    def _take_earlier_findings(self, kind: str) -> None:
        """They are also passed on to this run's journal, for whoever replays that in turn."""
        calls = sample_calls().shared
        unread = calls.earlier.findings[self._findings_read.get(kind, 0) :]
        self._findings_read[kind] = self._findings_read.get(kind, 0) + len(unread)
        for line in unread:
            finding = _read_finding(line)
            if finding is None or (finding.server, finding.kind) != (self._server, kind):
                continue
            calls.listener.add_reply(line, True)
            if finding.dropped:
                self._doubt(finding)
            else:
                self._cleared_earlier[kind] = self._cleared_earlier.get(kind, Load()).joined(finding.load)

    def _doubt(self, finding: CheckOutcome) -> None:
        progress = self._progress.setdefault(finding.kind, _Progress())
        if progress.is_doubted:
            return
        progress.is_doubted = True
        what = f"the {finding.kind}"
        if finding.dropped != "all" and finding.load.pieces > 1:
            what = f"the {finding.dropped} of {count(finding.load.pieces, KINDS[finding.kind].noun)}"
        sample_calls().shared.listener.doubt(
            DROPPED_MEDIA.name,
            f"{self._model} drops {what} silently: a request took {finding.tokens:,} prompt tokens with it, "
            "and as many without.",
        )


def _is_shown_read(question: Question, kind: str, tokens: Tokens) -> bool:
    """A count of the media's own tokens proves that some piece was read. Of several, it may leave any out."""
    if tokens.get(f"{kind}_tokens"):
        return sum(media.kind == kind for media in question.media) == 1
    return bool(tokens.get("media_tokens")) and len(question.media) == 1


def _omissions(question: Question, kind: str, *, is_first_check: bool) -> Iterator[tuple[str, list[Media]]]:
    """A server whose context is full drops the first pieces, and one with a limit on their number the last."""
    own = [media for media in question.media if media.kind == kind]
    if is_first_check or len(question.media) == 1:
        yield "all", question.media
    if len(question.media) > 1:
        yield "first", own[:1]
    if own[-1] is not own[0]:
        yield "last", own[-1:]


def _is_emptied(message: Message, left_out: Sequence[Media]) -> bool:
    return bool(message.media) and all(
        not part.strip() if isinstance(part, str) else part in left_out for part in message.parts
    )


def _read_finding(line: JournalLine) -> CheckOutcome | None:
    """None if the line is damaged. The check is then made again."""
    with contextlib.suppress(TypeError, KeyError, ValueError):
        kept = line["reply"]
        # A journal may state less than the floor, such as 0 bytes.
        load = Load(*map(int, kept["load"])).floored()
        return CheckOutcome(kept["server"], kept["kind"], load, int(kept["tokens"]), kept["dropped"])
    return None
