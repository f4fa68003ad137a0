"""The `mmeval` command."""

import argparse
import sys
from collections.abc import Sequence

from .commands import gating
from .errors import SetupError
from .redaction import hide_environment_keys, redact
from .text import printable

USAGE_ERROR = 4


def main(args: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="mmeval", description="Work with the runs that pytest-mmeval records.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (gating,):
        module.register(commands)
    options = parser.parse_args(args)
    hide_environment_keys()
    try:
        return int(options.run(options))
    except (SetupError, OSError) as error:
        print(f"mmeval: {printable(redact(str(error)))}", file=sys.stderr)
        return USAGE_ERROR
