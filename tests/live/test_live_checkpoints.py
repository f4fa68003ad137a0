"""`hf:` with real weights. It needs the extra `hf`, and downloads four small models."""

import asyncio
import io
import json
import os

import numpy
import PIL.Image
import pytest
import soxr

from pytest_mmeval import Audio, Image, SampleError, SetupError
from support import checkpoints
from support.asking import Asking
from support.checkpoints import SMOLLM, SMOLVLM, WAV2VEC2, WHISPER, downloaded, edited
from support.media import picture, tone
from support.project import CHECKOUT

pytestmark = pytest.mark.live

ROWS = [json.loads(line) for line in (CHECKOUT / "fixtures/asr/clips.jsonl").read_text().splitlines()]
CLIPS = [Audio(CHECKOUT / "fixtures/asr" / row["audio"]) for row in ROWS]
QUESTIONS = [
    "Hi",
    "What is the capital of France? Answer in one word.",
    "Write a long story about a lighthouse, its keeper, her three cats and the storm that came one night in May.",
    "Is ice cold? Say yes or no.",
]
UNSPLIT = {"processor_kwargs": {"do_image_splitting": False}}


def asked(checkpoint, *calls, system=None, **params):
    """The reply to each call, or what it raised. They are all made at once, so up to four share a batch."""
    asking = Asking(f"hf:{checkpoint}", params=params, timeout=600)
    asking.factory.system = system
    replies = asking(lambda model: asyncio.gather(*(call(model) for call in calls), return_exceptions=True))
    asked.notes = "\n".join(asking.notes)
    return replies


def ask(*parts, **options):
    return lambda model: model.ask(*parts, **options)


def transcribe(clip, language="en", **options):
    return lambda model: model.transcribe(clip, language=language, **options)


def said(replies):
    return [(reply.finish, reply.text or reply.partial) for reply in replies]


def batch_size(reply):
    return round(reply.seconds / reply.own_seconds)


def same_alone_and_together(checkpoint, *calls, **params):
    together, alone = asked(checkpoint, *calls, **params), asked(checkpoint, *calls, **params, batch_size=1)
    assert said(together) == said(alone)
    assert {batch_size(reply) for reply in alone} == {1}
    return together


