"""Writes a run folder. At any moment it can be read, and says whether it is complete."""

import contextlib
import re
import threading
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest, file_name
from pytest_mmeval.jsonio import LineWriter, dumps, write_whole
from pytest_mmeval.models.calls.journal import JournalLine, read_media
from pytest_mmeval.models.calls.sent_media import MEDIA_FOLDER
from pytest_mmeval.text import short_path

from .plan import ResultPlan
from .record import Record, ResultKey, file_content
from .run import JOURNAL_FILE, RUN_FILE, SAMPLES_FILE, Run


class RunFolder:
    """Opening it keeps the journal and starts the records afresh."""

    def __init__(self, run: Run, *, resuming: bool = False) -> None:
        self.path = run.folder
        self._writing = threading.Lock()
        self._open = contextlib.ExitStack()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._open.enter_context(FileLock(self.path / ".lock", timeout=0, thread_local=False))
            # This is checked again under the lock, since another run may have used the folder in the meantime.
            if not resuming and (self.path / RUN_FILE).exists():
                self._open.close()
                raise SetupError(f"{short_path(self.path)} already holds a run. Choose another --out.")
            self.write_header(run)
            self._journal = self._writer(JOURNAL_FILE, keep=True)
            self._samples = self._writer(SAMPLES_FILE, keep=False)
        except Timeout:
            raise SetupError(f"another process is writing the run in {self.path}") from None
        except OSError as error:
            self._open.close()
            raise SetupError(f"cannot write the run folder {self.path}: {error.strerror}") from None

    def add_reply(self, line: JournalLine) -> None:
        """Its audio is stored first, so that no line names a file that a kill has lost."""
        with self._writing:
            if "base64" in line:
                self._add_media(line["audio"], line.pop("base64"))
            self._journal.write(dumps(line))

    def add_record(self, record: Record) -> None:
        """The record's `files` and made media arrive with their content, and are left as paths within the folder."""
        for media in record.media:
            if "base64" in media:
                with self._writing:
                    self._add_media(media["file"], media.pop("base64"))
        for name, file in record.files.items():
            stem = file_name(record.id) + (f"-{record.repeat}" if record.repeat else "")
            relative = Path("files", "-".join(map(file_name, record.result_key)), f"{stem}-{Path(name).name}")
            write_whole(self.path / relative, file_content(file))
            record.files[name] = relative.as_posix()
        self._samples.write(dumps(record))

    def finish(self, run: Run) -> None:
        with self._open:
            exports = _exports(run)
            for name, rows in exports.items():
                write_whole(self.path / name, dumps(rows, indent=True) + b"\n")
            run.header["exports"] = {name: len(rows) for name, rows in exports.items()}
            self.write_header(run)

    def write_header(self, run: Run) -> None:
        run.header["results"] = run.results
        write_whole(self.path / RUN_FILE, dumps(run.to_json(), indent=True) + b"\n")

    def _add_media(self, file: str, base64: str) -> None:
        """A file is named by its digest, so it is written only if it is missing or damaged."""
        if not read_media([self.path], file):
            write_whole(self.path / MEDIA_FOLDER / Path(file).name, file_content({"base64": base64}))

    def _writer(self, name: str, *, keep: bool) -> LineWriter:
        return self._open.enter_context(contextlib.closing(LineWriter(self.path / name, keep=keep)))


def _exports(run: Run) -> dict[str, list[Any]]:
    """The rows of each exported file. A sample that was repeated gives its first answer."""
    files: dict[str, dict[tuple[ResultKey, str], Any]] = {}
    plans = {part.plan.key: part.plan for part in run.parts}
    for record in run.records:
        # An error gets no row, because an outside scorer would mark that row wrong.
        if record.outcome == "error":
            continue
        for name, row in record.exports.items():
            rows = files.setdefault(_export_name(Path(name), plans[record.result_key]), {})
            rows.setdefault((record.result_key, record.id), row)
    return {name: list(rows.values()) for name, rows in files.items()}


def _export_name(given: Path, plan: ResultPlan) -> str:
    """Each of a run's models has a file of its own, or a submission would mix their answers."""
    model = "-".join(plan.axes[name] for name in plan.model_axes if name in plan.axes)
    if not model:
        return given.name
    readable = re.sub(r"[^\w.-]+", "-", model)[-60:]
    return f"{given.stem}.{readable}-{digest(model)[:6]}{given.suffix}"
