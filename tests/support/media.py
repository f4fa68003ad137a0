"""Small real clips and pictures, different for each seed."""

import io
import random
import wave


def wav(seed=0, seconds=0.05, rate=16_000):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(random.Random(seed).randbytes(2 * round(seconds * rate)))
    return file.getvalue()


def clip(format, subtype=None, seconds=0.5, hertz=440, rate=16_000, channels=1):
    import numpy
    import soundfile

    tone = 0.5 * numpy.sin(2 * numpy.pi * hertz * numpy.arange(round(seconds * rate)) / rate)
    file = io.BytesIO()
    soundfile.write(file, numpy.tile(tone[:, None], channels), rate, format=format, subtype=subtype)
    return file.getvalue()


def picture(format="PNG", seed=0, size=(16, 16), mode="RGB"):
    from PIL import Image

    file = io.BytesIO()
    Image.new("RGB", size, tuple(random.Random(seed).randbytes(3))).convert(mode).save(file, format)
    return file.getvalue()
