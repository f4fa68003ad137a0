"""Which language the clips are to be translated into. It is never guessed."""

import re
from collections.abc import Mapping
from typing import Any

from pytest_mmeval import Context, Hub, SetupError, language_name

_PAIR = re.compile(r"[a-z]{2,3}(-[A-Z]{2})?[_-](?P<target>[a-z]{2,3}(-[A-Z]{2})?)")
# Japanese, Chinese, Thai, Lao, Tibetan, Burmese and Khmer. Only for those does BLEU need to know the language.
_UNSPACED_SCRIPT = re.compile("[\u3040-\u30ff\u4e00-\u9fff\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]")
# These are told nothing: their replies were made elsewhere, or come from the row.
_UNPROMPTED = ("file", "oracle", "baseline")


def target_of(row: Mapping[str, Any], settings: Mapping[str, Any], hub: Hub | None) -> str | None:
    return settings["language"] or str(row.get("target_language") or "").strip() or _named_by_config(hub)


def _named_by_config(hub: Hub | None) -> str | None:
    """CoVoST's `en_de` is a pair. Elsewhere such a name may be a region, as in `pt_br`, but no region is `en`."""
    pair = _PAIR.fullmatch(hub.config) if hub and isinstance(hub.config, str) else None
    if hub and pair and ("covost" in hub.repo.lower() or pair["target"] == "en"):
        return pair["target"]
    return None


def check_targets(context: Context) -> None:
    targets = [target_of(row, context.settings, context.hub) for row in context.dataset]
    for code in filter(None, set(targets)):
        language_name(code)
    unknown = [row for row, target in zip(context.dataset, targets, strict=True) if not target]
    is_needed = context.model_kind not in _UNPROMPTED or any(
        _UNSPACED_SCRIPT.search(str(row.get("translation"))) for row in unknown
    )
    if unknown and is_needed:
        raise SetupError(
            f"translation: the target language of {len(unknown):,} of the {len(targets):,} rows is unknown. "
            "Name it, as in --set language=de, or give each row a target_language."
        )
