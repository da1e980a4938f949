"""Turns the entries of `[knobs]` into knobs, or says what is wrong with one."""

import json
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import PurePosixPath

from autosci.engine.errors import UsageError
from autosci.engine.project.toml_text import toml_key
from autosci.engine.propose.knobs.constants import Constant, matching, name_parts
from autosci.engine.propose.knobs.hydra import NO_OPTION, Hydra
from autosci.engine.propose.knobs.span import is_number
from autosci.engine.propose.knobs.vocabulary import Role, group_of, is_count, recognise
from autosci.engine.text import one_line
from autosci.store.records import VALUES_FILE, Knob, KnobRange, KnobValue

_MOST_LISTED = 6
_KINDS = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}


class _Mistake(Exception):
    """The problem and its likely fix; the key is put in front later."""


def declared_knobs(
    declared: Mapping[str, KnobRange], constants: Mapping[str, Constant], files: Mapping[str, str], hydra: Hydra | None
) -> dict[str, Knob]:
    """The knobs, by the full names of their constants."""
    knobs: dict[str, Knob] = {}
    for name, entry in declared.items():
        try:
            constant = _find(name, entry, constants, files, hydra)
            if twin := knobs.get(constant.full_name):
                raise _Mistake(f"names the same constant as knobs.{toml_key(twin.name)}. Remove one of them")
            role = recognise(constant.span, constant.file)
            if role is Role.SEED:
                raise _Mistake("is a seed, and a lucky seed is no improvement. Remove it from [knobs]")
            space = _options(entry, constant) if constant.hydra == "group" else _fitted(entry, constant, role)
            only_in_file = bool(entry.file) or name == constant.full_name
            knobs[constant.full_name] = make_knob(name, constant, role, space, hydra, only_in_file)
        except _Mistake as mistake:
            raise UsageError(one_line(f"autosci.toml: knobs.{toml_key(name)}: {mistake}", 1000)) from None
    return knobs


def make_knob(
    name: str, constant: Constant, role: Role, space: KnobRange, hydra: Hydra | None, only_in_file: bool = False
) -> Knob:
    value = constant.span.value
    is_real = all(isinstance(c, float) for c in space.choices) if space.choices else isinstance(space.min, float)
    if is_real and is_number(value):
        value = float(value)
    return Knob(
        name=name,
        file=constant.file,
        line=constant.line,
        value=value,
        group=group_of(role),
        min=space.min,
        max=space.max,
        log=space.log,
        choices=space.choices,
        hydra=hydra.key_of(name, constant, only_in_file) if hydra else None,
    )


def _find(
    name: str, entry: KnobRange, constants: Mapping[str, Constant], files: Mapping[str, str], hydra: Hydra | None
) -> Constant:
    file = VALUES_FILE if entry.value is not None else entry.file and str(PurePosixPath(entry.file))
    if file and file not in files:
        nearest = get_close_matches(file, files, n=1)
        fix = f'Did you mean "{nearest[0]}"?' if nearest else "Add it to edit, or correct its path"
        raise _Mistake(f'"{file}" is not an editable file. {fix}')
    within = {own: constant for own, constant in constants.items() if file in (None, constant.file)}
    found = matching(name, list(within.values()))
    if hydra and not any(name in (*constant.keys, constant.full_name) for constant in found):
        found = hydra.instead(name, file, found)
        if not found and (reason := hydra.composed.why_not(name)):
            raise _Mistake(reason)
    if len(found) > 1:
        places = ", ".join(f"{c.key} ({c.file}:{c.line})" for c in found[:_MOST_LISTED])
        places += ", and more" if len(found) > _MOST_LISTED else ""
        one_in_each = len({constant.file for constant in found}) == len(found)
        fix = f'Add file = "{found[0].file}"' if one_in_each else f'Use a whole name, like "{found[0].key}"'
        raise _Mistake(f"matches {len(found)} constants: {places}. {fix}")
    if found:
        return found[0]
    problem = f"no constant of this name is in {file or 'the editable files'}"
    if nearest_name := _nearest(name, within):
        raise _Mistake(f'{problem}. Did you mean "{nearest_name}"?')
    raise _Mistake(f"{problem}. Set it to a plain literal, in a file that parses and that edit covers")


def _nearest(name: str, constants: Mapping[str, Constant]) -> str | None:
    spellings = {own.lower(): own for own in constants}
    for own, constant in constants.items():
        spellings.setdefault(".".join(name_parts(constant.span.name)).lower(), own)
    nearest = get_close_matches(name.lower(), spellings, n=1, cutoff=0.5)
    return spellings[nearest[0]] if nearest else None


def _options(entry: KnobRange, group: Constant) -> KnobRange:
    options = ", ".join(map(str, group.span.choices)) or "none in the project"
    if entry.choices is None:
        raise _Mistake(f"is a group of Hydra's configs. Give it choices among its options: {options}")
    choices: list[KnobValue] = list(dict.fromkeys(map(str, entry.choices)))
    if strangers := [choice for choice in choices if choice not in (*group.span.choices, group.span.value, NO_OPTION)]:
        raise _Mistake(f'has the choice "{strangers[0]}", but the options of that group are: {options}')
    if len(choices) < 2:
        raise _Mistake("has the same choice twice. Give it two different ones")
    return KnobRange(choices=choices)


def _fitted(entry: KnobRange, constant: Constant, role: Role) -> KnobRange:
    """The entry, with its numbers in the constant's type."""
    span = constant.span
    now = f"{constant.file}:{constant.line} sets it to {json.dumps(span.value, ensure_ascii=False)}"
    is_integer = type(span.value) is int and (span.typed or is_count(span, role))
    if entry.choices is not None:
        return KnobRange(choices=_fitted_choices(entry.choices, constant, is_integer, now))
    if not is_number(span.value) or entry.min is None or entry.max is None:
        raise _Mistake(f"has min and max, but {now}, which is not a number. Give it choices instead")
    bounds = (entry.min, entry.max)
    if is_integer and any(bound % 1 for bound in bounds):
        raise _Mistake(f"has a fraction in its range, but {now}, an integer. Use whole numbers for min and max")
    # `DROPOUT = 0` with a range of 0 to 1 is still a probability.
    all_whole = all(isinstance(number, int) for number in (span.value, *bounds)) and group_of(role) == "other"
    convert = int if is_integer or all_whole else float
    return KnobRange(min=convert(entry.min), max=convert(entry.max), log=entry.log)


def _fitted_choices(choices: list[KnobValue], constant: Constant, is_integer: bool, now: str) -> list[KnobValue]:
    span = constant.span
    kind = type(span.value)
    misfits = [c for c in choices if not (is_number(c) if is_number(span.value) else type(c) is kind)]
    # Where no type is declared, "sqrt" and 0.5 can both be valid.
    if not span.typed and len(misfits) < len(choices):
        misfits = []
    if is_integer:
        misfits += [choice for choice in choices if is_number(choice) and choice % 1]
    if misfits:
        choice = json.dumps(misfits[0], ensure_ascii=False)
        raise _Mistake(f"has the choice {choice}, but {now}. Make each choice {_KINDS[kind]}")
    if is_integer or kind is float:
        convert = int if is_integer else float
        choices = [convert(choice) if is_number(choice) else choice for choice in choices]
    distinct = list(dict.fromkeys(choices))
    if len(distinct) < 2:
        raise _Mistake("has the same choice twice. Give it two different ones")
    return distinct
