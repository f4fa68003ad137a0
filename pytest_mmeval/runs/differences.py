"""The one account of how two runs differ. Resuming, merging, `--against` and the ranking all go by it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pytest_mmeval.doubts import CHANGED_CODE, CHANGED_SCORER, DoubtKind
from pytest_mmeval.metrics.kinds import kind_of
from pytest_mmeval.metrics.measures import PooledMetric
from pytest_mmeval.stats.arithmetic import parse_formula
from pytest_mmeval.text import count, listing, one_line

from .exchanges import WRAPPERS
from .plan import ResultPlan
from .record import Record
from .result import Result, Value
from .spec import Description, RunSpec, Use, descriptions

# So many samples with the same reply and the same score show that changed code still scores as it did.
FEWEST_SAME_REPLIES = 10


class Side(NamedTuple):
    """One run's result, and what a sentence calls that run."""

    name: str
    spec: RunSpec
    part: Result


@dataclass(frozen=True)
class Difference:
    what: str
    sentence: str
    blocks: Use = Use.NONE
    is_named: bool = True
    # One of the runs did not keep this, so they may or may not differ in it.
    is_unknown: bool = False
    # If a comparison is ruled out by a doubt, which the user may accept.
    doubt: DoubtKind | None = None


def differences(new: Side, old: Side, metric: str | None = None) -> list[Difference]:
    """In their descriptions, in the samples that they share, and in how they scored `metric`."""
    earlier = {(record.id, record.repeat): record for record in old.part.records if record.outcome != "error"}
    pairs = [
        (record, earlier[record.id, record.repeat])
        for record in new.part.records
        if record.outcome != "error" and (record.id, record.repeat) in earlier
    ]
    # A changed default comes first, since its sentence says what to do and that of the setting behind it does not.
    found = list(_in_defaults(new, old, pairs))
    found += _in_fields(new.spec, old.spec, new, old)
    found += _in_fields(new.part.plan, old.part.plan, new, old)
    found += _in_formulas(new, old)
    found += _in_data(new, old)
    found += _in_rules(new, old, pairs)
    found += _in_prompts(new, old, pairs)
    if metric:
        found += _in_meaning(new, old, metric)
        found += list(_in_wrappers(new, old, metric, pairs)) or _in_scoring(new, old, metric, pairs)
    return found


def obstacle(found: Sequence[Difference], use: Use) -> Difference | None:
    """The first that rules this use out."""
    return next((each for each in found if use in each.blocks), None)


def remarks(found: Sequence[Difference], others: str) -> Iterator[str]:
    """What a reader should keep in mind about runs that may be compared."""
    allowed = [each for each in found if each.is_named and Use.COMPARE not in each.blocks]
    if known := dict.fromkeys(each.what for each in allowed if not each.is_unknown):
        yield f"The runs also differ in {listing(known, 30)}."
    if unknown := dict.fromkeys(each.what for each in allowed if each.is_unknown):
        yield f"Unknown, as {others} did not keep it: {listing(unknown, 30)}."


def _in_fields(ours: RunSpec | ResultPlan, theirs: RunSpec | ResultPlan, new: Side, old: Side) -> Iterator[Difference]:
    for name, description in descriptions(ours):
        if name in ours.unknown or name in theirs.unknown:
            what = description.label.removesuffix(" {}")
            yield Difference(what, f"{what} is unknown", is_named=description.is_named, is_unknown=True)
            continue
        for what, now, before in _values(description, getattr(ours, name), getattr(theirs, name)):
            if description.form(now) != description.form(before):
                sentence = f"{what} was {_shown(before)} in {old.name}, and is {_shown(now)} in {new.name}"
                yield Difference(what, sentence, description.blocks, description.is_named)


def _values(description: Description, now: Any, before: Any) -> Iterator[tuple[str, Any, Any]]:
    if not description.is_by_key:
        yield description.label, now, before
        return
    for key in now | before:
        if not description.allows_gaps or (key in now and key in before):
            yield description.label.format(key), now.get(key), before.get(key)


def _shown(value: Any) -> str:
    return "not set" if value is None else one_line(repr(value), 120)


def _samples(ids: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(ids))
    return f"{count(len(distinct), 'sample')} ({listing(distinct, 5)})"


def _in_formulas(new: Side, old: Side) -> Iterator[Difference]:
    """No doubt is raised, since no waiver could make two formulas mean the same."""
    now, before = _formulas(new.part), _formulas(old.part)
    for name in now | before:
        if now.get(name) == before.get(name):
            continue
        what = f"the formula of {name}"
        sentence = f"{what} was {_shown(before.get(name))} in {old.name}, and is {_shown(now.get(name))} in {new.name}"
        if name in now and name in before:
            yield Difference(what, sentence, Use.JOIN | Use.COMPARE)
        else:
            # A benchmark may gain or lose a metric, but a merged run would have it for only some of its samples.
            yield Difference(what, sentence, Use.MERGE, is_named=False)


