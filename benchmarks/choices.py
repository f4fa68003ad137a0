"""Shows that the time to read a reply is linear in its length: python benchmarks/choices.py

Each reply is a model stuck in a loop. Eight times the length should take about eight times as long.
"""

import time

from pytest_mmeval import Choices

SHORT, LONG = 40_000, 320_000
LOOPS = [
    "Is it (A) Wren or (B) Owl? ",
    "(A) or ",
    "The answer is not A. ",
    "If the answer is ",
    "Answer: A\n",
    "Answer: A. Sorry, B. ",
    "\n(A) Wren\n(B) Owl",
    "Wren is the answer. ",
    "I can't tell. A:\n",
    "A\nhm\n",
    "not Wren, ",
    "答案是A或",
    r"\boxed{A} or ",
    r"\text{",
    "1+",
    " ",
]


def seconds(loop: str, length: int) -> float:
    reply = f"Well: {loop * (length // len(loop))} hm"
    start = time.process_time()
    Choices(["Wren", "Owl", "1"]).pick(reply)
    return time.process_time() - start


if __name__ == "__main__":
    seconds("warm up ", 100)
    for loop in LOOPS:
        short, long = seconds(loop, SHORT), seconds(loop, LONG)
        print(f"{loop!r:32}{long:6.2f} s for {LONG:,} characters, {long / short:4.1f} times that for {SHORT:,}")
