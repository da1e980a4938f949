"""Reads from the store what each node of a study's run came to."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Sequence

from autosci.engine.cycle.state.standing import screen_of
from autosci.engine.research.protocol.rig import Ran, Seen
from autosci.engine.service.engine import Engine
from autosci.engine.stats.samples import mean
from autosci.store.database import Store
from autosci.store.records import Curves, Execution, Node, Run

_LOG_LINES, _QUARTERS = 30, 4


async def observed(engine: Engine, run: Run) -> Ran:
    def read(store: Store) -> list[tuple[Seen, Execution | None]]:
        nodes = [store.node(run.id, number) for number in range(len(run.repeats or ()))]
        return [_seen(store, run.id, node) for node in nodes if node]

    nodes: list[Seen] = []
    for seen, failed in await engine.store(read):
        # The baseline's evaluator is no secret from whoever wrote it, or from the user.
        log = await asyncio.to_thread(engine.folder(run.id).log_end, failed, _LOG_LINES, with_evaluator=not nodes)
        nodes.append(seen.but(log=log))
    return Ran(run=run.id, ending=run.stop_reason or run.state, nodes=nodes, holdout=run.holdout)


def _seen(store: Store, run: str, node: Node) -> tuple[Seen, Execution | None]:
    executions = [each for each in store.executions(run, node.id) if each.is_measurement and each.conclusive]
    screen, good = screen_of(executions), [each for each in executions if each.metric is not None]
    fresh, logged = [each for each in good if each.draw], defaultdict[str, list[float]](list)
    for name, value in (pair for each in fresh for pair in each.metrics.items() if math.isfinite(pair[1])):
        logged[name].append(value)
    seen = Seen(
        status=node.status,
        reason=node.reason or "",
        outcome=screen.outcome if screen else None,
        screen=screen.metric if screen else None,
        values={each.draw: each.metric for each in fresh if each.metric is not None},
        metrics={name: mean(values) for name, values in logged.items()},
        quarters=_quarters([store.curves(run, each.id) for each in fresh]),
        seconds=mean([max(each.seconds, each.total_seconds) for each in good]),
        cards=max((len(each.gpus) for each in good), default=0),
    )
    return seen, next((each for each in executions if each.metric is None), None)


def _quarters(of_seeds: Sequence[Curves]) -> dict[str, list[float]]:
    def at(points: list[tuple[int, float]], quarter: int) -> float:
        wanted = math.ceil((points[-1][0] + 1) * quarter / _QUARTERS) - 1
        return min(points, key=lambda point: abs(point[0] - wanted))[1]

    found = {}
    for name in of_seeds[0] if of_seeds else ():
        if all(len(curves.get(name, ())) >= _QUARTERS for curves in of_seeds):
            found[name] = [mean([at(curves[name], n) for curves in of_seeds]) for n in range(1, _QUARTERS + 1)]
    return {name: values for name, values in found.items() if all(map(math.isfinite, values))}
