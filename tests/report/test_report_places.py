"""Places and the pages of documents, on the page."""

import base64

from pytest_mmeval import load_run
from support.documents import colour_of, pdf
from support.media import picture

BENCHMARK = """
    from pytest_mmeval import benchmark, find_box

    @benchmark("boxes", data="rows.jsonl", image="file")
    async def test_boxes(sample, model, score):
        reply = await model.ask(*sample.images, "Where?")
        score.box(find_box(reply.text, sample.images[-1], coordinates="pixels"), [10, 20, 30, 40])
"""


def colour_at(address):
    return colour_of(base64.b64decode(address.split(",")[1]))


def test_both_places_are_drawn_with_or_without_the_picture(project, page):
    project.write("test_boxes.py", BENCHMARK)
    project.write("a.pdf", pdf("red", "green", "blue"))
    project.write("b.png", picture(size=(80, 60)))
    rows = [("a.pdf", "[50, 20, 70, 60]"), ("gone.png", "[50, 20, 70, 60]"), ("b.png", "Nowhere.")]
    project.write("rows.jsonl", [{"id": file, "file": file, "reply": reply} for file, reply in rows])
    page.show(load_run(project.pytest("--model=file:rows.jsonl").folder))
    paged, absent, unread = (page.expand(page.ids.index(file)) for file, _ in rows)

    assert [colour_at(each.get_attribute("src")) for each in paged.locator("img").all()] == ["red", "green", "blue"]
    assert "a.pdf, page 2" in paged.inner_text()
    assert colour_at(paged.locator(".places image").get_attribute("href")) == "blue"
    for detail in (paged, absent):
        assert detail.locator("path.place-true").get_attribute("d") == "M10 20H30V40H10Z"
        assert detail.locator("path.place-given").get_attribute("d") == "M50 20H70V60H50Z"
    assert "drawn without the picture" in absent.inner_text()
    assert unread.locator(".places image").get_attribute("width") == "80"
    assert "no place was read" in unread.inner_text()
