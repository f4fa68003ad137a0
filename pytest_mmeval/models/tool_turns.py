"""Answers the turn in which a server's model asks for tools. Each function gives the messages that follow."""

import asyncio
import dataclasses

from .calls.sample import sample_calls
from .messages import Message, Question
from .reply import ToolCall
from .tool_calls import NOT_RUN, unrun_call
from .tools import use_tool


async def use_tools(question: Question, message: Message, used: list[ToolCall]) -> list[Message]:
    """Run the turn's requests together, and add them to `used`."""
    message = _with_ids(question, message)
    if message.text:
        sample_calls().log("assistant", message.text)
    # All are awaited even if one fails, so that no paid result is lost.
    outcomes = await asyncio.gather(
        *(use_tool(question.tools, request.name, request.arguments) for request in message.tool_requests),
        return_exceptions=True,
    )
    messages = [message]
    for request, outcome in zip(message.tool_requests, outcomes, strict=True):
        if isinstance(outcome, BaseException):
            raise outcome
        used.append(outcome)
        messages.append(Message("tool", [outcome.result or ""], request_id=request.id))
    return messages


def leave_unrun(question: Question, message: Message, used: list[ToolCall]) -> list[Message]:
    """Add the turn's requests to `used`. If the conversation goes on, servers want a result for each all the same."""
    message = _with_ids(question, message)
    used += [unrun_call(question.tools, request.name, request.arguments) for request in message.tool_requests]
    return [message, *(Message("tool", [NOT_RUN], request_id=request.id) for request in message.tool_requests)]


def _with_ids(question: Question, message: Message) -> Message:
    earlier = sum(each.role == "tool" for each in question.messages)
    requests = [
        dataclasses.replace(request, id=request.id or f"call_{earlier + index}")
        for index, request in enumerate(message.tool_requests)
    ]
    return dataclasses.replace(message, tool_requests=requests)
