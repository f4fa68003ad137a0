"""Loads a benchmark's splits with the data and settings that the options choose."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.data.columns import known_columns, unread_mapping
from pytest_mmeval.data.dataset import Dataset
from pytest_mmeval.data.hub.choice import is_own_dataset
from pytest_mmeval.data.hub.copies import CommitCheck
from pytest_mmeval.data.opening import is_keyword as is_keyword
from pytest_mmeval.data.rows import fold
from pytest_mmeval.data.sample import Variant
from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.plugin.options.values import Given, RunOptions
from pytest_mmeval.text import known, listing

_COLUMN = "column."


def chosen_data(benchmark: Benchmark, options: RunOptions) -> Given | None:
    return options.data.get(benchmark.name) or options.data.get("")


def _keys(benchmark: Benchmark) -> list[str]:
    keys = list(benchmark.settings)
    if benchmark.prompt is not None:
        keys.append("prompt")
    return keys


def chosen_settings(benchmark: Benchmark, options: RunOptions) -> dict[str, Given]:
    """The `--set` pairs that apply to a benchmark. `SUITE.KEY` outranks `KEY`."""
    prefix = f"{benchmark.name}."
    pairs = sorted(options.settings.items(), key=lambda pair: pair[0].startswith(prefix))
    own = {key.removeprefix(prefix): given for key, given in pairs}
    return {key: given for key, given in own.items() if key in _keys(benchmark) or key.startswith(_COLUMN)}


def chosen_source(benchmark: Benchmark, options: RunOptions) -> str | Path:
    given = chosen_data(benchmark, options)
    if given is None:
        return "bundled"
    return given.text if is_keyword(given.text) else given.path


def chosen_renames(benchmark: Benchmark, options: RunOptions) -> dict[str, str]:
    chosen = chosen_settings(benchmark, options)
    return {key.removeprefix(_COLUMN): each.text for key, each in chosen.items() if key.startswith(_COLUMN)}


def chosen_prompt(benchmark: Benchmark, options: RunOptions) -> str | None:
    chosen = chosen_settings(benchmark, options)
    if "prompt" not in chosen or "prompt" in benchmark.settings:
        return benchmark.prompt
    prompt = read_text(chosen["prompt"].path).strip()
    if not prompt:
        raise SetupError(f"--set prompt={chosen['prompt'].text}: the file is empty")
    return prompt


def _check_mapping(key: str, benchmarks: Collection[Benchmark], options: RunOptions) -> None:
    """Refuse a `--set column.NAME` that none of the benchmarks which it reaches would read."""
    name = fold(key.partition(_COLUMN)[2])
    # Without `other_columns` a body may read anything, and only the run will show what it does read.
    if any(benchmark.other_columns is None for benchmark in benchmarks):
        return
    claimed = dict.fromkeys(column for benchmark in benchmarks for column in known_columns(benchmark))
    if name not in claimed and not any(f"{{{name}}}" in (chosen_prompt(each, options) or "") for each in benchmarks):
        raise SetupError(unread_mapping(name, listing(dict.fromkeys(each.name for each in benchmarks)), claimed))


def check_names(benchmarks: Collection[Benchmark], options: RunOptions, *, whole: bool) -> None:
    """Refuse a `--set` or `--data` that reaches no benchmark.

    The configuration file may speak of benchmarks that were not collected, unless the `whole` project was.
    """
    keys = dict.fromkeys(key for benchmark in benchmarks for key in _keys(benchmark))
    for key, given in options.settings.items():
        bare = {benchmark: key.removeprefix(f"{benchmark.name}.") for benchmark in benchmarks}
        reaches = any(own in _keys(benchmark) or own.startswith(_COLUMN) for benchmark, own in bare.items())
        if not reaches and (whole or not given.configured):
            hint = " It needs @benchmark(…, prompt=…)." if key == "prompt" else ""
            raise SetupError(f"--set {key}: unknown setting.{hint} {known(key, [*keys, 'column.NAME'])}")
        mapped = [benchmark for benchmark, own in bare.items() if own.startswith(_COLUMN)]
        if mapped and (whole or not given.configured or not key.startswith(_COLUMN)):
            _check_mapping(key, mapped, options)
    names = [benchmark.name for benchmark in benchmarks]
    for suite, given in options.data.items():
        if suite and suite not in names and (whole or not given.configured):
            raise SetupError(f"--data={suite}={given.text}: there is no suite {suite!r}. {known(suite, names)}")


class Loader:
    def __init__(self, options: RunOptions, show: ShowProgress) -> None:
        self._options, self._show = options, show
        self._datasets: dict[tuple[Benchmark, str], Dataset] = {}
        self._check = CommitCheck(offline=options.offline)

    def variant(self, benchmark: Benchmark, split: str, mode: str) -> Variant:
        chosen = chosen_settings(benchmark, self._options)
        is_own_hub = is_own_dataset(benchmark, chosen_source(benchmark, self._options))
        settings: dict[str, Any] = {}
        for key, setting in benchmark.settings.items():
            if key in chosen:
                settings[key] = setting.parse(key, chosen[key].text, chosen[key].folder)
            else:
                settings[key] = setting.default_for(is_own_hub=is_own_hub)
        prompt = chosen_prompt(benchmark, self._options)
        dataset = self._dataset(benchmark, split)
        examples = self._dataset(benchmark, benchmark.examples) if benchmark.examples else None
        return Variant(dataset, mode, settings, prompt, self._options.seed, examples)

    def _dataset(self, benchmark: Benchmark, split: str) -> Dataset:
        if (benchmark, split) not in self._datasets:
            source, renames = chosen_source(benchmark, self._options), chosen_renames(benchmark, self._options)
            self._datasets[benchmark, split] = Dataset(benchmark, split, source, renames, self._show, check=self._check)
        return self._datasets[benchmark, split]
