"""`ClassLabel` cells, which `datasets` stores as integers, at any depth of lists and fields."""

from typing import Any


def label_columns(features: Any) -> Any:
    """Of features as `datasets` writes them in JSON: a label's names, or the fields that lead to any."""
    if isinstance(features, list):
        return label_columns(features[0]) if features else {}
    if not isinstance(features, dict):
        return {}
    if isinstance(kind := features.get("_type"), str):
        return list(features.get("names") or ()) if kind == "ClassLabel" else label_columns(features.get("feature"))
    return {name: found for name, feature in features.items() if (found := label_columns(feature))}


def with_label_names(cell: Any, labels: Any) -> Any:
    """-1 is a hidden label."""
    if isinstance(cell, list):
        return [with_label_names(each, labels) for each in cell]
    if isinstance(cell, dict) and isinstance(labels, dict):
        return cell | {name: with_label_names(cell[name], inner) for name, inner in labels.items() if name in cell}
    if isinstance(cell, int) and isinstance(labels, list):
        return labels[cell] if 0 <= cell < len(labels) else None
    return cell
