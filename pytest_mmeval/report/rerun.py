"""The command that runs one sample again."""

import shlex

from pytest_mmeval.results.plan import ResultPlan
from pytest_mmeval.results.record import Record


def command(plan: ResultPlan) -> str | None:
    """It ends where a record's `narrowing` goes on."""
    if not plan.command:
        return None
    variables = [f"{name}={shlex.quote(value)}" for name, value in plan.environment.items()]
    return " ".join([*variables, shlex.join(["pytest", *plan.command, f"{plan.only_flag}="])])


def narrowing(plan: ResultPlan, record: Record) -> str:
    return shlex.quote(record.nodeid.partition("::")[2])
