"""The reading of replies. The cases here and in tricky_choices.jsonl are model-written and model-labelled."""

# ruff: noqa: E501
import json
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import Choices, without_thinking

TRICKY = [json.loads(line) for line in Path(__file__).with_name("tricky_choices.jsonl").read_text("utf-8").splitlines()]
# Replies that choose B of four, and replies that choose nothing. The options' own words appear in none.
BY_LANGUAGE = {
    "English": (
        ["The correct option letter is B.", "### Answer\nB", "Option A is too big. Option C is too small.\nOption B is the correct answer.", "Answer: B\nThis answer is based on the chart.",
         "The answer is B. The answer is not C, as that is too small.", "None of the options is exact. The closest is (B).", "(A) is red, (B) green and (C) blue. Therefore, it must be (B).", "I would say B.", "Selected option: B", "There is no doubt the answer is B.", "If I had to guess, B.", "A is the wrong answer. B fits."],
        ["The answer is B. Wait, the answer is not B.", "If (B) is the correct answer, the chart is wrong.", "The answer is:\nA\nB", "Answer: B\nC", "Answer: B. Actually, none of the options fits.", "It resembles (B), but none of these is right.", "A or B is the correct answer."],
    ),
    "Chinese": (
        ["答案：B", "答案为 B。", "故选B", "故选：B．", "正确答案是（B）", "因此，正确的选项是 **B**。", "A错误，B正确，C错误，D错误。", "答案应该是B，因为A太小。", "不是A，是B", "选项A太大，选项C太小。选项B是正确答案。", "我選擇B", "【答案】B", "选B，不选A。", "答案是选项B", "B选项", "答案是B而不是C"],
        ["答案是A或B", "答案不是B", "不选B", "答案是A、B", "无法确定是否是B", "答案是E", "答案是BC", "维生素B很重要", "以上都不对，B也错误", "答案是B。等等，也可能是C。", "如果答案是B，图就错了"],
    ),
    "Japanese": (
        ["正解はBです。", "答え：B", "答えは「B」です", "Bが正解です。", "Aではなく、Bです。", "したがって、正解は(B)となります。", "Bを選びます。", "答えは、Bだと思います。"],
        ["答えはAかBです。", "答えはBではありません。", "答えはAまたはBです", "Bかどうか分かりません。"],
    ),
    "Korean": (
        ["정답: B", "답은 B입니다.", "정답은 (B)입니다", "B가 정답입니다.", "A가 아니라 B입니다.", "따라서 정답은 B번입니다."],
        ["정답은 A 또는 B입니다.", "정답은 B가 아닙니다.", "정답은 A나 B입니다", "B가 정답이 아닙니다."],
    ),
    "French": (
        ["La réponse est B.", "Réponse : B", "La bonne réponse est la B car A est trop petit.", "Je choisis l'option B.", "Ce n'est pas A. La réponse correcte est B.", "B est la bonne réponse.", "C'est B."],
        ["La réponse est A ou B.", "La réponse n'est pas B.", "Aucune des options ne convient, même (B).", "C'est difficile."],
    ),
    "German": (
        ["Antwort: B", "Die richtige Antwort lautet B, weil A zu klein ist.", "Ich wähle B.", "Die Antwort ist B und nicht C.", "Daher ist die richtige Antwort B.", "Antwort B ist richtig.", "Die Antwort ist also B."],
        ["Die Antwort ist A oder B.", "Die Antwort ist nicht B.", "B ist falsch.", "Keine der Optionen passt, auch (B) kaum."],
    ),
    "Spanish": (
        ["La respuesta es B.", "Respuesta: B", "La respuesta correcta es la B porque A es menor.", "Elijo la opción B.", "No es A, sino B.", "La opción correcta es la opción B."],
        ["La respuesta es A o B.", "La respuesta no es B.", "La respuesta es la A o la B.", "Ninguna de las opciones; quizás (B).", "A veces no se sabe."],
    ),
    "Portuguese": (
        ["A resposta é B.", "Resposta: B", "A resposta correta é a letra B.", "Com base no gráfico, a resposta correta é B.", "No gráfico a alternativa correta é a B, pois A é menor.", "Escolho a opção B."],
        ["A resposta é A ou B.", "A resposta não é B.", "A resposta é a A ou a B.", "A imagem está escura."],
    ),
    "Russian": (
        ["Ответ: B", "Правильный ответ — B.", "Ответ B.", "Я выбираю вариант B.", "Правильным ответом является B, потому что A меньше.", "Это не A. Ответ: B"],
        ["Ответ: A или B", "Ответ не B.", "Ответ: В", "Ни один вариант не подходит, даже (B)."],
    ),
}  # fmt: skip
# With the same options: replies that name B and do not choose it, and replies that choose B despite another letter.
NOT_MEANT = {
    "taken back": (
        ["The answer is B. No, sorry, it's C.", "Answer: B. Oops, I mean C.", "The answer is B. Let me recheck. It is (C).", r"\boxed{B}. Sorry, it's C.", "答案是B。抱歉，我算错了，是C。", "答えはBです。すみません、Cでした。", "정답은 B입니다. 아니, C입니다.",
         "La réponse est B. Non, c'est C.", "Die Antwort ist B. Nein, doch C.", "La respuesta es B. No, es C.", "A resposta é B. Não, é C.", "Ответ: B. Нет, C."],
        ["Answer: B\nWait, let me check: (A) gives 3, (C) gives 5. Yes, B.", "Answer: B\n(A) w1: No, too small.\n(C) w3: No, too big.", "Answer: B. Sorry for the delay. (A) is too small.", "Is it A? No, B.", "Não, a resposta é B."],
    ),
    "called wrong": (
        ["不正解はBです。", "오답은 B입니다.", "La mauvaise réponse est B.", "Die falsche Antwort ist B.", "La respuesta incorrecta es B.", "A resposta errada é B.", "Неправильный ответ — B.", "(B) is false.", "Bが正解ではありません。", "Antwort B stimmt nicht.", "La réponse B ne convient pas.", "不能选B"],
        ["The answer is B. The second best answer is C.", "答案是B。常见的错误答案是C。", "正解はBです。不正解はCです。", "오답은 A이고 정답은 B입니다."],
    ),
    "called wrong together": (
        ["B and C are both wrong.", "B和C都不对", "B et C sont fausses.", "B und C sind falsch.", "B y C son incorrectas.", "B e C estão erradas.", "B и C неверны."],
        ["The answer is B, A and C are wrong.", "A、C、D均错误，B正确。"],
    ),
    "doubted or asked": (
        ["I doubt the answer is B.", "The answer is unlikely to be B.", "The answer is anything but B.", "The answer is B or possibly C.", "Do you think the answer is B?", "我不认为答案是B。", "答えはBですか？", "答えはBだとは思いません。", "¿La respuesta es B?", "No creo que la respuesta es B.", "La réponse est B ou bien C.", "Не думаю, что ответ B."],
        ["Without a doubt, the answer is B.", "The answer is B. Do you want the working?", "Answer - B", "Let's go with B."],
    ),
    "supposed or quoted": (
        ["Suppose the answer is B.", "Se a resposta é B, o gráfico falha.", 'I cannot view images. Reply in the form "Answer: B".', "Answer: (B) w2\n(C) w3\n(D) w4", "Das ist z. B. ein Hund."],
        ["The answer is B. Many students think the answer is C.", 'The answer is B. You said "the answer is C".', "At first I thought the answer is C, but it is B.", "I thought about it and the answer is B.", "Assuming ideal gases the answer is B.",
         "The answer is B. I choose A as the origin to show it.", "The answer is not listed. The nearest would be:\nB. w2\nRounding may differ."],
    ),
}  # fmt: skip
BY_OPTIONS = {
    ("10", "20", "30"): {
        "20": [r"\boxed{10} first. <answer>B</answer>", r"The answer is A. No: \boxed{B}", r"\boxed{20}. This answer is consistent with 10 a side.", r"Answer: (B) \boxed{20.0}",
               "Half is 10, so the whole is:\n\nB. 20\n\nRounding may differ.", "It is 10 a side and 30 at most.\nThe length is 20, which corresponds to option B.", "Answer: B 20", "The answer is 10 + 10 = 20.", r"<answer>\boxed{B}</answer>"],
        None: [r"\boxed{10}. Doubling it, the answer is 25.", r"\boxed{A} or \boxed{B}", r"Answer: (B) \boxed{10}", r"With 10 more, it is \boxed{25}", "Answer: B 30", "It is 10².", r"It is \sqrt{10}.", "It is 20π.", r"It is \frac{10}{3}.", "It is .20",
               "It is 10. Option C is tempting.", "A. 10 - too small\nIt needs more.\nC. 30", "The wrong one is:\nA. 10"],
    },
    ("2", "√{3}", "√{2}"): {"√{2}": [r"It is $\sqrt{2}$.", "It is √2 long."], "2": ["It is 2."], None: ["It is 2√2 long.", "It is 3."]},
    ("x > 3", "x < 3", "5", "5%"): {"x < 3": ["We find that x < 3 holds."], "5%": ["It grew by 5% in all."], "5": ["There are 5 in all."], None: ["We find x = 3."]},
    ("1.5 kN", "2.5 kN"): {"1.5 kN": [r"\boxed{1.5} kN", r"\boxed{1.5 \, \text{kN}}", "Answer: A 1.5kN"]},
    ("A and B", "B only", "Tank C", "Correct"): {"A and B": ["It is A and B.", "(A) A and B"], "B only": ["B", "The correct option is B) B only"], "Tank C": ["It is Tank C."]},
    ("猫", "狗", "小提琴"): {"猫": ["答案是猫。", "这是一只猫", "A.猫"], "小提琴": ["我听到了小提琴的声音"], None: ["这是熊猫。", "猫或狗", "不是猫", "答案是B.猫"]},
    ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"): {"two": ["I would say B.", "The option I would take is B."], "nine": ["I", "Answer: I", "The answer is I because it fits."], None: ["I would need more.", "Answer: I am not sure."]},
}  # fmt: skip


