"""Users' SQL. A query can neither reach the store nor take the engine down with it: it has a process of its own."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import aclosing

from autosci.engine.api import commands
from autosci.engine.api.replies import QueryResult, View, ViewColumn, Views
from autosci.engine.errors import UsageError
from autosci.engine.service.aside import ChildDied, child_lines, read_aside, staging_folder
from autosci.engine.service.engine import Engine
from autosci.engine.text import duration, storable
from autosci.store.sql import limits
from autosci.store.sql.copies import copy_tables
from autosci.store.sql.views import VIEWS

_LONGEST_QUERY = 100_000
_TURNS = asyncio.Semaphore(2)


async def views(engine: Engine, _: commands.ListViews) -> Views:
    return Views(
        views=[
            View(
                name=view.name,
                meaning=view.meaning,
                columns=[ViewColumn(name=c.name, type=c.type, meaning=c.meaning) for c in view.columns],
            )
            for view in VIEWS
        ]
    )


async def query(engine: Engine, command: commands.Query) -> AsyncIterator[QueryResult]:
    timeout = limits.SECONDS if command.timeout is None else command.timeout
    max_rows = limits.ROWS if command.max_rows is None else command.max_rows
    if not 0 < timeout <= limits.MOST_SECONDS or max_rows < 1:
        raise UsageError(f"--timeout is above 0 and up to {limits.MOST_SECONDS:g} seconds, and --max-rows at least 1.")
    if len(command.sql) > _LONGEST_QUERY or "\0" in command.sql or storable(command.sql) != command.sql:
        raise UsageError(f"A query is UTF-8 text of up to {_LONGEST_QUERY:,} characters.")
    request = {"sql": command.sql, "timeout": timeout, "max_rows": max_rows}
    async with _TURNS, staging_folder(engine) as folder:
        await read_aside(engine, lambda reader, _: copy_tables(reader, command.sql, folder))
        try:
            async with aclosing(child_lines("autosci.store.sql.worker", request, folder)) as pages:
                async for page in pages:
                    yield QueryResult.model_validate_json(page)
        except ChildDied as death:
            raise UsageError(_cause_of(death, timeout)) from None


def _cause_of(death: ChildDied, timeout: float) -> str:
    if death.status == -signal.SIGALRM:
        return f"The query was stopped at its time limit of {duration(timeout)}. Narrow it, or raise --timeout."
    return f"The query's process failed, most likely at its limit on memory: {death}. Filter earlier, or aggregate."
