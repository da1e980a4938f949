"""Chooses which constants are tuned, and says why each of the others is not."""

from collections.abc import Mapping

from autosci.engine.errors import UsageError
from autosci.engine.project.changes.evolve_blocks import Blocks
from autosci.engine.project.placeholders import as_file, placeholders
from autosci.engine.project.toml_text import toml_key
from autosci.engine.propose.knobs import advice
from autosci.engine.propose.knobs.constants import Constant, all_constants, named
from autosci.engine.propose.knobs.declared import declared_knobs, make_knob
from autosci.engine.propose.knobs.hydra import Hydra, find_app
from autosci.engine.propose.knobs.overrides import Overrides
from autosci.engine.propose.knobs.ranges import default_range
from autosci.engine.propose.knobs.span import is_number
from autosci.engine.propose.knobs.vocabulary import CHOICES, Role, group_of, recognise, words
from autosci.store.records import VALUES_FILE, HydraApp, Knob, KnobRange, Suggestion

MOST_KNOBS = 24
MOST_SUGGESTIONS = 40
_MOST_OPTIONS = 8


def find_knobs(
    files: Mapping[str, str], declared: Mapping[str, KnobRange], command: str, app: HydraApp | None = None
) -> tuple[list[Knob], list[Suggestion]]:
    """The knobs to tune, and the most promising of the constants that are left alone.

    `app` adds what protected files say about Hydra's configs. Without it, they are followed as far as `files` tell.
    Raises UsageError for an entry of `declared` that cannot be tuned as it is written.
    """
    if values := placeholders(declared):
        files = {VALUES_FILE: as_file(values).decode(), **files}
    app = app or find_app(command, files)
    hydra = Hydra(app, files, declared) if app else None
    constants = hydra.constants if hydra else named(all_constants(files))
    knobs = declared_knobs(declared, constants, files, hydra)
    blocks = Blocks(files)
    if fixed := next((knob for knob in knobs.values() if not blocks.may_change(knob.file, knob.line)), None):
        raise UsageError(
            f"autosci.toml: knobs.{toml_key(fixed.name)}: {fixed.file}:{fixed.line} lies outside the "
            "EVOLVE-BLOCK markers. Move the constant between them, or remove it from [knobs]."
        )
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
        if not blocks.may_change(constant.file, constant.line):
            continue
        caveat = None if constant.hydra else overrides.caveat(constant)
        if constant.hydra == "group":
            options = ", ".join(map(str, constant.span.choices[:_MOST_OPTIONS]))
            left_alone += [(name, f"{advice.IS_A_GROUP}: {options}")] if len(constant.span.choices) > 1 else []
        elif group_of(role) == "other":
            if not caveat:  # else it is a counter or the like, of no interest
                left_alone.append((name, advice.REASONS[role]))
        elif caveat:
            left_alone.append((name, caveat))
        elif (space := default_range(constant.span, role, head_counts)) is None:
            left_alone.append((name, advice.NO_CHOICES if role in CHOICES else advice.UNUSUAL_VALUE))
        elif declared or len(knobs) == MOST_KNOBS:
            left_alone.append((name, advice.NOT_DECLARED if declared else advice.TOO_MANY))
        else:
            knobs[constant.full_name] = make_knob(name, constant, role, space, hydra)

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
