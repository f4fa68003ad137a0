"""The `judge` fixture."""

import enum
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pytest_mmeval.answers.references import references_in
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.video.video import DEFAULT_FRAMES
from pytest_mmeval.models.answering import answer_from, raw_if_wrapped
from pytest_mmeval.models.backends.backend import Backend
from pytest_mmeval.models.calls.run import NoEarlierReply
from pytest_mmeval.models.calls.sample import sample_calls
from pytest_mmeval.models.messages import Question
from pytest_mmeval.models.parts import Part, as_media
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.models.videos import Frames, with_frames
from pytest_mmeval.text import listing, one_line, words

from .prompts import JudgeInput, comparison_request, rating_request, verdict_request
from .verdicts import Preference, Rating, Scale, Verdict, read_preference, read_rating, read_verdict

DEFAULT_JUDGE = "gpt-5.4-mini"

_T = TypeVar("_T")
_TRIES = 3


class _Default(enum.Enum):
    # None cannot be the default, since it may be the very answer that a dataset expects.
    NOTHING = enum.auto()


@dataclass(frozen=True, eq=False)
class Judge:
    """Decides whether a reply is right, or how good it is. Its `name` is `rules` when it works offline."""

    name: str
    _backend: Backend | None = field(repr=False)
    _frames: Frames = field(default=DEFAULT_FRAMES, repr=False)

    async def ask(
        self,
        question: str | Mapping[str, str],
        *,
        reply: str | Reply,
        expected: Any = _Default.NOTHING,
        context: Any = None,
        media: Media | Iterable[Media] = (),
        guidance: str = "",
        rules: bool | Mapping[str, bool] | None = None,
    ) -> Verdict:
        """Put a yes-or-no question, or several by name, about a reply.

        The judge gets the reply and whichever you give of `expected`, `media` and `context`, such as what was asked.

        `rules` is what your own offline check found. Its yes is final and costs no call, and its no is final only
        under `--judge=rules`. Without one, that judge says whether the reply has the expected words and no others.
        Where `expected` is a list, any one of its items will do.
        """
        __tracebackhide__ = True
        questions = {"correct": question} if isinstance(question, str) else dict(question)
        if not questions or "reason" in questions:
            raise ValueError("judge.ask needs at least one question, and none may be named 'reason'")
        evidence = _evidence("judge.ask", reply, expected, context, media)
        text, expected = evidence.reply, evidence.fields.get("expected")
        if self._backend is None and rules is None and (evidence.media or "expected" not in evidence.fields):
            lack = "see or hear `media`" if evidence.media else "decide without `expected`"
            raise _beyond_rules(f"{lack}, unless judge.ask is given `rules`")
        # Matching words settle it only offline. A model is still asked, as the question may be about something else.
        is_same = rules is None and _has_same_words(text, expected)
        if rules is None:
            rules = is_same and self._backend is None
        found = _by_name(rules, questions)
        seen: Iterable[Part] = ()
        decided_by, raw = "the rules", None
        if all(found.values()):
            verdict = Verdict(found, "It matches by the rules.")
        elif self._backend is None or not text.strip():
            verdict = Verdict(found, "It does not match by the rules." if text.strip() else _why_empty(reply))
        else:
            is_exact = is_same and not evidence.media and context is None
            with sample_calls().watching():
                evidence = await self._as_sent(evidence)
                asked, raw = await _ask_or_replay(self._backend, evidence, questions, guidance, is_exact=is_exact)
            verdict = Verdict({name: found[name] or asked[name] for name in questions}, asked.reason)
            overruled = [name for name in questions if found[name] and not asked[name]]
            decided_by = self.name + (f"; the rules overruled its no on {listing(overruled)}" if overruled else "")
            seen = evidence.parts
        _log(verdict.reason, seen, verdict=verdict.decisions, expected=expected, decided_by=decided_by, raw=raw)
        return verdict

    async def rate(
        self,
        question: str,
        *,
        reply: str | Reply,
        scale: Scale = (1, 5),
        rubric: str | Mapping[float, str] = "",
        expected: Any = _Default.NOTHING,
        context: Any = None,
        media: Media | Iterable[Media] = (),
        guidance: str = "",
    ) -> Rating:
        """Have a reply rated on a scale from worst to best. `rubric` is text, or says what each level means.

        An empty reply gets the lowest rating, and costs no call.
        """
        __tracebackhide__ = True
        if not isinstance(question, str) or not question.strip():
            raise ValueError("judge.rate needs one question, as text")
        scale = _checked_scale(scale, rubric)
        evidence = _evidence("judge.rate", reply, expected, context, media)
        if self._backend is None:
            raise _beyond_rules("rate")
        seen: Iterable[Part] = ()
        decided_by, raw = "the rules", None
        if not evidence.reply.strip():
            rating = Rating(scale[0], _why_empty(reply), scale)
        else:
            with sample_calls().watching():
                evidence = await self._as_sent(evidence)
                rating, raw = await _ask_until_read(
                    self._backend,
                    rating_request(evidence, question, scale, rubric, guidance),
                    lambda text: read_rating(text, scale, evidence.reply, evidence.beside),
                    f"rating from {scale[0]:g} to {scale[1]:g}",
                )
            seen, decided_by = evidence.parts, self.name
        details = {"value": rating.value, "scale": list(scale), "question": question}
        expected = evidence.fields.get("expected")
        _log(rating.reason, seen, rating=details, expected=expected, decided_by=decided_by, raw=raw)
        return rating

    async def compare(
        self,
        question: str,
        *,
        a: str | Reply,
        b: str | Reply,
        expected: Any = _Default.NOTHING,
        context: Any = None,
        media: Media | Iterable[Media] = (),
        guidance: str = "",
    ) -> Preference:
        """1 if `a` is the better reply, 0 if `b` is, and 0.5 for a tie. The mean of these is a win rate.

        Judges tend to favour one place, so it is asked in both orders. If those disagree, that is a tie too.
        """
        __tracebackhide__ = True
        if not isinstance(question, str) or not question.strip():
            raise ValueError("judge.compare needs one question, as text")
        # A generator of media could be read only once.
        media = list(media) if isinstance(media, Iterator) else media
        first, second = (_evidence("judge.compare", reply, expected, context, media) for reply in (a, b))
        if self._backend is None:
            raise _beyond_rules("compare")
        seen: Iterable[Part] = ()
        decided_by = "the rules"
        if (preference := _without_a_judge(first.reply.strip(), second.reply.strip())) is None:
            with sample_calls().watching():
                first = await self._as_sent(first)
                second = second._replace(shown=first.shown)
                forward = await _prefer(self._backend, first, second.reply, question, guidance)
                backward = await _prefer(self._backend, second, first.reply, question, guidance)
            reasons = f"With a first: {forward.reason} With b first: {backward.reason}"
            is_agreed = forward == 1 - backward
            preference = (
                Preference(forward, reasons) if is_agreed else Preference(0.5, f"The orders disagree. {reasons}")
            )
            seen, decided_by = first.parts, self.name
        details = {"value": preference.value, "scale": [0, 1], "question": question, "b": second.reply}
        _log(preference.reason, seen, rating=details, expected=first.fields.get("expected"), decided_by=decided_by)
        return preference

    async def _as_sent(self, evidence: JudgeInput) -> JudgeInput:
        """--frames=native is for the model's server, so under it the judge's gets the usual number of frames."""
        assert self._backend
        count = self._backend.frames_to_send(DEFAULT_FRAMES if self._frames == "native" else self._frames)
        return evidence._replace(shown=await with_frames(evidence.media, count)) if count else evidence


