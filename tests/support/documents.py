"""Small real PDFs and TIFFs."""

import io
import zlib

from PIL import Image

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255), "white": (255, 255, 255)}


def pdf_of(objects, trailer=""):
    """Objects are numbered from 1, and the first is the catalogue."""
    content, places = b"%PDF-1.7\n", []
    for number, body in enumerate(objects, 1):
        places.append(len(content))
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body if isinstance(body, bytes) else body.encode())
    table = "".join(f"{place:010} 00000 n \n" for place in places)
    size = len(objects) + 1
    end = f"xref\n0 {size}\n0000000000 65535 f \n{table}trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\n"
    return content + f"{end}startxref\n{len(content)}\n%%EOF\n".encode()


def pdf(*colours, size=(72, 36), page="", catalogue="", more=(), trailer=""):
    """A page for each colour, which fills its left half. The objects in `more` follow the pages'."""
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(colours)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalogue} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(colours)} >>",
    ]
    for colour in colours:
        shades = " ".join(str(shade // 255) for shade in COLOURS[colour])
        drawn = zlib.compress(f"{shades} rg 0 0 {size[0] / 2} {size[1]} re f".encode())
        box = f"/MediaBox [0 0 {size[0]} {size[1]}]"
        objects.append(f"<< /Type /Page /Parent 2 0 R {box} /Contents {len(objects) + 2} 0 R {page} >>")
        objects.append(b"<< /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream" % (len(drawn), drawn))
    return pdf_of([*objects, *more], trailer)


def locked_pdf():
    """No password is known to open it, and the empty one does not."""
    lock = f"<< /Filter /Standard /V 1 /R 2 /O <{'ab' * 32}> /U <{'cd' * 32}> /P -4 >>"
    return pdf("red", more=[lock], trailer=f"/Encrypt 5 0 R /ID [<{'01' * 16}> <{'01' * 16}>]")


def tiff(*colours, **options):
    first, *others = (Image.new("RGB", (20, 10), COLOURS[colour]) for colour in colours)
    file = io.BytesIO()
    first.save(file, "TIFF", save_all=True, append_images=others, **options)
    return file.getvalue()


def colour_of(content):
    """The name of the colour near a picture's top left corner."""
    shades = Image.open(io.BytesIO(content)).convert("RGB").getpixel((3, 3))
    return next(name for name, each in COLOURS.items() if each == tuple(255 * (shade > 127) for shade in shades))
