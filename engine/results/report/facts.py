"""All that a report says about a run, read at one moment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from autosci.engine.cycle.state.files import files_of
from autosci.engine.cycle.state.standing import results_of, screen_of
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.source_text import decode
from autosci.engine.results.report.delays import Delay, read_delays
from autosci.engine.results.report.patches import read_patches
from autosci.store import summaries
from autosci.store.database import Store
from autosci.store.records import BASELINE, VALUES_FILE, Curves, Event, Execution, Node, Patch, Run, Setup, Verdict

_FIRST_ACTIONS, _LAST_ACTIONS = 5, 25


@dataclass(frozen=True)
class Side:
    """The baseline, or the best."""

    node: Node
    executions: Sequence[Execution]
    curves: Curves
    """Of its screen. All screens share a seed."""

    @property
    def results(self) -> list[Execution]:
        """Those behind its metric: for a candidate, not the draw that got it selected."""
        return results_of(self.node.id, self.executions)

    @property
    def values(self) -> list[float]:
        return [e.metric for e in self.results if e.metric is not None]


@dataclass(frozen=True)
class Facts:
    run: Run
    setup: Setup
    nodes: Sequence[Node]
    baseline: Side
    best: Side | None
    """None until a node has beaten the baseline."""
    diff: str
    verdicts: Sequence[Verdict]
    """Of the best."""
    failed_screens: dict[int, Execution]
    cut_off: Sequence[Execution]
    """Interrupted, lost or disturbed, which says nothing about their nodes."""
    delays: Sequence[Delay]
    models: Sequence[summaries.ModelUse]
    actions: Sequence[Event]
    """The human's first and last."""
    actions_left_out: Counter[str]
    """By kind."""
    values: str = ""
    """The best's file of values for the command's placeholders."""
    patches: Sequence[Patch] = ()

    @property
    def path_to_best(self) -> list[Node]:
        """From the baseline on."""
        path = [self.nodes[self.run.best]]
        while (parent := path[-1].parent) is not None:
            path.append(self.nodes[parent])
        return path[::-1]


def read_facts(store: Store, run: Run) -> Facts:
    nodes, actions = summaries.nodes(store, run.id), summaries.human_actions(store, run.id)
    left_out = actions[_FIRST_ACTIONS:-_LAST_ACTIONS]
    shown = [*actions[:_FIRST_ACTIONS], *actions[_FIRST_ACTIONS + len(left_out) :]]
    best = None if run.best == BASELINE else _side(store, run.id, nodes[run.best])
    unsuccessful = summaries.unsuccessful_executions(store, run.id)
    files = files_of(store, run.id, run.best)
    return Facts(
        run=run,
        setup=store.setup(run.id),
        nodes=nodes,
        baseline=_side(store, run.id, nodes[BASELINE]),
        best=best,
        diff=readable_diff(files_of(store, run.id, BASELINE), files) if best else "",
        verdicts=store.verdicts(run.id, run.best) if best else [],
        failed_screens={e.node: e for e in unsuccessful if screen_of([e])},
        cut_off=[e for e in unsuccessful if not e.conclusive and e.outcome not in ("cancelled", "hopeless")],
        delays=read_delays(store, run.id),
        models=summaries.model_use(store, run.id),
        actions=summaries.events_numbered(store, run.id, [number for number, _ in shown]),
        actions_left_out=Counter(kind for _, kind in left_out),
        values=decode(files.get(VALUES_FILE, b"")),
        patches=read_patches(store, run),
    )


def _side(store: Store, run: str, node: Node) -> Side:
    executions = store.executions(run, node.id)
    screen = screen_of(executions)
    return Side(node, executions, store.curves(run, screen.id) if screen else {})
