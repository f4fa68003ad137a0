import base64

import pytest

from pytest_mmeval.hashing import digest
from pytest_mmeval.report.html import media
from pytest_mmeval.report.html.media import PageMedia
from support.media import clip, picture, wav


@pytest.fixture
def reference(tmp_path):
    def write(name, content, kind="audio", *, digested=True):
        (tmp_path / name).write_bytes(content)
        return {"kind": kind, "path": str(tmp_path / name), "digest": digest(content) if digested else None}

    return write


def page_media_in(tmp_path, choice="auto"):
    return PageMedia(tmp_path / "page.html", choice)


def test_equal_files_are_embedded_once_by_what_they_hold(tmp_path, reference):
    page_media = page_media_in(tmp_path)
    first, second = (
        page_media.describe(reference("a.mp3", wav())),
        page_media.describe(reference("b", wav(), digested=False)),
    )
    assert first["file"] == 0
    assert first["verified"] is True
    assert second["file"] == 0
    assert second["verified"] is False
    assert page_media.publish() == [f"data:audio/wav;base64,{base64.b64encode(wav()).decode()}"]


def test_what_browsers_cannot_read_is_converted(tmp_path, reference):
    page_media = page_media_in(tmp_path)
    for each in (("a", clip("AIFF")), ("b", clip("MP3")), ("c", picture("TIFF"), "image")):
        page_media.describe(reference(*each))
    assert [each.partition(";")[0] for each in page_media.publish()] == [
        "data:audio/wav",
        "data:audio/mpeg",
        "data:image/png",
    ]


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("audio", b"private notes"),
        ("audio", "private notes".encode("utf-16")),
        ("audio", b"ID3 private notes"),
        ("audio", b"....ftyp private notes"),
        ("audio", b""),
        ("audio", picture()),
        ("image", b"<svg xmlns='http://www.w3.org/2000/svg'><text>private</text></svg>"),
        ("image", b"\x89PNG\r\n\x1a\nprivate notes"),
    ],
    ids=range(8),
)
def test_only_real_media_is_published(tmp_path, reference, kind, content):
    page_media = page_media_in(tmp_path, "copy")
    described = page_media.describe(reference("file.wav", content, kind))
    assert "private" not in described["problem"].replace(str(tmp_path), "")
    assert page_media.publish() == []
    assert not (tmp_path / "page_media").exists()


def test_a_file_that_changed_or_went_is_not_shown(tmp_path, reference):
    changed, gone, page_media = reference("a.wav", wav(1)), reference("b.wav", wav(2)), page_media_in(tmp_path)
    (tmp_path / "a.wav").write_bytes(wav(3))
    (tmp_path / "b.wav").unlink()
    assert "has changed since the run" in page_media.describe(changed)["problem"]
    assert "there is no file" in page_media.describe(gone)["problem"]
    assert "kept no file" in page_media.describe({"kind": "audio", "path": None, "digest": "0"})["problem"]
    assert page_media.publish() == []


@pytest.mark.parametrize("limit", ["MOST_EMBEDDED_BYTES", "MOST_EMBEDDED_FILES"])
def test_over_a_limit_media_goes_beside_the_page(tmp_path, reference, monkeypatch, limit):
    monkeypatch.setattr(media, limit, 1)
    page_media = page_media_in(tmp_path)
    for number in range(2):
        page_media.describe(reference(f"{number}.wav", wav(number)))
    assert [(tmp_path / address).read_bytes() for address in page_media.publish()] == [wav(0), wav(1)]


def test_writing_again_keeps_the_copies_in_use_and_drops_only_ours(tmp_path, reference):
    references = [reference(f"{n}.wav", wav(n), digested=n != 1) for n in range(3)]
    first = page_media_in(tmp_path, "copy")
    for each in references:
        first.describe(each)
    addresses = first.publish()
    (tmp_path / "page_media/notes.txt").touch()
    (tmp_path / "0.wav").write_bytes(wav(9))
    (tmp_path / "1.wav").unlink()

    second = page_media_in(tmp_path, "copy")
    for each in references[:2]:
        second.describe(each)
    assert [(tmp_path / address).read_bytes() for address in second.publish()] == [wav(0), wav(1)]
    assert not (tmp_path / addresses[2]).exists()
    assert (tmp_path / "page_media/notes.txt").exists()


def test_a_report_can_leave_media_out(tmp_path, reference):
    page_media = page_media_in(tmp_path, "none")
    assert "without media" in page_media.describe(reference("a.wav", wav()))["problem"]
    assert page_media.publish() == []
