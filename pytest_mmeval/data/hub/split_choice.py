"""Which of a Hub dataset's splits to take."""

from collections.abc import Sequence
from typing import NamedTuple

from pytest_mmeval.errors import SetupError
from pytest_mmeval.hub import Hub
from pytest_mmeval.text import listing


class SplitChoice(NamedTuple):
    """The first split in `names` that the dataset has.

    Failing that, a dataset's only split serves if it is `if_alone`, or if that is `*`. With `takes_any`, so does `test`
    or any only split.
    """

    names: Sequence[str]
    if_alone: str | None
    takes_any: bool = False

    def among(self, offered: Sequence[str], hub: Hub) -> str:
        names = [*self.names, "test"] if self.takes_any else self.names
        if found := next((name for name in names if name in offered), None):
            return found
        if len(offered) == 1 and (self.takes_any or self.if_alone in ("*", offered[0])):
            return offered[0]
        raise SetupError(
            f"{hub} has no split {'test' if self.takes_any else names[0]!r}. Its splits: {listing(offered, 200)}. "
            f"Name one: --data=hf:{hub.repo}:{hub.config or ''}:{offered[-1]}"
        )
