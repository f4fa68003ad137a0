"""Which benchmarks run in which conditions of `--degrade`, and what would make one of those meaningless."""

import dataclasses
import pkgutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_mmeval.data.sample import Variant, fields_of
from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.degradations.conditions import Condition
from pytest_mmeval.models.backends.backend import takes_no_media
from pytest_mmeval.models.factory import ModelFactory, capabilities_of
from pytest_mmeval.plugin.case import Case


def in_each_condition(clean: Variant, conditions: Sequence[Condition]) -> list[Variant]:
    """Leaves out a condition for a kind of media that the benchmark does not have."""
    kinds = clean.dataset.benchmark.media_columns
    touching = [condition for condition in conditions if condition.touched_among(kinds)]
    return [dataclasses.replace(clean, condition=condition) for condition in touching]


def import_functions(conditions: Iterable[Condition], folders: Sequence[Path]) -> None:
    for condition in conditions:
        if condition.function:
            sys.path.extend(str(folder) for folder in folders if str(folder) not in sys.path)
            try:
                function = pkgutil.resolve_name(condition.function)
            except Exception as error:
                raise SetupError(f"--degrade={condition.name}: {type(error).__name__}: {error}") from None
            if not callable(function):
                raise SetupError(f"--degrade={condition.name}: that is not a function")


def check_each_touches_media(conditions: Iterable[Condition], selected: Sequence[Case]) -> None:
    for condition in conditions:
        if not any(_touches(condition, case) for case in selected):
            kind = condition.degradation.kind if condition.degradation else "media"
            raise SetupError(f"--degrade={condition.name} changes {kind}, and no selected sample gives the model any")


def _touches(condition: Condition, case: Case) -> bool:
    dataset, fields = case.variant.dataset, fields_of(case.sample)
    return any(dataset.pieces(fields, kind) for kind in case.benchmark.media_columns if condition.touched_among([kind]))


def check_model_notices(case: Case, factory: ModelFactory, model: str, kind: str) -> None:
    """A model that never gets the media would seem to hold up perfectly."""
    condition = case.variant.condition
    assert condition
    if not capabilities_of(kind).reads_media:
        raise SetupError(f"--degrade needs a model that reads the media, and {model} does not")
    is_deaf = factory.hears_through_text(takes_stt=True)
    if is_deaf and not factory.stt_spec and "audio" in condition.touched_among(case.benchmark.media_columns):
        raise SetupError(f"--degrade={condition.name}: {model} takes no audio under this --api. Add --stt=SPEC.")
    degradation = condition.degradation
    if degradation and degradation.mixes_in and len(case.variant.dataset.sample_rows) < 2:
        raise SetupError(f"--degrade={condition.name} mixes in other clips of the set, which has only one")


def check_model_takes_media(variant: Variant, factory: ModelFactory) -> None:
    """A Python function gets only what it names."""
    condition = variant.condition
    assert condition
    kinds = condition.touched_among(variant.dataset.benchmark.media_columns)
    if not any(map(factory.model_may_take, kinds)):
        raise SetupError(takes_no_media(factory.model.name, kinds[0]))
