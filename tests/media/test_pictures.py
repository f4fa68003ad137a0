"""A picture reaches the model as a person sees it."""

import io
import sys

import numpy
import PIL.Image
import PIL.ImageDraw
import pillow_heif
import pytest

from pytest_mmeval import Image, SampleError
from support.media import picture

PLAIN, WEB = {"png", "jpeg"}, {"png", "jpeg", "webp", "gif"}
RAMP = numpy.tile(numpy.linspace(1000, 60_000, 80), (40, 1))


def saved(drawn, format, **options):
    file = io.BytesIO()
    drawn.save(file, format, **options)
    return file.getvalue()


def exif(orientation):
    tags = PIL.Image.Exif()
    tags[274] = orientation
    return tags.tobytes()


def as_a_plain_server_sees(content, accepted=PLAIN):
    format, sent = Image(content).encoded(accepted)
    return PIL.Image.open(io.BytesIO(sent), formats=[format]).convert("RGB")


@pytest.mark.parametrize("accepted", [PLAIN, WEB], ids=["plain", "web"])
@pytest.mark.parametrize("format", ["WEBP", "AVIF", "JPEG", "PNG", "TIFF"])
def test_a_turned_picture_is_upright(format, accepted):
    upright = PIL.Image.new("RGB", (80, 40), "white")
    PIL.ImageDraw.Draw(upright).rectangle((0, 0, 79, 9), fill="red")
    content = saved(upright.transpose(PIL.Image.Transpose.ROTATE_90), format, exif=exif(6))
    seen = as_a_plain_server_sees(content, accepted)
    assert seen.size == (80, 40)
    assert seen.getpixel((40, 3)) == pytest.approx((255, 0, 0), abs=12)
    assert seen.getexif().get(274, 1) == 1, "or a server would turn it again"
    assert Image(content).open().size == (80, 40)


def spoiled(values, by):
    values[-1, -1] = by
    return values


DEEP = {
    "16 bits": saved(PIL.Image.fromarray(RAMP.astype("<u2")), "TIFF"),
    "16 bits, big-endian": saved(PIL.Image.frombytes("I;16B", (80, 40), RAMP.astype(">u2").tobytes()), "TIFF"),
    "16-bit png": saved(PIL.Image.fromarray(RAMP.astype("<u2")), "PNG"),
    "12 bits in 16": saved(PIL.Image.fromarray((RAMP / 16).astype("<u2")), "TIFF"),
    "32 bits": saved(PIL.Image.fromarray((RAMP * 30_000).astype("int32")), "TIFF"),
    "float": saved(PIL.Image.fromarray((RAMP / 65_535).astype("float32")), "TIFF"),
    "12 bits and a stuck pixel": saved(PIL.Image.fromarray(spoiled(RAMP / 16, 65_535).astype("<u2")), "TIFF"),
    "float with -9999 for no data": saved(PIL.Image.fromarray(spoiled(RAMP / 65_535, -9999).astype("f4")), "TIFF"),
    "16 bits, white is zero": saved(PIL.Image.fromarray((65_535 - RAMP).astype("<u2")), "TIFF", tiffinfo={262: 0}),
    "signed float with a gap": saved(
        PIL.Image.fromarray(numpy.where(RAMP == 1000, numpy.nan, RAMP / 9 - 900).astype("float32")), "TIFF"
    ),
}


@pytest.mark.parametrize("name", DEEP)
def test_a_deep_picture_keeps_its_contrast(name):
    for seen in (as_a_plain_server_sees(DEEP[name]), Image(DEEP[name]).open().convert("RGB")):
        row = numpy.asarray(seen)[0, :, 0].astype(int)
        assert row[-1] - row[0] > 200
        assert len(set(row)) > 70
    assert Image(DEEP[name]).open(as_stored=True).mode != "L"


@pytest.mark.parametrize(("ink", "paper"), [("black", 255), ("white", 0)])
@pytest.mark.parametrize(("format", "mode"), [("PNG", "RGBA"), ("PNG", "LA"), ("GIF", "RGBA"), ("WEBP", "RGBA")])
def test_text_on_transparency_is_legible(ink, paper, format, mode):
    drawn = PIL.Image.new(mode, (40, 20), (255 - paper,) * (len(mode) - 1) + (0,))
    PIL.ImageDraw.Draw(drawn).rectangle((10, 5, 20, 15), fill=ink)
    content = saved(drawn, format, lossless=True, exact=True)
    for seen in (as_a_plain_server_sees(content, WEB), Image(content).open().convert("RGB")):
        assert seen.getpixel((0, 0)) == (paper,) * 3
        assert seen.getpixel((15, 10)) == (255 - paper,) * 3
    assert Image(content).identity != Image(content).digest


@pytest.mark.parametrize(
    ("panel", "inks", "paper"),
    [("steelblue", ["white"], 0), ("steelblue", ["white", "black"], 128), ("white", ["dimgray"], 255)],
    ids=["white labels", "white and black labels", "a white panel"],
)
def test_no_label_of_a_transparent_chart_vanishes(panel, inks, paper):
    chart = PIL.Image.new("RGBA", (200, 140))
    draw = PIL.ImageDraw.Draw(chart)
    draw.rectangle((10, 40, 190, 130), fill=panel)
    for line, ink in enumerate(inks):
        draw.text((10, 15 * line), "Sales in 2024: 42", fill=ink)
    assert as_a_plain_server_sees(saved(chart, "PNG")).getpixel((199, 0)) == (paper,) * 3


@pytest.mark.parametrize(
    "content",
    [
        picture("PNG"),
        picture("PNG", mode="RGBA"),
        picture("PNG", mode="P"),
        picture("JPEG"),
        picture("WEBP"),
        saved(PIL.Image.new("RGB", (8, 8)), "JPEG", exif=exif(1)),
    ],
    ids=["png", "opaque alpha", "palette", "jpeg", "webp", "upright exif"],
)
def test_an_ordinary_picture_goes_out_untouched_under_its_digest(content):
    assert Image(content).encoded(WEB)[1] == content
    image = Image(content)
    assert image.identity == image.digest
    assert image.encoded(WEB)[1] == content


def test_heic_is_read_or_named_with_its_fix(monkeypatch):
    file = io.BytesIO()
    pillow_heif.from_pillow(PIL.Image.new("RGB", (64, 32), "red")).save(file)
    assert as_a_plain_server_sees(file.getvalue()).getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=12)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(SampleError, match="HEIC needs pillow-heif: pip install pillow-heif"):
        Image(file.getvalue()).encoded(PLAIN)


@pytest.mark.parametrize(
    ("content", "message"), [(b"8BPS\x00", "a Photoshop file"), (b"<svg ", "SVG drawing. Convert")]
)
def test_what_is_no_picture_is_named(content, message):
    with pytest.raises(SampleError, match=message):
        Image(content).encoded()
