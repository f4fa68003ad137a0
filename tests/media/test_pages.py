"""A PDF or a TIFF of several pages, as a picture for each page."""

import base64
import io
from concurrent.futures import ThreadPoolExecutor

import PIL.Image
import PIL.TiffImagePlugin
import pyarrow.parquet
import pytest

from pytest_mmeval import Image, SampleError
from support.documents import colour_of, locked_pdf, pdf, tiff
from support.media import picture, wav

THREE = ("red", "green", "blue")
BENCHMARK = """
    from pytest_mmeval import benchmark

    @benchmark("papers", data="rows.jsonl", image=["file", "more"], splits=["test", "train"], examples="train")
    async def test_papers(sample, model, score):
        reply = await model.ask(*sample.images, "Which colours?")
        score.details["places"] = [[each.column, each.number, each.page] for each in sample.images]
        score.expect_equal("accuracy", reply.text, sample["answer"])
"""


def colours(pictures):
    return [colour_of(each.encoded({"png"})[1]) for each in pictures]


@pytest.fixture
def papers(project, serve):
    """Six rows with a PDF of three pages each, and a model that names the colours that it is sent."""
    project.write("test_papers.py", BENCHMARK)
    for number in range(6):
        project.write(f"{number}.pdf", pdf(*THREE, size=(72 + number, 36)))
    project.write("rows.jsonl", [{"id": n, "file": f"{n}.pdf", "answer": "red green blue"} for n in range(6)])
    return serve(lambda request: " ".join(map(colour_of, request.media)) or "none")


@pytest.mark.parametrize(
    "content",
    [pdf(*THREE), b"\xef\xbb\xbf\r\n" + pdf(*THREE) + b"\0" * 5000, tiff(*THREE), tiff(*THREE, big_tiff=True)],
    ids=["pdf", "padded pdf", "tiff", "big tiff"],
)
def test_every_page_is_a_picture_and_the_whole_is_none(content):
    document = Image(content)
    assert colours(document.pages) == list(THREE)
    assert [each.page for each in document.pages] == [1, 2, 3]
    for use in (document.encoded, document.open):
        with pytest.raises(SampleError, match="it has 3 pages, and is used as one picture"):
            use()


def test_a_file_of_one_page_is_a_picture():
    assert colours([Image(pdf("blue"))]) == ["blue"]
    for plain in (Image(tiff("red")), Image(picture()), Image("absent.pdf")):
        assert (plain.pages, plain.page) == ([plain], None)


def test_a_thumbnail_is_no_page_and_pages_may_differ_in_kind():
    file = io.BytesIO()
    with PIL.TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for mode, size, tags in (("RGB", (20, 10), {}), ("RGB", (4, 2), {254: 1}), ("1", (30, 10), {274: 6})):
            PIL.Image.new(mode, size, "white").save(writer, "TIFF", tiffinfo=tags)
            writer.newFrame()
    assert [each.size for each in Image(file.getvalue()).pages] == [(20, 10), (10, 30)]


def test_a_page_has_150_dots_an_inch_unless_it_is_huge():
    assert Image(pdf("red", size=(612, 792))).size == (1275, 1650)
    assert Image(pdf("red", size=(8000, 6000))).size == (4000, 3000)


def test_a_page_is_turned_as_it_says():
    page = Image(pdf("red", page="/Rotate 90")).open()
    assert page.size == (75, 150)
    assert [page.getpixel((70, 5)), page.getpixel((5, 145))] == [(255, 0, 0), (255, 255, 255)]


def test_a_filled_in_field_shows_and_an_empty_one_leaves_no_mark():
    def shades(value):
        field = f"<< /Subtype /Widget /FT /Tx /T (a) /V ({value}) /Rect [2 2 70 34] /F 4 /DA (/Helv 20 Tf 0 g) >>"
        form = "/AcroForm << /Fields [5 0 R] /NeedAppearances true >>"
        return Image(pdf("white", page="/Annots [5 0 R]", catalogue=form, more=[field])).open().convert("L")

    assert shades("Ada").getextrema() == (0, 255)
    assert shades("").getextrema() == (255, 255)


