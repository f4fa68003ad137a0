"""`hf:`, as far as it goes without torch. tests/live/test_live_checkpoints.py has the rest."""

import asyncio
import importlib.util
import json
import os
import re
import shutil
import time
from hashlib import sha1

import jinja2
import pytest

from pytest_mmeval import Audio, Image, SampleError, SetupError
from pytest_mmeval.models.backends.checkpoint.batches import Batches
from pytest_mmeval.models.backends.checkpoint.config import Family, abilities_in
from pytest_mmeval.models.backends.checkpoint.location import locate
from pytest_mmeval.models.backends.checkpoint.runner import Output, Prepared, Request, Runner
from pytest_mmeval.models.backends.checkpoint.settings import read_settings
from pytest_mmeval.models.backends.checkpoint.template import Template
from pytest_mmeval.models.backends.checkpoint.worker import Worker
from pytest_mmeval.models.backends.kinds import parse_spec
from pytest_mmeval.models.calls.traffic import Traffic
from pytest_mmeval.models.messages import Message, Question, first_messages
from support.asking import Asking
from support.media import picture, wav
from support.server import Response

WHISPER = {"model_type": "whisper", "architectures": ["WhisperForConditionalGeneration"], "is_encoder_decoder": True}
LLAMA = {"model_type": "llama", "architectures": ["LlamaForCausalLM"]}
CLIP, PHOTO = Audio(wav()), Image(picture())
# Takes the place of torch: a "checkpoint" says what its weights file holds. All else is the real thing.
WITHOUT_TORCH = """
    import time, types
    from pytest_mmeval.models.backends.checkpoint import backend, opening
    from pytest_mmeval.models.backends.checkpoint.runner import Output, Prepared, Runner

    class Reciter(Runner):
        def __init__(self, loaded):
            self.words = loaded.words

        def prepare(self, request):
            return Prepared(request, None, "all")

        def run(self, batch):
            return [Output(self.words, False, {}) for _ in batch]

    def load(name, location, *_):
        time.sleep(0.3)
        model = types.SimpleNamespace(device="cpu", dtype="float32")
        return types.SimpleNamespace(words=location.file("model.safetensors").read_text(), model=model)

    opening.load, opening.call_between_layers, backend.check_installed = load, lambda *_: None, lambda: None
    opening._RUNNERS = dict.fromkeys(opening._RUNNERS, Reciter)
"""
TALK = """
    from pytest_mmeval import benchmark

    @benchmark("talk", data=[{"id": str(number)} for number in range(4)])
    async def test_talk(sample, model, judge, score):
        reply = await model.ask(sample.id)
        score.expect("accuracy", bool(await judge.ask("Does it agree?", reply=reply, expected="yes")))
"""


def save(folder, config=LLAMA, weights="yes"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "model.safetensors").write_text(weights)
    return folder


@pytest.fixture
def talk(project):
    project.write("conftest.py", WITHOUT_TORCH)
    project.write("test_talk.py", TALK)
    return save(project.path / "trained")


def test_a_folder_is_known_by_its_contents_and_not_by_its_place_or_its_training_state(tmp_path):
    folder = save(tmp_path / "a")
    before = locate("a", tmp_path)
    for name in ("optimizer.pt", "rng_state_0.pth", "trainer_state.json", "README.md", "events.out.tfevents.1"):
        (folder / name).write_text("anything")
    shutil.copytree(folder, tmp_path / "copy")
    assert locate("./copy/", tmp_path).revision == before.revision
    assert not before.has_changed()

    weights = folder / "model.safetensors"
    status = weights.stat()
    time.sleep(0.02)
    weights.write_text("nay")
    os.utime(weights, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert before.has_changed()
    retrained = locate("a", tmp_path).revision
    (folder / "chat_template.jinja").write_text("another")
    assert len({before.revision, retrained, locate("a", tmp_path).revision}) == 3


def test_an_adapter_changes_with_its_base(tmp_path):
    save(tmp_path / "base")
    (tmp_path / "lora").mkdir()
    (tmp_path / "lora/adapter_config.json").write_text('{"base_model_name_or_path": "./base"}')
    before = locate("lora", tmp_path)
    assert locate("lora", tmp_path, revision=before.revision) == before
    save(tmp_path / "base", weights="no")
    assert locate("lora", tmp_path).revision != before.revision
    shutil.rmtree(tmp_path / "base")
    with pytest.raises(SetupError, match=r"an adapter for \./base, .* there is no folder"):
        locate("lora", tmp_path)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("./typo", "there is no folder"),
        ("./out", "Name one of those in it: checkpoint-500"),
        ("out/checkpoint-500/model.safetensors", "is a file. Name the folder"),
    ],
)
def test_a_wrong_path_is_named(tmp_path, target, message):
    save(tmp_path / "out/checkpoint-500")
    with pytest.raises(SetupError, match=message):
        locate(target, tmp_path)


