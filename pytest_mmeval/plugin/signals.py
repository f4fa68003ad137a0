"""A cancelled CI job gets SIGTERM. As Ctrl-C does, that should leave JUnit, a summary and the command to resume."""

import os
import signal
import threading

import pytest


def interrupt_on_sigterm(config: pytest.Config) -> None:
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        return
    process, interrupted = os.getpid(), False

    def interrupt(number: int, frame: object) -> None:
        nonlocal interrupted
        if os.getpid() != process:  # a forked child, such as one of an agent's, which must simply end
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        # The signal may come twice, to the process and to its group. The second must not break off the report.
        if not interrupted:
            interrupted = True
            raise KeyboardInterrupt

    def restore() -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    signal.signal(signal.SIGTERM, interrupt)
    config.add_cleanup(restore)
