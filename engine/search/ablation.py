"""Targeted refinement: takes the leader apart, and aims the next proposals at the parts that move the metric."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autosci.engine.search.frontier import FIRST_CHILDREN, Frontier, Step, Target
from autosci.store.records import UNSETTLED, Knob, KnobValue

_MOST_KNOB_PARTS, _MOST_CODE_PARTS = 4, 6
_NODES_FOR_EACH_ABLATION = 10
_ABLATIONS_IN_ADVANCE = 2
_CLEAR = math.sqrt(2)
"""In deviations between seeds: that of a difference between two results."""


@dataclass(frozen=True)
class Part:
    """One way in which the leader differs from the baseline: some knobs, or an ancestor's change of code."""

    focus: str
    is_tried: bool = False
    worth: float | None = None
    """How much worse the score is without it."""
    shown_by: int | None = None
    """The node that lacks it."""

    @property
    def is_code(self) -> bool:
        return self.focus.startswith("node ")

    @property
    def name(self) -> str:
        return f"the change of {self.focus}" if self.is_code else self.focus


def next_ablation(frontier: Frontier) -> Target | None:
    """Of the first part whose worth is unknown, while ablations are a small share of all nodes."""
    leader = frontier.leader
    allowed = _ABLATIONS_IN_ADVANCE + frontier.next_node // _NODES_FOR_EACH_ABLATION
    if frontier.operations.get("ablate", 0) >= allowed or leader.children >= FIRST_CHILDREN:
        return None
    parts = parts_of(frontier)
    untried = [part for part in parts if not part.is_tried]
    if len(parts) < 2 or not untried:
        return None
    why = (
        f"{frontier.stale} results have brought no clear gain; node {leader.node} without {untried[0].name} "
        f"shows what that is worth (part {len(parts) - len(untried) + 1} of {len(parts)})"
    )
    return Target(leader.node, "ablate", untried[0].focus, why)


def aimed(frontier: Frontier, chance: random.Random) -> Target | None:
    """At one of the leader's parts, drawn in proportion to how far it moves the metric."""
    measured = [(abs(part.worth), part) for part in parts_of(frontier) if part.worth is not None]
    clear = [(size, part) for size, part in measured if size > _CLEAR * frontier.noise]
    if len(measured) < 2 or not clear:
        return None
    size, part = chance.choices(clear, [size for size, _ in clear])[0]
    rest = max(other for other, rival in measured if rival is not part)
    why = (
        f"without {part.name} the result is {size:.3g} {'worse' if size == part.worth else 'better'} "
        f"(node {part.shown_by}); no other part of node {frontier.leader.node} moves it by more than {rest:.3g}"
    )
    return Target(frontier.leader.node, "improve", part.focus, why)


def parts_of(frontier: Frontier) -> list[Part]:
    """What was measured on an ancestor stands until the leader's own ablation replaces it."""
    lineage = list(frontier.lineage(frontier.leader.node))
    nearness = {step.node: -place for place, step in enumerate(lineage)}
    ablations = [step for step in frontier.steps.values() if step.operation == "ablate" and step.parent in nearness]
    latest = {step.focus: step for step in sorted(ablations, key=lambda step: nearness[step.parent or 0])}
    known = {**_code_parts(frontier, lineage), **_knob_parts(frontier)}
    parts = []
    for focus, twin in known.items():
        if twin:
            parts.append(_measured(focus, lineage[0], twin))
        elif ablation := latest.get(focus):
            parts.append(_measured(focus, frontier.steps[ablation.parent or 0], ablation))
        else:
            parts.append(Part(focus))
    return parts


def _measured(focus: str, whole: Step, without: Step) -> Part:
    if whole.score is None or without.score is None or without.status in UNSETTLED:
        return Part(focus, is_tried=True)
    return Part(focus, True, whole.score - without.score, without.node)


def _code_parts(frontier: Frontier, lineage: Sequence[Step]) -> dict[str, Step | None]:
    """By focus, with the node that is already the leader without it. A repair stands for what it repaired too."""
    removed = {step.focus for step in lineage if step.operation == "ablate"}
    changes = [
        step
        for step in lineage
        if step.is_code
        and step.is_sound
        and step.operation not in ("baseline", "ablate")
        and f"node {step.node}" not in removed
    ]
    before = next((step for step in lineage[1:] if step.status != "failed"), None)
    return {f"node {step.node}": before if step is lineage[0] else None for step in changes[:_MOST_CODE_PARTS]}


def _knob_parts(frontier: Frontier) -> dict[str, Step | None]:
    leader = frontier.leader
    changed = [knob for knob in frontier.knobs if leader.knobs.get(knob.name, knob.value) != knob.value]
    parts = {}
    for knobs in _grouped(changed):
        without = {**leader.knobs, **{knob.name: knob.value for knob in knobs}}
        parts[", ".join(knob.name for knob in knobs)] = _twin(frontier, without)
    return parts


def _grouped(knobs: Sequence[Knob]) -> list[list[Knob]]:
    """Each alone where they are few, else by their groups, else in equal runs."""
    if len(knobs) <= _MOST_KNOB_PARTS:
        return [[knob] for knob in knobs]
    groups = dict.fromkeys(knob.group for knob in knobs)
    if len(groups) > 1:
        return [[knob for knob in knobs if knob.group == group] for group in groups]
    size = math.ceil(len(knobs) / _MOST_KNOB_PARTS)
    return [list(knobs[start : start + size]) for start in range(0, len(knobs), size)]


def _twin(frontier: Frontier, values: Mapping[str, KnobValue]) -> Step | None:
    """A node with these values and the leader's code."""

    def code_of(node: int) -> int:
        return next((step.node for step in frontier.lineage(node) if step.is_code), 0)

    at_first = {knob.name: knob.value for knob in frontier.knobs if knob.name in values}
    alike = (
        step
        for step in frontier.steps.values()
        if (at_first if step.parent is None else step.knobs) == values and step.status != "rejected"
    )
    return next((step for step in alike if code_of(step.node) == code_of(frontier.leader.node)), None)
