"""The command that adds an exported run. A child process checks all of the file before the store sees any of it."""

import asyncio
import os
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.api.replies import Receipt
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.files import remove_folder
from autosci.engine.onboard.guessing import direction_of
from autosci.engine.results import results_tsv
from autosci.engine.results.archive import unpack
from autosci.engine.results.unverified_run import SETUP, unverified_run
from autosci.engine.service.aside import ChildDied, child_lines, staging_folder
from autosci.engine.service.engine import Engine
from autosci.engine.service.runs.collection import check_name, unused_id
from autosci.engine.text import counted, one_line, storable
from autosci.store import transfer
from autosci.store.database import Attachments
from autosci.store.records import Event, Run

_LONGEST_STEM = 70
_TURN = asyncio.Lock()  # so that two imports of one file cannot pick one name


async def import_run(engine: Engine, command: commands.ImportRun) -> Receipt:
    file, shown = Path(command.path), storable(command.path)
    if await asyncio.to_thread(os.path.isfile, file / results_tsv.FILE_NAME):
        file /= results_tsv.FILE_NAME
    if not await asyncio.to_thread(file.is_file):
        problem = "is not an ordinary file" if file.exists() else "does not exist"
        raise UsageError(f"{shown} {problem}. Give a file that `autosci-tui export` wrote, or a results.tsv.")
    if await asyncio.to_thread(results_tsv.is_table, file):
        return await _import_table(engine, file, command.name)
    async with _TURN, staging_folder(engine) as folder:
        check_name(engine, command.name)
        try:
            async for _ in child_lines(unpack.__name__, {"file": command.path, "shown": shown}, folder):
                pass
        except ChildDied as death:
            raise AutosciError(
                f"Cannot import {shown}: the process that reads it failed; {death}. engine.log has the details."
            ) from None
        run = await _stored(engine, folder, command)
    twins = [each.id for each in engine.runs.values() if each.created_at == run.created_at and each.id != run.id]
    again = f" This run was here already, as {', '.join(twins)}." if twins else ""
    message = f"Imported as {run.id} ({run.name}).{again} Browse it: autosci-tui attach {run.id}"
    return Receipt(run=run, message=message)


async def _import_table(engine: Engine, file: Path, name: str | None) -> Receipt:
    table = await asyncio.to_thread(results_tsv.read_table, file)
    async with _TURN:
        check_name(engine, name)
        own_name = name or _free_name(engine, storable(f"{file.parent.name}-{file.stem}"))
        number = await unused_id(engine)
        event = await asyncio.to_thread(unverified_run, table, file, number, own_name, direction_of(table.metric))
        check_name(engine, name)
        await engine.store(lambda store: store.commit(event, Attachments(setup=SETUP)))
        engine.remember(run := event.run)
    failed = sum(node.status == "failed" for node in event.nodes)
    message = (
        f"Imported as {run.id} ({run.name}): {counted(len(event.nodes), 'row')}, {failed} of them failed. "
        f"Its numbers are the file's, and are not verified. Browse it: autosci-tui attach {run.id}"
    )
    return Receipt(run=run, message=message)


async def _stored(engine: Engine, folder: Path, command: commands.ImportRun) -> Run:
    text = await asyncio.to_thread((folder / unpack.CLOSING).read_text, encoding="utf-8")
    placeholder, number = Event.model_validate_json(text).run.id, await unused_id(engine)
    closing, home = Event.model_validate_json(text.replace(placeholder, number)), engine.folder(number).root
    try:
        for part in await asyncio.to_thread(transfer.staged_parts, folder / unpack.ROWS):
            await engine.store(partial(transfer.insert_part, run=number, placeholder=placeholder, part=part))
        (folder / unpack.RUN).rename(home)
        check_name(engine, command.name)
        closing = closing.but(
            text=one_line(f"imported from {storable(Path(command.path).name)}"),
            run=closing.run.but(name=command.name or _free_name(engine, closing.run.name)),
        )
        await engine.store(lambda store: store.commit(closing, Attachments()))
    except BaseException:
        with suppress(Exception):  # the next engine deletes what is left
            await engine.store(lambda store: store.delete(number))
        await asyncio.to_thread(remove_folder, home)
        raise
    engine.remember(closing.run)
    return closing.run


def _free_name(engine: Engine, wanted: str) -> str:
    stem = "".join(filter(str.isprintable, one_line(wanted)))[:_LONGEST_STEM].strip(" -") or "imported"
    for attempt in count(1):
        name = stem if attempt == 1 else f"{stem}-{attempt}"
        with suppress(UsageError):
            check_name(engine, name)
            break
    return name
