"""A folder that `datasets` wrote with `save_to_disk`."""

from pathlib import Path

from pytest_mmeval.data.rows import Row
from pytest_mmeval.data.tables.reader import read_json
from pytest_mmeval.errors import SetupError

from .layout import Layout

LAYOUT = Layout("save_to_disk")


def is_dataset(folder: Path) -> bool:
    return (folder / "state.json").is_file() and (folder / "dataset_info.json").is_file()


def has_splits(folder: Path) -> bool:
    return (folder / "dataset_dict.json").is_file()


def read(folder: Path) -> list[Row]:
    from pytest_mmeval.data.tables.arrow import read_arrow

    state, info = read_json(folder / "state.json"), read_json(folder / "dataset_info.json")
    try:
        files = [folder / Path(each["filename"]).name for each in state["_data_files"]]
        features = info.get("features")
    except (KeyError, TypeError, AttributeError):
        raise SetupError(f"{folder}: its state.json or dataset_info.json is not as `save_to_disk` writes it") from None
    return [row for path in files for row in read_arrow(path, features)]
