"""Tells a body that stumbled over the model's bad JSON, which is a miss, from one with a bug, which is an error."""

import json

from pytest_mmeval.models.calls.sample import SampleCalls
from pytest_mmeval.models.reply import on_json_read
from pytest_mmeval.text import one_line


class JsonWatch:
    """For one body."""

    def __init__(self, calls: SampleCalls) -> None:
        self._calls = calls
        # For each use of `reply.json`, why it gave nothing, or else None.
        self._problems: list[str | None] = []

    def enter(self) -> None:
        on_json_read.set(self._problems.append)

    def was_last_unreadable(self) -> bool:
        return bool(self._problems[-1] if self._problems else self._calls.json_problem)

    def excuses(self, error: BaseException) -> bool:
        """Whether bad JSON explains what the body raised. If so, that becomes the sample's miss."""
        problem = self._calls.json_problem or next(filter(None, reversed(self._problems)), None)
        if problem is None or not _may_come_of_bad_json(error):
            return False
        # The message names the exception, in case it was a bug after all.
        self._calls.json_problem = f"{problem}, and the body then raised {one_line(repr(error), 120)}"
        self._calls.tallies["stumbled"] = 1
        return True


def _may_come_of_bad_json(error: BaseException) -> bool:
    """The body used the None, as in `reply.json["total"]`, or parsed the reply's text by itself."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(_may_come_of_bad_json, error.exceptions))
    if isinstance(error, TypeError | AttributeError):
        return "NoneType" in str(error)
    import pydantic

    return isinstance(error, json.JSONDecodeError | pydantic.ValidationError)
