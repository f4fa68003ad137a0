"""Counts calls and tokens, and prices them."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.journal import JournalLine

from .header import Cost

# For each role, the price of a million `input`, `output` or `audio` tokens, or of one `call`.
Prices = dict[str, dict[str, float]]


def parse_prices(texts: Iterable[str]) -> Prices:
    prices: Prices = {}
    for text in (part.strip() for each in texts for part in each.split(",")):
        parts = re.fullmatch(r"(?:(model|judge|stt|tool)\.)?(input|output|audio|call)=\$?(\d*\.?\d+)", text)
        if parts is None:
            raise SetupError(
                f"--price={text}: expected [ROLE.]KIND=AMOUNT, as in input=2.5,output=10,judge.input=0.75. KIND is "
                "input, output or audio (a million tokens) or call (one); ROLE is model, judge, stt or tool."
            )
        prices.setdefault(parts[1] or "model", {})[parts[2]] = float(parts[3])
    return prices


class Meter:
    def __init__(self, prices: Prices) -> None:
        self._prices = prices
        self.totals: dict[str, Counter[str]] = {}
        # What this process's calls cost, and what they and the reused ones did.
        self.spent = self.cost = 0.0
        self.unpriced: set[str] = set()
        self.uncounted: set[str] = set()

    def add(self, line: JournalLine, reused: bool) -> None:
        role, tokens = line["role"], line["tokens"]
        self.totals.setdefault(role, Counter()).update(tokens, calls=1, reused=int(reused))
        price = self._prices.get("model" if role == "control" else role)
        if price is None:
            self.unpriced.add(role)
            return
        if set(price) - {"call"} and not tokens:
            self.uncounted.add(role)
        audio = tokens.get("audio_tokens", 0) if "audio" in price else 0
        counts = {
            "input": tokens.get("input_tokens", 0) - audio,
            "output": tokens.get("output_tokens", 0),
            "audio": audio,
        }
        amount = math.fsum(price.get(kind, 0) * number / 1e6 for kind, number in counts.items()) + price.get("call", 0)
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
