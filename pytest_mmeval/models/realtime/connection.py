"""One connection: what its server holds of the conversation, and the steps of a turn."""

import contextlib
import time
from collections.abc import Callable, Sequence

import pybase64

from pytest_mmeval.doubts import UNCONFIRMED_SETTINGS
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.models.calls.faults import Rejected, Transient
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.http.transport import Received, with_hold
from pytest_mmeval.models.protocols.realtime import Item, Speech, items_in
from pytest_mmeval.models.protocols.realtime_events import Event, fault_in, usage_of
from pytest_mmeval.models.protocols.realtime_session import (
    AlwaysDetects,
    Session,
    check_echo,
    detects_turns,
    may_truncate,
    silence_to_end_turn,
    without_turn_detection,
)
from pytest_mmeval.models.protocols.usage import as_object, read_tokens
from pytest_mmeval.models.timing.times import Times

from .channel import Channel
from .pacing import PacedSpeech
from .receipts import RECEIPTS, Receipts
from .turn import TurnLog

# Five seconds of sound, which as base64 is well under the megabyte that many servers take in one message.
_APPENDED_BYTES = 240_000
# The time for opening a session or confirming its settings, which takes none of the model's work.
_CONFIRMING_SECONDS = 30
# The silence after which a server has missed the user's turn. OpenAI's slowest detection waits for eight seconds.
_LONGEST_SILENCE = 10
_LOSSES = ("conversation.item.deleted", "conversation.item.truncated")


