"""Changes that a human writes. They pass the same preflight and the same judge as any other."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from autosci.engine.cycle.state.files import files_of
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.cycle.state.sources import Candidate, check_is_new, checked, source_of
from autosci.engine.cycle.steer.steering import check_can_be_parent, find_node
from autosci.engine.errors import UsageError
from autosci.engine.project.changes.preflight import Objection, Preflight
from autosci.engine.project.source_text import Files, decode_all, differences
from autosci.engine.propose.knobs.editor import Editor
from autosci.engine.secrets import Secrets
from autosci.engine.text import counted, one_line
from autosci.store.records import BASELINE, KnobValue, Node, Verdict

Changes = Mapping[str, str | None]

_HUMAN = "human"


async def rewrite(ledger: Ledger, base: Path, number: int, changes: Changes, hypothesis: str) -> None:
    node = _waiting(ledger, number)
    baseline, parent, own = await _files(ledger, BASELINE, node.parent or BASELINE, number)
    texts = decode_all(own)
    proposed = {path: texts.get(path) for path in differences(parent, own)}
    candidate, knobs = await _checked(ledger, base, parent, {**proposed, **changes}, replaces=number)
    if candidate.files == own and not hypothesis.strip():
        raise UsageError("Nothing was changed.")
    node = _waiting(ledger, number)  # its veto window may have closed meanwhile
    source, attachments = source_of(number, candidate, baseline, _HUMAN)
    hypothesis = one_line(hypothesis, 600) or f"{node.hypothesis.removesuffix(' (edited)')} (edited)"
    await ledger.commit(
        "node_edited",
        f"node {number} edited: {hypothesis}",
        node=number,
        by_human=True,
        nodes=[node.but(hypothesis=hypothesis)],
        sources=[source.but(knobs=knobs)],
        attachments=attachments,
    )


async def write(ledger: Ledger, base: Path, parent: int, changes: Changes, hypothesis: str) -> int:
    if not (hypothesis := one_line(hypothesis, 600)):
        raise UsageError("A node needs a hypothesis: say what the change is meant to show.")
    check_can_be_parent(ledger, parent)
    baseline, files = await _files(ledger, BASELINE, parent)
    candidate, knobs = await _checked(ledger, base, files, changes)
    tree = ledger.tree
    limit = tree.run.settings.budget.experiments
    if limit is not None and tree.run.experiments + len(tree.promised) >= limit:
        other_way = f", or veto node {max(tree.promised)}, which has yet to run" if tree.promised else ""
        raise UsageError(f"The budget of {counted(limit, 'experiment')} has no room for it. Raise it{other_way}.")
    node = Node(
        id=len(tree.nodes),
        parent=parent,
        operation="debug" if tree.nodes[parent].status == "failed" else "improve",
        why="the user wrote it by hand",
        hypothesis=hypothesis,
    )
    source, attachments = source_of(node.id, candidate, baseline, _HUMAN)
    await ledger.commit(
        "node_written",
        f"node {node.id} written by hand: {hypothesis}",
        node=node.id,
        by_human=True,
        nodes=[node],
        sources=[source.but(knobs=knobs)],
        verdicts=[Verdict(node=node.id, judge="human", decision="approved")],
        attachments=attachments,
    )
    return node.id


def _waiting(ledger: Ledger, number: int) -> Node:
    node = find_node(ledger, number)
    if number == BASELINE or node.status != "proposed" or node.has_started:
        raise UsageError(f"Only a proposal that has not started can be edited, and node {number} is {node.status}.")
    return node


async def _files(ledger: Ledger, *nodes: int) -> list[dict[str, bytes]]:
    return await ledger.store(lambda store: [files_of(store, ledger.tree.run.id, node) for node in nodes])


async def _checked(
    ledger: Ledger, base: Path, parent: Files, changes: Changes, replaces: int | None = None
) -> tuple[Candidate, dict[str, KnobValue]]:
    """Also reads the knobs' values, so that the tuner learns from the node."""
    tree = ledger.tree
    # A file's own line ends are put back, and would otherwise be doubled.
    changes = {path: text and text.replace("\r\n", "\n") for path, text in changes.items()}
    preflight = Preflight(tree.run.settings, base, Secrets({}))
    try:
        valid = await checked(tree, preflight, parent, changes, replaces)
        knobs = await asyncio.to_thread(lambda: dict(Editor(tree.setup.knobs, decode_all(valid.files)).values))
        check_is_new(tree, valid, replaces)
    except Objection as error:
        raise UsageError(f"The change cannot be used: {error}.") from error
    return valid, knobs
