"""Hiding through real runs: what it must reach, and what it must leave. See also gates/test_no_leaks.py."""

import pytest

from support import quiz

KEY, OTHER_KEY = "Zq81LmXw0PvB7tRc55YhNd3k", "Hv62KdTn9QxC4wFj08MbRs7p"


def test_ordinary_replies_are_stored_as_they_came(project, serve):
    quiz.add(project, 1)
    reply = "the postgres password is in the headline: false, 1234, timestamp, cat"
    env = {"DB_PASSWORD": "postgres", "X_SECRET": "cat", "PIN_PASSWORD": "1234", "SORT_KEY": "timestamp"}
    env |= {"TITLE_KEY": "headline", "TOKENIZERS_PARALLELISM": "false"}
    (record,) = project.pytest(f"--model={serve(lambda request: reply).spec}", env=env).records
    assert record["answer"] == reply
    assert reply in record["message"]


def test_a_short_secret_is_hidden_in_messages(project):
    said = "login hunter2 refused; db_password='cat', though a cat may look"
    quiz.add(project, 1, quiz.TEST + f"    raise OSError({said!r})\n")
    run = project.pytest("--model=oracle", env={"ASR_PASSWORD": "hunter2", "DB_PASSWORD": "cat"})
    assert run.records[0]["message"] == "OSError: login [key] refused; db_password='[key]', though a cat may look"


def test_models_that_differ_only_in_a_key_stay_apart_and_keep_their_names_when_it_is_rotated(project, serve, workers):
    server = serve(lambda request: "yes" if KEY in request.path else "no")
    quiz.add(project, 2)
    for keys, means in (((KEY, OTHER_KEY), [1, 0]), ((OTHER_KEY[::-1], KEY), [0, 1])):
        specs = [f"m@{server.origin}/{key}/v1" for key in keys]
        fixture = f"import pytest\n@pytest.fixture(params={specs})\ndef model(request): return request.param\n"
        project.write("conftest.py", fixture)
        run = project.pytest(*workers)
        name = f"model=m@{server.origin}/[key]/v1"
        found = {each["mode"]: each["metrics"]["accuracy"]["mean"] for each in run.run["results"]}
        assert found == dict(zip([name, f"{name}#2"], means, strict=True))
        assert len(run.cases) == 4


@pytest.mark.parametrize(
    "test",
    [
        "def test_it(record_property): record_property('api_key', 'abc'); print(KEY); assert not KEY",
        "import pytest\n@pytest.mark.xfail(reason=KEY)\ndef test_it(): assert not KEY",
        "raise OSError(KEY)",
    ],
    ids=["failure", "xfail", "collection"],
)
def test_an_ordinary_test_brings_no_secret_into_junit(project, test):
    quiz.add(project, 1)
    project.write("test_unit.py", f"import os\nKEY = os.environ['AZURE_SPEECH_KEY']\n{test}\n")
    run = project.pytest("--model=oracle", "-o", "junit_logging=all", env={"AZURE_SPEECH_KEY": KEY})
    written = run.junit_path.read_text()
    assert "[key]" in written
    assert KEY[:8] not in written
    assert '"abc"' not in written


def test_the_command_to_resume_and_the_mmeval_command_show_no_secret(project):
    quiz.add(project, 1)
    stopped = project.pytest("--model=m@http://127.0.0.1:9/v1", "--retries=0", "--param", "api_key=abc")
    assert "--param 'api_key=[key]' --resume" in stopped.out
    refused = project.mmeval("runs", f"--api-key={KEY}")
    assert "--api-key=[key]" in refused.out


def test_a_key_in_a_parameters_field_or_in_the_datas_url_is_not_shown(project):
    mark = "@pytest.mark.parametrize('client', [types.SimpleNamespace(api_key=open('key.txt').read())])"
    test = quiz.TEST.replace("@benchmark", f"import pytest, types\n{mark}\n@benchmark")
    quiz.add(project, 1, test.replace("score):", "score, client):") + "    raise OSError(client)\n")
    project.write("key.txt", KEY)
    assert project.pytest("--model=oracle").records[0]["message"] == "OSError: namespace(api_key='[key]')"
    refused = project.pytest("--model=oracle", f"--data=http://127.0.0.1:9/quiz.csv?sig={OTHER_KEY}")
    assert refused.code == 4
    assert OTHER_KEY not in refused.out
