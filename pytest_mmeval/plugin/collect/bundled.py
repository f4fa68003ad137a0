"""`--suite`: collects the bundled suites and those of other packages, wherever they are installed."""

import sys
from collections.abc import Generator
from pathlib import Path
from types import ModuleType

import pytest

from pytest_mmeval.bundled import import_suite, offer_of, suites_folder
from pytest_mmeval.errors import SetupError
from pytest_mmeval.plugin import private
from pytest_mmeval.plugin.options.values import RunOptions


class BundledModule(pytest.Module):
    """A suite's file, as if it stood in the project: its ids are the same anywhere, and conftest.py applies."""

    @property
    def suite_name(self) -> str:
        return self.path.parent.name

    def _getobj(self) -> ModuleType:
        try:
            if (offer := offer_of(self.suite_name)) and offer.module not in sys.modules:
                pytest.register_assert_rewrite(offer.module)
            return import_suite(self.suite_name)
        except SetupError as problem:
            raise self.CollectError(str(problem)) from None


class BundledSuites:
    def __init__(self, config: pytest.Config, options: RunOptions) -> None:
        self._names = options.suites
        if config.getoption("mmeval_suite") and config.args_source is not pytest.Config.ArgsSource.ARGS:
            config.args = []

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            files = (f"suites/{name}/test_{name}.py" for name in self._names)
            root = collector.config.rootpath
            report.result += [
                BundledModule.from_parent(collector, path=root / file, nodeid=private.node_id(file)) for file in files
            ]
        return report

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """In a checkout, a suite is not to be collected twice."""
        return (collection_path.name in self._names and collection_path.parent == suites_folder()) or None
