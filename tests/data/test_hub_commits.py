"""A cached copy of a dataset on the Hub serves only while the Hub has no other version."""

from datetime import date

import pytest

from support.hub_server import COMMIT, parquet
from support.server import DROP, Response

TEST = """
from pytest_mmeval import benchmark
from pytest_mmeval.data.sample import variant_of

@benchmark("labels", data="hf:me/set@{revision}", splits=["test", "train"])
async def test_labels(sample, score):
    score.details["notes"] = variant_of(sample).dataset.source.notes
    score.expect_equal("accuracy", "yes", sample["answer"])
"""


def publish(hub, answer, commit):
    rows = parquet([{"id": "a", "answer": answer}, {"id": "b", "answer": answer}])
    hub.add("me/set", {f"data/{split}-00000-of-00001.parquet": rows for split in ("test", "train")})
    hub.commit = commit


def cache(project, hub, revision="main"):
    project.write("test_labels.py", TEST.format(revision=revision))
    project.write("pytest.ini", "[pytest]\naddopts = --model=oracle")
    publish(hub, "yes", COMMIT)
    assert seen(project.pytest()) == ("passed", [])
    hub.server.requests.clear()


def seen(run):
    """The outcome of its samples, and the notes on their data."""
    ((outcome, *notes),) = {(record["outcome"], *record["details"]["notes"]) for record in run.records}
    return outcome, notes


def test_a_branch_is_followed_and_its_latest_copy_serves_without_the_hub(project, hub):
    cache(project, hub)
    assert seen(project.pytest("-n", "2")) == ("passed", [])
    assert len(hub.server.requests) == 1, "for all splits and workers"

    publish(hub, "no", "b" * 40)
    moved = project.pytest()
    assert seen(moved) == ("missed", [])
    assert moved.run["results"][0]["plan"]["data_commit"] == "b" * 40

    hub.server.requests.clear()
    assert seen(project.pytest(env={"HF_HUB_OFFLINE": "1"})) == ("missed", [])
    assert seen(project.pytest("--offline", f"--reuse={moved.folder}")) == ("missed", [])
    assert hub.server.requests == []

    for fault in (Response(b"", 503), DROP):
        hub.server.respond = lambda request, fault=fault: fault
        outcome, (note,) = seen(project.pytest())
        assert outcome == "missed"
        assert f"hf:me/set@main is the copy that was downloaded on {date.today()}" in note


def test_a_pinned_commit_is_not_checked(project, hub):
    cache(project, hub, COMMIT)
    assert seen(project.pytest()) == ("passed", [])
    assert hub.server.requests == []


@pytest.mark.parametrize("change", ["is hidden", "cannot be downloaded"])
def test_a_copy_does_not_serve_in_the_place_of_what_the_hub_withholds(project, hub, change):
    cache(project, hub)
    if change == "is hidden":
        hub.token = "hf_secret_token"
    else:
        hub.add("me/set", {"data/test-00000-of-00001.parquet": b"damaged"})
        hub.commit = "b" * 40
    run = project.pytest()
    assert run.code != 0
    assert ("no longer shows" if change == "is hidden" else "cannot download") in run.out
