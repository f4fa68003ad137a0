"""Whisper, and the checkpoints that were trained from it."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.answers.language_codes import find_language
from pytest_mmeval.errors import SampleError, SetupError

from .clips import only_clip, rate_of, sound_of
from .generation import GeneratingRunner
from .loading import Loaded
from .runner import Output, Prepared, Request
from .settings import Settings
from .whisper_times import timed_segments, timed_words

# A transcript begins with its start, its language, its task and whether it has times.
_OPENING_TOKENS = 4
# English-only checkpoints have one token fewer.
_MULTILINGUAL_VOCABULARY = 51_865
# Where Whisper's code for a language is not ISO 639-1's.
_OWN_CODES = {"jv": "jw", "fil": "tl"}


class _Clip(NamedTuple):
    sound: Any
    # Whisper's token for it. None lets Whisper tell it by ear.
    language: str | None
    # The speech that is supposed to come before the clip.
    prompt: str


class Whisper(GeneratingRunner):
    """Each clip is padded to the same window, so any may share a batch. A longer one goes alone, window by window."""

    def __init__(self, loaded: Loaded) -> None:
        super().__init__(loaded)
        self._extractor, self._rate = loaded.processor, rate_of(loaded.processor)
        config = self._model.generation_config
        self._is_multilingual = getattr(config, "is_multilingual", None)
        if self._is_multilingual is None:
            self._is_multilingual = self._model.config.vocab_size >= _MULTILINGUAL_VOCABULARY
        if not hasattr(config, "no_timestamps_token_id") or (
            self._is_multilingual and not hasattr(config, "lang_to_id")
        ):
            raise SetupError(
                "its generation_config.json is missing or too old to tell Whisper what to do. "
                "Copy that of the model that it was trained from."
            )

    def prepare(self, request: Request) -> Prepared:
        question, settings = request.question, request.settings
        self._check_keywords(settings)
        if settings.task == "translate" and not self._is_multilingual:
            raise SetupError(f"{self._loaded.name} knows only English, so it cannot translate.")
        clip = _Clip(
            sound_of(only_clip(question), self._rate),
            self._language_token(settings.language or question.language),
            question.latest.text if question.call == "transcribe" else "",
        )
        if question.timestamps == "word" and not hasattr(self._model.generation_config, "alignment_heads"):
            raise SetupError(
                f"{self._loaded.name} cannot time words, as its generation_config.json has no alignment_heads. "
                'Copy those of the model that it was trained from, or ask for timestamps="segment".'
            )
        # Words are timed by the attention of all the steps of a batch, so the longest reply would move the others'.
        is_alone = self._is_long(clip) or question.timestamps == "word"
        return Prepared(request, clip, None if is_alone else (clip.language is None, clip.prompt, question.timestamps))

    def run(self, batch: Sequence[Prepared]) -> list[Output]:
        clips: list[_Clip] = [each.content for each in batch]
        settings, first = batch[0].request.settings, clips[0]
        keywords = self._keywords_for(clips, settings)
        whole: dict[str, Any] = {}
        if self._is_long(first):
            whole = {"truncation": False, "padding": "longest", "return_attention_mask": True}
            # Whisper finds where its next window begins by the times that it writes.
            keywords["return_timestamps"] = True
        timestamps = batch[0].request.question.timestamps
        if timestamps:
            # The mask tells Whisper where a clip ends within its window.
            whole["return_attention_mask"] = True
            keywords |= {"return_timestamps": True, "return_token_timestamps": timestamps == "word"}
        sounds = [clip.sound for clip in clips]
        inputs = self._extractor(sounds, sampling_rate=self._rate, return_tensors="pt", **whole)
        with self._keeping_attention():
            generated = self._generate(batch, inputs, return_segments=True, **keywords)
        texts = self._tokenizer.batch_decode(generated["sequences"], skip_special_tokens=True)
        outputs = []
        for text, segments, sound in zip(texts, generated["segments"], sounds, strict=True):
            output = Output(text.strip(), any(map(self._is_cut_off, segments)), {})
            seconds = len(sound) / self._rate
            if timestamps:
                output = output._replace(segments=list(timed_segments(segments, self._tokenizer, seconds)))
            if timestamps == "word":
                output = output._replace(words=list(timed_words(segments, self._tokenizer, seconds)))
            outputs.append(output)
        return outputs

    @contextlib.contextmanager
    def _keeping_attention(self) -> Iterator[None]:
        """To time words, `generate` switches to a slower kind of attention, and would leave it so for later clips."""
        config = self._model.config
        kind = config._attn_implementation
        try:
            yield
        finally:
            config._attn_implementation = kind

    def _keywords_for(self, clips: Sequence[_Clip], settings: Settings) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        if self._is_multilingual:
            keywords["task"] = settings.task or "transcribe"
        if clips[0].language:
            keywords["language"] = [clip.language for clip in clips]
        # Whisper samples only if it is given a temperature.
        if settings.samples:
            keywords["temperature"] = 1.0
        most = self._model.config.max_target_positions
        room = most - _OPENING_TOKENS
        if clips[0].prompt:
            prompt = self._tokenizer.get_prompt_ids(clips[0].prompt, return_tensors="pt")
            if len(prompt) > most // 2:
                raise SampleError(f"the prompt has {len(prompt)} tokens, and Whisper takes {most // 2}")
            keywords["prompt_ids"] = prompt.to(self._model.device)
            room -= len(prompt)
        if settings.max_tokens and settings.max_tokens < room:
            keywords["max_new_tokens"] = settings.max_tokens
        else:
            keywords["max_length"] = most
        return keywords

    def _is_long(self, clip: _Clip) -> bool:
        return len(clip.sound) > int(self._extractor.n_samples)

    def _is_cut_off(self, segment: dict[str, Any]) -> bool:
        """Its `result` is all that was written for its window, which ends in an end token unless the limit came."""
        result = segment["result"]
        tokens = result["sequences"] if isinstance(result, dict) else result
        return int(tokens[-1]) not in self._ends

    def _language_token(self, language: str | None) -> str | None:
        if not language:
            return None
        tokens = self._model.generation_config.lang_to_id if self._is_multilingual else {"<|en|>"}
        codes = [language.lower()]
        if f"<|{codes[0]}|>" not in tokens:
            found = find_language(language)
            codes = [found.code, _OWN_CODES.get(found.code, found.code), found.family]
        for code in codes:
            if f"<|{code}|>" in tokens:
                return f"<|{code}|>" if self._is_multilingual else None
        knows = "does not know that language" if self._is_multilingual else "knows only English"
        raise SampleError(f"the clip's language is {language}, and {self._loaded.name} {knows}")
