"""The shapes that datasets have on the Hub. One process reads them all, since `datasets` is slow to import."""

import io
import json
import zipfile

from pytest_mmeval import Hub
from pytest_mmeval.hashing import digest
from support.hub_server import AUDIO, COMMIT, IMAGE, parquet
from support.media import picture, tar, wav
from support.project import CHECKOUT

CARD = b"""---
configs:
- config_name: pt_en
  data_files: [{split: train, path: pt/train.jsonl}, {split: validation, path: pt/validation.jsonl}]
- config_name: de (all)
  data_files: [{split: test, path: de/test.jsonl}]
---
"""
FILTERING_CARD = b"""---
configs:
- {config_name: b, data_files: [{split: test, path: all.parquet}], filters: [[text, "==", b]]}
---
"""
READER = """
    import json, pathlib, sys
    from pytest_mmeval import SetupError
    from support.loading import samples_of

    def read(source, declared):
        try:
            return {
                id: [each.get("text") or each.get("label")]
                + [media.data.hex() for media in (each.images if "image" in declared else each.clips)]
                for id, each in samples_of(source, **declared).items()
            }
        except SetupError as error:
            return str(error)

    def test_read():
        wanted = json.loads(pathlib.Path("wanted.json").read_text())
        pathlib.Path("found.json").write_text(json.dumps({name: read(name, each) for name, each in wanted.items()}))
        assert "torch" not in sys.modules
"""
PAIRS = ("pt_en", "en_zh-CN")
SOUND = {"audio": "audio"}
ONE, TWO = wav(1, seconds=0.001), wav(2, seconds=0.001)
# After five samples that are alike, others have a fraction, a key more, and other types.
CHANGING = [*[{"n": 1, "say": "a"}] * 5, {"n": 2.5, "say": 7}, {"n": 1, "more": "b"}, {"n": "many", "say": ["a"]}]


def shard_of(labels):
    files = {}
    for number, label in enumerate(labels):
        files |= {f"{number}.wav": ONE, f"{number}.json": line(label=label)}
    return files


def line(**cells):
    return json.dumps(cells).encode() + b"\n"


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def read(project, wanted):
    project.write("wanted.json", wanted)
    project.write("conftest.py", f"import sys\nsys.path.append({str(CHECKOUT / 'tests')!r})")
    project.write("test_read.py", READER)
    run = project.pytest("--out=unused")
    assert run.code == 0, run
    assert (project.path / "found.json").exists(), run
    return json.loads((project.path / "found.json").read_text())


def test_each_shape_is_read_without_torch(project, hub):
    labels = {"_type": "List", "feature": {"_type": "ClassLabel", "names": ["cat", "dog"]}}
    pictures = [{"bytes": picture(seed=seed), "path": None} for seed in (1, 2)]
    listed = {
        "id": {"_type": "Value", "dtype": "string"},
        "image": {"_type": "List", "feature": IMAGE},
        "label": labels,
    }
    repos = {
        "folder": {"train/a.wav": TWO, "test/a.wav": ONE}
        | {f"{split}/metadata.csv": b"file_name,text\na.wav,%b\n" % split.encode() for split in ("train", "test")},
        "classes": {"owl/a.wav": ONE, "wren/b.wav": TWO},
        "zipped": {"test.zip": zipped({"a.wav": ONE, "metadata.csv": "file_name,text\na.wav,test\n"})},
        "zipped-classes": {"data.zip": zipped({"owl/a.wav": ONE, "wren/b.wav": TWO})},
        "zipped-splits": {"data.zip": zipped({"train/a.wav": ONE, "test/b.wav": TWO})},
        "cut-shard": {"test-0.tar": tar({"a.wav": ONE, "a.txt": b"one", "b.wav": TWO, "b.txt": b"two"})[:2048]},
        "uneven-shard": {"test-0.tar": tar({f"{n}.wav": ONE for n in range(6)} | {"5.txt": b"a field more"})},
        "changing-json": {"test-0.tar": tar(shard_of(CHANGING))},
        "filtered": {"README.md": FILTERING_CARD, "all.parquet": parquet([{"id": n, "text": n} for n in "ab"])},
        "unquoted": {"test.tsv": b'id\ttext\na\t"Come\nb\tNone\nc\tin"\n'},
        "codes": {"test.csv": b"id,text\n1,007\n2,+44\n3,12\n"},
        "folder-codes": {"a.wav": ONE, "b.wav": TWO, "metadata.csv": b"file_name,text\na.wav,007\nb.wav,12\n"},
        "folder-words": {"a.wav": ONE, "b.wav": TWO, "metadata.csv": b"file_name,text\na.wav,None\nb.wav,NA\n"},
        "shards": {
            "test-0.tar": tar({"a.wav": ONE, "a.txt": b"one"}),
            "test-1.tar": tar({"b.wav": TWO, "b.txt": b"two"}),
        },
        "lists": {"test.parquet": parquet([{"id": "a", "image": pictures, "label": [1, 0]}], listed)},
        "named": {"test.jsonl": line(id="a", text="one", audio="clips/a.wav"), "clips/a.wav": ONE, "clips/b.wav": TWO},
        "configs": {"README.md": CARD, "pt/a.wav": ONE, "a.wav": TWO}
        | {
            f"{name}.jsonl": line(id="a", text=name, audio="a.wav") for name in ("pt/train", "pt/validation", "de/test")
        },
    }
    for name, files in repos.items():
        hub.add(f"o/{name}", files)
    choices = ["", ":nothing", ":pt_en", ":pt_en:validation@v1", ":de (all)"]
    wanted = {f"hf:o/{name}": SOUND for name in repos} | {f"hf:o/configs{choice}": SOUND for choice in choices}
    found = read(project, wanted | {"hf:o/lists": {"image": "image"}})

    one, two = ONE.hex(), TWO.hex()
    assert found["hf:o/folder"] == {"a.wav": ["test", one]}
    assert found["hf:o/classes"] == {"a.wav": ["owl", one], "b.wav": ["wren", two]}
    assert found["hf:o/zipped"] == found["hf:o/folder"]
    assert found["hf:o/zipped-classes"] == found["hf:o/classes"]
    assert "one zip holds the splits test, train" in found["hf:o/zipped-splits"]
    assert "test-0.tar is damaged or cut short" in found["hf:o/cut-shard"]
    assert [text for text, _ in found["hf:o/uneven-shard"].values()] == [None] * 5 + ["a field more"]
    assert [label for label, _ in found["hf:o/changing-json"].values()] == CHANGING
    assert found["hf:o/filtered"] == {"b": ["b"]}
    assert found["hf:o/unquoted"] == {"a": ['"Come'], "b": ["None"], "c": ['in"']}
    assert found["hf:o/codes"] == {"1": ["007"], "2": ["+44"], "3": ["12"]}
    assert found["hf:o/folder-codes"] == {"a.wav": ["007", one], "b.wav": ["12", two]}
    assert found["hf:o/folder-words"] == {"a.wav": ["None", one], "b.wav": ["NA", two]}
    assert found["hf:o/shards"] == {"a": ["one", one], "b": ["two", two]}
    assert found["hf:o/lists"] == {"a": [["dog", "cat"], picture(seed=1).hex(), picture(seed=2).hex()]}
    assert found["hf:o/named"] == {"a": ["one", one]}
    assert not any("clips/b.wav" in request.path for request in hub.server.requests)
    assert "has several configs. Its configs: pt_en, de (all)." in found["hf:o/configs"]
    assert "has no config 'nothing'. Its configs: pt_en, de (all)." in found["hf:o/configs:nothing"]
    assert "train, validation. Name one: --data=hf:o/configs:pt_en:validation" in found["hf:o/configs:pt_en"]
    assert found["hf:o/configs:pt_en:validation@v1"] == {"a": ["pt/validation", one]}
    assert found["hf:o/configs:de (all)"] == {"a": ["de/test", two]}


def test_a_copy_that_may_lack_something_is_fetched_again(project, hub, tmp_path):
    copies = {"unmarked": {}, "shard": {"whole": b""}, "table": {"whole": b""}, "csv": {"whole": b""}}
    for name, mark in copies.items():
        files = {"test.csv": b"id,text\na,007\n"} if name == "csv" else {"test.jsonl": line(id="a", text="new")}
        hub.add(f"o/{name}", files)
        identity = digest([project.env["HF_ENDPOINT"], Hub(f"o/{name}"), ["test"], "*"])[:12]
        old = tmp_path / f"cache/hub/o--{name}/test-{identity}"
        old.mkdir(parents=True)
        rows = line(id="a", text="old", **({"__url__": "a.tar"} if name == "shard" else {}))
        for file, content in {"rows.jsonl": rows, "count": b"1", "commit": COMMIT.encode(), **mark}.items():
            (old / file).write_bytes(content)
    found = read(project, {f"hf:o/{name}": SOUND for name in copies})
    assert [samples["a"] for samples in found.values()] == [["new"], ["new"], ["old"], ["007"]]

    project.env["HF_HUB_OFFLINE"] = "1"
    assert read(project, {f"hf:o/{name}": SOUND for name in copies}) == found


def test_an_old_copy_with_numbers_is_refused_while_the_hub_cannot_vouch_for_it(project, tmp_path):
    for name, text in {"numbers": 7, "words": "seven"}.items():
        identity = digest([project.env["HF_ENDPOINT"], Hub(f"o/{name}"), ["test"], "*"])[:12]
        old = tmp_path / f"cache/hub/o--{name}/test-{identity}"
        old.mkdir(parents=True)
        files = {"rows.jsonl": line(id="a", text=text), "count": b"1", "commit": COMMIT.encode(), "whole": b""}
        for file, content in files.items():
            (old / file).write_bytes(content)
    wanted = {"hf:o/numbers": SOUND, "hf:o/words": SOUND}
    found = read(project, wanted)
    assert "set HF_HUB_OFFLINE=1" in found["hf:o/numbers"]
    assert found["hf:o/words"] == {"a": ["seven"]}
    project.env["HF_HUB_OFFLINE"] = "1"
    assert read(project, wanted)["hf:o/numbers"] == {"a": [7]}


def test_a_suite_runs_on_another_config_of_its_own_dataset(project, hub, serve):
    card = "".join(
        f"- {{config_name: {pair}, data_files: [{{split: test, path: {pair}.parquet}}]}}\n" for pair in PAIRS
    )
    files = {
        f"{pair}.parquet": parquet(
            [{"id": pair, "audio": {"bytes": ONE, "path": None}, "translation": "Hi"}], {"audio": AUDIO}
        )
        for pair in PAIRS
    }
    hub.add("fixie-ai/covost2", {"README.md": f"---\nconfigs:\n{card}---\n".encode(), **files})
    server = serve()
    run = project.pytest("--suite=translation", "--data=hf:fixie-ai/covost2:en_zh-CN", f"--model={server.spec}")
    assert list(run.by_id) == ["en_zh-CN"], run
    assert run.result["plan"]["data"] == "hf:fixie-ai/covost2:en_zh-CN"
    assert "into Chinese" in server.requests[0].text
    assert "tok:zh" in run.out
