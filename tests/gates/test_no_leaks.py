"""Made-up secrets are planted in drawn places of real runs, and looked for in every file that the runs leave.

CI draws a few cases. For more: MMEVAL_DRAWS=300 pytest tests/gates/test_no_leaks.py -n auto
"""

import json
import os
import random
import shlex
import string
import uuid

import pytest

from support import quiz
from support.server import failure

FIELDS = ["api_key", "apiKey", "password", "access_token", "client_secret", "speech_key"]
VARIABLES = ["AZURE_SPEECH_KEY", "AWS_SECRET_ACCESS_KEY", "ASR_PASSWORD", "PGPASSWORD", "HF_TOKEN", "STT_CREDENTIALS"]
CONFTEST = """
import json, os, pathlib, pytest

PLANTED = json.loads((pathlib.Path(__file__).parent / "planted.json").read_text())
os.environ.update(PLANTED["conftest"])

def pytest_addoption(parser):
    for flag in ("--db-password", "--service-token", "--vault-secret", "--database-url"):
        parser.addoption(flag)
    parser.addini("store_password", "")
    parser.addini("cache_secret", "")

# With this fixture, no body runs ahead.
@pytest.fixture(autouse=bool(PLANTED["fixture"]) or PLANTED["teardown fails"])
def planted(monkeypatch, record_property):
    for name, value in PLANTED["fixture"].items():
        monkeypatch.setenv(name, value)
    print("setup", PLANTED["said"])
    record_property("note", PLANTED["said"])
    yield PLANTED
    print("teardown", PLANTED["said"])
    if PLANTED["teardown fails"]:
        raise OSError(PLANTED["said"])

if PLANTED["spec"]:
    @pytest.fixture
    def model():
        return PLANTED["spec"]
"""
TEST = """
import json, logging, pathlib, pytest
from pytest_mmeval import SetupError, benchmark

PLANTED = json.loads((pathlib.Path(__file__).parent / "planted.json").read_text())

@pytest.mark.parametrize(PLANTED["parameter"], PLANTED["values"], ids=str if PLANTED["own ids"] else None)
@benchmark("quiz", data="quiz.jsonl", audio="clip", metrics=["accuracy"], settings={{"{setting}": "", "tone": ""}})
async def test_quiz(sample, model, judge, score, {parameter}):
    said = PLANTED["said"]
    reply = await model.ask(sample.audio, sample["question"])
    await judge.ask(question=said, reply=reply.text, expected="yes")
    logging.warning(said)
    score.attach("said.txt", said)
    score.attach("said.json", json.dumps(PLANTED["secrets"]).encode())
    score.expect_equal("accuracy", reply.text, "yes")
    if sample.id == "q3":
        {ending}
"""
ENDINGS = [
    "raise OSError(said)",
    "raise OSError(PLANTED['secrets'])",
    "assert said == 'x'",
    "pytest.skip(said)",
    "pytest.xfail(said)",
    "raise SetupError(said)",
    "pass",
]


