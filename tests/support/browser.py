"""Chromium from the path, kept from reaching out to any service, and a report in it."""

import shutil

from pytest_mmeval.report.html.writer import write_report

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)


class Page:
    def __init__(self, tab, folder):
        self.tab, self._folder = tab, folder
        self.problems, self.requests, self.tolerated = [], [], None
        self.listeners = {
            "pageerror": lambda error: self.problems.append(error),
            "console": lambda message: self.problems.append(message.text),
            "request": lambda request: self.requests.append(request.url),
        }

    def open(self, path):
        self.tab.goto(path.as_uri())

    def show(self, *runs):
        write_report(runs, self._folder / "page.html")
        self.open(self._folder / "page.html")

    def text(self, selector):
        return self.tab.locator(selector).first.inner_text()

    def press(self, selector):
        self.tab.locator(selector).first.press("Enter")

    def choose(self, name, label):
        self.tab.select_option(f"#filters [name={name}]", label=label)

    @property
    def ids(self):
        return self.tab.locator(".sample .id").all_inner_texts()

    def expand(self, number=0):
        sample = self.tab.locator(".sample").nth(number)
        sample.locator("summary").first.press("Enter")
        sample.locator(".detail").wait_for()
        return sample.locator(".detail")


def seconds_played(detail):
    return detail.locator("audio").evaluate("async audio => { await audio.play(); return audio.duration }")


def width_shown(image):
    return image.evaluate("async image => { await image.decode(); return image.naturalWidth }")
