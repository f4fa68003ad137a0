"""An edit is a value that reads nothing until bytes are wanted, and that a record can describe."""

import base64
from dataclasses import dataclass

import pytest

from pytest_mmeval import Audio, Image, SampleError
from pytest_mmeval.hashing import digest
from pytest_mmeval.media.audio.cut import Cut
from pytest_mmeval.media.controls import Blind, Silence
from pytest_mmeval.media.transforms import EDITS, Edit
from pytest_mmeval.report.html.media import PageMedia
from support.media import clip, picture


@dataclass(frozen=True)
class Quieter(Edit[Audio]):
    name = "quieter"
    kind = "audio"

    factor: float

    def render(self, original):
        return Audio.from_samples(original.samples() * self.factor, 16_000).data


def test_nothing_is_read_until_the_bytes_are_wanted(tmp_path):
    edited = Quieter(0.5).apply(Cut(0.1, 0.3).apply(Audio(tmp_path / "late.wav")))
    assert edited.reference() == {
        "kind": "audio",
        "path": str(tmp_path / "late.wav"),
        "digest": None,
        "transforms": [{"name": "cut", "start": 0.1, "end": 0.3}, {"name": "quieter", "factor": 0.5}],
    }
    with pytest.raises(SampleError, match="no such audio file"):
        edited.encoded()
    (tmp_path / "late.wav").write_bytes(clip("WAV"))
    assert edited.seconds == pytest.approx(0.2)
    assert edited.samples().max() == pytest.approx(0.25, abs=0.01)
    assert edited.reference()["digest"] == digest(edited.data)


def test_a_page_makes_edited_media_again_from_its_record(tmp_path, monkeypatch):
    monkeypatch.setitem(EDITS, ("audio", "quieter"), Quieter)
    (tmp_path / "a.wav").write_bytes(clip("WAV"))
    edited = Quieter(0.5).apply(Cut(0.1, 0.3).apply(Audio(tmp_path / "a.wav")))
    sent = base64.b64encode(edited.data).decode()
    page_media = PageMedia(tmp_path / "page.html", "embed")
    assert page_media.describe(edited.reference())["verified"]
    assert page_media.publish() == [f"data:audio/wav;base64,{sent}"]


def test_an_edit_leaves_its_original_and_other_kinds_alone():
    original, image = Audio(clip("WAV"), "hello"), Image(picture())
    assert Quieter(0.5).apply(original).transcript == "hello"
    assert original.data == clip("WAV")
    assert Quieter(0.5).apply(image) is image


def test_the_controls_let_nothing_through():
    audio, image = Audio(clip("WAV"), "hello"), Image(picture())
    assert [Blind().apply(audio), Blind().apply(image), Silence().apply(image)] == [None, None, None]
    silent = Silence().apply(audio)
    assert (silent.seconds, silent.samples().any(), silent.transcript) == (1, False, None)
