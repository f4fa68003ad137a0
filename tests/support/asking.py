"""Asks a model in this process, through all that lies between a body and the run's journal."""

import asyncio
import base64
import tempfile
from pathlib import Path

from pytest_mmeval.media.transforms import Unchanged
from pytest_mmeval.models.backends.kinds import parse_spec
from pytest_mmeval.models.calls.run import Calls
from pytest_mmeval.models.calls.sample import SampleCalls
from pytest_mmeval.models.calls.traffic import Traffic
from pytest_mmeval.models.factory import ModelFactory

from .loading import samples_of


class Asking:
    """One run. It listens to its own calls, so `journal`, `notes`, `doubts` and `halts` are a run folder's."""

    def __init__(
        self, spec, *, api=None, stream=False, stt=None, params=None, reuse=None, offline=False, retries=1, timeout=30
    ):
        self.journal, self.notes, self.doubts, self.halts = [], [], {}, []
        self._calls = Calls(Traffic(4, timeout, retries, 0, self.halts.append), self, offline=offline)
        self._earlier = reuse.journal if reuse else []
        self._calls.earlier.add(self._earlier, shared=True)
        self.factory = ModelFactory(
            self._calls,
            parse_spec(spec, "model"),
            stt and parse_spec(stt, "stt"),
            parse_spec("rules", "judge"),
            api,
            params or {},
            {},
            {},
            system=None,
            transform=Unchanged(),
            folders=[Path.cwd()],
            stream=stream,
        )

    def add_reply(self, line, reused):
        self.journal.append(line)

    async def earlier_audio(self, file):
        return next(base64.b64decode(line["base64"]) for line in self._earlier if line.get("audio") == file)

    def note(self, text):
        self.notes.append(text)

    def doubt(self, kind, text):
        self.doubts.setdefault(kind, text)

    def __call__(self, body, samples=1):
        """What `await body(model)` gives, or a list for several samples. `sample` keeps the last one's calls."""

        async def one(sample):
            calls = self.sample = SampleCalls(sample, "default", self._calls)
            calls.enter()
            try:
                return await body(self.factory.model)
            finally:
                await calls.close()
                self.doubts |= calls.doubts

        async def all_of_them():
            try:
                return await asyncio.gather(*map(one, _samples(samples)), return_exceptions=samples > 1)
            finally:
                await self._calls.close()

        results = asyncio.run(all_of_them())
        return results if samples > 1 else results[0]


def _samples(size):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        path.write_text("id,answer\n" + "".join(f"q{number},yes\n" for number in range(size)))
        return list(samples_of(path).values())
