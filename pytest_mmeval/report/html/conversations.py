"""Sorts a transcript, whose turns stand in the order of their arrival, into the conversations that the model had."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Turn = Mapping[str, Any]

_UNTIED = "the run did not record which question each of these belongs to"
_UNORDERED = "in the order of their calls, which need not be that of the conversations"


@dataclass
class Thread:
    """Turns to draw one under another, by their places in the transcript.

    Its `kind` is `conversation`, `branch`, `untied`, or `outside` for turns that the model had no part in.
    """

    kind: str
    turns: list[int]
    title: str = ""
    remark: str = ""
    # How many forks lie between a branch and the start of its conversation.
    depth: int = 0


@dataclass
class _Request:
    turns: list[int] = field(default_factory=list)
    # The place of the reply that it continues.
    after: int | None = None
    follow_ups: list["_Request"] = field(default_factory=list)


def threads_of(transcript: Sequence[Turn]) -> list[Thread]:
    """Empty where the transcript is one conversation, which reads rightly as it stands."""
    untied = _untied(transcript)
    requests = _requests(transcript, untied)
    openings = _link(requests)
    if not untied and len(openings) < 2 and all(len(request.follow_ups) < 2 for request in requests):
        return []

    # A block is a list of threads that stay together. Blocks go in the order in which they began.
    blocks = [list(_conversation(opening, number, untied)) for number, opening in enumerate(openings, 1)]
    _number_branches([thread for block in blocks for thread in block])
    blocks += [
        [Thread("untied", each, "Replies in the order of arrival", _UNTIED)] for each in _stretches(sorted(untied))
    ]
    outside = [place for place, turn in enumerate(transcript) if _is_outside(turn)]
    is_ordered = not untied and not _interleave([request.turns for request in requests])
    for each in _stretches(outside):
        thread = Thread("outside", each) if is_ordered else Thread("outside", each, "Other calls", _UNORDERED)
        blocks.append([thread])
    blocks.sort(key=lambda block: block[0].turns[0])
    return _joined([thread for block in blocks for thread in block])


def _is_outside(turn: Turn) -> bool:
    """A judge's turn, or one of the `stt` fixture, which names its recogniser. Other transcripts went to the model."""
    return turn["role"] == "judge" or (turn["role"] == "transcript" and turn.get("source") not in (None, "the row"))


def _untied(transcript: Sequence[Turn]) -> set[int]:
    """The replies whose question is unknown, and the tool calls that led to them."""
    places = {place for place, turn in enumerate(transcript) if turn.get("untied")}
    if not places:
        return places
    tied_replies = (turn for turn in transcript if turn["role"] == "assistant" and not turn.get("untied"))
    answered = {turn.get("request", 0) for turn in tied_replies if not turn.get("example")}
    for place, turn in enumerate(transcript):
        if turn["role"] == "tool" and turn.get("request", 0) not in answered:
            places.add(place)
    return places


def _requests(transcript: Sequence[Turn], untied: set[int]) -> list[_Request]:
    requests: dict[int, _Request] = {}
    for place, turn in enumerate(transcript):
        if place in untied or _is_outside(turn):
            continue
        request = requests.setdefault(turn.get("request", 0), _Request())
        request.turns.append(place)
        if request.after is None:
            request.after = turn.get("after")
    return list(requests.values())


def _link(requests: Sequence[_Request]) -> list[_Request]:
    """Gives each request its follow-ups, and returns those that follow none."""
    owners: dict[int | None, _Request] = {}
    openings = []
    for request in requests:
        if earlier := owners.get(request.after):
            earlier.follow_ups.append(request)
        else:
            openings.append(request)
        owners.update(dict.fromkeys(request.turns, request))
    return openings


def _conversation(opening: _Request, number: int, untied: set[int]) -> Iterator[Thread]:
    """Its turns up to the first fork, and then each branch, with its own branches after it."""
    remark = "continues one of the replies whose question is unknown" if opening.after in untied else ""
    pending = [(opening, Thread("conversation", [], f"Conversation {number}", remark))]
    while pending:
        request, thread = pending.pop()
        thread.turns += request.turns
        while len(request.follow_ups) == 1:
            (request,) = request.follow_ups
            thread.turns += request.turns
        yield thread
        pending += [(each, Thread("branch", [], depth=thread.depth + 1)) for each in reversed(request.follow_ups)]


def _number_branches(threads: Sequence[Thread]) -> None:
    latest_at_depth: dict[int, Thread] = {}
    branches = 0
    for thread in threads:
        if thread.kind == "branch":
            branches += 1
            thread.title = f"Branch {branches}"
            thread.remark = f"continues {latest_at_depth[thread.depth - 1].title.lower()}"
        latest_at_depth[thread.depth] = thread


def _stretches(places: Sequence[int]) -> list[list[int]]:
    """Groups the places that follow one another without a gap."""
    stretches: list[list[int]] = []
    for place in places:
        if stretches and stretches[-1][-1] == place - 1:
            stretches[-1].append(place)
        else:
            stretches.append([place])
    return stretches


def _interleave(requests: Sequence[Sequence[int]]) -> bool:
    """Whether any request began before an earlier one had ended."""
    places = [place for turns in requests for place in turns]
    return places != sorted(places)


def _joined(threads: Sequence[Thread]) -> list[Thread]:
    """Neighbours that are no conversation share one heading."""
    joined: list[Thread] = []
    for thread in threads:
        if joined and thread.kind in ("outside", "untied") and joined[-1].kind == thread.kind:
            joined[-1].turns += thread.turns
        else:
            joined.append(thread)
    return joined
