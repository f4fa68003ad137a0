"""A third kind of media, whole in one file: a colour, stored as text. Only chat has a form for it.

Importing this registers the kind, so tests copy it into a project and never import it.
"""

import io

import PIL.Image

from pytest_mmeval import Image, SampleError
from pytest_mmeval.media.base import Media, WireForm
from pytest_mmeval.media.formats import Format
from pytest_mmeval.media.kinds import register_kind


def chat_part(format, base64):
    return {"type": "input_swatch", "input_swatch": {"format": format, "data": base64}}


class Swatch(Media):
    kind = "swatch"
    plural = "swatches"
    noun = "colour"
    named_to_judge = "colours"
    formats = {"swt": Format(rb"SWATCH ", (".swt",))}  # noqa: RUF012
    wire_forms = {"chat": WireForm({"swt"}, chat_part)}  # noqa: RUF012
    element = "img"

    @property
    def colour(self):
        colour = self.data.decode().removeprefix("SWATCH ")
        if colour not in ("red", "green", "blue"):
            raise SampleError(f"{self.name}: there is no colour {colour!r}")
        return colour

    def inspect(self):
        return self.colour

    @classmethod
    def summarise(cls, facts, counted, formats):
        return f"{counted}: {formats}; {' and '.join(facts)}"

    def for_browsers(self):
        png = io.BytesIO()
        PIL.Image.new("RGB", (7, 7), self.colour).save(png, "PNG")
        return Image.formats["png"], png.getvalue()


register_kind(Swatch)
