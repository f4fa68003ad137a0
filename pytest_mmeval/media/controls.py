"""`--blind` and `--silence`: transforms that show what a model can guess without its media."""

from .audio.clip import Audio, silence
from .base import Media
from .transforms import Transform, Unchanged


class Blind(Transform):
    name = "blind"
    withholds = True

    def apply(self, media: Media) -> None:
        return None


class Silence(Transform):
    """Blinds a model that refuses a request without audio."""

    name = "silence"
    withholds = True

    def apply(self, media: Media) -> Audio | None:
        return silence() if isinstance(media, Audio) else None


def chosen_control(*, blind: bool, silence: bool) -> Transform:
    if silence:
        return Silence()
    return Blind() if blind else Unchanged()
