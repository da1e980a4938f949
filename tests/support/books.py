"""A run's books, in memory, for tests of the model gateway alone."""

import asyncio
from dataclasses import dataclass, field

from autosci.store.records import Budget, ModelCall, Settings, Spend


def settings_with(**settings):
    base = {"run": "true", "edit": ["a.py"], "metric": {"name": "loss", "direction": "minimize"}}
    return Settings.model_validate(base | settings)


@dataclass
class MemoryBooks:
    budget: Budget | None = field(default_factory=Budget)
    spent: Spend = field(default_factory=Spend)
    proposing: set[int] = field(default_factory=set)
    unjudged: set[int] = field(default_factory=set)
    has_proposals: bool = True
    calls: list[ModelCall] = field(default_factory=list)
    notes: list = field(default_factory=list)
    opened: int = 0
    waits: list[str | None] = field(default_factory=lambda: [None])
    news: list[str] = field(default_factory=list)
    storing: asyncio.Event = field(default_factory=asyncio.Event)
    may_store: asyncio.Event = field(default_factory=asyncio.Event)
    recorded: asyncio.Event = field(default_factory=asyncio.Event)

    def __post_init__(self):
        self.may_store.set()

    async def open(self, note):
        self.notes.append(note)
        self.opened += 1
        self.storing.set()
        await self.may_store.wait()

    async def close(self, note, call):
        if note:
            self.notes.remove(note)
        if call:
            self.spent += Spend(usd=call.usd, tokens=call.input_tokens + call.output_tokens)
            self.calls.append(call)
        self.storing.set()
        await self.may_store.wait()
        self.recorded.set()

    def wait_for(self, reason):
        if reason != self.waits[-1]:
            self.waits.append(reason)

    def announce(self, news):
        self.news.append(news)
