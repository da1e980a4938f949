"""Commands that get a node's files back, and hold on to its artifacts."""

import asyncio
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.api.replies import CheckedOut, Receipt
from autosci.engine.cycle.execute import artifacts
from autosci.engine.cycle.state.files import changes_of, files_of
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.cycle.steer.steering import find_node
from autosci.engine.errors import UsageError
from autosci.engine.files import remove_folder
from autosci.engine.project.globs import Globs
from autosci.engine.project.returning import restoring
from autosci.engine.service.cleanup import garbage
from autosci.engine.service.engine import Engine
from autosci.engine.text import counted, storable

_REPOSITORIES = {".git", ".hg", ".svn"}


async def checkout(engine: Engine, command: commands.Checkout) -> CheckedOut:
    async with engine.ledger(command.run, even_if_imported=True) as ledger:
        run, node, into = ledger.tree.run, find_node(ledger, command.node), Path(command.path)
        folder, setup = engine.folder(run.id), ledger.tree.setup
        if node.id not in ledger.tree.sources:
            raise UsageError(f"Node {node.id} is {node.status}, and has no files of its own.")
        if not into.is_absolute():
            raise UsageError("Give the folder to write into.")
        if into.is_relative_to(engine.home.runs.resolve()):
            raise UsageError(f"{storable(command.path)} is not a folder of yours. Give one outside the state folder.")
        if into == Path(run.project) and not run.imported:
            raise UsageError(f"That is the project's own folder. Use `autosci-tui apply {run.id} {node.id}` for it.")
        is_whole = not run.imported and garbage.has_project_copy(folder)
        if command.hidden and not (is_whole and setup.hidden):
            raise UsageError(f"{run.id} has no hidden files to give. Leave out --with-hidden.")
        files = await engine.store(lambda s: {**files_of(s, run.id, node.id), **changes_of(s, run.id, node.id)})
        # In an imported run, such a file could be a hook that git would run.
        files = {path: content for path, content in files.items() if _REPOSITORIES.isdisjoint(path.lower().split("/"))}

        def write() -> list[str]:
            copied = restoring.entries_of(folder.base, *([folder.hidden] if command.hidden else []))
            entries = restoring.with_files(copied if is_whole else {p: copied[p] for p in files if p in copied}, files)
            restoring.write_into(into, entries, restoring.empty_folders(folder.base) if is_whole else [], command.force)
            return list(entries)

        paths = await asyncio.to_thread(write)
    count, declared = len(paths), Globs(run.settings.artifacts if is_whole else [])
    shown, linked = storable(command.path), setup.linked if is_whole else []
    lines = [f"Node {node.id} of {run.id} is in {shown}: {counted(count, 'file')}."]
    if not is_whole:
        why = "it was imported" if run.imported else "its copy of the project is gone"
        lines.append(f"These are only the editable ones, since {why}.")
    lines += [f"{counted(len(linked), 'link')} to data in {run.project}, which is not copied."] if linked else []
    lines += ["The hidden files were left out."] if is_whole and setup.hidden and not command.hidden else []
    if old := await asyncio.to_thread(lambda: next(filter(declared.match, paths), None)):
        lines.append(f"{storable(old)} is from before the run. `show {run.id} {node.id}` has the node's own artifacts.")
    return CheckedOut(
        run=run.id, node=node.id, path=shown, files=count, whole=is_whole, linked=linked, message=" ".join(lines)
    )


async def keep(engine: Engine, command: commands.Keep) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        run, node = ledger.tree.run, find_node(ledger, command.node).id
        if not command.keep:
            return await _release(ledger, node)
        if not run.settings.artifacts and not any(each.node == node for each in run.artifacts):
            raise UsageError(
                f"{run.id} declares no artifacts. To get some of this node, name them: "
                f"`autosci-tui rerun {run.id} {node} --artifacts GLOB`."
            )
        news, kept = f"the artifacts of node {node} are kept", sorted({*run.kept, node})
        await ledger.commit("node_kept", news, node=node, by_human=True, run={"kept": kept})
        if run.id not in engine.live:
            await _bring_home(engine, ledger, node)
        run = ledger.tree.run
        return Receipt(run=run, message=f"T{news[1:]}.", warnings=lack_of_artifacts(ledger, node))


def lack_of_artifacts(ledger: Ledger, node: int) -> list[str]:
    run = ledger.tree.run
    if node not in run.kept or node in ledger.tree.unsettled or any(each.node == node for each in run.artifacts):
        return []
    return [f"Node {node} has no artifacts now. `autosci-tui rerun {run.id} {node}` makes them again."]


async def _release(ledger: Ledger, node: int) -> Receipt:
    run = ledger.tree.run
    own = [each for each in run.artifacts if each.node == node]
    if node not in run.kept and not any(each.rerun for each in own):
        raise UsageError(f"You have not asked to keep the artifacts of node {node}.")
    spared = [] if node != run.best else [each for each in own if not each.rerun] or own
    gone = [each for each in own if each not in spared and (each.rerun or not run.live)]
    changes = {"kept": sorted({*run.kept} - {node}), "artifacts": [each for each in run.artifacts if each not in gone]}
    news = f"the artifacts of node {node} are no longer kept for you"
    await ledger.commit("node_kept", news, node=node, by_human=True, run=changes)
    for each in gone:
        await asyncio.to_thread(remove_folder, Path(each.folder))
    fate = " They stay while it is the best." if spared else " They were removed." if gone else ""
    return Receipt(run=ledger.tree.run, message=f"T{news[1:]}.{fate}")


async def _bring_home(engine: Engine, ledger: Ledger, node: int) -> None:
    """As a live run does by itself."""
    folder = engine.folder(ledger.tree.run.id)
    for each in ledger.tree.run.artifacts if folder.scratch else ():
        is_away = each.node == node and Path(each.folder).parent == folder.scratch_artifacts
        if is_away and (copy := await asyncio.to_thread(artifacts.copied_into, folder.artifacts, each)):
            moved = [copy if other == each else other for other in ledger.tree.run.artifacts]
            await ledger.commit("artifacts_kept", run={"artifacts": moved})
            await asyncio.to_thread(remove_folder, Path(each.folder))
