"""Makes a clip or a picture smaller without changing a single sample or pixel."""

import io
from collections.abc import Collection


def shrink(medium: str, format: str, content: bytes, accepted: Collection[str]) -> tuple[str, bytes]:
    """A format and the bytes in it: those given, if nothing smaller is the same."""
    smaller = None
    if medium == "image" and format == "png":
        smaller = "png", _tight_png(content)
    elif medium == "audio" and format == "wav" and "flac" in accepted:
        smaller = "flac", _exact_flac(content)
    return smaller if smaller and 0 < len(smaller[1]) < len(content) else (format, content)


def _tight_png(content: bytes) -> bytes:
    import PIL.Image

    # Pillow would keep only the first frame, and only 8 bits of 16-bit colour.
    if b"acTL" in content[:1000] or content[24] == 16:
        return b""
    picture, png = PIL.Image.open(io.BytesIO(content)), io.BytesIO()
    picture.save(png, "PNG", optimize=True, exif=picture.getexif())
    return png.getvalue()


def _exact_flac(content: bytes) -> bytes:
    """Empty if FLAC cannot hold the samples, as with most that are floats. Equal channels become one."""
    import numpy
    import soundfile

    try:
        with soundfile.SoundFile(io.BytesIO(content)) as wav:
            fits_float32 = wav.subtype not in ("DOUBLE", "PCM_32")
            samples, rate = wav.read(dtype="float32" if fits_float32 else "float64", always_2d=True), wav.samplerate
        if (samples == samples[:, :1]).all():
            samples = samples[:, :1]
        for bits in (16, 24):
            steps = samples * 2 ** (bits - 1)
            if (steps == numpy.rint(steps)).all() and samples.min() >= -1 and samples.max() < 1:
                flac = io.BytesIO()
                soundfile.write(flac, steps.astype("int32") << (32 - bits), rate, f"PCM_{bits}", format="FLAC")
                return flac.getvalue()
    except soundfile.LibsndfileError:  # such as more than eight channels
        pass
    return b""