@pytest.mark.parametrize(
    ("config", "family", "media"),
    [
        (WHISPER, Family.WHISPER, {"audio"}),
        ({"model_type": "hubert", "architectures": ["HubertForCTC"]}, Family.CTC, {"audio"}),
        ({"model_type": "moonshine", "is_encoder_decoder": True}, Family.SPEECH_TO_TEXT, {"audio"}),
        (LLAMA, Family.CHAT, set()),
        ({"model_type": "idefics3", "vision_config": {}}, Family.CHAT, {"image"}),
        (
            {"model_type": "gemma4", "vision_config": {}, "audio_config": None, "audio_token_id": 3},
            Family.CHAT,
            {"image"},
        ),
        (
            {"model_type": "omni", "thinker_config": {"vision_config": {}, "audio_config": {}}},
            Family.CHAT,
            {"audio", "image"},
        ),
    ],
)
def test_the_config_says_what_it_is(config, family, media):
    abilities = abilities_in(config)
    assert (abilities.family, abilities.media) == (family, media)


@pytest.mark.parametrize(
    "config",
    [WHISPER | {"architectures": ["WhisperForAudioClassification"]}, {"model_type": "t5", "is_encoder_decoder": True}],
)
def test_other_kinds_are_pointed_to_a_function(config):
    with pytest.raises(SetupError, match="py:MODULE:NAME"):
        abilities_in(config)


@pytest.mark.parametrize(
    ("params", "generate", "is_batched"),
    [
        ({"max_tokens": 9, "batch_size": 2, "seed": 1}, {"do_sample": False}, True),
        ({"temperature": 0, "top_p": 0.9}, {"do_sample": False}, True),
        ({"num_beams": 3}, {"do_sample": False, "num_beams": 3}, True),
        ({"temperature": 1}, {"do_sample": True, "temperature": 1.0}, False),
        ({"top_k": 5}, {"do_sample": True, "top_k": 5}, False),
        ({"repetition_penalty": 1.1}, {"do_sample": False, "repetition_penalty": 1.1}, False),
    ],
)
def test_decoding_is_greedy_unless_a_parameter_says_otherwise(params, generate, is_batched):
    settings = read_settings(params, "model")
    assert (settings.generate, settings.allows_batches) == (generate, is_batched)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"trust_remote_code": "False"}, "--stt-param=trust_remote_code=False: expected true or false"),
        ({"batch_size": 0}, "at least 1"),
        ({"temperature": -1}, "at least 0"),
        ({"temperature": 0.7, "do_sample": False}, "disagree"),
        ({"max_tokens": 5, "max_new_tokens": 6}, "two limits"),
        ({"max_length": 5}, "Use max_tokens"),
        ({"dtype": "half"}, "one of auto"),
    ],
)
def test_a_bad_parameter_is_named(params, message):
    with pytest.raises(SetupError, match=message):
        read_settings(params, "stt")


def turns_under(text, *messages):
    def refuse(why):
        raise ValueError(why)

    notes, template = [], jinja2.Template(text)
    chat = Template(
        "m", lambda turns: template.render(messages=turns, refuse=refuse), takes_parts=True, note=notes.append
    )
    return [[part[part["type"]] for part in turn["content"]] for turn in chat.turns(messages, lambda m: m.kind)], notes


def template(messages="messages", picture="<image>"):
    part = "{{ part.text }}{% if part.type == 'image' %}" + picture + "{% endif %}"
    return "{% for message in " + messages + " %}{% for part in message.content %}" + part + "{% endfor %}{% endfor %}"