def _without_a_judge(a: str, b: str) -> Preference | None:
    # An empty reply never earns anything, not even beside another one.
    if not a:
        return Preference(0, "The reply a is empty.")
    if not b:
        return Preference(1, "The reply b is empty.")
    return Preference(0.5, "The replies are the same.") if a == b else None


async def _prefer(backend: Backend, first: JudgeInput, second: str, question: str, guidance: str) -> Preference:
    request, shown = comparison_request(first, second, question, guidance), [first.reply, second, *first.beside]
    preference, _ = await _ask_until_read(backend, request, lambda text: read_preference(text, shown), "choice")
    return preference


def _why_empty(reply: str | Reply) -> str:
    ending = reply.finish.replace("_", " ") if isinstance(reply, Reply) and not reply.finished else None
    return f"The model gave no answer ({ending}), so no judge was asked." if ending else "The reply is empty."


def _beyond_rules(what: str) -> SetupError:
    """Noted as the call's failure, so that the run stops even if the body catches it."""
    error = SetupError(f"--judge=rules cannot {what}. Name a model as the judge, with --judge=SPEC.")
    sample_calls().failures.append(error)
    return error


def _log(reason: str, seen: Iterable[Part], **details: Any) -> None:
    calls = sample_calls()
    calls.media.place(calls.log("judge", reason, **details), [part for part in seen if isinstance(part, Media)])


