"""What the next node is to be: the policy's view of the tree, and its choice."""

from collections.abc import Sequence
from itertools import takewhile

from autosci.engine.cycle.tree import Tree
from autosci.engine.search.policy import Arm, Failure, Frontier, Target, choose
from autosci.store.records import Node

_ARMS = 32
_RECENT_FOR_REPAIR = 64


def next_target(tree: Tree, focuses: Sequence[str]) -> Target:
    if (pinned := tree.run.pinned) is not None:
        failed, focus = tree.nodes[pinned].status == "failed", focuses[len(tree.nodes) % len(focuses)]
        return Target(pinned, "debug" if failed else "improve", "" if failed else focus, "the user pinned it")
    return choose(frontier_of(tree), focuses, tree.run.settings.debug_depth)


def frontier_of(tree: Tree) -> Frontier:
    best, count = tree.run.best, len(tree.nodes)
    leaders = dict.fromkeys([best, *(node for _, node in tree.ranking[:_ARMS])])
    failed = (tree.nodes[node] for node in reversed(range(max(1, count - _RECENT_FOR_REPAIR), count)))
    return Frontier(
        next_node=count,
        arms=[Arm(node, len(tree.children[node])) for node in leaders],
        failures=[
            Failure(node.id, _repairs_before(tree, node))
            for node in failed
            if node.status == "failed" and tree.can_be_parent(node.id) and not tree.children[node.id]
        ],
        improvements=tree.operations["improve"],
    )


def _repairs_before(tree: Tree, node: Node) -> int:
    return sum(1 for _ in takewhile(lambda above: above.status == "failed", tree.ancestors(node.id)))
