"""One config file: its package, its defaults list and the shape of the rest."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import yaml

from autosci.engine.propose.knobs.languages.in_yaml import LARGEST_FILE

SELF, MISSING = "_self_", "???"

Shape = dict[str, "Shape | str"]
"""A mapping's keys. A leaf is `MISSING`, or else empty. A list is a leaf, because a merge replaces it whole."""

_MOST_KEYS = 20_000  # aliases can make a small file enormous


@dataclass(frozen=True)
class Entry:
    """An item of a defaults list."""

    path: str
    """Of the group, or of the config if the item names one outright."""
    package: str | None = None
    is_group: bool = False
    value: str | tuple[str, ...] | None = None
    overrides: bool = False
    place: tuple[int, int] | None = None
    """Where a single option is written."""


@dataclass(frozen=True)
class Config:
    package: str | None = None
    defaults: tuple[Entry, ...] = ()
    shape: Shape = field(default_factory=dict)
    search_path: tuple[str, ...] = ()


@lru_cache(maxsize=512)
def parse(text: str) -> Config:
    """One that does not parse is empty. The result is shared: never change it."""
    try:
        root = yaml.compose(text, yaml.SafeLoader) if len(text) <= LARGEST_FILE else None
        members = _members(root)
        defaults = tuple(filter(None, map(_entry, _items(members.get("defaults")))))
        shape = _shape(root, iter(range(_MOST_KEYS)))
        search_path = tuple(str(item.value) for item in _items(_members(members.get("hydra")).get("searchpath")))
    except (yaml.YAMLError, ValueError, RecursionError, StopIteration):
        return Config()
    shape.pop("defaults", None)
    return Config(_package(text), defaults, shape, search_path)


def outline(text: str) -> str:
    """A file that composes as this one does. It has no values, because they may be keys."""
    config = parse(text)
    defaults = [_written(entry) for entry in config.defaults]
    header = "" if config.package is None else f"# @package {config.package}\n"
    return header + json.dumps({"defaults": defaults} | config.shape if defaults else config.shape, ensure_ascii=False)


def _written(entry: Entry) -> object:
    key = "override " * entry.overrides + entry.path + ("" if entry.package is None else f"@{entry.package}")
    return {key: entry.value} if entry.is_group else key


def _package(text: str) -> str | None:
    """Hydra reads directives only above the first other line, be that a comment."""
    package = None
    for line in filter(str.strip, text.splitlines()):
        if not (directive := re.match(r"\s*#\s*@(\S*) *(\S*)", line)):
            break
        package = directive[2] if directive[1] == "package" else package
    return package


def _members(node: yaml.Node | None) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    own = {key.value: value for key, value in pairs if isinstance(key, yaml.ScalarNode)}
    merged = own.pop("<<", None)
    sources = _items(merged) or ([merged] if merged else [])
    return {key: value for source in reversed(sources) for key, value in _members(source).items()} | own


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _shape(node: yaml.Node | None, allowance: Iterator[int]) -> Shape:
    shape: Shape = {}
    for key, value in _members(node).items():
        next(allowance)
        is_mapping = isinstance(value, yaml.MappingNode)
        shape[key] = _shape(value, allowance) if is_mapping else MISSING if value.value == MISSING else ""
    return shape


def _entry(node: yaml.Node) -> Entry | None:
    if isinstance(node, yaml.ScalarNode):
        path, at, package = node.value.partition("@")
        return Entry(path, package if at else None)
    members = [(key, value) for key, value in _members(node).items() if key.strip() and key != "optional"]
    if len(members) != 1:
        return None
    ((key, value),) = members
    *keywords, name = key.split()
    path, at, package = name.partition("@")
    option: str | tuple[str, ...] | None = tuple(str(item.value) for item in _items(value))
    place = None
    if isinstance(value, yaml.ScalarNode):
        option = None if value.tag.endswith(":null") else value.value
        place = value.start_mark.index, value.end_mark.index
    return Entry(path, package if at else None, True, option, "override" in keywords, place)
