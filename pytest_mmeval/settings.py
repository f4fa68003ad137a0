"""A benchmark's own settings, as `--set KEY=VALUE` gives them."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from .errors import SetupError
from .hashing import digest

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@dataclass(frozen=True)
class Setting:
    """One `--set` key. Its type is that of `default`, or `kind` where the default is None.

    `scoring` says that the setting changes what a score means, so `--against` refuses runs that differ in it.
    `hub_default` takes the place of `default` where the data is the benchmark's own on the Hub.
    """

    default: Any
    help: str = ""
    _: KW_ONLY
    kind: type | None = None
    choices: Sequence[str] = ()
    low: float | None = None
    high: float | None = None
    scoring: bool = True
    hub_default: Any = None

    def default_for(self, *, is_own_hub: bool) -> Any:
        return self.hub_default if is_own_hub and self.hub_default is not None else self.default

    def parse(self, key: str, text: str, folder: Path) -> Any:
        try:
            return self._convert(text.strip(), folder)
        except ValueError as error:
            raise SetupError(f"--set {key}={text}: {error}") from None

    def comparable(self, value: Any) -> Any:
        """The value as it compares between machines: a file by its content, not its path."""
        if isinstance(value, Path):
            return f"file {digest(value.read_bytes())[:12]}" if value.is_file() else value.name
        return value

    def _convert(self, text: str, folder: Path) -> Any:
        kind: Any = self.kind or (str if self.default is None else type(self.default))
        if issubclass(kind, Path):
            path = folder / Path(text).expanduser()
            if not text or not path.exists():
                raise ValueError(f"there is no file {path}")
            return path
        if kind is bool:
            if text.lower() not in _BOOLEANS:
                raise ValueError("expected true or false")
            return _BOOLEANS[text.lower()]
        if kind in (int, float):
            return self._number(text, kind)
        if self.choices and text not in self.choices:
            raise ValueError(f"expected one of {', '.join(self.choices)}")
        return kind(text)

    def _number(self, text: str, kind: type) -> Any:
        try:
            number = kind(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise ValueError("expected a whole number" if kind is int else "expected a number")
        if self.low is not None and number < self.low:
            raise ValueError(f"expected at least {self.low:g}")
        if self.high is not None and number > self.high:
            raise ValueError(f"expected at most {self.high:g}")
        return number
