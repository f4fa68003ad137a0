"""Draws media from a set's other rows, for a degradation to mix in."""

import contextlib
from collections.abc import Sequence

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media import cache
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.base import Media

from .sample import Sample, media_of_kind, other_samples


def others_of(sample: Sample, media: Media, most: int) -> list[Media]:
    """Media of that kind from other rows, selected or not. The draw depends only on `--seed` and the row."""
    seen = {_where(each) for each in (media, *_like(sample, media))}
    found: list[Media] = []
    for other_sample in other_samples(sample):
        # A damaged piece is an error of its own sample alone.
        with contextlib.suppress(SampleError):
            for other in _like(other_sample, media)[:1]:
                if other.given and _where(other) not in seen:
                    seen.add(_where(other))
                    other.encoded()
                    found.append(other if other.source.origin else type(other)(cache.keep(other.data)))
        if len(found) == most:
            break
    return found


def _like(sample: Sample, media: Media) -> Sequence[Media]:
    """The row's media of that kind. The like of a video's sound is the sound of the row's videos."""
    if isinstance(media, Audio) and media.source.taken_from and media.column:
        return [video.audio for video in sample.videos]
    return media_of_kind(sample, type(media))


def _where(media: Media) -> str:
    source = media.source
    return f"{source.origin} {source.transforms()}" if source.origin or not media.given else media.digest
