"""Sets each value of a structured answer against the expected one, with lists in whichever order fits best."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.text import one_line

from .field_values import Node
from .pairing import best_pairs, pair_equals

# The limits on the search, after equal items have been paired: for two lists, and for a whole answer. A step is one
# item of a list, and takes about as long as this many cells of a matrix, or this share of a call of NumPy.
MOST_PAIRS = 10_000_000
MOST_STEPS = 5_000_000
_CELLS_IN_STEP = 200
_STEPS_IN_CALL = 10
# The field of a value that has no name, as in an answer that is a plain list.
_NAMELESS = "item"


class Place(NamedTuple):
    # Such as `items.price`, and `items[2].price`.
    field: str = ""
    label: str = ""

    def within(self, key: str) -> "Place":
        # Keys are the model's own text, of any length.
        field = one_line(f"{self.field}.{key}" if self.field else key)
        return Place(field, one_line(f"{self.label}.{key}") if self.label != self.field else field)

    def at(self, position: int | str) -> "Place":
        return Place(self.field, f"{self.label}[{position}]")


class Match(NamedTuple):
    """A single value of the answer, of the expected one, or of both."""

    field: str
    label: str
    given: Node | None
    expected: Node | None

    @property
    def is_right(self) -> bool:
        return bool(self.given and self.expected and self.given.form == self.expected.form)


class Matcher:
    """For one sample. If it `gave_up`, a better pairing of some list may exist."""

    def __init__(self) -> None:
        self._steps = 0
        self.gave_up = False

    def matches(self, given: Node | None, expected: Node | None, place: Place | None = None) -> Iterator[Match]:
        """In the order of the expected answer."""
        place = place or Place()
        sides = [node for node in (expected, given) if node]
        if not sides:
            return
        if all(node.is_single for node in sides):
            yield Match(place.field or _NAMELESS, place.label or _NAMELESS, given, expected)
        elif all(node.fields for node in sides):
            for key in dict.fromkeys(key for node in sides for key in node.fields):
                ours, theirs = (node.fields.get(key) if node else None for node in (given, expected))
                yield from self.matches(ours, theirs, place.within(key))
        elif all(node.items for node in sides):
            yield from self._in_lists(given.items if given else (), expected.items if expected else (), place)
        else:
            yield from self.matches(None, expected, place)
            yield from self.matches(given, None, place)

    def _in_lists(
        self, given: Sequence[tuple[int, Node]], expected: Sequence[tuple[int, Node]], place: Place
    ) -> Iterator[Match]:
        items = [node for _, node in given]
        partners = {theirs: ours for ours, theirs, _ in self._pairs(items, [node for _, node in expected])}
        # Items that have nothing in common are set side by side in their order, which changes no count.
        spare = iter(sorted(set(range(len(items))) - set(partners.values())))
        for index, (position, node) in enumerate(expected):
            partner = partners[index] if index in partners else next(spare, None)
            yield from self.matches(None if partner is None else items[partner], node, place.at(position))
        for index in spare:
            yield from self.matches(items[index], None, place.at("+"))

    def _pairs(self, given: Sequence[Node], expected: Sequence[Node]) -> list[tuple[int, int, int]]:
        """Each pair's two places, and the number of values that are right in it."""
        twins = pair_equals([node.form for node in given], [node.form for node in expected])
        pairs = [(ours, theirs, given[ours].size) for ours, theirs in twins.pairs]
        rows, columns = _containers(given, twins.given), _containers(expected, twins.expected)
        if len(rows) * len(columns) > MOST_PAIRS:
            self.gave_up = True
        elif rows and columns:
            weights = self._weights([given[at] for at in rows], [expected[at] for at in columns])
            pairs += [(rows[row], columns[column], int(weights[row, column])) for row, column in best_pairs(weights)]
        return pairs

    def _weights(self, given: Sequence[Node], expected: Sequence[Node]) -> Any:
        """A matrix of how many values would be right, for each given node against each expected one."""
        import numpy

        weights = numpy.zeros((len(given), len(expected)), dtype=numpy.int32)
        if not self._can_spend(_STEPS_IN_CALL + weights.size // _CELLS_IN_STEP):
            return weights
        codes = {node.form: code for code, node in enumerate(expected) if node.is_single}
        if codes:
            given_codes = [codes.get(node.form, -1) for node in given]
            weights += numpy.equal.outer(given_codes, [codes.get(node.form, -2) for node in expected])
        rows_of = _places_by_key(given)
        for key, columns in _places_by_key(expected).items():
            if rows := rows_of.get(key):
                ours, theirs = [given[at].fields[key] for at in rows], [expected[at].fields[key] for at in columns]
                weights[numpy.ix_(rows, columns)] += self._weights(ours, theirs)
        expected_lists = _lists_among(expected)
        for row, ours in _lists_among(given).items():
            for column, theirs in expected_lists.items():
                if not self._can_spend(_STEPS_IN_CALL + len(ours) + len(theirs)):
                    return weights
                weights[row, column] = sum(right for _, _, right in self._pairs(ours, theirs))
        return weights

    def _can_spend(self, steps: int) -> bool:
        self._steps += steps
        self.gave_up = self.gave_up or self._steps > MOST_STEPS
        return self._steps <= MOST_STEPS


def _containers(nodes: Sequence[Node], places: Sequence[int]) -> list[int]:
    """Those that can be right in part. They are sorted by content, so that the order of a list settles no tie."""
    return sorted((at for at in places if not nodes[at].is_single), key=lambda at: nodes[at].form)


def _places_by_key(nodes: Sequence[Node]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for place, node in enumerate(nodes):
        for key in node.fields:
            found[key].append(place)
    return found


def _lists_among(nodes: Sequence[Node]) -> dict[int, list[Node]]:
    return {place: [item for _, item in node.items] for place, node in enumerate(nodes) if node.items}
