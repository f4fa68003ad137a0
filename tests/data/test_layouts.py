"""Folders of splits, other tools' files, and compressed data."""

import base64
import bz2
import contextlib
import gzip
import io
import json
import lzma
import tarfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_mmeval import SampleError, SetupError, read_rows
from pytest_mmeval.data import packed
from pytest_mmeval.data.layouts import registry
from pytest_mmeval.data.layouts.reader import LayoutReader
from pytest_mmeval.data.rows import make_row
from pytest_mmeval.data.source import Layout, Source
from support.hub_server import IMAGE, parquet
from support.loading import SPEECH, samples_of
from support.media import picture, tar, wav

PETS = {"image": "image", "answer": "label"}
ROWS = [{"id": "a", "answer": "x"}, {"id": "b", "answer": "y"}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()


def folder_of(project, names):
    for name in names:
        project.write(f"pets/{name}", picture())
    return project.path / "pets"


@pytest.mark.parametrize("under", ["", "data/"])
def test_of_split_folders_the_test_split_is_read_with_its_own_labels(project, under):
    pets = folder_of(project, [under + name for name in ("train/cat/1.png", "val/cat/2.png", "test/dog/3.png")])
    assert {id: sample["label"] for id, sample in samples_of(pets, **PETS).items()} == {"dog/3": "dog"}
    assert list(samples_of(pets, splits=["validation"], **PETS)) == ["cat/2"]


def test_a_split_folder_is_read_by_its_metadata(project):
    pets = folder_of(project, ["train/a.png", "test/a.png"])
    for split in ("train", "test"):
        project.write(f"pets/{split}/metadata.csv", f"file_name,label\na.png,{split}ed\n")
    (sample,) = samples_of(pets, **PETS).values()
    assert sample["label"] == "tested"
    assert sample.image.path == pets / "test/a.png"


def test_a_class_called_train_is_no_split(project):
    pets = folder_of(project, ["train/1.png", "car/2.png", "test_tube/3.png", "bus/4.png", "boat/5.png"])
    assert len(samples_of(pets, **PETS)) == 5


@pytest.mark.parametrize("names", [["train/a.png", "dev/a.png"], ["cat/train/a.png", "cat/test/a.png"]])
def test_splits_are_never_mixed(project, names):
    with pytest.raises(SetupError, match="Name the one to run"):
        samples_of(folder_of(project, names), **PETS)


@pytest.mark.parametrize("name", ["seg_{}", "noisy_{}set_wav", "{}A"])
def test_a_split_is_known_wherever_it_stands_in_a_name(project, name):
    pets = folder_of(project, [f"{name.format('train')}/cat/1.png", f"{name.format('test')}/dog/2.png"])
    assert list(samples_of(pets, **PETS)) == ["dog/2"]


def test_classes_that_all_end_in_train_are_no_splits(project):
    assert len(samples_of(folder_of(project, ["freight_train/1.png", "bullet_train/2.png"]), **PETS)) == 2


def test_one_metadata_table_for_all_splits_gives_the_rows_of_one(project):
    table = project.write("pets/metadata.csv", "file_name,label\ndata/train/a.png,cat\ndata/test/b.png,dog\n")
    assert list(samples_of(table.parent, **PETS)) == ["data/test/b.png"]
    assert list(samples_of(table.parent, split="train", splits=["test", "train"], **PETS)) == ["data/train/a.png"]
    assert len(samples_of(table, **PETS)) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("test.jsonl.gz", gzip.compress(LINES)),
        ("test/rows.jsonl", LINES),
        ("test.tar", tar({"rows.jsonl": LINES})),
        ("test-00000-of-00001-0123456789abcdef.jsonl", LINES),
    ],
    ids=["compressed", "folder", "archive", "shard"],
)
def test_a_plain_train_table_does_not_hide_a_test_split_of_another_form(project, name, content):
    project.write("data/train.csv", "id,answer\ntrained,x\n")
    project.write(f"data/{name}", content)
    assert list(samples_of(project.path / "data")) == ["a", "b"]


