"""The reasons that servers give for the end of a reply, and what each means."""

# The server broke off, through no fault of the model. Worth another try.
BROKEN = "broken"

_REASONS = {
    "stop": "stop end_turn stop_sequence eos eos_token complete completed tool_calls tool_use function_call",
    "cut_off": "length max_tokens max_output_tokens model_length model_context_window_exceeded repetition",
    "refused": "content_filter refusal safety image_safety recitation prohibited_content blocklist spii sensitive",
    "bad_tool_call": "malformed_function_call unexpected_tool_call function_call_filter",
    BROKEN: "error abort aborted cancelled timeout insufficient_system_resource network_error server_error overloaded "
    "reasoning_deadline_exceeded",
}
ENDINGS = {reason: meaning for meaning, reasons in _REASONS.items() for reason in reasons.split()}
CALLS_TOOLS = ("tool_calls", "tool_use", "function_call")


def meaning_of(reason: str) -> str | None:
    """A reply's `finish`, or BROKEN, or None for an unknown reason. Gemini adds a detail after a colon."""
    return ENDINGS.get(reason.partition(":")[0].strip().lower()) if reason else "stop"
