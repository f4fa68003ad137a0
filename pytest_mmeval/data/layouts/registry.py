"""Every layout that is recognised. To add one, write a `LayoutReader` in a file of its own and list it here."""

from collections.abc import Callable

from pytest_mmeval.data.source import Source
from pytest_mmeval.definition import Benchmark

from . import (
    common_voice,
    kaldi,
    label_studio,
    lhotse,
    librispeech,
    ljspeech,
    llava,
    metadata,
    nemo,
    saved,
    speaker_turns,
    stm,
    subtitles,
    vlmevalkit,
    webdataset,
)
from .reader import LayoutReader

# Where two would take the same data, the earlier one does.
READERS: tuple[LayoutReader, ...] = (
    saved.SavedDataset(),
    speaker_turns.SpeakerTurns(),
    kaldi.Kaldi(),
    librispeech.LibriSpeech(),
    ljspeech.LjSpeech(),
    stm.Stm(),
    subtitles.Subtitles(),
    lhotse.Lhotse(),
    label_studio.LabelStudio(),
    llava.Llava(),
    common_voice.CommonVoice(),
    nemo.NemoManifest(),
    vlmevalkit.VlmEvalKit(),
    webdataset.WebDataset(),
    metadata.MetadataTable(),
)


def first_to_read(benchmark: Benchmark, ask: Callable[[LayoutReader], Source | None]) -> Source | None:
    for reader in READERS:
        if reader.is_on_request and not reader.suits(benchmark):
            continue
        if source := ask(reader):
            return source
    return None


def with_table_layout(table: Source, benchmark: Benchmark) -> Source:
    """The table, with the layout that its columns show, unless its columns are already explained."""
    if not table.rows or table.layout.columns:
        return table
    found = first_to_read(benchmark, lambda reader: reader.from_table(table) if reader.suits(benchmark) else None)
    return found or table