@pytest.mark.parametrize("case", TRICKY, ids=lambda case: case["id"])
def test_tricky_replies_are_read_as_labelled(case):
    assert Choices(case["options"]).pick(case["reply"]) == case["means"]


def misread(options, meant):
    read = {reply: Choices(options).pick(reply) for reply in meant}
    return {reply: option for reply, option in read.items() if option != meant[reply]}


@pytest.mark.parametrize("language", BY_LANGUAGE)
def test_an_answer_is_read_in_each_language_and_a_hedge_or_a_denial_is_not(language):
    stated, unclear = BY_LANGUAGE[language]
    assert misread(["w1", "w2", "w3", "w4"], dict.fromkeys(stated, "w2") | dict.fromkeys(unclear)) == {}


@pytest.mark.parametrize("kind", NOT_MEANT)
def test_a_letter_that_the_reply_does_not_mean_earns_nothing(kind):
    unchosen, chosen = NOT_MEANT[kind]
    assert misread(["w1", "w2", "w3", "w4"], dict.fromkeys(unchosen) | dict.fromkeys(chosen, "w2")) == {}


@pytest.mark.parametrize("options", BY_OPTIONS, ids=lambda options: options[0])
def test_boxes_formulas_and_letters_within_options_are_read_as_a_person_would(options):
    meant = {reply: option for option, replies in BY_OPTIONS[options].items() for reply in replies}
    assert misread(options, meant) == {}


