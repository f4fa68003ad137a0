"""MMMU (Yue et al., CVPR 2024) and MMMU-Pro (Yue et al., 2024): college-level questions with pictures."""

from pytest_mmeval import Choices, Hub, Metric, Model, Sample, SampleError, Score, Setting, benchmark

from . import official, open_answers
from .rows import accepted_answers, prepare, with_pictures

SHORT_ANSWER = "Answer with one word, phrase or number."
REASONING = 'Think step by step first. Give that answer on a last line that begins "Answer:".'


def choices_of(sample: Sample) -> Choices | None:
    """None for an open question."""
    if sample["question_type"] == "open":
        return None
    try:
        return Choices(sample["options"], answer=sample.get("answer"), answer_is="letter")
    except SampleError as error:
        raise SampleError(f"{sample.place}: {error}") from None


def guess(sample: Sample) -> str:
    choices = choices_of(sample)
    return choices.labelled(sample.random("guess").choice(choices.options)) if choices else "1"


@benchmark(
    "mmmu",
    data="../../fixtures/mmmu",
    data_is_sample=True,
    hub={
        "validation": Hub("lmms-lab-encoder/MMMU", split="validation"),
        "pro": Hub("MMMU/MMMU_Pro", config="standard (10 options)", split="test"),
    },
    splits=["validation", "pro"],
    image=[f"image_{number}" for number in range(1, 8)],
    columns=["question", "options"],
    other_columns=[],
    aliases={"image_1": ["images", "image"], "difficulty": ["topic_difficulty"]},
    prepare=prepare,
    tags=["discipline", "subject", "question_type", "difficulty"],
    metrics={
        "accuracy": Metric(help="the reply gives the right answer and no other"),
        "official_accuracy": Metric(help="the reply is right by the authors' rule, without its random guess"),
        "guessing_gain": Metric(higher_is_better=False, help="what that guess would add, on average"),
        "unreadable": Metric(higher_is_better=False, help="a whole reply that gives no single answer"),
        "chance": Metric(chance_of="accuracy", help="what a random guess scores"),
    },
    settings={"reasoning": Setting(False, "ask for working before the answer", scoring=False)},
    prompt="{question}\n\n{how_to_answer}",
    oracle=lambda sample: accepted_answers(sample)[0],
    baseline=guess,
)
async def test_mmmu(sample: Sample, model: Model, score: Score) -> None:
    accepted, choices, question = accepted_answers(sample), choices_of(sample), sample["question"]
    if choices and question is not None:
        question = f"{question}\n\n{choices}"
    how = (choices.instruction if choices else SHORT_ANSWER) + f" {REASONING}" * sample.settings["reasoning"]

    reply = await model.ask(*with_pictures(sample.prompt(question=question, how_to_answer=how), sample))

    if choices:
        score.expect_equal("accuracy", choices.pick(reply), choices.answer)
        key, seen = accepted[0].strip("().").upper(), official.options_seen(sample["options"], choices.options)
        letter = official.read_letter(reply.text, seen, is_pro=sample.split == "pro")
        score.record("official_accuracy", letter == key)
        score.record("guessing_gain", (letter is None and key in seen) / len(seen))
    else:
        score.answer, score.expected = open_answers.stated(reply.final, accepted), " or ".join(accepted)
        score.expect("accuracy", open_answers.is_right(score.answer, accepted))
        score.record("official_accuracy", official.accepts_open(reply.text, accepted))
        score.record("guessing_gain", 0)
    score.record("unreadable", reply.finished and score.answer is None)
    score.record("chance", choices.chance if choices else 0)
