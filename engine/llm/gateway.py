"""The one way in which a run asks a model."""

import asyncio
import random
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import get_args

from autosci.engine.errors import UsageError
from autosci.engine.llm.diagnosis import Diagnosis, Kind, diagnose, filtered, key_variable, worker_death
from autosci.engine.llm.errors import ModelRefused, ModelUnavailable
from autosci.engine.llm.process import Exchange, Worker
from autosci.engine.llm.prompt import DoesNotFit, Fitted, Prompt, fit, rewritten
from autosci.engine.llm.reply import Reply, without_thinking
from autosci.engine.llm.route import Route, choose_route
from autosci.engine.llm.tokens import message_tokens, text_tokens
from autosci.engine.llm.window import DEFAULT_WINDOW, Window
from autosci.engine.llm.wire import Complete, Completion, Describe, Facts, Failure, encodable
from autosci.engine.secrets import Secrets
from autosci.engine.text import duration
from autosci.store.records import Message, ModelCall, Price, Role, Settings

PROBE = "Reply with OK."
PROBE_SKILL = "check"

_PROBE_TOKENS = 16
_PROBE_SECONDS = 20.0
# A reasoning model may answer the probe's small cap with an error, which still shows that it is there.
_ABOUT_OUTPUT_CAP = re.compile(r"max_(?:\w+_)?tokens|output limit")
_BACKOFF_SECONDS = (0.5, 2.0, 8.0)
_LONGEST_WAIT_SECONDS = 120
_MOST_OVERFLOWS = 8