pieces = st.sampled_from(
    ["A", "B", "(C)", "and", "not", "no", "or", "2", "√2", "5.6", "Tank", "x", "=", "$y$", "answer:", "猫"]
)
tangled_options = st.lists(st.lists(pieces, min_size=1, max_size=4).map(" ".join), min_size=2, max_size=10)


@given(tangled_options, st.sampled_from(["The answer is ({}) {}.", "Answer: {}. {}", "答案是（{}）{}。"]))
def test_a_label_with_its_own_text_is_read_whatever_the_text_says(options, form):
    choices = Choices(options)
    replies = map(form.format, string.ascii_uppercase, choices)
    assert [choices.pick(reply) for reply in replies] == list(choices)


@given(tangled_options, st.lists(pieces | st.sampled_from(["\n", ".", ",", r"\boxed{", "}", "?", "答案是", "_"])))
def test_any_tangle_of_words_gives_an_option_or_nothing(options, words):
    choices = Choices(options)
    assert choices.pick(" ".join(words)) in (*choices, None)


@pytest.mark.parametrize("loop", ["Is it (A) Wren or (B) Owl? ", "(A) or "])
def test_a_model_stuck_in_a_loop_is_still_read(loop):
    assert Choices(["Wren", "Owl"]).pick(loop * 3000 + "\nAnswer: B") == "Owl"


