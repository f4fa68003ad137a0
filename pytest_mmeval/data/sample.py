"""The `sample` fixture."""

from __future__ import annotations

import asyncio
import contextlib
import copy
import dataclasses
import itertools
import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.hashing import rank
from pytest_mmeval.hub import Hub
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.degradations.conditions import Condition
from pytest_mmeval.media.image import Image
from pytest_mmeval.media.kinds import KINDS
from pytest_mmeval.media.transforms import cut
from pytest_mmeval.media.video import Video

from .cache import replace_stored
from .columns import missing_column
from .dataset import Dataset, SampleRow
from .examples import candidates
from .excerpt import TimeRange
from .media_cells import Piece
from .pages import with_pages
from .rows import FaultyCell, Fields, fold
from .tags import Tags
from .text_cells import is_empty_question
from .time_columns import PADDING_SECONDS

_M = TypeVar("_M", bound=Media)
# Braces after a word, as in \boxed{name}, are the prompt's own text.
_PLACEHOLDER = re.compile(r"(?<![A-Za-z])\{([a-z_][a-z0-9_]*)\}")


@dataclasses.dataclass(frozen=True, eq=False)
class Variant:
    """What all the samples of one split and mode share."""

    dataset: Dataset
    mode: str
    settings: Mapping[str, Any]
    prompt: str | None
    seed: int
    # The split that examples are drawn from.
    examples: Dataset | None = None
    # What --degrade does to the media that the model gets. None for the clean run.
    condition: Condition | None = None