def overwritten(content):
    place = content.rindex(b">>\nstream\n") + 16
    return content[:place] + b"\0\0\0\0" + content[place + 4 :]


UNUSABLE = {
    "encrypted": locked_pdf(),
    "its end is missing": pdf(*THREE)[:-200],
    "damaged: its end": pdf("red") + b"9 0 obj\n<< /Type /Page",
    "is corrupt": overwritten(pdf(*THREE)),
    "damaged": pdf(*THREE).replace(b"7 0 R]", b"9 0 R]"),
    "PDF is damaged": b"%PDF-1.7\nnothing\n%%EOF",
    "XFA form": pdf("red", catalogue="/NeedsRendering true /AcroForm << /Fields [] /XFA 4 0 R >>"),
    "PDF has 101 pages, over the limit of 100": pdf(*["red"] * 101),
    "TIFF has 101 pages, over the limit of 100": tiff(*["red"] * 101),
}


@pytest.mark.parametrize("message", UNUSABLE)
def test_a_document_that_cannot_be_had_whole_says_why(message):
    with pytest.raises(SampleError, match=message):
        _ = Image(UNUSABLE[message]).pages


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("content", [pdf(*THREE), tiff(*THREE), tiff(*THREE, compression="tiff_lzw")], ids=range(3))
def test_no_cut_loses_a_page_silently(content):
    for length in range(0, len(content), 7):
        try:
            found = colours(Image(content[:length]).pages)
        except SampleError:
            continue
        assert found == list(THREE), length


def test_many_threads_draw_the_same_pages():
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: colours(Image(pdf(*THREE)).pages), range(24))) == [list(THREE)] * 24


def test_documents_in_every_kind_of_cell(project, papers):
    project.write("misnamed.png", pdf("green", "red"))
    project.write("scan", tiff("blue", "red"))
    project.write("one.tif", tiff("white"))
    project.write("locked.pdf", locked_pdf())
    rows = {
        "columns": (["misnamed.png", "one.tif"], "scan", "green red white blue red"),
        "base64": (base64.b64encode(pdf("blue", "blue")).decode(), None, "blue blue"),
        "locked": ("0.pdf", "locked.pdf", "red green blue"),
    }
    project.write("rows.jsonl", [{"id": id, "file": a, "more": b, "answer": c} for id, (a, b, c) in rows.items()])
    run = project.pytest(f"--model={papers.spec}")
    assert run.outcomes == {"columns": "passed", "base64": "passed", "locked": "error"}, run
    assert "locked.pdf: the PDF is encrypted" in run.by_id["locked"]["message"]
    places = [["file", 1, 1], ["file", 2, 2], ["file", 3, None], ["more", 4, 1], ["more", 5, 2]]
    assert run.by_id["columns"]["details"]["places"] == places

    checked = project.mmeval("check", "test_papers.py", "--split=test")
    assert "4 from pdf, 2 from tiff, 1 tiff" in checked.out, checked
    assert "locked.pdf: the PDF is encrypted" in checked.out
    assert checked.code == 1

    table = pyarrow.table({"file": [pdf("green", "blue")], "answer": ["green blue"]})
    pyarrow.parquet.write_table(table, project.path / "rows.parquet")
    assert [*project.pytest(f"--model={papers.spec}", "--data=rows.parquet").outcomes.values()] == ["passed"]


def test_a_body_cannot_lose_pages(project, papers):
    body = """
        from pytest_mmeval import Image, benchmark

        @benchmark("papers", data="rows.jsonl", image="file", splits=["test", "train"], examples="train")
        async def test_papers(sample, model, score):
            if sample.id == "0":
                await model.ask(sample.image)
            shown = [(each.images, "three") for each in sample.examples(1)]
            reply = await model.ask(Image("3.pdf"), examples=shown)
            score.expect_equal("accuracy", reply.text, "red green blue")
    """
    project.write("test_papers.py", body)
    run = project.pytest(f"--model={papers.spec}", "--sample=0", "--sample=1")
    assert run.outcomes == {"0": "error", "1": "passed"}, run
    assert "this row has 3 pages, and sample.image is for one. Use sample.images" in run.by_id["0"]["message"]
    assert [len(each["content"]) for each in papers.requests[0].json["messages"][::2]] == [3, 3]


