"""What is taken for a secret by its name or its place, and what is not."""

import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval.redaction import safe_message, without_secrets

KEY = "Zq81LmXw0PvB7tRc55YhNd3k"
TELLING = """api_key apiKey APIKEY x-api-key Authorization extra_headers.Authorization Proxy-Authorization Cookie token
    AZURE_SPEECH_KEY AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID ASR_PASSWORD PGPASSWORD DB_PASS MYSQL_PWD HF_TOKEN
    HF_TOKEN_2 API_KEY_STAGING client_secret Ocp-Apim-Subscription-Key accessToken auth credentials
    GITHUB_PAT passphrase""".split()  # noqa: SIM905
HARMLESS = """max_tokens max_new_tokens tokenizer TOKENIZERS_PARALLELISM PWD OLDPWD SSH_AUTH_SOCK answer_key sort_key
    prompt_cache_key eos_token stop_token_ids token_limit first_token keyword keywords monkey author key_signature
    time_signature API_KEY_FILE PASSWORD_STORE_DIR secretary bypass second_pass auth_type key model_key""".split()  # noqa: SIM905
MODELS = """gpt-4o-mini-transcribe-2025-03-20 Qwen2.5-Omni-7B-Instruct Qwen3-235B-A22B-FP8 whisperLargeV3Turbo2024
    Llama-4-Maverick-17B-128E-Instruct-FP8 gpt4ominitranscribe20250320 Qwen25VL72BInstruct checkpoint-20250320-120000
    parakeet-tdt-0.6b-v2 mms1ball102languages wav2vec2-large-xlsr-53 granite-speech-3.3-8b v1beta""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", TELLING)
@pytest.mark.parametrize("secret", [KEY, "hunter2", "two words; 9"])
def test_a_telling_name_hides_its_value_in_every_form(name, secret):
    forms = [
        lambda value: {"outer": [{name: value}]},
        lambda value: [f"--{name}={value}", "tests"],
        lambda value: [f"--{name}", value, "tests"],
        lambda value: ["-o", f"{name}={value}"],
        lambda value: [f"--param={name}={value}"],
        lambda value: ["--param", "extra=" + json.dumps({name: value}, separators=(",", ":"))],
        lambda value: "m@http://h/v1 " + json.dumps({name: value, "seed": 1}, separators=(",", ":")) + " through x",
    ]
    assert [without_secrets(form(secret)) for form in forms] == [form("[key]") for form in forms]


@pytest.mark.parametrize("name", HARMLESS)
@pytest.mark.parametrize("value", ["labels-2024.v2", 4096, "F# minor"])
def test_other_names_keep_their_values(name, value):
    kept = [{name: value}, f"--{name}={value}", f"{name}={value}", f"m {json.dumps({name: value})}"]
    assert without_secrets(kept) == kept


@pytest.mark.parametrize(
    "fields",
    [
        {"use_auth_token": True, "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "api_key": None, "password": ""},
        {"title_key": "headline", "token": "<|endoftext|>", "GOOGLE_APPLICATION_CREDENTIALS": "/etc/me/robot.json"},
        {"data": "hf:me/set@0123456789abcdef0123456789abcdef01234567", "system": "The key: answer in one word."},
    ],
)
def test_switches_paths_and_prose_are_kept(fields):
    assert without_secrets(fields) == fields


@pytest.mark.parametrize(
    "text",
    [
        "m@http://h:8000/{}/v1",
        "https://h/v1/{}",
        "postgres://me:{}@db:5432/main",
        "redis://:{}@db",
        "https://{}@h/repo.git",
        "https://{}:@h/",
        "https://h/a.csv?sv=2024&sig={}&x=1",
        "https://h/v1?key={}",
        "https://h/#access_token={}",
        "It failed (see https://h/{}).",
        "Server=db;Password={};Timeout=5",
        "X-Trace: on\nX-Api-Key: {}",
        "{{'Authorization': '{}'}}",
    ],
)
def test_a_key_in_a_url_or_a_text_is_hidden(text):
    assert without_secrets(text.format(KEY)) == text.format("[key]")


@pytest.mark.parametrize("password", ["x", "p@ss", "pa/ss", "p%40ss", "it's"])
def test_any_password_in_a_login_is_hidden(password):
    assert without_secrets(f"postgres://me:{password}@db/main") == "postgres://me:[key]@db/main"


@pytest.mark.parametrize(
    "path", [*MODELS, f"deployments/{KEY}", "endpoints/123e4567-e89b-12d3-a456-426614174000", "auth/v1", "a/b@c"]
)
def test_what_names_a_model_in_a_url_is_kept(path):
    spec = f"m@http://localhost:8000/{path}/v1"
    assert without_secrets(spec) == spec


@pytest.mark.parametrize(
    "alphabet", ["0123456789abcdef", string.ascii_lowercase + string.digits, string.ascii_letters + string.digits]
)
def test_nearly_every_random_key_in_a_path_is_found(alphabet):
    dice = random.Random(0)
    keys = ["".join(dice.choices(alphabet, k=32)) for _ in range(2000)]
    assert sum(key in without_secrets(f"http://h/{key}/v1") for key in keys) <= 10


@pytest.mark.parametrize("value", ["en", "translate", "en-US", "eng_Latn", "__en__", "[CLS]", "<|en|>", "50259"])
@pytest.mark.parametrize("name", ["language_token", "task_token", "taskToken", "EOS_TOKEN"])
def test_a_token_of_a_vocabulary_is_kept(name, value):
    kept = [{name: value}, f"--param={name}={value}"]
    assert without_secrets(kept) == kept


@pytest.mark.parametrize("name", ["token", "access_token", "SLACK_TOKEN"])
def test_even_a_word_is_hidden_under_a_token_that_opens_something(name):
    assert without_secrets({name: "translate"}) == {name: "[key]"}


@pytest.mark.parametrize("name", ["image_token", "primary_key", "audio_pass", "speechkey", "task_token", "HOTKEY"])
def test_a_generated_key_is_hidden_under_a_name_that_seems_harmless(name):
    assert without_secrets({name: KEY}) == {name: "[key]"}


@pytest.mark.parametrize("name", ["AUDIO_KEY", "PRIMARY_KEY", "IMAGE_TOKEN", "SPEECHKEY", "SPEECHTOKEN", "slack_token"])
@pytest.mark.parametrize("secret", [KEY, "hunter2"])
def test_a_variable_that_ends_in_key_or_token_is_likely_a_secret(name, secret):
    assert without_secrets({name: secret}) == {name: "[key]"}


def test_answer_keys_and_words_that_end_in_key_are_kept():
    kept = [
        {"MONKEY": "George 2", "HOTKEY": "Ctrl+F5", "PRIMARY_KEY": "id", "image_token": "<|reserved_200012|>"},
        {"answer_key": "ABDCCBADBBCADDACBCAD", "ANSWER_KEY": "A,C,B", "gold_key": "1A2C3B4D5A6B7C8D9A"},
        {"answer_key": f"answers/{KEY}.json", "choices": ["cookie", "biscuit"], "columns": ["token", "label"]},
    ]
    assert without_secrets(kept) == kept


@pytest.mark.parametrize("secret", [KEY, "hunter2"])
@pytest.mark.parametrize(
    "text",
    [
        '[["x-api-key","%s"]]',
        '[["accept","a/b"],["authorization","%s"]]',
        '[["cookie","id=%s"]]',
        '[{"name":"x-vault-token","value":"%s"}]',
        "{x-api-key:%s}",
        "{a:1,b:{Authorization: Bearer %s,c:2}}",
        "[[x-api-key,%s]]",
    ],
)
def test_headers_are_hidden_as_pairs_and_without_their_quotes(text, secret):
    (hidden,) = without_secrets([f"--param=extra_headers={text % secret}"])
    assert hidden == "--param=extra_headers=" + text.replace("id=", "").replace("Bearer ", "") % "[key]"


@pytest.mark.parametrize(
    "text",
    [
        "401 for Bearer %s, try again",
        "E   RuntimeError: headers={'x-api-key': '%s', 'accept': 'a/b'}",
        "Headers([(b'x-api-key', b'%s')])",
        "connect(host=db, password=%s) failed",
        "api_key = '%s'",
        "It ran with --param=speech_key=%s.",
        """body='{"client_secret": "%s"}'""",
        r'said "{\"token\": \"%s\"}"',
        "GET /\nX-Api-Key: %s\n",
    ],
)
@pytest.mark.parametrize("secret", ["Jm40TqVn2Ks8WdLp61XcRb9z", "never-met-42"])
def test_a_message_loses_a_secret_that_was_never_met(text, secret):
    assert safe_message(text % secret) == text % "[key]"
    assert safe_message(text % "[key]") == text % "[key]"


def test_a_message_loses_an_issued_key_and_a_password_that_is_a_word():
    said = "sk-proj-Hn73QwRt5Yp0LkMz28VbXc4d is wrong, and so is password=swordfish"
    assert safe_message(said) == "[key] is wrong, and so is password=[key]"


@pytest.mark.parametrize(
    "text",
    [
        "expected 'key=C major', got 'key=A minor'",
        "expected {'token': 'Paris', 'cookie': 'ginger nut', 'secret_word': 'apple', 'song_key': 'Bb Major'}",
        "expected 'Bearer Certificate', got 'sk-learn-pipeline'",
        "InvalidAccessToken: expired",
        'Client(api_key=api_key, password=os.environ["P"], auth_token=self.token, client_secret=read())',
        "    login(password=given)\n    api_key=mine,",
        "Set OPENAI_API_KEY=... or HF_TOKEN=$MY_TOKEN",
        r"`--param=api_key=[key]`, api_key=\[key\], {'Authorization': 'Bearer [key]'}",
    ],
)
def test_misses_and_source_lines_are_kept_in_a_message(text):
    assert safe_message(text) == text


PIECES = st.sampled_from(
    [*TELLING[:6], KEY, "[key]", "http://", "h", "--", "-o", "Bearer ", "sk-", "addopts", *"=:@/?&;{}\"', \n"]
)
TEXTS = st.lists(PIECES, max_size=12).map("".join)
VALUES = st.recursive(TEXTS | st.integers() | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner))


@given(VALUES)
def test_hiding_twice_is_hiding_once(value):
    once = without_secrets(value)
    assert without_secrets(once) == once


@given(st.lists(st.text(string.ascii_letters + string.digits + ' "\\/é', min_size=9), min_size=2, max_size=2))
def test_a_rotated_key_gives_the_same_label(keys):
    labels = [f"m@http://h/v1 {json.dumps({'extra_headers': {'Authorization': f'Bearer {key}'}})}" for key in keys]
    assert {*without_secrets(labels)} == {'m@http://h/v1 {"extra_headers":{"Authorization":"[key]"}}'}
