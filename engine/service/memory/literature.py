"""`memory discover` and `memory ingest`. Their code is loaded when it is first needed, away from the event loop."""

import asyncio
from collections.abc import AsyncIterator, Callable
from importlib import import_module

from autosci.engine.api.commands.literature import Discover, Discovery, Ingest, Ingestion
from autosci.engine.service.aside import with_progress
from autosci.engine.service.engine import Engine
from autosci.engine.service.models import models_for


def discover(engine: Engine, command: Discover) -> AsyncIterator[Discovery]:
    async def work(tell: Callable[[Discovery], None]) -> Discovery:
        await asyncio.to_thread(import_module, "autosci.engine.literature.discovery")
        from autosci.engine.literature import discovery
        from autosci.engine.literature.web import Web

        async with (
            models_for(engine, command.asking) as models,
            Web(engine.home.root, models.settings.literature, command.asking.environment) as web,
        ):
            found = await discovery.discover(
                web,
                command.query,
                models,
                limit=command.limit,
                expand=command.expand,
                follow=command.follow,
                tell=lambda step: tell(Discovery(step=step)),
            )
            return found.but(spend=models.spent)

    return with_progress(Discovery(step="searching"), work)


def ingest(engine: Engine, command: Ingest) -> AsyncIterator[Ingestion]:
    async def work(tell: Callable[[Ingestion], None]) -> Ingestion:
        await asyncio.to_thread(import_module, "autosci.engine.literature.ingestion")
        from autosci.engine.literature import ingestion
        from autosci.engine.literature.web import Web

        asking = command.asking
        async with (
            models_for(engine, asking) as models,
            Web(engine.home.root, models.settings.literature, asking.environment) as web,
        ):
            done = await ingestion.ingest(
                web, engine.memory, command.sources, models, project=asking.project, private=command.private, tell=tell
            )
            return done.but(spend=models.spent)

    return with_progress(Ingestion(step="looking for files"), work)
