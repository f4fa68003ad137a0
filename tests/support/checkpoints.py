"""Checkpoints for the live tests: real ones from the Hub, edited copies of them, and tiny ones with random weights."""

import json
from pathlib import Path

WHISPER = "openai/whisper-tiny"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
AUDIO_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{% for part in message.content %}"
    "{% if part.type == 'audio' %}<|audio_bos|><|AUDIO|><|audio_eos|>{% else %}{{ part.text }}{% endif %}"
    "{% endfor %}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)
_SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}


def downloaded(name):
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=["*.json", "*.txt", "*.jinja", "model.safetensors"]))


def edited(name, folder, without=(), **changes):
    """Links to a real checkpoint's files. Each keyword names a JSON file and its new fields; None removes a field."""
    folder.mkdir(parents=True)
    for file in downloaded(name).iterdir():
        if file.stem in changes:
            fields = json.loads(file.read_text()) | changes[file.stem]
            kept = {key: value for key, value in fields.items() if value is not None}
            (folder / file.name).write_text(json.dumps(kept))
        elif file.is_file() and file.name not in without:
            (folder / file.name).symlink_to(file.resolve())
    return folder


def tiny_llama(folder, seed=0, **config):
    import torch
    import transformers

    torch.manual_seed(seed)
    tokenizer = transformers.AutoTokenizer.from_pretrained(downloaded(SMOLLM))
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.3, **_SMALL, **config)
    return _saved(folder, transformers.LlamaForCausalLM(config), tokenizer)


def tiny_listener(folder):
    """A Qwen2-Audio."""
    import torch
    import transformers

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(downloaded(SMOLLM))
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|AUDIO|>", "<|audio_bos|>", "<|audio_eos|>"]})
    processor = transformers.Qwen2AudioProcessor(
        transformers.WhisperFeatureExtractor(feature_size=128), tokenizer, chat_template=AUDIO_TEMPLATE
    )
    config = transformers.Qwen2AudioConfig(
        audio_config={"d_model": 32, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 64},
        text_config={"model_type": "qwen2", "vocab_size": len(tokenizer), "num_key_value_heads": 2, **_SMALL},
        audio_token_index=tokenizer.convert_tokens_to_ids("<|AUDIO|>"),
    )
    model = transformers.Qwen2AudioForConditionalGeneration(config)
    # At the usual scale, every input would give the same tokens.
    for weight in model.parameters():
        if weight.ndim > 1:
            torch.nn.init.normal_(weight, std=0.3)
    return _saved(folder, model, processor)


def tiny_masking_ctc(folder):
    """A wav2vec2 of the larger models' design, which takes an attention mask."""
    import torch
    import transformers

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(downloaded(WAV2VEC2))
    config = transformers.Wav2Vec2Config(
        feat_extract_norm="layer", do_stable_layer_norm=True, conv_dim=[16] * 7, initializer_range=0.3, **_SMALL
    )
    extractor = transformers.Wav2Vec2FeatureExtractor(return_attention_mask=True)
    return _saved(folder, transformers.Wav2Vec2ForCTC(config), tokenizer, extractor)


def tiny_moonshine(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(downloaded(SMOLLM))
    config = transformers.MoonshineConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=64,
        encoder_num_hidden_layers=1,
        decoder_num_hidden_layers=1,
        initializer_range=0.3,
    )
    processor = transformers.Wav2Vec2Processor(transformers.Wav2Vec2FeatureExtractor(), tokenizer)
    return _saved(folder, transformers.MoonshineForConditionalGeneration(config), processor)


def _saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder
