"""Turns each benchmark into items, and draws `--limit` and `--shard` from what pytest has selected."""

from collections.abc import Mapping
from typing import Any

import pytest

from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.data.sample import Sample, Variant, variant_of
from pytest_mmeval.definition import Benchmark, benchmark_of
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import rank
from pytest_mmeval.models.factory import ModelFactory
from pytest_mmeval.plugin import private
from pytest_mmeval.plugin.case import Case, Override, find_override
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.redaction import redact
from pytest_mmeval.runs.plan import Plan
from pytest_mmeval.text import listing

from .conditions import check_each_touches_media, import_functions, in_each_condition
from .loading import Loader, check_names
from .markers import Markers
from .parameters import ParameterLabels
from .planner import Planner
from .skipped import is_whole_collection, suites_under

_NO_MODEL = "no model: pass --model=SPEC, or --model=oracle for a self-check"


class _RuledOut:
    """Stands in for the samples of a benchmark that was not loaded."""


class Collector:
    """Parametrizes each benchmark with its samples, and narrows them to those that are to run.

    It loads only the splits and modes that `-m` could select, so that data which is ruled out is never downloaded.
    pytest then applies `-m` and `-k` to the items as usual. From what is left, `--sample` picks ids, `--limit` makes a
    seeded draw from each suite, and `--shard` keeps every Nth sample of that draw. The items beyond the limit and those
    of other shards are remembered: they are not run, but the plan must not take them for a narrower selection.
    """

    def __init__(self, config: pytest.Config, options: RunOptions, factory: ModelFactory, show: ShowProgress) -> None:
        self._config, self._options, self._factory = config, options, factory
        self._markers = Markers(config)
        self._loader = Loader(options, show)
        self._benchmarks: list[Benchmark] = []
        # Those that ask the model, under --degrade.
        self._degradable: set[Benchmark] = set()
        self._idle: list[str] = []
        self._skipped_suites: dict[str, str] = {}
        self._variants: list[Variant] = []
        self._collected: set[tuple[str, str, str]] = set()
        # Kept until collection ends, where raising it gives one usage error and not a collection error for each file.
        self._problem: SetupError | None = None
        self._selected: list[pytest.Item] | None = None
        self._not_drawn: set[pytest.Item] = set()
        self._other_shards: set[pytest.Item] = set()
        self.labels = ParameterLabels()
        private.collect_everything_under_lf(config)
        self.cases: dict[pytest.Item, Case] = {}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped and isinstance(report.longrepr, tuple):
            reason = redact(f"{report.nodeid}: {report.longrepr[2].removeprefix('Skipped: ')}")
            path = self._config.rootpath / report.nodeid.partition("::")[0]
            self._skipped_suites |= dict.fromkeys(suites_under(path, self._config), reason)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        benchmark = benchmark_of(metafunc.function)
        if benchmark is None:
            return
        self._markers.register(benchmark)
        wanted = list(self._markers.selectable(benchmark, metafunc.definition))
        override = find_override(metafunc.definition, "model")
        has_model = self._options.model is not None or (override is not None and not override.wraps_ours)
        parameters = []
        if has_model:
            self._benchmarks.append(benchmark)
            for split, mode, _ in wanted:
                if self._problem:
                    break
                try:
                    for variant in self._variants_of(metafunc, self._loader.variant(benchmark, split, mode)):
                        parameters += self._parameters(variant)
                except SetupError as problem:
                    self._problem = problem
        elif wanted:
            self._idle.append(benchmark.name)
            split, mode, category = wanted[0]
            marks = self._markers.marks(benchmark, split, mode, {"category": category} if category else {})
            parameters = [pytest.param(None, id="no-model", marks=[*marks, pytest.mark.skip(reason=_NO_MODEL)])]
        metafunc.parametrize("sample", parameters or [pytest.param(_RuledOut, id="not-loaded")])
        if parameters and self._options.contenders and "model" in metafunc.fixturenames:
            self._add_rivals(metafunc, benchmark, override)

    def _variants_of(self, metafunc: pytest.Metafunc, clean: Variant) -> list[Variant]:
        if not self._options.conditions or "model" not in metafunc.fixturenames:
            return [clean]
        if "degrade" in metafunc.fixturenames:
            raise SetupError(f"{clean.dataset.benchmark.name} has a `degrade` of its own. Rename it to use --degrade.")
        self._degradable.add(clean.dataset.benchmark)
        return [clean, *in_each_condition(clean, self._options.conditions)]

    def _add_rivals(self, metafunc: pytest.Metafunc, benchmark: Benchmark, override: Override | None) -> None:
        """As the parameter of our `model` fixture, so that the user's fixtures which ask for it get each in turn."""
        definitions = private.fixture_definitions(metafunc.definition).get("model", ())
        if override and (not override.wraps_ours or any(each.params for each in definitions)):
            self._problem = self._problem or SetupError(
                f"--versus cannot reach {benchmark.name}, whose model is chosen by {override.label}. "
                "Give the rivals to that as parameters, or leave it out."
            )
        else:
            metafunc.parametrize("model", list(self._options.contenders), indirect=True)

    def _parameters(self, variant: Variant) -> list[object]:
        self._variants.append(variant)
        dataset, repeats = variant.dataset, self._options.repeats
        benchmark = dataset.benchmark
        prefix = ""
        if len(benchmark.splits) > 1:
            prefix += f"{dataset.split}-"
        if len(benchmark.modes) > 1:
            prefix += f"{variant.mode}-"
        suffix = f"-{variant.condition.name}" if variant.condition else ""
        # Fresh marks for each item would nearly double collection time.
        distinct = {id(row.tags): row.tags for row in dataset.sample_rows}
        marks = {
            key: self._markers.marks(benchmark, dataset.split, variant.mode, tags) for key, tags in distinct.items()
        }
        return [
            pytest.param(
                Sample(variant, row, repeat),
                id=f"{prefix}{row.id}" + (f"-r{repeat}" if repeat else "") + suffix,
                marks=marks[id(row.tags)],
            )
            for row in dataset.sample_rows
            for repeat in range(repeats)
        ]

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """Notes each result before -m and -k apply, so that a gate can tell a deselected one from a lost one."""
        options = self._options
        if (options.gates or options.against or options.shard) and (case := self._case_of(item)):
            self._collected.add((case.benchmark.name, case.sample.split, case.mode))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        self.cases = {item: case for item in items if (case := self._case_of(item))}
        ids = set(self._options.samples)
        dropped = {item for item in items if not self._is_wanted(item, ids)}
        self._selected = [item for item in items if item not in dropped]
        if self._options.limit or self._options.shard:
            self._draw({item: self.cases[item] for item in self._selected if item in self.cases})
        if dropped := dropped | self._not_drawn | self._other_shards:
            self._config.hook.pytest_deselected(items=[item for item in items if item in dropped])
            items[:] = [item for item in items if item not in dropped]

    def _is_wanted(self, item: pytest.Item, ids: set[str]) -> bool:
        """By `--only`, and by the `ids` of `--sample`."""
        if self._options.only and item.nodeid.partition("::")[2] != self._options.only:
            return False
        if case := self.cases.get(item):
            return not ids or case.sample.id in ids
        return _params_of(item).get("sample") is not _RuledOut

    def _case_of(self, item: pytest.Item) -> Case | None:
        sample = _params_of(item).get("sample")
        if type(sample) is not Sample:
            return None
        labels = self.labels.of(variant_of(sample).dataset.benchmark, _params_of(item))
        if not self._options.contenders or "model" not in labels:
            return Case.of(sample, labels)
        # The result of --model keeps the name that it has without rivals, so that it compares with any baseline.
        label = labels.pop("model")
        if label.text not in self._options.rivals:
            return Case.of(sample, labels)
        return Case.of(sample, {**labels, "model": label}, label.text)

    def _draw(self, cases: dict[pytest.Item, Case]) -> None:
        """Find the items that are beyond --limit, and those that belong to other shards."""
        by_suite: dict[str, list[tuple[str, str, str]]] = {}
        samples = {case.identity for case in cases.values()}
        for sample in sorted(samples, key=lambda sample: (sample[0], rank(self._options.seed, *sample))):
            by_suite.setdefault(sample[0], []).append(sample)
        drawn = [sample for suite in by_suite.values() for sample in suite[: self._options.limit]]
        index, shards = self._options.shard or (1, 1)
        within_limit, in_shard = set(drawn), set(drawn[index - 1 :: shards])
        self._not_drawn = {item for item, case in cases.items() if case.identity not in within_limit}
        self._other_shards = {item for item, case in cases.items() if case.identity not in in_shard} - self._not_drawn

    def _check_conditions(self, selected: list[Case]) -> None:
        conditions = self._options.conditions
        import_functions(conditions, self._factory.folders)
        # One sample's command keeps the conditions that were meant for other benchmarks.
        if not self._options.only:
            check_each_touches_media(conditions, [case for case in selected if case.benchmark in self._degradable])

    def make_plan(self, session: pytest.Session) -> Plan | None:
        """None if collection broke off. Raises SetupError for whatever can be found wrong before any call."""
        if self._problem:
            raise self._problem
        if self._selected is None:
            return None
        if self._benchmarks:
            check_names(self._benchmarks, self._options, whole=is_whole_collection(self._config))
            loaded = {row.id for variant in self._variants for row in variant.dataset.sample_rows}
            if unknown := [id for id in self._options.samples if id not in loaded]:
                raise SetupError(f"--sample: no selected split has the id {listing(unknown)}")
        if self._options.only and not self._selected:
            raise SetupError(f"--only: there is no item {self._options.only}")
        # Other plugins, and --lf, may have dropped more since.
        running = set(session.items)
        drawn = [item for item in self._selected if item in self.cases and item not in self._not_drawn]
        if drawn and self._options.conditions:
            self._check_conditions([self.cases[item] for item in drawn])
        dropped = set(drawn) - running - self._other_shards
        # What --lf left out stays in the plan, so that no gate which covers it is passed without it.
        matters = self._options.gates or self._options.against or any(item in running for item in drawn)
        is_rerun = bool(self._config.getoption("lf", False) and matters)
        everywhere = drawn if is_rerun else [item for item in drawn if item not in dropped]
        planner = Planner(
            self._config, self._options, self._factory, self.cases, self._not_drawn, dropped if is_rerun else set()
        )
        plan = planner.plan(session, everywhere, self._benchmarks)
        plan.idle, plan.skipped_suites = self._idle, self._skipped_suites
        if not any("[" in argument for argument in self._config.args):
            plan.collected = sorted(map(list, self._collected))
        return plan


def _params_of(item: pytest.Item) -> Mapping[str, Any]:
    return getattr(getattr(item, "callspec", None), "params", {})
