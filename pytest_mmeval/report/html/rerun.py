"""The command that runs one sample again."""

import re
import shlex

from pytest_mmeval.redaction import HIDDEN
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.record import Record


def command(plan: ResultPlan) -> str | None:
    """The command up to its `--only=`, to which the page appends a record's `narrowing`."""
    if not plan.command:
        return None
    variables = [f"{name}={shlex.quote(value)}" for name, value in plan.environment.items()]
    line = " ".join([*variables, shlex.join(["pytest", *plan.command, f"{plan.only_flag}="])])
    if places := _places_of_secrets(plan):
        return f"# A secret is hidden in {', '.join(places)}. Put it back in the place of {HIDDEN}.\n{line}"
    return line


def narrowing(record: Record) -> str:
    return shlex.quote(record.nodeid.partition("::")[2])


def _places_of_secrets(plan: ResultPlan) -> list[str]:
    places = [name for name, value in plan.environment.items() if HIDDEN in value]
    flag = "the path"
    for word in plan.command:
        if found := re.match(r"--[\w.-]+|-\w", word):
            flag = found[0]
        if HIDDEN in word:
            places.append(flag)
    # A run folder may come from anyone, and a line break would end the comment.
    return [re.sub(r"[^\w. -]", "", place) for place in dict.fromkeys(places)]
