"""All that knows of format 1. What is stored in it is upgraded here as it loads."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pytest_mmeval.models.journal import EarlierReplies, JournalLine, RequestId
from pytest_mmeval.redaction import HIDDEN

from .plan import ResultPlan


def upgrade_journal(lines: Iterable[JournalLine], plans: Sequence[ResultPlan]) -> list[JournalLine]:
    """For the run with these plans. A resumed run's journal may hold both formats, so each line says its own."""
    renamed = {
        f"{plan.suite}/{plan.split}/{_mode_by_position(plan)}/": f"{plan.suite}/{plan.split}/{plan.mode}/"
        for plan in plans
        if plan.positions
    }
    upgraded = []
    for line in lines:
        if "format" not in line:
            line = line.copy()
            if start := next((start for start in renamed if line["sample"].startswith(start)), None):
                line["sample"] = renamed[start] + line["sample"].removeprefix(start)
            # The first release could not put a hidden key back, and a changed reply could change a score.
            if "sealed" not in line and HIDDEN in str(line["reply"]):
                line["usable"] = False
        upgraded.append(line)
    return upgraded


def _mode_by_position(plan: ResultPlan) -> str:
    """Format 1 named a parameter that is an object by its position among the values."""
    return plan.mode_with({**plan.axes, **{name: str(position) for name, position in plan.positions.items()}})


def lacks_exact_verdicts(header: Mapping[str, Any]) -> bool:
    """The first release took a reply with just the expected words for right, so its journal has no verdict on it."""
    return not header.get("judges_exact_matches", header["format"] > 1)


class RepliesOfAnyFormat(EarlierReplies):
    """Also finds what the first release filed otherwise, which only the request can show."""

    def __init__(self, *, without_exact_verdicts: bool) -> None:
        super().__init__()
        self._without_exact_verdicts = without_exact_verdicts

    def find(self, request: RequestId) -> JournalLine | None:
        if found := super().find(request):
            return found
        # An agent's request did not end in its fixture's parameters, so only the same sample may take such a reply.
        content = request.content
        if not (isinstance(content, list) and isinstance(content[-1], str) and content[-1] != "streamed"):
            return None
        found = self.find_own(dataclasses.replace(request, content=content[:-1]))
        return found if found and "format" not in found else None

    def excuse_for_exact_match(self) -> str | None:
        if not self._without_exact_verdicts:
            return None
        return (
            "The reused run did not ask its judge about replies that have just the expected words, so those count as "
            "yes. Without --offline, the judge is asked."
        )
