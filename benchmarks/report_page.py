"""How long the report of a large run takes to open: python benchmarks/report_page.py [--samples=N]

It records two real runs, in which every sample has a clip of its own and a reply of about 1,000 characters.
A page counts as open once it has loaded and its first rows are painted. Needs Playwright, and chromium on PATH.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from pytest_mmeval import load_run
from pytest_mmeval.report.html.writer import write_report

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.browser import launch_chromium

TRIES = 5
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
WORDS = ["the", "clip", "has", "a", "rising", "tone", "then", "speech", "and", "distant", "music", "so", "perhaps"]
TEST = """
from pytest_mmeval import benchmark

@benchmark("large", data="rows.jsonl", audio="clip", tags=["group", "skill"])
async def test_large(sample, model, score):
    reply = await model.ask(sample.audio, sample["question"])
    score.expect_equal("accuracy", reply.text.split()[-1], sample["answer"])
"""


def record_runs(folder: Path, samples: int) -> list[Path]:
    draw = random.Random(0)

    def prose(words: int) -> str:
        return " ".join(draw.choices(WORDS, k=words))

    (folder / "test_large.py").write_text(TEST)
    with (folder / "rows.jsonl").open("w") as rows:
        for id in range(samples):
            with wave.open(str(folder / f"{id}.wav"), "wb") as clip:
                clip.setparams((1, 2, 16_000, 0, "NONE", ""))
                clip.writeframes(draw.randbytes(3200))
            tags = {"group": f"group {id % 3}", "skill": f"skill {id % 27}"}
            print(
                json.dumps({"id": id, "clip": f"{id}.wav", "question": prose(40), "answer": "yes", **tags}), file=rows
            )
    for name in ("first", "second"):
        replies = ({"id": id, "reply": f"{prose(190)} {draw.choice(['yes', 'no'])}"} for id in range(samples))
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, replies)))
        command = [sys.executable, "-m", "pytest", f"--model=file:{name}.jsonl", f"--out={name}"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return [folder / "first", folder / "second"]


def measure(browser: Browser, page: Path) -> tuple[float, float]:
    """The seconds to open the page in a new tab, and then to search all its text for the first time."""
    tab = browser.new_page()
    start = time.perf_counter()
    tab.goto(page.as_uri())
    tab.evaluate(PAINTED)
    opened = time.perf_counter()
    assert tab.locator(".sample").count()
    typed = time.perf_counter()
    tab.fill("[name=text]", "nowhere")
    tab.get_by_text("No sample matches.").wait_for()
    searched = time.perf_counter()
    tab.close()
    return opened - start, searched - typed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10_000)
    samples = parser.parse_args().samples
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folders = record_runs(Path(scratch), samples)
        browser = launch_chromium(playwright)
        print(f"{samples:,} samples, Chromium {browser.version}, the median of {TRIES}")
        for runs in (1, 2):
            page, start = Path(scratch, f"{runs}.html"), time.perf_counter()
            write_report([load_run(folder) for folder in folders[:runs]], page)
            written = time.perf_counter() - start
            opens, searches = zip(*(measure(browser, page) for _ in range(TRIES)), strict=True)
            print(
                f"{runs} run(s): {page.stat().st_size / 1e6:.0f} MB, written in {written:.1f} s, "
                f"opens in {statistics.median(opens):.2f} s (at worst {max(opens):.2f}), "
                f"first search {statistics.median(searches):.2f} s"
            )


if __name__ == "__main__":
    main()
