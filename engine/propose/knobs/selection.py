"""Chooses which constants are tuned, and says why each of the others is not."""

from collections.abc import Mapping

from autosci.engine.propose.knobs import advice
from autosci.engine.propose.knobs.constants import Constant, by_name
from autosci.engine.propose.knobs.declared import declared_knobs, make_knob
from autosci.engine.propose.knobs.overrides import Overrides
from autosci.engine.propose.knobs.ranges import default_range
from autosci.engine.propose.knobs.span import is_number
from autosci.engine.propose.knobs.vocabulary import CHOICES, Role, group_of, recognise, words
from autosci.store.records import Knob, KnobRange, Suggestion

MOST_KNOBS = 24
MOST_SUGGESTIONS = 40


def find_knobs(
    files: Mapping[str, str], declared: Mapping[str, KnobRange], command: str
) -> tuple[list[Knob], list[Suggestion]]:
    """The knobs to tune, and the most promising of the constants that are left alone.

    Raises UsageError for an entry of `declared` that cannot be tuned as it is written.
    """
    constants = by_name(files)
    knobs = declared_knobs(declared, constants, files)
    overrides = Overrides(files, command)
    roles = _roles(constants)
    head_counts = [
        value
        for name, constant in constants.items()
        if roles[name] is Role.HEADS and isinstance(value := constant.span.value, int)
    ]
    left_alone: list[tuple[str, str]] = []
    for name, constant in constants.items():
        role = roles[name]
        if constant.full_name in knobs or not _is_worth_a_look(constant, role):
            continue
        caveat = overrides.caveat(constant)
        if group_of(role) == "other":
            if not caveat:  # else it is a counter or the like, of no interest
                left_alone.append((name, advice.REASONS[role]))
        elif caveat:
            left_alone.append((name, caveat))
        elif (space := default_range(constant.span, role, head_counts)) is None:
            left_alone.append((name, advice.NO_CHOICES if role in CHOICES else advice.UNUSUAL_VALUE))
        elif declared or len(knobs) == MOST_KNOBS:
            left_alone.append((name, advice.NOT_DECLARED if declared else advice.TOO_MANY))
        else:
            knobs[constant.full_name] = make_knob(name, constant, role, space)

    def promise(item: tuple[str, str]) -> tuple[bool, bool, bool]:
        span, role = constants[item[0]].span, roles[item[0]]
        return item[1] == advice.TOO_MANY, group_of(role) == "other", not is_number(span.value)

    shown = sorted(left_alone, key=promise)[:MOST_SUGGESTIONS]
    return list(knobs.values()), [_suggestion(name, constants[name], reason) for name, reason in shown]


def _roles(constants: Mapping[str, Constant]) -> dict[str, Role]:
    """The role of each constant. A width beside a height is that of a picture."""
    pictures = {(c.file, c.span.path[:-1]) for c in constants.values() if words(c.span.name) == ("height",)}
    return {
        name: Role.DATA
        if words(c.span.name) in (("width",), ("depth",)) and (c.file, c.span.path[:-1]) in pictures
        else recognise(c.span, c.file)
        for name, c in constants.items()
    }


def _is_worth_a_look(constant: Constant, role: Role) -> bool:
    """Most strings are paths and labels."""
    span = constant.span
    return role is not Role.SEED and (not isinstance(span.value, str) or bool(span.choices) or role in CHOICES)


def _suggestion(name: str, constant: Constant, reason: str) -> Suggestion:
    return Suggestion(name=name, file=constant.file, line=constant.line, value=constant.span.value, reason=reason)
