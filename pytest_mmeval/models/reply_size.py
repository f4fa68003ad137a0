"""How large a reply may be, from any kind of model."""

from pytest_mmeval.errors import SampleError

MOST_REPLY_BYTES = 16 << 20
# Speech needs more room, and so does a stream on the wire.
MOST_BULKY_BYTES = 128 << 20


def check_size(size: int, most: int, sender: str) -> None:
    if size > most:
        raise too_large(most, sender)


def too_large(most: int, sender: str) -> SampleError:
    return SampleError(f"{sender} sent a reply over the limit of {most >> 20} MiB")


def check_text_size(text: str, sender: str) -> None:
    check_size(size_of(text), MOST_REPLY_BYTES, sender)


def size_of(text: str) -> int:
    """In UTF-8. Of a text that is over the limit by its length alone, only so much is known."""
    if text.isascii() or len(text) > MOST_REPLY_BYTES:
        return len(text)
    return len(text.encode(errors="replace"))
