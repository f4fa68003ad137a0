"""Video-MME (Fu et al., CVPR 2025): multiple-choice questions about videos of seconds to an hour."""

import string
from typing import Any

from pytest_mmeval import Choices, Hub, Metric, Model, Sample, SampleError, Score, Setting, benchmark


def with_video(row: dict[str, Any]) -> dict[str, Any]:
    """The Hub's rows name a video by `videoID`. Its file is in the archives' folder `data`, with any suffix."""
    return row if row.get("video") else {**row, "video": f"data/{row['videoID']}"}


def question_of(sample: Sample) -> tuple[Choices, str]:
    """The options, and the right one's letter. Ten questions have an option twice, so its text would not do."""
    key = str(sample["answer"])
    try:
        return Choices(sample["options"], key, answer_is="letter"), key.strip(" \"'().").upper()
    except SampleError as error:
        raise SampleError(f"{sample.place}: {error}") from None


def guess(sample: Sample) -> str:
    letters = string.ascii_uppercase[: len(Choices(sample["options"]))]
    return f"({sample.random('guess').choice(letters)})"


@benchmark(
    "videomme",
    data="../../fixtures/videomme/questions.jsonl",
    data_is_sample=True,
    hub=Hub("lmms-eval/Video-MME", config="videomme", split="test", archive="videos_chunked_*.zip"),
    id="question_id",
    video="video",
    columns=["question", "options"],
    other_columns=["videoID"],
    prepare=with_video,
    tags=["duration", "domain", "sub_category", "task_type"],
    cluster="video",
    metrics={
        "accuracy": Metric(help="the reply chooses the right option"),
        "unreadable": Metric(higher_is_better=False, help="a whole reply that chooses no single option"),
        "chance": Metric(chance_of="accuracy", help="what a random guess scores"),
    },
    settings={"sound": Setting(False, "send each video's sound too", scoring=False)},
    prompt="{question}\n\n{choices}\n\n{how_to_answer}",
    oracle=lambda sample: f"({question_of(sample)[1]})",
    baseline=guess,
)
async def test_videomme(sample: Sample, model: Model, score: Score) -> None:
    choices, key = question_of(sample)
    video = sample.video
    sound = [video.audio] if sample.settings["sound"] and video.has_sound else []
    reply = await model.ask(video, *sound, sample.prompt(choices=choices, how_to_answer=choices.instruction))
    letter = choices.pick_letter(reply)
    score.expect_equal("accuracy", letter, key)
    score.record("unreadable", reply.finished and letter is None)
    score.record("chance", choices.chance)