def _evidence(call: str, reply: object, expected: Any, context: Any, media: Media | Iterable[Media]) -> JudgeInput:
    if not isinstance(reply, str | Reply):
        raise TypeError(f"{call} takes a Reply or its text, not {type(reply).__name__}")
    fields = {} if context is None else {"context": context}
    if expected is not _Default.NOTHING:
        fields["expected"] = expected
    for name, value in fields.items():
        if _holds_media(value):
            raise TypeError(f"{call} takes text or JSON as `{name}`, and no clip, picture or bytes. Use `media`.")
    pieces = list(media) if isinstance(media, Iterable) and not isinstance(media, str | bytes) else [media]
    shown: list[Media] = []
    for piece in pieces:
        if not (found := as_media(piece)):
            raise TypeError(f"{call} takes Audio, Image and Video as `media`, not {type(piece).__name__}")
        shown += found
    if media == []:
        sample_calls().doubt_absent_media("judge", [])
    return JudgeInput({**fields, "reply": str(reply)}, [each.for_model() for each in shown])


def _checked_scale(scale: Scale, rubric: str | Mapping[float, str]) -> Scale:
    def is_number(value: object) -> bool:
        return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)

    if not (isinstance(scale, tuple | list) and len(scale) == 2 and all(map(is_number, scale)) and scale[0] < scale[1]):
        raise ValueError(f"judge.rate takes the lowest and the highest rating as `scale`, as in (1, 5), not {scale!r}")
    if not isinstance(rubric, str | Mapping):
        raise TypeError(f"judge.rate takes text or a mapping from level to text as `rubric`, not {rubric!r}")
    levels = [] if isinstance(rubric, str) else list(rubric)
    for level in levels:
        if not is_number(level) or not scale[0] <= level <= scale[1]:
            raise ValueError(f"judge.rate has the level {level!r} in its rubric, which is not on the scale {scale}")
    return scale[0], scale[1]


def _has_same_words(text: str, expected: Any) -> bool:
    # A reply of "None" is no match for an answer that is missing.
    if expected is None or not (said := words(text)):
        return False
    return any(said == words(each) for each in (str(expected), *(references_in(expected) or ())))


def _holds_media(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(_holds_media, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, Media | bytes | bytearray)


def _by_name(rules: bool | Mapping[str, bool], names: Collection[str]) -> dict[str, bool]:
    if callable(rules):
        raise TypeError("judge.ask takes what the rules found, not a function: call it first")
    if not isinstance(rules, Mapping):
        return dict.fromkeys(names, bool(rules))
    if set(rules) != set(names):
        raise ValueError(f"judge.ask has the questions {listing(names)}, but rules for {listing(rules)}")
    return {name: bool(rules[name]) for name in names}


async def _ask_or_replay(
    backend: Backend, evidence: JudgeInput, questions: dict[str, str], guidance: str, *, is_exact: bool
) -> tuple[Verdict, str | None]:
    """`is_exact` says that the reply has just the expected words, and that nothing else is to be weighed."""
    request = verdict_request(evidence, questions, guidance)
    try:
        return await _ask_until_read(
            backend, request, lambda text: read_verdict(text, questions, evidence.reply, evidence.beside), "verdict"
        )
    except NoEarlierReply:
        excuse = sample_calls().shared.earlier.excuse_for_exact_match() if is_exact else None
        if excuse is None:
            raise
    sample_calls().note(excuse)
    return Verdict(dict.fromkeys(questions, True), "It matches by the rules."), None


async def _ask_until_read(
    backend: Backend, request: Question, read: Callable[[str], _T | None], wanted: str
) -> tuple[_T, str | None]:
    """The decision, and what came if that had wrappers."""
    for _ in range(_TRIES):
        reply = await answer_from(backend, request, lambda text: read(text) is not None)
        if (decision := read(reply.text)) is not None:
            return decision, raw_if_wrapped(reply)
    last = one_line(reply.text or reply.partial)
    how = "" if reply.finished else f" ({reply.finish.replace('_', ' ')})"
    raise SampleError(f"the judge's {wanted} could not be read in {_TRIES} tries. It last said{how}: {last!r}")
