"""Folders of splits, other tools' files, and compressed data."""

import base64
import bz2
import contextlib
import gzip
import json
import lzma
import tarfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_mmeval import SampleError, SetupError, read_rows
from pytest_mmeval.data import packed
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
        (tar({"a/..\\..\\out.txt": b""}), "outside its own folder"),
        (tar([*SHARD.items(), ("a.txt", b"again")]), "holds 'a.txt' twice"),
        (tar(SHARD)[:3584], "cut short"),
        (tar(SHARD)[:5000], "cut short"),
    ],
    ids=["parent", "backslashes", "twice", "between samples", "within a file"],
)
def test_a_bad_archive_is_refused(project, content, message):
    with pytest.raises(SetupError, match=message):
        samples_of(project.write("shard.tar", content), **SPEECH)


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
    with pytest.raises(SampleError, match="no such audio file"):
        samples["link"].audio.encoded()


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