@pytest.mark.parametrize(
    ("text", "parts", "message"),
    [
        (template(), [CLIP, "Well?"], "leaves out a clip"),
        (template(picture=" "), [PHOTO, "Well?"], "leaves out a picture"),
        (template(picture="{% if loop.first %}<image>{% endif %}"), [PHOTO, PHOTO], "leaves out a picture"),
        (template("messages[-1:]"), ["Well?"], "leaves out text of the user"),
        ("{% for message in messages %}{{ message.content }}{% endfor %}", [PHOTO], "takes only plain text"),
    ],
)
def test_a_template_may_leave_out_nothing(text, parts, message):
    with pytest.raises(SetupError, match=message):
        turns_under(text, Message("user", ["Hi"]), Message("assistant", ["Hello"]), Message("user", parts))


def test_a_template_without_a_system_role_gets_that_text_from_the_user():
    messages = first_messages(["One", "Two", PHOTO], system="Be brief")
    assert turns_under(template(), *messages) == ([["Be brief"], ["One\n\nTwo", "image"]], [])
    raising = "{% if messages[0].role == 'system' %}{{ refuse('no system role') }}{% endif %}" + template()
    for text in (raising, template("messages if message.role != 'system'")):
        turns, (note,) = turns_under(text, *messages)
        assert turns == [["Be brief\n\nOne\n\nTwo", "image"]]
        assert "has no system role" in note


class Shouter(Runner):
    """A question's first letter is its group. It has memory for `room` requests, and takes `pace` seconds for each."""

    def __init__(self, room=100, pace=0.002):
        self.room, self.pace, self.sizes, self.freed = room, pace, [], 0

    def prepare(self, request):
        text = request.question.latest.text
        return Prepared(request, text, text[0])

    def run(self, batch):
        if len(batch) > self.room:
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        for each in batch:
            time.sleep(self.pace)
            self.worker.raise_if_over()
            if "bad" in each.content:
                raise ValueError("a bad one")
        self.sizes.append(len(batch))
        return [Output(each.content.upper(), False, {}) for each in batch]

    def free_memory(self):
        self.freed += 1

    def __call__(self, texts, timeout=30, **params):
        async def ask_all():
            async with Worker.started() as self.worker:
                self.notes, settings = [], read_settings(params, "model")
                batches = Batches("m", self, self.worker, Traffic(8, timeout, 0, 0, print), self.notes.append)
                requests = [Request(Question(first_messages([text])), settings, 0) for text in texts]
                return await asyncio.gather(*map(batches.answer, requests), return_exceptions=True)

        self.answers = asyncio.run(ask_all())
        return [each if isinstance(each, Exception) else each.output.text for each in self.answers]


TEXTS = [f"a{number}" for number in range(12)]
SHOUTED = [text.upper() for text in TEXTS]


@pytest.mark.parametrize(
    ("params", "sizes"), [({}, [8, 4]), ({"batch_size": 5}, [5, 5, 2]), ({"temperature": 1}, [1] * 12)]
)
def test_batches_fill_and_each_counts_once(params, sizes):
    shouter = Shouter()
    assert shouter(TEXTS, **params) == SHOUTED
    assert shouter.sizes == sizes
    first = [answer.times for answer in shouter.answers[: sizes[0]]]
    assert sum(times.own_seconds for times in first) == pytest.approx(first[0].seconds)


def test_only_requests_of_one_group_share_a_batch():
    shouter = Shouter()
    assert shouter(["a1", "b1", "a2", "b2", "a3"]) == ["A1", "B1", "A2", "B2", "A3"]
    assert shouter.sizes == [3, 2]


def test_running_out_of_memory_halves_the_batches_for_good():
    shouter = Shouter(room=3)
    assert shouter(TEXTS) == SHOUTED
    assert (shouter.sizes, shouter.freed) == ([2] * 6, 2)
    assert "ran out of memory on a batch of 8" in shouter.notes[0]
    (error,) = Shouter(room=0)(["a"])
    assert isinstance(error, SampleError)
    assert "ran out of memory" in str(error)


