"""Counts calls and tokens, and prices them."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.journal import FINDING, JournalLine, Tokens

from .header import Cost

# For each role, the price of a million tokens of a kind, of a `minute` of audio, or of one `call`.
Prices = dict[str, dict[str, float]]
_PRICE = re.compile(
    r"(?:(?P<role>model|versus|judge|stt|tool)\.)?"
    r"(?P<kind>input|output|audio|output_audio|cached|cached_audio|minute|call)=\$?(?P<amount>\d*\.?\d+)"
)


def parse_prices(texts: Iterable[str]) -> Prices:
    prices: Prices = {}
    for text in (part.strip() for each in texts for part in each.split(",")):
        parts = _PRICE.fullmatch(text)
        if parts is None:
            raise SetupError(
                f"--price={text}: expected [ROLE.]KIND=AMOUNT, as in input=2.5,output=10,judge.input=0.75. KIND is "
                "input, output, audio, output_audio, cached or cached_audio (a million tokens), minute (of audio) or "
                "call (one); ROLE is model, versus, judge, stt or tool."
            )
        prices.setdefault(parts["role"] or "model", {})[parts["kind"]] = float(parts["amount"])
    return prices


class Meter:
    """Adds up a run's journal: the lines that it had when it was `resumed`, and then each new one."""

    def __init__(self, prices: Prices, resumed: Iterable[JournalLine]) -> None:
        self._prices = prices
        self.totals: dict[str, Counter[str]] = {}
        # `cost` is that of all the calls, and `spent` leaves out those that were resumed or reused.
        self.spent = self.cost = 0.0
        # The roles that have no price, and those whose replies lack the counts that their price needs.
        self.unpriced: set[str] = set()
        self.uncounted: set[str] = set()
        self._replies: set[tuple[str, str]] = set()
        for line in resumed:
            self.add(line, reused=True)

    def has(self, line: JournalLine) -> bool:
        """Whether this reply is counted already. Replaying it then adds no call."""
        return (line["key"], line["sample"]) in self._replies

    def add(self, line: JournalLine, reused: bool) -> None:
        role, tokens, has_failed = _payer(line, line["role"]), line["tokens"], "fault" in line
        if line["usable"]:
            self._replies.add((line["key"], line["sample"]))
        if role == FINDING:
            return
        if role not in self.totals:
            self.totals[role] = Counter()
        totals = self.totals[role]
        for kind, number in tokens.items():
            totals[kind] += number  # type: ignore[assignment]
        totals["calls"] += 1
        totals["reused"] += reused and not has_failed
        if has_failed:
            totals["failed"] += 1
        if line.get("free"):
            return
        # A control request is priced as the role whose server it went to.
        price = self._prices.get(_payer(line, line.get("checks", "model")) if role == "control" else role)
        if price is None:
            self.unpriced.add(role)
            return
        if _lacks_counts(price, tokens):
            if has_failed:
                # A time-out gives no counts, which does not show that the server never gives any.
                totals["unmetered"] += 1
            else:
                self.uncounted.add(role)
        amount = _amount(price, tokens)
        self.cost += amount
        if not reused:
            self.spent += amount

    def to_json(self) -> Cost | None:
        if not self._prices:
            return None
        left_out = sorted(self.unpriced | self.uncounted)
        return {
            "total": round(self.cost, 9),
            "spent": round(self.spent, 9),
            "prices": self._prices,
            "left_out": left_out,
        }


def _payer(line: JournalLine, role: str) -> str:
    """A rival is asked as the model is, but is counted and priced apart."""
    return "versus" if role == "model" and line.get("versus") else role


def _lacks_counts(price: dict[str, float], tokens: Tokens) -> bool:
    """Whether the price is by the token or by the minute, and the reply gives no such count."""
    is_by_token, is_by_minute = bool(price.keys() - {"call", "minute"}), "minute" in price
    if is_by_token and ("input_tokens" in tokens or "output_tokens" in tokens):
        return False
    if is_by_minute and "audio_seconds" in tokens:
        return False
    return is_by_token or is_by_minute


def _amount(price: dict[str, float], tokens: Tokens) -> float:
    # Audio is part of the input or output, unless it has a price of its own.
    spoken = tokens.get("output_audio_tokens", 0) if "output_audio" in price else 0
    counts = {
        **_input_counts(price, tokens),
        "output": max(0, tokens.get("output_tokens", 0) - spoken),
        "output_audio": spoken,
    }
    for_tokens = math.fsum(price.get(kind, 0) * number / 1e6 for kind, number in counts.items())
    return for_tokens + price.get("call", 0) + price.get("minute", 0) * tokens.get("audio_seconds", 0) / 60


def _input_counts(price: dict[str, float], tokens: Tokens) -> dict[str, float]:
    """Each token of the input once, under the narrowest kind that has a price."""
    audio = tokens.get("audio_tokens", 0)
    others = max(0, tokens.get("input_tokens", 0) - audio)
    cached_audio = min(audio, tokens.get("cached_audio_tokens", 0))
    cached_others = min(others, max(0, tokens.get("cached_tokens", 0) - cached_audio))
    groups = (
        (cached_audio, ("cached_audio", "audio", "cached")),
        (audio - cached_audio, ("audio",)),
        (cached_others, ("cached",)),
        (others - cached_others, ()),
    )
    counts: dict[str, float] = {}
    for number, kinds in groups:
        kind = next((kind for kind in kinds if kind in price), "input")
        counts[kind] = counts.get(kind, 0) + number
    return counts
