"""Audio, image and video benchmarks as pytest tests. The names listed here are the public API; nothing else is.

PYTEST_DONT_REWRITE, which spares a warning to programs that import this package and then call `pytest.main`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .answers.choices.question import Choices as Choices
    from .answers.language_codes import language_name as language_name
    from .answers.marked import boxed as boxed
    from .answers.marked import tagged as tagged
    from .answers.places.finding import find_box as find_box
    from .answers.places.finding import find_point as find_point
    from .answers.wrappers import without_thinking as without_thinking
    from .data.sample import Sample as Sample
    from .data.tables.reader import read_rows as read_rows
    from .data.tables.reader import read_text as read_text
    from .definition import Context as Context
    from .definition import benchmark as benchmark
    from .errors import SampleError as SampleError
    from .errors import SetupError as SetupError
    from .errors import ToolError as ToolError
    from .hub import Hub as Hub
    from .media.audio import Audio as Audio
    from .media.image import Image as Image
    from .media.video import Video as Video
    from .metric import Metric as Metric
    from .metrics.score import Score as Score
    from .metrics.segments import match_segments as match_segments
    from .models.batching import batched as batched
    from .models.judge.judge import Judge as Judge
    from .models.judge.verdicts import Rating as Rating
    from .models.judge.verdicts import Verdict as Verdict
    from .models.model import Model as Model
    from .models.reply import Reply as Reply
    from .models.reply import ToolCall as ToolCall
    from .models.segment_sources import read_recordings as read_recordings
    from .models.segment_sources import read_segments as read_segments
    from .models.service import Service as Service
    from .models.tools import Tool as Tool
    from .models.transcriber import Transcriber as Transcriber
    from .report.html.timeline import Timeline as Timeline
    from .runs.catalog import load_run as load_run
    from .runs.run import Run as Run
    from .segment import Segment as Segment
    from .settings import Setting as Setting

# An installed plugin loads in every pytest run, so each name is imported when it is first used.
_MODULES = {
    "Audio": "media.audio",
    "Choices": "answers.choices.question",
    "Context": "definition",
    "Hub": "hub",
    "Image": "media.image",
    "Judge": "models.judge.judge",
    "Metric": "metric",
    "Model": "models.model",
    "Rating": "models.judge.verdicts",
    "Reply": "models.reply",
    "Run": "runs.run",
    "Sample": "data.sample",
    "SampleError": "errors",
    "Score": "metrics.score",
    "Segment": "segment",
    "Service": "models.service",
    "Setting": "settings",
    "SetupError": "errors",
    "Timeline": "report.html.timeline",
    "Tool": "models.tools",
    "ToolCall": "models.reply",
    "ToolError": "errors",
    "Transcriber": "models.transcriber",
    "Verdict": "models.judge.verdicts",
    "Video": "media.video",
    "batched": "models.batching",
    "benchmark": "definition",
    "boxed": "answers.marked",
    "find_box": "answers.places.finding",
    "find_point": "answers.places.finding",
    "language_name": "answers.language_codes",
    "load_run": "runs.catalog",
    "match_segments": "metrics.segments",
    "read_recordings": "models.segment_sources",
    "read_rows": "data.tables.reader",
    "read_segments": "models.segment_sources",
    "read_text": "data.tables.reader",
    "tagged": "answers.marked",
    "without_thinking": "answers.wrappers",
}

if not TYPE_CHECKING:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f".{_MODULES[name]}", __name__), name)
        return value

    def __dir__() -> list[str]:
        return __all__
