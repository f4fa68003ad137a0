import base64
import shutil

import pytest

from pytest_mmeval import load_run
from pytest_mmeval.hashing import digest
from pytest_mmeval.report.html import media
from pytest_mmeval.report.html.media import PageMedia
from support import paints, quiz
from support.browser import width_shown
from support.made_runs import make_run
from support.media import clip, picture, wav


@pytest.fixture
def reference(tmp_path):
    def write(name, content, kind="audio", *, digested=True):
        (tmp_path / name).write_bytes(content)
        return {"kind": kind, "path": str(tmp_path / name), "digest": digest(content) if digested else None}

    return write


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MMEVAL_CACHE", str(tmp_path / "cache"))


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


def write_page(tmp_path, references, *folders):
    """The content of each file on a page of the runs in these folders. The references are the first run's."""
    runs = [load_run(folder) if (folder / "run.json").exists() else make_run(folder, "1") for folder in folders]
    page_media = PageMedia(tmp_path / "page.html", "copy", runs)
    for each in references:
        page_media.describe(each, folders[0])
    return [(tmp_path / address).read_bytes() for address in page_media.publish()]


def test_a_run_folder_keeps_what_its_page_showed(tmp_path, reference):
    references = [reference(f"{n}.wav", wav(n), digested=n != 1) for n in range(3)]
    references[2]["transforms"] = [{"name": "cut", "start": 0, "end": 0.025}]
    references[2]["digest"] = digest(wav(2, seconds=0.025))
    first = write_page(tmp_path, references, tmp_path / "run")
    assert first == [wav(0), wav(1), wav(2, seconds=0.025)]
    (tmp_path / "0.wav").write_bytes(wav(9))
    (tmp_path / "1.wav").write_bytes(wav(9))
    (tmp_path / "2.wav").unlink()
    shutil.rmtree(tmp_path / "page_media")
    assert write_page(tmp_path, references, tmp_path / "run") == first


def test_a_run_gets_copies_from_another_on_its_page(tmp_path, reference):
    references = [reference("a.wav", wav())]
    write_page(tmp_path, references, tmp_path / "old")
    (tmp_path / "a.wav").unlink()
    assert write_page(tmp_path, references, tmp_path / "new") == []
    assert write_page(tmp_path, references, tmp_path / "new", tmp_path / "old") == [wav()]
    assert write_page(tmp_path, references, tmp_path / "new") == [wav()]


def test_a_damaged_copy_is_never_shown_and_is_replaced(tmp_path, reference):
    references = [reference("a.wav", wav())]
    write_page(tmp_path, references, tmp_path / "run")
    (copy,) = (tmp_path / "run/media").iterdir()
    copy.write_bytes(wav(9))
    assert write_page(tmp_path, references, tmp_path / "run") == [wav()]
    assert copy.read_bytes() == wav()


def test_a_page_is_written_though_its_run_can_keep_nothing(tmp_path, reference):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/media").touch()
    assert write_page(tmp_path, [reference("a.wav", wav())], tmp_path / "run") == [wav()]


def test_writing_again_drops_only_our_files_that_are_out_of_use(tmp_path, reference):
    references = [reference(f"{n}.wav", wav(n)) for n in range(2)]
    write_page(tmp_path, references, tmp_path / "run")
    (tmp_path / "page_media/notes.txt").write_bytes(b"mine")
    write_page(tmp_path, references[:1], tmp_path / "run")
    assert {path.read_bytes() for path in (tmp_path / "page_media").iterdir()} == {wav(0), b"mine"}


@pytest.mark.parametrize("unknown", [{"kind": "smell"}, {"transforms": [{"name": "reverse"}]}])
def test_what_a_later_version_recorded_is_not_guessed_at(tmp_path, reference, unknown):
    described = page_media_in(tmp_path).describe(reference("a.wav", wav(), digested=False) | unknown)
    assert "this version does not know" in described["problem"]


def test_a_report_can_leave_media_out(tmp_path, reference):
    page_media = page_media_in(tmp_path, "none")
    assert "without media" in page_media.describe(reference("a.wav", wav()))["problem"]
    assert page_media.publish() == []


def test_only_a_report_copies_the_data_and_a_later_page_needs_no_earlier_one(project):
    quiz.add(project, 3)
    project.write("agent.py", "def ask(audio):\n    return 'yes'")
    assert not (project.pytest("--model=py:agent:ask").folder / "media").exists()
    run = project.pytest("--model=py:agent:ask", "--html-report=first.html")
    (project.path / "first.html").unlink()
    shutil.rmtree(project.path / "clips")
    run.folder.rename(project.path / "downloaded")

    project.mmeval("report", "downloaded", "-o", "again.html")
    page = (project.path / "again.html").read_text("utf-8")
    assert [base64.b64encode(wav(number)).decode() in page for number in range(3)] == [True] * 3


def test_a_merged_run_takes_the_copies_of_its_shards(project):
    quiz.add(project, 4)
    project.write("agent.py", "def ask(audio):\n    return 'yes'")
    for shard in (1, 2):
        project.pytest("--model=py:agent:ask", f"--shard={shard}/2", f"--out=s{shard}", "--html-report=shard.html")
    shutil.rmtree(project.path / "clips")
    project.mmeval("merge", "s1", "s2", "--out=merged")
    assert {path.read_bytes() for path in (project.path / "merged/media").iterdir()} == set(map(wav, range(4)))


def test_a_new_kind_is_shown_as_it_says(project, page):
    paints.add(project)
    project.pytest("--model=py:agent:ask", "--html-report=page.html")
    page.open(project.path / "page.html")
    assert width_shown(page.expand().get_by_alt_text("The colour red.swt")) == 7
