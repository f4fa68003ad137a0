"""Finds a column that had to be read, such as one that `--set` maps, and that no body of the run did read."""

from collections.abc import Mapping

from pytest_mmeval.runs.record import Record


class UnreadColumns:
    """Each process knows only its own bodies. So each record comes with the columns that none of those had read yet."""

    def __init__(self) -> None:
        self._by_suite: dict[str, Mapping[str, str]] = {}

    def add(self, record: Record, unread: Mapping[str, str]) -> None:
        """`unread` has, for each column, what is wrong if nothing reads it."""
        if record.outcome == "error":
            return
        so_far = self._by_suite.get(record.suite, unread)
        self._by_suite[record.suite] = {name: problem for name, problem in so_far.items() if name in unread}

    def problem(self) -> str | None:
        problems = (problem for unread in self._by_suite.values() for problem in unread.values())
        return next(problems, None)
