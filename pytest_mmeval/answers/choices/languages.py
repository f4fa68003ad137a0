"""The words with which a reply states, denies or doubts an answer. To add a language, add it to the table.

A reply's language is never detected: each kind of phrase is sought in all languages at once.
"""

import re
from typing import NamedTuple


class ChoicePhrases(NamedTuple):
    """Regular expressions, matched without case on NFKC text, where full-width punctuation has become ASCII."""

    # "The answer is" B, and B "is the answer".
    states: str
    confirms: str
    # "Option" B.
    names: str
    # What shows that a bare capital is a label and no word or symbol: "maybe" B, and B "fits".
    leads: str
    follows: str
    # A "or" B.
    joins: str
    # "Not" B, B "is wrong", and A and B "are wrong".
    denies: str
    dismisses: str
    dismisses_all: str
    # "That is wrong", of the option that was named last.
    retracts: str
    # The reply only supposes an option, takes none, or takes back what it said.
    supposes: str
    declines: str
    corrects: str
    # The ways of declining that leave a choice standing if it came first: "B", and then "I cannot tell for sure".
    is_unsure: str
    # What begins a contrast, a reason and a conclusion.
    contrasts: str
    explains: str
    concludes: str
    has_spaces: bool = True


LANGUAGES = {
    "English": ChoicePhrases(
        states=r"(?:answer|(?:correct|best|right|closest|final|my|likely|appropriate|suitable) (?:option|choice|match))"
        r"(?: (?:option|choice))?(?: letter)?(?:['\"]? ?[:=]|(?=\n)| [-–—](?= \(?[A-Z]\b)"
        r"|(?: (?:to|for|from|based|given|among|here|that)\b[^.:\n]{0,80}?)? (?:is|(?:would|should|must|will) be))"
        r"|(?:I(?: would| will|'d|'ll)?|let's) (?:pick|choose|select|go with)"
        r"(?! [A-Z] as (?:the|our) (?!answer|correct|best|final))|closest(?: one)? (?:is|would be)"
        r"|(?:option|choice):(?= ?\(?[A-Z]\b)",
        confirms=r"(?:is|would be) the (?:(?:correct|right|best|closest) (?:answer|option|choice|match)|answer)",
        names=r"option|choice|letter",
        leads=r"is|it's|be|both|either|between|say|think|believe|guess|with|not|nor",
        follows=r"is|as|would|seems|fits|nor",
        joins=r"or|and",
        denies=r"not|no(?![,.!]| wait)|never|neither|nor|none|cannot|[a-z]{2,6}n't|without|unlike|except"
        r"|(?:rather|other) than|instead of|anything but|hardly|unlikely|I doubt|discard|reject|too \w+ to be"
        r"|nothing(?! (?:but|else|more|less|short))|nowhere|(?:is|'s|sounds?|looks?) far from|absence of|devoid of"
        r"|(?:different|distinct|differs?) from|(?:the )?opposite of"
        r"|rul(?:e|ed|es|ing) out|eliminat\w+|exclud\w+"
        r"|(?:wrong|incorrect|tempting|second[- ]best|previous) (?:one|option|choice|answer)s?(?: is:?| are:?|:)\n?",
        dismisses=r"(?:is|are|was|seems?|(?:would|can|should|must) be) (?:also |the |an? )?"
        r"(?:not|wrong|incorrect|false|unlikely|absent|impossible|ruled out|eliminated|excluded)"
        r"|(?:is|are|was|does|do|would|ca)n't|(?:does|do|would|can) ?not|makes no sense",
        dismisses_all=r"are (?:both |all )?(?:not|wrong|incorrect|false|ruled out)",
        retracts=r"(?:(?:that|this)(?: answer| choice| option)?|which|it)(?:(?: is| was|'s| would be)(?: \w+ly)? "
        r"(?:wrong|incorrect|mistaken|a mistake|an error|not (?:right|correct|it))"
        r"|(?: isn't| wasn't| can't be| cannot be) (?:right|correct|it))|I take (?:that|it) back",
        supposes=r"if|(?:suppos|assum)(?:e|ing)(?: that)?(?= the answer| it is)|I (?:first )?thought(?= the answer| it)"
        r"|(?<!what )(?:you|one|some|many|people|students) (?:might |may |could |often )?(?:think|say|said|reply|write)"
        r"|in the form(?:at)?(?= [\"“])",
        declines=r"whether|(?:can(?:no|')t|(?:unable|impossible|not possible|not able) to) "
        r"(?:tell|say|determine|decide|hear|listen|identify|answer|(?:see|view) (?:the |any )?(?:image|picture)s?)"
        r"|(?:none|neither) of (?:them|these|those|the above|the (?:\w+ ){0,2}(?:option|choice|answer)s)"
        r"|no (?:\w+ )?(?:option|choice|answer)s? (?:is|are|fits?|match(?:es)?|appl(?:y|ies))"
        r"|(?:not|isn't) (?:listed|(?:among|in|one of) the (?:\w+ ){0,2}(?:option|choice|answer)s)",
        is_unsure=r"whether|(?:can(?:no|')t|(?:unable|impossible|not possible|not able) to) (?:tell|say|determine)",
        corrects=r"wait|actually|on second thought|correction|maybe|perhaps|alternatively"
        r"|sorry(?! for|,? (?:but )?I can)|oops|I meant?|I was wrong|my mistake|scratch that"
        r"|re-?check|reconsider|(?<=[.,!]\s)no(?=[,.!])",
        contrasts=r"but|so|however",
        explains=r"because|since|although|though|whereas",
        concludes=r"therefore|thus|hence|so|in conclusion",
    ),
    "Chinese": ChoicePhrases(
        states=r"(?:答案|(?:正[确確]|最佳|最[终終]|最合[适適]|最接近|符合[题題]意)的?(?:[选選][项項择擇]|一[项項]))"
        r"(?:字母)?(?:[应應][该該当當]?|就|可能)? ?(?:[是为為:】]|[选選][择擇]?|(?=\(?[A-Z]))|答:|正[确確]的是"
        r"|(?:故|所以|因此|[应應][该該当當]?|我[会會]?|本[题題]),? ?[选選](?![项項])[择擇]?"
        r"|(?<![不没沒别別])[选選][择擇]?:?(?= ?\(?[A-Z])",
        confirms=r"(?:[选選]?[项項])?[是为為](?:正[确確]|最佳)的?(?:答案|[选選][项項])",
        names=r"[选選][项項]|字母",
        leads=r"[是为為]|排除",
        follows=r"[选選]?[项項]|正[确確]|[是对對吧而]|符合",
        joins=r"或者?是?|[和与與及、]|[还還]是",
        denies=r"不(?:是|[选選]|可能|[应應会會像])|[并並而]非|排除|[没沒]有"
        r"|不(?:[认認][为為]|[觉覺]得|[能要可该該][选選])|[错錯][误誤]的?(?:答案|[选選][项項])[是为為:]",
        dismisses=r"(?:[选選]?[项項])?[也都是]?(?:[错錯]|不(?:[对對是]|正[确確]|符|可能|成立))",
        dismisses_all=r"(?:[选選]?[项項])?[都均皆]是?(?:[错錯]|不)",
        retracts=r"[这這那](?:个答案)?(?:是[错錯][误誤]?的|不[对對]|不正[确確])",
        supposes=r"如果|假[设設如]|若|以[为為](?=答案)|一[开開]始[认認][为為]",
        declines=r"(?:[无無]法|不能)(?:[确確]定|判[断斷]|回答)|是否|(?:[选選][项項]|以上)[都均]不"
        r"|[没沒]有(?:正[确確]|符合|合[适適])",
        is_unsure=r"(?:[无無]法|不能)(?:[确確]定|判[断斷])|是否",
        corrects=r"等等|不[对對],|更正|也可能|或[许許]|抱歉|[对對]不起|我[算看搞弄]?[错錯]了",
        contrasts=r"但是?|而是|然而",
        explains=r"因[为為]|由[于於]|[虽雖]然",
        concludes=r"所以|因此|故|[综綜]上",
        has_spaces=False,
    ),
    "Japanese": ChoicePhrases(
        states=r"(?:答え|正解|正答|解答|回答|(?:正しい|適切な)(?:選択肢|もの|の)) ?(?:は,?、?|:)",
        confirms=r"(?:が(?:正解|答え)|を選(?:びます|択します|ぶ))",
        names=r"選択肢",
        leads=r"は|なく",
        follows=r"で[すし]|だ|[がはを]|になり",
        joins=r"または|又は|もしくは|あるいは|[かとや、]",
        denies=r"除外するのは|(?:不正解|誤答|誤った答え)は",
        dismisses=r"(?:では|じゃ)(?:な[いく]|ありません)|[はも](?:誤り|間違|不正解|違い|正しく[なあ])"
        r"|[はが](?:正解|答え)(?:では|じゃ|とは限)|(?:だ|である)?とは思(?:いません|わな|えな)",
        dismisses_all=r"[もは](?:どちらも|すべて)(?:誤り|間違|不正解)",
        retracts=r"[そこ]れは(?:間違い|誤り)(?:です|でした|だ)",
        supposes=r"もし(?!く)|仮に",
        declines=r"(?:わ|分)かりません|(?:判断|特定)できません|かどうか|(?:どれ|いずれ|どの選択肢)に?も"
        r"|該当(?:なし|しません)",
        is_unsure=r"(?:わ|分)かりません|(?:判断|特定)できません|かどうか",
        corrects=r"いや|訂正|やはり|すみません|失礼|間違えました",
        contrasts=r"しかし|ですが",
        explains=r"なぜなら",
        concludes=r"したがって|従って|よって|つまり",
        has_spaces=False,
    ),
    "Korean": ChoicePhrases(
        states=r"(?:정답|답변?|(?:올바른|옳은|알맞은) (?:선택지|것)) ?(?:[은는]|:)",
        confirms=r"번?(?:[이가] 정답(?!이 아)|[을를] 선택(?:합|하겠))",
        names=r"선택지|보기|옵션",
        leads=r"[은는]|아니라",
        follows=r"번|입니다|[이가은는을를예]",
        joins=r"또는|혹은|이?나|[와과]",
        denies=r"아닌 것은|(?:오답|틀린 답)[은는]",
        dismisses=r"번?[이가은는]? ?(?:정답이 )?(?:아[니닙닌]|틀[렸린립]|오답)|번?[을를] 선택하지",
        dismisses_all=r"번?[은는]? ?(?:모두|둘 다) (?:틀|오답|아)",
        retracts=r"(?:그것은|그건|이것은) (?:틀렸습니다|오답입니다)",
        supposes=r"만약|만일",
        declines=r"(?:알|판단할) 수 없|모르겠|(?:정답|답|선택지)[이가은는] 없|어느 것도",
        is_unsure=r"(?:알|판단할) 수 없|모르겠",
        corrects=r"잠깐|정정|어쩌면|죄송|아니요?,",
        contrasts=r"하지만|그러나|이고",
        explains=r"왜냐하면",
        concludes=r"따라서|그러므로|결론적으로",
        has_spaces=False,
    ),
    "French": ChoicePhrases(
        states=r"(?:réponse|(?:bonne|meilleure) option|(?:bon|meilleur|mon) choix|(?:option|choix) correcte?)"
        r"(?: (?:correcte|finale|exacte|juste))?(?: ?:| (?:est|serait))|je choisis",
        confirms=r"est la (?:bonne réponse|réponse correcte)",
        names=r"option|choix|lettre|réponse",
        leads=r"est|la|le|pas|ni",
        follows=r"est|n'est",
        joins=r"ou(?: bien)?|et",
        denies=r"pas|ni|jamais|aucune?|sauf|plutôt que|(?:mauvaise|fausse) réponse(?: ?:)?",
        dismisses=r"n(?:'|e )\w+ pas|est (?:fausse|faux|incorrecte?)",
        dismisses_all=r"sont (?:fausses|faux|incorrecte?s)",
        retracts=r"(?:c'est|c'était|ce qui est) (?:faux|incorrect|une erreur)",
        supposes=r"si|je pensais",
        declines=r"aucune? (?:des|de ces|réponse|option|choix)"
        r"|(?:ne peux pas|impossible de) (?:dire|déterminer|répondre)",
        is_unsure=r"(?:ne peux pas|impossible de) (?:dire|déterminer)",
        corrects=r"attendez|en fait|peut-être|pardon|désolée?|(?<=[.,!]\s)non(?=[,.!])",
        contrasts=r"mais|cependant",
        explains=r"parce que?|car|puisque",
        concludes=r"donc|ainsi|par conséquent",
    ),
    "German": ChoicePhrases(
        states=r"(?:antwort|lösung|(?:richtige|korrekte|beste|meine) (?:option|wahl))(?: ?:| (?:ist|lautet|wäre))"
        r"|(?:ist|lautet) die (?:(?:richtige|korrekte) )?(?:antwort|lösung)(?= \(?[A-Z]\b|:)|ich wähle|richtig ist",
        confirms=r"ist die (?:richtige|korrekte) (?:antwort|lösung|option)",
        names=r"option|buchstabe|antwort",
        leads=r"ist|also|doch|daher|somit|nicht|noch",
        follows=r"ist",
        joins=r"oder|und",
        denies=r"nicht|keine?[mnrs]?|weder|außer|statt|falsche (?:antwort|lösung|option):?",
        dismisses=r"ist (?:nicht|falsch)|(?:stimmt|passt|kann|trifft) nicht",
        dismisses_all=r"sind (?:beide )?(?:falsch|nicht)",
        retracts=r"das (?:ist|war) falsch|das stimmt nicht",
        supposes=r"wenn|falls|ob",
        declines=r"keine (?:der|dieser|antwort|option)|nicht (?:sagen|bestimmen|beantworten)",
        is_unsure=r"nicht (?:sagen|bestimmen)",
        corrects=r"moment mal|eigentlich|vielleicht|korrektur|entschuldigung|(?<=[.,!]\s)nein(?=[,.!])",
        contrasts=r"aber|sondern|jedoch",
        explains=r"weil|denn|da|obwohl",
        concludes=r"daher|somit|folglich|deshalb",
    ),
    "Spanish": ChoicePhrases(
        states=r"(?:respuesta|(?:opción|alternativa) correcta|mejor opción)(?: (?:correcta|final))?"
        r"(?: ?:| (?:es|sería))"
        r"|elijo|escojo",
        confirms=r"es la (?:respuesta|opción) correcta",
        names=r"opción|letra|inciso|alternativa",
        leads=r"es|la|el|ni",
        follows=r"es|no",
        joins=r"o|y",
        # English has "no" already.
        denies=r"ni|nunca|ningun[ao]|excepto|en lugar de"
        r"|(?<=no )(?:creo|pienso)|(?:respuesta|opción) (?:incorrecta|equivocada) es",
        dismisses=r"no es|es (?:incorrect|fals)[ao]",
        dismisses_all=r"son (?:incorrect|fals)[ao]s",
        retracts=r"eso (?:es incorrecto|está mal|es un error)",
        supposes=r"suponiendo",
        declines=r"ningun[ao] (?:de|opción|respuesta)|no (?:puedo|se puede|es posible) (?:decir|determinar|responder)",
        is_unsure=r"no (?:puedo|se puede|es posible) (?:decir|determinar)",
        corrects=r"espera|en realidad|quizás?|tal vez|perdón|me equivoqué",
        contrasts=r"pero|sino|sin embargo",
        explains=r"porque|ya que|aunque",
        concludes=r"por (?:lo )?tanto|así que|en conclusión",
    ),
    "Portuguese": ChoicePhrases(
        states=r"(?:resposta|(?:opção|alternativa) (?:correta|certa)|melhor opção)(?: (?:correta|certa|final))?"
        r"(?: ?:| (?:é|seria))|escolho|gabarito ?:",
        confirms=r"é a (?:resposta|opção|alternativa) (?:correta|certa)",
        names=r"opção|letra|alternativa",
        leads=r"é(?: [ao])?|ou a|e a|nem",
        follows=r"é|está|não",
        joins=r"ou|e",
        denies=r"não(?![,.!])|nem|nunca|nenhuma?|exceto|em vez de"
        r"|(?:resposta|opção|alternativa) (?:errada|incorreta) é",
        dismisses=r"não (?:é|está)|(?:é|está) (?:incorret|errad|fals)[ao]",
        dismisses_all=r"(?:são|estão) (?:incorret|errad|fals)[ao]s",
        retracts=r"isso (?:está|é) (?:errado|incorreto)",
        supposes=r"supondo|(?<!-)se(?= a (?:resposta|opção|alternativa))",
        declines=r"nenhuma? (?:d[ao]s|dest[ae]s|dess[ae]s|opção|alternativa|resposta)"
        r"|não (?:posso|consigo|é possível) (?:dizer|determinar|responder)",
        is_unsure=r"não (?:posso|consigo|é possível) (?:dizer|determinar)",
        corrects=r"espere|na verdade|talvez|desculpe|(?<=[.,!]\s)não(?=[,.!])",
        contrasts=r"mas|porém",
        explains=r"porque|pois|embora",
        concludes=r"portanto|logo|assim",
    ),
    "Russian": ChoicePhrases(
        states=r"(?:ответ|(?:правильный|верный) вариант)(?: ответа)?(?: ?[:–—-]| это| будет|(?= \(?[A-Z]\b))"
        r"|(?:ответом|вариантом) (?:является|будет)|выбираю",
        confirms=r"[–—-] (?:правильный|верный) (?:ответ|вариант)",
        names=r"вариант|буква",
        leads=r"это|не|ни",
        follows=r"не|неверн\w+|верн\w+|подходит",
        joins=r"или|либо|и",
        denies=r"не|ни|кроме|вместо|не(?:правильный|верный) (?:ответ|вариант)(?::| [–—-] )?",
        dismisses=r"не (?:подходит|является|верен|верн\w+)|неверен|неверн\w+|неправильн\w+",
        dismisses_all=r"неверны|не подходят",
        retracts=r"это (?:неверно|неправильно|ошибка)",
        supposes=r"если|(?<=не думаю, )что",
        declines=r"ни один|ни одного|нет (?:правильного|верного)"
        r"|(?:не могу|невозможно) (?:сказать|определить|ответить)",
        is_unsure=r"(?:не могу|невозможно) (?:сказать|определить)",
        corrects=r"подождите|на самом деле|может быть|извините|простите|хотя нет|(?<=[.,!]\s)нет(?=[,.!])",
        contrasts=r"но|однако|а",
        explains=r"потому что|так как|поскольку|хотя",
        concludes=r"следовательно|итак|таким образом|поэтому|значит",
    ),
}

# Narrower than \b, which sees no boundary between a Latin word and Chinese.
_LETTER = "[a-zà-öø-ÿа-яё]"


def phrases(*kinds: str) -> str:
    """A pattern for the phrases of these kinds, which are fields of `ChoicePhrases`, in any language."""

    def among(has_spaces: bool) -> str:
        languages = [language for language in LANGUAGES.values() if language.has_spaces == has_spaces]
        return "|".join(getattr(language, kind) for language in languages for kind in kinds)

    return f"(?i:(?<!{_LETTER})(?:{among(True)})(?!(?<={_LETTER}){_LETTER})|{among(False)})"


def finder(*kinds: str) -> re.Pattern[str]:
    return re.compile(phrases(*kinds))