def _formulas(part: Result) -> dict[str, str | None]:
    """For each metric, its formula in one spelling, or None if it has none."""
    metrics = part.plan.metrics | part.metrics
    return {name: parse_formula(metric.formula).text if metric.formula else None for name, metric in metrics.items()}


def _in_data(new: Side, old: Side) -> Iterator[Difference]:
    earlier = {record.id: record for record in old.part.records if record.outcome != "error"}
    changed = [
        record.id
        for record in new.part.records
        if record.outcome != "error" and record.id in earlier and _has_other_data(record, earlier[record.id])
    ]
    if changed:
        sentence = f"the data has changed between {old.name} and {new.name}, in {_samples(changed)}"
        yield Difference("the data", sentence, Use.RESUME | Use.COMPARE)


def _has_other_data(ours: Record, theirs: Record) -> bool:
    if ours.fingerprint and theirs.fingerprint and ours.fingerprint != theirs.fingerprint:
        return True
    # A kind of figure may keep a digest of what it was counted against, which a row may only name.
    for key in ours.measures.keys() & theirs.measures.keys():
        if ours.measures[key]["settings"].get("truth") != theirs.measures[key]["settings"].get("truth"):
            return True
    # One run may have read more of the row's media than the other.
    media, others = set(ours.media_digests), set(theirs.media_digests)
    return not (media <= others or others <= media)


def _in_defaults(new: Side, old: Side, pairs: Sequence[tuple[Record, Record]]) -> Iterator[Difference]:
    for ours, theirs in pairs:
        for key in ours.measures.keys() & theirs.measures.keys():
            now, before = ours.measures[key], theirs.measures[key]
            if now["rules"] != before["rules"] and (step := kind_of(now).upgrade_step(now, before)):
                sentence = f"{_counted_by(new, old, now['rules'], before['rules'])}. {step}"
                yield Difference("the rules of counting", sentence, Use.COMPARE, is_named=False)
                return


def _counted_by(new: Side, old: Side, now: str, before: str) -> str:
    return f"{old.name} counted by “{before}”, and {new.name} by “{now}”"


def _in_rules(new: Side, old: Side, pairs: Sequence[tuple[Record, Record]]) -> Iterator[Difference]:
    """A comparison needs each sample counted alike. Shards share none, so a merge needs each language counted alike."""

    def difference(now: str, before: str, use: Use, doubt: DoubtKind | None = None) -> Difference:
        return Difference("the rules of counting", _counted_by(new, old, now, before), use, is_named=False, doubt=doubt)

    by_sample = dict.fromkeys(
        (measure["rules"], theirs.measures[key]["rules"], kind_of(measure).doubt_of_other_rules)
        for ours, theirs in pairs
        for key, measure in ours.measures.items()
        if key in theirs.measures
    )
    for now, before, doubt in by_sample:
        if now != before:
            yield difference(now, before, Use.COMPARE, doubt)
    earlier = _rules_by_language(old.part)
    for language, now in _rules_by_language(new.part).items():
        if earlier.get(language, now) != now:
            yield difference(now, earlier[language], Use.MERGE)


def _rules_by_language(part: Result) -> dict[tuple[str, str], str]:
    found: dict[tuple[str, str], set[str]] = {}
    for record in part.records:
        for key, measure in record.measures.items():
            if language := measure["settings"].get("language"):
                found.setdefault((key, language), set()).add(measure["rules"])
    return {key: min(rules) for key, rules in found.items() if len(rules) == 1}


def _in_prompts(new: Side, old: Side, pairs: Sequence[tuple[Record, Record]]) -> Iterator[Difference]:
    prompts = [(ours.exchange.get("prompt"), theirs.exchange.get("prompt")) for ours, theirs in pairs]
    if any(now and before and now != before for now, before in prompts):
        yield Difference("the prompt", f"the prompt has changed between {old.name} and {new.name}")


def _in_meaning(new: Side, old: Side, name: str) -> Iterator[Difference]:
    ours, theirs = new.part.metrics.get(name), old.part.metrics.get(name)
    if ours is None or theirs is None:
        return
    if isinstance(ours, PooledMetric) != isinstance(theirs, PooledMetric):
        sentence = f"{name} is a mean over samples in one run, and a score of the whole set in the other"
        yield Difference(f"the kind of {name}", sentence, Use.COMPARE)
    elif {ours.higher_is_better, theirs.higher_is_better} == {True, False} and not old.part.plan.unknown:
        sentence = f"a higher {name} is better in one run, and a lower one in the other"
        yield Difference(f"the direction of {name}", sentence, Use.COMPARE)