def long_clip(seconds):
    """The sample's sentences over and over, and then its first."""
    pause, pieces = numpy.zeros(8000, "float32"), []
    while sum(map(len, pieces)) < seconds * 16_000:
        pieces += [CLIPS[1 + len(pieces) // 2 % 17].samples(), pause]
    return Audio.from_samples(numpy.concatenate([*pieces, CLIPS[0].samples()]), 16_000), len(pieces) // 2


def refusal(checkpoint, *calls, **params):
    (error,) = asked(checkpoint, *(calls or [ask("Hi")]), **params)
    assert isinstance(error, SetupError), error
    return str(error)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return checkpoints.tiny_llama(tmp_path_factory.mktemp("llama"), max_position_embeddings=100)


@pytest.fixture(scope="module")
def listener(tmp_path_factory):
    return checkpoints.tiny_listener(tmp_path_factory.mktemp("listener"))


def test_whisper_by_its_name_is_scored_pinned_and_replayed_without_loading(project):
    # The models come from wherever this machine gets them.
    hub = dict.fromkeys(("HF_HOME", "HF_ENDPOINT")) | {k: v for k, v in os.environ.items() if k.startswith("HF_")}
    run = project.pytest("--suite=asr", f"--model=hf:{WHISPER}", env=hub)
    assert run.means["wer"] < 0.15, run
    assert run.out.count(f"Loaded hf:{WHISPER}") == 1
    assert run.run["revisions"] == {f"hf:{WHISPER}": downloaded(WHISPER).name}
    lines = [json.loads(line) for line in (run.folder / "journal.jsonl").read_text().splitlines()]
    batches = sum({line["seconds"] for line in lines})
    assert run.means["rtfx"] == pytest.approx(sum(clip.seconds for clip in CLIPS) / batches, rel=0.01)

    replay = project.pytest("--suite=asr", f"--model=hf:{WHISPER}", "--offline", "--reuse=run1", env=hub)
    assert replay.means == run.means
    assert "Loading" not in replay.out


def test_whisper_gives_each_clip_its_own_language_whatever_shares_its_batch():
    calls = [transcribe(CLIPS[0]), transcribe(CLIPS[0], "German"), transcribe(CLIPS[1], "en-US"), transcribe(CLIPS[2])]
    replies = same_alone_and_together(WHISPER, *calls, transcribe(CLIPS[2], None), max_tokens=30)
    assert batch_size(replies[0]) == 4
    assert "wait until the morning" in replies[0].text
    assert replies[1].raw != replies[0].raw
    assert replies[4].text == replies[3].text


def test_whisper_is_cut_off_clip_by_clip_and_keeps_to_its_own_limit():
    short = Audio.from_samples(CLIPS[0].samples()[:12_000], 16_000)
    replies = same_alone_and_together(WHISPER, transcribe(short), transcribe(CLIPS[2]), max_tokens=7)
    assert [reply.finish for reply in replies] == ["stop", "cut_off"]
    assert replies[1].partial.startswith("The letter")
    assert asked(WHISPER, transcribe(CLIPS[2]), max_tokens=4096)[0].finished


def test_whisper_hears_a_long_clip_whole_and_says_if_a_window_was_cut_off():
    clip, sentences = long_clip(40)
    whole, short = asked(WHISPER, transcribe(clip), transcribe(CLIPS[2]))
    assert whole.text.startswith("You never told me")
    assert "wait until the morning" in whole.text[-40:]
    assert len(whole.text.split()) == pytest.approx(sum(len(r["text"].split()) for r in ROWS[: sentences + 1]), abs=6)
    assert batch_size(short) == 1
    assert asked(WHISPER, transcribe(clip), max_tokens=20)[0].finish == "cut_off"


def test_whisper_hears_any_rate_and_stereo_and_keeps_its_prompt_out_of_the_transcript():
    sound = soxr.resample(CLIPS[2].samples(), 16_000, 44_100)
    stereo = Audio.from_samples(numpy.stack([numpy.zeros_like(sound), sound], axis=1), 44_100)
    calls = [transcribe(CLIPS[2]), transcribe(stereo), transcribe(CLIPS[2], prompt="Zanzibar, Ottoline.")]
    for reply in asked(WHISPER, *calls):
        assert reply.text.lower().startswith("the letter is on the table")


def test_whispers_own_task_language_and_length_give_way_to_the_request(tmp_path):
    odd = {"task": "translate", "language": "french", "max_length": 5, "num_beams": 3, "do_sample": True}
    folder = edited(WHISPER, tmp_path / "odd", generation_config=odd)
    assert said(asked(folder, transcribe(CLIPS[2]))) == said(asked(WHISPER, transcribe(CLIPS[2])))


def test_an_english_only_whisper_is_told_no_language_and_takes_no_other(tmp_path):
    folder = edited(WHISPER, tmp_path / "english", generation_config={"is_multilingual": False})
    english, german = asked(folder, transcribe(CLIPS[2]), transcribe(CLIPS[2], "de"))
    assert "table" in english.text
    assert isinstance(german, SampleError)
    assert "knows only English" in str(german)


def test_whisper_serves_the_translation_suite_only_into_english(project):
    project.write("en.jsonl", [{"audio": str(CLIPS[2].path), "translation": ROWS[2]["text"], "target_language": "en"}])
    model = f"--model=hf:{downloaded(WHISPER)}"
    run = project.pytest("--suite=translation", "--data=en.jsonl", model, "--param=task=translate")
    assert run.means["chrf"] > 80, run
    assert "translated each clip into English" in run.out


def test_wav2vec2_is_never_padded_and_hears_a_long_clip_whole():
    clip, sentences = long_clip(62)
    blip = Audio.from_samples(tone(0.01), 16_000)
    first, twin, other, whole, nothing = asked(WAV2VEC2, *map(transcribe, [CLIPS[2], CLIPS[2], CLIPS[0], clip, blip]))
    assert "ON THE TABLE" in first.text
    assert [batch_size(reply) for reply in (first, twin, other)] == [2, 2, 1]
    assert whole.text.endswith("THE MORNING")
    words = sum(len(ROWS[1 + number % 17]["text"].split()) for number in range(sentences)) + 8
    assert len(whole.text.split()) == pytest.approx(words, rel=0.06)
    assert nothing.finished


def test_a_ctc_model_that_masks_its_padding_is_batched(tmp_path):
    replies = same_alone_and_together(checkpoints.tiny_masking_ctc(tmp_path), *map(transcribe, CLIPS[:4]))
    assert batch_size(replies[0]) == 4
    assert len({reply.text for reply in replies}) == 4


def test_another_encoder_and_decoder_transcribes(tmp_path):
    calls = map(transcribe, [CLIPS[0], CLIPS[0], CLIPS[1]])
    first, twin, other = same_alone_and_together(checkpoints.tiny_moonshine(tmp_path), *calls, max_tokens=6)
    assert (first.finish, batch_size(first)) == ("cut_off", 2)
    assert first.partial == twin.partial != other.partial


def test_smollm_answers_as_a_plain_greedy_loop_does_whatever_its_batch_and_its_config(tmp_path):
    import transformers

    wishes = {"do_sample": True, "temperature": 2.0, "repetition_penalty": 1.5, "max_new_tokens": 2}
    folder = edited(SMOLLM, tmp_path / "sampling", generation_config=wishes)
    replies = asked(folder, *map(ask, QUESTIONS), max_tokens=16)
    assert batch_size(replies[0]) == 4
    assert {reply.finish for reply in replies} == {"stop", "cut_off"}
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM)
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM, dtype="float32")
    for question, reply in zip(QUESTIONS, replies, strict=True):
        turns = [{"role": "user", "content": question}]
        inputs = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=16)[0, inputs["input_ids"].shape[1] :]
        assert reply.raw == tokenizer.decode(tokens, skip_special_tokens=True).strip()
        assert reply.finished == (tokens[-1] == tokenizer.eos_token_id)


