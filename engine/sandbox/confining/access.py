"""Turns a confinement into rules on paths, which each mechanism then enforces in its own way."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.confining.caches import caches, caches_in_home, uv_pythons
from autosci.engine.sandbox.confining.credentials import credentials, exceptions, home_of
from autosci.engine.sandbox.confining.observations import about_to_read, entries, exists, real
from autosci.engine.sandbox.environment import PYTHON_HOOK

Access = Literal["none", "read", "write"]
ROOT = Path("/")

_ACCELERATORS = ("nvidia", "dri", "kfd", "dxg", "accel", "infiniband", "gdrdrv", "nvhost", "nvmap")


class Rules:
    """The rule on the nearest enclosing path decides. Paths hold no links."""

    def __init__(self, by_path: Mapping[Path, Access]) -> None:
        self.by_path: dict[Path, Access] = {ROOT: "read"}
        self._by_text: dict[str, Access] = {}
        for path in sorted(by_path, key=lambda path: len(path.parts)):
            wanted, inherited = by_path[path], self.access(path)
            if (inherited, wanted) not in {("none", "none"), ("write", "read"), ("write", "write")}:
                self.by_path[path] = self._by_text[str(path).rstrip("/")] = wanted
        self.above_withheld = parents_of(self.paths("none"))
        self.above_allowed = parents_of([*self.paths("read"), *self.paths("write")])

    def access(self, path: Path) -> Access:
        text = str(path)
        while text and text not in self._by_text:
            text = text.rpartition("/")[0]
        return self._by_text.get(text, "read")

    def paths(self, access: Access) -> list[Path]:
        return [path for path, given in self.by_path.items() if given == access]


def rules_for(confinement: Confinement, environment: Mapping[str, str], own_folders: Iterable[Path] = ()) -> Rules:
    """`own_folders` are writable, besides those that the confinement names."""
    settings, project, state = confinement.settings, real(confinement.project), real(confinement.state)
    hidden = _existing([*confinement.hidden, *listed(settings.hide, confinement, environment)])
    histories = _existing(_histories([project, *hidden]))
    rules: dict[Path, Access] = {}

    def give(access: Access, paths: Iterable[Path]) -> None:
        rules.update(dict.fromkeys(_existing(paths), access))

    def outside_state(paths: Iterable[Path]) -> list[Path]:
        # The demo's project lies within the state folder.
        own = {project} if project != state and project.is_relative_to(state) else set()
        return [path for path in _existing(paths) if not path.is_relative_to(state) or _within(path, own)]

    # Of two rules on one path, the later wins.
    if confinement.agent:
        give("write", outside_state(_agents_folders(environment)))
    else:
        if confinement.users_own_code:
            filled = [*caches(environment).values(), *caches_in_home(environment), uv_pythons(environment)]
            give("write", outside_state(filled))
        give("none", credentials(environment))
        give("read", exceptions(environment, has_network(confinement), confinement.users_own_code))
    give("none", [project, *histories])
    give("read", outside_state(_environments(environment, project)))
    withheld = {path for path, access in rules.items() if access == "none"}
    linked = [path for path in _existing(confinement.linked) if path not in withheld]
    give("write" if confinement.users_own_code else "read", linked)
    give("read", outside_state(listed(settings.read, confinement, environment)))
    give("write", outside_state(listed(settings.write, confinement, environment)))
    give("none", filter(None, [state, confinement.scratch_disk]))
    give("read", [PYTHON_HOOK, *confinement.readable])
    give("write", [confinement.scratch, *confinement.writable, *own_folders])

    sealed = {*hidden, *histories} if hidden else set()
    rules = {path: access for path, access in rules.items() if not _within(path, sealed)}
    give("none", sealed)
    return Rules(rules)


def has_network(confinement: Confinement) -> bool:
    return confinement.settings.network or confinement.users_own_code or confinement.agent


def listed(texts: Iterable[str], confinement: Confinement, environment: Mapping[str, str]) -> list[Path]:
    """The paths of `[sandbox] read` or `write`, which start at the project, at `~` or at the root."""
    home = home_of(environment)
    return [home / text[2:] if text.partition("/")[0] == "~" else confinement.project / text for text in texts]


def accelerators() -> list[Path]:
    return [Path(entry) for entry in entries(Path("/dev")) if entry.name.startswith(_ACCELERATORS)]


def parents_of(paths: Iterable[Path]) -> set[Path]:
    found: set[Path] = set()
    for path in paths:
        while path != path.parent and (path := path.parent) not in found:
            found.add(path)
    return found


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [real(path) for path in paths if exists(path)]


def _within(path: Path, folders: set[Path]) -> bool:
    return bool(folders) and any(enclosing in folders for enclosing in (path, *path.parents))


def _histories(paths: list[Path]) -> Iterator[Path]:
    """The repositories that may hold earlier copies of these paths."""
    for folder in {paths[0], *parents_of(paths)}:
        yield from (folder / name for name in (".git", ".hg", ".svn", ".jj"))
        if (folder / ".git").is_dir():
            continue
        with suppress(OSError, ValueError):  # in a worktree or a submodule, .git is a file that names the repository
            repository = folder / about_to_read(folder / ".git").read_text().removeprefix("gitdir:").strip()
            yield repository
            yield repository / about_to_read(repository / "commondir").read_text().strip()


def _environments(environment: Mapping[str, str], project: Path) -> Iterator[Path]:
    """The Python environments on the PATH, which may lie within something that is withheld."""
    for folder in _existing(Path(entry).parent for entry in os.get_exec_path(environment) if entry.startswith("/")):
        is_environment = any(os.access(folder / name, os.F_OK) for name in ("pyvenv.cfg", "conda-meta"))
        if is_environment and not project.is_relative_to(folder):
            yield folder


def _agents_folders(environment: Mapping[str, str]) -> list[Path]:
    home = home_of(environment)
    variables = [name for name in environment if name.startswith("XDG_") and name.endswith(("_HOME", "_RUNTIME_DIR"))]
    named = [environment.get(name, "") for name in [*variables, "CLAUDE_CONFIG_DIR", "CODEX_HOME"]]
    moved = [Path(entry) for entry in entries(home) if entry.name.startswith(".") and entry.is_symlink()]
    folders = [home, *moved, *(Path(value) for value in named if value.startswith("/"))]
    return [folder for folder in folders if real(folder) != ROOT]
