"""What chat and transcription share: a model on an OpenAI-compatible server."""

import asyncio
from collections.abc import Collection

from pytest_mmeval.data.media.base import Media

from .calls import Calls
from .http.endpoint import Endpoint, read_key
from .http.faults import Peer
from .spec import Spec


class Hosted:
    def __init__(self, spec: Spec, calls: Calls) -> None:
        assert spec.provider
        self._spec, self._provider, self._calls = spec, spec.provider, calls
        self._peer = Peer(spec.role, spec.provider.url, spec.provider.key_variable, spec.target)
        self._needed_by = f"--{spec.role}={spec.text}" if spec.provider.needs_key else None

    def check_key(self) -> None:
        if not self._calls.offline:
            read_key(self._provider.key_variable, needed_by=self._needed_by)

    @property
    def _endpoint(self) -> Endpoint:
        return Endpoint.of(self._calls, self._peer, needed_by=self._needed_by)


async def encode(media: Media, accepted: Collection[str] | None) -> tuple[str, bytes]:
    if media.is_ready(accepted):
        return media.encoded(accepted)
    return await asyncio.to_thread(media.encoded, accepted)
