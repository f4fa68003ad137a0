"""Speech translation: corpus BLEU and chrF, as on CoVoST 2 (Wang, Wu and Pino, 2020)."""

from typing import Any

from pytest_mmeval import Context, Hub, Metric, Model, Sample, Score, Setting, benchmark, language_name


def with_cluster(row: dict[str, Any]) -> dict[str, Any]:
    """Several people may have read one sentence, and a model does much the same with each."""
    return {"cluster": row["translation"], **row}


def check_language(context: Context) -> None:
    language_name(context.settings["language"] or "en")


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
    prepare=with_cluster,
    cluster="cluster",
    metrics={
        "bleu": Metric(0, 100, higher_is_better=True, help="corpus BLEU"),
        "chrf": Metric(0, 100, higher_is_better=True, help="corpus chrF"),
    },
    settings={"language": Setting(None, "the target's ISO 639 code; default: the row's target_language, or en")},
    prompt="Translate what is said in this clip into {language}. Reply with the translation alone.",
    check=check_language,
    oracle=first_reference,
    baseline=untranslated,
)
async def test_translation(sample: Sample, model: Model, score: Score) -> None:
    language = sample.settings["language"] or sample.get("target_language") or "en"
    reply = await model.ask(sample.audio, sample.prompt(language=language_name(language)))
    score.translation(reply.text, sample["translation"], language=language)
