"""Which files a search should change: what trains and what configures it, never what examines or feeds it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from autosci.engine.onboard import shell
from autosci.engine.onboard.repository import Repository, folder_of
from autosci.engine.onboard.roles import is_exam, is_exam_or_data, is_plumbing

_MOST_REACHED, _MOST_MODULES, _MOST_CONFIGS = 60, 8, 400
_CONFIGS = (".yaml", ".yml", ".toml", ".json")
_NOT_CONFIGS = re.compile(r"(?:pyproject|autosci|environment|conda|package|.*(?:result|metric|vocab|tokenizer).*)\.\w+")
_IMPORT = re.compile(r"^[ \t]*(?:from +(\.*)([\w.]*) +import +(\([^)]{0,2000}\)|.*)|import +([\w., ]+))", re.MULTILINE)
_TARGET = re.compile(r"""_target_: *["']?([\w.]+)\.\w+""")
_HYDRA = re.compile(r"hydra\.main\(|\binitialize\(.{0,80}config_path")
_CONFIG_PATH = re.compile(r"""config_path["']? *[=:] *["']([^"']*)["']|hydra\.main\(\s*["']([^"']*)["']""")
_CONFIG_FLAG = re.compile(r"(?<!\S)(?:--config-path|-cp)[= ](\S+)")
_NAMED_FILE = re.compile(r"""["']([\w./-]{1,200}\.(?:ya?ml|toml|json))["']""")


@dataclass(frozen=True)
class Reach:
    """The files that a command uses, as far as reading can tell."""

    script: str | None
    modules: list[str]
    configs: list[str]
    hydra_folder: str | None = None

    @property
    def files(self) -> list[str]:
        return [*filter(None, [self.script]), *self.modules, *self.configs]


def reach_of(command: str, repository: Repository) -> Reach:
    line = shell.behind(command, repository)
    script = shell.script_of(line, repository)
    if script is None:
        return Reach(None, [], _named_in(line, repository))
    if folder := _hydra_folder(line, script, repository):
        configs = [path for path in repository.under(folder) if _is_yaml(path, folder)][:_MOST_CONFIGS]
        targets = [name for path in configs for name in _TARGET.findall(repository.text(path))]
        built = [file for name in dict.fromkeys(targets) if (file := _resolved(name, ["", "src"], repository))]
        return Reach(script, _imported([script, *built], repository)[1:], configs, folder)
    configs = [path for path in _named_in(line, repository) if path != script]
    if not configs:  # the script's own default
        names = _NAMED_FILE.findall(repository.text(script))
        found = (repository.find(name) or repository.find(name, folder_of(script)) for name in names)
        configs = [path for path in dict.fromkeys(found) if path and _is_config(path)]
    return Reach(script, _imported([script], repository)[1:], configs)


def editable(reach: Reach, changes_code: bool) -> tuple[list[str], str]:
    """Globs, and the reason for them. `changes_code` is whether a model or an agent proposes."""
    own_folder = folder_of(reach.script or "")
    modules = [
        path
        for path in reach.modules
        if not (is_exam_or_data(os.path.relpath(path, own_folder)) or is_plumbing(path) or path.endswith("__init__.py"))
    ]
    code = [*filter(None, [reach.script]), *modules[:_MOST_MODULES]]
    if (folder := reach.hydra_folder) and reach.configs:
        start = "" if folder == "." else f"{folder}/"
        inside = [path.removeprefix(start) for path in reach.configs]
        exams = dict.fromkeys(path.partition("/")[0] for path in inside if _is_exam_config(path))
        suffixes = sorted({PurePosixPath(path).suffix for path in inside})
        globs = reach.configs if folder == "." else [f"{start}**/*{suffix}" for suffix in suffixes]
        globs += [f"!{start}{name}{'' if name in inside else '/**'}" for name in exams]
        if changes_code:
            return [*globs, *code], "Hydra's config folder, and the code that trains"
        return globs, "Hydra's config folder"
    configs = [path for path in reach.configs if not is_exam(path) and not is_exam_or_data(folder_of(path))]
    parts = [("the script", reach.script), ("its settings", configs), ("what it imports", modules)]
    reason = ", ".join(name for name, present in parts if present)
    return [*code, *configs], reason + (", but no evaluation or data code" if len(modules) < len(reach.modules) else "")


def _is_exam_config(path: str) -> bool:
    first = path.partition("/")[0]
    return is_exam(first) and "train" not in first


def _is_yaml(path: str, folder: str) -> bool:
    return path.endswith((".yaml", ".yml")) and (folder != "." or ("/" not in path and _is_config(path)))


def _is_config(path: str) -> bool:
    return path.endswith(_CONFIGS) and not _NOT_CONFIGS.fullmatch(PurePosixPath(path).name)


def _named_in(line: str, repository: Repository) -> list[str]:
    found = (repository.find(word.rpartition("=")[2]) for word in shell.words_of(line) if word)
    return [path for path in dict.fromkeys(found) if path and (_is_config(path) or "conf" in path.lower())]


def _hydra_folder(line: str, script: str, repository: Repository) -> str | None:
    text = repository.text(script)
    if not _HYDRA.search(text):
        return None
    named = [*_CONFIG_FLAG.findall(line), *(first or second for first, second in _CONFIG_PATH.findall(text))]
    guesses = [f"{folder_of(script)}/{name}" for name in [*named, "conf", "configs", "config"]]
    for folder in map(os.path.normpath, [*guesses, "conf", "configs", "config", folder_of(script)]):
        if any(_is_yaml(path, folder) for path in repository.under(folder)):
            return folder
    return None


def _imported(starts: list[str], repository: Repository) -> list[str]:
    """These files, and the repository's modules that they lead to, nearest first."""
    reached = list(dict.fromkeys(starts))
    roots = [folder_of(starts[0]), "", "src"]
    for path in reached:  # it grows meanwhile
        for module in _imports(path, roots, repository):
            if module not in reached and len(reached) < _MOST_REACHED:
                reached.append(module)
    return reached


def _imports(path: str, roots: list[str], repository: Repository) -> Iterator[str]:
    for dots, package, members, plain in _IMPORT.findall(repository.text(path)):
        places = [str(PurePosixPath(folder_of(path), *[".."] * (len(dots) - 1)))] if dots else roots
        inner = [f"{package}.{member}".lstrip(".") for member in re.findall(r"\w+", members)]
        for name in filter(None, [package, *inner, *re.findall(r"[\w.]+", plain)]):
            if module := _resolved(name, places, repository):
                yield module


def _resolved(name: str, roots: list[str], repository: Repository) -> str | None:
    path = name.replace(".", "/")
    files = (repository.find(path + end, root) for root in roots for end in (".py", "/__init__.py"))
    return next(filter(None, files), None)
