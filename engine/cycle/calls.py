"""Keeps every model call, and adds its cost to the run's."""

from autosci.engine.cycle.ledger import Ledger
from autosci.store.database import Attachments
from autosci.store.records import ModelCall, Spend


class CallRecorder:
    """The calls that check a model come before the run exists, and wait here for its ledger."""

    def __init__(self) -> None:
        self._ledger: Ledger | None = None
        self._early: list[ModelCall] = []

    async def attach(self, ledger: Ledger) -> None:
        self._ledger = ledger
        while self._early:
            await self(self._early.pop(0))

    async def __call__(self, call: ModelCall) -> None:
        if self._ledger is None:
            self._early.append(call)
            return
        tokens = call.input_tokens + call.output_tokens
        await self._ledger.commit(
            "model_called",
            f"{call.model} failed: {call.error}" if call.error else "",
            node=call.node,
            spend=Spend(usd=call.usd, tokens=tokens) if tokens or call.usd is None else None,
            attachments=Attachments(calls=[call]),
        )


async def settle_open_calls(ledger: Ledger) -> None:
    """After the engine was killed: accounts for the calls that were under way."""
