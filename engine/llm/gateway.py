"""The one way in which a run asks a model."""

import asyncio
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import get_args

from autosci.engine.errors import UsageError
from autosci.engine.llm.allowance import SHORTEST_USEFUL_REPLY, Allowance, Hold, Quote, nothing_but_review
from autosci.engine.llm.asking import Asking
from autosci.engine.llm.books import Books
from autosci.engine.llm.diagnosis import Diagnosis, Kind, filtered, worker_death
from autosci.engine.llm.errors import ModelRefused, ModelUnavailable, OverBudget
from autosci.engine.llm.outage import Schedule
from autosci.engine.llm.process import Worker
from autosci.engine.llm.prompt import DoesNotFit, Fitted, Prompt, fit, rewritten
from autosci.engine.llm.quotes import Quotes
from autosci.engine.llm.reply import Reply, without_thinking
from autosci.engine.llm.route import Route, choose_fallback, choose_route
from autosci.engine.llm.sending import Parcel, Sender
from autosci.engine.llm.tokens import message_tokens
from autosci.engine.llm.traffic import Traffic, Turn
from autosci.engine.llm.window import DEFAULT_WINDOW, Window
from autosci.engine.llm.wire import Complete, Completion, Facts, Failure
from autosci.engine.skills import load_skill
from autosci.store.records import Message, ModelCall, Price, Role, Settings

PROBE_SKILL = "check"

_PROBE_TOKENS = 16
_PROBE_SECONDS = 20.0
# A reasoning model may answer the probe's small cap with an error, which still shows that it is there.
_ABOUT_OUTPUT_CAP = re.compile(r"max_(?:\w+_)?tokens|output limit")
_MOST_OVERFLOWS = 8
_SHORTEST_PROPOSAL = "x" * 3000
_REVIEW_SHRINK = 0.8
_SCHEDULE = Schedule()


