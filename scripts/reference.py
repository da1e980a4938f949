"""Writes docs/reference/ from the code."""

import argparse
import ast
import inspect
import itertools
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from introspection import ROOT, TYPES, commands, methods_of, models_in, parameters_of, subjects, variables
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import autosci
from autosci.engine.project.defaults import KEYS as KEYS_OF_DEFAULTS
from autosci.store.records import Settings
from autosci.store.sql.views import VIEWS
from autosci.tui.cli.flags.command import Command, name_of
from autosci.tui.cli.flags.settings import FLAGS
from autosci.tui.cli.parser import GROUPS

_UNITS = {"_seconds": "duration", "_bytes": "size", "_clock_time": "clock time"}
_PLAIN = {str: "text", int: "integer", float: "number", bool: "boolean"}
_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in [heads, *rows]]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def prose(text: str | None) -> str:
    return " ".join((text or "").split())


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "Every command takes `--help` and `--json`. With `--json` it prints one JSON document on standard output,\n"
        'which after a failure is `{"error": TEXT}`, and all else on standard error. The exit status is 0 when done,\n'
        "1 if the work failed, 2 for a wrong call or a wrong project file, and 130 after Ctrl-C. `autosci-tui` by\n"
        "itself opens the UI, and `autosci-tui --version` prints the version."
    )
    found = commands()
    for title, group in GROUPS.items():
        yield f"## {title}"
        for name in map(name_of, group):
            yield f"### {name}"
            if verb := found[name].default_verb:
                yield f"{found[name].description} Without a verb, it is `{verb}`."
            for command in found[name].below.values() or [found[name]]:
                yield from _command(command)
    yield "## Flags of settings"
    yield "Each overrides [the key](settings.md) of the same name. `--no-lessons` is `lessons = false`."
    rows = {
        action.option_strings[0]: [f"`{_spelling(action)}`", action.help or ""]
        for words in ("run", "memory search")
        for action in found[words].arguments
        if _is_shared(action)
    }
    yield table(["Flag", "Meaning"], rows.values())


def _command(command: Command) -> Iterator[str]:
    actions = [action for action in command.arguments if action.dest not in ("help", "json")]
    actions.sort(key=lambda action: bool(action.option_strings))
    words = [_spelling(action) for action in actions if not action.option_strings]
    yield f"**`{' '.join([command.prog, *words])}`**: {command.description}"
    if missing := [_spelling(action) for action in actions if not action.help]:
        sys.exit(f"`{command.prog}` has no help for {', '.join(missing)}.")
    if own := [action for action in actions if not _is_shared(action)]:
        yield table(["Argument", "Meaning"], ([f"`{_spelling(action)}`", action.help or ""] for action in own))
    if shared := [action.option_strings[0] for action in actions if _is_shared(action)]:
        yield f"[Flags of settings](#flags-of-settings): {quoted(shared)}."


def _is_shared(action: argparse.Action) -> bool:
    flag = FLAGS.get(action.option_strings[0][2:]) if action.option_strings else None
    return flag is not None and flag["help"] == action.help


def _spelling(action: argparse.Action) -> str:
    word = str(action.metavar or "|".join(action.choices or [action.dest.upper()]))
    value = {0: "", "?": f"[{word}]", "*": f"[{word}...]", "+": f"{word}..."}.get(action.nargs, word)
    return f"{', '.join(action.option_strings)} {value}".strip()


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield (
        "The keys of `autosci.toml`. An unknown key is an error. A duration is a number of seconds, or text like\n"
        '`"90s"` or `"1h30m"`. A size is text like `"64GB"`, in powers of 1,024. A clock time is text like\n'
        '`"08:30"` or `"2027-01-31 08:30"`. One text may stand for a list of texts.'
    )
    yield f"`defaults.toml` in the state folder, for the commands outside a run, may hold {quoted(KEYS_OF_DEFAULTS)}."
    tables = {name: field for name, field in Settings.model_fields.items() if models_in(field.annotation)}
    yield "## Above the tables"
    yield _keys(Settings, [name for name in Settings.model_fields if name not in tables])
    for name, field in tables.items():
        [section] = models_in(field.annotation)
        yield f"## `[{name}]`"
        each = " Each entry is `NAME = { ... }`, with these keys." if get_origin(field.annotation) is dict else ""
        yield _meaning(Settings, name) + each
        yield _keys(section, section.model_fields)


def _keys(section: type[BaseModel], names: Iterable[str]) -> str:
    rows = []
    for name in names:
        field = section.model_fields[name]
        kind = _kind(field.annotation, field.metadata)
        rows.append([f"`{name}`", kind, _default(field, kind), _meaning(section, name).removesuffix(".")])
    return table(["Key", "Type", "Default", "Meaning"], rows)


def _kind(annotation: Any, notes: Sequence[Any] = ()) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner = [each for note in arguments[1:] for each in (note.metadata if isinstance(note, FieldInfo) else [note])]
        return _kind(arguments[0], [*inner, *notes])
    if units := [unit for note in notes if (unit := _UNITS.get(getattr(getattr(note, "func", None), "__name__", "")))]:
        return units[0]
    if origin in (Union, UnionType):
        kinds = [_kind(each, notes) for each in arguments if each is not NoneType]
        return " or ".join(kind for kind in kinds if kind != "integer" or "number" not in kinds)
    if origin is Literal:
        return ", ".join(f"`{json.dumps(value)}`" for value in arguments)
    if origin in (list, dict):
        return f"{'list' if origin is list else 'table'} of {_kind(arguments[-1])}"
    bounds = [f"{sign} {getattr(note, key):g}" for note in notes for key, sign in _BOUNDS.items() if hasattr(note, key)]
    return f"{_PLAIN[annotation]} {', '.join(bounds)}".strip()


