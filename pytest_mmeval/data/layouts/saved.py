"""A folder that `datasets` wrote with `save_to_disk`."""

from pathlib import Path

from pytest_mmeval.data.source import Layout, Source
from pytest_mmeval.data.tables.arrow import read_arrow
from pytest_mmeval.data.tables.json_rows import read_json
from pytest_mmeval.errors import SetupError

from .reader import LayoutReader


class SavedDataset(LayoutReader):
    def from_folder(self, folder: Path) -> Source | None:
        if not (folder / "state.json").is_file() or not (folder / "dataset_info.json").is_file():
            return None
        state, info = read_json(folder / "state.json"), read_json(folder / "dataset_info.json")
        try:
            files = [folder / Path(each["filename"]).name for each in state["_data_files"]]
            features = info.get("features")
        except (KeyError, TypeError, AttributeError):
            raise SetupError(
                f"{folder}: its state.json or dataset_info.json is not as `save_to_disk` writes it"
            ) from None
        rows = [row for path in files for row in read_arrow(path, features)]
        return Source(str(folder), rows, folder, Layout("save_to_disk"))


def has_splits(folder: Path) -> bool:
    return (folder / "dataset_dict.json").is_file()
