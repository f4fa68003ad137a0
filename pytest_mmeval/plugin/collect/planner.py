"""Makes the plan of a run from its items, and finds what would waste its calls."""

from collections.abc import Mapping, Sequence

import pytest

from pytest_mmeval.bundled import suites_folder
from pytest_mmeval.data.columns import missing_column
from pytest_mmeval.data.rows import fold
from pytest_mmeval.data.sample import Variant, fingerprint
from pytest_mmeval.definition import Benchmark, Context
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest, rank
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.media.degradations.conditions import CLEAN, Condition
from pytest_mmeval.media.video.video import DEFAULT_FRAMES
from pytest_mmeval.models.backends.backend import Capabilities, cannot_stream
from pytest_mmeval.models.factory import ModelFactory, capabilities_of
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.plugin import private
from pytest_mmeval.plugin.case import Case, Override, find_override, takes_stt
from pytest_mmeval.plugin.execute.lookahead import needs_of
from pytest_mmeval.plugin.options.table import flag_for
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.redaction import without_secrets
from pytest_mmeval.runs.plan import Plan, PlannedItem, ResultPlan, SuiteOutline
from pytest_mmeval.runs.record import tag_values

from . import command, identity
from .code import code_digest
from .conditions import check_model_notices, check_model_takes_media
from .loading import chosen_data


