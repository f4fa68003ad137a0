"""The models of `--versus`, and the short names by which results and gates know them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.redaction import without_secrets


class Contender(NamedTuple):
    spec: Spec
    # What a path in the spec is relative to.
    folder: Path


def name_contenders(contenders: Sequence[Contender]) -> dict[str, Contender]:
    """By name, in the order given. A name has no URL, since it goes into baseline files and a port may change."""
    named: dict[str, Contender] = {}
    for place, contender in enumerate(contenders, 1):
        spec = contender.spec
        if any(spec.text == other.spec.text for other in named.values()):
            raise SetupError(f"--versus={spec.text}: that model is in the run already")
        name = without_secrets(spec.text.partition("@")[0] if spec.provider else spec.text)
        named[f"{name}#{place}" if name in named else name] = contender
    return named
