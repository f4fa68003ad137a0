"""The value of `--model`, `--stt` or `--judge`, once it is read. `backends/kinds.py` reads it."""

from dataclasses import dataclass, field

from pytest_mmeval.errors import SetupError

from .providers import Provider

ROLES = ("model", "stt", "judge")


@dataclass(frozen=True)
class Spec:
    text: str
    role: str
    kind: str
    # What follows the kind's prefix, such as `MODULE:NAME`. For a server, it is the model's name there.
    target: str = ""
    provider: Provider | None = None
    is_rival: bool = field(default=False, compare=False)

    @property
    def flag(self) -> str:
        """The option that named it."""
        return "--versus" if self.is_rival else f"--{self.role}"

    def error(self, problem: str) -> SetupError:
        return SetupError(f"{self.flag}={self.text}: {problem}")