def _in_scoring(new: Side, old: Side, name: str, pairs: Sequence[tuple[Record, Record]]) -> Iterator[Difference]:
    # Another seed or setting may shuffle a question's options, after which the same letter is another answer.
    has_other_settings = new.part.plan.comparable_settings != old.part.plan.comparable_settings
    may_shuffle = new.spec.seed != old.spec.seed or has_other_settings
    is_edited = has_other_code(new.part.plan, old.part.plan)
    alike = [pair for pair in pairs if _must_score_alike(*pair, may_shuffle=may_shuffle, is_edited=is_edited)]
    rescored = [
        ours.id for ours, theirs in alike if not _is_same(new.part.value(name, ours), old.part.value(name, theirs))
    ]
    between = f"between {old.name} and {new.name}"
    same = len({ours.id for ours, _ in alike})
    other_score = f"the same reply has another {name} in {_samples(rescored)}"
    if rescored and old.part.find(name) and not new.part.is_measured(name):
        sentence = f"the scorer has changed {between}: {other_score}"
        yield Difference("the scorer", sentence, Use.COMPARE, doubt=CHANGED_SCORER)
    elif is_edited and same < FEWEST_SAME_REPLIES:
        sentence = (
            f"the benchmark's code has changed {between}. It takes {FEWEST_SAME_REPLIES} samples with the same reply "
            f"to show that it scores as it did, and {same} are known to have that"
        )
        # Without the replies of one run, these may well be the same replies under a looser scorer.
        is_blind = not all(any(record.exchange for record in side.part.records) for side in (new, old))
        yield Difference("the benchmark's code", sentence, Use.COMPARE if is_blind else Use.NONE, doubt=CHANGED_CODE)
    elif is_edited and rescored and _may_be_no_time(new.part, name, len(alike) - len(rescored)):
        sentence = (
            f"the benchmark's code has changed {between}, and {other_score}. If that rests on a clock, "
            "declare it as Metric(…, timed=True)"
        )
        yield Difference("the benchmark's code", sentence, Use.COMPARE, doubt=CHANGED_CODE)


def _in_wrappers(new: Side, old: Side, name: str, pairs: Sequence[tuple[Record, Record]]) -> Iterator[Difference]:
    """A run that scored the thinking too is easy to beat, even for a model that has got worse."""
    if not old.part.find(name) or new.part.is_measured(name):
        return
    rescored = []
    for ours, theirs in pairs:
        now, before = ours.exchange, theirs.exchange
        is_unwrapped_now = "answer" in now and "answer" not in before
        scored_wrappers = is_unwrapped_now and (WRAPPERS in old.spec.unknown or now["reply"] == before.get("reply"))
        # Whatever the new reply is, the old one may have been missed only for its wrappers.
        scored_wrappers = scored_wrappers or (before.get("kept_wrappers", False) and theirs.outcome != "passed")
        if scored_wrappers and not _is_same(new.part.value(name, ours), old.part.value(name, theirs)):
            rescored.append(ours.id)
    if rescored:
        sentence = (
            f"{old.name} is from before thinking, special tokens and headers were taken off every reply. Replies have "
            f"those, and another {name}, in {_samples(rescored)}"
        )
        yield Difference("the scorer", sentence, Use.COMPARE, doubt=CHANGED_SCORER)


def _may_be_no_time(part: Result, name: str, repeated: int) -> bool:
    """Whether only its name marks it as a time, and a quarter of its values came again, as a clock's would not."""
    return name in part.metrics and part.metrics[name].timed is None and 4 * repeated >= len(part.records)


def _must_score_alike(ours: Record, theirs: Record, *, may_shuffle: bool, is_edited: bool) -> bool:
    now, before = ours.exchange, theirs.exchange
    if "reply" not in now or now["reply"] != before.get("reply"):
        return False
    if now["prompt"] != before["prompt"] and (may_shuffle or "check" in now or "check" in before):
        return False
    # A judge's later questions may differ because its first answer did, so they count only if the code was edited.
    is_asked_otherwise = now.get("check") != before.get("check") or (
        is_edited and now.get("later_checks") != before.get("later_checks")
    )
    # A judge or a recogniser may answer the same request in another way, and the score may then change with it.
    return is_asked_otherwise or now.get("finding") == before.get("finding")


def _is_same(ours: Value | None, theirs: Value | None) -> bool:
    if isinstance(ours, int | float) and isinstance(theirs, int | float):
        return math.isclose(ours, theirs, rel_tol=1e-6, abs_tol=1e-9)
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        return len(ours) == len(theirs) and all(map(_is_same, ours, theirs))
    return bool(ours == theirs)


def has_other_code(ours: ResultPlan, theirs: ResultPlan) -> bool:
    """Whether the user's statements that may decide a score differ, wherever their files are now."""
    if "files" not in (*ours.unknown, *theirs.unknown):
        return sorted(ours.files.values()) != sorted(theirs.files.values())
    # A bundled suite changes with our version, and says so in its rules where that matters.
    is_known = "code_digest" not in (*ours.unknown, *theirs.unknown)
    return is_known and not ours.is_bundled and ours.code_digest != theirs.code_digest
