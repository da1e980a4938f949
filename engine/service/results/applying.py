"""The command that takes a result home."""

import asyncio
from functools import partial
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.api.replies import Applied
from autosci.engine.cycle.judge.rationing import how_to_confirm
from autosci.engine.cycle.state.files import files_of, versions_of
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.cycle.steer.steering import find_node
from autosci.engine.errors import UsageError
from autosci.engine.project.changes.diffs import patch
from autosci.engine.project.git import Git
from autosci.engine.project.placeholders import fill, values_in
from autosci.engine.project.returning.checkout import write_branch, write_to_checkout
from autosci.engine.project.returning.versions import nearest
from autosci.engine.project.source_text import Files, decode, differences
from autosci.engine.service.engine import Engine
from autosci.engine.service.results.placeholders import as_at_home
from autosci.engine.text import one_line
from autosci.store.database import Store
from autosci.store.records import BASELINE, VALUES_FILE, Node, Run


async def apply(engine: Engine, command: commands.Apply) -> Applied:
    if sum([command.patch, command.merge, command.branch is not None]) > 1:
        raise UsageError("Choose one of --patch, --branch and --merge.")
    async with engine.ledger(command.run, even_if_imported=command.patch) as ledger:
        run, node = ledger.tree.run, _chosen(ledger, command)
        result = Applied(run=run.id, node=node.id, project=run.project, files=[], message="")
        if command.node is None and node.id == BASELINE and not run.started_from:
            message = f"No node of {run.id} has been confirmed to beat the baseline, so there is nothing to apply."
            message = f"{message} {how_to_confirm(ledger.tree)}".rstrip()
            return result.but(message=message, patch="" if command.patch else None)
        baseline, applied, wanted = await engine.store(
            lambda store: [files_of(store, run.id, number) for number in (BASELINE, run.applied or BASELINE, node.id)]
        )
        versions = await engine.store(lambda store: _versions(engine, store, run))
        # A branch starts from the project as it was.
        home = Path(run.project) if command.branch is None else engine.folder(run.id).base
        if not run.imported:
            own, file = [baseline, applied, wanted, *versions], home / ledger.tree.setup.settings_file
            baseline, applied, wanted, *versions = await asyncio.to_thread(as_at_home, own, run, file)
        if versions and (command.branch is not None or run.imported):
            baseline = versions[0]
        elif versions:
            # The records say what is likely to be there, and the files themselves what is.
            likely = [applied] if run.applied is not None else versions[-1:]
            baseline = applied = await asyncio.to_thread(nearest, Path(run.project), [*likely, *versions, baseline])
        if command.patch:
            return result.but(files=list(differences(baseline, wanted)), patch=_as_text(baseline, wanted))
        git = Git(Path(run.project), command.environment)
        if command.branch is not None:
            base, description = engine.folder(run.id).base, _commit_message(ledger, node)
            files = await asyncio.to_thread(
                write_branch, git, command.branch, ledger.tree.setup, base, baseline, wanted, description
            )
            news, changes = f"node {node.id} is on the new branch {command.branch}", {}
        else:
            others = await engine.store(partial(_applied_by, runs=_rivals(engine, run)))
            files = await asyncio.to_thread(write_to_checkout, git, baseline, applied, wanted, command.merge, others)
            where = f"was written to {', '.join(files)} in" if files else "is already in"
            news, changes = f"node {node.id} {where} {run.project}", {"applied": node.id}
        await ledger.commit("node_applied", news, node=node.id, by_human=True, run=changes)
        advice = _by_hand(run, wanted) if VALUES_FILE in files else ""
        return result.but(files=files, branch=command.branch, message=f"N{news[1:]}{advice}")


def _by_hand(run: Run, files: Files) -> str:
    command = fill(run.settings.run, values_in(decode(files.get(VALUES_FILE, b""))))
    return f"\nOnly autosci-tui reads {VALUES_FILE}. With its values, the command is: {command}"


def _versions(engine: Engine, store: Store, run: Run) -> list[dict[str, bytes]]:
    """What the checkout of a run from a node may hold, other than its own nodes. The likeliest is last."""
    old = engine.runs.get(run.started_from.run) if run.started_from and not run.imported else None
    applied = [files_of(store, old.id, old.applied)] if old and old.applied is not None else []
    return [*versions_of(store, run.id), *applied]


def _rivals(engine: Engine, run: Run) -> list[Run]:
    """The other runs that have written to its checkout."""
    return [each for each in engine.runs.values() if each.project == run.project and each.applied and each.id != run.id]


def _applied_by(store: Store, runs: list[Run]) -> dict[str, Files]:
    return {run.id: files_of(store, run.id, run.applied or BASELINE) for run in runs}


def _chosen(ledger: Ledger, command: commands.Apply) -> Node:
    node = find_node(ledger, ledger.tree.run.best if command.node is None else command.node)
    if node.id not in ledger.tree.sources:
        raise UsageError(f"Node {node.id} is {node.status}, and has no change to apply.")
    if node.id != BASELINE and node.status != "trusted" and not (command.force or command.patch):
        raise UsageError(f"Node {node.id} is {node.status}: {node.reason}. To apply it anyway, add --force.")
    return node


def _as_text(baseline: Files, wanted: Files) -> str:
    try:
        return patch(baseline, wanted).decode()
    except UnicodeDecodeError as error:
        raise UsageError("The change is near text that is not UTF-8. Apply it in place, or use --branch.") from error


def _commit_message(ledger: Ledger, node: Node) -> str:
    run = ledger.tree.run
    steps = [step for step in reversed([node, *ledger.tree.ancestors(node.id)]) if step.id != BASELINE]
    lines = [one_line(node.hypothesis, 72), "", f"Node {node.id} of the autosci-tui run {run.name}."]
    lines += [f"That run began at {run.started_from}, whose change is included."] if run.started_from else []
    if node.metric is not None and run.baseline_metric is not None:
        lines.append(f"{run.settings.metric.name}: {run.baseline_metric:.6g} -> {node.metric:.6g}")
    return "\n".join([*lines, "", *(f"- {step.hypothesis}" for step in steps)]) + "\n"
