"""From a location to a model on its device, or to a message that says what is missing."""

import gc
import importlib.util
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.faults import described
from pytest_mmeval.text import count, listing

from .config import Abilities, Family, unsupported
from .location import Location
from .settings import Settings

INSTALL = "pip install 'pytest-mmeval[hf]'"
# The first of a family's classes that knows the checkpoint loads it.
_AUTO_CLASSES = {
    Family.WHISPER: ["AutoModelForSpeechSeq2Seq"],
    Family.SPEECH_TO_TEXT: ["AutoModelForSpeechSeq2Seq"],
    Family.CTC: ["AutoModelForCTC"],
    Family.CHAT: ["AutoModelForCausalLM"],
}
_FOR_CHAT_WITH_MEDIA = ["AutoModelForMultimodalLM", "AutoModelForImageTextToText", "AutoModelForSeq2SeqLM"]
# Only training uses it, and wav2vec2's own checkpoints lack it.
_ONLY_FOR_TRAINING = "masked_spec_embed"
_PROCESSOR_FILES = ("processor_config.json", "preprocessor_config.json")


@dataclass(frozen=True)
class Loaded:
    # The spec, for messages.
    name: str
    model: Any
    tokenizer: Any
    # What turns media into tensors. A model for text has none.
    processor: Any
    note: Callable[[str], None]

    def on_device(self, inputs: Any) -> dict[str, Any]:
        """A processor's tensors as the model takes them."""
        import torch

        moved = dict(inputs)
        for name, value in moved.items():
            if isinstance(value, torch.Tensor):
                moved[name] = value.to(self.model.device, self.model.dtype if value.is_floating_point() else None)
        return moved

    def free_memory(self) -> None:
        import torch

        gc.collect()
        if self.model.device.type != "cpu":
            torch.get_device_module(self.model.device).empty_cache()


def check_installed() -> None:
    if missing := [name for name in ("torch", "transformers") if importlib.util.find_spec(name) is None]:
        raise SetupError(f"hf: needs {' and '.join(missing)}. Install the extra: {INSTALL}")


def load(
    name: str, location: Location, abilities: Abilities, settings: Settings, note: Callable[[str], None]
) -> Loaded:
    """Raises only SetupError."""
    check_installed()
    try:
        loader = _Loader(abilities, settings, note)
        # These are small and likelier to be missing, so they come before the weights are fetched.
        tokenizer, processor = loader.tokenizer_and_processor(location)
        model = loader.model(location)
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(_explained(error, settings)) from None
    _check_vocabulary(tokenizer, model)
    if location.has_changed():
        raise SetupError("its files changed while the run was starting. Wait until the checkpoint is saved.")
    return Loaded(name, model, tokenizer, processor, note)


def call_between_layers(model: Any, function: Callable[[], None]) -> None:
    import torch

    for module in model.modules():
        if isinstance(module, torch.nn.ModuleList):
            for layer in module:
                layer.register_forward_pre_hook(lambda *_: function())