def test_a_bad_request_costs_only_itself_and_ten_alike_stop_the_run():
    shouter = Shouter()
    error, *others = shouter(["a bad", *TEXTS])
    assert isinstance(error, SampleError)
    assert others == SHOUTED
    assert shouter.sizes[-1] == 5
    assert [type(each) for each in Shouter()(["a bad"] * 10)] == [SampleError] * 9 + [SetupError]


def test_a_batch_that_runs_out_of_time_is_halved_before_any_sample_is_an_error():
    shouter = Shouter(pace=0.01)
    assert all("no reply in 0.001 s" in str(error) for error in shouter(TEXTS[:2], timeout=0.001))
    assert "ran out of time on a batch of 2" in shouter.notes[0]


@pytest.mark.parametrize(
    ("config", "params", "call", "message"),
    [
        (LLAMA, {}, lambda model: model.ask(PHOTO, "What?"), "cannot see.*--blind"),
        (LLAMA, {}, lambda model: model.ask("What?", examples=[(CLIP, "A")]), "cannot hear.*--stt="),
        (LLAMA, {}, lambda model: model.ask("What?", tools=[save]), "cannot call tools"),
        (LLAMA, {}, lambda model: model.speak("Hello"), "cannot serve model.speak"),
        (LLAMA, {"task": "translate"}, lambda model: model.ask("Hi"), "no use for --param=task"),
        (WHISPER, {}, lambda model: model.ask(CLIP, "Translate this into English."), "task=translate"),
        (WHISPER, {"task": "translate"}, lambda model: model.ask(CLIP, "Put it into German."), "only into English"),
    ],
)
def test_what_it_cannot_do_stops_the_run_before_it_loads(tmp_path, config, params, call, message):
    with pytest.raises(SetupError, match=message):
        Asking(f"hf:{save(tmp_path, config)}", params=params)(call)


@pytest.mark.parametrize("text", ["./trained", "trained", "/models/a", "~/a", "Qwen/Qwen3-VL-2B-Instruct"])
def test_a_bare_path_gets_the_line_to_type_unless_a_server_may_know_it(tmp_path, monkeypatch, text):
    monkeypatch.chdir(save(tmp_path / "trained").parent)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(SetupError, match=re.escape(f"--model=hf:{text}")):
        parse_spec(text, "model")
    assert parse_spec(f"{text}@http://127.0.0.1:9/v1", "model").target == text
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    assert parse_spec(text, "model").target == text


def test_a_hub_name_that_looks_like_openais_gets_the_line_too(project):
    assert "write --model=hf:openai/whisper-tiny" in project.pytest("--suite=asr", "--model=openai/whisper-tiny").out


@pytest.mark.skipif(bool(importlib.util.find_spec("transformers")), reason="the extra is installed")
def test_a_missing_extra_gets_the_line_to_type(project):
    save(project.path / "trained", WHISPER)
    run = project.pytest("--suite=asr", "--model=hf:./trained")
    assert run.code == 4
    assert "pip install 'pytest-mmeval[hf]'" in run.out


def test_media_that_it_cannot_take_is_a_usage_error_unless_it_is_withheld_or_transcribed(project, talk):
    args = ["--suite=mmau", "--limit=2", "--model=hf:trained"]
    refused = project.pytest(*args)
    assert refused.code == 4
    assert "cannot hear" in refused.out
    assert project.pytest(*args, "--blind").code == 0
    save(project.path / "ears", WHISPER)
    assert project.pytest(*args, "--stt=hf:ears").run["usage"]["stt"]["calls"] == 2


def test_it_loads_once_for_two_roles_outside_the_clock_and_is_judged_offline_by_default(project, talk):
    run = project.pytest("--model=hf:trained", "--request-timeout=0.25", "--stream")
    assert (run.means, run.run["judge"], run.run["model_kind"]) == ({"accuracy": 1}, "rules", "checkpoint"), run
    assert "--stream has no effect" in run.out
    save(talk, weights='{"reason": "It does.", "correct": true}')
    run = project.pytest("--model=hf:trained", "--judge=hf:./trained/")
    assert run.means == {"accuracy": 1}
    assert run.out.count("Loaded hf:") == 1


