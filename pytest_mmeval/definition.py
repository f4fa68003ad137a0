"""The `@benchmark` decorator and what it declares."""

import functools
import inspect
import re
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .hub import Hub
from .media.kinds import KINDS
from .media.transforms import can_be_cut
from .metric import Metric
from .settings import Setting

Body = Callable[..., Coroutine[Any, Any, None]]
Rows = Sequence[Mapping[str, Any]]

# The split and the mode of a benchmark that declares none.
DEFAULT = "default"

# Set by the plugin for an item's call phase: runs the body with these arguments, or waits for its result.
finish_body: ContextVar[Callable[[tuple[Any, ...], dict[str, Any]], None]] = ContextVar("finish_body")


@dataclass(frozen=True)
class Context:
    """What a benchmark's `check` sees of a split and mode that is about to run."""

    split: str
    mode: str
    settings: Mapping[str, Any]
    model_kind: str
    offline: bool
    # As on a `Sample`.
    dataset: Rows = ()
    hub: Hub | None = None


@dataclass(frozen=True, eq=False)
class Benchmark:
    """A declaration, with every shorthand spelled out. `benchmark` documents the fields."""

    name: str
    body: Body
    folder: Path
    data: str | Path | Rows | None
    data_is_sample: bool
    hub: Mapping[str, Hub]
    read: Callable[[Path], Iterable[Mapping[str, Any]]] | None
    prepare: Callable[[dict[str, Any]], Mapping[str, Any]] | None
    id: str
    repeated_rows: bool
    media_is_optional: bool
    # For each kind of media that it declares, the columns that hold it.
    media_columns: Mapping[str, tuple[str, ...]]
    start: str | None
    end: str | None
    answer: tuple[str, ...]
    columns: tuple[str, ...]
    other_columns: tuple[str, ...] | None
    aliases: Mapping[str, tuple[str, ...]]
    tags: tuple[str, ...]
    cluster: str | None
    categories: tuple[str, ...]
    splits: tuple[str, ...]
    split_aliases: Mapping[str, str]
    examples: str | None
    modes: tuple[str, ...]
    markers: tuple[str, ...]
    metrics: Mapping[str, Metric]
    headline: tuple[str, ...]
    settings: Mapping[str, Setting]
    prompt: str | None
    oracle: Callable[..., Any] | None
    baseline: Callable[..., Any] | None
    reply_column: str | None
    find_reply: Callable[[Path, Any], Any] | None
    needs_hearing: bool | tuple[str, ...]
    check: Callable[[Context], None] | None

    @property
    def all_media_columns(self) -> tuple[str, ...]:
        return tuple(column for columns in self.media_columns.values() for column in columns)

    @property
    def recording_columns(self) -> tuple[str, ...]:
        """Those of its clips, or else of its videos: the files of which a row may mean only a stretch."""
        return self.media_columns.get("audio") or self.media_columns.get("video", ())

    @property
    def declared_columns(self) -> list[str]:
        """Those that its declaration names."""
        names = [self.id, *self.all_media_columns, *self.answer, *self.columns, *self.tags, *self.aliases]
        return [*names, *filter(None, [self.cluster, self.start, self.end]), *(self.other_columns or ())]

    def split_names(self, split: str) -> list[str]:
        """A split under every spelling, its own first."""
        aliases = [alias for alias, target in self.split_aliases.items() if target == split]
        return list(dict.fromkeys([split, split.replace("_", "-"), *aliases]))


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _media_columns(name: str, declared: Mapping[str, str | Sequence[str] | None]) -> dict[str, tuple[str, ...]]:
    for keyword in declared:
        if keyword not in KINDS:
            raise TypeError(f"benchmark {name!r}: @benchmark got an unexpected keyword argument {keyword!r}")
    return {kind: _names(columns) for kind in KINDS if (columns := declared.get(kind))}


