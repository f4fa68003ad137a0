"""What the page needs to draw a sample's true and predicted place."""

from collections.abc import Callable, Mapping
from typing import Any

from pytest_mmeval.runs.record import Record

Reference = Mapping[str, Any]


def places_of(record: Record, describe: Callable[[Reference], dict[str, Any]]) -> dict[str, Any] | None:
    """`describe` brings a picture to the page."""
    places = next((measure["places"] for measure in record.measures.values() if "places" in measure), None)
    if places is None:
        return None
    picture = _picture_of(record, places.get("picture"))
    return {**places, "picture": picture and describe(picture).get("file")}


def _picture_of(record: Record, digest: str | None) -> Reference | None:
    """The one that the body named, or else the only one. To guess among several could mislead."""
    asked = [turn for turn in record.transcript if turn["role"] == "user" and not turn.get("example")]
    sent = [each for turn in asked for each in turn.get("media", ()) if each.get("kind") == "image"]
    own = [each for each in record.media if each.get("kind") == "image"]
    if digest:
        return next((each for each in (*sent, *own) if each.get("digest") == digest), None)
    pictures = {(each.get("path"), each.get("page"), each.get("digest")): each for each in sent or own}
    return next(iter(pictures.values())) if len(pictures) == 1 else None
