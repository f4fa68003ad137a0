"""What some services demand of a clip. Meeting a demand changes neither a request's identity nor a clip's duration."""

import asyncio
import math
import re
from collections.abc import Callable, Iterable
from typing import Any

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.base import Media
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.providers import AudioDemand

_SHORTEST_SECONDS = 0.1
# A little over the limit, so that the server's own rounding cannot take it under.
_PADDED_SECONDS = 0.11
_COMPLAINTS = {
    AudioDemand.PADDING: re.compile(r"audio( file)? is too short|minimum audio length|audio_too_short", re.I),
    AudioDemand.DATA_URL: re.compile(r"provided URL does not appear to be valid", re.I),
}


class UnmetDemand(SampleError):
    """The server refused a request that was made before we knew of its demand. Ask again, which uses up no retry."""


class AudioDemands:
    """Those of one server: the ones that its provider is known for, and any that it has complained of since."""

    def __init__(self, known: Iterable[AudioDemand], note: Callable[[str], None], model: str) -> None:
        self.current = frozenset(known)
        self._note, self._model = note, model

    def learn(self, complaint: str) -> frozenset[AudioDemand]:
        """Returns the demands that the complaint makes."""
        made = frozenset(demand for demand, words in _COMPLAINTS.items() if words.search(complaint))
        self.current |= made
        return made

    async def lengthened(self, media: Media) -> Media:
        """The media itself, unless it is a clip that is too short for the server."""
        if AudioDemand.PADDING not in self.current or not isinstance(media, Audio):
            return media
        if await asyncio.to_thread(lambda: media.seconds) >= _SHORTEST_SECONDS:
            return media
        self._note(f"{self._model} takes no clip under {_SHORTEST_SECONDS} s, so such clips were padded with silence.")
        return await asyncio.to_thread(_padded, media)

    def applied_to(self, request: Request) -> Request:
        if AudioDemand.DATA_URL not in self.current or "messages" not in request.fields:
            return request
        messages = [_with_data_urls(message) for message in request.fields["messages"]]
        return request._replace(fields={**request.fields, "messages": messages})


def _padded(clip: Audio) -> Audio:
    import numpy

    from pytest_mmeval.media.audio import sound

    pieces = list(clip.frames())
    last, rate = pieces[-1]
    missing = math.ceil((_PADDED_SECONDS - clip.seconds) * rate)
    silence = numpy.zeros((missing, last.shape[1]), last.dtype)
    return Audio(sound.to_wav(iter([*pieces, (silence, rate)]), clip.name))


def _with_data_urls(message: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(message.get("content"), list):
        return message
    parts = []
    for part in message["content"]:
        if audio := part.get("input_audio"):
            parts.append({**part, "input_audio": {**audio, "data": f"data:;base64,{audio['data']}"}})
        else:
            parts.append(part)
    return {**message, "content": parts}
