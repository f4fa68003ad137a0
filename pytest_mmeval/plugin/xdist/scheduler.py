"""Deals items to xdist's workers so that each can see what is coming."""

from typing import Any

from xdist.scheduler import load

from pytest_mmeval.plugin import private

# Items queued for each call in flight. A worker reports in order, so this is how far the others can get
# while one slow sample holds up its reports.
_DEPTH = 40


# It has its base's name because xdist prints that name, also in runs without benchmarks.
class LoadScheduling(load.LoadScheduling):  # type: ignore[misc]
    """xdist's own scheduler until it is given `shares`. From then on it keeps each worker's queue deep.

    xdist would hand out a few items at a time near the end, and a worker can only run ahead within its queue.
    """

    def __init__(self, config: Any, log: Any) -> None:
        super().__init__(config, log)
        # Each worker's part of --concurrency; empty in a run without benchmarks.
        self.shares: dict[Any, int] = {}
        self.stopped = False
        # Under --stop-early: how far beyond the oldest unfinished item the others may go.
        self.reach: int | None = None
        self.collection: list[str] | None

    def schedule(self) -> None:
        if not self.shares:
            super().schedule()
            return
        if self.collection is None:
            if not private.collections_agree(self):
                return
            self.collection = next(iter(self.node2collection.values()))
            self.pending[:] = range(len(self.collection))
        self._top_up()

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        if not self.shares:
            super().check_schedule(node, duration)
        elif self.stopped or self.reach or len(self.node2pending[node]) <= self.shares.get(node, 0) * (_DEPTH - 2):
            self._top_up()

    def _top_up(self) -> None:
        """Deal in planned order, each item to the worker that has the least for its share."""
        if self.stopped:
            self.pending.clear()
        ready = [node for node in self.node2pending if node in self.node2collection and not node.shutting_down]
        hands: dict[Any, list[int]] = {node: [] for node in ready if self.shares.get(node)}

        def load_of(node: Any) -> float:
            return (len(self.node2pending[node]) + len(hands[node])) / self.shares[node]

        oldest = min((queue[0] for queue in (*self.node2pending.values(), self.pending) if queue), default=0)
        dealt = 0
        while hands and dealt < len(self.pending) and load_of(node := min(hands, key=load_of)) < _DEPTH:
            if self.reach and self.pending[dealt] > oldest + self.reach:
                # xdist's worker runs an item only once it has the next one, so the oldest's holder must get one more.
                waiting = (each for each in hands if self.node2pending[each] + hands[each] == [oldest])
                if (node := next(waiting, None)) is None:
                    break
            hands[node].append(self.pending[dealt])
            dealt += 1
        del self.pending[:dealt]
        for node, hand in hands.items():
            if hand:
                private.deal(self, node, hand)
        if not self.pending:
            for node in ready:
                node.shutdown()
