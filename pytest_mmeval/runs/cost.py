"""Counts calls and tokens, and prices them."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.journal import FINDING, JournalLine

from .header import Cost

# For each role, the price of a million tokens of a kind, of a `minute` of audio, or of one `call`.
Prices = dict[str, dict[str, float]]


def parse_prices(texts: Iterable[str]) -> Prices:
    prices: Prices = {}
    for text in (part.strip() for each in texts for part in each.split(",")):
        parts = re.fullmatch(
            r"(?:(model|judge|stt|tool)\.)?(input|output|audio|output_audio|minute|call)=\$?(\d*\.?\d+)", text
        )
        if parts is None:
            raise SetupError(
                f"--price={text}: expected [ROLE.]KIND=AMOUNT, as in input=2.5,output=10,judge.input=0.75. KIND is "
                "input, output, audio or output_audio (a million tokens), minute (of audio) or call (one); "
                "ROLE is model, judge, stt or tool."
            )
        prices.setdefault(parts[1] or "model", {})[parts[2]] = float(parts[3])
    return prices


class Meter:
    """Adds up a run's journal: the lines that it had when it was `resumed`, and then each new one."""

    def __init__(self, prices: Prices, resumed: Iterable[JournalLine]) -> None:
        self._prices = prices
        self.totals: dict[str, Counter[str]] = {}
        # What this process's calls cost, and what they and the reused ones did.
        self.spent = self.cost = 0.0
        self.unpriced: set[str] = set()
        self.uncounted: set[str] = set()
        self._replies: set[tuple[str, str]] = set()
        for line in resumed:
            self.add(line, reused=True)

    def has(self, line: JournalLine) -> bool:
        """Whether this sample's reply to this request is counted, so that to replay it is no further call."""
        return (line["key"], line["sample"]) in self._replies

    def add(self, line: JournalLine, reused: bool) -> None:
        role, tokens, has_failed = line["role"], line["tokens"], "fault" in line
        if line["usable"]:
            self._replies.add((line["key"], line["sample"]))
        if role == FINDING:
            return
        totals = self.totals.setdefault(role, Counter())
        totals.update(tokens, calls=1, reused=int(reused and not has_failed))
        if has_failed:
            totals["failed"] += 1
        if line.get("free"):
            return
        price = self._prices.get(line.get("checks", "model") if role == "control" else role)
        if price is None:
            self.unpriced.add(role)
            return
        has_tokens, has_seconds = "input_tokens" in tokens or "output_tokens" in tokens, "audio_seconds" in tokens
        is_counted = (has_tokens and set(price) - {"call", "minute"}) or (has_seconds and "minute" in price)
        if set(price) - {"call"} and not is_counted:
            if has_failed:
                # A time-out gives no counts, which does not show that the server never gives any.
                totals["unmetered"] += 1
            else:
                self.uncounted.add(role)
        # Audio is part of the input or output, unless it has a price of its own.
        spoken = tokens.get("output_audio_tokens", 0) if "output_audio" in price else 0
        audio = tokens.get("audio_tokens", 0) if "audio" in price else 0
        counts = {
            "input": max(0, tokens.get("input_tokens", 0) - audio),
            "output": max(0, tokens.get("output_tokens", 0) - spoken),
            "output_audio": spoken,
            "audio": audio,
        }
        amount = math.fsum(price.get(kind, 0) * number / 1e6 for kind, number in counts.items()) + price.get("call", 0)
        amount += price.get("minute", 0) * tokens.get("audio_seconds", 0) / 60
        self.cost += amount
        self.spent += 0 if reused else amount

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
