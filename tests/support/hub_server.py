"""As much of the Hugging Face Hub as `datasets` needs to stream a dataset."""

import hashlib
import io
import json
import re
from urllib.parse import parse_qs, unquote, urlsplit

from .server import Response

COMMIT = "c0ffee" + "0" * 34
AUDIO, IMAGE = {"_type": "Audio"}, {"_type": "Image"}


def parquet(rows, features=None, **options):
    """Parquet as `datasets` writes it. Media cells are `{"bytes": …, "path": …}`, named in `features`."""
    import pyarrow
    import pyarrow.parquet

    table = pyarrow.Table.from_pylist(rows)
    if features:
        media = pyarrow.struct([("bytes", pyarrow.binary()), ("path", pyarrow.string())])
        fields = [f.with_type(media) if features.get(f.name) in (AUDIO, IMAGE) else f for f in table.schema]
        described = {"huggingface": json.dumps({"info": {"features": features}})}
        table = pyarrow.Table.from_pylist(rows, pyarrow.schema(fields, metadata=described))
    file = io.BytesIO()
    pyarrow.parquet.write_table(table, file, **options)
    return file.getvalue()


class HubServer:
    def __init__(self):
        self.repos = {}
        self.token = None
        self.commit = COMMIT

    def add(self, repo, files):
        """`files` maps each path in the repository, such as data/test-00000-of-00001.parquet, to its bytes."""
        self.repos[repo] = files

    def respond(self, request):
        url = urlsplit(request.path)
        parts = re.fullmatch(r"(?:/api)?/datasets/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)/?(.*))?", url.path)
        if self.token and request.headers.get("authorization") != f"Bearer {self.token}":
            return Response({"error": "Unauthorized"}, 401, {"X-Error-Code": "RepoNotFound"})
        if not parts or parts[1] not in self.repos:
            return Response({"error": "Repository not found"}, 404, {"X-Error-Code": "RepoNotFound"})
        repo, action, path = parts[1], parts[2], unquote(parts[4] or "")
        files = self.repos[repo]
        if action in (None, "revision"):
            return {"id": repo, "sha": self.commit, "siblings": [{"rfilename": name} for name in files]}
        if action == "paths-info":
            is_json = request.raw.startswith(b"{")
            wanted = request.json["paths"] if is_json else parse_qs(request.raw.decode())["paths"]
            return [entry for entry in _entries(files) if entry["path"] in wanted]
        if action == "tree":
            prefix, deep = f"{path}/" if path else "", "recursive=true" in url.query.lower()
            inside = [e for e in _entries(files) if e["path"].startswith(prefix)]
            return [e for e in inside if deep or "/" not in e["path"][len(prefix) :]] or _missing()
        return _download(files[path], request) if path in files else _missing()


def _entries(files):
    folders = sorted({name.rpartition("/")[0] for name in files} - {""})
    return [{"type": "directory", "path": name, "oid": "0" * 40, "size": 0} for name in folders] + [
        {"type": "file", "path": name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
        for name, content in files.items()
    ]


def _missing():
    return Response({"error": "Entry not found"}, 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT})


def _download(content, request):
    headers = {"ETag": f'"{hashlib.sha1(content).hexdigest()}"', "X-Repo-Commit": COMMIT, "Accept-Ranges": "bytes"}
    wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("range", ""))
    if not wanted:
        return Response(content, 200, headers)
    start = int(wanted[1])
    piece = content[start : int(wanted[2] or len(content)) + 1]
    return Response(piece, 206, headers | {"Content-Range": f"bytes {start}-{start + len(piece) - 1}/{len(content)}"})
