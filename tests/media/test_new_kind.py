"""A kind of media is one file. tests/report/test_report_media.py shows this one in a browser."""

import base64

import pytest

from pytest_mmeval import benchmark
from support import paints


def read_colour(request):
    swatch, question = request.parts
    assert (swatch["type"], swatch["input_swatch"]["format"]) == ("input_swatch", "swt")
    assert question == {"type": "text", "text": "Which colour?"}
    return base64.b64decode(swatch["input_swatch"]["data"]).decode().split()[1]


def test_it_goes_from_its_column_to_a_server_in_its_own_form(project, serve):
    paints.add(project)
    model = f"--model={serve(read_colour).spec}"
    run = project.pytest(model)
    assert run.outcomes == {"red.swt": "passed", "blue.swt": "passed"}, run
    (media,) = run.by_id["red.swt"]["media"]
    assert (media["kind"], media["path"]) == ("swatch", str(project.path / "red.swt"))


def test_a_server_that_drops_it_is_doubted(project, serve):
    paints.add(project)
    run = project.pytest(f"--model={serve().spec}")
    assert "drops the swatch silently" in run.out


def test_an_agent_gets_it_by_name_unless_the_run_is_blind(project):
    paints.add(project)
    assert project.pytest("--model=py:agent:ask").means == {"accuracy": 1}
    blind = project.pytest("--model=py:agent:ask", "--blind")
    assert [record["answer"] for record in blind.records] == ["none", "none"]


def test_a_changed_file_is_noticed_by_a_comparison(project):
    paints.add(project)
    first = project.pytest("--model=py:agent:ask")
    project.write("red.swt", "SWATCH green")
    run = project.pytest("--model=py:agent:ask", f"--against={first.folder}")
    assert run.code != 0
    assert "the data has changed" in run.out


@pytest.mark.parametrize(
    ("api", "message"),
    [("responses", "the responses protocol has no form for swatch"), ("hermes", "Hermes takes no colours")],
)
def test_a_protocol_without_a_form_refuses_it_before_any_call(project, serve, api, message):
    paints.add(project)
    server = serve()
    run = project.pytest(f"--model={server.spec}", f"--api={api}")
    assert run.code == 4, run
    assert message in run.out
    assert server.requests == []


def test_one_that_the_body_makes_is_refused_too(project, serve):
    undeclared = paints.TEST.replace('swatch="file", ', "").replace("sample.swatch", "swatch.Swatch(sample['file'])")
    paints.add(project, undeclared)
    server = serve()
    run = project.pytest(f"--model={server.spec}", "--api=responses")
    assert run.code != 0
    assert "the responses protocol has no form for swatch" in run.out
    assert server.requests == []


def test_check_says_what_the_kind_says(project):
    paints.add(project)
    assert "2 colours: 2 swt; red and blue" in project.mmeval("check").out
    project.write("red.swt", "SWATCH loud")
    checked = project.mmeval("check")
    assert checked.code == 1
    assert "paints.csv, line 2: red.swt: there is no colour 'loud'" in checked.out


def test_a_keyword_that_names_no_kind_is_refused():
    with pytest.raises(TypeError, match="unexpected keyword argument 'imgae'"):
        benchmark("typo", imgae="file")