class Gateway:
    """The models of one run. Any number of tasks may ask at once; nothing starts until one does."""

    def __init__(
        self,
        settings: Settings,
        environment: Mapping[str, str],
        record: Callable[[ModelCall], Awaitable[None]],
    ) -> None:
        self._settings = settings
        self._variables = {name for name, value in environment.items() if value}
        self._secrets = Secrets(environment)
        self._record = record
        self._worker = Worker(environment)
        self._facts: dict[str, Facts] = {}
        self._windows: dict[tuple[str, str | None], Window] = {}
        self._settling: set[asyncio.Task[Completion | Failure]] = set()
        self._closed = asyncio.Event()

    async def check(self) -> None:
        """Raises a `UsageError` for a model that no amount of waiting would make usable."""
        roles: dict[Route, Role] = {}
        for role in get_args(Role):
            if self._settings.model_for(role):
                try:
                    route = await self._route(role)
                except ModelRefused as error:
                    raise UsageError(str(error)) from None
                roles.setdefault(route, role)
        for route in roles:
            if self._settings.budget.usd is not None and route.price is None:
                raise UsageError(
                    f"budget.usd cannot be kept, because {route.model} has no known price. In autosci.toml, "
                    f'add under [prices] the dollars for a million tokens: "{route.model}" = '
                    "{ input = 1.0, output = 4.0 }"
                )
        for route, role in roles.items():
            await self._probe(route, role)

    async def ask(self, role: Role, prompt: Prompt, node: int | None) -> Reply:
        """Raises `ModelUnavailable` or `ModelRefused`. Each attempt is recorded."""
        route = await self._route(role)
        window = self._window(route)
        # Before the cutting, which could leave half of a key that would no longer be recognised.
        prompt = rewritten(prompt, self._clean)
        delays, overflows = iter(_BACKOFF_SECONDS), 0
        while True:
            fitted = self._fit(prompt, route, window)
            call = ModelCall(
                node=node,
                role=role,
                model=route.model,
                skill=prompt.skill,
                skill_version=prompt.skill_version,
                messages=[turn.but(content=self._clean(turn.content)) for turn in fitted.messages],
            )
            outcome = await self._send(route, call, self._settings.model_timeout)
            if isinstance(outcome, Completion):
                window.calibrate(message_tokens(fitted.messages), outcome.input_tokens)
                return _reply(outcome, route, fitted)
            diagnosis = self._diagnose(outcome, route)
            if diagnosis.overflow and overflows < _MOST_OVERFLOWS:
                overflows += 1
                window.shrink(message_tokens(fitted.messages), diagnosis.overflow)
            else:
                await self._back_off(diagnosis, next(delays, None), outcome.retry_after)

    async def price(self, role: Role) -> Price | None:
        return (await self._route(role)).price

    async def close(self) -> None:
        """Ends the worker, and returns once every request that was sent has been recorded."""
        self._closed.set()
        await self._worker.close()
        if self._settling:
            await asyncio.wait(self._settling)

    async def _probe(self, route: Route, role: Role) -> None:
        messages = [Message(role="user", content=PROBE)]
        call = ModelCall(
            node=None, role=role, model=route.model, skill=PROBE_SKILL, skill_version="", messages=messages
        )
        outcome = await self._send(route, call, min(self._settings.model_timeout, _PROBE_SECONDS), _PROBE_TOKENS)
        if isinstance(outcome, Completion):
            return
        diagnosis = self._diagnose(outcome, route)
        refuses_anything = diagnosis.kind is Kind.THIS_REQUEST and not _ABOUT_OUTPUT_CAP.search(outcome.message)
        if diagnosis.kind is Kind.PERMANENT or outcome.stage == "unreachable" or refuses_anything:
            raise UsageError(diagnosis.message)

    async def _back_off(self, diagnosis: Diagnosis, delay: float | None, retry_after: float | None) -> None:
        """Waits until the next attempt is due, or raises if there is to be none."""
        if diagnosis.kind is Kind.PERMANENT:
            raise ModelRefused(diagnosis.message)
        if diagnosis.kind is Kind.THIS_REQUEST:
            raise ModelUnavailable(diagnosis.message)
        if delay is None:
            raise ModelUnavailable(f"{diagnosis.message} It was tried {len(_BACKOFF_SECONDS) + 1} times.")
        if retry_after is not None and retry_after > _LONGEST_WAIT_SECONDS:
            raise ModelUnavailable(f"{diagnosis.message} The server asks for a pause of {duration(retry_after)}.")
        # The jitter keeps parallel workers from coming back together.
        seconds = (delay if retry_after is None else retry_after) * random.uniform(1, 1.25)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closed.wait(), seconds)

    async def _route(self, role: Role) -> Route:
        model = self._settings.model_for(role)
        if model is None:
            raise ModelRefused(f"No model is set to {role}. Set model in autosci.toml, or pass --model.")
        facts, main = await self._describe(model), await self._describe(self._settings.model or model)
        return choose_route(self._settings, role, model, facts, main)

    async def _describe(self, model: str) -> Facts:
        deaths = 0
        while model not in self._facts:
            outcome = await self._submit(Describe(model=model)).outcome
            if isinstance(outcome, Facts):
                self._facts[model] = outcome
            elif isinstance(outcome, Failure) and (deaths := deaths + 1) > 1:
                raise ModelUnavailable(worker_death(outcome.but(message=self._clean(outcome.message))))
        return self._facts[model]

    def _window(self, route: Route) -> Window:
        size = self._settings.context_window or route.facts.window or DEFAULT_WINDOW
        return self._windows.setdefault((route.model, route.api_base), Window(size))

    def _fit(self, prompt: Prompt, route: Route, window: Window) -> Fitted:
        try:
            return fit(prompt, window.room)
        except DoesNotFit:
            raise ModelUnavailable(
                f"The prompt cannot be cut to the {window.room:,} tokens that {route.model} has room for. "
                "Use a model with a larger context window, and set context_window to its size."
            ) from None

    def _submit(self, body: Describe | Complete) -> Exchange:
        if self._closed.is_set():
            raise ModelUnavailable("The run has ended, and its models can no longer be asked.")
        return self._worker.submit(body)

    async def _send(
        self, route: Route, call: ModelCall, timeout: float, max_tokens: int | None = None
    ) -> Completion | Failure:
        exchange = self._submit(
            Complete(
                model=route.model,
                api_base=route.api_base,
                messages=call.messages,
                timeout=timeout,
                window=self._window(route).size,
                max_tokens=max_tokens,
            )
        )
        # A task of its own, so that what was spent is recorded whatever becomes of the asker.
        settling = asyncio.create_task(self._settle(exchange, route, call))
        self._settling.add(settling)
        settling.add_done_callback(self._settling.discard)
        try:
            return await asyncio.shield(settling)
        finally:
            exchange.abandon()

    async def _settle(self, exchange: Exchange, route: Route, call: ModelCall) -> Completion | Failure:
        started = time.monotonic()
        outcome = await exchange.outcome
        assert not isinstance(outcome, Facts)
        if isinstance(outcome, Completion):
            outcome = outcome.but(content=self._clean(outcome.content), reasoning=self._clean(outcome.reasoning))
            call = _answered(call, outcome, route)
        else:
            outcome = outcome.but(message=self._clean(outcome.message))
            call = _failed(call, outcome, route, self._diagnose(outcome, route).message)
        await self._record(call.but(seconds=time.monotonic() - started))
        return outcome

    def _diagnose(self, failure: Failure, route: Route) -> Diagnosis:
        diagnosis = diagnose(failure, route, key_variable(route) in self._variables)
        return replace(diagnosis, message=self._clean(diagnosis.message))

    def _clean(self, text: str) -> str:
        return encodable(self._secrets.redact(text))


def _reply(completion: Completion, route: Route, fitted: Fitted) -> Reply:
    if completion.finish_reason == "content_filter":
        raise ModelUnavailable(filtered(route.model, "the reply was withheld"))
    return Reply(
        text=without_thinking(completion.content),
        cut_off=completion.finish_reason == "length",
        model=route.model,
        shortened=fitted.shortened,
    )


def _answered(call: ModelCall, completion: Completion, route: Route) -> ModelCall:
    # litellm moves a leading think block out of the content. The record keeps all that the model wrote.
    thinking = f"<think>{completion.reasoning}</think>" if completion.reasoning else ""
    reply = thinking + completion.content
    read = completion.input_tokens or message_tokens(call.messages)
    written = completion.output_tokens or text_tokens(reply)
    return call.but(
        reply=reply,
        error="Stopped by the content filter." if completion.finish_reason == "content_filter" else None,
        input_tokens=read,
        output_tokens=written,
        cached_tokens=completion.cached_tokens,
        usd=route.cost(read, written, completion.listed_usd if completion.input_tokens else None),
    )


def _failed(call: ModelCall, failure: Failure, route: Route, message: str) -> ModelCall:
    # A provider bills a request that we walked away from, but not one that it turned down.
    read = message_tokens(call.messages) if failure.stage in ("timeout", "cancelled", "worker") else 0
    return call.but(error=message, input_tokens=read, usd=route.cost(read, 0))
