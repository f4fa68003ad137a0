"""Whether a server has acknowledged what we added to its conversation."""

from collections import Counter

from pytest_mmeval.models.protocols.realtime import Item, Speech
from pytest_mmeval.models.protocols.realtime_events import Event
from pytest_mmeval.models.protocols.usage import as_object

_COMMITTED = "input_audio_buffer.committed"
RECEIPTS = (_COMMITTED, "conversation.item.added", "conversation.item.created", "conversation.item.done")


class Receipts:
    """Those of one connection. They are counted and not matched, since a server need not give its items ids."""

    def __init__(self) -> None:
        self._clips = self._others = 0
        # The ids under which the server has committed clips, in order.
        self._clip_ids: list[object] = []
        # For our other items, by the type of the event, as each may get several.
        self._receipts: Counter[str] = Counter()
        self._confirms_items = False

    def expect(self, item: Item) -> None:
        if isinstance(item, Speech):
            self._clips += 1
        else:
            self._others += 1

    def add(self, event: Event, *, has_responded: bool) -> None:
        if event["type"] == _COMMITTED:
            self._clip_ids.append(event.get("item_id"))
            return
        item = as_object(event.get("item"))
        if has_responded and (item.get("role") == "assistant" or item.get("type") == "function_call"):
            return
        self._confirms_items = True
        if not self._is_clip(item):
            self._receipts[event["type"]] += 1

    @property
    def lacking(self) -> str | None:
        """A clip always gets a receipt. For other items, silence tells something only from a server that gives any."""
        if len(self._clip_ids) < self._clips:
            return "a clip"
        if self._confirms_items and max(self._receipts.values(), default=0) < self._others:
            return "a part of the conversation"
        return None

    def _is_clip(self, item: Event) -> bool:
        if isinstance(parts := item.get("content"), list) and parts:
            return as_object(parts[0]).get("type") == "input_audio"
        return item.get("type", "message") == "message" and item.get("id", "") in self._clip_ids
