"""How a layout is recognised and read."""

from collections.abc import Sequence
from pathlib import Path

from pytest_mmeval.data.source import Source


class LayoutReader:
    """A layout overrides the methods for the forms that it comes in. Each gives None for data of another layout.

    Splits and archives are not its concern: it is handed the unpacked file or folder of one split.
    """

    def from_file(self, path: Path) -> Source | None:
        """Asked of the file that `--data` names, before it is read as a table."""
        return None

    def from_folder(self, folder: Path) -> Source | None:
        """Asked of a folder before its tables are looked for. For a layout that is known by its files' names."""
        return None

    def from_files(self, folder: Path, files: Sequence[Path]) -> Source | None:
        """Asked of a folder with no table, with its files at every depth. For text that lies beside its media."""
        return None

    def from_table(self, table: Source) -> Source | None:
        """Asked of a table that has rows, local or from the Hub. For a layout that is known by its columns."""
        return None
