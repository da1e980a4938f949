"""Notices constants whose value is replaced from outside: by the command, or by those who call."""

import ast
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from autosci.engine.project.syntax import parse
from autosci.engine.propose.knobs.constants import Constant, name_parts
from autosci.engine.propose.knobs.languages.python_source import last_name
from autosci.engine.propose.knobs.span import Parameter, dotted

_SETTING = re.compile(r"(?:-D|\+{0,2})(?P<name>-{0,2}[A-Za-z_][\w.\[\]-]*)(?P<equals>=.*)?", re.DOTALL)
_LAUNCHER = re.compile(r"(?:.*/)?(?:python[\d.]*|torchrun)")


class Overrides:
    def __init__(self, files: Mapping[str, str], command: str) -> None:
        self._set_by_command = list(_names_set_by(command))
        self._calls: dict[str, list[ast.Call]] = defaultdict(list)
        for file, text in files.items():
            if file.endswith(".py") and (tree := parse(text)):
                for node in ast.walk(tree):
                    if isinstance(node, ast.Call):
                        self._calls[last_name(node.func)].append(node)

    def caveat(self, constant: Constant) -> str | None:
        """Why an edit of this constant may do nothing."""
        span = constant.span
        for name in self._set_by_command:
            if not span.inline and _sets(name, constant):
                return f"is overridden by {name} in the command"
        if span.parameter and (reason := self._by_callers(span.parameter)):
            return reason
        return span.caveat

    def _by_callers(self, parameter: Parameter) -> str | None:
        calls = self._calls[parameter.callee]
        if not calls:
            # A config class is often built by a library, from its defaults.
            return None if parameter.is_field else f"is a default of {parameter.callee}, which no editable file calls"
        if all(_passes(call, parameter) for call in calls):
            return f"is a default, and every call of {parameter.callee} may pass its own"
        return None


def _passes(call: ast.Call, parameter: Parameter) -> bool:
    if any(named.arg in (parameter.name, None) for named in call.keywords):
        return True
    if parameter.position is None:
        return False
    return parameter.position < len(call.args) or any(isinstance(item, ast.Starred) for item in call.args)


def _names_set_by(command: str) -> Iterator[str]:
    try:
        arguments = shlex.split(command)
    except ValueError:
        arguments = command.split()
    for before, argument in pairwise(["", *arguments]):
        if argument == "-m" and _LAUNCHER.fullmatch(before):
            continue
        if re.fullmatch(r"-\w*c", before) and " " in argument:  # bash -c "..."
            yield from _names_set_by(argument)
        elif (found := _SETTING.fullmatch(argument)) and (found["equals"] or argument.startswith("-")):
            yield found["name"]


def _sets(name: str, constant: Constant) -> bool:
    span = constant.span
    if name in span.aliases:
        return True
    if re.fullmatch(r"-\w", name) or not (parts := name_parts(name.lower())):
        return False
    own = name_parts(dotted(span.path).lower())
    if not parts[-1].isdigit():
        while own and own[-1].isdigit():  # setting a list sets its items
            own.pop()
    if own[-1:] != parts[-1:]:
        return False
    # The owner in `optim.lr=0.1` can be a key, a class like `OptimConfig`, or Hydra's folder `optim/`.
    return len(parts) == 1 or any(parts[-2] in owner for owner in [*own[:-1], constant.file.lower()])
