"""What the cuts of clips and of videos have in common."""

# A cut may end this far past its file, as in Kaldi: times are rounded, and lossy formats blur a file's end.
OVERSHOOT_SECONDS = 0.5
# A cut that ends this near to its file's end takes nothing off.
ROUNDING_SECONDS = 0.01


def stretch_in_words(start: float, end: float | None) -> str:
    """Such as `1.5-4 s`, or `1.5- s` for one that runs to the file's end."""
    until = "" if end is None else f"{end:.10g}"
    return f"{start:.10g}-{until} s"
