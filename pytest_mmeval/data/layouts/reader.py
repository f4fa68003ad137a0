"""How a layout is recognised and read."""

import contextlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_mmeval.data.source import Source
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.kinds import suffixes_by_kind
from pytest_mmeval.text import count, listing


class LayoutReader:
    """A layout overrides the methods for the forms that it comes in. Each gives None for data of another layout.

    Splits and archives are not its concern: it is handed the unpacked file or folder of one split.
    """

    # The column that it takes apart to make its rows, if any.
    nested_column: str | None = None
    # Whether it serves only the benchmarks that it `suits`, even for a file that `--data` names.
    is_on_request = False

    def suits(self, benchmark: Benchmark) -> bool:
        """Asked before `from_files` and `from_table`. A benchmark that takes the nested column apart keeps it."""
        if self.nested_column is None:
            return True
        reads_raw_rows = benchmark.prepare is not None and not benchmark.columns
        return not reads_raw_rows and self.nested_column not in benchmark.columns

    def from_file(self, path: Path) -> Source | None:
        """Asked of the file that `--data` names, or of a folder's table, before it is read as a table."""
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


class TranscriptReader(LayoutReader, ABC):
    """A layout of text files that are known by their suffix: one that is named, or all in a folder."""

    suffixes: tuple[str, ...]

    @abstractmethod
    def from_transcripts(self, folder: Path, transcripts: Sequence[Path]) -> Source:
        """They lie in the folder, or below it."""

    def suits(self, benchmark: Benchmark) -> bool:
        """To a benchmark that needs no words, it stays a folder of media."""
        needed = {*benchmark.columns, *benchmark.answer} - {"id", "label", *benchmark.all_media_columns}
        return "audio" in benchmark.media_columns and bool(needed)

    def from_file(self, path: Path) -> Source | None:
        return self.from_files(path.parent, [path])

    def from_files(self, folder: Path, files: Sequence[Path]) -> Source | None:
        transcripts = [path for path in files if path.suffix.lower() in self.suffixes]
        if not transcripts:
            return None
        source = self.from_transcripts(folder, transcripts)
        if bare := _untranscribed(source, files):
            source.notes.append(f"{count(len(bare), 'recording')} left out, with no transcript: {listing(bare, 5)}")
        return source


def _untranscribed(source: Source, files: Sequence[Path]) -> list[str]:
    """A recording that is there in two formats counts as one."""
    named = {row.fields["audio"] for row in source.rows}
    used = {os.path.splitext(os.path.normpath(name))[0] for name in named if isinstance(name, str)}
    suffixes = suffixes_by_kind()["audio"]
    recordings = (path.relative_to(source.media_folder) for path in files if path.suffix.lower() in suffixes)
    return [path.as_posix() for path in recordings if str(path.with_suffix("")) not in used]


@contextlib.contextmanager
def nested_fields(place: str, tool: str) -> Iterator[None]:
    """While a tool's nested objects are read, a field that is missing or of another type is the file's fault."""
    try:
        yield
    except KeyError as error:
        raise SetupError(f"{place}: it lacks the field {error}, which {tool} writes") from None
    except (TypeError, AttributeError, ValueError, OverflowError) as error:
        raise SetupError(f"{place}: a field is not as {tool} writes it ({error})") from None
