"""Calls `generate` with the user's settings, and with none of a checkpoint's own ideas of how to decode."""

import inspect
from collections.abc import Collection, Sequence
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import known

from .loading import Loaded
from .runner import Prepared, Runner
from .settings import Settings

# What a checkpoint's generation_config.json may set, and the value that makes decoding plainly greedy.
_GREEDY = {
    "do_sample": False,
    "num_beams": 1,
    "num_return_sequences": 1,
    "repetition_penalty": 1.0,
    "no_repeat_ngram_size": 0,
    "min_length": 0,
    "max_new_tokens": None,
    "max_time": None,
    "penalty_alpha": None,
    "stop_strings": None,
    "forced_eos_token_id": None,
    "return_dict_in_generate": False,
    # A static cache is compiled anew for each shape of batch.
    "cache_implementation": None,
}
_OUR_PARAMS = ("max_tokens", "batch_size", "copies", "device", "dtype", "trust_remote_code", "seed", "stop")


class GeneratingRunner(Runner):
    def __init__(self, loaded: Loaded) -> None:
        self._loaded, self._model, self._tokenizer = loaded, loaded.model, loaded.tokenizer
        config = self._model.generation_config
        for name, value in _GREEDY.items():
            setattr(config, name, value)
        # A server has no top_k unless the checkpoint names one. transformers would take 50.
        config.top_k = config.top_k or 0
        own = config.eos_token_id if isinstance(config.eos_token_id, list) else [config.eos_token_id]
        # After fine-tuning, often only the tokenizer knows the token that ends a turn.
        self._ends = {token for token in (*own, self._tokenizer.eos_token_id) if token is not None}
        self._keywords = {*vars(config), *inspect.signature(self._model.generate).parameters} - {"kwargs"}

    def free_memory(self) -> None:
        self._loaded.free_memory()

    def _check_keywords(self, settings: Settings) -> None:
        for key in settings.generate:
            if key not in self._keywords:
                names = [*_OUR_PARAMS, *sorted(name for name in self._keywords if not name.startswith("_"))]
                raise SetupError(f"{settings.option}: {self._loaded.name} takes no {key!r}. {known(key, names)}")

    def _generate(self, batch: Sequence[Prepared], inputs: Any, **keywords: Any) -> Any:
        import torch

        request = batch[0].request
        if request.settings.samples:
            torch.manual_seed(request.seed)
        with torch.inference_mode():
            return self._model.generate(**self._loaded.on_device(inputs), **{**keywords, **request.settings.generate})


def until_end(tokens: list[int], ends: Collection[int]) -> tuple[list[int], bool]:
    """One row of a batch without its end and the padding after that, and whether it had an end."""
    for place, token in enumerate(tokens):
        if token in ends:
            return tokens[:place], True
    return tokens, False
