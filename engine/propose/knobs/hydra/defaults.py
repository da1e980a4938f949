"""Follows the defaults lists, by the rules of Hydra 1.1 and later, to the files that are merged and their order.

What Hydra would refuse is passed over: a config that is not in the project may come from a plugin or from code.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from autosci.engine.propose.knobs.hydra.config import SELF, Entry, parse

_GLOBAL = "_global_"
_OVERRIDE = re.compile(r"(?P<sign>~|\+{0,2})(?P<key>[\w$/.\[\]-]+)(?:@(?P<package>[\w.]*))?(?:=(?P<value>.*))?", re.S)
_MOST_CONFIGS, _DEEPEST = 2000, 30


class Library:
    """The configs on the search path, by the names that defaults lists use."""

    def __init__(self, folders: Sequence[str], files: Iterable[str]) -> None:
        self._files: dict[str, str] = {}
        paths = sorted(file for file in files if file.endswith((".yaml", ".yml")))
        for prefix in ("" if folder == "." else f"{folder}/" for folder in folders):
            for file in (file for file in paths if file.startswith(prefix)):
                self._files.setdefault(file.removeprefix(prefix), file)
        self._groups = {name[: slash.start()] for name in self._files for slash in re.finditer("/", name)}

    def file(self, name: str) -> str | None:
        name = posixpath.normpath(name)
        return self._files.get(name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")

    def is_group(self, name: str) -> bool:
        return name in self._groups

    def options(self, group: str) -> list[str]:
        inside = (name.removeprefix(f"{group}/") for name in self._files if name.startswith(f"{group}/"))
        return [name.removesuffix(".yaml") for name in inside if "/" not in name and name.endswith(".yaml")]

    @property
    def names(self) -> Mapping[str, str]:
        return self._files


@dataclass(frozen=True)
class Choice:
    """The entry that decides a group."""

    group: str
    entry: Entry
    file: str | None
    """None for the command."""
    depth: int = 0


@dataclass(frozen=True)
class _Place:
    """What the entries of one defaults list are relative to."""

    group: str
    package: str
    file: str | None
    depth: int


class Defaults:
    def __init__(self, library: Library, texts: Mapping[str, str], name: str, overrides: Sequence[str]) -> None:
        self._library, self._texts = library, texts
        self._overriding: dict[str, Choice] = {}
        self._deleted: dict[str, str | None] = {}
        self._appended: list[Entry] = []
        self._loaded = 0
        self.choices: dict[str, Choice] = {}
        """By the key with which a command would choose."""
        self.assignments: list[tuple[str, str | None]] = []
        """The keys that the command sets or, with None, deletes."""
        for override in overrides:
            self._take(override)
        self.order = self._expand(Entry(name), _Place("", "", None, 0))
        """Each file with its package. Of two values, the later wins."""

    def _take(self, override: str) -> None:
        if not (found := _OVERRIDE.fullmatch(override)) or (found["value"] is None and found["sign"] != "~"):
            return
        sign, group, package, value = found["sign"], found["key"], found["package"], found["value"]
        key = group if package is None else f"{group}@{package}"
        if not self._library.is_group(group) or (value or "").startswith("{"):
            self.assignments.append((group, None if sign == "~" else value))
        elif sign == "~":
            self._deleted[key] = value
        elif sign:
            self._appended.append(Entry(group, package, True, _option(value)))
        else:
            self._overriding[key] = Choice(group, Entry(group, package, True, _option(value)), None)

    def _expand(self, entry: Entry, place: _Place) -> list[tuple[str, str]]:
        name = _absolute(f"{entry.path}/{entry.value}" if entry.is_group else entry.path, place)
        self._loaded += 1
        if not (file := self._library.file(name)) or place.depth > _DEEPEST or self._loaded > _MOST_CONFIGS:
            return []
        config = parse(self._texts[file])
        inner = _Place(_group(entry, place), _package(entry, place, config.package), file, place.depth + 1)
        own = [*config.defaults, *([] if Entry(SELF) in config.defaults else [Entry(SELF)])]
        items = [(item, inner) for item in own]
        items += [(item, replace(inner, file=None)) for item in self._appended if not place.depth]
        for item in (item for item in own if item.overrides):
            self._overriding.setdefault(_key(item, inner), Choice(_group(item, inner), item, file))
        parts: dict[int, list[tuple[str, str]]] = {}
        chosen = {}
        # Backwards, so that a later config's overrides are known when an earlier group is reached.
        for number, (item, origin) in reversed(list(enumerate(items))):
            if item.path == SELF:
                parts[number] = [(file, inner.package)]
            elif not item.overrides and (selected := self._chosen(item, origin)):
                if "${" in f"{selected.path}{selected.value}":
                    chosen[number] = selected
                else:
                    parts[number] = self._expand_options(selected, inner)
        for number, selected in chosen.items():
            parts[number] = self._expand_options(self._resolved(selected), inner)
        return [part for number in sorted(parts) for part in parts[number]]

    def _chosen(self, entry: Entry, place: _Place) -> Entry | None:
        if not entry.is_group:
            return entry
        key = _key(entry, place)
        choice = self._overriding.get(key) or Choice(_group(entry, place), entry, place.file)
        if key in self._deleted and self._deleted[key] in (None, choice.entry.value):
            self.choices[key] = Choice(choice.group, replace(entry, value=None), None)
            return None
        self.choices[key] = replace(choice, depth=place.depth)
        return None if choice.entry.value is None else replace(entry, value=choice.entry.value)

    def _expand_options(self, entry: Entry, place: _Place) -> list[tuple[str, str]]:
        if not isinstance(entry.value, tuple):
            return self._expand(entry, place)
        configs = [Entry(f"{entry.path}/{option}", entry.package) for option in entry.value]
        parts = [self._expand(config, place) for config in reversed(configs)]
        return [part for some in reversed(parts) for part in some]

    def _resolved(self, entry: Entry) -> Entry:
        """`${dataset}_${model}` stands for what those groups have chosen."""

        def option(found: re.Match[str]) -> str:
            return str(self.choices[found[1]].entry.value) if found[1] in self.choices else found[0]

        path, value = (re.sub(r"\$\{([^{}]*)\}", option, str(text)) for text in (entry.path, entry.value))
        return replace(entry, path=path, value=value)


def _option(text: str) -> str | tuple[str, ...]:
    if text.startswith("["):
        return tuple(re.findall(r"""[^\[\],\s'"]+""", text))
    return text.strip("'\"")


def _absolute(path: str, place: _Place) -> str:
    return path[1:] if path.startswith("/") else posixpath.join(place.group, path)


def _group(entry: Entry, place: _Place) -> str:
    path = _absolute(entry.path, place)
    return path if entry.is_group else posixpath.dirname(path)


def _package(entry: Entry, place: _Place, header: str | None = None) -> str:
    """The entry's own package comes first, then the file's, and else that of its group."""
    whole = _group(entry, place).replace("/", ".")
    if entry.package is not None:
        package = "" if entry.package == "_here_" else entry.package.replace("_group_", f"{_GLOBAL}.{whole}")
    elif header is not None and header != "_group_":
        package = f"{_GLOBAL}.{header.replace('_group_', whole)}"
    else:
        package = (entry.path if entry.is_group else posixpath.dirname(entry.path)).lstrip("/").replace("/", ".")
    package = package.replace("_name_", str(entry.value) if entry.is_group else posixpath.basename(entry.path))
    return f"{place.package}.{package}".rpartition(_GLOBAL)[2].strip(".")


def _key(entry: Entry, place: _Place) -> str:
    group, package = _group(entry, place), _package(entry, place)
    return group if package == group.replace("/", ".") else f"{group}@{package or _GLOBAL}"