class _Loader:
    def __init__(self, abilities: Abilities, settings: Settings, note: Callable[[str], None]) -> None:
        self._abilities, self._note = abilities, note
        # Left unset, transformers would ask at the terminal.
        self._trust = {"trust_remote_code": settings.loading.trust_remote_code}
        self._device = settings.loading.device or _best_device()
        # Half precision is slow on most CPUs.
        self._dtype = settings.loading.dtype or ("float32" if self._device == "cpu" else "auto")

    def tokenizer_and_processor(self, location: Location) -> tuple[Any, Any]:
        import transformers

        def read(auto: Any, files: Collection[str]) -> Any:
            source = location
            # An adapter may bring its own, or leave them to its base model.
            while source.base and not any(source.file(name) for name in files):
                source = source.base
            return auto.from_pretrained(source.name, **source.pinned, **self._trust)

        if self._abilities.family is Family.CHAT and self._abilities.media:
            processor = read(transformers.AutoProcessor, _PROCESSOR_FILES)
            if not hasattr(processor, "tokenizer"):
                raise SetupError(_lacks("processor for its media"))
            return processor.tokenizer, processor
        tokenizer = read(transformers.AutoTokenizer, ["tokenizer_config.json"])
        if self._abilities.family is Family.CHAT:
            return tokenizer, None
        if self._abilities.family is Family.SPEECH_TO_TEXT:
            return tokenizer, read(transformers.AutoProcessor, _PROCESSOR_FILES)
        return tokenizer, read(transformers.AutoFeatureExtractor, _PROCESSOR_FILES)

    def model(self, location: Location) -> Any:
        if location.base:
            return self._with_adapter(self.model(location.base), location)
        import transformers

        config = transformers.AutoConfig.from_pretrained(location.name, **location.pinned, **self._trust)
        model, report = self._auto_class(config).from_pretrained(
            location.name,
            dtype=self._dtype,
            device_map=None if self._device == "cpu" else self._device,
            output_loading_info=True,
            **location.pinned,
            **self._trust,
        )
        _check_complete([key for key in report["missing_keys"] if not key.endswith(_ONLY_FOR_TRAINING)])
        if unused := sorted(report["unexpected_keys"]):
            self._note(f"{location.name} has weights that its model does not use: {listing(unused, 3)}.")
        if location.is_folder:
            _detach_from_files(model)
        # Of one of Qwen's Omni models, only this part reads and writes.
        return getattr(model, "thinker", model).eval()

    def _auto_class(self, config: Any) -> Any:
        import transformers

        family, architecture = self._abilities.family, (config.architectures or [config.model_type])[0]
        names = _AUTO_CLASSES[family]
        if family is Family.CHAT and self._abilities.media:
            names = _FOR_CHAT_WITH_MEDIA + names
        saved_as = getattr(transformers, architecture, None)
        if family is Family.CTC or not hasattr(saved_as, "can_generate") or saved_as.can_generate():  # type: ignore[union-attr]
            for name in names:
                auto = getattr(transformers, name)
                if type(config) in auto._model_mapping or name in getattr(config, "auto_map", {}):
                    return auto
        raise unsupported(architecture)

    def _with_adapter(self, base: Any, location: Location) -> Any:
        import peft

        config = peft.PeftConfig.from_pretrained(location.name, **location.pinned)
        if config.is_prompt_learning:
            raise SetupError("it is a learnt prompt. Only an adapter that merges into its model, such as a LoRA, runs.")
        config.inference_mode = True
        adapted = peft.PeftModel(base, config)
        report = adapted.load_adapter(location.name, adapted.active_adapter, **location.pinned)
        _check_complete(report.missing_keys)
        if report.unexpected_keys:
            raise SetupError(f"its base model has no place for {listing(report.unexpected_keys, 3, width=100)}")
        return adapted.merge_and_unload().eval()


def _best_device() -> str:
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return str(accelerator.type) if accelerator else "cpu"


def _detach_from_files(model: Any) -> None:
    """On the CPU, weights may be mapped from their file, and would change if training saved over it during the run."""
    for tensor in (*model.parameters(), *model.buffers()):
        if tensor.device.type == "cpu":
            tensor.data = tensor.data.clone()


def _check_complete(missing: Collection[str]) -> None:
    """`transformers` would make up what is missing, and only log that."""
    if missing:
        raise SetupError(
            f"it lacks {count(len(missing), 'weight')} of its model, which would be random: "
            f"{listing(sorted(missing), 3, width=100)}. Save the whole model with save_pretrained."
        )


def _check_vocabulary(tokenizer: Any, model: Any) -> None:
    """For a folder without a tokenizer, `transformers` makes an empty one, and every reply would be blank."""
    size = getattr(model.config.get_text_config(decoder=True), "vocab_size", None) or 0
    if len(tokenizer) < size / 2:
        raise SetupError(_lacks(f"tokenizer for its {size:,} tokens"))


def _lacks(what: str) -> str:
    return (
        f"it has no {what}. Add that of the model that it was trained from: "
        "AutoProcessor.from_pretrained(BASE).save_pretrained(FOLDER)"
    )


def _explained(error: Exception, settings: Settings) -> str:
    said = str(error)
    if "trust_remote_code" in said and not settings.loading.trust_remote_code:
        return (
            "it comes with code of its own, which runs only if you ask. "
            f"If you have read it and trust it, pass {settings.option}=trust_remote_code=true"
        )
    if "torchvision" in said.lower():
        return f"it needs torchvision, which the extra leaves out: pip install torchvision ({described(error)})"
    if isinstance(error, ModuleNotFoundError) and error.name in ("peft", "accelerate"):
        return f"it needs {error.name}. Install the extra: {INSTALL}"
    if isinstance(error, ImportError):
        return f"it needs a package that is missing here. {described(error)}"
    return f"it could not be loaded. {described(error)}"
