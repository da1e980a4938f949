"""Sends one request, and sees that whatever it costs gets into the books."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from autosci.engine.llm.allowance import Allowance, Hold
from autosci.engine.llm.books import Books
from autosci.engine.llm.diagnosis import Diagnosis, diagnose, key_variable
from autosci.engine.llm.errors import ModelUnavailable
from autosci.engine.llm.process import Exchange, Worker
from autosci.engine.llm.quotes import Quotes
from autosci.engine.llm.route import Route
from autosci.engine.llm.tokens import text_tokens
from autosci.engine.llm.wire import Complete, Completion, Describe, Facts, Failure, encodable
from autosci.engine.secrets import Secrets
from autosci.store.records import ModelCall
from autosci.store.records.call import OpenCall


@dataclass
class Parcel:
    route: Route
    call: ModelCall
    request: Complete
    hold: Hold
    estimate: int
    """Of the input's tokens."""
    is_repeat: bool = False
    """Its prompt was stored with an earlier failure, and is not stored with another."""
    on_answer: Callable[[Completion], None] | None = None
    """Called just before the answer goes into the books."""
    exchange: Exchange | None = None
    is_abandoned: bool = False


class Sender:
    def __init__(
        self,
        environment: Mapping[str, str],
        books: Books,
        allowance: Allowance,
        quotes: Quotes,
        worker: Worker | None = None,
    ) -> None:
        self._books, self._allowance, self._quotes = books, allowance, quotes
        self._variables = {name for name, value in environment.items() if value}
        self._secrets = Secrets(environment)
        self._worker = worker or Worker(environment)
        self._settling: set[asyncio.Task[Completion | Failure]] = set()
        self._is_closed = False

    async def send(self, parcel: Parcel) -> Completion | Failure:
        """Releases the parcel's hold, whatever happens."""
        # A task of its own, so that what was spent is recorded whatever becomes of the asker.
        settling = asyncio.create_task(self._settle(parcel))
        self._settling.add(settling)
        settling.add_done_callback(self._settling.discard)
        try:
            return await asyncio.shield(settling)
        finally:
            parcel.is_abandoned = True
            if parcel.exchange:
                parcel.exchange.abandon()

    async def describe(self, model: str) -> Facts | Completion | Failure:
        self.check_open()
        return await asyncio.shield(self._worker.submit(Describe(model=model)).outcome)

    async def close(self) -> None:
        self._is_closed = True
        await self._worker.close()
        if self._settling:
            await asyncio.wait(self._settling)

    def share_worker(self) -> Worker:
        return self._worker.shared()

    def check_open(self) -> None:
        if self._is_closed:
            raise ModelUnavailable("The run has ended, and its models can no longer be asked.")

    def diagnose(self, failure: Failure, route: Route) -> Diagnosis:
        diagnosis = diagnose(failure, route, key_variable(route) in self._variables)
        return replace(diagnosis, message=self.clean(diagnosis.message))

    def clean(self, text: str) -> str:
        return encodable(self._secrets.redact(text))

    async def _settle(self, parcel: Parcel) -> Completion | Failure:
        outcome: Facts | Completion | Failure = Failure(stage="cancelled")
        try:
            if_lost, call = self._if_lost(parcel), None
            # A commit is dear, and without a price or a budget of tokens there is nothing to lose.
            note = if_lost if if_lost.usd or parcel.hold.is_budgeted else None
            if note:
                await self._books.open(note)
            if not (parcel.is_abandoned or self._is_closed):
                started, parcel.exchange = time.monotonic(), self._worker.submit(parcel.request)
                outcome = await parcel.exchange.outcome
                assert not isinstance(outcome, Facts)
                if isinstance(outcome, Completion):
                    outcome = outcome.but(content=self.clean(outcome.content), reasoning=self.clean(outcome.reasoning))
                    call = _answered(parcel, outcome)
                    self._quotes.learn(parcel.route, parcel.hold.quote, call)
                    if parcel.on_answer:
                        parcel.on_answer(outcome)
                else:
                    outcome = outcome.but(message=self.clean(outcome.message))
                    call = self._failed(parcel, outcome, if_lost)
                call = call.but(seconds=time.monotonic() - started)
            if note or call:
                await self._books.close(note, call)
            assert not isinstance(outcome, Facts)
            return outcome
        finally:
            self._allowance.release(parcel.hold, answered=isinstance(outcome, Completion))

    def _if_lost(self, parcel: Parcel) -> OpenCall:
        """What to charge if the reply never comes: under a budget the most, and otherwise the usual."""
        call, hold = parcel.call, parcel.hold
        read, written, usd = hold.quote.most_input, hold.output, hold.usd
        if not hold.is_budgeted:
            read, written = parcel.estimate, min(self._quotes.usual_output(call.role), hold.output)
            usd = parcel.route.cost(read, written)
        note = OpenCall(node=call.node, role=call.role, model=call.model, read=read, written=written, usd=usd)
        return note.but(skill=call.skill, skill_version=call.skill_version)

    def _failed(self, parcel: Parcel, failure: Failure, if_lost: OpenCall) -> ModelCall:
        call = parcel.call.but(error=self.diagnose(failure, parcel.route).message, usd=parcel.route.cost(0, 0))
        if failure.may_be_billed:
            call = call.but(input_tokens=if_lost.read, output_tokens=if_lost.written, usd=if_lost.usd)
        return call.but(messages=[]) if parcel.is_repeat else call


def _answered(parcel: Parcel, completion: Completion) -> ModelCall:
    # litellm moves a leading think block out of the content. The record keeps all that the model wrote.
    thinking = f"<think>{completion.reasoning}</think>" if completion.reasoning else ""
    reply = thinking + completion.content
    read = completion.input_tokens or parcel.estimate
    written = completion.output_tokens or text_tokens(reply)
    if not completion.output_tokens and parcel.request.max_tokens:
        written = min(written, parcel.request.max_tokens)
    return parcel.call.but(
        reply=reply,
        error="Stopped by the content filter." if completion.finish_reason == "content_filter" else None,
        input_tokens=read,
        output_tokens=written,
        cached_tokens=completion.cached_tokens,
        usd=parcel.route.cost(read, written, completion.listed_usd if completion.input_tokens else None),
    )