class Planner:
    """Describes the selected items as a `Plan`, which is plain data and all that the recorder knows of them.

    Items are grouped into results, one for each suite, split and mode, in the order of their declaration. For each
    result the planner notes what a reader or a gate will need (the data's source, the settings, what the selection left
    out, the command that runs it again). It also checks the keys and the media and calls the benchmark's own `check`,
    so that a mistake is a usage error before any call is paid for.
    """

    def __init__(
        self,
        config: pytest.Config,
        options: RunOptions,
        factory: ModelFactory,
        cases: Mapping[pytest.Item, Case],
        not_drawn: set[pytest.Item],
        not_rerun: set[pytest.Item],
    ) -> None:
        self._config, self._options, self._factory = config, options, factory
        self._cases, self._not_drawn, self._not_rerun = cases, not_drawn, not_rerun
        self._model_codes: set[str] = set()
        self._plan = Plan(notes=without_secrets(options.notes))

    def plan(self, session: pytest.Session, selected: Sequence[pytest.Item], benchmarks: list[Benchmark]) -> Plan:
        """`selected` holds the benchmarks' items, also those of other shards and those that --lf left out."""
        plan, cases = self._plan, self._cases
        groups: dict[tuple[Variant, str], list[pytest.Item]] = {}
        for item in selected:
            groups.setdefault((cases[item].variant, cases[item].mode), []).append(item)
        running = set(session.items)
        indexes = {}
        conditions = self._options.conditions
        for key in sorted(groups, key=lambda key: _declared_order(cases[groups[key][0]], benchmarks, conditions)):
            indexes[key] = len(plan.results)
            plan.results.append(self._result(groups[key], sum(item in running for item in groups[key])))
        if len({result.key for result in plan.results}) < len(plan.results):
            keys = [result.key for result in plan.results]
            raise SetupError(f"two benchmarks are named {max(keys, key=keys.count)[0]!r}. Rename one.")
        ranks = {}
        if self._options.stop_early:
            ranks = {item: rank(self._options.seed, *cases[item].identity) for item in selected}
            self._shuffle(session.items, ranks)
        positions = {item: position for position, item in enumerate(selected) if item in running}
        for key, result in indexes.items():
            for item in filter(running.__contains__, groups[key]):
                sample = cases[item].sample
                described = sample.id, sample.repeat, sample.tags, ranks.get(item, 0), positions[item]
                row = fingerprint(sample) if self._options.resume else None
                plan.items.append(PlannedItem(item.nodeid, result, *described, row))
        if self._options.shard:
            plan.selection_digest = digest(sorted((cases[i].identity, fingerprint(cases[i].sample)) for i in selected))
        plan.other_tests = [item.nodeid for item in session.items if item not in cases]
        plan.suites = {benchmark.name: _outline(benchmark) for benchmark in benchmarks}
        if self._options.shard:
            plan.answers = identity.answers_digest(self._options.model, self._options.model_folder)
            for name, rival in self._options.rivals.items():
                if answers := identity.answers_digest(rival.spec, rival.folder):
                    plan.rival_answers[name] = answers
        # If -k selected only rivals, the run is still that of --model.
        if plan.results and not plan.model:
            plan.model, plan.model_kind = _model_of(self._options.model, None)
        plan.revisions = without_secrets(self._factory.revisions)
        plan.rerun = bool(self._not_rerun)
        return plan

    def _shuffle(self, items: list[pytest.Item], ranks: Mapping[pytest.Item, int]) -> None:
        """Ordinary tests go first, so that none is lost. Benchmarks mix if they need the same fixtures."""
        groups: dict[object, int] = {}

        def order(item: pytest.Item) -> tuple[int, int]:
            if item not in ranks:
                return -1, 0
            return groups.setdefault(needs_of(item).shared, len(groups)), ranks[item]

        items.sort(key=order)

    def _result(self, items: list[pytest.Item], running: int) -> ResultPlan:
        first, case = items[0], self._cases[items[0]]
        assert isinstance(first, pytest.Function)
        benchmark, variant, dataset = case.benchmark, case.variant, case.variant.dataset
        kept = {self._cases[item].sample.id for item in items}
        kept |= {other.sample.id for other in map(self._cases.__getitem__, self._not_drawn) if other.variant is variant}
        kept -= {self._cases[item].sample.id for item in items if item in self._not_rerun}
        if len({(self._cases[item].sample.id, self._cases[item].sample.repeat) for item in items}) < len(items):
            raise SetupError(
                f"{benchmark.name}: two of the test's parameter values read {case.mode!r}. Make them differ."
            )
        left_out = {id(row.tags): row.tags for row in dataset.sample_rows if row.id not in kept}
        override = find_override(first, "model")
        factory = self._factory.for_model(case.rival)
        model, kind = _model_of(factory.model_spec, override)
        if case.rival is None:
            self._note_model(model, kind, override)
        if self._options.stream and not capabilities_of(kind).reads_media:
            self._note(cannot_stream(model, "has its answers ready"))
        named = factory.model_spec if override else None
        names = self._names_under_versus(first, case)
        if variant.condition:
            check_model_notices(case, factory, model, kind)
        can = capabilities_of(kind)
        if not self._options.dry and not all(
            item in self._not_rerun or private.will_be_skipped(item) for item in items
        ):
            self._check(first, factory, variant, kind, {self._cases[item].sample.id for item in items})
        self._note_examples(variant)
        for note in dataset.source.notes:
            self._note(without_secrets(note))
        self._note_model_code(first)
        is_bundled = benchmark.folder.is_relative_to(suites_folder())
        data = chosen_data(benchmark, self._options)
        compared = {key: benchmark.settings[key].comparable(value) for key, value in variant.settings.items()}
        compared = without_secrets(compared)
        scoring = {key: value for key, value in compared.items() if benchmark.settings[key].scoring}
        if takes_stt(first):
            # It measures the model here, so a better recogniser could hide a worse voice.
            scoring["--stt"] = without_secrets(self._factory.stt_label)
        hearing = (
            benchmark.needs_hearing
            if factory.hears_through_text(takes_stt(first)) and can.reads_media and not can.takes_transcript_beside_clip
            else False
        )
        has_judge, own_judge = "judge" in first.fixturenames, find_override(first, "judge")
        replaces_judge = own_judge and not own_judge.wraps_ours
        judge_code = self._judge_code(first)
        # A body may open a video of its own, so a number that was chosen counts even without a column of videos.
        may_send_frames = "video" in benchmark.media_columns or self._options.frames != DEFAULT_FRAMES
        return ResultPlan(
            suite=benchmark.name,
            split=dataset.split,
            mode=case.mode,
            axes={name: label.text for name, label in case.parameters.items()},
            positions={name: label.position for name, label in case.parameters.items() if label.is_object},
            split_aliases=benchmark.split_names(dataset.split)[1:],
            metrics=dict(benchmark.metrics),
            headline=list(benchmark.headline),
            categories=list(benchmark.categories),
            tags=_tag_values(variant),
            left_out=list(left_out.values()),
            selection=digest(sorted({self._cases[item].sample.id for item in items}))[:12],
            data=without_secrets(dataset.source.name),
            data_commit=dataset.source.commit,
            data_size=len(dataset.sample_rows),
            data_is_sample=benchmark.data_is_sample and (data is None or data.text == "bundled"),
            data_chosen=data is not None,
            settings=without_secrets(dict(variant.settings)),
            scoring_settings=scoring,
            comparable_settings=compared,
            prompt_digest=variant.prompt and digest(variant.prompt)[:12],
            frames=self._options.frames if may_send_frames else None,
            judge=without_secrets(self._judge_name(first)),
            judge_code=judge_code.digest,
            floor=hearing if isinstance(hearing, bool) else list(hearing),
            items=running,
            command=command.arguments(first, case, self._options),
            environment=without_secrets(
                command.environment(self._options, self._factory.judge_spec if has_judge else None)
            ),
            only_flag=flag_for(self._config, "only"),
            code_digest=code_digest(benchmark, self._config.rootpath),
            files=identity.scoring_files(first, benchmark, is_bundled=is_bundled) | judge_code.files,
            is_bundled=is_bundled,
            model=_own_model(model, case, override),
            model_kind=kind if case.rival else None,
            model_names=names,
            condition=self._condition_of(first, variant),
            condition_code=self._condition_code(first, variant),
            model_axes=["model"] if names else _axes_behind(override, case),
            must_ask=without_secrets(named.text) if named else None,
            unasked_judge=without_secrets(self._options.judge.text) if replaces_judge and self._options.judge else None,
            rerun=not self._not_rerun.isdisjoint(items),
        )

    def _note_model(self, name: str, kind: str, override: Override | None) -> None:
        if override and self._options.model and not override.wraps_ours:
            self._note(f"The model is {override.label}, which takes the place of --model.")
        if name not in self._plan.model.split(" + "):
            self._plan.model = " + ".join(filter(None, [self._plan.model, name]))
        self._plan.model_kind = kind

    def _names_under_versus(self, item: pytest.Function, case: Case) -> list[str]:
        contenders = self._options.contenders
        if not contenders or "model" not in item.fixturenames:
            return []
        name = case.rival or next(iter(contenders))
        return [without_secrets(contenders[name].spec.text), name]

    def _condition_of(self, item: pytest.Function, variant: Variant) -> str | None:
        if variant.condition:
            return variant.condition.name
        return CLEAN if self._options.conditions and "model" in item.fixturenames else None

    def _condition_code(self, item: pytest.Function, variant: Variant) -> str | None:
        if variant.condition is None or variant.condition.function is None:
            return None
        function = Spec(variant.condition.name, "model", "agent", variant.condition.function)
        return identity.code_of(item, [], [function], lambda spec: None).digest

    def _note_examples(self, variant: Variant) -> None:
        dataset, pool = variant.dataset, variant.examples
        if pool and pool is not dataset and pool.rows == dataset.rows:
            self._note(
                f"{dataset.benchmark.name}: {dataset.source.name} has no {pool.split} split of its own, so a sample's "
                "examples are other samples of the set that is scored."
            )

    def _note(self, text: str) -> None:
        if text not in self._plan.notes:
            self._plan.notes.append(text)

    def _note_model_code(self, item: pytest.Function) -> None:
        options = self._options
        cascade = None if takes_stt(item) else options.stt
        code = identity.code_of(item, ["model"], [options.model, cascade], self._factory.revision_of)
        for name, rival in options.rivals.items():
            theirs = identity.code_of(item, [], [rival.spec], self._factory.for_model(name).revision_of)
            self._plan.model_files |= theirs.files
            if theirs.digest:
                self._plan.rival_codes[name] = theirs.digest
        self._plan.model_files |= code.files
        if code.digest:
            self._model_codes.add(code.digest)
            self._plan.model_code = digest(sorted(self._model_codes))[:12]

    def _judge_code(self, item: pytest.Function) -> identity.Code:
        fixtures = [name for name in ("judge", "stt") if name in item.fixturenames]
        specs = [self._options.judge if name == "judge" else self._options.stt for name in fixtures]
        return identity.code_of(item, fixtures, specs, self._factory.revision_of)

    def _judge_name(self, item: pytest.Function) -> str | None:
        if "judge" not in item.fixturenames:
            return None
        override = find_override(item, "judge")
        if override and not override.wraps_ours:
            return override.label
        params = f" {dumps(self._options.judge_params, sort_keys=True).decode()}" if self._options.judge_params else ""
        return self._factory.judge_spec.text + params + (f" through {override.label}" if override else "")

    def _check(self, item: pytest.Function, factory: ModelFactory, variant: Variant, kind: str, ids: set[str]) -> None:
        """`factory` is that of the item's own model."""
        options, dataset = self._options, variant.dataset
        benchmark = dataset.benchmark
        selected = (row.fields for row in dataset.sample_rows if row.id in ids)
        has_transcripts = all(dataset.transcript(row) or not dataset.pieces(row, "audio") for row in selected)

        def is_asked(name: str) -> bool:
            override = find_override(item, name)
            return name in item.fixturenames and (override is None or override.wraps_ours)

        if is_asked("model"):
            factory.check_model(benchmark, has_transcripts=has_transcripts, takes_stt=takes_stt(item))
            factory.check_data(dataset)
            if variant.condition:
                check_model_takes_media(variant, factory)
        if is_asked("judge"):
            self._factory.check_judge(benchmark)
        if takes_stt(item):
            if not options.stt:
                raise SetupError(f"{benchmark.name} listens with the `stt` fixture. Name a recogniser with --stt=SPEC.")
            self._factory.check_transcriber(benchmark)
        if (can := capabilities_of(kind)).reads_media and not options.blind:
            self._check_media(variant, can, factory.hears_through_text(takes_stt(item)))
        if benchmark.check:
            benchmark.check(
                Context(
                    dataset.split,
                    variant.mode,
                    variant.settings,
                    kind,
                    options.offline,
                    dataset.rows,
                    dataset.source.hub,
                )
            )

    def _check_media(self, variant: Variant, can: Capabilities, hears_through_text: bool) -> None:
        dataset = variant.dataset
        rows = dataset.rows
        if dataset.benchmark.media_is_optional and not dataset.kinds_with_media:
            return
        for medium, (column, *_) in dataset.benchmark.media_columns.items():
            if medium == "audio" and any(dataset.pieces(row, medium) for row in rows):
                self._factory.check_transcriber(dataset.benchmark)
            has_text = medium == "audio" and any(dataset.transcript(row) is not None for row in rows)
            if any(dataset.pieces(row, medium) for row in rows) or (
                has_text and (hears_through_text or can.takes_transcript_beside_clip)
            ):
                continue
            source, own_format = dataset.source.name, dataset.benchmark.read is not None
            problem = f"no sample of {source} has {medium}, which this model needs."
            if advice := dataset.source.layout.advice_on_media:
                problem += f" {advice}"
            elif not own_format:
                present = {name: None for name in dataset.columns if name != fold(column)}
                hint = "To use its transcripts, pass --stt=SPEC." if has_text else "To run without, pass --blind."
                problem = f"{missing_column(column, source, present)} {hint}"
            raise SetupError(f"{dataset.benchmark.name}: {problem}")


