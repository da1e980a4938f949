"""Picks up hand edits of skills, and looks for versions that do worse, for as long as the engine runs."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from watchfiles import awatch

from autosci.engine.service.engine import Engine
from autosci.engine.service.skills.regressions import propose_rollbacks
from autosci.engine.service.skills.telling import tell_of_change
from autosci.engine.skills.files import folder_of, own_place
from autosci.store.records import Run
from autosci.store.records.skill import SkillStep

_POLL = 2.0
_FIRST_LOOK = 32
"""Experiments. A live run is looked at again each time that they double."""

log = logging.getLogger(__name__)


async def watch_skills(engine: Engine) -> None:
    def tell(step: SkillStep | None) -> None:
        for run in engine.live:
            if engine.ledgers[run].tree.run.live:
                tell_of_change(engine.library, engine.ledgers[run], step)

    engine.library.listeners.append(tell)
    marks, has_failed = {run.id: _mark(run) for run in engine.runs.values()}, False
    async for folders in _moments_to_look(engine.library.root, engine.stopping):
        earlier, marks = marks, {run.id: _mark(run) for run in engine.runs.values() if not run.comparison}
        due = [engine.runs[run] for run, mark in marks.items() if mark and mark != earlier.get(run)]
        try:
            for project in _to_refresh(engine, folders):
                await engine.library.refresh(project)
            for run in due:
                await propose_rollbacks(engine, run)
            has_failed = False
        except Exception:  # as on a full disk. The next look tries again
            if not has_failed:
                log.exception("looking at the skills")
            has_failed = True


def _mark(run: Run) -> int:
    """It changes when a look at the records is due."""
    if run.imported:
        return 0
    return (run.experiments // _FIRST_LOOK).bit_length() if run.live else -1 - run.experiments


def _to_refresh(engine: Engine, folders: set[Path]) -> set[str | None]:
    """Any other project's files are read when it is next used."""
    library = engine.library
    projects: set[str | None] = {engine.runs[run].project for run in engine.live if run in engine.runs}
    if folders:
        known = {step.project for step in library.steps.values()} | {run.project for run in engine.runs.values()}
        projects |= {project for project in known if folder_of(library.root, own_place(project)) in folders}
    return projects or {None}


async def _moments_to_look(root: Path, stop: asyncio.Event) -> AsyncIterator[set[Path]]:
    """The folders that have changed, and none now and then: that covers checkouts, and another host's edits."""
    try:
        await asyncio.to_thread(root.mkdir, exist_ok=True)
        async for changes in awatch(
            root, step=100, stop_event=stop, rust_timeout=int(_POLL * 1000), yield_on_timeout=True
        ):
            yield {Path(path).parent for _, path in changes}
    except (OSError, RuntimeError) as error:
        log.warning("cannot watch %s, so it is polled: %s", root, error)
    while not stop.is_set():
        yield set()
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), _POLL)
