"""Small real clips and pictures, different for each seed."""

import io
import random
import tarfile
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


def tone(seconds, rate=16_000):
    import numpy

    return (0.4 * numpy.sin(2 * numpy.pi * 440 * numpy.arange(round(seconds * rate)) / rate)).astype("float32")


def encode(sound, container, codec, rate=16_000, *, vbr=False, **options):
    """As FFmpeg writes it. `options` are the container's."""
    import av

    out = io.BytesIO()
    with av.open(out, "w", format=container, options=options) as file:
        quality = {"flags": "+qscale", "global_quality": "236", "b": "0"} if vbr else {}
        stream = file.add_stream(codec, rate=rate, layout="mono", options=quality)
        frame = av.AudioFrame.from_ndarray(sound[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return out.getvalue()


def heard(content):
    """The seconds that a plain decoder gets from these bytes."""
    import soundfile

    samples, rate = soundfile.read(io.BytesIO(content))
    return len(samples) / rate


def tar(files, mode="w"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in files.items() if isinstance(files, dict) else files:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()
