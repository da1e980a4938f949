"""What lies between the code and the final number, and what a paper must disclose, in code's words."""

from autosci.engine.research.protocol.deciding import Decider
from autosci.engine.stats.evidence import students_level
from autosci.engine.stats.samples import deviation, mean
from autosci.engine.text import duration
from autosci.store.records.study_protocol import BASELINE_ARM, IDEA_ARM, kind_of

_MOST_NAMES = 6


def analysis_of(decider: Decider) -> list[str]:
    return [*_noise(decider), *_curves(decider), *_other_metrics(decider), *_steps(decider), *_holdout(decider)]


def _noise(decider: Decider) -> list[str]:
    found, name = decider.found, decider.metric.name
    if not (baseline := found.arms.get(BASELINE_ARM)) or not (values := baseline.values):
        return []
    spread = f"a standard deviation of {deviation(values.values()):.3g} over {len(values)} seeds"
    lines = [f"The baseline's {name} is {mean(values.values()):.5g}, with {spread}."]
    if found.reproduction and (again := found.reproduction.values):
        gap = max(abs(value - values[draw]) for draw, value in again.items())
        match = f"differed by up to {gap:.3g}" if gap else "gave the very same values"
        lines.append(f"Two separate runs of the baseline on the same {len(again)} seeds {match}.")
    return lines


def _curves(decider: Decider) -> list[str]:
    seen = decider.found.seen
    if not seen.keys() >= {BASELINE_ARM, IDEA_ARM}:
        return []
    ours, theirs = seen[IDEA_ARM].quarters, seen[BASELINE_ARM].quarters
    names = sorted(ours.keys() & theirs.keys(), key=lambda name: (name != decider.metric.name, name))

    def listed(values: list[float]) -> str:
        return ", ".join(f"{value:.4g}" for value in values)

    return [
        f"After each quarter of its curve, the mean {name} is {listed(ours[name])} with the idea, and "
        f"{listed(theirs[name])} without."
        for name in names[:_MOST_NAMES]
        if ours[name] != theirs[name]
    ]


def _other_metrics(decider: Decider) -> list[str]:
    seen = decider.found.seen
    if not seen.keys() >= {BASELINE_ARM, IDEA_ARM}:
        return []
    ours, theirs = seen[IDEA_ARM], seen[BASELINE_ARM]
    names = sorted(ours.metrics.keys() & theirs.metrics.keys() - {decider.metric.name} - ours.quarters.keys())
    lines = [
        f"The mean {name} is {ours.metrics[name]:.4g} with the idea, and {theirs.metrics[name]:.4g} without."
        for name in names[:_MOST_NAMES]
    ]
    return [
        *lines,
        f"An execution takes {duration(ours.seconds)} with the idea, and {duration(theirs.seconds)} without.",
    ]


def _steps(decider: Decider) -> list[str]:
    """From the baseline, by way of each part of the idea, to the whole."""
    if not (whole := decider.contrast(IDEA_ARM, BASELINE_ARM)):
        return []
    lines = []
    for arm in decider.protocol.arms:
        if arm.base == IDEA_ARM and (step := decider.contrast(arm.id, BASELINE_ARM)):
            share = f", or {step.value / whole.value:.0%} of the idea's gain" if min(whole.low, step.low) > 0 else ""
            gain = f"{step.value:+.4g} [{step.low:+.4g}, {step.high:+.4g}]"
            lines.append(f'"{arm.label}" ({kind_of(arm.id, arm.part)}) gains {gain} over the baseline{share}.')
    return lines


def _holdout_gain(decider: Decider) -> float | None:
    scored, score = decider.found.holdout, decider.metric.score
    if not scored or not scored.node or scored.metric is None or scored.baseline_metric is None:
        return None
    return score(scored.metric) - score(scored.baseline_metric)


def _holdout(decider: Decider) -> list[str]:
    if not (scored := decider.found.holdout) or _holdout_gain(decider) is None:
        return []
    return [
        f"On the holdout, scored once, the idea has {scored.metric:.5g}, the baseline {scored.baseline_metric:.5g}."
    ]


def caveats_of(decider: Decider) -> list[str]:
    protocol, found = decider.protocol, decider.found
    missing = [arm for arm in (found.reproduction, *found.arms.values()) if arm and arm.problem]
    lines = [f'"{arm.label}" was not measured: {arm.problem}.' for arm in missing]
    if protocol.follows_up:
        return [*lines, *found.repairs, "The follow-up was designed after the first results were known."]
    parts = {arm.part for arm in protocol.arms}
    lines += [f"The protocol has no {part} arm." for part in ("sensitivity", "ablation") if part not in parts]
    if (main := decider.contrast(IDEA_ARM, BASELINE_ARM)) and main.n == 1:
        lines.append("The result does not change with the seed, so every contrast rests on a single seed.")
    asked = {(each.arm, each.test, each.against) for each in protocol.criteria if each.essential}
    if (IDEA_ARM, "better", BASELINE_ARM) not in asked:
        lines.append("No essential criterion asks for a gain, so a validated hypothesis is no improvement by itself.")
    if main and main.low > 0 and (on_holdout := _holdout_gain(decider)) is not None and on_holdout <= 0:
        lines.append("The gain did not show on the holdout, which was scored once.")
    tuning = (
        "No search tuned the arms on the metric. The baseline has the project's own settings, and the idea has those "
        "that the model wrote into its code. No variation took the idea's place."
    )
    level = f"{100 * students_level(protocol.confidence):g}%"
    method = (
        f"To err on the safe side, what is called a {100 * protocol.confidence:g}% interval is Student's at {level}, "
        "on the differences paired by seed."
    )
    family = "Each interval holds by itself, with no correction for the number of arms."
    return [*lines, *found.repairs, tuning, method, *([family] if len(protocol.arms) > 2 else [])]