class Sample(Mapping[str, Any]):
    """One row of a benchmark, as a mapping from column to cell. Column names match whatever their case."""

    __slots__ = ("_files", "_media", "_row", "_variant", "repeat")

    def __init__(self, variant: Variant, row: SampleRow, repeat: int = 0) -> None:
        self._variant, self._row = variant, row
        # By kind: what the row names, and what the body has been given of that, with documents as their pages.
        self._files: dict[str, list[Any]] = {}
        self._media: dict[str, list[Any]] = {}
        self.repeat = repeat

    def __getitem__(self, column: str) -> Any:
        dataset = self._variant.dataset
        if column in self._row.fields:
            cell = self.get(column)
            if is_empty_question(fold(column), cell):
                raise SampleError(f"{self.place}: the {column!r} is empty")
            return cell
        if fold(column) in dataset.columns:
            raise SampleError(f"{self.place}: this row has no {column!r}")
        raise SetupError(missing_column(column, dataset.source.name, dataset.columns))

    def get(self, column: str, default: Any = None) -> Any:
        fields = self._row.fields
        self._variant.dataset.unread.pop(fold(column), None)
        if column not in fields:
            return default
        cell = fields[column]
        if isinstance(cell, FaultyCell):
            raise SampleError(f"{self.place}: {cell}")
        if isinstance(cell, SampleError):
            raise SampleError(str(cell))
        if lists := self._variant.dataset.list_columns.get(fold(column)):
            try:
                cell = lists.read(fields)
            except SampleError as error:
                raise SampleError(f"{self.place}: {error}") from None
        return replace_stored(cell, lambda each: each.path)

    def __contains__(self, column: object) -> bool:
        return column in self._row.fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._row.fields)

    def __len__(self) -> int:
        return len(self._row.fields)

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return f"Sample({self.id!r})"

    @property
    def id(self) -> str:
        return self._row.id

    @property
    def place(self) -> str:
        """The file and line that the row came from."""
        return self._row.place

    @property
    def tags(self) -> Tags:
        return self._row.tags

    @property
    def split(self) -> str:
        return self._variant.dataset.split

    @property
    def mode(self) -> str:
        return self._variant.mode

    @property
    def settings(self) -> Mapping[str, Any]:
        """The benchmark's settings, after `--set`."""
        return self._variant.settings

    @property
    def dataset(self) -> Sequence[Mapping[str, Any]]:
        """Every row of the split, selected or not."""
        # Any of their columns may be read, and we would not see it.
        self._variant.dataset.unread.clear()
        return self._variant.dataset.rows

    @property
    def hub(self) -> Hub | None:
        """The dataset on the Hub that the row comes from, if it does."""
        return self._variant.dataset.source.hub

    @property
    def audio(self) -> Audio:
        """The row's one clip."""
        return self._only(Audio)

    @property
    def image(self) -> Image:
        """The row's one picture."""
        return self._only(Image)

    @property
    def clips(self) -> list[Audio]:
        """Every clip of the row, in the order of the columns. Each knows its `column` and `number`."""
        return self._every(Audio)

    @property
    def images(self) -> list[Image]:
        """Every picture and page of the row, in the order of the columns. Each knows its `column` and `number`."""
        return self._every(Image)

    @property
    def video(self) -> Video:
        """The row's one video."""
        return self._only(Video)

    @property
    def videos(self) -> list[Video]:
        """Every video of the row, in the order of the columns. Each knows its `column` and `number`."""
        return self._every(Video)

    # Hidden from type checkers, which would otherwise let any misspelled attribute pass.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Every other kind of media has the same two attributes."""
            for kind in KINDS.values():
                if name == kind.kind:
                    return self._only(kind)
                if name == kind.plural:
                    return self._every(kind)
            return object.__getattribute__(self, name)

    def random(self, purpose: str = "") -> random.Random:
        """A generator that depends only on `--seed`, the sample, its repeat and the purpose."""
        return random.Random(rank(self._variant.seed, purpose, self.split, self.id, self.repeat))

    def examples(self, count: int, *, where: Callable[[Sample], object] | None = None) -> list[Sample]:
        """Rows of the benchmark's `examples` split, never this one. The draw depends only on `--seed` and the row."""
        variant, pool = self._variant, self._variant.examples
        if pool is None:
            raise SetupError('sample.examples() needs a split to draw from: @benchmark(…, examples="train")')
        if not isinstance(count, int) or count < 0:
            raise SetupError(f"sample.examples() takes a whole number from 0 up, not {count!r}")
        theirs = dataclasses.replace(variant, dataset=pool)
        drawn = (Sample(theirs, row) for row in candidates(pool, variant.dataset, self._row, variant.seed))
        found = list(itertools.islice(filter(where, drawn) if where else drawn, count))
        if len(found) < count:
            problem = f"{count} examples are wanted, and {pool.source.name} has only {len(found)} that can serve"
            # The fault is this sample's alone if `where` ruled rows out, and otherwise the benchmark's.
            if where:
                raise SampleError(f"{self.place}: {problem}")
            if len(pool.sample_rows) >= count:
                problem += ". The others look like copies of the sample: name the question's cells in `columns=`"
            raise SetupError(problem)
        return found

    def prompt(self, **values: object) -> str:
        """The benchmark's prompt, with each `{name}` filled from these values or the row.

        A prompt from `--set prompt=FILE` is followed by any value that it leaves out and the original has.
        """
        original = self._variant.dataset.benchmark.prompt
        template = self._variant.prompt
        if template is None or original is None:
            raise SetupError("sample.prompt() needs a template: @benchmark(…, prompt=…)")
        if template is not original:
            for name in _PLACEHOLDER.findall(original):
                if name not in _PLACEHOLDER.findall(template):
                    template = f"{template.rstrip()}\n\n{{{name}}}"

        def fill(match: re.Match[str]) -> str:
            name = match[1]
            if name not in values and name not in self._variant.dataset.columns:
                raise SetupError(f"the prompt names {{{name}}}, but there is only: {', '.join([*values, *self])}")
            value = values[name] if name in values else self[name]
            if value is None:
                raise SampleError(f"{self.place}: the prompt needs {name!r}, which is null")
            return str(value)

        if not (prompt := _PLACEHOLDER.sub(fill, template)).strip():
            raise SampleError(f"{self.place}: the prompt {template!r} is empty for this row")
        return prompt

    def _every(self, kind: type[_M]) -> list[_M]:
        return [each for each in self._open(kind) if each.number]

    def _only(self, kind: type[_M]) -> _M:
        media, plural = self._open(kind), kind.plural
        if len(media) > 1:
            several = "pages" if all(isinstance(each, Image) and each.page for each in media) else plural
            raise SampleError(
                f"{self.place}: this row has {len(media)} {several}, and sample.{kind.kind} is for one. "
                f"Use sample.{plural}, as in model.ask(*sample.{plural}, …)."
            )
        return media[0]

    def _open(self, kind: type[_M]) -> list[_M]:
        """The row's media of this kind. Raises SampleError for a document whose pages cannot all be had."""
        if kind.kind not in self._media:
            self._media[kind.kind] = with_pages(self._named(kind))
        return self._media[kind.kind]

    def _named(self, kind: type[_M]) -> list[_M]:
        """A piece for each that the row names. A row with none has one that says so when it is read."""
        if kind.kind not in self._files:
            dataset = self._variant.dataset
            if kind.kind not in dataset.benchmark.media_columns:
                raise SetupError(f"sample.{kind.kind} needs its column: @benchmark(…, {kind.kind}=…)")
            media = [self._open_piece(kind, piece) for piece in dataset.pieces(self._row.fields, kind.kind)]
            media = media or [kind(None, problem=f"{self.place}: it has no {kind.kind}")]
            if len(media) == 1 and isinstance(media[0], Audio):
                self._add_transcript(media[0])
            self._files[kind.kind] = media
        return self._files[kind.kind]

    def _open_piece(self, kind: type[_M], piece: Piece) -> _M:
        try:
            source, problem = self._variant.dataset.source.locate(piece.cell), f"it has no {kind.kind}"
        except SampleError as error:
            source, problem = None, str(error)
        media = kind(source, problem=f"{self.place}: {problem}")
        media.column, media.number = piece.column, piece.number
        if channels := self._row.channels:
            media = cast(_M, channels.apply(media))
        span, times = self._row.span, self._variant.dataset.times
        if span and not (times and times.may_be_cut_already and _is_cut_already(media, span)):
            return cast(_M, cut(media, span.start, span.end))
        return media

    def _add_transcript(self, clip: Audio) -> None:
        transcript = self._row.fields.get("transcript")
        # Beside a clip, an empty cell means that no one transcribed it. Without one, it means that nothing was said.
        if isinstance(transcript, str) and (transcript or not clip.given):
            clip.transcript = transcript
            clip._transcript_is_answer = "transcript" in self._variant.dataset.answer_columns


