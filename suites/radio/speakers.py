"""Segments that are speakers' turns. Matching them says nothing of whether the speakers were told apart."""

from collections.abc import Sequence

from pytest_mmeval import Score, Segment

USE_MEETINGS = "To score who spoke when, use --suite=meetings, which reads RTTM, STM and SegLST."


def tell_of_speakers(
    name: str, truth: Sequence[Segment], pairs: Sequence[tuple[Segment, Segment]], score: Score
) -> None:
    """A doubt where the matches gave credit for mixing speakers up, and otherwise a note."""
    if len({each.label for each in truth}) > 1:
        score.warn(f"The truth names speakers, and radio only matches segments. {USE_MEETINGS}")
    matched = {(true.label.casefold(), found.label.casefold()) for true, found in pairs}
    true_speakers, found_speakers = ({pair[side] for pair in matched} for side in (0, 1))
    merges = len(found_speakers) < len(matched)
    # With one true label, such as "speech", the task is only to find where anyone speaks.
    splits = len(true_speakers) < len(matched) and len({each.label for each in truth}) > 1
    if merges or splits:
        score.doubt(f"{name}: segments counted as matches though their speakers are mixed up. {USE_MEETINGS}")
