"""What servers say when a request fails, and whose fault it is. The first row that fits decides."""

import enum
import re
from collections.abc import Container
from typing import NamedTuple


class Blame(enum.Enum):
    MODEL = "a miss"
    PASSING = "a retry"
    SAMPLE = "this sample's error"
    SETUP = "the run stops"
    # The setup's until the server has taken some request, and after that the sample's.
    UNCLEAR = "either"


class Quirk(NamedTuple):
    """`words` is sought in the error's message and codes. `complaints.py` fills the braces in `advice`."""

    name: str
    statuses: Container[int]
    words: str
    blame: Blame
    advice: str = ""
    # Of the reply, where the model is to blame.
    finish: str = "refused"
    # Whether the row can apply to a `Service`, which has no model.
    for_services: bool = True
    # Words that rule the row out.
    unless: str = ""


_ANY, _CLIENT = range(1000), range(500)
_MEDIA = r"(audio|image|image_url|input_audio|vision|multi-?modal)"
_BAD_FIELD = (
    r"(unsupported|unknown|unrecognized|unexpected)[_ ](request )?(parameter|field|argument|value)"
    r"|extra (inputs|fields) (are )?not permitted"
)
_CONTENT = r"(input|output|prompt|content|request|response|message|text|image|audio)s?"

