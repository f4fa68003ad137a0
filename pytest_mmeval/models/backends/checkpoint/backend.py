"""`hf:` as a kind of model: what a checkpoint may be asked, and how its replies go into the journal."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from pytest_mmeval.data.sample import variant_of
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import rank
from pytest_mmeval.models.backends.backend import Backend, Capabilities, Setup, cannot_stream
from pytest_mmeval.models.backends.journalled import identity_of, may_be_reused, reply_in, result_of
from pytest_mmeval.models.calls.journal import CallResult
from pytest_mmeval.models.calls.sample import sample_calls
from pytest_mmeval.models.messages import Call, Message, Question, request_to_transcribe
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.models.timed_transcripts import WHO_GIVES_SPEAKERS
from pytest_mmeval.text import encodable

from .config import Family, abilities_at
from .loading import check_installed
from .location import locate
from .opening import hold_checkpoint
from .runner import Request
from .settings import read_settings, shaping_replies

_INTO_ENGLISH = re.compile(r"\b(in)?to English\b")


class Checkpoint(Backend):
    capabilities = Capabilities(reads_media=True, self_contained=True, misses_when_blank=True)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        spec = setup.spec
        self._settings = read_settings(setup.params, spec.role)
        with _about(spec):
            location = locate(spec.target, setup.folders[0], revision=setup.revision)
            self._abilities = abilities_at(location)
        self._check_settings()
        self._check_copies()
        self._batches = hold_checkpoint(setup.calls, spec, location, self._abilities, self._settings)
        self._identified_by = dataclasses.replace(setup, params=shaping_replies(setup.params), stream=False)

    @classmethod
    def read_spec(cls, spec: Spec) -> Spec:
        if not spec.target:
            raise spec.error("expected hf:OWNER/NAME[@REVISION] or hf:FOLDER")
        return spec

    @classmethod
    def revision(cls, spec: Spec, folder: Path) -> str:
        with _about(spec):
            return locate(spec.target, folder).revision

    @classmethod
    def offline_revision(cls, spec: Spec, folder: Path) -> str:
        with _about(spec):
            return locate(spec.target, folder, prefers_cache=True).revision

    def is_bare(self, call: Call) -> bool:
        return call == "transcribe" and self._abilities.is_recogniser

    def check(self, benchmark: Benchmark, media: Collection[str] = ()) -> None:
        role = self._spec.role
        self._check_takes(["audio"] if role == "stt" else media)
        if role == "judge" and self._abilities.is_recogniser:
            raise self._spec.error("it is a speech recogniser, and a judge must be able to chat.")
        if not self._setup.calls.offline:
            with _about(self._spec):
                check_installed()

    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        self._check_serves(question)
        self._note_unused_options(question)
        for media in question.media:
            await media.examine()
        identity = identity_of(question, self._identified_by)
        seed = 0
        if self._settings.samples:
            run_seed = variant_of(sample_calls().sample).seed if self._settings.seed is None else self._settings.seed
            identity.append({"seed": run_seed})
            seed = self._seed_for(question, run_seed)

        async def perform() -> CallResult:
            batches = await self._batches.get()
            output, times = await batches.answer(Request(self._with_instruction(question), self._settings, seed))
            text = encodable(output.text)
            reply = Reply(text, segments=output.segments, words=output.words)
            return result_of(Reply("", "cut_off", text) if output.is_cut_off else reply, output.tokens, times)

        result = await sample_calls().make(
            self._spec.role, identity, perform, usable=lambda kept: may_be_reused(usable, kept), is_one_try=True
        )
        return reply_in(result)

    def _seed_for(self, question: Question, run_seed: int) -> int:
        """One of its own for each sample, repeat and asking, and the same whatever else the run holds."""
        calls, asked = sample_calls(), question.latest.text
        calls.questions_to[self, asked] += 1
        return rank(run_seed, calls.scope, calls.sample.repeat, asked, calls.questions_to[self, asked])

    def _with_instruction(self, question: Question) -> Question:
        """The question of --stt is the clip alone, and a model that chats must be told what to do with it."""
        if self._abilities.is_recogniser or self._spec.role != "stt":
            return question
        order = request_to_transcribe(question.language)
        return dataclasses.replace(question, messages=[Message("user", [*question.latest.parts, order])])

    def _check_settings(self) -> None:
        """A setting that does nothing for this family would pass for one that was tried."""
        settings, family = self._settings, self._abilities.family
        has_processor = family is Family.SPEECH_TO_TEXT or (family is Family.CHAT and bool(self._abilities.media))
        applies = {
            "task": family is Family.WHISPER,
            "language": family is not Family.CHAT,
            "max_tokens": family is not Family.CTC,
            "stop": family is Family.CHAT,
            "chat_template": family is Family.CHAT,
            "chat_template_kwargs": family is Family.CHAT,
            "processor_kwargs": has_processor,
        }
        for key, is_used in applies.items():
            if getattr(settings, key) and not is_used:
                raise self._spec.error(f"this kind of checkpoint has no use for {settings.option}={key}")

    def _check_copies(self) -> None:
        calls = self._setup.calls
        if calls.workers > 1 and not (self._settings.copies or calls.offline):
            raise self._spec.error(
                f"each of the {calls.workers} workers would load a copy of it. Pass -n 0: one process batches the "
                f"samples by itself. If there is room for the copies, pass {self._settings.option}=copies=true."
            )

    def _check_takes(self, kinds: Collection[str]) -> None:
        for kind in sorted(set(kinds) - self._abilities.media):
            if kind == "video":
                raise self._spec.error("hf: takes no video as a file.")
            verb = {"audio": "hear", "image": "see"}.get(kind, f"take {kind}")
            advice = "Name a checkpoint that can."
            if self._spec.role == "model" and not self._abilities.is_recogniser:
                advice = "Name a checkpoint that can, or pass --blind to run without the media."
                if kind == "audio":
                    advice += " To give it transcripts, pass --stt=hf:openai/whisper-base."
            raise self._spec.error(f"by its config, this checkpoint cannot {verb}. {advice}")

    def _check_serves(self, question: Question) -> None:
        if question.call == "speak":
            raise self._spec.error("hf: gives only text, so it cannot serve model.speak. Use a py: function.")
        if question.tools:
            raise self._spec.error(
                "hf: cannot call tools. Serve the checkpoint, as with vLLM, and name it as NAME@URL."
            )
        if question.speakers:
            raise self._spec.error(f"this benchmark asks for speakers, and hf: tells none apart. {WHO_GIVES_SPEAKERS}")
        if question.timestamps and self._abilities.family not in (Family.WHISPER, Family.CTC):
            raise self._spec.error("this benchmark asks for times, which only Whisper and CTC checkpoints give.")
        self._check_takes({media.kind for media in question.media})
        if self._abilities.is_recogniser and question.call == "ask":
            self._check_translates(question)

    def _check_translates(self, question: Question) -> None:
        """The one question that a recogniser can answer: Whisper puts a clip into English."""
        is_translation = (
            len(question.media) == 1 and not question.history and _INTO_ENGLISH.search(question.latest.text)
        )
        if self._settings.task == "translate" and is_translation:
            return
        advice = "Use it for model.transcribe, as in --suite=asr, or as the --stt of a model that chats."
        if self._abilities.family is Family.WHISPER:
            advice += f" With {self._settings.option}=task=translate it also translates, but only into English."
        raise self._spec.error(f"it is a speech recogniser, which cannot follow a prompt. {advice}")

    def _note_unused_options(self, question: Question) -> None:
        note, name, size = sample_calls().note, self._spec.text, self._settings.batch_size
        if self._setup.stream:
            note(cannot_stream(name, "answers a batch at a time"))
        if self._setup.api:
            note(f"{name} runs in this process, so no protocol applies to it.")
        if size and size > self._setup.calls.traffic.concurrency:
            note(f"Batches of {name} are no larger than --concurrency. To fill them, pass --concurrency={size}.")
        if self._abilities.is_recogniser and question.call == "ask":
            note(f"{name} translated each clip into English. It reads no prompt.")


@contextlib.contextmanager
def _about(spec: Spec) -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise spec.error(str(error)) from None
