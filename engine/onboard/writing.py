"""Writes a short, commented `autosci.toml`. It blocks."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from autosci.engine.api.commands.onboarding import Initialised, Survey
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.files import replacing
from autosci.engine.project.command import check_holds_no_key
from autosci.engine.project.globs import Globs
from autosci.engine.project.kernel_starter import missing_candidate
from autosci.engine.project.settings_file import FILE_NAME, settings_from
from autosci.engine.project.toml_text import toml_key, toml_value
from autosci.engine.secrets import Secrets
from autosci.engine.text import one_line, printable
from autosci.store.records import DEFAULT_EXPERIMENTS

_COMMENTS = {
    "run": "One experiment. It runs in a sandbox, in a copy of this folder.",
    "edit": "What a proposal may change. Keep evaluation code and data out of it.",
    "gpus": "Cards for one experiment.",
    "knobs": "What the tuner turns. One with a `value` stands in the command, as {name}.",
    "metric.file": "Read from this file, in place of the log.",
}
_FIRST = ("format", "goal", "run", "edit", "gpus", "name", "direction", "metric")
_WIDTH = 100
_SHOWN_KNOBS = 8


def save_settings(
    table: Mapping[str, Any], found: Survey, given: Mapping[str, Any], environment: Mapping[str, str], force: bool
) -> Initialised:
    project, settings = Path(found.project), settings_from(table, "the flags", given)
    check_holds_no_key(settings, Secrets(environment))
    _check_editable(project, [path for path in found.edit if path not in missing_candidate(settings, project)])
    text = toml_of(table) + "".join(f"{line}\n" for line in _hints(table, found))
    _save(project / FILE_NAME, text, force)
    has_proposer = found.knobs or settings.proposer_name != "tuner"
    return Initialised(
        file=str(project / FILE_NAME),
        text=text,
        settings=settings,
        survey=found,
        next_command=f"autosci-tui run {shlex.quote(str(project))}" + ("" if has_proposer else " --model NAME"),
    )


def _check_editable(project: Path, edit: list[str]) -> None:
    Globs(edit)
    for pattern in edit:
        if not re.search(r"^!|[*?\[]", pattern) and not os.path.lexists(project / pattern):
            raise UsageError(f'edit: "{pattern}" matches no file in {project}.')


def toml_of(table: Mapping[str, Any], path: tuple[str, ...] = ()) -> str:
    """Only the top level and the tables in it get lines of their own."""
    keys = sorted((key for key in table if table[key] is not None), key=lambda key: (*_FIRST, key).index(key))
    tables = [key for key in keys if not path and isinstance(table[key], Mapping)]
    lines: list[str] = []
    for key in (key for key in keys if key not in tables):
        if comment := _COMMENTS.get(".".join((*path, key))):
            lines += [""] * bool(lines and not path) + [f"# {comment}"]
        elif not path and lines and lines[-1].startswith(_FIRST):
            lines.append("")
        value = table[key]
        line = f"{toml_key(key)} = {toml_value(value)}"
        if len(line) > _WIDTH and isinstance(value, list):
            line = "\n".join([f"{toml_key(key)} = [", *(f"    {toml_value(item)}," for item in value), "]"])
        elif isinstance(value, str) and "\n" in value and "'''" not in value and printable(value) == value:
            line = f"{toml_key(key)} = '''\n{value}'''"
        lines.append(line)
    for key in tables:
        lines += ["", *([f"# {_COMMENTS[key]}"] if key in _COMMENTS else []), f"[{toml_key(key)}]"]
        lines.append(toml_of(table[key], (key,)).removesuffix("\n"))
    return "".join(f"{line}\n" for line in lines)


def _hints(table: Mapping[str, Any], found: Survey) -> Iterator[str]:
    if "budget" not in table:
        yield from ["", f"# Without a budget, a run ends after {DEFAULT_EXPERIMENTS} experiments."]
        yield from ["# [budget]", '# time = "8h"']
    if found.knobs and "knobs" not in table:
        names = [knob.name for knob in found.knobs[:_SHOWN_KNOBS]] + ["more"] * (len(found.knobs) > _SHOWN_KNOBS)
        yield from ["", f"# The tuner finds: {one_line(', '.join(names), 200)}."]
        yield "# To choose the knobs and their ranges yourself, list them:"
        first = found.knobs[0]
        space = {"choices": first.choices, "min": first.min, "max": first.max, "log": first.log or None}
        yield from ["# [knobs]", f"# {toml_key(first.name)} = {toml_value(space)}"]


def _save(file: Path, text: str, force: bool) -> None:
    try:
        with replacing(file) as stream:
            stream.write(text.encode())
            if not force and os.path.lexists(file):
                raise UsageError(f"{file} exists already. To replace it, add --force.")
    except OSError as error:
        raise AutosciError(
            f"Cannot write {file}: {error.strerror}. `autosci-tui run` takes the same flags, and needs no file."
        ) from error
