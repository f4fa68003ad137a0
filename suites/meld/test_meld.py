"""MELD acoustic impressions (labels: Wu et al., 2024): one sentence on an utterance's pitch, volume and rate."""

from pytest_mmeval import Audio, Metric, Model, Sample, SampleError, Score, benchmark

from . import rewards
from .claims import DIMENSIONS, MEDIUM, Claim, describe
from .reader import read_claims
from .rows import DERIVED_COLUMNS, LABEL_COLUMNS, labels_of, prepare, scorable_labels

PROMPT = """\
Listen to the clip and describe how the voice sounds, in one sentence. Say whether each of these is low, moderate \
or high: pitch, pitch variation, pitch range, volume, volume variation and speaking rate.

Describe prosody alone: not the words, the speaker or the emotion. Put the sentence inside <impression></impression> \
tags, and write nothing else."""

# By the identity of a split's rows, which are kept so that nothing else can take that identity.
_best_constants: dict[int, tuple[object, dict[str, Claim]]] = {}


def best_constant(sample: Sample) -> dict[str, Claim]:
    """The best answer to give to every clip of the sample's split."""
    rows = sample.dataset
    if id(rows) not in _best_constants:
        _best_constants[id(rows)] = rows, rewards.best_constant(scorable_labels(rows))
    return _best_constants[id(rows)][1]


def measured(sample: Sample, audio: Audio | None) -> str:
    from . import acoustics

    if audio is None and sample.audio.given:  # --blind
        return describe(dict.fromkeys(DIMENSIONS, MEDIUM))
    return describe(acoustics.levels(sample.audio.samples(acoustics.SAMPLE_RATE)))


@benchmark(
    "meld",
    data="../../fixtures/meld/utterances.jsonl",
    data_is_sample=True,
    hub="jmurzaku/meld-acoustic-dataset",
    splits=["test", "validation", "train"],
    split_aliases={"dev": "validation"},
    markers=["prosody"],
    id="filename",
    audio="audio",
    columns=list(LABEL_COLUMNS.values()),
    other_columns=[],
    answer=[*LABEL_COLUMNS.values(), *DERIVED_COLUMNS],
    aliases={"filename": ["id"], "audio": ["file_name", "path", "filename"]},
    prepare=prepare,
    needs_hearing=True,
    metrics={
        "reward": Metric(
            share=False,
            higher_is_better=True,
            help="0.8 of the impression reward, and 0.1 each for one sentence and the format",
        ),
        "impression_reward": Metric(
            share=False, higher_is_better=True, help="the mean over the labelled dimensions, held to 0..1"
        ),
        "one_sentence_reward": Metric(help="the impression has at most one sentence end"),
        "format_reward": Metric(help="the reply is the tags and nothing else"),
        **{
            name: Metric(-0.5, 1.1, higher_is_better=True, help=f"the points for {name.replace('_', ' ')}")
            for name in DIMENSIONS
        },
        "floor": Metric(share=False, chance_of="impression_reward", help="what the best constant answer scores"),
        "reward_floor": Metric(share=False, chance_of="reward", help="the reward of that answer, well formed"),
    },
    prompt=PROMPT,
    oracle=lambda sample: describe(labels_of(sample)),
    baseline=measured,
)
async def test_meld(sample: Sample, model: Model, score: Score) -> None:
    try:
        labels = labels_of(sample)
    except ValueError as error:
        raise SampleError(f"{sample.place}: {error}") from None

    reply = await model.ask(sample.audio, sample.prompt())
    impression = rewards.impression_in(reply.text)
    claims = read_claims(impression)
    score.answer = {dimension: claim.level for dimension, claim in claims.items()} if impression else None
    score.details["hedged"] = [dimension for dimension, claim in claims.items() if claim.hedged]
    if not labels:
        score.warn("A clip whose labels are all `none` is not scored.")
        score.ungraded()
        return

    score.expected = labels
    earned = rewards.impression_reward(claims, labels)
    one_sentence, well_formed = rewards.is_one_sentence(impression), rewards.is_well_formed(reply.text)
    score.expect("reward", rewards.reward(earned, one_sentence, well_formed))
    score.record("impression_reward", earned)
    score.record("one_sentence_reward", one_sentence)
    score.record("format_reward", well_formed)
    for dimension, label in labels.items():
        score.record(dimension, rewards.points(claims.get(dimension), label))

    floor = rewards.impression_reward(best_constant(sample), labels)
    score.record("floor", floor)
    score.record("reward_floor", rewards.reward(floor, True, True))
