"""`ClassLabel` cells, which `datasets` stores as integers, at any depth of lists and fields."""

from typing import Any


def label_columns(features: Any) -> Any:
    """Where the labels are, in features as `datasets` writes them in JSON.

    For a label that is the list of its names. For a row or a field it is a mapping of the fields that hold any label.
    """
    if isinstance(features, list):
        return label_columns(features[0]) if features else {}
    if not isinstance(features, dict):
        return {}
    kind = features.get("_type")
    if kind == "ClassLabel":
        return list(features.get("names") or ())
    if isinstance(kind, str):
        # A list describes its items under this key.
        return label_columns(features.get("feature"))
    by_field = {name: label_columns(feature) for name, feature in features.items()}
    return {name: labels for name, labels in by_field.items() if labels}


def with_label_names(cell: Any, labels: Any) -> Any:
    """The cell with names for its labels' numbers. A label that is withheld is stored as -1, and becomes None."""
    if isinstance(cell, list):
        return [with_label_names(each, labels) for each in cell]
    if isinstance(cell, dict) and isinstance(labels, dict):
        return cell | {name: with_label_names(cell[name], inner) for name, inner in labels.items() if name in cell}
    if isinstance(cell, int) and isinstance(labels, list):
        return labels[cell] if 0 <= cell < len(labels) else None
    return cell
