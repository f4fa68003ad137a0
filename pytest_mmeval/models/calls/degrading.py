"""Degrades the media that one sample sends to the model."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

from pytest_mmeval.data.other_media import others_of
from pytest_mmeval.data.sample import Sample, variant_of
from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.base import Media

# More threads than this only contend for the GIL with each other, and with the calls.
_workers = ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2), "mmeval-degrade")


class Degrader:
    """A piece that is sent again is not degraded again."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._latest: tuple[Media, Media] | None = None
        # Whether any media came out other than it went in.
        self.has_changed_any = False
        # Whether a row's transcript, which goes with the clean clip, was kept back.
        self.has_withheld_transcript = False

    @property
    def has_condition(self) -> bool:
        return variant_of(self._sample).condition is not None

    def touches(self, media: Media) -> bool:
        condition = variant_of(self._sample).condition
        return condition is not None and media.given and condition.touches(media.kind)

    async def degraded(self, media: Media) -> Media:
        """The work is done here and now, so that it is on no call's clock."""
        variant = variant_of(self._sample)
        condition = variant.condition
        if condition is None or not self.touches(media):
            return media
        if self._latest and self._latest[0] is media:
            return self._latest[1]
        others = []
        if wanted := condition.degradation and condition.degradation.mixes_in:
            others = await asyncio.to_thread(others_of, self._sample, media, wanted)
            if not others:
                raise SampleError(f"{self._sample.place}: {condition.name} needs other clips, and the set has none")
        degraded = condition.apply(media, variant.seed, others)
        is_changed = await asyncio.wrap_future(_workers.submit(degraded.differs_from, media))
        self.has_changed_any = self.has_changed_any or is_changed
        if isinstance(media, Audio) and media.for_model().transcript is not None:
            self.has_withheld_transcript = True
        self._latest = media, degraded
        return degraded

    def release(self) -> None:
        self._latest = None
