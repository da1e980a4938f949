"""What the lessons may learn from: a bounded view of the results that are believed."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, islice

from autosci.engine.cycle.state.tree import Tree
from autosci.engine.lessons.life import without_discredited
from autosci.engine.lessons.observations import LATEST, Observation
from autosci.store.records import BASELINE, KnobValue, Lesson, Node

_LEADERS = 6
_FURTHEST_ANCESTOR = 64


def observations(tree: Tree) -> list[Observation]:
    """The latest nodes, the leaders, the baseline, and those that the standing lessons cite. Oldest first."""
    cited = (node for lesson in tree.run.lessons if lesson.stands for node in (*lesson.evidence, *lesson.against))
    count = len(tree.nodes)
    latest = (node for node in reversed(range(max(0, count - 4 * LATEST), count)) if teaches(tree, node))
    numbers = {BASELINE, *islice(latest, LATEST), *islice(tree.leaders(), _LEADERS), *cited}
    codes: dict[int, int] = {}
    return [_observation(tree, tree.nodes[number], codes) for number in sorted(numbers) if teaches(tree, number)]


def teaches(tree: Tree, number: int) -> bool:
    """Whether a node has a result, and neither that nor what it was built on is in doubt."""
    node = tree.nodes.get(number)
    if node is None or node.pruned or not node.executions:
        return False
    if node.status in ("failed", "dropped"):
        return (working := _scored_ancestor(tree, node)) is not None and working.status == "trusted"
    return tree.is_eligible(number)


def lessons_left(tree: Tree, changed: Sequence[Node]) -> list[Lesson] | None:
    """The run's lessons, if these nodes have changed in a way that costs them evidence."""
    if not tree.run.lessons or not any(node.pruned or node.status in ("vetoed", "suspect") for node in changed):
        return None
    left = without_discredited(tree.run.lessons, partial(teaches, tree))
    return None if left is tree.run.lessons else left


def _scored_ancestor(tree: Tree, node: Node) -> Node | None:
    return next((above for above in tree.ancestors(node.id) if above.status not in ("failed", "dropped")), None)


def _observation(tree: Tree, node: Node, codes: dict[int, int]) -> Observation:
    working = _scored_ancestor(tree, node)
    return Observation(
        node=node.id,
        outcome="failed" if node.status == "failed" else "dropped" if node.status == "dropped" else "scored",
        score=_score(tree, node.id),
        knobs=knobs_at(tree, node.id),
        code=_code(tree, node, codes),
        cause=(node.reason or "") if node.status == "failed" else "",
        reference=_score(tree, working.id) if working else None,
        is_repair=node.parent is not None and tree.nodes[node.parent].status == "failed",
        reference_knobs=knobs_at(tree, working.id) if working else {},
    )


def knobs_at(tree: Tree, number: int) -> Mapping[str, KnobValue]:
    if (source := tree.sources.get(number)) and source.knobs:
        return source.knobs
    return {knob.name: knob.value for knob in tree.setup.knobs} if number == BASELINE else {}


def _score(tree: Tree, number: int) -> float | None:
    """Screens share a seed, so they are comparable."""
    screen = tree.screen(number) if tree.is_eligible(number) else None
    return tree.run.settings.metric.score(screen.metric) if screen and screen.metric is not None else None


def _code(tree: Tree, node: Node, codes: dict[int, int]) -> int:
    """`codes` holds what is known of older nodes. Above a very long row of tunings, the code is taken as the first."""
    path, code = [], BASELINE
    for step in islice(chain([node], tree.ancestors(node.id)), _FURTHEST_ANCESTOR):
        source = tree.sources.get(step.id)
        if step.id in codes or not source or source.proposer != "tuner":
            code = codes.get(step.id, step.id)
            break
        path.append(step.id)
    codes.update(dict.fromkeys(path, code))
    return code
