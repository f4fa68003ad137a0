"""What the project's pytest configuration says of its data, for `mmeval check`. pytest itself reads it."""

import contextlib
import io
import sys
from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError

from .collect.loading import check_names, chosen_renames, chosen_source
from .options.values import RunOptions, read_options


class ConfiguredProject:
    """Starts pytest as for a run on these paths, and stops it before it collects anything."""

    _options: RunOptions
    # What a run without arguments collects: the configured suites, and the test paths.
    default_sources: list[str]

    def __init__(self, paths: Sequence[str], data: Sequence[str], settings: Sequence[str]) -> None:
        self._problem: SetupError | None = None
        self._import_path: list[str] = []
        arguments = [*(f"--mmeval-data={each}" for each in data), *(f"--mmeval-set={each}" for each in settings)]
        with contextlib.redirect_stderr(io.StringIO()) as complaint:
            pytest.main(["--capture=no", "--assert=plain", *arguments, *paths], plugins=[self])
        if self._problem:
            raise self._problem
        if not self._import_path:
            raise SetupError(f"pytest cannot start in this project: {complaint.getvalue().strip()}")
        # pytest takes its `pythonpath` out again as it ends, and the test files are yet to be imported.
        sys.path[:] = self._import_path

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        try:
            self._options = read_options(config)
        except SetupError as problem:
            self._problem = problem
        else:
            self.default_sources = [*self._options.suites, *config.args]
            self._is_at_root = config.invocation_params.dir == config.rootpath
            self._import_path = list(sys.path)
        return 0

    def check_names(self, benchmarks: Sequence[Benchmark], *, are_default: bool) -> None:
        check_names(benchmarks, self._options, whole=are_default and self._is_at_root)

    def source(self, benchmark: Benchmark) -> str | Path:
        return chosen_source(benchmark, self._options)

    def renames(self, benchmark: Benchmark) -> dict[str, str]:
        return chosen_renames(benchmark, self._options)
