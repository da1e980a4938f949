"""What the results show about the measurement itself. Such a warning stays on the run while it holds."""

from autosci.engine.cycle.state.tree import Tree
from autosci.engine.kernels.project import kernel_warnings
from autosci.engine.stats.noise import tracks_steps
from autosci.store.records import BASELINE, Execution

_FEW_DIGITS = 1e-5
_NOISE_IN_STEPS = 10
_STEP_COUNTS = (
    "num_steps",
    "steps",
    "global_step",
    "step",
    "num_iters",
    "iters",
    "iterations",
    "iter",
    "epochs",
    "epoch",
)


def warnings_after(tree: Tree, execution: Execution) -> dict[str, str]:
    """`execution` is not yet in the tree."""
    found = {
        "precision": _too_few_digits(tree, execution),
        "steps": _noise_follows_steps(tree, execution),
        "holdout": _holdout_failure(execution),
        **kernel_warnings(tree.run.settings),
    }
    standing = {about: text for about, text in found.items() if text} | tree.run.warnings
    noise, step = tree.run.noise, execution.resolution
    if noise and step and noise.deviation > _NOISE_IN_STEPS * step:
        standing.pop("precision", None)  # further digits would show only noise
    return standing


def _holdout_failure(execution: Execution) -> str | None:
    if execution.purpose != "holdout" or not execution.conclusive or execution.outcome == "ok":
        return None
    return f"The holdout could not be scored for {_name_of(execution.node)}: {execution.cause}"


def _name_of(node: int) -> str:
    return "the baseline" if node == BASELINE else f"node {node}"


def _too_few_digits(tree: Tree, execution: Execution) -> str | None:
    value, step, parent = execution.metric, execution.resolution, tree.nodes[execution.node].parent
    reference = tree.screen(parent) if parent is not None and execution.purpose == "screen" else None
    if value is None or not step or step < _FEW_DIGITS * abs(value) or not reference or reference.metric is None:
        return None
    if abs(value - reference.metric) > 1.5 * step:
        return None
    return (
        f"{tree.run.settings.metric.name} is printed to steps of {step:g}, too few digits "
        f"to tell node {execution.node} from its parent. "
        "Print more digits, or write it as JSON to the result file that AUTOSCI_RESULT names."
    )


def _noise_follows_steps(tree: Tree, execution: Execution) -> str | None:
    if execution.purpose != "confirm" or execution.metric is None or "steps" in tree.run.warnings:
        return None
    results = [
        other
        for other in [*tree.executions(execution.node), execution]
        if other.metric is not None and other.is_measurement
    ]
    name = next((name for name in _STEP_COUNTS if all(name in result.metrics for result in results)), None)
    scores = [tree.run.settings.metric.score(result.metric or 0.0) for result in results]
    if name is None or not tracks_steps(scores, [result.metrics[name] for result in results]):
        return None
    return (
        f"The noise of {_name_of(execution.node)} follows the number of steps that it finishes in its time ({name}). "
        "A fixed step count, in place of a wall-clock budget, would show smaller gains."
    )
