"""MMAU (Sakshi et al., ICLR 2025): multiple-choice questions on speech, sound and music."""

from pytest_mmeval import Choices, Hub, Metric, Model, Sample, SampleError, Score, Setting, benchmark

from .official import is_officially_right, submission_row
from .rows import prepare


def choices_of(sample: Sample) -> Choices:
    """The options as the model sees them, with the right one if the sample tells."""
    answer = None if sample.split == "test" else sample.get("answer")
    try:
        # MMAU's keys are text, even where that is a note such as D. Other files may have letters.
        is_text = answer in Choices(sample["choices"]).options
        choices = Choices(sample["choices"], None if answer == "" else answer, answer_is="text" if is_text else None)
    except SampleError as error:
        raise SampleError(f"{sample.place}: {error}") from None
    return choices.shuffled(sample.random("shuffle")) if sample.settings["shuffle"] else choices


def guess(sample: Sample) -> str:
    choices = choices_of(sample)
    return choices.labelled(sample.random("guess").choice(choices.options))


def right_answer(sample: Sample) -> str:
    return choices_of(sample).answer or guess(sample)


@benchmark(
    "mmau",
    data="../../fixtures/mmau/questions.jsonl",
    data_is_sample=True,
    hub={
        "test_mini": Hub("gamma-lab-umd/MMAU-test-mini", split="test"),
        "test": Hub("gamma-lab-umd/MMAU-test", split="test", files="test.parquet", archive="test-audios.tar.gz"),
    },
    splits=["test_mini", "test"],
    audio="audio",
    columns=["question", "choices"],
    other_columns=["task", "sub_category", "other_attributes", "context", "audio_id", "dataset", "split"],
    aliases={"question": ["instruction"], "choices": ["options"]},
    prepare=prepare,
    categories=["speech", "sound", "music"],
    tags=["skill", "kind", "difficulty"],
    needs_hearing=["sound", "music"],
    metrics={
        "accuracy": Metric(help="the reply chooses the right option"),
        "official_accuracy": Metric(help="the reply is right by the official token rule"),
        "unreadable": Metric(higher_is_better=False, help="a whole reply that chooses no single option"),
        "chance": Metric(chance_of="accuracy", help="what a random guess scores"),
    },
    settings={"shuffle": Setting(False, "reorder the choices by seed", scoring=False)},
    prompt="{question}\n\n{choices}\n\n{how_to_answer}",
    oracle=right_answer,
    baseline=guess,
    reply_column="model_output",
)
async def test_mmau(sample: Sample, model: Model, score: Score) -> None:
    choices = choices_of(sample)
    if choices.answer is None and sample.split != "test":
        raise SampleError(f"{sample.place}: there is no answer. If this is the test split, add -m test.")

    reply = await model.ask(sample.audio, sample.prompt(choices=choices, how_to_answer=choices.instruction))
    picked = choices.pick(reply)
    # The official rule reads no letters.
    as_text = picked if picked is not None and choices.is_letter(reply) else reply.text

    if choices.answer is None:
        score.answer = picked
        score.ungraded()
        score.export("mmau-test.json", submission_row(sample, as_text))
        return
    score.expect_equal("accuracy", picked, choices.answer)
    score.record("official_accuracy", is_officially_right(as_text, choices.answer, choices.options))
    score.record("unreadable", reply.finished and picked is None)
    score.record("chance", choices.chance)