def _is_cut_already(media: Media, span: TimeRange) -> bool:
    """Whether the file ends before the span does and is as long as it. Then the span only says where it came from."""
    if not isinstance(media, Audio | Video) or not span.start or span.end is None:
        return False
    try:
        seconds = media.seconds
    except SampleError:
        return False
    return abs(seconds - (span.end - span.start)) < min(PADDING_SECONDS, span.end - seconds)


def variant_of(sample: Sample) -> Variant:
    return sample._variant


def other_samples(sample: Sample) -> Iterator[Sample]:
    """Those of the other rows, selected or not. Their order depends only on `--seed` and the row."""
    variant, dataset = sample._variant, sample._variant.dataset
    return (Sample(variant, row) for row in candidates(dataset, dataset, sample._row, variant.seed))


def media_of_kind(sample: Sample, kind: type[Media]) -> Sequence[Media]:
    return sample._every(kind)


def unread_columns(sample: Sample) -> dict[str, str]:
    return dict(sample._variant.dataset.unread)


def fields_of(sample: Sample) -> Fields:
    """The row's cells as the source has them."""
    return sample._row.fields


def fingerprint(sample: Sample) -> str:
    return sample._variant.dataset.fingerprint(sample._row.fields)


def cluster_of(sample: Sample) -> str | None:
    return sample._variant.dataset.cluster(sample._row.fields)


def media_of(sample: Sample) -> list[Media]:
    """All the media that the row names, of whichever kind. A document that cannot be used stays in one piece."""
    found: list[Media] = []
    for kind in sample._variant.dataset.benchmark.media_columns:
        try:
            found += sample._every(KINDS[kind])
        except SampleError:
            found += sample._named(KINDS[kind])
    return found


async def count_pages(sample: Sample) -> None:
    """Open the row's documents in a thread, so that `sample.images` need not hold up the event loop."""
    if Image.kind in sample._variant.dataset.benchmark.media_columns:
        for picture in sample._named(Image):
            if picture.may_be_document:
                with contextlib.suppress(SampleError):
                    await asyncio.to_thread(getattr, picture, "pages")


def release_media(sample: Sample) -> list[Media]:
    """The media that the row gives. The sample forgets it, so that its bytes can be freed."""
    media = media_of(sample)
    sample._files, sample._media = {}, {}
    return [each for each in media if each.given]


def absent_media(sample: Sample) -> list[str]:
    """The kinds of media that the body looked for, and of which the row has none."""
    return [kind for kind, media in sample._media.items() if not media[0].number]


def names_file(sample: Sample, path: str) -> bool:
    """Whether any cell of the row names this file."""
    name = Path(path).name
    for cell in replace_stored(list(sample._row.fields.values()), lambda each: each.path):
        items = cell if isinstance(cell, list) else [cell]
        if any(isinstance(each, str | Path) and Path(each).name == name for each in items):
            return True
    return False


def without_answer(sample: Sample) -> Sample:
    """The sample as a baseline may see it."""
    dataset = copy.copy(sample._variant.dataset)
    hidden = dataset.answer_columns
    fields = Fields({name: cell for name, cell in sample._row.fields.items() if name not in hidden})
    tags = {name: value for name, value in sample.tags.items() if fold(name) not in hidden}
    row = sample._row._replace(fields=fields, tags=tags)
    dataset.sample_rows, dataset.rows = [row], (fields,)
    return Sample(dataclasses.replace(sample._variant, dataset=dataset), row, sample.repeat)
