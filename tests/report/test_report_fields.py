"""The page of a run that scores fields."""

from pytest_mmeval import load_run

MARKUP = "<img src=x onerror=alert(1)>"


def test_fields_stand_beside_the_expected_ones_and_a_slice_opens_its_mistakes(project, page):
    items = [{"name": "Tea", "price": 2}, {"name": "Bun", "price": 3}]
    replies = {"right": items, "wrong": [{"name": "BUN", "price": "3.0"}, {"name": "tea", "price": 9, MARKUP: MARKUP}]}
    project.write("rows.jsonl", [{"id": id, "answer": items, "reply": each} for id, each in replies.items()])
    project.write(
        "test_r.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("r", data="rows.jsonl")
        async def test_r(sample, model, score):
            score.fields((await model.ask("Read it.")).json, sample["answer"])
        """,
    )
    page.show(load_run(project.pytest("--model=file:rows.jsonl").folder))
    page.press(".slices button:text-is('price')")
    page.tab.wait_for_function("() => document.querySelectorAll('.sample').length === 1")
    assert page.ids == ["wrong"]
    table = page.expand().locator("table.fields")
    assert table.locator("mark").all_inner_texts() == ["9", MARKUP]
    assert table.locator("tr").nth(1).inner_text().split() == ["[0].name", "tea", "Tea"]
    assert MARKUP in page.text(".mistakes")
