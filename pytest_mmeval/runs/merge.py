"""Joins the shards of one run."""

import dataclasses
import itertools
import shutil
from collections import ChainMap, Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.journal import read_journal
from pytest_mmeval.models.calls.sent_media import MEDIA_FOLDER
from pytest_mmeval.text import listing, short_path

from .differences import Side, differences, obstacle
from .folder import RunFolder
from .header import Cost, Doubt, Header
from .plan import ResultPlan
from .record import binary_file
from .run import JOURNAL_FILE, Run
from .spec import Shard, Use


def check_shards(shards: Sequence[Run]) -> list[Run]:
    """The shards in order. Raises SetupError unless they are exactly the parts of one run."""
    for shard in shards:
        _part_of(shard)
        if not shard.complete:
            raise SetupError(f"the shard in {shard.folder} is incomplete. Finish it with --resume.")
        if shard.spec.rerun:
            raise SetupError(f"the shard in {shard.folder} has only what --lf reran. Use --resume to mend a shard.")
    for other, shard in itertools.combinations(shards, 2):
        if problem := _mismatch(shard, other):
            raise SetupError(f"mismatched shards: {problem}")
    total = _part_of(shards[0]).count
    present = Counter(_part_of(shard).index for shard in shards)
    if repeated := [index for index, times in present.items() if times > 1]:
        raise SetupError(f"repeated shards: {listing(f'{index}/{total}' for index in repeated)}")
    if missing := [index for index in range(1, total + 1) if index not in present]:
        raise SetupError(f"missing shards: {listing(f'{index}/{total}' for index in missing)}")
    return sorted(shards, key=lambda shard: _part_of(shard).index)


def _part_of(shard: Run) -> Shard:
    if shard.spec.shard is None:
        raise SetupError(f"{shard.folder} is not a shard: it was run without --shard")
    return shard.spec.shard


def _mismatch(shard: Run, other: Run) -> str | None:
    here, there = short_path(shard.folder), short_path(other.folder)
    if _part_of(shard).count != _part_of(other).count:
        return f"the number of shards is {_part_of(other).count} in {there}, and {_part_of(shard).count} in {here}"
    for part in shard.parts:
        if same := other.part(part.plan.key):
            found = differences(Side(here, shard.spec, part), Side(there, other.spec, same))
            if difference := obstacle(found, Use.MERGE):
                return difference.sentence
    has_same_results = {part.plan.key for part in shard.parts} == {part.plan.key for part in other.parts}
    if not has_same_results or _part_of(shard).selection != _part_of(other).selection:
        return f"{there} and {here} differ in the data and its selection"
    return None


def join(shards: Sequence[Run], folder: Path, name: str | None, max_errors: int) -> tuple[Run, RunFolder]:
    """Copy checked shards into a new run folder, which stays incomplete until it is finished."""
    plans = [_joined_plan(_plans_like(part.plan, shards)) for part in shards[0].parts]
    header = _joined_header(shards, name, max_errors)
    writer = RunFolder(Run(folder, header, plans, []))
    for shard in shards:
        for line in read_journal(shard.folder / JOURNAL_FILE, header["notes"].append):
            if "audio" in line:
                line["base64"] = _attached(shard.folder, line["audio"])["base64"]
            writer.add_reply(line)
        for record in shard.records:
            record.files = {name: _attached(shard.folder, path) for name, path in record.files.items()}
            for media in record.media:
                if "file" in media:
                    media.update(_attached(shard.folder, media["file"]))
            writer.add_record(record)
        # A shard's report may have kept copies of the dataset's media there.
        if (shard.folder / MEDIA_FOLDER).is_dir():
            _copy_plain_files(shard.folder / MEDIA_FOLDER, folder / MEDIA_FOLDER)
    records = [record for shard in shards for record in shard.records]
    return Run(folder, {**header, "complete": True}, plans, records), writer


def _copy_plain_files(source: Path, target: Path) -> None:
    """A link is left out, since it could lead to any file on this machine."""
    target.mkdir(exist_ok=True)
    for path in source.iterdir():
        if path.is_file() and not path.is_symlink():
            shutil.copyfile(path, target / path.name)


def _plans_like(plan: ResultPlan, shards: Sequence[Run]) -> list[ResultPlan]:
    return [part.plan for shard in shards for part in shard.parts if part.plan.key == plan.key]


def _joined_plan(plans: Sequence[ResultPlan]) -> ResultPlan:
    return dataclasses.replace(
        plans[0],
        items=sum(each.items for each in plans),
        skipped={id: tags for each in plans for id, tags in each.skipped.items()},
        data_chosen=all(each.data_chosen for each in plans),
        model_revisions=dict(ChainMap(*(each.model_revisions for each in plans))),
        judge_revisions=dict(ChainMap(*(each.judge_revisions for each in plans))),
    )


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
    joined = {
        **headers[0],
        "complete": False,
        "name": name or next((header["name"] for header in headers if header["name"]), None),
        "started": datetime.now(UTC).isoformat(),
        "shard": None,
        "max_errors": max_errors,
        "strict_samples": any(header["strict_samples"] for header in headers),
        "other_failures": [nodeid for header in headers for nodeid in header["other_failures"]],
        "usage": usage,
        "cost": _joined_cost(headers),
        "collection": {
            **headers[0]["collection"],
            "skipped": {suite: why for header in headers for suite, why in header["collection"]["skipped"].items()},
        },
        "skipped": sum(header["skipped"] for header in headers),
        "seconds": max(header["seconds"] for header in headers),
        "notes": list(dict.fromkeys(note for header in headers for note in header["notes"])),
        "doubts": _joined_doubts(shards),
        "no_gates": all(header["no_gates"] for header in headers),
        "merged_from": [str(shard.folder) for shard in shards],
    }
    return cast(Header, joined)


def _joined_doubts(shards: Sequence[Run]) -> list[Doubt]:
    found = {(doubt["kind"], str(doubt["results"])): doubt for shard in reversed(shards) for doubt in shard.doubts}
    return list(found.values())


def _joined_cost(headers: Sequence[Header]) -> Cost | None:
    costs = [header["cost"] for header in headers if header["cost"]]
    if len(costs) < len(headers):
        return None
    return {**costs[0], "total": sum(cost["total"] for cost in costs), "spent": sum(cost["spent"] for cost in costs)}
