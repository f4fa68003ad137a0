"""Finds and imports the suites that ship with the package."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

_PACKAGE = "pytest_mmeval_suites"


def suites_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / "suites" if (package / "suites").is_dir() else package.parent / "suites"


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in suites_folder().glob("*/test_*.py"))


def import_suite(name: str) -> ModuleType:
    if _PACKAGE not in sys.modules:
        spec = importlib.util.spec_from_file_location(_PACKAGE, suites_folder() / "__init__.py")
        assert spec
        sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{_PACKAGE}.{name}.test_{name}")
