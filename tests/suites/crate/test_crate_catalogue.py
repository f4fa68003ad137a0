"""The local stand-in for the web."""

import pytest

from pytest_mmeval import SetupError, read_rows
from suites.crate.catalogue import Catalogue
from suites.crate.release import Release
from suites.crate.search import BUNDLED_CATALOGUE


def test_every_bundled_record_is_the_first_hit_for_its_own_name():
    catalogue = Catalogue(BUNDLED_CATALOGUE)
    for split in ("test", "train"):
        for release in map(Release.of, read_rows(BUNDLED_CATALOGUE.with_name(f"{split}.jsonl"))):
            assert catalogue.search(f"{release.printed_artist} {release.album}".upper(), 5)[0]["title"] == str(release)


def test_releases_are_found_in_any_script_and_by_their_other_columns(project):
    rows = [
        {"artists": [{"name": "Zoë"}], "title": "Blå", "year": 1968},
        {"artist": "森", "album": "深き夜から"},
        {"title": "A page", "text": "Zoe again"},
    ]
    catalogue = Catalogue(project.write("pages.jsonl", rows))
    found = {query: [page["title"] for page in catalogue.search(query, 5)] for query in ("zoe bla", "1968", "夜", "?")}
    assert found == {"zoe bla": ["Zoë - Blå", "A page"], "1968": ["Zoë - Blå"], "夜": ["森 - 深き夜から"], "?": []}


@pytest.mark.parametrize(
    ("content", "message"), [("[]", "empty"), ('[{"title": "A"}, {"name": "B"}]', "row 2: expected a title")]
)
def test_a_catalogue_that_could_find_nothing_is_refused(project, content, message):
    with pytest.raises(SetupError, match=message):
        Catalogue(project.write("pages.json", content))