def benchmark(
    name: str,
    *,
    data: str | Path | Rows | None = None,
    data_is_sample: bool = False,
    hub: str | Hub | Mapping[str, Hub] | None = None,
    read: Callable[[Path], Iterable[Mapping[str, Any]]] | None = None,
    prepare: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None,
    id: str = "id",
    repeated_rows: bool = False,
    media_is_optional: bool = False,
    audio: str | Sequence[str] | None = None,
    image: str | Sequence[str] | None = None,
    video: str | Sequence[str] | None = None,
    start: str | None = None,
    end: str | None = None,
    answer: str | Sequence[str] = "answer",
    columns: Sequence[str] = (),
    other_columns: Sequence[str] | None = None,
    aliases: Mapping[str, Sequence[str]] | None = None,
    tags: Sequence[str] = (),
    cluster: str | None = None,
    categories: Sequence[str] = (),
    splits: Sequence[str] = (),
    split_aliases: Mapping[str, str] | None = None,
    examples: str | None = None,
    modes: Sequence[str] = (),
    markers: Sequence[str] = (),
    metrics: Sequence[str] | Mapping[str, Metric] = (),
    headline: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    prompt: str | None = None,
    oracle: Callable[..., Any] | None = None,
    baseline: Callable[..., Any] | None = None,
    reply_column: str | None = None,
    find_reply: Callable[[Path, Any], Any] | None = None,
    needs_hearing: bool | Sequence[str] = False,
    check: Callable[[Context], None] | None = None,
    **other_media: str | Sequence[str] | None,
) -> Callable[[Body], Callable[..., None]]:
    """Turn an `async def` test into a benchmark, with one test item for each sample.

    Args:
        name: Names the suite in markers, gates and results.
        data: A file or folder (relative to the test's file), `hf:OWNER/NAME`, or a list of rows.
        data_is_sample: `data` is only a demonstration, so results say so and gates distrust it.
        hub: What `--data=hub` means; a mapping gives each split its own dataset.
        read: Reads a file or folder into rows, for a format of your own. A cell that is a SampleError is raised
            when a body reads it.
        prepare: Reshapes each row after its columns are found. A ValueError names the row.
        id: The column that identifies a sample. Without it, the media's name or a digest of the row does.
        repeated_rows: The dataset has no ids and repeats some rows, each of which counts. Otherwise that is an error.
        media_is_optional: A set without any media may run too, as the body then asks in another way.
        audio: The column with the clip, or several columns. A cell may hold a list.
        image: The column with the picture, or several columns. A cell may hold a list.
        video: The column with the video, or several columns. A cell may hold a list.
        start: The column with the time at which the clip or video starts in its file, in seconds or as 1:02:03.5.
        end: The column with the time at which it ends. An empty cell means the file's own start or end.
        answer: The columns that hold the answer, which `baseline` is never shown.
        columns: The columns that must be there. With `answer`, they define a sample for `--against`.
        other_columns: All the other columns that the benchmark may read. With this list, even an empty one, a `--set`
            for any further column is refused at once, and the data's own times, such as `start` and `end`, cut a clip.
        aliases: Other names under which a column may come.
        tags: The columns to slice results by. A cell may hold a list.
        cluster: A column, such as the speaker, whose samples are alike. Intervals and tests take them as one draw.
        categories: The values of the `category` column, each of which becomes a marker.
        splits: The splits, the default first.
        split_aliases: Other names for splits, such as `{"dev": "validation"}`.
        examples: The split that `sample.examples()` draws from.
        modes: Ways to run each sample, the default first. The body reads `sample.mode`.
        markers: More markers for every item.
        metrics: Every metric that the body records; a plain name is a share from 0 to 1.
        headline: The metric to lead with and compare on, or several in order of preference.
        settings: The keys for `--set`, each a default value or a `Setting`.
        prompt: The template behind `sample.prompt()`, which `--set prompt=FILE` replaces.
        oracle: Gives the right reply. Like an agent it names what it wants, `sample` included.
        baseline: A simple offline method, called like `oracle` but without the answer.
        reply_column: The customary reply column of answer files, tried after `reply`.
        find_reply: Given the path of `--model=file:PATH` and a sample, finds its reply in a format of your own.
        needs_hearing: True, or the categories, whose score through `--stt` is only a floor.
        check: Runs before any call for each selected split and mode, and may raise `SetupError`.
        other_media: As `audio` and `image`, for any other kind of media, by its name.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]*", name):
        raise TypeError(f'@benchmark needs a name of letters, digits, - and _, as in "birds"; got {name!r}')
    media_columns = _media_columns(name, {"audio": audio, "image": image, "video": video, **other_media})
    if (start or end) and not any(map(can_be_cut, media_columns)):
        raise TypeError(f"benchmark {name!r}: start= and end= cut a clip, so they need audio= or video=")
    split_list = _names(splits) or (DEFAULT,)
    if examples is not None and examples not in _names(splits):
        raise TypeError(f"benchmark {name!r}: examples={examples!r} is not among its `splits`")
    if isinstance(hub, str):
        hub = Hub(hub.removeprefix("hf:"))
    tag_columns = ("category", *_names(tags)) if categories else _names(tags)
    declared = dict(metrics) if isinstance(metrics, Mapping) else dict.fromkeys(_names(metrics), Metric())
    if declared and (strays := set(_names(headline)) - set(declared)):
        raise TypeError(f"benchmark {name!r}: the headline {min(strays)!r} is not among its metrics")

    def decorate(body: Body) -> Callable[..., None]:
        if not inspect.iscoroutinefunction(body):
            raise TypeError(f"benchmark {name!r}: write `async def {body.__name__}`, to await the model")
        if "sample" not in inspect.signature(body).parameters:
            raise TypeError(f"benchmark {name!r}: {body.__name__} must take the `sample` fixture")

        # The test is a plain function, or pytest-asyncio and anyio would claim it.
        @functools.wraps(body)
        def test(*args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            finish = finish_body.get(None)
            if finish is None:
                raise RuntimeError(f"benchmark {name!r} runs only under pytest, with the mmeval plugin")
            finish(args, kwargs)

        vars(test)["__mmeval__"] = Benchmark(
            name=name,
            body=body,
            folder=Path(inspect.getfile(inspect.unwrap(body))).absolute().parent,
            data=data,
            data_is_sample=data_is_sample,
            hub=dict.fromkeys(split_list, hub) if isinstance(hub, Hub) else dict(hub or {}),
            read=read,
            prepare=prepare,
            id=id,
            repeated_rows=repeated_rows,
            media_is_optional=media_is_optional,
            media_columns=media_columns,
            start=start,
            end=end,
            answer=_names(answer),
            columns=_names(columns),
            other_columns=None if other_columns is None else _names(other_columns),
            aliases={column: _names(others) for column, others in (aliases or {}).items()},
            tags=tuple(dict.fromkeys(tag_columns)),
            cluster=cluster,
            categories=_names(categories),
            splits=split_list,
            split_aliases=dict(split_aliases or {}),
            examples=examples,
            modes=_names(modes) or (DEFAULT,),
            markers=_names(markers),
            metrics=declared,
            headline=_names(headline) or tuple(declared)[:1],
            settings={
                key: value if isinstance(value, Setting) else Setting(value) for key, value in (settings or {}).items()
            },
            prompt=prompt,
            oracle=oracle,
            baseline=baseline,
            reply_column=reply_column,
            find_reply=find_reply,
            needs_hearing=needs_hearing if isinstance(needs_hearing, bool) else _names(needs_hearing),
            check=check,
        )
        return test

    return decorate


def benchmark_of(function: object) -> Benchmark | None:
    declared: Benchmark | None = getattr(function, "__mmeval__", None)
    return declared
