"""When a leader must wait for its repeats, because they would come out of the budget for the search.

The tuner's early leaders are overtaken within a few experiments. To confirm each would take most of a night.
"""

from autosci.engine.cycle.state.tree import Tree
from autosci.engine.stats.evidence import FEWEST_PAIRS


def must_wait(tree: Tree, challenger: int) -> bool:
    """Never once the search is closing, and never where repeats count against no budget."""
    run, settings = tree.run, tree.run.settings
    if tree.closing or not settings.rations_repeats:
        return False
    cost = 1 if tree.is_noiseless else FEWEST_PAIRS + max(0, FEWEST_PAIRS + 1 - len(tree.scores(run.best)))
    spent, has_stood = tree.pace.repeats, len(tree.nodes) - 1 - challenger >= settings.search.plateau
    return not has_stood or spent + cost > settings.search.repeats * (run.executions + cost)


def how_to_confirm(tree: Tree) -> str:
    """For a run that was stopped while its leader waited. Otherwise empty."""
    run, score = tree.run, tree.run.settings.metric.score
    leader = next(iter(tree.leaders()), run.best)
    if run.state != "stopped" or not run.settings.rations_repeats or leader == run.best:
        return ""
    metric, was_tested = tree.nodes[leader].metric, any(one.node == leader for one in tree.challenges)
    if was_tested or metric is None or run.best_metric is None or score(metric) <= score(run.best_metric):
        return ""
    return (
        f"Node {leader} leads, but has not been repeated. To put it to the test, and try nothing new: "
        f"`autosci-tui resume {run.id} --experiments {run.experiments}`."
    )