def test_an_agent_gets_every_page_or_none(project, papers):
    agents = """
        import PIL.Image

        def by_path(media):
            pixels = [PIL.Image.open(each.path).getpixel((3, 3)) for each in media]
            return " ".join(["red", "green", "blue"][each.index(255)] for each in pixels)

        def one(image):
            return "red green blue"
    """
    project.write("agents.py", agents)
    assert project.pytest("--model=py:agents:by_path", "--limit=2").means == {"accuracy": 1}
    (record,) = project.pytest("--model=py:agents:one", "--limit=1").records
    assert (record["outcome"], "Have it take `media`" in record["message"]) == ("error", True)


def test_replies_are_reused_and_a_changed_document_is_seen(project, papers):
    model = f"--model={papers.spec}"
    first = project.pytest(model, "-n", "2")
    assert project.mmeval("baseline", first.folder, "baseline.json").code == 0
    again = project.pytest(model, f"--reuse={first.folder}", "--against=baseline.json")
    assert (again.code, again.means, len(papers.requests)) == (0, {"accuracy": 1}, 6), again

    # The pages that remain are as they were.
    project.write("0.pdf", pdf("red", "green"))
    for earlier in ("baseline.json", first.folder):
        changed = project.pytest(model, f"--against={earlier}", f"--reuse={first.folder}")
        assert (changed.code, changed.outcomes["0"]) == (1, "missed")
        assert "the data has changed" in changed.out
    assert [len(request.media) for request in papers.requests[6:]] == [2, 2]


def test_a_blind_run_sends_no_page_and_records_each(project, papers):
    (record,) = project.pytest(f"--model={papers.spec}", "--blind", "--limit=1").records
    assert papers.requests[0].media == []
    assert [(each["page"], each["digest"]) for each in record["media"]] == [(1, None), (2, None), (3, None)]


def test_each_page_is_degraded(project, papers):
    run = project.pytest(f"--model={papers.spec}", "--degrade=jpeg:20", "--limit=1")
    assert [record["outcome"] for record in run.records] == ["passed"] * 2, run
    starts = sorted([each[:3] for each in request.media] for request in papers.requests)
    assert starts == [[b"\x89PN"] * 3, [b"\xff\xd8\xff"] * 3]


def test_a_paper_beside_clips_is_no_sample(project):
    body = """
        from pytest_mmeval import benchmark

        @benchmark("clips", data="clips", audio="file")
        async def test_clips(sample, score):
            score.expect("long", sample.audio.seconds > 0)
    """
    project.write("test_clips.py", body)
    project.write("clips/a.wav", wav())
    project.write("clips/paper.pdf", pdf("red"))
    assert project.pytest("--model=oracle").outcomes == {"a": "passed"}


def test_a_judge_gets_every_page_and_a_pillow_image(project, serve):
    judge = serve(lambda request: '{"reason": "So it is.", "correct": true}')
    project.write("rows.jsonl", [{"id": "a", "reply": "Colours."}])
    project.write("terms.pdf", pdf(*THREE))
    project.write(
        "test_judged.py",
        """
        import PIL.Image
        from pytest_mmeval import Image, benchmark

        @benchmark("judged", data="rows.jsonl")
        async def test_judged(sample, model, judge, score):
            shown = [Image("terms.pdf"), PIL.Image.new("RGB", (8, 8), "blue")]
            score.expect("right", await judge.ask("Is it so?", reply=await model.ask("What?"), media=shown))
        """,
    )
    run = project.pytest("--model=file:rows.jsonl", f"--judge=j@{judge.url}")
    assert run.outcomes == {"a": "passed"}, run
    assert list(map(colour_of, judge.requests[0].media)) == [*THREE, "blue"]
