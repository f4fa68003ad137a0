"""The command that runs one sample again."""

import shlex

from pytest_mmeval.results.plan import ResultPlan
from pytest_mmeval.results.record import Record


def command(plan: ResultPlan) -> str | None:
    """It ends where a record's `narrowing` goes on."""
    if not plan.command:
        return None
    variables = [f"{name}={shlex.quote(value)}" for name, value in plan.environment.items()]
    return " ".join([*variables, shlex.join(["pytest", *plan.command, f"{plan.only_flag or plan.sample_flag}="])])


def narrowing(plan: ResultPlan, record: Record) -> str:
    if plan.only_flag:
        return shlex.quote(record.nodeid.partition("::")[2])
    # An earlier release's run, whose command was not made to go with --only.
    return shlex.join([record.id, *([f"--repeats={record.repeat + 1}"] if record.repeat else [])])
