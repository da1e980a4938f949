"""Adds what users can now rely on to tests/fixtures/promises.txt.

That is commands, flags, settings, defaults, exit statuses, JSON and Python names. It never removes one, and fails if
one that is listed is gone.
"""

import argparse
import dis
import inspect
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from introspection import ROOT, TYPES, commands, methods_of, models_in, parameters_of, parts_of, subjects, variables
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

import autosci
from autosci.store.records import Settings
from autosci.store.sql.views import VIEWS
from autosci.tui.cli.flags.command import handler_of
from autosci.tui.cli.main import INTERRUPTED

Promise = tuple[str, str]
"""A subject, and one word about it."""

_HEAD = """\
# What users rely on. Each word after a colon is a promise, which every later version keeps.
# scripts/promises.py adds to it. `#2` is the second positional argument, and `needs=` lists all that is required.
# `NAME:VALUE` is a default, and `prints=` the shape of what --json prints.
"""


def of_commands() -> Iterator[Promise]:
    for words, command in commands().items():
        subject = f"command {words}".strip()
        positionals = [action for action in command.arguments if not action.option_strings]
        yield subject, f"needs={sum(action.nargs not in ('?', '*') for action in positionals)}"
        if command.default_verb:
            yield subject, f"verb={command.default_verb}"
        else:
            yield subject, f"prints={_shapes(handler_of(command.get_default('declaration')))}"
        for action in command.arguments:
            names = action.option_strings or [f"#{positionals.index(action) + 1}"]
            takes = "" if action.nargs == 0 or not action.option_strings else "=X"
            for name in names:
                yield subject, name + takes
                yield from [(subject, f"{name}{takes}...")] if action.nargs in ("+", "*") else []
                yield from ((subject, f"{name}={choice}") for choice in action.choices or ())
                if action.nargs != 0 and action.default is not None:
                    yield subject, f"{name}:{_as_word(action.default)}"


def _shapes(handler: Callable[..., Any]) -> str:
    """Only `answer_list` prints a list, as mypy checks. A handler that can also call `answer` prints either."""
    names = {name for function in _reached_from(handler) for name in function.__code__.co_names}
    return "object" if "answer_list" not in names else "list/object" if "answer" in names else "list"


def _reached_from(handler: Callable[..., Any]) -> list[Callable[..., Any]]:
    """It, and the command line's functions that it calls."""
    reached = [inspect.unwrap(handler)]
    for function in reached:
        names = (step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL")
        for called in (inspect.unwrap(function.__globals__.get(name)) for name in names):
            if inspect.isfunction(called) and called.__module__.startswith("autosci.tui.cli") and called not in reached:
                reached.append(called)
    return reached


def _as_word(value: Any) -> str:
    return json.dumps(to_jsonable_python(value), separators=(",", ":")).replace(" ", "\\u0020")


def of_defaults(subject: str, section: type[BaseModel]) -> Iterator[Promise]:
    for name, field in section.model_fields.items():
        for inner in (tables := models_in(field.annotation)):
            yield from of_defaults(f"{subject}.{name}", inner)
        if not (tables or field.is_required()):
            yield subject, f"{name}:{_as_word(field.get_default(call_default_factory=True))}"


def of_exit_statuses() -> Iterator[Promise]:
    yield "exit status", f"failed={autosci.AutosciError.exit_status}"
    yield "exit status", f"wrong_call={autosci.UsageError.exit_status}"
    yield "exit status", f"interrupted={INTERRUPTED}"


def of_python() -> Iterator[Promise]:
    yield from (("python autosci", name) for name in autosci.__all__)
    for name in autosci.__all__:
        if issubclass(kind := getattr(autosci, name), Exception):
            yield from ((f"python {name}", f"is={base.__name__}") for base in kind.__mro__[1:-2])
    yield from (("python Notice", name) for name in autosci.Notice._fields)
    yield from _of_call("python Client", autosci.Client.__init__)
    for owner, subject in subjects().items():
        for name, method in methods_of(subject).items():
            yield from _of_call(f"python {owner}.{name}", method)
            returned = method.__annotations__["return"]
            if unnamed := [model.__name__ for model in models_in(returned) if model not in TYPES]:
                sys.exit(f"{owner}.{name} returns {unnamed[0]}, which belongs in engine/public/types.py.")
            words = [TYPES.get(part) or part.__name__ for part in parts_of(returned)]
            yield f"python {owner}.{name}", f"returns={'/'.join(words)}"


def _of_call(subject: str, method: Any) -> Iterator[Promise]:
    needed = []
    for place, each in enumerate(parameters_of(method), start=1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield subject, "*" if each.kind is each.VAR_POSITIONAL else "**"
            continue
        if each.default is each.empty:
            needed.append(each.name)
        else:
            yield subject, each.name if inspect.isfunction(each.default) else f"{each.name}={each.default!r}"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield subject, f"#{place}={each.name}"
    yield subject, f"needs={','.join(needed)}"


def of_fields(subject: str, model: type[BaseModel], above: tuple[type, ...] = ()) -> Iterator[Promise]:
    """An object with no public name goes by its path. What a type has from a public base is listed there."""
    base = next((base for base in model.__mro__[1:] if base in TYPES), None)
    yield from [(subject, f"is={TYPES[base]}")] if base else []
    annotations = {name: field.annotation for name, field in model.model_fields.items()}
    annotations |= {name: field.return_type for name, field in model.model_computed_fields.items()}
    for name, annotation in annotations.items():
        if base and name in (*base.model_fields, *base.model_computed_fields):
            continue
        yield subject, name
        for literal in (part for part in parts_of(annotation) if get_origin(part) is Literal):
            yield from ((subject, f"{name}={value}".replace(" ", "_")) for value in get_args(literal))
        for inner in models_in(annotation):
            if inner in TYPES or inner is Settings:
                yield subject, f"{name}={TYPES.get(inner, 'settings')}"
            elif inner not in above:
                yield from of_fields(f"{subject}.{name}", inner, (*above, inner))


def present() -> Iterator[Promise]:
    yield from of_commands()
    yield from of_exit_statuses()
    yield from of_fields("settings", Settings)
    yield from of_defaults("settings", Settings)
    for group in variables()["groups"].values():
        yield from (("environment", name) for name in group if name.startswith("AUTOSCI_"))
    yield from of_python()
    for model, name in TYPES.items():
        yield from of_fields(f"json {name}", model)
    yield from ((f"sql {view.name}", column.name) for view in VIEWS for column in view.columns)


def listed(file: Path) -> Iterator[Promise]:
    for line in file.read_text(encoding="utf-8").splitlines() if file.exists() else ():
        if not line.startswith("#"):
            subject, _, words = line.partition(": ")
            yield from ((subject, word) for word in words.split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing")
    parser.add_argument("--list", type=Path, default=ROOT / "tests/fixtures/promises.txt", help="another list")
    given = parser.parse_args()
    now, before = set(present()), set(listed(given.list))
    if broken := sorted(before - now):
        sys.exit("\n".join(["Users rely on these, so bring them back:", *(f"  {it}: {word}" for it, word in broken)]))
    if given.check:
        print(f"All {len(before):,} promises are kept.")
        return
    lines = defaultdict(list)
    for subject, word in sorted(now):
        lines[subject].append(word)
    given.list.write_text(
        _HEAD + "".join(f"{it}: {' '.join(words)}\n" for it, words in lines.items()), encoding="utf-8"
    )
    print(f"Added {len(now - before):,} promises.")


if __name__ == "__main__":
    main()
