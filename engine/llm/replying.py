"""Where a prompt becomes a reply: by one plain call, or by the operator graph that the settings give its skill."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel

from autosci.engine.llm.errors import ReplyError
from autosci.engine.llm.gateway import Gateway
from autosci.engine.llm.json_reply import parse_json_reply
from autosci.engine.llm.prompt import Prompt
from autosci.engine.llm.reply import Reply
from autosci.store.records import Record, Role, TestResult

if TYPE_CHECKING:
    from autosci.engine.llm.models import Models

Check = Callable[[Reply], Awaitable[str | None]]
"""The caller's own parser and checks: why a reply cannot be used, if it cannot."""


class Tested(Record):
    result: TestResult
    finding: str = ""
    """All that a model is told."""
    log: str = ""
    """For the trace."""


@dataclass(frozen=True)
class Request:
    models: "Models"
    role: Role
    prompt: Prompt
    check: Check
    test: Callable[[Reply], Awaitable[Tested]] | None = None
    """For a caller that knows how its reply is run."""


Graphs = Callable[[Request], Awaitable[Reply | None]]
"""Gives None for a skill that takes a plain call."""

_GRAPHS: ContextVar[Graphs | None] = ContextVar("graphs", default=None)


@dataclass(frozen=True)
class OfRun:
    """A run's gateway. A graph keeps to its caller's role there, since the judge's calls are budgeted as verdicts."""

    gateway: Gateway
    node: int | None = None
    aside: bool = False

    def has(self, role: Role) -> bool:
        return False

    async def ask(self, role: Role, prompt: Prompt) -> Reply:
        return await (self.gateway.ask_aside(role, prompt) if self.aside else self.gateway.ask(role, prompt, self.node))


async def reply_to(
    models: "Models", role: Role, prompt: Prompt, check: Check, test: Callable[[Reply], Awaitable[Tested]] | None = None
) -> Reply:
    """The caller checks it as ever: a graph with no valid candidate gives an invalid one. Asking again is plain."""
    graphs = None if prompt.followups else _GRAPHS.get()
    reply = await graphs(Request(models, role, prompt, check, test)) if graphs else None
    return reply or await models.ask(role, prompt)


def fits(schema: type[BaseModel]) -> Check:
    async def check(reply: Reply) -> str | None:
        try:
            parse_json_reply(reply.text, schema)
        except ReplyError as error:
            return str(error)
        return None

    return check


@contextmanager
def graphs_of(graphs: Graphs | None) -> Iterator[None]:
    """For the code within, and the tasks that it starts."""
    token = _GRAPHS.set(graphs)
    try:
        yield
    finally:
        _GRAPHS.reset(token)
