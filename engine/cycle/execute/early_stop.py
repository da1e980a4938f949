"""Whether a candidate's first full experiment is hopeless beside its parent's and the leader's."""

import asyncio
import re
from itertools import accumulate

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.execute.preliminaries import must_finish
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.stats.hopeless import Curve, shortfall
from autosci.store.records import BASELINE, Curves, Execution, Metric

_COUNTERS = ("step", "global_step", "steps", "iter", "iteration", "epoch")
_SCHEDULE = re.compile(
    r"^[-+](?![-+]{2} ).*(epochs|steps\b|iters\b|iterations|warm_?up|schedul|anneal|t_max|milestones"
    r"|(eval|log|val|print)\w*_(every|interval|freq))",
    re.IGNORECASE | re.MULTILINE,
)


class Stopping:
    def __init__(self, context: Context, execution: Execution) -> None:
        self._context, self._tree, self._execution = context, context.tree, execution
        self._node = context.tree.nodes[execution.node]
        self._is_comparable: bool | None = None

    def reference(self) -> Execution | None:
        """The screen of its nearest trusted ancestor, if it may be stopped at all."""
        tree, node, rules = self._tree, self._node, self._context.settings.early_stop
        is_on = not tree.run.settings.proxy if rules.enabled is None else rules.enabled
        if not is_on or self._execution.purpose != "screen" or node.id == BASELINE or must_finish(tree, node):
            return None
        parent = tree.working_ancestor(node.id)
        screen = tree.screen(parent.id)
        if parent.status != "trusted" or not screen or screen.seconds < rules.longer_than:
            return None
        is_stale = screen.origin and tree.run.reuse and tree.run.reuse.check == "contradicted"
        return None if screen.resumed or self._execution.resumed or is_stale else screen

    async def reason(self, reference: Execution, curves: Curves, seconds: float) -> str | None:
        """Why to stop it, after so many seconds and with these curves."""
        settings, noise = self._context.settings, self._tree.run.noise
        metric, parents = settings.metric, await self._context.cache.curves(reference.id)
        leader = next(iter(self._tree.leaders()), reference.node)
        leaders = await self._context.cache.curves((self._tree.screen(leader) or reference).id)
        # A change may log more often, or step more slowly. The lowest measure of its progress is the kindest.
        counted = [
            (curves[name][-1][1], parents[name][-1][1]) for name in _COUNTERS if curves.get(name) and parents.get(name)
        ]
        progress = min([seconds / reference.seconds, *(own / whole for own, whole in counted if whole > 0)])
        found = await asyncio.to_thread(
            shortfall,
            _scores(curves, metric),
            _scores(parents, metric),
            progress,
            settings.early_stop.earliest,
            settings.early_stop.margin,
            noise.deviation if noise else 0.0,
            _scores(leaders, metric),
        )
        if found is None or not await self._keeps_schedule(reference.node):
            return None
        lead = f", and node {leader} ended {found.lead:.2g} ahead of that one" if found.lead else ""
        return (
            f"stopped early, {found.progress:.0%} of the way: {metric.name} stood near {metric.score(found.own):.4g}, "
            f"where node {reference.node} had {metric.score(found.parents):.4g}{lead}. "
            f"It was not likely to close a gap of more than {found.allowed:.2g}"
        )

    async def _keeps_schedule(self, parent: int) -> bool:
        """Under another schedule, the same share of the way means something else."""
        if self._is_comparable is None:
            files = await self._context.files(parent), await self._context.files(self._node.id)
            self._is_comparable = await asyncio.to_thread(lambda: not _SCHEDULE.search(readable_diff(*files)))
        return self._is_comparable


def _scores(curves: Curves, metric: Metric) -> Curve:
    points = curves.get(metric.name, [])
    scores = [metric.score(value) for _, value in points]
    taken = accumulate(scores, max) if metric.take == "best" else scores
    return [(count, score) for (count, _), score in zip(points, taken, strict=True)]
