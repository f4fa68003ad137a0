"""A row's labels."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from .claims import HIGH, LOW, MEDIUM, PITCH, PITCH_RANGE, PITCH_VARIATION, RATE, VOLUME, VOLUME_VARIATION

_FEATURES = {
    PITCH: "avg_pitch",
    PITCH_VARIATION: "pitch_std",
    PITCH_RANGE: "pitch_range",
    VOLUME: "avg_intensity",
    VOLUME_VARIATION: "intensity_variation",
    RATE: "articulation_rate",
}
LABEL_COLUMNS = {dimension: f"{feature}_category" for dimension, feature in _FEATURES.items()}
# These give the labels away too. Some copies of the dataset have them and some do not.
DERIVED_COLUMNS = ("impression", "description", *_FEATURES.values())
_FOLDED = {"very_low": LOW, "low": LOW, "medium": MEDIUM, "high": HIGH, "very_high": HIGH, "none": None}


def prepare(row: dict[str, Any]) -> dict[str, Any]:
    """The same row from every copy, so that runs on different copies can be compared."""
    kept = {column: cell for column, cell in row.items() if column not in DERIVED_COLUMNS}
    for column in LABEL_COLUMNS.values():
        if isinstance(label := kept.get(column), str):
            kept[column] = re.sub(r"[\s-]+", "_", label.strip().lower())
    return kept


def labels_of(row: Mapping[str, Any]) -> dict[str, str]:
    """The level of each dimension that could be measured. Raises ValueError for a label that we do not know."""
    labels = {}
    for dimension, column in LABEL_COLUMNS.items():
        label = row.get(column)
        if not isinstance(label, str) or label not in _FOLDED:
            found = "empty" if label in (None, "") else repr(label)
            raise ValueError(f"{column} is {found}, and must be one of {', '.join(_FOLDED)}")
        if level := _FOLDED[label]:
            labels[dimension] = level
    return labels


def scorable_labels(rows: Iterable[Mapping[str, Any]]) -> list[dict[str, str]]:
    """The labels of the rows that get a score. A faulty row is reported in its own turn."""
    found = []
    for row in rows:
        with contextlib.suppress(ValueError):
            found.append(labels_of(row))
    return [labels for labels in found if labels]
