"""The built-in assistant: a model with tools. Its messages are its whole state, so it can be resumed."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from functools import lru_cache, partial
from typing import cast, get_args

from medpartd.assistants.answer import Reply
from medpartd.assistants.dispatch import Dispatcher
from medpartd.assistants.messages import Message, Opaque, ToolCall, ToolResult, from_user
from medpartd.assistants.model import ModelInput, Provider, Turn
from medpartd.assistants.prices import estimate
from medpartd.assistants.protocol import Assistant, AssistantInfo, NoReply, Request, Respond
from medpartd.assistants.usage import Usage
from medpartd.files import digest
from medpartd.settings import Price
from medpartd.suites.questions import Refusal
from medpartd.suites.suite import Suite

MAX_TURNS = 8
MAX_REWRITES = 3

TakeTurn = Callable[[ModelInput, Request, Reply], Awaitable[Turn]]  # gets the reply so far

_ENDINGS = {
    "done": None,
    "cut_off": "it reached its `max_output_tokens`",
    "refused": "the model refused",
    "context_full": "the conversation outgrew the model's context window",
}
_digest = lru_cache(maxsize=32)(digest)  # the prompt is long, and the same for every question


class ToolLoop(Assistant):
    reads_prompt = True

    def __init__(self, info: AssistantInfo, provider: Provider, price: Price | None) -> None:
        self.info, self.provider, self.price = info, provider, price
        self.knows_cost_in_advance = price is not None

    async def check(self) -> str:
        await self.provider.check()
        if not self.price:
            return f"{self.provider.model} is available, at an unknown price"
        price = f"${self.price.input:g} in and ${self.price.output:g} out per million tokens"
        return f"{self.provider.model} is available, at {price}"

    def estimated_usd(self, system: str, answers: int) -> float | None:
        return estimate(system, answers, self.price) if self.price else None

    @asynccontextmanager
    async def open(self, suite: Suite, run_id: str) -> AsyncIterator[Respond]:
        async with self.provider.open(suite.project.settings.question_timeout / 3) as model:
            dispatcher = Dispatcher(model, self.provider, self.price)
            yield partial(
                run_loop,
                lambda given, request, reply: dispatcher.turn(given, request.meter),
                self.provider.model,
            )


async def run_loop(take_turn: TakeTurn, model: str, request: Request) -> Reply:
    reply, tools = request.begun.model_copy(deep=True), request.tools.offered
    reply.memory = {"thought_under": _digest(model, request.system, tuple(tool.name for tool in tools))}
    while True:
        await _use_tools(request, reply)
        if _ends_by_declining(reply):
            return reply
        if _failures_in_a_row(reply) > MAX_REWRITES:
            reply.ending = f"its query still failed after {MAX_REWRITES} rewrites"
            return reply
        if sum(message.role == "assistant" for message in reply.messages) >= MAX_TURNS:
            reply.ending = f"it used all {MAX_TURNS} turns"
            return reply

        messages = [*_earlier(request, reply), from_user(request.prompt), *reply.messages]
        turn = await take_turn(ModelInput(request.system, tools, messages), request, reply)
        if turn.stop == "broken":
            raise NoReply(f"the API stopped the reply with `{turn.stop_reason}`")
        reply.messages.append(turn.message)
        reply.usage += turn.usage or Usage()
        if turn.stop == "go_on":
            continue
        # A call in a reply that ended otherwise may be half a query, which could run and mislead.
        if calls := turn.message.each(ToolCall):
            notice = "Not run: the reply ended before this call was complete."
            refusals = [ToolResult(call_id=call.id, text=notice, failed=True) for call in calls]
            reply.messages.append(Message(role="user", parts=[*refusals]))
        reply.text, reply.ending = turn.message.text, _ENDINGS[turn.stop]
        return reply


async def _use_tools(request: Request, reply: Reply) -> None:
    """Answer the calls of the last turn that have no result yet, in order."""
    messages = reply.messages
    if messages and messages[-1].each(ToolCall):
        messages.append(Message(role="user", parts=[]))
    if messages:
        request.keep(reply)
    if messages and messages[-1].role == "user":
        results = messages[-1].parts
        for call in messages[-2].each(ToolCall)[len(results) :]:
            results.append(await request.tools.use(call, [*request.history, reply]))


def _ends_by_declining(reply: Reply) -> bool:
    """The call's message is the reply, so no further request is paid for."""
    for use in reply.tool_uses():
        if use.name in get_args(Refusal) and not use.failed:
            reply.declined, reply.text = cast(Refusal, use.name), use.arguments["message"]
    return reply.declined is not None


def _earlier(request: Request, reply: Reply) -> Iterator[Message]:
    """A model refuses thinking that was signed under another prompt, as after a glossary edit."""
    for exchange in request.history:
        yield from_user(exchange.prompt)
        keeps_thinking = exchange.memory == reply.memory
        for message in exchange.messages:
            parts = [part for part in message.parts if keeps_thinking or not isinstance(part, Opaque)]
            yield Message(role=message.role, parts=parts)


def _failures_in_a_row(reply: Reply) -> int:
    failures = 0
    for message in reply.messages:
        if results := message.each(ToolResult):
            failures = failures + 1 if all(result.failed for result in results) else 0
    return failures