def test_a_spreadsheets_total_is_no_sample(project):
    rows = "id,answer,seconds\na,x,1.5\nb,y,2\n"
    with pytest.raises(SetupError, match="line 4: this row is a total"):
        samples_of(project.write("a.csv", f"{rows}Total,,3.5\n"))
    assert list(samples_of(project.write("b.csv", f"{rows}total,7,3.5\n"))) == ["a", "b", "total"]


def test_two_tables_of_one_name_are_not_added_up(project):
    for name in ("set/test.jsonl", "set/data/test.jsonl"):
        project.write(name, LINES)
    with pytest.raises(SetupError, match=r"test\.jsonl, data/test\.jsonl"):
        samples_of(project.path / "set")


def test_a_folder_gives_each_picture_once_whatever_its_suffix_or_links(project):
    pets = folder_of(project, ["cat/1.png", "cat/2.jfif", "cat/3", "../elsewhere/4.png"])
    project.write("pets/cat/notes.md", "None")
    for link, target in {"dog": "../elsewhere", "kitten": "cat", "cat/up": "../.."}.items():
        (pets / link).symlink_to(target)
    assert list(samples_of(pets, **PETS)) == ["cat/1", "cat/2", "cat/3", "dog/4"]


def test_vlmevalkits_tsv_gives_pictures_and_options(project):
    one, two = (base64.b64encode(picture("JPEG", seed)).decode() for seed in (1, 2))
    rows = [(7, "Red", "Blue", "", one), (8.0, "a", "b", "c", 7.0), (9, "a", "b", "", [two, one])]
    text = "index\tA\tB\tC\timage\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows)
    samples = samples_of(project.write("MMBench.tsv", text.encode()), image="picture")
    assert {id: [each.data for each in sample.images] for id, sample in samples.items()} == {
        "7": [picture("JPEG", 1)],
        "8": [picture("JPEG", 1)],
        "9": [picture("JPEG", 2), picture("JPEG", 1)],
    }
    assert samples["7"]["options"] == ["Red", "Blue"]


def test_a_cell_may_hold_its_media(project):
    rows = [
        {"audio": "data:audio/wav;base64," + base64.b64encode(wav()).decode()},
        {"audio": {"array": [0.0, 0.5] * 4000, "sampling_rate": 8000, "path": "gone.wav"}},
        {"audio": base64.b64encode(wav(1)).decode()[:101]},
    ]
    inline, decoded, damaged = samples_of(project.write("rows.jsonl", rows), audio="audio").values()
    assert len(inline.id) == 12
    assert inline.audio.data == wav()
    assert decoded.audio.seconds == 1
    with pytest.raises(SampleError, match="base64 is damaged"):
        damaged.audio.encoded()


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
def test_a_compressed_table_is_read_unless_it_is_cut_short(project, library):
    content = library.compress(LINES)
    assert read_rows(project.write("data/test.jsonl.gz", content)) == ROWS
    assert list(samples_of(project.path / "data")) == ["a", "b"]
    with pytest.raises(SetupError, match="damaged or cut short"):
        read_rows(project.write("cut.jsonl.gz", content[:-9]))


def test_what_unpacks_beyond_the_limit_is_refused(project, monkeypatch):
    monkeypatch.setattr(packed, "FLOOR_BYTES", 1 << 20)
    for name, content in {
        "a.csv.gz": gzip.compress(b"\n" * (4 << 20)),
        "a.tgz": tar({"a": bytes(4 << 20)}, "w:gz"),
    }.items():
        with pytest.raises(SetupError, match="unpacks to more than the limit of 1 MiB"):
            samples_of(project.write(name, content))


