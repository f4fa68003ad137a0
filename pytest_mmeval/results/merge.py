"""Joins the shards of one run."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.journal import read_journal
from pytest_mmeval.text import listing

from .folder import RunFolder
from .header import HOW_IT_ASKS, Cost, Header, Shard
from .plan import ResultPlan
from .record import binary_file
from .run import JOURNAL_FILE, Run

_SAME_IN_RUN = ("model", *HOW_IT_ASKS, "repeats", "limit", "version")
_SAME_IN_RESULT = ("judge", "comparable_settings", "prompt_digest", "data_size", "data_commit")


def check_shards(shards: Sequence[Run]) -> list[Run]:
    """The shards in order. Raises SetupError unless they are exactly the parts of one run."""
    for shard in shards:
        _part_of(shard)
        if not shard.complete:
            raise SetupError(f"the shard in {shard.folder} is incomplete. Finish it with --resume.")
        if shard.header["rerun"]:
            raise SetupError(f"the shard in {shard.folder} has only what --lf reran. Use --resume to mend a shard.")
    first = shards[0]
    for shard in shards[1:]:
        ours, theirs = _identity(first), _identity(shard)
        if name := next((name for name in ours | theirs if ours.get(name) != theirs.get(name)), None):
            raise SetupError(
                f"mismatched shards: {name} is {ours.get(name)!r} in {first.folder}, "
                f"and {theirs.get(name)!r} in {shard.folder}"
            )
    _check_rules(shards)
    total = _part_of(first)["count"]
    present = Counter(_part_of(shard)["index"] for shard in shards)
    if repeated := [index for index, times in present.items() if times > 1]:
        raise SetupError(f"repeated shards: {listing(f'{index}/{total}' for index in repeated)}")
    if missing := [index for index in range(1, total + 1) if index not in present]:
        raise SetupError(f"missing shards: {listing(f'{index}/{total}' for index in missing)}")
    return sorted(shards, key=lambda shard: _part_of(shard)["index"])


def _check_rules(shards: Sequence[Run]) -> None:
    """The same settings must have meant the same, which they may not with another version of a library."""
    seen: dict[object, str] = {}
    for shard in shards:
        for record in shard.records:
            for key, measure in record.measures.items():
                ours = seen.setdefault((record.result_key, key, str(measure["settings"])), measure["rules"])
                if ours != measure["rules"] and measure["kind"] != "classification":
                    raise SetupError(f"mismatched shards: {shard.folder} counted by {measure['rules']}, not by {ours}")


def _part_of(shard: Run) -> Shard:
    if part := shard.header.get("shard"):
        return part
    raise SetupError(f"{shard.folder} is not a shard: it was run without --shard")


def _identity(shard: Run) -> dict[str, Any]:
    return {
        "the number of shards": _part_of(shard)["count"],
        **{name: shard.header.get(name) for name in _SAME_IN_RUN},
        **{f"{p.plan.title} {name}": getattr(p.plan, name) for p in shard.parts for name in _SAME_IN_RESULT},
        "the digest of the data and its selection": _part_of(shard)["selection"],
    }


def join(shards: Sequence[Run], folder: Path, name: str | None, max_errors: int) -> tuple[Run, RunFolder]:
    """Copy checked shards into a new run folder, which stays incomplete until it is finished."""
    plans = [
        dataclasses.replace(
            part.plan,
            items=sum(each.items for each in _plans_like(part.plan, shards)),
            skipped={id: tags for each in _plans_like(part.plan, shards) for id, tags in each.skipped.items()},
            data_chosen=all(each.data_chosen for each in _plans_like(part.plan, shards)),
        )
        for part in shards[0].parts
    ]
    header = _joined_header(shards, name, max_errors)
    writer = RunFolder(Run(folder, header, plans, []))
    for shard in shards:
        for line in read_journal(shard.folder / JOURNAL_FILE, header["warnings"].append):
            if "audio" in line:
                line["base64"] = _attached(shard.folder, line["audio"])["base64"]
            writer.add_reply(line)
        for record in shard.records:
            record.files = {name: _attached(shard.folder, path) for name, path in record.files.items()}
            for media in record.media:
                media.update(_attached(shard.folder, media["file"]) if "file" in media else {})
            writer.add_record(record)
    records = [record for shard in shards for record in shard.records]
    return Run(folder, {**header, "complete": True}, plans, records), writer


def _plans_like(plan: ResultPlan, shards: Sequence[Run]) -> list[ResultPlan]:
    return [part.plan for shard in shards for part in shard.parts if part.plan.key == plan.key]


def _attached(folder: Path, relative: str) -> dict[str, str]:
    path = (folder / relative).resolve()
    if not path.is_relative_to(folder.resolve()) or not path.is_file():
        raise SetupError(f"the shard in {folder} lacks its file {relative}")
    return binary_file(path.read_bytes())


def _joined_header(shards: Sequence[Run], name: str | None, max_errors: int) -> Header:
    headers = [shard.header for shard in shards]
    usage: dict[str, Counter[str]] = {}
    for header in headers:
        for role, counts in header["usage"].items():
            usage.setdefault(role, Counter()).update(counts)
    return {
        **headers[0],
        "complete": False,
        "name": name or next((header["name"] for header in headers if header["name"]), None),
        "started": datetime.now(UTC).isoformat(),
        "shard": None,
        "max_errors": max_errors,
        "strict_samples": any(header["strict_samples"] for header in headers),
        "other_failures": [nodeid for header in headers for nodeid in header.get("other_failures", ())],
        "usage": usage,
        "cost": _joined_cost(headers),
        "skipped": sum(header["skipped"] for header in headers),
        "seconds": max(header["seconds"] for header in headers),
        "warnings": list(dict.fromkeys(warning for header in headers for warning in header["warnings"])),
        "merged_from": [str(shard.folder) for shard in shards],
    }


def _joined_cost(headers: Sequence[Header]) -> Cost | None:
    costs = [header["cost"] for header in headers if header["cost"]]
    if len(costs) < len(headers):
        return None
    return {**costs[0], "total": sum(cost["total"] for cost in costs), "spent": sum(cost["spent"] for cost in costs)}
