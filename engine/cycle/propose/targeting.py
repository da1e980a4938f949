"""What the next node is to be: the policy's view of the tree, and its choice."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from autosci.engine.cycle.state.tree import Tree
from autosci.engine.search.frontier import FIRST_CHILDREN, MOST_BATCH, Failure, Frontier, Rules, Step, Target
from autosci.engine.search.policy import choose
from autosci.engine.stats.shortlist import has_trailed
from autosci.engine.stats.standings import usable
from autosci.store.records import BASELINE, Knob, Node

PINNED = "the user pinned it"

_LEADERS, _ANCESTORS = 32, 32


def next_target(tree: Tree, focuses: Sequence[str]) -> Target:
    if (pinned := tree.run.pinned) is not None:
        failed, focus = tree.nodes[pinned].status == "failed", focuses[len(tree.nodes) % len(focuses)]
        return Target(pinned, "debug" if failed else "improve", "" if failed else focus, PINNED)
    settings = tree.run.settings
    rules = Rules(
        policy=settings.policy,
        focuses=focuses,
        dials=settings.search,
        debug_depth=settings.debug_depth,
        seed=settings.seed,
        may_aim=not settings.focus,
        only_knobs=settings.proposer_name == "tuner",
    )
    return choose(frontier_of(tree), rules)


def leaders_of(tree: Tree) -> list[int]:
    """By their screens, except that a node which has trailed the best on fresh seeds stays behind it."""
    ranked, best = list(islice(tree.leaders(), _LEADERS)), tree.best
    if not tree.is_eligible(best):
        return ranked
    ahead = [node for node in takewhile(lambda node: node != best, ranked) if not _trails_best(tree, node)]
    return list(dict.fromkeys([*ahead, best, *ranked]))


def record_before(tree: Tree, node: int) -> float | None:
    """For a node of the tuner's: the best screen of the others."""
    source, leader = tree.sources.get(node), next((other for other in tree.leaders() if other != node), None)
    screen = tree.screen(leader) if leader is not None and source and source.proposer == "tuner" else None
    return screen.metric if screen else None


def frontier_of(tree: Tree) -> Frontier:
    leaders, count = leaders_of(tree), len(tree.nodes)
    latest = range(max(1, count - MOST_BATCH), count)
    seen = {BASELINE}
    for start in (*leaders, *latest):
        seen.update([start, *takewhile(lambda node: node not in seen, _ancestors(tree, start))])
    for node in (*leaders[:1], *(_ancestors(tree, leaders[0]) if leaders else ())):
        children = tree.children[node][:FIRST_CHILDREN]
        seen.update(child for child in children if tree.nodes[child].operation in ("ablate", "combine"))
    return Frontier(
        next_node=count,
        leaders=leaders,
        steps={node: _step(tree, tree.nodes[node]) for node in sorted(seen)},
        failures=[
            Failure(node, _repairs_before(tree, node))
            for node in reversed(latest)
            if tree.nodes[node].status == "failed" and tree.can_be_parent(node) and not tree.children[node]
        ],
        operations=tree.operations,
        noise=tree.run.noise.deviation if tree.run.noise else 0.0,
        knobs=_knobs_of(tree, leaders[0]) if leaders else (),
    )


def _ancestors(tree: Tree, node: int) -> Iterator[int]:
    return (above.id for above in islice(tree.ancestors(node), _ANCESTORS))


def _knobs_of(tree: Tree, leader: int) -> Sequence[Knob]:
    """With the values that the tuner found: the baseline's, or those of the code that a model last wrote."""
    name, own = tree.run.settings.proposer_name, {knob.name: knob for knob in tree.setup.knobs}
    if name in ("llm", "agent"):
        return ()
    lineage = (tree.sources[node] for node in (leader, *_ancestors(tree, leader)) if node != BASELINE)
    written = next((source for source in lineage if source.proposer != "tuner"), None)
    if name == "tuner" or written is None:
        return tree.setup.knobs
    new = Knob(name="", file="", line=0, value=0, group="other")
    return [own.get(key, new).but(name=key, value=value) for key, value in written.knobs.items()]


def _step(tree: Tree, node: Node) -> Step:
    source = tree.sources.get(node.id)
    screen = tree.screen(node.id) if tree.is_eligible(node.id) or node.status == "dropped" else None
    return Step(
        node=node.id,
        parent=node.parent,
        operation=node.operation,
        status=node.status,
        score=None if screen is None or screen.metric is None else tree.run.settings.metric.score(screen.metric),
        children=len(tree.children[node.id]),
        focus=node.focus,
        donor=node.donor,
        is_code=source is not None and source.proposer != "tuner" and node.parent is not None,
        knobs=source.knobs if source else {},
    )


def _trails_best(tree: Tree, node: int) -> bool:
    return tree.nodes[node].executions > 1 and has_trailed(usable(tree.scores(node)), usable(tree.scores(tree.best)))


def _repairs_before(tree: Tree, node: int) -> int:
    return sum(1 for _ in takewhile(lambda above: above.status == "failed", tree.ancestors(node)))