SHARD = {"a.wav": wav(0), "a.txt": b"one", "b.wav": wav(1), "b.txt": b"two"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (tar({"../out.txt": b""}), "outside its own folder"),
        (tar({"a/../../out.txt": b""}), "outside its own folder"),
        (tar([*SHARD.items(), ("a.txt", b"again")]), "holds 'a.txt' twice"),
        (tar(SHARD)[:3584], "cut short"),
        (tar(SHARD)[:5000], "cut short"),
        (tar(SHARD) + tar({"c.wav": wav(2), "c.txt": b"three"}), "more follows the archive's end"),
    ],
    ids=["parent", "parent of a subfolder", "twice", "between samples", "within a file", "joined"],
)
def test_a_bad_archive_is_refused(project, content, message):
    with pytest.raises(SetupError, match=message):
        samples_of(project.write("shard.tar", content), **SPEECH)


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (
            ["set/pop/pop.01.wav", "set/pop/pop.02.wav", "set/ska/ska.01.wav"],
            ["pop/pop.01", "pop/pop.02", "ska/ska.01"],
        ),
        (["talk.1.wav", "talk.1.txt", "talk.2.wav", "talk.2.txt"], ["talk.1", "talk.2"]),
        (["a.left.wav", "a.right.wav", "a.txt"], ["a"]),
        (["train/a.wav", "train/a.txt", "test/b.wav", "test/b.txt"], ["test/b"]),
        (["a.wav", "a.txt", "b.wav", "b.txt", "metadata.csv"], ["listed"]),
    ],
    ids=["dotted classes", "dotted keys", "dotted fields", "splits", "table"],
)
def test_the_files_of_a_tar_make_the_samples_that_a_person_sees(project, names, ids):
    files = {name: wav() if name.endswith(".wav") else b"id\nlisted" for name in names}
    assert list(samples_of(project.write("a.tar", tar(files)), audio="audio")) == ids


@pytest.mark.parametrize(
    ("numbers", "suffixes", "message"),
    [((0, 1, 3), ("wav", "txt"), "shard 2 is missing"), ((1, 2), ("wav",), "are not WebDataset shards")],
)
def test_tars_that_are_no_whole_set_of_shards_are_refused(project, numbers, suffixes, message):
    for number in numbers:
        project.write(f"data/v2-{number:03}.tar", tar({f"{number}.{suffix}": wav() for suffix in suffixes}))
    with pytest.raises(SetupError, match=message):
        samples_of(project.path / "data", audio="audio")


def test_a_link_within_an_archive_is_a_sample(project):
    path = project.write("a.tar", tar({"owl/a.wav": wav(), "wren/b.wav": wav(1)}))
    with tarfile.open(path, "a") as archive:
        for name, kind, target in (("hard", tarfile.LNKTYPE, "owl/a.wav"), ("soft", tarfile.SYMTYPE, "a.wav")):
            link = tarfile.TarInfo(f"owl/{name}.wav")
            link.type, link.linkname = kind, target
            archive.addfile(link)
    samples = samples_of(path, audio="audio")
    assert [samples[id].audio.data for id in ("owl/hard", "owl/soft")] == [wav(), wav()]


def test_an_arrow_stream_gives_all_its_rows_or_an_error(project):
    import pyarrow

    table, file = pyarrow.Table.from_pylist(ROWS), io.BytesIO()
    with pyarrow.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table, max_chunksize=1)
    whole = file.getvalue()
    assert read_rows(project.write("a.arrow", whole)) == ROWS
    for content in (whole * 2, *(whole[:end] for end in range(8, len(whole), 8))):
        with pytest.raises(SetupError, match="cannot read it as Arrow"):
            read_rows(project.write("a.arrow", content))


def test_an_archive_reaches_no_file_outside_by_a_link_or_a_row(project):
    private = project.write("private.wav", wav())
    path = project.write("a.tar", tar({"rows.csv": f"id,audio\nrow,{private}\nlink,link.wav\n".encode()}))
    with tarfile.open(path, "a") as archive:
        link = tarfile.TarInfo("link.wav")
        link.type, link.linkname = tarfile.SYMTYPE, str(private)
        archive.addfile(link)
    samples = samples_of(path, audio="audio")
    with pytest.raises(SampleError, match="outside its own folder"):
        samples["row"].audio.encoded()
    with pytest.raises(SampleError, match="a link to a file that its archive does not hold"):
        samples["link"].audio.encoded()


def test_a_leading_slash_in_an_archive_starts_at_its_own_folder(project):
    outside = project.path / "outside"
    path = project.write("a.tar", tar({f"{outside}/{name}": content for name, content in SHARD.items()}))
    assert [sample["text"] for sample in samples_of(path, **SPEECH).values()] == ["one", "two"]
    assert not outside.exists()


