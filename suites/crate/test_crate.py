"""crate-bench: name the artist and the album from the cover, with or without web search."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from pytest_mmeval import (
    Judge,
    Metric,
    Model,
    Reply,
    Sample,
    SampleError,
    Score,
    Setting,
    benchmark,
    boxed,
)

from .baseline import search_by_colour
from .grading import GUIDANCE, QUESTIONS, by_rules
from .latex import in_box, plain
from .release import Release, with_tags
from .search import SearchSetting, check_search, search_tool

PROMPT = r"Identify this album from its cover. End your reply with \boxed{Artist - Album}."
SEARCH_HINT = "You may use the web_search tool before you answer."
FORMAT_REWARD = 0.1


def release_of(sample: Sample) -> Release:
    try:
        return Release.of(sample)
    except ValueError as error:
        raise SampleError(f"{sample.place}: {error}") from None


async def right_answer(sample: Sample, tools: Mapping[str, Callable[..., Awaitable[str]]]) -> str:
    """The names as the cover has them. In open mode it searches once, so that the self-check covers the tool."""
    release = release_of(sample)
    if tools and sample.settings["max_turns"] > 1:
        await tools["web_search"](release.album)
    return in_box(f"{release.printed_artist} - {release.album}")


@benchmark(
    "crate",
    data="../../fixtures/crate",
    data_is_sample=True,
    hub="zpn/crate-bench",
    splits=["test", "train"],
    modes=["closed", "open"],
    image="image",
    columns=["artist", "album"],
    other_columns=["year", "released"],
    answer=["artist", "album", "artist_variations"],
    aliases={
        "id": ["release_id", "discogs_id"],
        "image": ["cover", "cover_image", "image_path", "file_name"],
        "artist": ["artists", "artist_name"],
        "album": ["title", "album_title", "album_name", "release_title"],
        "artist_variations": ["anv", "namevariations"],
        "popularity_tier": ["tier", "popularity_bucket", "popularity"],
        "genre": ["genres"],
        "region": ["country"],
    },
    prepare=with_tags,
    tags=["popularity_tier", "decade", "genre", "region"],
    metrics={
        "both_correct": Metric(help="the artist and the album are both right"),
        "artist_match": Metric(help="the artist is right"),
        "album_match": Metric(help="the album is right"),
        "format_reward": Metric(0, FORMAT_REWARD, higher_is_better=True, help="0.1 for an answer in a box"),
        "reward": Metric(0, 1 + FORMAT_REWARD, higher_is_better=True, help="0.5 × artist + 0.5 × album + format"),
        "turns": Metric(1, None, higher_is_better=False, help="replies that the model took"),
        "searches": Metric(0, None, higher_is_better=False, help="searches that were run"),
        "out_of_turns": Metric(higher_is_better=False, help="the model was still searching at max_turns"),
    },
    settings={
        "search": SearchSetting(None, "a local catalogue to search in place of Exa", kind=Path, scoring=False),
        "max_turns": Setting(10, "the most replies a model may take in open mode", low=1, scoring=False),
    },
    prompt=PROMPT,
    oracle=right_answer,
    baseline=search_by_colour,
    check=check_search,
)
async def test_crate(sample: Sample, model: Model, judge: Judge, score: Score) -> None:
    release = release_of(sample)
    if sample.mode == "open":
        tools, max_turns = [search_tool(sample.settings, model.kind)], sample.settings["max_turns"]
        reply = await model.ask(sample.image, sample.prompt(), SEARCH_HINT, tools=tools, max_turns=max_turns)
    else:
        reply = await model.ask(sample.image, sample.prompt())
    # Answers in a file were made elsewhere, so their turns and searches are unknown.
    if model.kind != "file":
        record_searches(reply, score)

    box = boxed(reply.text)
    answer = reply.final.strip() if box is None else plain(box)
    score.answer, score.expected = answer or None, str(release)
    verdict = await judge.ask(
        QUESTIONS, reply=answer, expected=release.for_judge(), guidance=GUIDANCE, rules=by_rules(answer, release)
    )

    format_reward = 0.0 if box is None else FORMAT_REWARD
    score.record("both_correct", verdict)
    score.expect("artist_match", verdict["artist_match"])
    score.expect("album_match", verdict["album_match"])
    score.record("format_reward", format_reward)
    score.record("reward", 0.5 * verdict["artist_match"] + 0.5 * verdict["album_match"] + format_reward)


def record_searches(reply: Reply, score: Score) -> None:
    queries = [call.arguments["query"] for call in reply.tool_calls if call.ok]
    if queries:
        score.details["queries"] = queries
    score.record("turns", reply.turns)
    score.record("searches", len(queries))
    score.record("out_of_turns", reply.finish == "out_of_turns")
