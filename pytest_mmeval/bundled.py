"""Finds and imports suites: those that ship with the package, and those that other packages offer."""

import functools
import importlib
import importlib.metadata
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from .errors import SetupError
from .text import known

_PACKAGE = "pytest_mmeval_suites"
ENTRY_POINTS = "pytest_mmeval.suites"


def suites_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / "suites" if (package / "suites").is_dir() else package.parent / "suites"


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in suites_folder().glob("*/test_*.py"))


@functools.cache
def offers() -> dict[str, list[importlib.metadata.EntryPoint]]:
    """What installed packages offer under each name. Nothing of theirs is imported until it is asked for."""
    found: dict[str, list[importlib.metadata.EntryPoint]] = {}
    for entry in importlib.metadata.entry_points(group=ENTRY_POINTS):
        found.setdefault(entry.name, []).append(entry)
    return found


def suite_names() -> list[str]:
    return list(dict.fromkeys([*bundled_names(), *sorted(offers())]))


def package_of(entry: importlib.metadata.EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module


def offer_of(name: str) -> importlib.metadata.EntryPoint | None:
    """None for a bundled suite, whose name no package can take. Raises SetupError unless the name means one suite."""
    if name in bundled_names():
        return None
    entries = offers().get(name, [])
    if not entries:
        raise SetupError(
            f"--suite: there is no bundled suite {name!r}, and no package offers it. {known(name, suite_names())}"
        )
    if len(entries) > 1:
        packages = " and ".join(sorted(map(package_of, entries)))
        raise SetupError(f"the suite {name!r} is offered by {packages}. Uninstall all but one.")
    return entries[0]


def import_suite(name: str) -> ModuleType:
    if entry := offer_of(name):
        return _import_offer(entry)
    # The folder is imported under a name of our own, since a user's project may have a package called `suites`.
    if _PACKAGE not in sys.modules:
        spec = importlib.util.spec_from_file_location(_PACKAGE, suites_folder() / "__init__.py")
        assert spec
        sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{_PACKAGE}.{name}.test_{name}")


def _import_offer(entry: importlib.metadata.EntryPoint) -> ModuleType:
    try:
        return importlib.import_module(entry.module)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # `except Exception` would miss sys.exit and pytest.skip.
        cause = f"{type(error).__name__}: {error}"
        raise SetupError(f"cannot import the suite {entry.name!r} of {package_of(entry)}: {cause}") from None
