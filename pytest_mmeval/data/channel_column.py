"""Reads a plain table's `channel`, which says on which side of a call a row's words are."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.audio.channels import Channels

from .recording_facts import measured, sharing_a_recording
from .rows import Fields, Row, as_text, fold
from .source import Source

CHANNEL = "channel"
_NAMED = {"a": 0, "b": 1, "c": 2, "d": 3, "l": 0, "r": 1, "left": 0, "right": 1}
_HOW_TO_WRITE = "Write A and B, or left and right, or count from 0. To send all channels, rename the column."


class ChannelColumn(NamedTuple):
    first_number: int

    def read(self, fields: Fields) -> Channels | None:
        """None for an empty cell. Raises ValueError."""
        if not (name := _name_in(fields)):
            return None
        if not _is_channel(name):
            raise ValueError(f"{name!r} names no channel. {_HOW_TO_WRITE}")
        return Channels((_NAMED[name] if name in _NAMED else int(name) - self.first_number,))


def takes_channel_from_data(benchmark: Benchmark) -> bool:
    """As with times, it must be certain that the column is not the body's own."""
    return benchmark.other_columns is not None and _leaves_channel_undeclared(benchmark)


def find_channel_column(
    benchmark: Benchmark, source: Source, present: Collection[str], mapped: Collection[str]
) -> ChannelColumn | None:
    """Beside mono files, or with values such as a broadcaster's name, the column is only a record."""
    if CHANNEL not in present or not takes_channel_from_data(benchmark):
        return None
    most = max((count for _, count in measured(benchmark, source, source.rows, _channel_count)), default=0)
    names = {_name_in(row.fields) for row in source.rows} - {""}
    if CHANNEL not in mapped:
        if most < 2 or not names or layout_chooses_channels(source):
            return None
        if not all(map(_is_channel, names)) and _second_channel(benchmark, source.rows) is None:
            return None
    numbers = {int(name) for name in names if name.isdecimal()}
    if not numbers or 0 in numbers or not most:
        return ChannelColumn(first_number=0)
    # Counted from 0, the files would have no channel of this number.
    if max(numbers) == most:
        return ChannelColumn(first_number=1)
    raise SetupError(f"{source.name}: nothing tells whether its {CHANNEL!r} counts from 0 or from 1. {_HOW_TO_WRITE}")


def unclaimed_channel(
    benchmark: Benchmark, source: Source, rows: Sequence[Row], present: Collection[str]
) -> dict[str, str]:
    """The column, if it tells rows of one recording apart, with what is wrong if no body reads it."""
    if CHANNEL not in present or benchmark.other_columns is not None or not _leaves_channel_undeclared(benchmark):
        return {}
    row = None if layout_chooses_channels(source) else _second_channel(benchmark, rows)
    if row is None or not any(count > 1 for _, count in measured(benchmark, source, [row], _channel_count)):
        return {}
    return {
        CHANNEL: (
            f"{row.place}: rows share a recording and differ in {CHANNEL!r}, which {benchmark.name} never read, so "
            "each got all its channels. To send each its own, declare other_columns=[] in @benchmark. To send all, "
            f"declare other_columns=[{CHANNEL!r}]."
        )
    }


def _leaves_channel_undeclared(benchmark: Benchmark) -> bool:
    return "audio" in benchmark.media_columns and CHANNEL not in map(fold, benchmark.declared_columns)


def layout_chooses_channels(source: Source) -> bool:
    try:
        return source.layout.channels is not None and any(source.layout.channels(row.fields) for row in source.rows)
    except ValueError:
        return True


def _second_channel(benchmark: Benchmark, rows: Sequence[Row]) -> Row | None:
    groups = sharing_a_recording(benchmark, rows)
    return next((row for group in groups for row in group if _name_in(row.fields) != _name_in(group[0].fields)), None)


def _name_in(fields: Fields) -> str:
    return as_text(fields.get(CHANNEL)).casefold().removesuffix(".0")


def _is_channel(name: str) -> bool:
    return name in _NAMED or (name.isdecimal() and len(name) <= 2)


def _channel_count(audio: Audio) -> int:
    piece, _ = next(audio.frames())
    return int(piece.shape[1])