def test_a_link_that_leads_to_itself_is_its_samples_error(project):
    path = project.write("a.tar", tar({"a.wav": wav()}))
    with tarfile.open(path, "a") as archive:
        link = tarfile.TarInfo("loop.wav")
        link.type, link.linkname = tarfile.SYMTYPE, "loop.wav"
        archive.addfile(link)
    with pytest.raises(SampleError, match="a link to a file that its archive does not hold"):
        samples_of(path, audio="audio")["loop"].audio.encoded()


class Sidecars(LayoutReader):
    """Each clip's words are in a .lab file beside it."""

    def from_files(self, folder, files):
        labels = [path for path in files if path.suffix == ".lab"]
        rows = [make_row({"clip": f"{path.stem}.wav", "words": path.read_text()}, str(path)) for path in labels]
        return Source(str(folder), rows, folder, Layout("sidecars", {"audio": "clip", "text": "words"}))


def test_a_new_layout_needs_only_its_line_in_the_registry(project, monkeypatch):
    monkeypatch.setattr(registry, "READERS", (*registry.READERS, Sidecars()))
    for split in ("train", "test"):
        project.write(f"set/{split}/a.wav", wav(split))
        project.write(f"set/{split}/a.lab", split.encode())
    (sample,) = samples_of(project.path / "set", **SPEECH).values()
    assert (sample["text"], sample.audio.data) == ("test", wav("test"))


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["w", "w:gz"]), st.integers(0, 4000), st.binary(min_size=1, max_size=4), st.booleans())
def test_any_damage_to_an_archive_gives_all_its_rows_or_a_clean_error(tmp_path, mode, at, junk, cut):
    content = tar(SHARD, mode)
    (tmp_path / "a.tar").write_bytes(content[:at] + junk + (b"" if cut else content[at + len(junk) :]))
    with contextlib.suppress(SetupError):
        assert list(samples_of(tmp_path / "a.tar", **SPEECH)) == ["a", "b"]


def test_a_folder_from_save_to_disk_is_read(project):
    import datasets

    features = datasets.Features({"image": datasets.Image(), "label": datasets.ClassLabel(names=["cat", "dog"])})

    def split(seeds):
        cells = {
            "image": [{"bytes": picture(seed=n), "path": f"{n}.png"} for n in seeds],
            "label": [n % 2 for n in seeds],
        }
        return datasets.Dataset.from_dict(cells, features)

    saved = project.path / "saved"
    datasets.DatasetDict(train=split([5, 6]), test=split([0, 1])).save_to_disk(
        saved, num_shards={"train": 1, "test": 2}
    )
    for path in (saved, saved / "test"):
        found = [(id, each["label"], each.image.data) for id, each in samples_of(path, **PETS).items()]
        assert found == [("0.png", "cat", picture(seed=0)), ("1.png", "dog", picture(seed=1))]
    next(saved.glob("test/*00001-of*")).unlink()
    with pytest.raises(SetupError, match="00001-of-00002"):
        samples_of(saved, **PETS)


def test_parquet_gives_the_names_of_labels_in_a_list(project):
    labels = {"_type": "List", "feature": {"_type": "ClassLabel", "names": ["cat", "dog"]}}
    rows = [{"id": "a", "image": {"bytes": picture(), "path": None}, "label": [1, 0]}]
    path = project.write("a.parquet", parquet(rows, {"image": IMAGE, "label": labels}))
    assert samples_of(path, **PETS)["a"]["label"] == ["dog", "cat"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", {"info": {}, "images": [{"id": 1}], "annotations": [{"image_id": 1}]}, "COCO's format"),
        ("a.json", {"q1": {"answer": "x"}, "q2": {"answer": "y"}}, r"keyed by id \(q1, q2\)"),
        ("a.csv", b"id,answer\n", "holds no samples"),
        ("a.db", b"SQLite format 3\0", "an SQLite database. Export"),
        ("a.pkl", b"\x80\x04\x95", "a Python pickle"),
        ("a.csv", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        ("a.wav", wav(), "a wav file, not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_named(project, name, content, message):
    with pytest.raises(SetupError, match=message):
        samples_of(project.write(name, content), columns=["question"])