def test_a_retrained_folder_is_not_resumed_reused_or_merged(project, talk):
    first = project.pytest("--model=hf:trained", "--shard=1/2")
    assert first.run["revisions"] == {"hf:trained": locate("trained", project.path).revision}
    replay = project.pytest("--model=hf:trained", "--shard=1/2", "--reuse=run1", "--param=batch_size=1")
    assert replay.means == {"accuracy": 1}
    assert "Loading" not in replay.out

    save(talk, weights="nay")
    resumed = project.pytest("--model=hf:trained", "--shard=1/2", "--resume", "--out=run1")
    assert resumed.code == 4
    assert "the revision of hf:trained was" in resumed.out
    assert project.pytest("--model=hf:trained", "--shard=1/2", "--reuse=run1").means == {"accuracy": 0}
    project.pytest("--model=hf:trained", "--shard=2/2", "--out=second")
    assert "the revision of hf:trained" in project.mmeval("merge", "run1", "second", "--out=whole").out


def test_shards_are_not_merged_if_the_folder_that_a_fixture_names_was_retrained(project, talk):
    fixture = "\n    import pytest\n    @pytest.fixture\n    def model(): return 'hf:trained'\n"
    project.write("conftest.py", WITHOUT_TORCH + fixture)
    for number in (1, 2):
        project.pytest(f"--shard={number}/2", f"--out=s{number}", "--judge=rules")
    assert project.mmeval("merge", "s1", "s2", "--out=whole").code == 0
    save(talk, weights="nay")
    project.pytest("--shard=2/2", "--out=retrained", "--judge=rules")
    assert "the revision of hf:trained" in project.mmeval("merge", "s1", "retrained", "--out=mixed").out


def test_a_bare_path_as_a_rival_is_named_by_its_own_option(project, talk):
    assert "--versus=./trained" in project.pytest("--model=hf:trained", "--versus=./trained").out


def test_a_name_on_the_hub_is_pinned_and_replayed_offline_as_it_was(project, talk, serve):
    weights, main = {"a" * 40: b"yes", "b" * 40: b"nay"}, ["a" * 40]

    def respond(request):
        found = re.fullmatch(r"/me/trained/resolve/(\w+)/(config\.json|model\.safetensors)", request.path)
        if not found:
            return Response({"error": "not found"}, 404, {"X-Error-Code": "RepoNotFound"})
        commit = main[0] if found[1] == "main" else found[1]
        content = json.dumps(LLAMA).encode() if found[2] == "config.json" else weights[commit]
        return Response(content, 200, {"ETag": f'"{sha1(content).hexdigest()}"', "X-Repo-Commit": commit})

    hub = serve(respond)
    project.env["HF_ENDPOINT"] = hub.origin
    first = project.pytest("--model=hf:me/trained")
    assert first.code == 0, first
    assert first.run["revisions"] == {"hf:me/trained": "a" * 40}
    main[0] = "b" * 40
    hub.requests.clear()
    assert project.pytest("--model=hf:me/trained", "--reuse=run1", "--offline").means == {"accuracy": 1}
    assert not hub.requests
    assert project.pytest("--model=hf:me/trained", "--reuse=run1").means == {"accuracy": 0}
    assert project.pytest(f"--model=hf:me/trained@{'a' * 40}").means == {"accuracy": 1}
    assert "neither a folder here nor a model on the Hub" in project.pytest("--model=hf:me/typo").out


def test_a_rival_has_its_own_weights_and_revision(project, talk):
    save(project.path / "older", weights="nay")
    run = project.pytest("--model=hf:trained", "--versus=hf:older")
    assert [result["metrics"]["accuracy"]["mean"] for result in run.run["results"]] == [1, 0], run
    assert len({run.run["revisions"][spec] for spec in ("hf:trained", "hf:older")}) == 2


def test_workers_load_copies_only_on_request(project, talk):
    refused = project.pytest("--model=hf:trained", "-n", "2")
    assert refused.code == 4
    assert "Pass -n 0" in refused.out
    assert "Loading" not in refused.out
    run = project.pytest("--model=hf:trained", "-n", "2", "--param=copies=true")
    assert run.means == {"accuracy": 1}
    assert "Loaded hf:trained" in run.out
