"""Changes of code that need no proposer: one step taken out of a lineage, or another branch's steps added to it."""

import asyncio
import re
from dataclasses import dataclass

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.changes.merging import Conflict, carried_over
from autosci.engine.project.source_text import Files, decode_all
from autosci.engine.propose.seam import Brief, Proposal
from autosci.store.records import Node


@dataclass(frozen=True)
class Graft:
    """The change from one node's files to another's."""

    before: int
    after: int
    hypothesis: str


def step_in_focus(tree: Tree, node: Node) -> int | None:
    """The ancestor whose change the policy aims at, with a focus such as `node 7`."""
    named = re.fullmatch(r"node (\d+)", node.focus)
    return int(named[1]) if named and 0 < int(named[1]) < node.id else None


def graft_of(tree: Tree, node: Node) -> Graft | None:
    """What the node's target is about, where that is an earlier change."""
    if node.donor is not None:
        own = {above.id for above in tree.ancestors(node.id)}
        fork = next(above.id for above in (tree.nodes[node.donor], *tree.ancestors(node.donor)) if above.id in own)
        return Graft(fork, node.donor, f"Add the branch of node {node.donor}: {tree.nodes[node.donor].hypothesis}")
    if (step := step_in_focus(tree, node)) is None:
        return None
    # A repair and the change that it repairs are one step.
    first, working = tree.nodes[step], tree.working_ancestor(step)
    while first.parent != working.id:
        first = tree.nodes[first.parent or working.id]
    if node.operation == "ablate":
        return Graft(step, working.id, f"Ablation: without the change of node {step} ({first.hypothesis})")
    return Graft(working.id, step, first.hypothesis)


async def diff_of(context: Context, graft: Graft) -> str:
    return await asyncio.to_thread(readable_diff, *await _ends(context, graft))


async def grafted(context: Context, graft: Graft, brief: Brief) -> Proposal | str:
    """The proposal, or else why a merge cannot make it."""
    before, after = map(decode_all, await _ends(context, graft))
    try:
        changes = await asyncio.to_thread(carried_over, before, after, brief.files)
    except Conflict as conflict:
        return f"both have changed the same lines of {conflict}"
    return await brief.objection(changes) or Proposal(graft.hypothesis, changes)


async def _ends(context: Context, graft: Graft) -> tuple[Files, Files]:
    return await context.files(graft.before), await context.files(graft.after)
