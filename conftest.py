"""In this checkout, `pytest --model=…` runs the suites and a plain `pytest` runs the tests."""

import pytest


def pytest_configure(config: pytest.Config) -> None:
    paths_given = config.args_source is pytest.Config.ArgsSource.ARGS
    if config.getoption("mmeval_model") and not config.getoption("mmeval_suite") and not paths_given:
        config.args = [str(config.rootpath / "suites")]
