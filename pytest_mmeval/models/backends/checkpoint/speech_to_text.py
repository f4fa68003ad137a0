"""Whisper's kin: any other encoder and decoder from speech to text, such as Moonshine."""

import inspect
from collections.abc import Sequence
from typing import Any

from pytest_mmeval.answers.language_codes import find_language
from pytest_mmeval.errors import SetupError

from .clips import check_heard_whole, only_clip, rate_of, shapes_of, sound_of
from .generation import GeneratingRunner
from .loading import Loaded
from .runner import Output, Prepared, Request

_USUAL_MAX_TOKENS = 448


class SpeechToText(GeneratingRunner):
    """Only clips that need no padding share a batch, since not all of these models can mask it."""

    def __init__(self, loaded: Loaded) -> None:
        super().__init__(loaded)
        self._processor, self._rate = loaded.processor, rate_of(loaded.processor)
        self._takes_language = "language" in inspect.signature(self._processor.__call__).parameters

    def prepare(self, request: Request) -> Prepared:
        question, settings, name = request.question, request.settings, self._loaded.name
        self._check_keywords(settings)
        if question.latest.text:
            self._loaded.note(f"{name} takes no prompt, so it got each clip alone.")
        if "tgt_lang" in self._keywords and "tgt_lang" not in settings.generate:
            raise SetupError(f"{name} must be told which language to write, as in {settings.option}=tgt_lang=eng")
        if settings.language and not self._takes_language:
            raise SetupError(f"{name} has no use for {settings.option}=language")
        keywords = dict(settings.processor_kwargs)
        if self._takes_language and (language := settings.language or question.language):
            keywords["language"] = find_language(language).code
        clip = only_clip(question)
        sound = sound_of(clip, self._rate)
        check_heard_whole(clip, sound, self._rate, lambda each: self._inputs([each], keywords), name)
        inputs = self._inputs([sound], keywords)
        # A processor that cuts a long clip into several rows would leave us to join their transcripts.
        is_split = any(len(value) > 1 for value in inputs.values() if getattr(value, "ndim", 0) > 1)
        group = None if is_split else (shapes_of(inputs), keywords.get("language"))
        return Prepared(request, (sound, keywords), group)

    def run(self, batch: Sequence[Prepared]) -> list[Output]:
        inputs = self._inputs([each.content[0] for each in batch], batch[0].content[1])
        config = self._model.config
        most = getattr(config, "max_target_positions", None) or getattr(config, "max_position_embeddings", None)
        wanted = batch[0].request.settings.max_tokens or _USUAL_MAX_TOKENS
        rows = self._generate(batch, inputs, max_new_tokens=min(wanted, most - 1) if most else wanted).tolist()
        texts = self._tokenizer.batch_decode(rows, skip_special_tokens=True)
        # Some begin with their end token.
        return [Output(text.strip(), self._ends.isdisjoint(row[1:]), {}) for text, row in zip(texts, rows, strict=True)]

    def _inputs(self, sounds: list[Any], keywords: dict[str, Any]) -> Any:
        return self._processor(audio=sounds, sampling_rate=self._rate, return_tensors="pt", **keywords)
