import os
import shutil

import pytest

from support.browser import Page, launch_chromium


@pytest.fixture(scope="module")
def tab():
    if shutil.which("chromium") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        yield browser.new_page(offline=True)
        browser.close()


@pytest.fixture
def page(tab, tmp_path):
    page = Page(tab, tmp_path)
    tab.set_viewport_size({"width": 1280, "height": 800})
    for event, listener in page.listeners.items():
        tab.on(event, listener)
    yield page
    # The tab is shared, and a chosen theme outlasts its page.
    tab.emulate_media(color_scheme="light")
    tab.evaluate("location.protocol === 'file:' && localStorage.clear()")
    for event, listener in page.listeners.items():
        tab.remove_listener(event, listener)
    assert [each for each in page.problems if not page.tolerated or page.tolerated not in str(each)] == []
    assert [url for url in page.requests if not url.startswith(("file:", "data:"))] == []
