"""Models that chat: in text alone, or about pictures and clips."""

import functools
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.answers.wrappers import is_part_of_a_mark
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.image import Image

from .clips import check_heard_whole, rate_of, shapes_of, sound_of
from .generation import GeneratingRunner, until_end
from .loading import Loaded
from .runner import Output, Prepared, Request
from .settings import Settings
from .template import Template, Turns

DEFAULT_MAX_TOKENS = 1024
# On a CPU, a batch of pictures or clips is hardly faster, and the system ends a process that runs out of memory.
_BATCH_OF_MEDIA_ON_CPU = 4
# What a processor gives for each token of the prompt. All else is media.
_OF_TOKENS = ("input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids")


class _Prompt(NamedTuple):
    turns: Turns
    tokens: int
    max_tokens: int


class Chat(GeneratingRunner):
    def __init__(self, loaded: Loaded) -> None:
        super().__init__(loaded)
        self._processor, tokenizer = loaded.processor, self._tokenizer
        # A reply follows its prompt's last token, so the padding must come before the prompt.
        tokenizer.padding_side = "left"
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token
        config = self._model.config.get_text_config(decoder=True)
        self._context: int | None = getattr(config, "max_position_embeddings", None)
        # A recurrent state takes in the padding, and these kinds of position scale by a batch's longest prompt.
        scaling = (getattr(config, "rope_parameters", None) or {}).get("rope_type")
        self._can_pad = not getattr(self._model, "_is_stateful", False) and scaling not in ("dynamic", "longrope")
        # Marks of thinking stay in the text, so that the thinking can be told from the answer.
        special = {token for token, added in tokenizer.added_tokens_decoder.items() if added.special}
        self._hidden = {token for token in special if not is_part_of_a_mark(tokenizer.convert_ids_to_tokens(token))}
        if self._processor and self._model.device.type == "cpu":
            self.usual_batch = _BATCH_OF_MEDIA_ON_CPU

    def prepare(self, request: Request) -> Prepared:
        question, settings = request.question, request.settings
        self._check_keywords(settings)
        render = functools.partial(self._apply_template, settings=settings, tokenize=False)
        template = Template(self._loaded.name, render, takes_parts=bool(self._processor), note=self._loaded.note)
        # A missing template has its own message.
        self._template_text(settings)
        turns = template.turns(question.messages, lambda media: self._decoded(media, settings))
        inputs = self._inputs([turns], settings)
        if question.media and set(inputs) <= set(_OF_TOKENS):
            raise SetupError(f"The processor of {self._loaded.name} drops media, so the model would answer without it.")
        tokens = inputs["input_ids"].shape[-1]
        prompt = _Prompt(turns, tokens, self._room_after(tokens, settings))
        return Prepared(request, prompt, self._group(prompt, inputs, question.media))

    def run(self, batch: Sequence[Prepared]) -> list[Output]:
        prompts: list[_Prompt] = [each.content for each in batch]
        settings = batch[0].request.settings
        inputs = self._inputs([prompt.turns for prompt in prompts], settings)
        if not self._processor:
            # Some tokenizers give these to models that refuse them.
            inputs.pop("token_type_ids", None)
        keywords: dict[str, Any] = {"eos_token_id": sorted(self._ends), "pad_token_id": self._tokenizer.pad_token_id}
        if settings.stop:
            keywords |= {"stop_strings": settings.stop, "tokenizer": self._tokenizer}
        generated = self._generate(batch, inputs, max_new_tokens=prompts[0].max_tokens, **keywords)
        rows = generated[:, inputs["input_ids"].shape[-1] :].tolist()
        return [self._output(row, prompt, settings) for row, prompt in zip(rows, prompts, strict=True)]

    def _output(self, row: list[int], prompt: _Prompt, settings: Settings) -> Output:
        own_ends = settings.generate.get("eos_token_id", list(self._ends))
        tokens, has_ended = until_end(row, own_ends if isinstance(own_ends, list) else [own_ends])
        text = self._tokenizer.decode([token for token in tokens if token not in self._hidden])
        usage: dict[str, float] = {"input_tokens": prompt.tokens, "output_tokens": min(len(row), len(tokens) + 1)}
        if stops := [text.index(stop) for stop in settings.stop if stop in text]:
            text, has_ended = text[: min(stops)], True
        if not has_ended and settings.max_tokens is None and prompt.max_tokens == DEFAULT_MAX_TOKENS:
            self._loaded.note(
                f"Replies of {self._loaded.name} were cut off at {DEFAULT_MAX_TOKENS:,} tokens. "
                f"To allow more, pass {settings.option}=max_tokens=N."
            )
        return Output(text.strip(), not has_ended, usage)

    def _room_after(self, tokens: int, settings: Settings) -> int:
        wanted = settings.max_tokens or DEFAULT_MAX_TOKENS
        if self._context is None:
            return wanted
        if tokens >= self._context:
            raise SampleError(f"the prompt has {tokens:,} tokens, and {self._loaded.name} holds {self._context:,}")
        return min(wanted, self._context - tokens)

    def _group(self, prompt: _Prompt, inputs: Any, media: Sequence[Media]) -> Hashable:
        kinds = Counter(each.kind for each in media)
        # Not every encoder masks the padding of a clip. Those like Whisper's get all clips at one length anyway.
        shapes = shapes_of(inputs, without=_OF_TOKENS) if kinds["audio"] else None
        return prompt.max_tokens, frozenset(kinds.items()), shapes, None if self._can_pad else prompt.tokens

    def _decoded(self, media: Media, settings: Settings) -> Any:
        if isinstance(media, Image):
            return media.open().convert("RGB")
        assert isinstance(media, Audio)
        rate = rate_of(self._processor)
        sound = sound_of(media, rate)

        def process(sound: Any) -> Any:
            content = [{"type": "audio", "audio": sound}, {"type": "text", "text": "Listen."}]
            return self._inputs([[{"role": "user", "content": content}]], settings)

        check_heard_whole(media, sound, rate, process, self._loaded.name)
        return sound

    def _inputs(self, conversations: list[Turns], settings: Settings) -> Any:
        padding: dict[str, Any] = {"padding": True}
        if self._processor:
            # Some processors have a side of their own, which outranks their tokenizer's.
            text = {"text_kwargs": {"padding": True, "padding_side": "left"}}
            padding = {"processor_kwargs": {**settings.processor_kwargs, **text}}
        inputs = self._apply_template(
            conversations, settings=settings, tokenize=True, return_dict=True, return_tensors="pt", **padding
        )
        if "attention_mask" in inputs and not inputs["attention_mask"][:, -1].all():
            raise ValueError("its processor pads on the right")
        return inputs

    def _apply_template(self, turns: Any, *, settings: Settings, **keywords: Any) -> Any:
        return (self._processor or self._tokenizer).apply_chat_template(
            turns,
            chat_template=self._template_text(settings),
            add_generation_prompt=True,
            **keywords,
            **settings.chat_template_kwargs,
        )

    def _template_text(self, settings: Settings) -> str | None:
        """None leaves the choice to `transformers`."""
        if settings.chat_template or getattr(self._processor, "chat_template", None):
            return settings.chat_template
        if self._tokenizer.chat_template:
            return str(self._tokenizer.get_chat_template())
        # Mistral's tokenizers build a prompt in code.
        if "Mistral" in type(self._tokenizer).__name__:
            return None
        raise SetupError(
            f"{self._loaded.name} has no chat template, so it is probably a base model, which only continues text. "
            f'Name one that was trained to chat, or give it a template: {settings.option}=chat_template="$(cat FILE)"'
        )
