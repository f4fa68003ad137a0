"""Speech translation: corpus BLEU and chrF, as on CoVoST 2 (Wang, Wu and Pino, 2020)."""

from typing import Any

from pytest_mmeval import Hub, Metric, Model, Sample, Score, Setting, benchmark, language_name

from .target import check_targets, target_of


def with_cluster(row: dict[str, Any]) -> dict[str, Any]:
    """Several people may have read one sentence, and a model does much the same with each."""
    return {"cluster": row["translation"], **row}


def first_reference(sample: Sample) -> Any:
    references = sample["translation"]
    return references[0] if references and isinstance(references, list) else references


def untranslated(sample: Sample) -> str:
    return str(sample.get("sentence") or "")


@benchmark(
    "translation",
    data="../../fixtures/translation/clips.jsonl",
    data_is_sample=True,
    hub=Hub("fixie-ai/covost2", config="pt_en", split="test"),
    audio="audio",
    answer="translation",
    columns=["translation"],
    other_columns=["sentence", "target_language"],
    prepare=with_cluster,
    cluster="cluster",
    metrics={
        "bleu": Metric(0, 100, higher_is_better=True, help="corpus BLEU"),
        "chrf": Metric(0, 100, higher_is_better=True, help="corpus chrF"),
    },
    settings={"language": Setting(None, "the target's ISO 639 code; default: the row's target_language, or CoVoST's")},
    prompt="Translate what is said in this clip into {language}. Reply with the translation alone.",
    check=check_targets,
    oracle=first_reference,
    baseline=untranslated,
)
async def test_translation(sample: Sample, model: Model, score: Score) -> None:
    language = target_of(sample, sample.settings, sample.hub)
    # A run gets here without a target only if it sends no prompt, and English's tokeniser suits its references.
    named = language_name(language) if language else "the target language"
    reply = await model.ask(sample.audio, sample.prompt(language=named))
    score.translation(reply.text, sample["translation"], language=language or "en")