class Connection:
    """It lives on the network's loop, and serves one question at a time. After any fault it must be closed."""

    def __init__(self, remote: RemoteServer, channel: Channel, timeout: float) -> None:
        self._remote, self._channel, self._timeout = remote, channel, timeout
        # The server's conversation. None once that may hold anything else than a later question would have.
        self._held: list[Item] | None = []
        # The settings that we sent last.
        self._session: Session = {}
        self._is_greeted = self._has_audio_left = False
        # The server's account of its settings, since we last changed them.
        self._echo: Event | None = None
        self._receipts = Receipts()
        self._turn = TurnLog(remote)
        # The input tokens of the user's last turn under these settings.
        self._tokens_before: float = 0
        # What we are waiting for the server to do, for the message of a time-out.
        self.awaited = "open its session"

    async def can_go_on_to(self, request: Request) -> bool:
        """Whether the server holds the beginning of this conversation, and has done nothing since its last reply."""
        held = self._held
        if not held or request.fields["items"][: len(held)] != held:
            return False
        # A setting that is left out of an update keeps its value.
        if _without_tools(request.fields["session"]) != _without_tools(self._session):
            return False
        try:
            while received := await self._channel.receive(until=0):
                if str(received[0].get("type")).startswith(("error", "response.", "input_audio_buffer.", *_LOSSES)):
                    return False
        except (Transient, SampleError, SetupError):
            return False
        return True

    async def ask(self, request: Request, speech: PacedSpeech | None) -> Received:
        session, history, latest = (request.fields[name] for name in ("session", "items", "latest"))
        missing, self._held = history[len(self._held or ()) :], None
        self._turn, self._channel.bytes_read = TurnLog(self._remote), 0
        await self._wait_for("open its session", lambda: self._is_greeted)
        if speech:
            await self._load([*missing, *latest[:-1]], session)
            await self._speak(speech)
        else:
            await self._load(missing, session)
            await self._end_turn(latest)
        body = self._turn.body()
        # After several responses, the server holds the user's speech in pieces, and replies that no record has.
        if len(self._turn.responses) == 1 and not self._turn.times().is_untimed:
            with contextlib.suppress(Transient):
                if said := items_in(self._remote, body):
                    self._held = [*history, *latest, *said]
        times = with_hold(self._turn.times(), self._turn.user_ended, self._remote)
        doubt = self._check_growth(latest) or self._check_receipts()
        return Received(body, times, doubts={UNCONFIRMED_SETTINGS.name: doubt} if doubt else {})

    @property
    def billed(self) -> Tokens:
        """What the server has counted for this turn."""
        return read_tokens({"usage": usage_of(self._turn.responses)})

    def times_of_miss(self) -> Times:
        return self._turn.times()

    async def close(self) -> None:
        await self._channel.close()

    async def _load(self, items: Sequence[Item], session: Session) -> None:
        """Brings the server up to where the turn begins. None of this is timed."""
        if detects_turns(session) and any(isinstance(item, Speech) for item in items):
            await self._load_undetected(items, session)
            items = ()
        await self._configure(session)
        for item in items:
            await self._add(item)
        # Not every server confirms items, but one that answers this has read them.
        if items:
            await self._update_session()

    async def _load_undetected(self, items: Sequence[Item], session: Session) -> None:
        """With the detection of turns left on, the server would answer each earlier clip."""
        if self._has_audio_left:
            await self._channel.send("input_audio_buffer.clear")
        try:
            await self._load(items, without_turn_detection(session))
        except AlwaysDetects:
            said = f"{self._remote.url} takes each clip for a turn to answer, so it cannot be given earlier ones"
            raise Rejected(said, said) from None

    async def _configure(self, session: Session) -> None:
        if session != self._session:
            self._session, self._tokens_before = session, 0
            check_echo(self._remote, session, await self._update_session())

    async def _update_session(self) -> Event | None:
        self._echo = None
        await self._channel.send("session.update", session=self._session)
        await self._wait_for("confirm the session's settings", lambda: self._echo is not None)
        return self._echo

    async def _add(self, item: Item, before_end: Callable[[], None] = lambda: None) -> None:
        if isinstance(item, Speech):
            for start in range(0, len(item.pcm), _APPENDED_BYTES):
                await self._append(item.pcm[start : start + _APPENDED_BYTES])
            before_end()
            await self._channel.send("input_audio_buffer.commit")
        else:
            before_end()
            await self._channel.send("conversation.item.create", item=item)
        self._receipts.expect(item)

    async def _append(self, pcm: bytes) -> None:
        event = Audio.wire_forms["realtime"].part("pcm", pybase64.b64encode_as_string(pcm))
        await self._channel.send(event.pop("type"), **event)

    async def _end_turn(self, latest: Sequence[Item]) -> None:
        """The clock starts as soon as the server has an item to work on, since it may transcribe that at once."""
        turn = self._turn
        for item in latest:
            await self._add(item, before_end=turn.user_finishes)
        turn.user_finishes()
        turn.expect_response(is_paced=False)
        await self._channel.send("response.create")
        self.awaited = "end its reply"
        while not turn.responses or turn.is_responding:
            await self._take_next()

    async def _speak(self, speech: PacedSpeech) -> None:
        """Like a microphone, this goes on after the clip, until the reply has ended or the server has missed it."""
        turn, start = self._turn, time.perf_counter()
        patience = min(_LONGEST_SILENCE + silence_to_end_turn(self._session), self._timeout / 2)
        turn.expect_response(is_paced=True)
        self.awaited, self._has_audio_left = "end its reply", True
        for piece in speech.pieces():
            while await self._take_next(until=start + piece.due):
                pass
            if piece.ends_speech:
                turn.user_finishes()
                # If we are late, to catch up would rush the silence that the server must wait through.
                start = turn.user_ended - piece.due
            await self._append(piece.pcm)
            after_clip = piece.due - speech.seconds
            if after_clip >= 0 and turn.is_answered(after_clip):
                return
            if after_clip >= patience and not turn.is_busy:
                # A server that answers this has read all the audio before it. One that does not is at fault.
                await self._update_session()
                if not turn.is_busy:
                    return
                self.awaited = "end its reply"

    async def _wait_for(self, what: str, has_happened: Callable[[], bool]) -> None:
        self.awaited, deadline = what, time.perf_counter() + _CONFIRMING_SECONDS
        while not has_happened():
            if not await self._take_next(until=deadline):
                raise Transient(f"{self._remote.url} did not {what} in {_CONFIRMING_SECONDS} s")

    async def _take_next(self, until: float | None = None) -> bool:
        """Whether an event came by then."""
        if (received := await self._channel.receive(until)) is None:
            return False
        event, at = received
        kind = event.get("type")
        if kind == "error" or (kind is None and event.get("error")):
            self._take_error(event.get("error") or event)
        elif kind == "session.created":
            self._is_greeted = True
        elif kind == "session.updated":
            self._echo = as_object(event.get("session"))
        elif kind == "input_audio_buffer.speech_started" and not detects_turns(self._session):
            raise AlwaysDetects(self._remote)
        elif kind in RECEIPTS:
            self._receipts.add(event, has_responded=bool(self._turn.responses))
        elif kind in _LOSSES and not self._turn.was_talked_over and not may_truncate(self._session):
            said = f"{self._remote.url} dropped a part of the conversation ({kind})"
            raise Rejected(f"{said}. To allow that, pass {self._remote.params_option}=truncation=auto.", said)
        else:
            self._turn.add(event, at)
        return True

    def _take_error(self, error: object) -> None:
        is_second_response = as_object(error).get("code") == "conversation_already_has_active_response"
        if not (is_second_response and detects_turns(self._session) and self._turn.responses):
            raise fault_in(self._remote, error)
        self._turn.note_refusal_to_respond()

    def _check_growth(self, latest: Sequence[Item]) -> str | None:
        """Some servers repeat any setting, and shorten the history all the same."""
        # The turn after a tool's call also holds the model's reasoning, which later turns need not.
        if any(isinstance(item, dict) and item["type"] == "function_call_output" for item in latest):
            return None
        before, self._tokens_before = self._tokens_before, self.billed.get("input_tokens", 0)
        if 0 < self._tokens_before < before and not may_truncate(self._session):
            return f"{self._remote.url} seems to truncate conversations: a later turn took fewer input tokens."
        return None

    def _check_receipts(self) -> str | None:
        """A server that left out a part of the question may have answered all the same."""
        lacking = self._receipts.lacking
        return lacking and f"{self._remote.url} did not confirm {lacking}, and may have answered without it."


def _without_tools(session: Session) -> Session:
    return {name: value for name, value in session.items() if name != "tools"}
