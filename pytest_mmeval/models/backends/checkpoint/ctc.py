"""Recognisers that give a letter for each frame, such as wav2vec2 and HuBERT."""

import inspect
from collections.abc import Sequence
from typing import Any

from pytest_mmeval.answers.language_codes import find_language
from pytest_mmeval.data.segments.values import segments_of_words
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.segment import Segment

from .clips import only_clip, rate_of, sound_of
from .loading import Loaded
from .runner import Output, Prepared, Request, Runner

# Attention's memory grows with the square of the length, so a longer clip is heard in pieces.
_LONGEST_SECONDS = 60
# Each piece is heard with a margin on both sides, whose frames are left to its neighbours.
_PIECE_SECONDS, _MARGIN_SECONDS = 20, 5
# With layer norms, these hide padding from every frame. Others let it into a norm or a convolution.
_MASK_PADDING = ("wav2vec2", "hubert", "wavlm")


class Ctc(Runner):
    def __init__(self, loaded: Loaded) -> None:
        self._loaded, self._model, self._rate = loaded, loaded.model, rate_of(loaded.processor)
        self._decode = loaded.tokenizer.decode
        config = loaded.model.config
        self._masks_padding = (
            config.model_type in _MASK_PADDING
            and config.feat_extract_norm == "layer"
            and not getattr(config, "add_adapter", False)
            and not getattr(config, "conv_pos_batch_norm", False)
            and loaded.processor.return_attention_mask
        )

    def prepare(self, request: Request) -> Prepared:
        question, settings, name = request.question, request.settings, self._loaded.name
        if settings.samples or len(settings.generate) > 1:
            raise SetupError(f"{settings.option}: {name} takes the likeliest letter for each frame, and no settings.")
        if question.latest.text:
            self._loaded.note(f"{name} takes no prompt, so it got each clip alone.")
        if question.timestamps and "output_word_offsets" not in inspect.signature(self._decode).parameters:
            raise SetupError(f"this benchmark asks for times, and the tokenizer of {name} gives none.")
        self._check_language(settings.language or question.language)
        sound = sound_of(only_clip(question), self._rate)
        if len(sound) > _LONGEST_SECONDS * self._rate:
            return Prepared(request, sound, None)
        return Prepared(request, sound, "any length" if self._masks_padding else len(sound))

    def run(self, batch: Sequence[Prepared]) -> list[Output]:
        sounds = [each.content for each in batch]
        rows = [self._letters_in_pieces(sounds[0])] if batch[0].group is None else self._letters(sounds)
        return [self._output(row, each) for row, each in zip(rows, batch, strict=True)]

    def _output(self, letters: list[int], prepared: Prepared) -> Output:
        output, timestamps = Output(self._decode(letters).strip(), False, {}), prepared.request.question.timestamps
        if not timestamps or not output.text:
            return output
        step = self._samples_per_frame(len(prepared.content), len(letters)) / self._rate
        words = []
        for each in self._decode(letters, output_word_offsets=True).word_offsets:
            start, end = (round(int(each[edge]) * step, 3) for edge in ("start_offset", "end_offset"))
            words.append(Segment(start, end, text=each["word"]))
        return output._replace(segments=segments_of_words(words), words=words if timestamps == "word" else ())

    def free_memory(self) -> None:
        self._loaded.free_memory()

    def _letters(self, sounds: Sequence[Any]) -> list[list[int]]:
        """The likeliest token of each frame of each clip."""
        import torch

        inputs = self._loaded.processor(sounds, sampling_rate=self._rate, padding=True, return_tensors="pt")
        with torch.inference_mode():
            rows: list[list[int]] = self._model(**self._loaded.on_device(inputs)).logits.argmax(-1).tolist()
        if not self._masks_padding:
            return rows
        # The model writes letters for the padding too.
        frames = self._model._get_feat_extract_output_lengths(torch.tensor([len(sound) for sound in sounds]))
        return [row[:length] for row, length in zip(rows, frames.tolist(), strict=True)]

    def _letters_in_pieces(self, sound: Any) -> list[int]:
        piece, margin = _PIECE_SECONDS * self._rate, _MARGIN_SECONDS * self._rate
        letters = []
        for start in range(0, len(sound), piece):
            first = max(0, start - margin)
            heard = sound[first : start + piece + margin]
            (row,) = self._letters([heard])
            per_frame = self._samples_per_frame(len(heard), len(row))
            letters += row[round((start - first) / per_frame) : round((start + piece - first) / per_frame)]
        return letters

    def _samples_per_frame(self, samples: int, frames: int) -> float:
        stated = getattr(self._model.config, "inputs_to_logits_ratio", None)
        return float(stated) if stated and abs(samples / stated - frames) <= 2 else samples / frames

    def _check_language(self, language: str | None) -> None:
        """MMS has an alphabet for each language, and would spell any clip in the one that it was saved with."""
        own = getattr(self._loaded.tokenizer, "target_lang", None)
        if language and own and find_language(own).family != find_language(language).family:
            raise SampleError(f"the clip's language is {language}, and {self._loaded.name} was saved for {own}")
