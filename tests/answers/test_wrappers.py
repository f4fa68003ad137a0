"""Taking thinking, special tokens and headers off a reply. The replies here are model-written and model-labelled."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pytest_mmeval.answers.wrappers import THINKING, unwrap
from pytest_mmeval.metric import FIRST_TOKEN
from pytest_mmeval.models.protocols.answer_start import AnswerStart

PAIRS = [(start, end) for start, ends in THINKING.items() for end in ends]
WRAPPED = {
    "<think>\nHm.\n</think>\n\nMay": "May",
    "<THINK>Hm.</Think> May": "May",
    "<think> maybe june </think> may": "may",
    "Hm, June?\n</think>\nMay": "May",
    "Hm, maybe June </think> May": "May",
    '<think>It says "June"</think>"May"': '"May"',
    "<think>I end with `</think>`. June?</think>May": "May",
    "<think>I end with </think> and go on. June?</think>May": "May",
    "<think>One.</think><think>Two.</think>May": "May",
    "<think><reasoning>June</reasoning> or July</think>May": "May",
    "Answer: <think>June?</think> May": "Answer:  May",
    "May<think>Or June?</think>": "May",
    "May\n<think>Or June": "May",
    "<think>Hm.</think>Use the <think> tag.": "Use the <think> tag.",
    '<think>Hm.</think>{"tag": "a</think>b"}': '{"tag": "a</think>b"}',
    "<think>Hm.</think><answer>May</answer>": "<answer>May</answer>",
    "<|channel>thought\nJune?\n<channel|>May<turn|>\n": "May",
    "<|channel|>analysis<|message|>June?<|end|><|start|>assistant<|channel|>final<|message|>May<|return|>": "May",
    "analysisJune?assistantfinalMay": "May",
    "<|START_THINKING|>June?<|END_THINKING|><|START_RESPONSE|>May<|END_RESPONSE|>": "May",
    "<|im_start|>assistant\n<think>June?</think>May<|im_end|>": "May",
    "<|start_header_id|>assistant<|end_header_id|>\n\nMay<|eot_id|>": "May",
    "<|im_start|>user\nJune?<|im_end|>\n<|im_start|>assistant\nMay<|im_end|>": "May",
    "<|user|>\nJune?<|end|>\n<|assistant|>\nMay<|end|>": "May",
    "<s><|system|>Be brief.<|end|><|user|><|image_1|>June?<|end|><|assistant|>May": "May",
    "<|endoftext|><|endoftext|><|im_start|>user\nJune?<|im_end|>\n<|im_start|>assistant\nMay<|im_end|>": "May",
    "<pad><bos><bos><start_of_turn>user\nJune?<end_of_turn>\n<start_of_turn>model\nMay<end_of_turn>": "May",
    "<｜begin▁of▁sentence｜>Be brief.<｜User｜>June?<｜Assistant｜>May": "May",
    "[gMASK]<sop><|user|>June?<|assistant|><think>Hm.</think>May<|user|>": "May",
    "</s><s>[INST] June? [/INST] May</s>": "May",
    "<|im_start|>user\nJune?<|im_end|>": "",
    "<think>\n<think>\nHm.\n</think>\nMay": "May",
    "<think>I use <think> here.</think>May": "May",
    "<think>The format is <think>...</think> and so on. June?</think>May": "May",
    "I should end with </think> and then answer. June?\n</think>\nMay": "May",
    "May <|im_end|>\n<|endoftext|>": "May",
    "May<|im_end|>\n<|im_start|>user\nAnd then?": "May",
    "May<end_of_turn>\n<eos><pad>": "May",
    "May<｜end▁of▁sentence｜>": "May",
    "<s> May</s>": "May",
    "</s>May</s></s>": "May",
    "<|startoftranscript|><|en|><|transcribe|><|notimestamps|> In May.<|endoftext|>": "In May.",
    "<|0.00|> in May <|2.00|> and June<|4.00|>": "in May  and June",
    "In May.<|endoftext|><|startoftranscript|><|en|>In June.": "In May. In June.",
    "<|zh|><|NEUTRAL|><|Speech|><|woitn|>五月": "五月",
    "language English<asr_text>In May.": "In May.",
    "language Chinese,English<asr_text>五月": "五月",
    "language English<asr_text>The language French is hard. language English<asr_text>Yes.": (
        "The language French is hard. Yes."
    ),
    "<asr_text>in May": "in May",
    "language None<asr_text>": "",
    "It is <|begin_of_box|>May<|end_of_box|>.": "It is May.",
    '{"month": "<|begin_of_box|>May<|end_of_box|>"}': '{"month": "May"}',
    "<|begin_of_box|>May": "May",
}
INTACT = [
    "  May \n",
    "I think, therefore I am.",
    "Use the <think> tag to reason.",
    "The model wraps it in <think> and </think> tags.",
    "Write it like <think>this</think> in the prompt.",
    "It ends with </think>.",
    "It ends with </think>. Answer: B",
    "<|user|> is the token that starts a turn.",
    "The slide says </think>",
    'The sign says "<think>".',
    "`<think>` opens it and `</think>` closes it.",
    "'<think>' is the word.",
    "<think> tags hold the reasoning.",
    "使用<think>标签。",
    "Like so:\n```xml\n<think>\nHm.\n</think>\n```",
    '{"reason": "It has a stray</think>B and<|im_end|>", "correct": false}',
    '["a</think>b"]',
    "[think] about it [/think] twice",
    "He said [THINK] is the word on the poster.",
    "The token <|im_end|> ends a turn.",
    "It is `<|endoftext|>`",
    "GLM uses <|begin_of_box|> and <|end_of_box|> for that.",
    "language English is hard",
    "The <asr_text> tag comes first.",
    "It was <s>10</s>",
    "<s>10</s> 12",
    "x <| y |> z, a < b > c and <unk>",
    "<thinker>Rodin</thinker>",
]

words = st.text("abAB 1.,\n", max_size=10)
marks = st.sampled_from([*THINKING, "</think>", "<|im_end|>", "<|begin_of_box|>", "<|end_of_box|>", "<s>", "`", '"'])


@pytest.mark.parametrize("raw", WRAPPED)
def test_wrappers_are_taken_off(raw):
    assert unwrap(raw).text == WRAPPED[raw]


@pytest.mark.parametrize("raw", INTACT)
def test_a_text_that_only_speaks_of_a_mark_stays_as_it_is(raw):
    assert unwrap(raw).text == raw


@pytest.mark.parametrize(
    ("raw", "boxed"),
    [
        ("3 rows of 4, so <|begin_of_box|> 12 <|end_of_box|> tiles. That was easy.", "12"),
        ("<|begin_of_box|>11<|end_of_box|>. No: <|begin_of_box|>12<|end_of_box|>", "12"),
        ("<|begin_of_box|>11<|end_of_box|> or <|begin_of_box|>12<|end_of_box|>", None),
        ("<|begin_of_box|>11<|end_of_box|> or 12", None),
        ("<|begin_of_box|>11<|end_of_box|>. Wait, it is 12.", None),
        ("<|begin_of_box|>11<|end_of_box|> is tempting, but 12 fits.", None),
        ("It is not <|begin_of_box|>11<|end_of_box|>.", None),
        ("It is <|begin_of_box|>12<|end_of_box|>, not 11.", "12"),
        ("It is 112.<|im_end|><|begin_of_box|>11<|end_of_box|>", None),
        ("<think><|begin_of_box|>11<|end_of_box|></think>12", None),
    ],
)
def test_a_box_is_final_unless_the_reply_offers_another_answer(raw, boxed):
    assert unwrap(raw).boxed == boxed


@pytest.mark.parametrize(
    "raw",
    [
        "<think>Use the format <think>...</think> then answer. The answer is B. But wait, let me",
        '<think>The reply has <think>x</think> in it. Draft: {"correct": true} But wait, let me',
        "<think>Format:\n<think>\nreasons\n</think>\nanswer\nThe answer is B.",
        "<think>Format: <think> reasons </think> <answer> x </answer>. The answer is B.",
        "<think>I must give </think> only at the end. The answer is B.",
        "<think> I finish on </think> and then answer. The answer is B.",
        "<think>I end with </think>\nThe answer is B.",
        "<think>要用</think>标签。答案是B。",
        "[THINK]Like [THINK]this[/THINK] then. The answer is B.",
        "I should end with </think> and then answer. The answer is B. Hmm, but",
        "The format is <think>...</think> here. The answer is B. But wait, let me",
    ],
)
def test_thinking_is_not_closed_by_a_mark_that_it_speaks_of(raw):
    assert (unwrap(raw).text, unwrap(raw).is_still_thinking) == ("", True)


def test_any_amount_of_padding_is_taken_off():
    assert unwrap("<|endoftext|>" * 5000 + "May").text == "May"


@given(st.sampled_from(PAIRS), words, words)
def test_thinking_of_any_spelling_is_never_in_the_answer(pair, thought, answer):
    start, end = pair
    # There the close would stand as a word in a sentence, which may only speak of it.
    assume(not (thought.endswith(" ") and answer.startswith((" a", " b", ".", ","))))
    assert unwrap(f"{start}X{thought}{end}{answer}").text == answer.strip()
    assert unwrap(f"X{thought}\n{end}{answer}").text == answer.strip()
    unclosed = unwrap(f"\n{start}{thought}")
    assert (unclosed.text, unclosed.is_still_thinking) == ("", True)


@given(st.lists(words | marks, max_size=8).map("".join))
def test_nothing_is_ever_added_but_spaces(raw):
    letters = iter(raw)
    assert all(letter in letters for letter in unwrap(raw).text.replace(" ", ""))


@pytest.mark.parametrize(
    "prelude",
    [
        *(f"{start}Hm.{ends[0]}\n" for start, ends in THINKING.items()),
        "<|im_start|><|en|><think>Hm.</think><|begin_of_box|>",
    ],
)
def test_in_a_stream_the_first_token_is_the_answers(prelude):
    start = AnswerStart()
    assert not any(FIRST_TOKEN in start.feed(letter) for letter in prelude)
    assert FIRST_TOKEN in start.feed("May")
