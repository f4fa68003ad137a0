"""A Hub that fails. One process meets all the faults, each in a repository of its own."""

import collections
import json

from support.hub_server import parquet
from support.media import tar, wav
from support.project import CHECKOUT
from support.server import DROP, Response, Stream

READER = """
    import json, os, pathlib
    from pytest_mmeval import SetupError
    from pytest_mmeval.data.hub import connection, transfer
    from support.loading import samples_of

    def read(name):
        os.environ["HF_TOKEN"] = "hf_expired_token" if name == "bad-token" else ""
        try:
            return list(samples_of(f"hf:o/{name.removesuffix(' again')}"))
        except SetupError as error:
            return str(error)

    def test_read():
        connection.PAUSES = transfer.PAUSES = (0.001, 0.001)
        names = json.loads(pathlib.Path("wanted.json").read_text())
        pathlib.Path("found.json").write_text(json.dumps({name: read(name) for name in names}))
"""
TABLE = parquet([{"id": "a", "text": "one"}, {"id": "b", "text": "two"}])
CARD = b"---\nconfigs:\n- {config_name: all, data_files: [{split: test, path: right.parquet}]}\n---\n"
SHAPES = {
    "parquet": {"README.md": CARD, "right.parquet": TABLE, "test.jsonl": b'{"id": "wrong"}'},
    "shard": {"test.tar": tar({"a.wav": wav(1), "a.txt": b"one", "b.wav": wav(2), "b.txt": b"two"})},
    "folder": {"test/a.wav": wav(1), "test/b.wav": wav(2), "test/metadata.csv": b"file_name,id\na.wav,a\nb.wav,b\n"},
    "named": {"test.csv": b"id,audio\na,a.wav\nb,b.wav\n", "a.wav": wav(1), "b.wav": wav(2)},
}
PASSING = [Response(b"", 429, {"Retry-After": 0}), Response(b"", 503), DROP]
# What the Hub answers, and what the user is then told.
LASTING = {
    "down": (Response(b"", 503), "answered 503 Service Unavailable, on each of 3 tries"),
    "limited": (Response(b"", 429, {"RateLimit": '"api";r=0;t=3599'}), "asks us to wait 3,600 s"),
    "hangs-up": (DROP, "could not be reached"),
    "no-revision": (Response(b"", 404, {"X-Error-Code": "RevisionNotFound"}), "no such revision"),
    "private": (Response(b"", 401, {"X-Error-Code": "RepoNotFound"}), "If it is private, set HF_TOKEN"),
    "gated": (Response(b"", 401, {"X-Error-Code": "GatedRepo"}), "it is gated"),
    "bad-token": (Response(b"", 401), "refused the token"),
}


def test_passing_faults_are_overcome_and_lasting_ones_are_named(project, hub):
    for name, files in SHAPES.items():
        hub.add(f"o/{name}", files)
    hub.add("o/no-card", SHAPES["parquet"])
    hub.add("o/cut", {"test.parquet": TABLE})
    hub.add("o/late-clip", SHAPES["named"])
    hub.add("o/damaged", {"test.parquet": b"damaged"})
    asked = collections.Counter()

    def respond(request):
        name = request.path.split("/o/")[1].split("/")[0].partition("?")[0]
        asked[request.method, request.path] += 1
        times = asked[request.method, request.path]
        if name in LASTING:
            return LASTING[name][0]
        if name in SHAPES and times % 2:
            return PASSING[len(asked) % len(PASSING)]
        if name == "no-card" and request.path.endswith(".yaml"):
            return Response(b"", 503)
        if name == "cut" and request.path.endswith("test.parquet") and times <= 4:
            return Stream([TABLE[:100], DROP]) if times == 1 else Stream([DROP], 206)
        if name == "late-clip" and request.path.endswith("b.wav") and times <= 3:
            return Response(b"", 503)
        return hub.respond(request)

    hub.server.respond = respond
    others = ["no-card", "damaged", "cut", "cut again", "late-clip", "late-clip again"]
    project.write("wanted.json", json.dumps([*SHAPES, *LASTING, *others]))
    project.write("conftest.py", f"import sys\nsys.path.append({str(CHECKOUT / 'tests')!r})")
    project.write("test_read.py", READER)
    run = project.pytest("--out=unused")
    assert (project.path / "found.json").exists(), run
    found = json.loads((project.path / "found.json").read_text())

    for name in (*SHAPES, "cut again", "late-clip again"):
        assert found[name] == ["a", "b"], name
    for name, (_, said) in LASTING.items():
        assert said in found[name]
    advised = {name for name, said in found.items() if "HF_TOKEN" in said}
    assert advised == {"private", "gated", "bad-token"}
    assert "answered 503" in found["no-card"], "a file that could define the splits is not passed over"
    assert "test.parquet cannot be read" in found["damaged"]

    assert f"after 100 of the {len(TABLE):,} bytes of test.parquet" in found["cut"]
    requests = hub.server.requests
    ranges = [each.headers.get("range") for each in requests if "/cut/" in each.path and ".parquet" in each.path]
    assert ranges == [None] + ["bytes=100-"] * 4
    assert "What came is kept" in found["late-clip"]
    assert sum("/late-clip/" in each.path and each.path.endswith("a.wav") for each in requests) == 1
