"""Some servers drop the media and answer anyway. Then the prompt has no more tokens than its text alone."""

import contextlib
from collections.abc import Awaitable, Callable

from pytest_mmeval.doubts import DROPPED_MEDIA
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.http.faults import Transient
from pytest_mmeval.models.journal import CallResult, Tokens
from pytest_mmeval.models.messages import Question
from pytest_mmeval.models.sample_calls import sample_calls


class MediaCheck:
    """Repeats one request for each kind of media without it, unless the reply counted that media's tokens."""

    def __init__(self, model: str, ask_without_media: Callable[[Question], Awaitable[CallResult]]) -> None:
        self._model, self._ask_without_media = model, ask_without_media
        self._checked: set[str] = set()

    async def run(self, question: Question, tokens: Tokens) -> None:
        for kind in sorted({media.kind for media in question.media} - self._checked):
            self._checked.add(kind)
            counted = tokens.get("input_tokens")
            if not counted or tokens.get(f"{kind}_tokens") or tokens.get("media_tokens"):
                continue
            # With both kinds in one request, equal counts show that both were dropped.
            with contextlib.suppress(Transient, SampleError, SetupError):
                if (await self._ask_without_media(question)).tokens.get("input_tokens") == counted:
                    sample_calls().shared.listener.doubt(
                        DROPPED_MEDIA.name,
                        f"{self._model} seems to drop the {kind} silently: a request took {counted:,} prompt "
                        f"tokens with it and {counted:,} without. These scores may be those of a model that never "
                        f"got the {kind}.",
                    )
