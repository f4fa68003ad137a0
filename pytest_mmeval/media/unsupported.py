"""Files that are neither a table nor media that we read: what each is, and the way forward."""

import re

_EXPORT = "Export its rows as CSV, JSON Lines or Parquet, or read it with @benchmark(…, read=…)."
_CONVERT = "Convert it to PNG."
_AS_WAV = "Convert it to WAV or FLAC."
_AS_MP4 = "Convert it to MP4, or extract its sound as WAV."
# What is unpacked in the place of a link that is not followed.
STRAY_LINK = b"mmeval: a stray link"
_KNOWN = {
    STRAY_LINK: "a link to a file that its archive does not hold. Pack it again with `tar --dereference`.",
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself. Run `git lfs pull`.",
    rb"PK\x03\x04": "a zip archive, an .ods or a damaged workbook. Unpack it, or save it as .xlsx.",
    rb"\xd0\xcf\x11\xe0": "an .xls, or a workbook with a password. Save it as .xlsx, without one.",
    rb"7z\xbc\xaf": "a 7-Zip archive. Unpack it.",
    rb"Rar!\x1a": "a RAR archive. Unpack it.",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it.",
    rb"SQLite format 3": f"an SQLite database. {_EXPORT}",
    rb"\x89HDF": f"an HDF5 file. {_EXPORT}",
    rb"\x93NUMPY": "a NumPy array. Save it as a table, a clip or a picture.",
    rb"\x80[\x02-\x05]": f"a Python pickle, which is never loaded since it can run code. {_EXPORT}",
    rb"%PDF-": "a PDF. To send its pages, name it in a table's image column. To read its table, save that as CSV.",
    rb"(?i)\s*<(!doctype html|html)": "a web page, as a failed download leaves. Download it again.",
    rb"\s*(<\?xml.{0,200})?<svg": f"an SVG drawing. {_CONVERT}",
    rb"\xff\x0a|\x00\x00\x00\x0cJXL ": f"JPEG XL. {_CONVERT}",
    rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51": f"JPEG 2000. {_CONVERT}",
    rb"8BPS\x00": f"a Photoshop file. {_CONVERT}",
    rb".{128}DICM": f"DICOM. {_CONVERT}",
    rb"P[56]\n(#[^\n]*\n)?\d+ \d+\n\d+\n": f"a Netpbm picture. {_CONVERT}",
    rb"\x0b\x77": f"AC-3. {_AS_WAV}",
    rb"wvpk": f"WavPack. {_AS_WAV}",
    rb"FLV\x01": f"a Flash video. {_AS_MP4}",
    rb"G\x40[\x00\x11].{185}G": f"an MPEG transport stream. {_AS_MP4}",
    rb"MThd\x00": "MIDI, which holds notes and no sound. Render it as WAV.",
    rb"RIFF....AVI ": f"an AVI video. {_AS_MP4}",
}
HEAD_BYTES = 256


def describe(head: bytes) -> str | None:
    """What follows "this is" for a file that starts so."""
    return next((text for pattern, text in _KNOWN.items() if re.match(pattern, head[:HEAD_BYTES], re.DOTALL)), None)
