"""The numbers of a protocol's analysis, for a paper's placeholders. A node's mean and holdout are not among them."""

import re
from collections.abc import Iterator

from autosci.engine.research.protocol.deciding import Decider
from autosci.engine.text import duration
from autosci.store.records.manuscript import Observed
from autosci.store.records.study_protocol import BASELINE_ARM, IDEA_ARM

_MOST_CURVES = 6


def observed_in(decider: Decider, number: int) -> list[Observed]:
    """`number` counts the idea's protocols from 1."""
    found = [*_of_arm(decider, IDEA_ARM), *_of_arm(decider, BASELINE_ARM), *_steps(decider), *_repeat(decider)]
    later = ", in a follow-up" * (number > 1)
    return [each.but(name=f"protocol{number}.{each.name}", meaning=each.meaning + later) for each in found]


def _of_arm(decider: Decider, arm: str) -> Iterator[Observed]:
    seen, result = decider.found.seen.get(arm), decider.found.arms.get(arm)
    if not seen or not result or not result.node:
        return
    for name in sorted(seen.quarters, key=lambda name: (name != decider.metric.name, name))[:_MOST_CURVES]:
        for quarter, value in enumerate(seen.quarters[name], 1):
            yield Observed(
                name=f"{arm}.{_key(name)}.q{quarter}",
                text=f"{value:.4g}",
                numbers=[value],
                meaning=f"mean {name} of the {arm} after quarter {quarter} of its curve",
                metric=name,
                nodes=[result.node],
            )
    time = {"text": duration(seen.seconds), "numbers": [seen.seconds], "unit": "time"}
    yield Observed(name=f"{arm}.time", meaning=f"time of an execution of the {arm}", nodes=[result.node], **time)


def _steps(decider: Decider) -> Iterator[Observed]:
    if not (whole := decider.contrast(IDEA_ARM, BASELINE_ARM)):
        return
    for arm in decider.protocol.arms:
        if arm.base != IDEA_ARM or not (step := decider.contrast(arm.id, BASELINE_ARM)):
            continue
        name, meaning = _key(arm.id), f'gain of "{arm.label}" over the baseline'
        gain = Observed(
            name=f"{name}.gain",
            text=f"{step.value:.4g}",
            numbers=[step.value],
            meaning=meaning,
            unit="gain",
            metric=decider.metric.name,
            nodes=[step.node, step.against],
        )
        yield gain
        if step.n > 1:
            text = f"{step.confidence:.0%} CI {step.low:.4g} to {step.high:.4g}"
            ends = {"text": text, "numbers": [step.low, step.high], "unit": "interval"}
            yield gain.but(name=f"{name}.interval", meaning=f"interval of the {meaning}", **ends)
        if min(whole.low, step.low) > 0:
            share = step.value / whole.value
            size = {"text": f"{share:.0%}", "numbers": [100 * share], "unit": "percent"}
            meaning += ", as a share of the idea's"
            yield gain.but(name=f"{name}.share", meaning=meaning, nodes=[*gain.nodes, whole.node], **size)


def _repeat(decider: Decider) -> Iterator[Observed]:
    first, again = decider.found.arms.get(BASELINE_ARM), decider.found.reproduction
    if first and again and first.node and again.node and first.values and again.values:
        gap = max(abs(value - first.values[draw]) for draw, value in again.values.items())
        meaning = "largest difference between two runs of the baseline on the same seed"
        nodes = [first.node, again.node]
        yield Observed(name="repeat", text=f"{gap:.3g}", numbers=[gap], meaning=meaning, unit="spread", nodes=nodes)


def _key(name: str) -> str:
    return re.sub(r"\W+", "_", name)[:40]
