"""Commands that are answered as things happen. Each follower pulls at its own pace, so none needs a queue."""

import asyncio
from collections.abc import AsyncIterator

from autosci.engine.api import commands
from autosci.engine.api.replies import Overview
from autosci.engine.service.engine import Engine
from autosci.store.records import Event, Run, Study

_BETWEEN_OVERVIEWS = 0.25
_PAGE = 16
"""What a follower that has stopped reading keeps in memory."""
_CATCHING_UP = asyncio.Semaphore(2)  # so that commits do not queue behind a crowd of followers


async def follow(engine: Engine, command: commands.Follow) -> AsyncIterator[Event]:
    run, after = engine.find(command.run).id, command.after
    while True:
        news, live, written = engine.next_news(run), engine.find(run).live, engine.keeper.writing_back(run)
        events = await _events_after(engine, run, after)
        for event in events:
            yield event
            after = event.number
        if not events:
            if live or command.forever:
                await news.wait()
            elif written:  # whose review the run pays for
                await written.wait()
            else:
                return


async def _events_after(engine: Engine, run: str, after: int) -> list[Event]:
    recent = engine.ledgers[run].recent if run in engine.ledgers else None
    if recent and recent[0].number <= after + 1:
        return [event for event in recent if event.number > after]
    async with _CATCHING_UP:
        return await engine.store(lambda store: store.events(run, after, _PAGE))


async def follow_runs(engine: Engine, _: commands.FollowRuns) -> AsyncIterator[Overview]:
    sent: dict[str, Run] = {}
    sent_studies: dict[str, Study] = {}
    sent_patches = sent_blocked = None
    while True:
        news, current, patches = engine.next_news(None), dict(engine.runs), engine.patches.waiting
        changed = [run for run in current.values() if sent.get(run.id) is not run]
        studies, blocked = dict(engine.studies.all), engine.memory.quarantine
        yield Overview(
            runs=changed,
            deleted=[id for id in (*sent, *sent_studies) if id not in current and id not in studies],
            studies=[study for study in studies.values() if sent_studies.get(study.id) is not study],
            inbox=list(engine.inbox.values()),
            patches=None if patches is sent_patches else patches,
            quarantine=None if blocked is sent_blocked else blocked,
        )
        sent, sent_studies, sent_patches, sent_blocked = current, studies, patches, blocked
        await asyncio.sleep(_BETWEEN_OVERVIEWS)
        await news.wait()
