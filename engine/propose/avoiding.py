"""What the skill `tune` leaves of the knobs' ranges."""

from collections.abc import Mapping, Sequence

from autosci.engine.skills import Avoid, Skill
from autosci.store.records import Knob, Narrowing


def narrowed_by(skill: Skill, knobs: Sequence[Knob], by_lessons: Mapping[str, Narrowing]) -> dict[str, Narrowing]:
    """The user has approved the skill, so it goes first. Whatever would then leave a knob no value is passed over."""
    known = {knob.name: knob for knob in knobs}
    wanted = [(avoid.knob, _clear_of(avoid, known[avoid.knob])) for avoid in skill.avoid if avoid.knob in known]
    found: dict[str, Narrowing] = {}
    for name, narrowing in [*wanted, *({} if "lessons" in skill.left_out else by_lessons).items()]:
        both = _both(found.get(name, Narrowing()), narrowing)
        if name in known and _leaves_some(known[name], both):
            found[name] = both
    return found


def _clear_of(avoid: Avoid, knob: Knob) -> Narrowing:
    choices = [choice for choice in knob.choices if choice not in avoid.values] if knob.choices else None
    return Narrowing(min=avoid.below, max=avoid.above, choices=choices)


def _both(one: Narrowing, other: Narrowing) -> Narrowing:
    choices = other.choices if one.choices is None else one.choices
    return Narrowing(
        min=max((bound for bound in (one.min, other.min) if bound is not None), default=None),
        max=min((bound for bound in (one.max, other.max) if bound is not None), default=None),
        choices=choices and [choice for choice in choices if other.choices is None or choice in other.choices],
    )


def _leaves_some(knob: Knob, narrowing: Narrowing) -> bool:
    if knob.choices is not None:
        return any(map(narrowing.allows, knob.choices))
    within = _both(narrowing, Narrowing(min=knob.min, max=knob.max))
    return within.min is None or within.max is None or within.min <= within.max