def _model_of(spec: Spec | None, override: Override | None) -> tuple[str, str]:
    """Its name and its kind."""
    if override is None:
        assert spec
        return without_secrets(spec.text), spec.kind
    if override.wraps_ours and spec:
        return without_secrets(f"{spec.text} through {override.label}"), spec.kind
    return without_secrets(override.label), "agent"


def _own_model(model: str, case: Case, override: Override | None) -> str | None:
    """None where it is the run's."""
    if override is None:
        return model if case.rival else None
    labels = [case.parameters[name].text for name in _axes_behind(override, case)]
    return f"{model}[{without_secrets('-'.join(labels))}]" if labels else model


def _axes_behind(override: Override | None, case: Case) -> list[str]:
    """The test's own parameters on which the user's `model` fixture depends."""
    names = [name for name in case.parameters if override and name in override.depends_on]
    return [name for name in names if not (case.rival and name == "model")]


def _declared_order(case: Case, benchmarks: list[Benchmark], conditions: list[Condition]) -> tuple[int, ...]:
    variant, benchmark = case.variant, case.benchmark
    return (
        benchmarks.index(benchmark),
        benchmark.splits.index(variant.dataset.split),
        benchmark.modes.index(variant.mode),
        conditions.index(variant.condition) if variant.condition else -1,
        *(label.position for label in case.parameters.values()),
    )


def _tag_values(variant: Variant) -> dict[str, list[str]]:
    benchmark = variant.dataset.benchmark
    distinct = {id(row.tags): row.tags for row in variant.dataset.sample_rows}.values()
    values = {tag: sorted({value for tags in distinct for value in tag_values(tags, tag)}) for tag in benchmark.tags}
    if benchmark.categories:
        declared = [name for name in benchmark.categories if name in values["category"]]
        values["category"] = list(dict.fromkeys(declared + values["category"]))
    return values


def _outline(benchmark: Benchmark) -> SuiteOutline:
    splits = [name for split in benchmark.splits for name in benchmark.split_names(split)]
    return SuiteOutline(dict(benchmark.metrics), splits, list(benchmark.modes), list(benchmark.tags))
