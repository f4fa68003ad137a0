"""Every layout that is recognised. To add one, write a `LayoutReader` in a file of its own and list it here."""

from collections.abc import Callable

from pytest_mmeval.data.source import Source

from . import common_voice, kaldi, librispeech, metadata, nemo, saved, vlmevalkit, webdataset
from .reader import LayoutReader

# Where two would take the same data, the earlier one does.
READERS: tuple[LayoutReader, ...] = (
    saved.SavedDataset(),
    kaldi.Kaldi(),
    librispeech.LibriSpeech(),
    common_voice.CommonVoice(),
    nemo.NemoManifest(),
    vlmevalkit.VlmEvalKit(),
    webdataset.WebDataset(),
    metadata.MetadataTable(),
)


def first_to_read(ask: Callable[[LayoutReader], Source | None]) -> Source | None:
    for reader in READERS:
        if source := ask(reader):
            return source
    return None


def with_table_layout(table: Source) -> Source:
    """The table, with the layout that its columns show, unless its columns are already explained."""
    if not table.rows or table.layout.columns:
        return table
    return first_to_read(lambda reader: reader.from_table(table)) or table
