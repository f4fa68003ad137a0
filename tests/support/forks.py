"""Real processes that start in milliseconds, by forking with the slow imports already done.

A fresh interpreter takes two seconds to import pytest and `openai`, and the tests start several hundred.
"""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import types

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        *("soundfile", "soxr", "scipy.special", "scipy.sparse.csgraph", "PIL.Image", "jinja2", "execnet"),
        *("whisper_normalizer.english", "sacrebleu", "rapidfuzz.distance"),
        *("pytest_mmeval.plugin.roles", "pytest_mmeval.cli"),
        *(f"pytest_mmeval.models.backends.{name}" for name in ("server", "answer_file", "suite_method")),
        *("pytest_mmeval.models.http.sdk", "pytest_mmeval.models.http.direct"),
    ]
)


def run_program(program, args, folder, env, log):
    """The body of a forked `pytest` or `mmeval`. It leads a process group of its own."""
    os.setsid()
    # A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.freeze()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    # As in a user's process, the tests' own modules cannot be imported.
    sys.path[:] = [path for path in sys.path if os.path.basename(path) != "tests"]
    sys.dont_write_bytecode = True
    sys.argv = [program, *args]
    with open(log, "w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if "-n" in args:
        _fork_workers(int(args[args.index("-n") + 1]))
    if program == "pytest":
        from pytest import main
    else:
        from pytest_mmeval.cli import main
    sys.exit(int(main(args) or 0))


def _fork_workers(count):
    """Have processes ready for execnet, which xdist asks for new interpreters. Any further one is really new."""
    ready, start_process = [], subprocess.Popen
    for _ in range(count):
        ready.append(_fork_worker(ready))

    def popen(args, **options):
        is_execnet = "exec(eval(sys.stdin.readline()))" in str(args)
        return ready.pop(0) if is_execnet and ready else start_process(args, **options)

    subprocess.Popen = popen


def _fork_worker(siblings):
    (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
    if pid := os.fork():
        os.close(their_in)
        os.close(their_out)
        return types.SimpleNamespace(
            pid=pid,
            stdin=os.fdopen(our_out, "wb"),
            stdout=os.fdopen(our_in, "rb"),
            wait=lambda: os.waitpid(pid, 0)[1],
            kill=lambda: os.kill(pid, 9),
        )
    try:
        os.dup2(their_in, 0)
        os.dup2(their_out, 1)
        inherited = [pipe.fileno() for each in siblings for pipe in (each.stdin, each.stdout)]
        for descriptor in (their_in, their_out, our_in, our_out, *inherited):
            os.close(descriptor)
        sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
        exec(eval(sys.stdin.readline()), {"__name__": "__main__", "sys": sys})
    finally:
        os._exit(0)
