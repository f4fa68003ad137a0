"""What pytest loads in every run. The rest loads only once there is an option of ours or a benchmark.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from . import garbage, private
from .options import table

if TYPE_CHECKING:
    from .roles import Role
    from .xdist.channels import Channels

_ROLE: pytest.StashKey[Role] = pytest.StashKey()
_CHANNELS: pytest.StashKey[Channels] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    table.add_options(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, args: list[str], parser: pytest.Parser
) -> Generator[None]:
    private.exempt_from_assertion_rewriting(early_config, "pytest_mmeval")
    garbage.reserve_last_cleanup(early_config)
    yield
    table.lengthen_short_names(args, parser)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if private.is_controller(config):
        from .xdist.channels import Channels

        config.stash[_CHANNELS] = Channels(lambda: _activate(session))
        config.pluginmanager.register(config.stash[_CHANNELS], "mmeval-channels")
    # With a model and a gate in the file, a benchmark that fails to appear must not pass unnoticed.
    is_gated = config.getini("mmeval_model") and (config.getini("mmeval_gate") or config.getini("mmeval_against"))
    if table.any_given(config) or config.getini("mmeval_suite") or is_gated:
        _activate(session)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, obj: object) -> None:
    # Not getattr: a module may hold lazy proxies, which act on any attribute.
    if type(obj) is type(_activate) and "__mmeval__" in vars(obj):
        _activate(collector.session)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, Any, Any]:
    if _ROLE in session.config.stash:
        garbage.leave_out_what_is_loaded(session.config)
    # Gate reports that came any later would leave the exit code at 0.
    try:
        return (yield)
    finally:
        if role := session.config.stash.get(_ROLE, None):
            role.finish()
            garbage.leave_out_what_is_left(session.config)


def _activate(session: pytest.Session) -> Any:
    stash = session.config.stash
    if _ROLE not in stash:
        garbage.collect_less_often(session.config)
        with garbage.leaving_out_imports(session.config), private.without_assertion_rewriting(session.config):
            from .roles import choose_role

        stash[_ROLE] = choose_role(session, stash.get(_CHANNELS, None))
    return stash[_ROLE]