class Gateway:
    """The models of one run. Any number of tasks may ask at once; nothing starts until one does."""

    def __init__(
        self,
        settings: Settings,
        environment: Mapping[str, str],
        books: Books,
        schedule: Schedule = _SCHEDULE,
        worker: Worker | None = None,
    ) -> None:
        self._settings, self._books, self._schedule = settings, books, schedule
        self._allowance, self._quotes = Allowance(books, settings.budget), Quotes(settings.max_output_tokens)
        self._sender = Sender(environment, books, self._allowance, self._quotes, worker)
        self._traffic = Traffic(books, schedule)
        self._facts: dict[str, Facts] = {}
        self._routes: dict[Role, list[Route]] = {}
        self._windows: dict[Route, Window] = {}

    async def check(self) -> None:
        """Raises a `UsageError` for a model that no amount of waiting would make usable."""
        roles: dict[Route, Role] = {}
        for role in filter(self._settings.model_for, get_args(Role)):
            try:
                roles |= {route: role for route in await self._routes_of(role) if route not in roles}
            except ModelRefused as error:
                raise UsageError(str(error)) from None
        for route in roles:
            if self._allowance.budget.usd is not None and route.price is None:
                raise UsageError(
                    f"budget.usd cannot be kept, because {route.model} has no known price. In autosci.toml, "
                    f'add under [prices] the dollars for a million tokens: "{route.model}" = '
                    "{ input = 1.0, output = 4.0 }"
                )
        if self._books.budget is None and roles:
            await self._check_first_experiment()
        for route, role in roles.items():
            with suppress(OverBudget):  # the run may have work left that needs no model
                await self._check_route(route, role)

    async def ask(
        self, role: Role, prompt: Prompt, node: int | None, on_reply: Callable[[Reply], None] | None = None
    ) -> Reply:
        """Waits out an outage, however long. Raises `ModelUnavailable`, `ModelRefused` or `OverBudget`.

        `on_reply` is called just before the books get the call, so that the reply can be stored with it.
        """
        # Cleaned before the cutting, which could leave half of a key that would no longer be recognised.
        asking = Asking(
            role, rewritten(prompt, self._sender.clean), node, [*await self._routes_of(role)], self._schedule, on_reply
        )
        try:
            while not (reply := await self._take_turn(asking)):
                pass
            return reply
        except OverBudget as error:
            if role == "summarise":  # a proposal that is paid for can do without its description
                raise ModelUnavailable(str(error)) from None
            raise
        finally:
            self._traffic.forget(asking)

    async def ask_aside(self, role: Role, prompt: Prompt) -> Reply:
        """One attempt, which waits for nothing and whose failure holds up no other. Raises `ModelUnavailable`."""
        route = (await self._routes_of(role))[0]
        if cause := self._traffic.outages[route].cause:
            raise ModelUnavailable(cause)
        window = self._window(route)
        fitted = _fit(rewritten(prompt, self._sender.clean), route, window)
        quote = self._quotes.of_prompt(role, route, window, fitted.messages, fitted.tokens)
        if not (hold := self._allowance.try_spare(role, quote)):
            raise ModelUnavailable("what is left of the budget is kept for proposals and reviews")
        outcome = await self._send(route, role, None, prompt, fitted, hold)
        if isinstance(outcome, Failure):
            raise ModelUnavailable(self._sender.diagnose(outcome, route).message)
        return _reply(outcome, route, fitted)

    async def promise_review(self, node: int) -> None:
        """For a proposal that asks no model. Raises `OverBudget` unless its review can be paid for."""
        if review := await self._review_quote(None):
            hold = await self._allowance.reserve("propose", node, nothing_but_review(review), review)
            self._allowance.release(hold, answered=True)

    async def price(self, role: Role) -> Price | None:
        """Of the model that serves a role."""
        return (await self._routes_of(role))[0].price

    def share_worker(self) -> Worker:
        """For another gateway with the same environment. The taker closes it."""
        return self._sender.share_worker()

    async def close(self) -> None:
        """Ends the worker, and returns once every request that was sent has been recorded."""
        await self._sender.close()
        self._traffic.wake()

    async def _take_turn(self, asking: Asking) -> Reply | None:
        self._sender.check_open()
        route = self._traffic.choose(asking.routes)
        if route is None:
            await self._traffic.wait(asking, asking.routes)
            return None
        lone_failures = asking.lone_failures
        try:
            with self._traffic.turn(route) as turn:
                if not turn.is_trial:
                    self._traffic.forget(asking)
                # A tiny request risks little, and shows whether it is only this prompt that fails.
                elif (turn.outage.may_bill or asking.is_in_doubt) and not await self._answers_probe(asking, turn):
                    return None
                reply = await self._attempt(asking, turn)
        except OverBudget:
            if route == asking.routes[0]:
                raise
            asking.routes.remove(route)  # the main route may be cheaper, and is worth waiting for
            return None
        if asking.lone_failures > lone_failures:
            await asyncio.sleep(self._schedule.pause(asking.lone_failures))
        return reply

    async def _answers_probe(self, asking: Asking, turn: Turn) -> bool:
        outcome = await self._probe(turn.route, asking.role, self._settings.model_timeout, is_repeat=True)
        if isinstance(outcome, Failure):
            diagnosis = self._sender.diagnose(outcome, turn.route)
            if diagnosis.kind is not Kind.THIS_REQUEST:
                self._note_outage(asking, turn, outcome, diagnosis)
                return False
        turn.outage.answers += 1  # only a real request ends the outage: a limit on tokens lets tiny ones through
        return True

    async def _attempt(self, asking: Asking, turn: Turn) -> Reply | None:
        route, window, prompt = turn.route, self._window(turn.route), asking.prompt
        fitted, hold = await self._reserve(asking, route, window)
        if turn.outage.cause and not turn.is_trial:  # it began while this request waited for room in the budget
            self._allowance.release(hold, answered=False)
            return None
        outcome = await self._send(
            route, asking.role, asking.node, prompt, fitted, hold, asking.failures > 0, asking.on_reply
        )
        if isinstance(outcome, Completion):
            turn.outage.answered()
            self._traffic.note_answer(route, asking.routes[0])
            window.calibrate(fitted.tokens, outcome.input_tokens)
            return _reply(outcome, route, fitted)
        self._sender.check_open()
        diagnosis = self._sender.diagnose(outcome, route)
        if diagnosis.kind is not Kind.THIS_REQUEST:
            self._note_outage(asking, turn, outcome, diagnosis)
            asking.count_failure(turn, outcome, diagnosis)
            return None
        asking.overflows += 1
        own_cap = hold.output if hold.is_budgeted and not self._settings.max_output_tokens else 0
        if diagnosis.overflow and asking.overflows <= _MOST_OVERFLOWS:
            window.shrink(fitted.tokens, diagnosis.overflow, own_cap)
        elif own_cap > SHORTEST_USEFUL_REPLY and _ABOUT_OUTPUT_CAP.search(outcome.message):
            window.refuse_cap(own_cap)
        else:
            raise ModelUnavailable(diagnosis.message)
        return None

    async def _send(
        self,
        route: Route,
        role: Role,
        node: int | None,
        prompt: Prompt,
        fitted: Fitted,
        hold: Hold,
        is_repeat: bool = False,
        on_reply: Callable[[Reply], None] | None = None,
    ) -> Completion | Failure:
        def on_answer(completion: Completion) -> None:
            if on_reply:
                with suppress(ModelUnavailable):  # the asker gets that error
                    on_reply(_reply(completion, route, fitted))

        call = ModelCall(
            node=node,
            role=role,
            model=route.model,
            skill=prompt.skill,
            skill_version=prompt.skill_version,
            messages=[message.but(content=self._sender.clean(message.content)) for message in fitted.messages],
        )
        cap = hold.output if hold.is_budgeted else self._settings.max_output_tokens
        request = self._request(route, call, self._settings.model_timeout, cap)
        estimate = min(self._window(route).corrected(fitted.tokens), hold.quote.most_input)
        return await self._sender.send(Parcel(route, call, request, hold, estimate, is_repeat, on_answer))

    async def _reserve(self, asking: Asking, route: Route, window: Window) -> tuple[Fitted, Hold]:
        fitted = _fit(asking.prompt, route, window)
        while True:
            quote = self._quotes.of_prompt(asking.role, route, window, fitted.messages, fitted.tokens)
            try:
                return fitted, await self._allowance.reserve(
                    asking.role, asking.node, quote, await self._review_quote(quote)
                )
            except OverBudget as refusal:
                if asking.role != "judge" or route != asking.routes[0]:
                    raise
                try:  # the experiment is paid for, and a shorter review is better than none
                    fitted = fit(asking.prompt, int(fitted.tokens * _REVIEW_SHRINK))
                except DoesNotFit:
                    raise refusal from None

    async def _review_quote(self, proposal: Quote | None) -> Quote | None:
        budget = self._allowance.budget
        if not self._settings.model_for("judge") or (budget.usd is None and budget.tokens is None):
            return None
        route = (await self._routes_of("judge"))[0]
        return self._quotes.of_review(route, self._window(route), proposal)

    def _note_outage(self, asking: Asking, turn: Turn, failure: Failure, diagnosis: Diagnosis) -> None:
        """Raises `ModelRefused` if no route is left that could come back by itself."""
        needs_user = diagnosis.kind is not Kind.TRANSIENT
        others = (self._traffic.outages[route] for route in asking.routes if route != turn.route)
        is_misconfigured = diagnosis.kind is Kind.PERMANENT and turn.route == asking.routes[0]
        if is_misconfigured or (needs_user and all(outage.needs_user for outage in others)):
            raise ModelRefused(diagnosis.message)
        turn.outage.failed(diagnosis.message, failure.retry_after, turn.is_trial, needs_user)
        turn.outage.may_bill = failure.may_be_billed

    async def _check_first_experiment(self) -> None:
        """Refuses a new run whose budget could not pay even for a short proposal and its review."""
        quote = None
        if routes := self._routes.get("propose"):
            messages, window = [Message(role="user", content=_SHORTEST_PROPOSAL)], self._window(routes[0])
            quote = self._quotes.of_prompt("propose", routes[0], window, messages, message_tokens(messages))
        review = await self._review_quote(quote)
        if quote := quote or (review and nothing_but_review(review)):
            try:
                self._allowance.release(await self._allowance.reserve("propose", 1, quote, review), answered=False)
            except OverBudget as refusal:
                raise UsageError(f"T{str(refusal)[1:]}.") from None

    async def _check_route(self, route: Route, role: Role) -> None:
        outcome = await self._probe(route, role, min(self._settings.model_timeout, _PROBE_SECONDS))
        if isinstance(outcome, Completion):
            return
        diagnosis = self._sender.diagnose(outcome, route)
        if diagnosis.kind is Kind.NO_CREDIT and self._routes[role][-1] != route:
            return  # the fallback is checked too
        refuses_anything = diagnosis.kind is Kind.THIS_REQUEST and not _ABOUT_OUTPUT_CAP.search(outcome.message)
        if diagnosis.kind in (Kind.PERMANENT, Kind.NO_CREDIT) or outcome.stage == "unreachable" or refuses_anything:
            raise UsageError(diagnosis.message)
        if diagnosis.kind is Kind.TRANSIENT and outcome.retry_after:
            self._traffic.outages[route].failed(diagnosis.message, outcome.retry_after, was_trial=False)

    async def _probe(self, route: Route, role: Role, timeout: float, is_repeat: bool = False) -> Completion | Failure:
        skill = load_skill(PROBE_SKILL)
        messages = [Message(role="user", content=skill.system)]
        call = ModelCall(
            node=None, role=role, model=route.model, skill=skill.name, skill_version=skill.version, messages=messages
        )
        quote = self._quotes.of_probe(route, messages, _PROBE_TOKENS)
        hold = await self._allowance.reserve(role, None, quote, None)
        request = self._request(route, call, timeout, _PROBE_TOKENS)
        return await self._sender.send(Parcel(route, call, request, hold, message_tokens(messages), is_repeat))

    def _request(self, route: Route, call: ModelCall, timeout: float, cap: int | None) -> Complete:
        return Complete(
            model=route.model,
            api_base=route.api_base,
            messages=call.messages,
            timeout=timeout,
            window=self._window(route).size,
            max_tokens=cap,
            wants_cost=route.own_price is None and route.price is not None,
        )

    async def _routes_of(self, role: Role) -> list[Route]:
        if role not in self._routes:
            settings, model = self._settings, self._settings.model_for(role)
            if model is None:
                raise ModelRefused(f"No model is set to {role}. Set model in autosci.toml, or pass --model.")
            facts, main = await self._describe(model), await self._describe(settings.model or model)
            routes = [choose_route(settings, role, model, facts, main)]
            if settings.fallback_model or settings.fallback_api_base:
                other = settings.fallback_model or model
                routes.append(choose_fallback(settings, other, await self._describe(other), main))
            self._routes[role] = list(dict.fromkeys(routes))
        return self._routes[role]

    async def _describe(self, model: str) -> Facts:
        deaths = 0
        while model not in self._facts:
            outcome = await self._sender.describe(model)
            if isinstance(outcome, Facts):
                self._facts[model] = outcome
            elif isinstance(outcome, Failure) and (deaths := deaths + 1) > 1:
                raise ModelUnavailable(worker_death(outcome.but(message=self._sender.clean(outcome.message))))
        return self._facts[model]

    def _window(self, route: Route) -> Window:
        if route not in self._windows:
            self._windows[route] = Window(self._settings.context_window or route.facts.window or DEFAULT_WINDOW)
        return self._windows[route]


def _fit(prompt: Prompt, route: Route, window: Window) -> Fitted:
    try:
        return fit(prompt, window.room)
    except DoesNotFit:
        raise ModelUnavailable(
            f"The prompt cannot be cut to the {window.room:,} tokens that {route.model} has room for. "
            "Use a model with a larger context window, and set context_window to its size."
        ) from None


def _reply(completion: Completion, route: Route, fitted: Fitted) -> Reply:
    if completion.finish_reason == "content_filter":
        raise ModelUnavailable(filtered(route.model, "the reply was withheld"))
    return Reply(
        text=without_thinking(completion.content),
        cut_off=completion.finish_reason == "length",
        model=route.model,
        shortened=fitted.shortened,
    )
