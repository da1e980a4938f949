"""Picks up edits to the budget in autosci.toml, and to NOTES.md beside it, while a run goes on."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from watchfiles import awatch

from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.cycle.steer import steering
from autosci.engine.errors import UsageError
from autosci.engine.project.settings_file import overlay, read_table, validated
from autosci.engine.text import one_line, printable
from autosci.store.errors import StoreError
from autosci.store.records import Budget, Note

NOTES_FILE = "NOTES.md"

_LARGEST_NOTES = 16_000
_QUIET = 0.4  # an editor may save in several writes
_POLL = 2.0

log = logging.getLogger(__name__)
logging.getLogger("watchfiles").setLevel(logging.WARNING)


@asynccontextmanager
async def watching_project(ledger: Ledger, copy: Path) -> AsyncIterator[None]:
    if ledger.tree.run.comparison:  # a replicate has the notes that were frozen with the files, and no later edit
        await _take_notes(ledger, copy)
        yield
        return
    await _take_notes(ledger)
    stop = asyncio.Event()
    watcher = asyncio.create_task(_watch(ledger, stop))
    try:
        yield
    finally:
        stop.set()
        await watcher


async def _watch(ledger: Ledger, stop: asyncio.Event) -> None:
    project, names = Path(ledger.tree.run.project), (ledger.tree.setup.settings_file, NOTES_FILE)
    seen = None
    with suppress(StoreError):  # the cycle reports it
        async for _ in _moments_to_look(project, names, stop):
            if (stamps := await asyncio.to_thread(_stamps, project, names)) == seen:
                continue
            await _sleep(_QUIET, stop)
            if ledger.tree.run.live and stamps == await asyncio.to_thread(_stamps, project, names):
                seen = stamps
                await take_budget(ledger)
                await _take_notes(ledger)


async def _moments_to_look(project: Path, names: tuple[str, ...], stop: asyncio.Event) -> AsyncIterator[None]:
    """At each change, and now and then too, which covers an edit from another host of a network disk."""
    try:
        async for _ in awatch(
            project,
            watch_filter=lambda _, path: Path(path).name in names,
            recursive=False,
            stop_event=stop,
            rust_timeout=int(_POLL * 1000),
            yield_on_timeout=True,
        ):
            yield
    except (OSError, RuntimeError) as error:  # the folder is gone, or the user's inotify watches are used up
        log.warning("cannot watch %s, so it is polled: %s", project, error)
    while not stop.is_set():
        yield
        await _sleep(_POLL, stop)


async def _sleep(seconds: float, stop: asyncio.Event) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), seconds)


def _stamps(project: Path, names: tuple[str, ...]) -> list[tuple[int, int] | None]:
    def stamp(file: Path) -> tuple[int, int] | None:
        with suppress(OSError):
            return file.stat().st_mtime_ns, file.stat().st_size
        return None

    return [stamp(project / name) for name in names]


def budget_in(file: Path) -> Budget | None:
    """None where a flag stands in for a wrong value in the file."""
    with suppress(ValueError):
        return Budget.model_validate(read_table(file).get("budget", {}))
    return None


async def take_budget(ledger: Ledger) -> None:
    """Only the limits that were edited change, so the others keep what flags or `adjust` made them."""
    if ledger.tree.run.comparison or not (name := ledger.tree.setup.settings_file):
        return
    try:
        table = await asyncio.to_thread(read_table, Path(ledger.tree.run.project) / name)
        run = ledger.tree.run
        # The run's own settings fill in what flags gave; the file's other keys are checked but not taken.
        settings = validated(overlay(run.settings.but(budget=Budget()).model_dump(), table), name, {})
        old, new = (run.file_budget or Budget()).model_dump(), settings.budget.model_dump()
        if gone := [key for key in old if old[key] is not None and new[key] is None]:
            # This is what a file looks like that was cut off while being saved.
            raise UsageError(f"{name} no longer sets budget.{gone[0]}. To lift a limit, use `adjust --lift`.")
        if edited := {key: value for key, value in new.items() if value != old[key]}:
            await steering.adjust(ledger, edited, file_budget=settings.budget)
    except UsageError as error:
        _warn(ledger, name, f"{error} The budget is unchanged.")
    else:
        _warn(ledger, name, None)


async def _take_notes(ledger: Ledger, folder: Path | None = None) -> None:
    try:
        text = await asyncio.to_thread(_read_notes, (folder or Path(ledger.tree.run.project)) / NOTES_FILE)
    except (OSError, ValueError) as error:
        _warn(ledger, NOTES_FILE, f"{NOTES_FILE} was not read: {error}. The earlier notes stand.")
        return
    _warn(ledger, NOTES_FILE, None)
    if text != next((note.text for note in reversed(ledger.tree.notes) if note.from_file), ""):
        news = f"{NOTES_FILE}: {text or 'now empty'}"
        await ledger.commit("note_added", news, by_human=True, notes=[Note(text=text, from_file=True)])


def _read_notes(file: Path) -> str:
    if not file.parent.is_dir():
        raise ValueError("the project's folder is gone")
    if not file.is_file():
        return ""
    if file.stat().st_size > _LARGEST_NOTES:
        raise ValueError(f"it is over {_LARGEST_NOTES // 1000} kB")
    try:
        return printable(file.read_text(encoding="utf-8-sig")).strip()
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None


def _warn(ledger: Ledger, file: str, problem: str | None) -> None:
    ledger.warn(file, problem and one_line(problem, 400), all_clear=f"{file} is in order again")