def _default(field: FieldInfo, kind: str) -> str:
    if field.is_required():
        return "Required"
    if (value := field.get_default(call_default_factory=True)) in (None, "", [], {}):
        return ""
    if kind == "duration":
        seconds, unit = next(
            pair for pair in ((3600, "h"), (60, "m"), (1, "s")) if value % pair[0] == 0 or pair[0] == 1
        )
        value = f"{value / seconds:g}{unit}"
    return f"`{json.dumps(value)}`"


def _meaning(section: type[BaseModel], name: str) -> str:
    if not (meaning := _docstrings(section).get(name)):
        sys.exit(f"The setting {section.__name__}.{name} needs a docstring below it, which says what it means.")
    return meaning


@cache
def _docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Of its fields."""
    found = {}
    for base in reversed([base for base in model.__mro__ if base.__module__.startswith("autosci.")]):
        for field, text in itertools.pairwise(ast.parse(inspect.getsource(base)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[field.target.id] = prose(text.value.value)
    return found


def environment_page() -> Iterator[str]:
    declared = variables()
    known = {name for group in declared["groups"].values() for name in group} | set(declared["internal"])
    files = (file for package in ("engine", "store", "tui") for file in (ROOT / package).rglob("*.py"))
    used = {name for file in files for name in re.findall(r"AUTOSCI_[A-Z_]+", file.read_text(encoding="utf-8"))}
    if odd := used ^ {name for name in known if name.startswith("AUTOSCI_")}:
        sys.exit(f"The source and scripts/environment.toml disagree about {', '.join(sorted(odd))}.")
    yield "# Environment variables"
    yield "Any other whose name begins with `AUTOSCI_` is internal."
    for title, group in declared["groups"].items():
        yield f"## {title}"
        yield table(["Variable", "Meaning"], ([quoted(names.split(", ")), text] for names, text in group.items()))


def python_page() -> Iterator[str]:
    yield "# Python names"
    yield "[The Python API](../python-api.md) has an example, and says what is promised."
    yield "## autosci"
    names = ((name, prose((getattr(autosci, name).__doc__ or "").partition("\n\n")[0])) for name in autosci.__all__)
    yield table(["Name", "Meaning"], ([f"`{name}`", text] for name, text in names))
    for name, subject in subjects().items():
        yield f"## {name}"
        yield prose(subject.__doc__)
        rows = [[f"`{_call(each)}`", _returned(each), prose(each.__doc__)] for each in methods_of(subject).values()]
        yield table(["Method", "Returns", "Does"], rows)
    yield "## autosci.types"
    yield "A field's name is also its key in the output of `--json`."
    yield table(["Type", "Fields"], ([f"`{name}`", _fields(model)] for model, name in TYPES.items()))


def _call(method: Any) -> str:
    def bare(each: inspect.Parameter) -> inspect.Parameter:
        is_function = inspect.isfunction(each.default)
        return each.replace(annotation=each.empty, default=... if is_function else each.default)

    return f"{method.__name__}{inspect.Signature([*map(bare, parameters_of(method))])}".replace("Ellipsis", "...")


def _returned(method: Any) -> str:
    return "`" + re.sub(r"\w+\.", "", inspect.formatannotation(method.__annotations__["return"])) + "`"


def _fields(model: type[BaseModel]) -> str:
    base = next((base for base in model.__mro__[1:] if base in TYPES), BaseModel)
    inherited = [*base.model_fields, *base.model_computed_fields]
    own = quoted(name for name in [*model.model_fields, *model.model_computed_fields] if name not in inherited)
    return f"Those of `{TYPES[base]}`, and {own}" if inherited else own


def sql_page() -> Iterator[str]:
    yield "# SQL views"
    yield "What `autosci-tui sql` and `client.sql` can read."
    for view in VIEWS:
        yield f"## {view.name}"
        yield view.meaning
        yield table(["Column", "Type", "Meaning"], ([f"`{c.name}`", c.type, c.meaning] for c in view.columns))


PAGES = {
    "commands": commands_page,
    "settings": settings_page,
    "environment": environment_page,
    "python": python_page,
    "sql": sql_page,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page is stale")
    is_check, stale = parser.parse_args().check, []
    for name, page in PAGES.items():
        file = ROOT / f"docs/reference/{name}.md"
        text = "\n\n".join([*page(), "<!-- Written by scripts/reference.py, from the code. -->"]) + "\n"
        if not is_check:
            file.write_text(text, encoding="utf-8")
        elif not file.exists() or file.read_text(encoding="utf-8") != text:
            stale.append(str(file.relative_to(ROOT)))
    if stale:
        sys.exit(f"Stale: {', '.join(stale)}. Renew the reference: .venv/bin/python scripts/reference.py")


if __name__ == "__main__":
    main()