def test_smollm_follows_a_conversation_and_examples_and_stops_at_a_text():
    async def converse(model):
        first = await model.ask("My name is Ottoline.")
        return await model.ask("What is my name?", after=first)

    examples = [("cat", "CAT!"), ("dog", "DOG!"), ("hen", "HEN!")]
    remembered, shown, unshown = asked(SMOLLM, converse, ask("cow", examples=examples), ask("cow"), max_tokens=16)
    assert "Ottoline" in remembered.raw
    assert shown.raw != unshown.raw
    (stopped,) = asked(SMOLLM, ask(QUESTIONS[1]), max_tokens=16, stop=" of")
    assert (stopped.finish, stopped.text) == ("stop", "The capital")


def test_smolvlm_sees_each_picture_whatever_shares_its_batch():
    def filled(colour, size):
        PIL.Image.new("RGB", size, colour).save(file := io.BytesIO(), "PNG")
        return Image(file.getvalue())

    red, blue = ask(filled("red", (64, 64)), "Which colour?"), ask(filled("blue", (90, 40)), "Name the colour of this.")
    replies = same_alone_and_together(SMOLVLM, red, blue, max_tokens=8, **UNSPLIT)
    assert batch_size(replies[0]) == 2
    assert "red" in replies[0].raw.lower()
    assert "blue" in replies[1].raw.lower()


def test_a_template_that_drops_pictures_stops_the_run():
    blind = "{% for message in messages %}{% for part in message.content %}{{ part.text }}{% endfor %}{% endfor %}"
    assert "leaves out a picture" in refusal(SMOLVLM, ask(Image(picture()), "What?"), chat_template=blind)


def test_another_clip_changes_what_a_model_that_hears_says(listener):
    calls = [ask(CLIPS[0], "What?"), ask(CLIPS[0], "What?"), ask(CLIPS[1], "What?"), ask(CLIPS[2], "And what now?")]
    first, twin, other, _ = same_alone_and_together(listener, *calls, max_tokens=8)
    assert batch_size(first) == 4
    assert first.raw == twin.raw != other.raw


def test_a_clip_beyond_the_window_of_a_model_that_hears_is_an_error(listener):
    clips = [Audio.from_samples(tone(seconds), 16_000) for seconds in (30, 30.5)]
    within, beyond = asked(listener, *(ask(clip, "What?") for clip in clips), max_tokens=2)
    assert within.finish == "cut_off"
    assert isinstance(beyond, SampleError)
    assert "30.5 s is longer than" in str(beyond)


