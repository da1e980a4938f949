"""Commands about the collection of runs: ids, names, tags and deletion."""

import asyncio

from autosci.engine.api import commands
from autosci.engine.api.replies import Receipt
from autosci.engine.errors import UsageError
from autosci.engine.files import remove_folder
from autosci.engine.service.cleanup.garbage import own_scratch
from autosci.engine.service.engine import Engine
from autosci.engine.service.names import check_new_name
from autosci.engine.text import one_line, printable, size
from autosci.store.database import Store

_LONGEST_COMMENT = 10_000


def check_name(engine: Engine, name: str | None) -> None:
    if name is not None:
        # A ledger is ahead of the stored runs by the commits under way.
        runs = [*engine.runs.values(), *(kept.tree.run for kept in engine.ledgers.values())]
        check_new_name(name, "run", "r", [run.name for run in runs])


async def unused_id(engine: Engine) -> str:
    """Folders may be left from a store that was set aside."""
    while engine.folder(number := await engine.store(Store.new_run_id)).root.exists():
        pass
    return number


async def label(engine: Engine, command: commands.Label) -> Receipt:
    async with engine.ledger(command.run, even_if_imported=True) as ledger:
        run = ledger.tree.run
        tags = None if command.tags is None else [*dict.fromkeys(filter(None, (one_line(t, 40) for t in command.tags)))]
        comment = None if command.comment is None else printable(command.comment).strip()
        given = {"name": command.name, "tags": tags, "comment": comment, "archived": command.archived}
        changes = {key: value for key, value in given.items() if value is not None and value != getattr(run, key)}
        if not changes:
            return Receipt(run=run, message="Nothing was changed.")
        check_name(engine, command.name if "name" in changes else None)
        if comment and len(comment) > _LONGEST_COMMENT:
            raise UsageError(f"A comment holds up to {_LONGEST_COMMENT:,} characters.")
        if command.archived and run.live:
            raise UsageError(f"{run.id} is {run.state}. Stop it before you archive it.")
        said = {
            "name": f"renamed to {command.name}",
            "tags": f"tagged {', '.join(tags)}" if tags else "untagged",
            "comment": "given a comment" if comment else "left without a comment",
            "archived": "archived" if command.archived else "taken out of the archive",
        }
        news = ", ".join(said[key] for key in changes)
        await ledger.commit("run_labelled", news, by_human=True, run=changes)
        return Receipt(run=ledger.tree.run, message=f"{run.id} was {news}.")


async def delete(engine: Engine, command: commands.Delete) -> Receipt:
    async with engine.ledger(command.run, even_if_imported=True) as ledger:
        run = ledger.tree.run
        if not run.ended and not run.imported:
            raise UsageError(f"{run.id} is {run.state}. Stop it before you delete it.")
        if run.rerunning:
            cancel = f"autosci-tui rerun {run.id} {run.rerunning[0]} --cancel"
            raise UsageError(f"{run.id} has an unfinished rerun. End it first: `{cancel}`.")
        _check_no_study_needs(engine, run.id)
        folder, weights = engine.folder(run.id), sum(each.size for each in run.artifacts)
        await engine.store(lambda store: store.delete(run.id))
        engine.forget(run.id)
        await engine.graphs.forget(run.id)
        for place in filter(None, [folder.root, await asyncio.to_thread(own_scratch, folder)]):
            await asyncio.to_thread(remove_folder, place)
        along = f", with {size(weights)} of artifacts" if run.artifacts else ""
        return Receipt(run=run, message=f"{run.id} ({run.name}) was deleted{along}.")


def _check_no_study_needs(engine: Engine, run: str) -> None:
    for study in engine.studies.all.values():
        if (study.live or study.state == "interrupted") and any(each.run == run for each in study.runs):
            raise UsageError(
                f"{run} is evidence for the study {study.id}, which is {study.state}. "
                f"Let that end, or run `autosci-tui stop {study.id}`, before you delete it."
            )
