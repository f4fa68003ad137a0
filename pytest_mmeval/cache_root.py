"""Where the cache of datasets and media is."""

import os
from pathlib import Path


def root() -> Path:
    if chosen := os.environ.get("MMEVAL_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mmeval"