def test_the_context_limits_each_request_on_its_own(llama):
    replies = asked(llama, ask("Hi"), ask("word " * 60), ask("word " * 100), max_tokens=30)
    assert [reply.finish for reply in replies[:2]] == ["cut_off"] * 2
    assert said(replies[:1]) == said(asked(llama, ask("Hi"), max_tokens=30))
    assert len(replies[1].partial) < len(replies[0].partial) / 2
    assert isinstance(replies[2], SampleError)
    assert "holds 100" in str(replies[2])


def test_a_penalty_never_counts_padding(llama):
    replies = asked(llama, *map(ask, QUESTIONS), max_tokens=4, repetition_penalty=1.3)
    assert {batch_size(reply) for reply in replies} == {1}


def test_a_reply_that_takes_too_long_is_broken_off(llama):
    asking = Asking(f"hf:{llama}", timeout=0.001)
    with pytest.raises(SampleError, match=r"no reply in 0\.001 s"):
        asking(ask("Hi"))


def test_sampling_follows_the_seed_and_differs_by_repeat_but_not_by_selection(project, llama):
    project.write(
        "test_talk.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("talk", data=[{"id": "a"}, {"id": "b"}])
        async def test_talk(sample, model, score):
            score.details["said"] = [(await model.ask("Hi")).raw for _ in range(2)]
            score.expect("accuracy", True)
        """,
    )

    def replies(*args):
        run = project.pytest(f"--model=hf:{llama}", "--param=temperature=1", "--param=max_tokens=4", *args)
        return {(record["id"], record["repeat"]): record["details"]["said"] for record in run.records}

    every = replies("--repeats=2")
    assert len({text for texts in every.values() for text in texts}) == 8
    ((key, texts),) = replies("--sample=b").items()
    assert texts == every[key]
    assert replies("--sample=b", "--seed=1", "--reuse=run1")[key] != texts


def test_one_copy_serves_as_model_and_judge_behind_a_recogniser(project):
    project.write(
        "test_talk.py",
        f"""
        from pytest_mmeval import benchmark

        @benchmark("talk", data=[{{"clip": {str(CLIPS[2].path)!r}}}], audio="clip")
        async def test_talk(sample, model, judge, score):
            reply = await model.ask(sample.audio, "Is a table mentioned? Say yes or no.")
            score.expect("accuracy", bool(await judge.ask("Does it agree?", reply=reply.raw, expected="indeed")))
        """,
    )
    smollm = f"hf:{downloaded(SMOLLM)}"
    limits = ["--param=max_tokens=8", "--judge-param=max_tokens=2"]
    run = project.pytest(f"--model={smollm}", f"--judge={smollm}", f"--stt=hf:{downloaded(WHISPER)}", *limits)
    assert run.out.count("Loaded hf:") == 2, run
    (record,) = run.records
    assert any(turn["role"] == "transcript" and "table" in turn["text"] for turn in record["transcript"])
    assert {role: used["calls"] for role, used in record["usage"].items()} == {"stt": 1, "model": 1, "judge": 3}
    assert "verdict could not be read" in run.out


def test_a_lora_is_merged_into_its_base_and_must_be_whole(llama, tmp_path):
    import peft
    import safetensors.torch
    import transformers

    lora = peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False, lora_alpha=64)
    adapted = peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(llama), lora)
    adapted.save_pretrained(tmp_path / "lora")
    for part in (adapted.merge_and_unload(), transformers.AutoTokenizer.from_pretrained(llama)):
        part.save_pretrained(tmp_path / "merged")
    base, lora, merged = (
        said(asked(f, ask("Hi"), max_tokens=8)) for f in (llama, tmp_path / "lora", tmp_path / "merged")
    )
    assert base != lora == merged

    file = tmp_path / "lora/adapter_model.safetensors"
    safetensors.torch.save_file(dict(list(safetensors.torch.load_file(file).items())[1:]), file)
    assert "lacks 1 weight" in refusal(tmp_path / "lora")


def test_a_folder_that_lacks_a_part_is_refused(tmp_path):
    deeper = edited(WHISPER, tmp_path / "deeper", config={"decoder_layers": 5})
    assert "which would be random: model.decoder.layers.4" in refusal(deeper, transcribe(CLIPS[0]))
    files = ["tokenizer.json", "tokenizer_config.json", "vocab.json", "merges.txt", "added_tokens.json"]
    mute = edited(WHISPER, tmp_path / "mute", without=[*files, "special_tokens_map.json", "normalizer.json"])
    assert "no tokenizer" in refusal(mute, transcribe(CLIPS[0]))
    lost = edited(WHISPER, tmp_path / "lost", without=["generation_config.json"])
    assert "generation_config.json is missing" in refusal(lost, transcribe(CLIPS[0]))
    assert "could not be loaded" in refusal(edited(SMOLLM, tmp_path / "empty", without=["model.safetensors"]))


def test_a_base_model_needs_a_template(tmp_path):
    folder = checkpoints.tiny_llama(tmp_path)
    (folder / "chat_template.jinja").unlink()
    assert "has no chat template" in refusal(folder)
    only_users = "{% for message in messages if message.role == 'user' %}{{ message.content }}{% endfor %}"
    (told,) = asked(folder, ask("Hi"), system="Be brief.", chat_template=only_users, max_tokens=4)
    assert "has no system role" in asked.notes
    assert told.raw == asked(folder, ask("Be brief.", "Hi"), chat_template=only_users, max_tokens=4)[0].raw


def test_a_mistyped_parameter_stops_the_run(llama):
    assert "takes no 'temprature'" in refusal(llama, temprature=0.5)


def test_a_checkpoints_own_code_runs_only_on_request(project):
    folder = checkpoints.tiny_llama(project.path / "own")
    project.write(
        "own/own.py",
        f"""
        import pathlib, transformers

        pathlib.Path({str(project.path / "ran")!r}).touch()

        class OwnConfig(transformers.LlamaConfig):
            model_type = "own"

        class Own(transformers.LlamaForCausalLM):
            config_class = OwnConfig
        """,
    )
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.Own"}}
    project.write("own/config.json", json.loads((folder / "config.json").read_text()) | own)
    args = ["--suite=pope", "--blind", "--limit=1", "--model=hf:own", "--param=max_tokens=2"]
    refused = project.pytest(*args)
    assert refused.code == 2
    assert "pass --param=trust_remote_code=true" in refused.out
    assert not (project.path / "ran").exists()
    assert project.pytest(*args, "--param=trust_remote_code=true").outcomes.popitem()[1] == "missed"


def test_saving_over_a_folder_changes_no_reply_of_a_run_that_has_loaded_it(tmp_path):
    folder, other = checkpoints.tiny_llama(tmp_path / "a"), checkpoints.tiny_llama(tmp_path / "b", seed=1)

    async def around_a_save(model):
        before = await model.ask("Hi")
        with (folder / "model.safetensors").open("r+b") as file:
            file.write((other / "model.safetensors").read_bytes())
        return before.raw, (await model.ask("Hi")).raw

    ((before, after),) = asked(folder, around_a_save, max_tokens=4)
    assert before == after != asked(folder, ask("Hi"), max_tokens=4)[0].raw


@pytest.mark.parametrize("checkpoint", [WHISPER, WAV2VEC2])
def test_a_recogniser_times_its_words_within_a_long_clip_too(checkpoint):
    speech = CLIPS[2].samples()
    length = len(speech) / 16_000

    def spoken_at(*starts):
        sound = numpy.zeros(round((starts[-1] + length + 0.5) * 16_000), "float32")
        for start in starts:
            sound[start * 16_000 : start * 16_000 + len(speech)] = speech
        return Audio.from_samples(sound, 16_000)

    starts = [0, 21, 43, 62]
    calls = [transcribe(spoken_at(*each), timestamps="word") for each in ([1], starts)]
    short, long, segmented, who = asked(
        checkpoint, *calls, transcribe(spoken_at(1), timestamps="segment"), transcribe(CLIPS[0], speakers=True)
    )
    for reply, begins in ((short, [1]), (long, starts)):
        assert [word.text for word in reply.words] == reply.text.split()
        assert " ".join(each.text for each in reply.segments).split() == reply.text.split()
        tables = [word.start for word in reply.words if word.text.lower() == "table"]
        assert tables == pytest.approx([begin + 0.4 * length for begin in begins], abs=0.4)
    assert segmented.segments and not segmented.words
    assert isinstance(who, SetupError) and "tells none apart" in str(who)
