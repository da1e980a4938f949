"""Finds the Hydra application that a command starts."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from autosci.engine.project.kinds import is_output
from autosci.engine.project.shell import Call, calls_in, option
from autosci.engine.project.source_text import decode
from autosci.engine.project.workspaces.workspace import files_in
from autosci.engine.propose.knobs.hydra.composed import Composed
from autosci.engine.propose.knobs.hydra.config import outline, parse
from autosci.engine.propose.knobs.hydra.defaults import Library
from autosci.engine.propose.knobs.hydra.entry_point import EntryPoint, entry_point
from autosci.store.records import HydraApp

_NAME, _PATH, _DIR = ("--config-name", "-cn"), ("--config-path", "-cp"), ("--config-dir", "-cd")
_LAUNCHER_MODULES = ("torch.distributed.", "accelerate.", "deepspeed.")
_READ = (".py", ".sh", ".bash", ".yaml", ".yml", "pyproject.toml")
_MOST_OUTLINES = 300


class _Texts(Mapping[str, str]):
    """The files of a folder that may matter, each read when it is asked for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        paths = (path for path in files_in(folder) if path.endswith(_READ) and "/.hydra/" not in path)
        self._paths = dict.fromkeys(paths)

    def __getitem__(self, path: str) -> str:
        if path not in self._paths:
            raise KeyError(path)
        return decode((self._folder / path).read_bytes())

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def find_app_in(folder: Path, command: str, editable: Collection[str]) -> HydraApp | None:
    """Blocks."""
    return find_app(command, _Texts(folder), editable)


def find_app(command: str, files: Mapping[str, str], editable: Collection[str] | None = None) -> HydraApp | None:
    """`files` may include protected ones."""
    starts = [start for call in calls_in(command, files.get) if (start := _start(call, files))]
    # A pipeline may also prepare and evaluate with Hydra.
    for call, script, arguments in sorted(starts, key=lambda start: "train" not in start[1]):
        if app := _app(call, script, arguments, files):
            return app if editable is None else _with_outlines(app, files, editable)
    return None


def _start(call: Call, files: Mapping[str, str]) -> tuple[Call, str, Sequence[str]] | None:
    """The script that a call runs, and its arguments."""
    words = call.words
    for place, word in enumerate(words):
        if word.endswith(".py") and "=" not in word:
            return call, call.path(word), words[place + 1 :]
        is_module = place and words[place - 1] in ("-m", "--module") and not word.startswith(_LAUNCHER_MODULES)
        if module := word if is_module else _console_script(word, files):
            stem = module.replace(".", "/")
            paths = [call.path(f"{top}{stem}{end}") for top in ("", "src/") for end in (".py", "/__main__.py")]
            return call, next((path for path in paths if path in files), paths[0]), words[place + 1 :]
    return None


def _console_script(word: str, files: Mapping[str, str]) -> str | None:
    found = re.search(rf"""(?m)^"?{re.escape(word)}"? *= *["']([\w.]+):\w+["']""", files.get("pyproject.toml", ""))
    return found[1] if found else None


def _app(call: Call, script: str, arguments: Sequence[str], files: Mapping[str, str]) -> HydraApp | None:
    script, point = _declaring(script, files) if script in files else (script, _guessed(script, arguments, files))
    if point is None or not (name := option(arguments, *_NAME) or point.name):
        return None
    added = [call.path(folder)] if (folder := option(arguments, *_DIR)) else []
    places = _places(option(arguments, *_PATH) or point.folder, script, files)
    for folders in ([place, *added] for place in places):
        if primary := Library(folders, files).file(name):
            more = [_on_search_path(entry, call, files) for entry in parse(files[primary]).search_path]
            overrides = [word for word in (*point.overrides, *arguments) if re.match(r"~|[+\w][^=\s]*=", word)]
            return HydraApp(folders=[*folders, *filter(None, more)], name=name, overrides=overrides)
    return None


def _declaring(script: str, files: Mapping[str, str]) -> tuple[str, EntryPoint | None]:
    """The script itself, or a module that it imports."""
    if point := entry_point(files[script]):
        return script, point
    imported = re.findall(r"(?m)^\s*(?:from|import) +\.*([\w.]+)(?: +import +(\w+))?", files[script])
    stems = [stem.replace(".", "/") for module, name in imported for stem in (module, f"{module}.{name}")]
    tops = (posixpath.dirname(script), "", "src")
    for path in (posixpath.join(top, f"{stem}.py") for stem in stems for top in tops):
        if path in files and (point := entry_point(files[path])):
            return path, point
    return script, None


def _guessed(script: str, arguments: Sequence[str], files: Mapping[str, str]) -> EntryPoint | None:
    """Without the script's source: the uppermost config with a defaults list and a likely name."""
    given = option(arguments, *_NAME)
    names = [PurePosixPath(given).stem] if given else [PurePosixPath(script).stem, "config", "default", "main"]
    for path in sorted(map(PurePosixPath, files), key=lambda path: (len(path.parts), path.stem != names[0], path)):
        if path.suffix == ".yaml" and path.stem in names and (given or parse(files[str(path)]).defaults):
            return EntryPoint(str(path.parent), path.stem)
    return None


def _places(written: str, script: str, files: Collection[str]) -> Iterator[str]:
    """The folder as Hydra reads it. For a computed path there follow all folders that end as it does."""
    written = written.replace(".", "/") if written.startswith("pkg://") else written
    if "://" not in written:
        yield posixpath.normpath(posixpath.join(posixpath.dirname(script), written))
    parts = [part for part in written.rpartition("://")[2].split("/") if part not in ("", ".", "..")]
    folders = {above for file in files if file.endswith(".yaml") for above in PurePosixPath(file).parents}
    nearest = sorted(folders, key=lambda folder: (is_output(str(folder)), len(folder.parts), folder))
    for start in range(len(parts)):
        yield from (str(folder) for folder in nearest if list(folder.parts[start - len(parts) :]) == parts[start:])


def _on_search_path(entry: str, call: Call, files: Collection[str]) -> str | None:
    if entry.startswith("pkg://"):
        return next(_places(entry, "", files), None)
    return call.path(re.sub(r"^(?:file://)?(?:\$\{.*\}/)?", "", entry))


def _with_outlines(app: HydraApp, files: Mapping[str, str], editable: Collection[str]) -> HydraApp:
    paths = [path for path in Library(app.folders, files).names.values() if path not in editable]
    if len(paths) > _MOST_OUTLINES:
        selected = Composed(app, {path: files[path] for path in files if path.endswith((".yaml", ".yml"))}).selected
        paths = sorted(paths, key=lambda path: path not in selected)[:_MOST_OUTLINES]
    return app.but(outlines={path: outline(files[path]) for path in paths})