def test_every_answer_of_mmmu_pro_is_read_after_its_label(reference):
    lines = (reference / "vision/mmmu_pro_gpt4o_direct.jsonl").read_text("utf-8").splitlines()
    wrong = []
    for row in map(json.loads, lines):
        choices = Choices(row["options"], answer=row["answer"], answer_is="letter")
        if choices.pick(f"The answer is ({row['answer']}) {choices.answer}.") != choices.answer:
            wrong.append(row["id"])
    assert len(lines) == 1730
    assert wrong == []


@pytest.mark.parametrize(
    ("reply", "option"),
    [
        ("The answer is B. That is wrong.", None),
        ("The answer is B, which is incorrect.", None),
        ("The answer is B, as it patters. But that's not right.", None),
        ("Answer: B\nThat answer is wrong.", None),
        ("It is rain. No, that can't be right.", None),
        (r"\boxed{B}. That is wrong.", None),
        ("The answer is B. I take that back.", None),
        ("答案是B。这是错误的。", None),
        ("Die Antwort ist B. Das ist falsch.", None),
        ("It sounds nothing like rain.", None),
        ("It is nowhere near rain.", None),
        ("It is far from rain.", None),
        ("This is quite different from rain.", None),
        ("Nothing in it suggests rain.", None),
        ("It sounds nothing like rain. It is wind.", "wind"),
        ("It is nothing but rain.", "rain"),
        ("The answer is B. That is wrong. The answer is C.", "a bell"),
        ("The answer is B. Some say wind. That is wrong.", "rain"),
        ("The answer is B. One might call it loud. That is wrong.", "rain"),
        ("The answer is B. This is incorrect because the sky is clear, as the question asks.", "rain"),
        ("The answer is B. That is not wrong.", "rain"),
        ("Answer:\n$$\nB\n$$", "rain"),
        ("A is wind and C a bell, so <|begin_of_box|>B<|end_of_box|>", "rain"),
    ],
)
def test_an_option_that_is_denied_or_taken_back_is_not_chosen(reply, option):
    assert Choices(["wind", "rain", "a bell"]).pick(reply) == option


@pytest.mark.parametrize(
    ("reply", "option"),
    [
        ("[B] is tempting, but I choose C.", "a bell"),
        ("At first [B]. On reflection I choose C.", "a bell"),
        ("[B] is tempting, but C fits too.", None),
        ("It is not [B].", None),
        ("[B] or C", None),
        ("[A] or [B]", None),
        ("A is wind and C a bell, so [B]", "rain"),
        ("Wind howls and a bell rings. This is [rain]. It patters, actually.", "rain"),
        ("<answer>Wind or a bell? It patters: [B]</answer>", "rain"),
    ],
)
def test_box_tokens_are_read_alike_in_what_came_and_in_the_replys_text(reply, option):
    raw = reply.replace("[", "<|begin_of_box|>").replace("]", "<|end_of_box|>")
    choices, text = Choices(["wind", "rain", "a bell"]), without_thinking(raw)
    assert "<|" not in text
    assert [choices.pick(each) for each in (raw, text, text.strip())] == [option] * 3


def test_thousands_in_latex_are_one_number():
    assert Choices(["1", "200", "1,200"]).pick(r"\boxed{1{,}200}") == "1,200"


@pytest.mark.parametrize(
    ("reply", "means"),
    [
        (
            "**B. Owl**\n\nIt is impossible to determine which bird this is. It may be a wren, for all that one sees.",
            "Owl",
        ),
        ("(B)\nI cannot tell for sure whether that is right.", "Owl"),
        ("B. Owl\n\nI can't tell whether it is B or C.", None),
        ("B. Owl\n\nI cannot tell, and none of the options fits.", None),
        ("B. Owl\n\nActually, I cannot tell.", None),
        ("A. Wren\nB. Owl\nC. Gull\n\nI cannot tell which it is.", None),
        ("I cannot tell whether it is\nB. Owl\nor another bird.", None),
    ],
)
def test_a_choice_on_the_first_line_outlasts_a_hedge_but_no_retraction(reply, means):
    assert Choices(["Wren", "Owl", "Gull"]).pick(reply) == means


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("C", "C"),
        ("(A) Owl", "A"),
        ("The answer is C. Owl", "C"),
        ("a wren", "B"),
        ("Owl", None),
        ("A or C", None),
        ("", None),
    ],
)
def test_options_with_one_text_are_told_apart_by_their_letters(reply, letter):
    assert Choices(["Owl", "Wren", "Owl"]).pick_letter(reply) == letter
