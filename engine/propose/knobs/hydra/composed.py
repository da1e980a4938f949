"""The composed config of one version of the files: where the value of each key comes from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile

from autosci.engine.project.placeholders import as_argument, values_in
from autosci.engine.propose.knobs.constants import Constant, constants_in, name_parts
from autosci.engine.propose.knobs.hydra.config import MISSING, Shape, parse
from autosci.engine.propose.knobs.hydra.defaults import Defaults, Library
from autosci.engine.propose.knobs.languages import in_yaml
from autosci.engine.propose.knobs.span import KeyPath, Span, dotted
from autosci.store.records import VALUES_FILE, HydraApp, KnobValue

NO_OPTION = "null"

Origin = tuple[str, KeyPath]
"""A file, and the path in it."""
Tree = dict[str, "Tree | Origin"]


class Composed:
    def __init__(self, app: HydraApp, editable: Mapping[str, str]) -> None:
        self._editable, self._texts = editable, {**app.outlines, **editable}
        self._library = Library(app.folders, self._texts)
        self._defaults = Defaults(self._library, self._texts, app.name, _filled(app.overrides, editable))
        self._is_at_top = "." in app.folders
        self.selected = list(dict.fromkeys(file for file, _ in self._defaults.order))
        """In the order of merging."""

    @cached_property
    def configs(self) -> set[str]:
        """Selected or not. Where the project's own folder is searched, only groups in use count."""
        groups = {"", *(choice.group.partition("/")[0] for choice in self._defaults.choices.values())}
        return set(self.selected) | {
            file
            for name, file in self._library.names.items()
            if not self._is_at_top or name != file or name.rpartition("/")[0].partition("/")[0] in groups
        }

    @cached_property
    def origins(self) -> dict[KeyPath, Origin]:
        """For each key, before the command's own values."""
        tree: Tree = {}
        for file, package in self._defaults.order:
            shape, parts = parse(self._texts[file]).shape, package.split(".") if package else []
            for part in reversed(parts):
                shape = {part: shape}
            _merge(tree, shape, file, (), len(parts))
        tree.pop("hydra", None)
        return dict(_leaves(tree, ()))

    @cached_property
    def constants(self) -> list[Constant]:
        """The editable literals that win, named by their keys, and then the choices of groups."""
        keys: dict[Origin, list[KeyPath]] = {}
        for key, origin in self.origins.items():
            keys.setdefault(origin, []).append(key)
        found = []
        for file in filter(self._editable.__contains__, self.selected):
            for constant in constants_in(file, self._editable[file]):
                path = constant.span.path
                leaf = tuple(takewhile(lambda part: isinstance(part, str), path))
                whole = [(*key, *path[len(leaf) :]) for key in keys.get((file, leaf), ())]
                if free := [key for key in whole if not self._set_by_command(key)]:
                    span, others = replace(constant.span, path=free[0]), tuple(map(dotted, free[1:]))
                    found.append(Constant(file, constant.line, dotted(free[0]), span, "value", others))
        return [*found, *self._groups()]

    def _groups(self) -> Iterator[Constant]:
        for key, choice in reversed(self._defaults.choices.items()):
            entry, text = choice.entry, self._editable.get(choice.file or "")
            if not (choice.file and text and entry.place) or key.startswith("hydra/") or "${" in str(entry.value):
                continue
            start, end = entry.place
            options = tuple(self._library.options(choice.group))
            value = NO_OPTION if entry.value is None else str(entry.value)
            span = Span((key,), start, end, value, partial(_spell, text[start:end]), True, options)
            yield Constant(choice.file, text.count("\n", 0, start) + 1, key, span, "group", depth=choice.depth)

    def _set_by_command(self, key: KeyPath) -> bool:
        parts = name_parts(dotted(key))
        for name, value in self._defaults.assignments:
            if parts[: len(own := name_parts(name))] == own:
                is_merged = value is not None and value.startswith("{") and len(parts) > len(own)
                if not is_merged or parts[len(own)] in name_parts(".".join(re.findall(r"([\w-]+) *:", value or ""))):
                    return True
        return False

    def has(self, name: str) -> bool:
        return name in self._defaults.choices or any(dotted(key) == name for key in self.origins)

    def why_not(self, name: str) -> str | None:
        """Why a key of this name is not among `constants`, and what would help."""
        by_command = f"is set by the command. Take it out there, or write {name}={{{name}}} and give the knob a value"
        if choice := self._defaults.choices.get(name):
            if choice.file is None:
                return by_command
            if choice.file not in self._editable:
                return f"is chosen in {choice.file}, which is not editable. Add it to edit"
            return f"is a list or an interpolation in the defaults of {choice.file}, and only a single option is tuned"
        wanted = name_parts(name)
        for key, (file, _) in self.origins.items():
            if name_parts(dotted(key))[-len(wanted) :] == wanted:
                if self._set_by_command(key):
                    return by_command
                if file not in self._editable:
                    return f"takes its value from {file}, which is not editable. Add it to edit"
                return f"is an interpolation, a list or null in {file}. Name the key that holds the number or the text"
        for file in sorted(self.configs.difference(self.selected).intersection(self._editable)):
            for constant in constants_in(file, self._editable[file]):
                parts = name_parts(f"{file}.{constant.key}".replace("/", "."))
                if parts[-1:] == wanted[-1:] and set(wanted) <= set(parts):
                    return f"is only in {file}, which the command does not select. Select it, or make its group a knob"
        return None


def selection(app: HydraApp, files: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The configs that are selected, in the order of merging, and the editable ones that are not."""
    composed = Composed(app, files)
    return composed.selected, sorted(composed.configs.intersection(files).difference(composed.selected))


def _filled(overrides: Sequence[str], files: Mapping[str, str]) -> list[str]:
    filled = list(overrides)
    with suppress(ValueError):
        for name, value in values_in(files.get(VALUES_FILE, "")).items():
            filled = [override.replace(f"{{{name}}}", as_argument(value)) for override in filled]
    return filled


def _merge(tree: Tree, shape: Shape, file: str, path: KeyPath, package_depth: int) -> None:
    for key, value in shape.items():
        if isinstance(value, dict):
            branch = tree.get(key)
            tree[key] = branch = branch if isinstance(branch, dict) else {}
            _merge(branch, value, file, (*path, key), package_depth)
        elif value != MISSING or key not in tree:
            tree[key] = file, (*path, key)[package_depth:]


def _leaves(tree: Tree, path: KeyPath) -> Iterator[tuple[KeyPath, Origin]]:
    for key, value in tree.items():
        yield from _leaves(value, (*path, key)) if isinstance(value, dict) else [((*path, key), value)]


def _spell(like: str, option: KnobValue) -> str:
    text = NO_OPTION if option == NO_OPTION else in_yaml.spell(like or NO_OPTION, option)
    return text if like else f" {text}"
