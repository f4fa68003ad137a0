"""`--param` for a checkpoint: how it is loaded, how it is batched, and how it decodes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_mmeval.errors import SetupError

_DTYPES = ("auto", "float32", "float16", "bfloat16")
# These change how fast the replies come, and not what they say.
_OF_SPEED = ("batch_size", "copies")
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens")
_OF_SAMPLING = ("top_p", "top_k", "min_p", "typical_p", "epsilon_cutoff", "eta_cutoff")
_REFUSED = {
    "max_length": "it would count a batch's padding. Use max_tokens.",
    "num_return_sequences": "use --repeats.",
    "return_dict_in_generate": "only the text is kept.",
    "forced_eos_token_id": "a reply that was cut off would pass for a whole one.",
}
# With any other, a reply might depend on its batch: a penalty, for one, also counts the padding.
_SAFE_IN_A_BATCH = {"do_sample", "num_beams", "min_new_tokens", "suppress_tokens", "return_timestamps", "use_cache"}


@dataclass(frozen=True)
class Loading:
    """Roles that agree on these share one copy of a checkpoint."""

    device: str | None
    dtype: str | None
    trust_remote_code: bool


@dataclass(frozen=True)
class Settings:
    # The option that gave them, for messages.
    option: str
    loading: Loading
    batch_size: int | None
    copies: bool
    max_tokens: int | None
    seed: int | None
    stop: list[str]
    language: str | None
    task: str | None
    chat_template: str | None
    chat_template_kwargs: Mapping[str, Any]
    processor_kwargs: Mapping[str, Any]
    # Keywords for `generate`. They always say whether to sample.
    generate: Mapping[str, Any]

    @property
    def samples(self) -> bool:
        return bool(self.generate["do_sample"])

    @property
    def allows_batches(self) -> bool:
        """A batch draws from one stream of random numbers, so a sampled reply would depend on the others in it."""
        return not self.samples and not self.stop and self.generate.keys() <= _SAFE_IN_A_BATCH


def option_of(role: str) -> str:
    return "--param" if role == "model" else f"--{role}-param"


def shaping_replies(params: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the parameters that the journal knows a reply by."""
    return {key: value for key, value in params.items() if key not in _OF_SPEED}


def read_settings(params: Mapping[str, Any], role: str) -> Settings:
    given = _Params(params, option_of(role))
    for key, why in _REFUSED.items():
        if key in params:
            raise SetupError(f"{given.option} cannot set {key!r}: {why}")
    # Their only allowed values are the ones that a server has anyway.
    given.take("n", int)
    given.take("stream", bool)
    limits = [limit for key in _TOKEN_LIMITS if (limit := given.take_count(key))]
    if len(set(limits)) > 1:
        raise SetupError(f"{given.option} sets two limits on tokens. Keep max_tokens.")
    stop = given.take("stop", str, list) or given.take("stop_strings", str, list) or []
    return Settings(
        option=given.option,
        loading=Loading(
            device=given.take("device", str),
            dtype=given.take_choice("dtype", _DTYPES),
            trust_remote_code=bool(given.take("trust_remote_code", bool)),
        ),
        batch_size=given.take_count("batch_size"),
        copies=bool(given.take("copies", bool)),
        max_tokens=limits[0] if limits else None,
        seed=given.take("seed", int),
        stop=[stop] if isinstance(stop, str) else [str(each) for each in stop],
        language=given.take("language", str),
        task=given.take_choice("task", ("transcribe", "translate")),
        chat_template=given.take("chat_template", str),
        chat_template_kwargs=given.take("chat_template_kwargs", dict) or {},
        processor_kwargs=given.take("processor_kwargs", dict) or {},
        generate=_for_generate(given),
    )


class _Params:
    """Hands out each parameter once, checked. One that is null counts as not given."""

    _KINDS: Mapping[type, str] = {
        bool: "true or false",
        int: "a whole number",
        float: "a number",
        str: "text",
        list: "a JSON list",
        dict: "a JSON object",
    }

    def __init__(self, params: Mapping[str, Any], option: str) -> None:
        self.option = option
        self.left = {key: value for key, value in params.items() if value is not None}

    def take(self, key: str, *kinds: type) -> Any:
        value = self.left.pop(key, None)
        if value is not None and type(value) not in kinds:
            raise self.error(key, value, self._KINDS[kinds[0]])
        return value

    def take_count(self, key: str) -> int | None:
        value: int | None = self.take(key, int)
        if value is not None and value < 1:
            raise self.error(key, value, "at least 1")
        return value

    def take_choice(self, key: str, choices: tuple[str, ...]) -> str | None:
        value: str | None = self.take(key, str)
        if value is not None and value not in choices:
            raise self.error(key, value, f"one of {', '.join(choices)}")
        return value

    def error(self, key: str, value: Any, expected: str) -> SetupError:
        return SetupError(f"{self.option}={key}={value}: expected {expected}")


def _for_generate(given: _Params) -> dict[str, Any]:
    """All that is left. As on a server, a temperature of 0 is greedy, and any other samples."""
    do_sample = given.take("do_sample", bool)
    # Whisper also takes a list, whose later temperatures it falls back on.
    temperature = given.take("temperature", float, int, list)
    temperatures = temperature if isinstance(temperature, list) else [temperature or 0]
    if not temperatures or not all(type(each) in (int, float) and each >= 0 for each in temperatures):
        raise given.error("temperature", temperature, "a number, at least 0")
    if temperature is None:
        samples = any(key in given.left for key in _OF_SAMPLING) if do_sample is None else do_sample
    else:
        samples = max(temperatures) > 0
        if do_sample is not None and do_sample != samples:
            raise SetupError(f"{given.option}: do_sample and temperature={temperature} disagree. Leave out do_sample.")
    if not samples:
        return {key: value for key, value in given.left.items() if key not in _OF_SAMPLING} | {"do_sample": False}
    generate = given.left | {"do_sample": True}
    if isinstance(temperature, list):
        generate["temperature"] = tuple(map(float, temperature))
    elif temperature is not None:
        generate["temperature"] = float(temperature)
    return generate
