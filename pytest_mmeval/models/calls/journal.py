"""Every try of every call, kept as it ends, so that all are counted and no reply is paid for twice."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

from pytest_mmeval.doubts import HELD_TIMES
from pytest_mmeval.hashing import digest
from pytest_mmeval.jsonio import dumps, read_lines
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.metric import FIRST_AUDIO, FIRST_TOKEN
from pytest_mmeval.models.timing.times import Times
from pytest_mmeval.redaction import redact, seal, unseal
from pytest_mmeval.text import count, listing, short_path

from .sent_media import MEDIA_FOLDER

# Of a run folder, its journal and a baseline file.
FORMAT = 2

# By kind, as `protocols/usage.py` names them. All are whole numbers but `audio_seconds`.
Tokens = dict[str, float]
# No reply has more. A count beyond it is a mistake, and is left out like any other that makes no sense.
MOST_TOKENS = 10**12
# The role of a line that is no call, but what a check for dropped media found.
FINDING = "finding"


class CallResult(NamedTuple):
    """What one call gave. `reply` is plain JSON, in a shape that the caller chooses."""

    reply: Any
    tokens: Tokens
    times: Times
    # What the model said aloud.
    audio: Audio | None = None
    # What is known against this reply, by the kind's name. It comes back whenever the reply does.
    doubts: Mapping[str, str] = {}


@dataclass
class RequestId:
    """What the journal knows a call by. `content` holds all that could change the reply."""

    role: str
    content: Any
    sample: str
    repeat: int
    # A body that asks the same thing twice wants two replies. This is how often it has asked already.
    number: int = 0
    # Of a control request: the role whose server it goes to.
    checks: str | None = None
    # Whether the sample's model is one of --versus.
    for_rival: bool = False
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        self.digest = digest([self.role, self.content, self.repeat])

    @property
    def key(self) -> str:
        return f"{self.digest}.{self.number}"


class JournalLine(TypedDict):
    """A line of `journal.jsonl`. docs/runs.md describes the fields."""

    format: NotRequired[int]
    key: str
    sample: str
    role: str
    reply: Any
    tokens: Tokens
    seconds: float
    usable: bool
    # Of a try that failed, and so has no reply: why, and whether it is known to cost nothing.
    fault: NotRequired[str]
    free: NotRequired[bool]
    # Of a control request: the role whose server it went to.
    checks: NotRequired[str]
    versus: NotRequired[bool]
    # Whether secrets in the reply were replaced by marks from which they can be put back.
    sealed: NotRequired[bool]
    # Only a streamed reply has `firsts`, and only one from a batch has `seconds_for_others`.
    firsts: NotRequired[dict[str, float]]
    seconds_for_others: NotRequired[float]
    # Only where the server decided when to answer: whether it cut in, and whether the reply has no wait to report.
    interrupted: NotRequired[bool]
    untimed: NotRequired[bool]
    # Whether it came from another run, whose timing it therefore has.
    reused: NotRequired[bool]
    doubts: NotRequired[dict[str, str]]
    # The file of the reply's audio within the run folder, and on the way to that folder its content.
    audio: NotRequired[str]
    base64: NotRequired[str]


def line_of(request: RequestId, result: CallResult, *, usable: bool) -> JournalLine:
    """The line for a result, apart from its audio."""
    times = result.times
    line = JournalLine(
        format=FORMAT,
        key=request.key,
        sample=request.sample,
        role=request.role,
        reply=result.reply,
        tokens=result.tokens,
        seconds=times.seconds,
        usable=usable,
    )
    if request.checks:
        line["checks"] = request.checks
    if request.for_rival:
        line["versus"] = True
    if times.is_streamed:
        line["firsts"] = times.firsts
    if times.seconds_for_others:
        line["seconds_for_others"] = times.seconds_for_others
    if times.interrupted is not None:
        line["interrupted"] = times.interrupted
    if times.is_untimed:
        line["untimed"] = True
    doubts = {HELD_TIMES.name: times.hold, **result.doubts} if times.hold else result.doubts
    if doubts:
        line["doubts"] = {kind: redact(text) for kind, text in doubts.items()}
    return line


def result_in(line: JournalLine) -> CallResult:
    """The reverse of `line_of`."""
    firsts, doubts = line.get("firsts", {}), dict(line.get("doubts", {}))
    times = Times(
        line["seconds"],
        is_streamed="firsts" in line,
        first_token=firsts.get(FIRST_TOKEN),
        first_audio=firsts.get(FIRST_AUDIO),
        seconds_for_others=line.get("seconds_for_others", 0.0),
        hold=doubts.pop(HELD_TIMES.name, None),
        interrupted=line.get("interrupted"),
        is_untimed=line.get("untimed", False),
    )
    return CallResult(line["reply"], line["tokens"], times, doubts=doubts)


def read_journal(path: Path, note: Callable[[str], None]) -> list[JournalLine]:
    """A damaged line costs only its own reply."""
    damaged: list[int] = []
    lines = list(read_lines(path, damaged))
    sound = [cast(JournalLine, line) for line in lines if _is_sound(line)]
    if lost := len(damaged) + len(lines) - len(sound):
        where = f" (line {listing(damaged, 5)})" if damaged else ""
        note(f"{short_path(path)} has {count(lost, 'damaged line')}{where}, whose replies are lost. The rest serve.")
    whole = [line for line in sound if "audio" not in line or read_media([path.parent], line["audio"])]
    if lost := len(sound) - len(whole):
        note(f"{short_path(path.parent / MEDIA_FOLDER)} lacks the audio of {count(lost, 'reply')}. The rest serve.")
    return whole


def read_media(folders: Sequence[Path], file: str) -> bytes | None:
    """From the first of these run folders in which the file still has the digest that it is named by."""
    for path in (folder / MEDIA_FOLDER / Path(file).name for folder in folders):
        with contextlib.suppress(OSError, ValueError):
            if digest(content := path.read_bytes()) == path.stem:
                return content
    return None


def _is_sound(line: dict[str, Any]) -> bool:
    """Whether each field that we read has its type."""
    tokens, firsts, doubts = line.get("tokens"), line.get("firsts", {}), line.get("doubts", {})
    if not (isinstance(tokens, dict) and isinstance(firsts, dict) and isinstance(doubts, dict)):
        return False
    numbers = [line.get("seconds"), line.get("seconds_for_others", 0), *tokens.values(), *firsts.values()]
    texts = [line.get(name) for name in ("key", "sample", "role")]
    texts += [line.get(name, "") for name in ("audio", "fault", "checks")]
    texts += doubts.values()
    is_failed_try = "fault" in line and not line.get("usable")
    return (
        all(isinstance(number, int | float) and 0 <= number <= MOST_TOKENS for number in numbers)
        and all(isinstance(text, str) for text in texts)
        and isinstance(line.get("usable"), bool)
        and all(isinstance(line.get(name, False), bool) for name in ("interrupted", "untimed"))
        and (line.get("reply") is not None or is_failed_try)
    )


def sealed(line: JournalLine) -> JournalLine:
    """The line as it may be stored."""
    reply = seal(line["reply"])
    return {**line, "reply": reply, "sealed": dumps(reply) != dumps(line["reply"])}


def _unsealed(line: JournalLine) -> JournalLine | None:
    """None if a key is hidden in the reply that cannot be put back: a changed reply could change a score."""
    try:
        return {**line, "reply": unseal(line["reply"])} if line.get("sealed") else line
    except KeyError:
        return None


class EarlierReplies:
    """Earlier replies, by the digest of their request."""

    def __init__(self) -> None:
        # By the request's key and the sample that asked.
        self._own: dict[tuple[str, str], JournalLine] = {}
        # By the key alone. These are another run's replies, which any sample may take.
        self._anyones: dict[str, JournalLine] = {}
        self._unusable: dict[tuple[str, str], list[JournalLine]] = {}
        self.findings: list[JournalLine] = []

    def add(self, lines: Sequence[JournalLine], *, shared: bool) -> int:
        """`shared` is for another run's replies, and lets one sample take what another got to the same request.

        Returns how many replies cannot serve because of a key in them.
        """
        replies, lost = [], 0
        for line in lines:
            if line["role"] == FINDING:
                self.findings.append(line)
            if line["usable"]:
                reply = _unsealed({**line, "reused": True} if shared else line)
                if reply is None:
                    lost += 1
                else:
                    replies.append(reply)
            elif not shared:
                self._unusable.setdefault((line["key"], line["sample"]), []).append(line)
        # In reverse, so that of two replies to one request the first stands, as it does in the records.
        for line in reversed(replies):
            if shared:
                self._anyones[line["key"]] = line
            self._own[line["key"], line["sample"]] = line
        return lost

    def find(self, request: RequestId) -> JournalLine | None:
        return self.find_own(request) or self._anyones.get(request.key)

    def find_own(self, request: RequestId) -> JournalLine | None:
        return self._own.get((request.key, request.sample))

    def take_unusable(self, request: RequestId) -> list[JournalLine]:
        """The tries of this request that gave nothing usable before the run was resumed. Each is returned only once."""
        return self._unusable.pop((request.key, request.sample), [])

    def excuse_for_exact_match(self) -> str | None:
        """Why a missing verdict on a reply with just the expected words may count as yes, if it may."""
        return None
