"""Before the baseline runs: takes what an earlier run measured for the same files under the same conditions."""

import asyncio
import os
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.execute.conditions import conditions_of
from autosci.engine.cycle.execute.environment import ABOUT as ENVIRONMENT_CHANGED
from autosci.engine.cycle.execute.jobs import EVALUATE
from autosci.engine.cycle.propose.evaluator_feedback import FEEDBACK_FILE
from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.cycle.state.reused import OTHER_SEED, believed
from autosci.engine.cycle.state.standing import screen_of
from autosci.engine.execute.watch import RESULT_FILE
from autosci.engine.project.workspaces.downloads import keep_downloads
from autosci.engine.stats.seeds import seed_of
from autosci.engine.text import counted
from autosci.store.database import Attachments, Store
from autosci.store.records import BASELINE, Curves, Execution, Origin, Run, Setup, now

_RUNS_SEARCHED = 8


@dataclass(frozen=True)
class _Donor:
    run: str
    node: int
    results: list[Execution]
    curves: Curves
    """Of its screen."""
    outputs: list[str]
    """What the baseline of its run wrote or downloaded."""


def is_due(context: Context) -> bool:
    """A time depends on the load of the moment, so it is always measured afresh."""
    run, settings = context.tree.run, context.settings
    is_timed = settings.sharing.is_timing(settings.metric.name) or "seconds" in map(str.lower, settings.constraints)
    return run.conditions is None and run.comparison is None and not is_timed


async def reuse_baseline(context: Context) -> None:
    conditions = await asyncio.to_thread(lambda: conditions_of(context, _gpu_models(context)))
    run, setup, donor = context.tree.run.but(conditions=conditions), context.tree.setup, None
    if context.settings.baseline.reuse:
        donor = await context.ledger.store(lambda store: _best_donor(store, run, setup))
    if donor is None:
        context.ledger.commit("conditions_noted", run={"conditions": conditions}, in_passing=True)
        return
    has_downloads = await asyncio.to_thread(_take_downloads, context, donor)
    # Nothing else of this run has begun, so no other execution takes these numbers meanwhile.
    numbered = list(enumerate(donor.results, start=context.tree.next_execution))
    await asyncio.to_thread(_copy_logs, context, donor, numbered)
    executions = [_as_reused(context, donor, result, number, has_downloads) for number, result in numbered]
    screen = screen_of(executions)
    source = "the baseline" if donor.node == BASELINE else f"node {donor.node}"
    await context.ledger.commit(
        "baseline_reused",
        f"reused {counted(len(executions), 'execution')} of {source} of {donor.run}, "
        "which had the same source, data and environment",
        node=BASELINE,
        run={"conditions": conditions},
        executions=executions,
        attachments=Attachments(curves={screen.id: donor.curves} if screen else {}),
    )


def _gpu_models(context: Context) -> list[str]:
    cards = context.caller.cards if context.caller.cards_each else ()
    return [gpu.name or gpu.uuid for gpu in context.queue.read_cards() if gpu.uuid in cards] if cards else []


def _best_donor(store: Store, run: Run, setup: Setup) -> _Donor | None:
    """The latest run that has these files as a trusted node. It has what it took from those before it."""
    others = (other for other in reversed(store.runs()) if other.id != run.id and not other.imported)
    alike = [other for other in others if other.conditions == run.conditions]
    for other in [other for other in alike if ENVIRONMENT_CHANGED not in other.warnings][:_RUNS_SEARCHED]:
        original = store.setup(other.id).editable
        for source in store.sources(other.id):
            if {path: digest for path, digest in (original | source.files).items() if digest} != setup.editable:
                continue
            node, executions = store.node(other.id, source.node), store.executions(other.id, source.node)
            first, screen = screen_of(store.executions(other.id, BASELINE)), screen_of(executions)
            if node and node.status == "trusted" and first and screen:
                curves = {} if screen.resumed else store.curves(other.id, screen.id)
                results = [result for result in believed(executions) if result.outcome == "ok"]
                return _Donor(other.id, node.id, results, curves, first.touched)
    return None


def _folder_of(context: Context, donor: _Donor) -> RunFolder:
    return RunFolder(context.folder.root.with_name(donor.run))


def _take_downloads(context: Context, donor: _Donor) -> bool:
    """Only a baseline that runs has the network. So it must run, unless what it fetched is still there."""
    base = context.folder.base
    with suppress(OSError):
        keep_downloads(base, _folder_of(context, donor).base, context.settings)
    return all(os.path.lexists(base / path) for path in donor.outputs)


def _copy_logs(context: Context, donor: _Donor, numbered: list[tuple[int, Execution]]) -> None:
    for number, result in numbered:
        context.folder.execution(number).mkdir(parents=True, exist_ok=True)
        if result.purpose == "screen":  # which proposers and judges read
            with suppress(FileNotFoundError):
                shutil.copyfile(_folder_of(context, donor).log(result.id), context.folder.log(number))
            _copy_feedback(_folder_of(context, donor).execution(result.id), context.folder.execution(number))


def _copy_feedback(earlier: Path, own: Path) -> None:
    """A kernel's profile, and an OpenEvolve evaluator's artifacts."""
    result = Path(EVALUATE, RESULT_FILE)
    for name in (result, result.with_name(FEEDBACK_FILE)):
        with suppress(OSError):
            if stat.S_ISREG((earlier / name).lstat().st_mode):  # a candidate could have left a link or a pipe
                (own / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(earlier / name, own / name)


def _as_reused(context: Context, donor: _Donor, result: Execution, number: int, has_downloads: bool) -> Execution:
    shares_seed = result.draw != OTHER_SEED and result.seed == seed_of(context.settings, result.purpose, result.draw)
    is_screen = result.purpose == "screen" and shares_seed and has_downloads
    return Execution(
        **result.model_dump(include={"seed", "outcome", "metric", "metrics", "logged_metric", "resolution", "stage"}),
        **result.model_dump(include={"seconds", "longest_stage", "total_seconds", "log_size", "disk", "protection"}),
        id=number,
        node=BASELINE,
        purpose="screen" if is_screen else "confirm",
        draw=result.draw if is_screen or (shares_seed and result.purpose == "confirm") else OTHER_SEED,
        origin=result.origin or Origin(run=donor.run, node=donor.node, execution=result.id),
        handle=context.backend.handle_for(context.folder.execution(number)),
        started_at=now(),
        interpreter=result.interpreter,
        touched=sorted({*donor.outputs, *result.touched}),
    )
