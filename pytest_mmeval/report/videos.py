"""What the summary says of how a result's videos reached the model."""

from collections import Counter
from collections.abc import Iterator

from pytest_mmeval.runs.result import Result
from pytest_mmeval.text import count


def video_caveats(part: Result) -> Iterator[str]:
    totals: Counter[str] = Counter()
    for record in part.records:
        totals.update(record.tallies)
    if totals["framed_videos"]:
        yield f"Each video was sent as {count(totals['frames'] // totals['framed_videos'], 'frame')}."
    if totals["whole_videos"]:
        yield "Each video was given whole, so the model chose its own frames."
    if unheard := {record.id for record in part.records if record.tallies.get("unheard_videos")}:
        yield f"The video's sound was not sent in {count(len(unheard), 'sample')}: the body passed no `video.audio`."
