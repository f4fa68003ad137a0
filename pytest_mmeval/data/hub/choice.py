"""Which dataset on the Hub `--data` names, and which of its splits to take."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.data.splits import RequestedSplit
from pytest_mmeval.definition import DEFAULT, Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hub import Hub
from pytest_mmeval.text import listing

# The revision may come early, after the dataset's name, or late, after the config and the split.
_HUB = re.compile(
    r"hf:(?P<repo>[\w.-]+/[\w.-]+)(?:@(?P<early>[^\s:]+))?"
    r"(?::(?P<config>[^:@]*)(?::(?P<split>[\w.-]+))?(?:@(?P<late>[^\s:]+))?)?"
)


class SplitChoice(NamedTuple):
    """Which split to take, decided once the Hub has said which there are."""

    # The first of these that the dataset has is taken.
    names: Sequence[str]
    # Failing that, a dataset's only split serves if it has this name. `*` stands for any name.
    if_alone: str | None
    # Whether `test`, or else an only split of any name, serves too.
    takes_any: bool = False

    def among(self, offered: Sequence[str], hub: Hub) -> str:
        names = [*self.names, "test"] if self.takes_any else self.names
        if found := next((name for name in names if name in offered), None):
            return found
        if len(offered) == 1 and (self.takes_any or self.if_alone in ("*", offered[0])):
            return offered[0]
        raise SetupError(
            f"{hub} has no split {'test' if self.takes_any else names[0]!r}. Its splits: {listing(offered, 200)}. "
            f"Name one: --data=hf:{hub.repo}:{hub.config or ''}:{offered[-1]}"
        )


def choose_splits(benchmark: Benchmark, wanted: RequestedSplit, hub: Hub) -> SplitChoice:
    if wanted.split == DEFAULT:
        return SplitChoice([hub.split], if_alone=None) if hub.split else SplitChoice(["test"], if_alone="*")
    declared = benchmark.hub.get(wanted.split)
    if_alone = declared.split if declared else None
    if hub.split:
        return SplitChoice([hub.split], if_alone)
    return SplitChoice(benchmark.split_names(wanted.split), if_alone, wanted.takes_any)


def choose_dataset(benchmark: Benchmark, split: str, choice: str) -> tuple[Hub, str]:
    """The dataset that `hub` or `hf:…` means, and what to call it."""
    if choice != "hub":
        return _named_dataset(benchmark, split, choice)
    if split not in benchmark.hub:
        raise SetupError(f"{benchmark.name} has no dataset of its own on the Hub. Pass --data=PATH or hf:….")
    return benchmark.hub[split], str(benchmark.hub[split])


def is_own_dataset(benchmark: Benchmark, choice: str | Path) -> bool:
    """Whether `--data` names a dataset of the benchmark's `hub`, by that word or by its name."""
    parts = _HUB.fullmatch(choice) if isinstance(choice, str) else None
    if parts is None:
        return choice == "hub"
    return any(hub.repo.lower() == parts["repo"].lower() for hub in benchmark.hub.values())


def _named_dataset(benchmark: Benchmark, split: str, choice: str) -> tuple[Hub, str]:
    parts = _HUB.fullmatch(choice)
    if parts is None or (parts["early"] and parts["late"]):
        raise SetupError(
            f"--data={choice}: expected hf:OWNER/NAME[:CONFIG[:SPLIT]][@REVISION], as in hf:google/fleurs:de_de:test"
        )
    repo, is_precise = parts["repo"], bool(parts["config"] or parts["split"])
    declared = {name: hub for name, hub in benchmark.hub.items() if hub.repo.lower() == repo.lower()}
    if declared and split not in declared and not is_precise:
        other = next(iter(declared))
        raise SetupError(f"hf:{repo} is {benchmark.name}'s {other} split, not {split}. Add -m {other}.")
    hub = declared.get(split, Hub(repo))
    if parts["config"] not in (None, "", hub.config):
        # What the benchmark says of one config's splits and files need not hold for another.
        hub = Hub(hub.repo, config=parts["config"], revision=hub.revision)
    if parts["split"] not in (None, hub.split):
        hub = dataclasses.replace(hub, split=parts["split"], files=None)
    hub = dataclasses.replace(hub, revision=parts["early"] or parts["late"] or hub.revision)
    return hub, choice if is_precise else str(hub)
