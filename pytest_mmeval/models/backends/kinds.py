"""The kinds of model, and which of them a spec names. A new kind is a `Backend` and a line in `KINDS`."""

import dataclasses
import pkgutil
from typing import NamedTuple

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.redaction import hide_secrets_in

from .backend import Backend


class Kind(NamedTuple):
    # A prefix with its colon, or else the whole spec.
    written: str
    # As `MODULE:CLASS`. It is imported only when a run names the kind.
    backend: str


# By the name that `model.kind` and a run's `model_kind` give.
KINDS = {
    "agent": Kind("py:", "pytest_mmeval.models.backends.agent:Agent"),
    "file": Kind("file:", "pytest_mmeval.models.backends.answer_file:AnswerFile"),
    "checkpoint": Kind("hf:", "pytest_mmeval.models.backends.checkpoint.backend:Checkpoint"),
    "oracle": Kind("oracle", "pytest_mmeval.models.backends.suite_method:SuiteMethod"),
    "baseline": Kind("baseline", "pytest_mmeval.models.backends.suite_method:SuiteMethod"),
    "chat": Kind("", "pytest_mmeval.models.backends.server:ServerModel"),
}
# The kind of a spec that names no other.
_DEFAULT_KIND = "chat"
# `--judge=rules` asks no model, so it has no backend.
RULES = "rules"


def backend_of(kind: str) -> type[Backend]:
    backend: type[Backend] = pkgutil.resolve_name(KINDS[kind].backend)
    return backend


def known_prefixes() -> list[str]:
    return [kind.written for kind in KINDS.values() if kind.written.endswith(":")]


def parse_spec(text: str, role: str, *, is_rival: bool = False) -> Spec:
    spec = dataclasses.replace(_with_kind(text.strip(), role), is_rival=is_rival)
    if not spec.text:
        raise SetupError(f"{spec.flag} is empty. Is a variable unset?")
    # A spec that a fixture returns has passed through no option, where this would have been done.
    hide_secrets_in(spec.text)
    if spec.kind == RULES and role == "judge":
        return spec
    if spec.kind == RULES or role not in backend_of(spec.kind).roles:
        raise spec.error(f"that cannot serve as {spec.flag}")
    return backend_of(spec.kind).read_spec(spec)


def _with_kind(text: str, role: str) -> Spec:
    if text == RULES:
        return Spec(text, role, RULES)
    for name, kind in KINDS.items():
        is_prefix = kind.written.endswith(":")
        if text == kind.written or (is_prefix and text.startswith(kind.written)):
            return Spec(text, role, name, text.removeprefix(kind.written))
    return Spec(text, role, _DEFAULT_KIND, text)
