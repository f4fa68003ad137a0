"""Turns `--data` into samples: each broadcast's truth, and its audio if there is any."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_mmeval import Sample, SampleError, Segment, SetupError

from .files import core_of, list_files, some_of
from .labels import AUDIO_NAME
from .readers import read_segments, shown, text_of
from .speakers import USE_MEETINGS


def read_broadcasts(path: Path) -> list[dict[str, Any]]:
    """A row for each truth file under `--data`, or for each recording of a file that covers several."""
    path = path.absolute()
    truths, audio = list_files(path, "**/*") if path.is_dir() else list_files(path.parent, "*")
    if not path.is_dir() and AUDIO_NAME.search(path.name):
        raise SetupError(f"--data names the truth file, and {shown(path)} is audio. It is found beside the truth.")
    names = truths.names if path.is_dir() else {path: path.stem}
    rows = []
    for file, name in names.items():
        if path.is_dir() and len(twins := truths.alike(name)) > 1:
            raise SetupError(f"{' and '.join(map(shown, twins))} are both the truth of {name!r}. Keep one there.")
        for row in _rows(file, name):
            clips = audio.named(row["id"]) or audio.named(row["recording"] or row["id"])
            # Beside truth.txt, the only recording needs no name to match.
            if not clips and not core_of(row["id"]) and len(names) == 1 and len(audio.names) == 1:
                clips = list(audio.names)
            found = {"audio": str(clips[0]) if clips else None, "clips": [shown(clip) for clip in clips]}
            rows.append({**row, **found, "truth_file": str(file)})
    used = {row["audio"] for row in rows}
    if path.is_dir() and (strays := [shown(clip) for clip in audio.names if str(clip) not in used]):
        for row in rows:
            row["notes"] = [*row["notes"], f"Not scored, for want of a truth file: {some_of(strays)}"]
    return rows


def _rows(file: Path, name: str) -> Iterator[dict[str, Any]]:
    try:
        reading = read_segments(text_of(file), shown(file))
    except SampleError as error:
        problem = SampleError(f"{error} {USE_MEETINGS}") if file.suffix.lower() == ".stm" else error
        yield {"id": name, "recording": "", "truth": [], "notes": [], "doubts": [], "problem": problem}
        return
    recordings = reading.by_recording()
    for recording, segments in recordings.items():
        is_known = segments or recording in reading.listed_as_empty
        nothing = SampleError(f"{shown(file)}: there is no true segment to find in {recording or 'it'}")
        yield {
            "id": recording if len(recordings) > 1 else name,
            "recording": recording,
            # Sorted, so that reordering a file does not change the sample for --against.
            "truth": sorted([each.start, each.end, each.label] for each in segments),
            "names_speakers": reading.names_speakers,
            "notes": reading.notes,
            "doubts": reading.doubts,
            "problem": None if is_known else nothing,
        }


def truth_of(sample: Sample) -> list[Segment]:
    # Reading this cell raises the error that it holds, if any.
    sample.get("problem")
    return [Segment(*row) for row in sample["truth"]]