QUIRKS = (
    # First, since Ollama and llama.cpp go on to quote the model, which may have said anything.
    Quirk(
        "unparsed tool call",
        _ANY,
        r"error parsing tool call|does not match the expected peg-\w+ format|failed to parse tool call arguments",
        Blame.MODEL,
        finish="bad_tool_call",
        for_services=False,
    ),
    Quirk(
        "closed account",
        (200, 400, 403, 422),
        r"\b(account|organi[sz]ation|project|key|user|access|ip( address)?) (is|was|has been|have been)( \w+ly)? "
        r"(flagged|suspended|banned|deactivated|disabled|terminated|revoked)"
        r"|(account|organi[sz]ation|access)[_ ](flagged|suspended|deactivated|terminated)",
        Blame.SETUP,
        "The service has closed or restricted the account behind {key}.",
    ),
    Quirk(
        "bad tool call",
        _CLIENT,
        r"tool_use_failed|but model called a tool",
        Blame.MODEL,
        finish="bad_tool_call",
    ),
    Quirk(
        "output limit",
        (200, 400),
        r"max_tokens or model output limit was reached",
        Blame.MODEL,
        finish="cut_off",
        for_services=False,
    ),
    Quirk(
        "moderation",
        (200, 400, 403, 422),
        rf"\b{_CONTENT} ((is|was|were|has been|have been) flagged|flagged (by|as|for))|\bcontent_filter\b"
        r"|(violat|trigger|against|blocked|filtered|rejected).{0,60}content (management |filtering )?polic"
        r"|content_policy_violation|ResponsibleAIPolicyViolation|PROHIBITED_CONTENT"
        r"|limited access to this content for safety reasons|data_?inspection_?failed",
        Blame.MODEL,
        unless=rf"{_BAD_FIELD}|validation error|\bsuspended\b|(moderation|filter)\w* .{{0,20}}(unavailable|timed out)",
    ),
    Quirk("in-flight budget", (402,), r"in_flight_budget", Blame.PASSING),
    Quirk(
        "budget",
        (402, 403),
        r"budget|key.limit|(spend|spending|credit) limit",
        Blame.SETUP,
        "A spending limit on {key} is reached. Raise it or wait for it to reset, then resume.",
    ),
    Quirk("payment", (402,), "", Blame.SETUP, "The account behind {key} has no credit left. Add some, then resume."),
    Quirk(
        "no credit",
        _ANY,
        r"insufficient_quota|credit_balance_exhausted|_spend_limit_exceeded|usage_limit_exceeded|NO_MORE_CREDITS"
        r"|credit balance is too low|insufficient (credit|balance)",
        Blame.SETUP,
        "The account behind {key} has no credit left. Add some, then resume.",
    ),
    Quirk(
        "proxy login",
        (407,),
        "",
        Blame.SETUP,
        "The proxy wants a login. Write it as http://USER:PASSWORD@HOST, or put the server's host in NO_PROXY.",
    ),
    Quirk(
        "needs audio",
        _ANY,
        r"requires that either input content|requires? (an? )?audio",
        Blame.SETUP,
        "{model} takes only requests that have audio. In place of --blind, pass --silence. "
        "For text alone, choose another {option}.",
        for_services=False,
    ),
    Quirk(
        "no audio extra",
        _ANY,
        r"install vllm\[audio\]",
        Blame.SETUP,
        "The server cannot decode audio. Install vllm[audio] there and start it again.",
    ),
    Quirk(
        "no chat template",
        _ANY,
        r"(default|no|provide a|without a|does not have a|missing) chat.template|chat.template is not (set|defined)",
        Blame.SETUP,
        "{model} has no chat template. Serve an instruction-tuned model, or start the server with a template.",
        for_services=False,
    ),
    Quirk(
        "needs Responses",
        _CLIENT,
        r"(use|only (supported|available) (in|on|through|via)) (the )?(/?v1/responses|responses api)"
        r"|tools with reasoning_effort are not supported",
        Blame.SETUP,
        "{model} takes this request only through the Responses API. Pass {api_option}=responses.",
        for_services=False,
    ),
    Quirk(
        "needs a stream",
        (400,),
        r"only supports? stream(ing)? mode|does not support http call",
        Blame.SETUP,
        "{model} answers only as a stream. Pass --stream.",
        for_services=False,
    ),
    Quirk(
        "no encrypted reasoning",
        (400, 422),
        r"encrypted.content (is )?not supported|['`\"]include['`\"].{0,20} not supported",
        Blame.SETUP,
        "{model} has no encrypted reasoning to return. Pass {params}=include=null.",
        for_services=False,
    ),
    Quirk(
        "wrong API",
        _ANY,
        r"does not support (the )?\w+( \w+)? API|is not a chat model|does not support (chat|transcription)",
        Blame.SETUP,
        "{model} does not serve this API. A chat model goes in --model. A speech recogniser goes in --stt, or in "
        "--model with --api=transcription if the benchmark calls model.transcribe.",
        for_services=False,
    ),
    Quirk(
        "no such media",
        _ANY,
        rf"{_MEDIA}s?( inputs?| content)? (is |are )?(not|only) supported"
        rf"|(not|n't) support {_MEDIA}s?\b(?! (format|type|file|of|with))|is not a multi-?modal model"
        rf"|no endpoints found that support|expected to be either text or image_url|at most 0 {_MEDIA}"
        rf"|(unknown|unsupported) (content |part )+type|invalid value: '{_MEDIA}'",
        Blame.SETUP,
        "{model} does not take this media. Choose another {option}, or for audio transcribe first with --stt=SPEC.",
        for_services=False,
    ),
    Quirk(
        "unknown model",
        _CLIENT,
        r"model_not_found|model_decommissioned|(unknown|invalid|no such) model|not a valid model"
        r"|model\b.{0,120}\b(does not exist|not found)",
        Blame.SETUP,
        "The server does not know the model {model!r}. Check {option}.",
        for_services=False,
    ),
    Quirk("no key", (401,), "", Blame.SETUP, "The key was refused. Set {key} to one that this server accepts."),
    Quirk(
        "bad key",
        _ANY,
        r"invalid[_ ]api[_ ]key|api[_ ]key[_ ](not valid|invalid|expired)|valid api key|not authenticated",
        Blame.SETUP,
        "The key was refused. Set {key} to one that this server accepts.",
    ),
    Quirk("blocked request", (403,), r"(request|content|prompt) (was |is )?blocked|guardrail|robots", Blame.SAMPLE),
    Quirk(
        "forbidden",
        (403,),
        "",
        Blame.UNCLEAR,
        "The server denies access, for the reason above. Check what {key} is allowed to use.",
    ),
    Quirk(
        "wrong address",
        (404, 405, 501, *range(300, 400)),
        "",
        Blame.SETUP,
        "Check the model's name and the URL in {option}. The URL usually ends in /v1.{api}",
        for_services=False,
    ),
    Quirk("wrong service address", (404, 405, 501, *range(300, 400)), "", Blame.SETUP, "Check {option}."),
    Quirk(
        "bad field",
        (400, 422),
        rf"{_BAD_FIELD}|reasoning_effort|tool.choice|not support tools",
        Blame.SETUP,
        "The server refuses a field of the request. Change {params}, or {option}.",
        for_services=False,
    ),
    Quirk(
        "too long",
        (400, 413, 422),
        r"context (length|size|window)|context_length|too (long|large)|maximum .{0,30}(length|size|duration)",
        Blame.SAMPLE,
    ),
    Quirk("passing", (200, 408, 409, 429, *range(500, 1000)), "", Blame.PASSING),
)


def find_quirk(status: int, words: str, *, is_service: bool, sent: str = "") -> Quirk | None:
    """Words that are also in the text that was `sent` may be quoted from it, and so decide nothing."""
    sent = sent.lower()

    def says(pattern: str) -> bool:
        return any(not found[0] or found[0].lower() not in sent for found in re.finditer(pattern, words, re.I))

    fitting = (quirk for quirk in QUIRKS if status in quirk.statuses and (quirk.for_services or not is_service))
    return next((quirk for quirk in fitting if says(quirk.words) and not (quirk.unless and says(quirk.unless))), None)