class Case:
    """Each method whose name starts with `in_` plants one secret."""

    def __init__(self, seed, origin):
        self.dice = dice = random.Random(seed)
        self.origin, self.secrets, self.short = origin, [], []
        self.args, self.addopts, self.more_addopts, self.ini, self.env = [], [], [], [], {}
        self.model, self.judge, self.setting = f"m@{origin}/v1", f"j@{origin}/v1", dice.choice(FIELDS)
        self.planted = {"conftest": {}, "fixture": {}, "spec": None, "parameter": "beams", "values": [1]}
        self.planted |= {"own ids": dice.random() < 0.3, "teardown fails": dice.random() < 0.3}
        for place in dice.sample([name for name in vars(Case) if name.startswith("in_")], 6):
            getattr(self, place)()
        # The server and the body repeat all that a reply could not hold by chance.
        self.planted |= {"secrets": self.secrets, "said": "it is " + " and ".join(self.secrets)}

    def key(self):
        dice = self.dice
        shapes = [
            "sk-" + "".join(dice.choices(string.ascii_letters + string.digits, k=24)),
            "".join(dice.choices(string.ascii_letters + string.digits, k=40)),
            dice.randbytes(16).hex(),
            str(uuid.UUID(bytes=dice.randbytes(16))),
        ]
        self.secrets.append(dice.choice(shapes))
        return self.secrets[-1]

    def password(self):
        letters = "".join(self.dice.choices("GHJKLMNPQRSTVWXZ", k=5))
        kind = self.dice.choice(["key", "short", "odd"])
        if kind == "key":
            return self.key()
        secret = f"{letters}_7" if kind == "short" else f"{letters[::-1]}-7{letters} \"é\\'&"
        (self.short if kind == "short" else self.secrets).append(secret)
        return secret

    def option(self, flag, value):
        words = self.dice.choice([[f"{flag}={value}"], [flag, value]])
        self.dice.choice([self.args, self.args, self.addopts, self.more_addopts]).extend(words)

    def in_a_parameter(self):
        self.option(self.dice.choice(["--param", "--judge-param"]), f"{self.dice.choice(FIELDS)}={self.password()}")

    def in_a_header(self):
        headers = json.dumps({"Authorization": f"Bearer {self.key()}"})
        self.option(self.dice.choice(["--param", "--judge-param"]), f"extra_headers={headers}")

    def in_the_recogniser(self):
        self.args.append(f"--stt=w@{self.origin}/{self.key()}/v1")
        self.option("--stt-param", f"{self.dice.choice(FIELDS)}={self.password()}")

    def in_a_setting(self):
        self.option("--set", f"{self.dice.choice(['', 'quiz.'])}{self.setting}={self.password()}")

    def in_a_url_in_a_setting(self):
        self.option("--set", f"tone={self.origin}/tones?{self.dice.choice(['key', 'sig', 'token'])}={self.key()}")

    def in_another_plugins_option(self):
        self.option(self.dice.choice(["--db-password", "--service-token", "--vault-secret"]), self.password())

    def in_a_url_in_another_plugins_option(self):
        self.option("--database-url", f"postgres://me:{self.key()}@127.0.0.1:9/main")

    def in_an_override(self):
        pair = f"store_password={self.password()}"
        self.args += self.dice.choice([["-o", pair], [f"-o{pair}"], [f"--override-ini={pair}"]])

    def in_the_ini_file(self):
        self.ini.append(self.dice.choice(["cache_secret = ", "mmeval_param = auth_token="]) + self.password())

    def in_a_variable(self):
        where = self.dice.choice([self.env, self.planted["conftest"], self.planted["fixture"]])
        where[self.dice.choice(VARIABLES)] = self.password()

    def in_a_url_in_a_variable(self):
        where = self.dice.choice([self.env, self.planted["fixture"]])
        where["DATABASE_URL"] = f"postgres://me:{self.key()}@127.0.0.1:9/main"

    def in_the_models_url(self):
        url, way = f"{self.origin}/{self.key()}/v1", self.dice.choice(["option", "fixture", "variable"])
        if way == "option":
            self.model = f"m@{url}"
        elif way == "fixture":
            self.model, self.planted["spec"] = None, f"m@{url}"
        else:
            self.model = "m"
            self.env |= {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": self.key()}

    def in_the_judges_url(self):
        self.judge = f"j@{self.origin}/{self.key()}/v1"

    def in_a_tests_parameter(self):
        name = self.dice.choice(FIELDS)
        if self.dice.random() < 0.5:
            self.planted |= {"parameter": name, "values": [self.password(), self.password()]}
        else:
            self.planted |= {"parameter": "client", "values": [{name: self.password()}]}

    def write(self, project):
        """Returns the files that hold the secrets on purpose."""
        ending = self.dice.choice(ENDINGS)
        quiz.add(project, 4, TEST.format(setting=self.setting, parameter=self.planted["parameter"], ending=ending))
        project.write("conftest.py", CONFTEST)
        ini = ["[pytest]", "junit_logging = all", f"addopts = {shlex.join(self.addopts)}", *self.ini]
        self.env |= {"PYTEST_ADDOPTS": shlex.join(self.more_addopts), "GITHUB_STEP_SUMMARY": "summary.md"}
        self.args += [f"--judge={self.judge}", *([f"--model={self.model}"] if self.model else [])]
        self.args += self.dice.choice([[], [], ["-n", "2"], ["--showlocals"], ["--strict-samples"]])
        return {project.write("planted.json", self.planted), project.write("pytest.ini", "\n".join(ini))}

    def respond(self, request):
        said = self.planted["said"]
        if request.path.endswith("/transcriptions"):
            return {"text": said}
        if request.json["model"] == "j":
            return json.dumps({"reason": said, "correct": True})
        if "q2" in request.text and self.planted["teardown fails"]:
            return failure(400, said)
        return "yes" if "q0" in request.text else said


@pytest.mark.parametrize("seed", range(int(os.environ.get("MMEVAL_DRAWS", 8))))
def test_a_planted_secret_is_in_no_file_that_we_write(project, serve, seed):
    server = serve()
    case = Case(seed, server.origin)
    server.respond = case.respond
    own_files = case.write(project)

    run = project.pytest(*case.args, "--html-report=page.html", "--max-errors=9", env=case.env)
    assert run.code in (0, 1, 2), run
    assert run.records, run
    # These know nothing of the secrets, like a later step of a CI job.
    assert project.mmeval("export", run.folder, "--out=rows.csv").code == 0
    baseline = project.mmeval("baseline", run.folder, "baseline.json")
    assert baseline.code == 0 or not run.run["complete"] or run.result["errors"], baseline
    if run.run["complete"] and case.dice.random() < 0.3:
        shards = [project.pytest(*case.args, f"--shard={index}/2", env=case.env).folder for index in (1, 2)]
        merged = project.mmeval("merge", *shards, "--out=merged")
        assert (project.path / "merged/junit.xml").exists(), merged
        assert project.mmeval("report", "merged", run.folder).code == 0

    files = {path for path in project.path.rglob("*") if path.is_file()} - own_files
    assert {"page.html", "summary.md", "journal.jsonl", "nodeids"} <= {path.name for path in files}
    # The start of a secret gives it away however the rest is escaped.
    starts = [secret[:11] for secret in (*case.secrets, *case.short)]
    leaks = [(str(path), start) for path in files for start in starts if start in f"{path}{path.read_text('latin-1')}"]
    assert leaks == [], case.args
