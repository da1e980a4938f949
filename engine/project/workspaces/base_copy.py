"""Copies a project once, as it is when a run begins. Every workspace is made from that copy.

Code and small files are copied. Data and environments are reached through links.
"""

import difflib
import os
import shutil
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from autosci.engine.errors import UsageError
from autosci.engine.project.globs import Globs
from autosci.engine.project.kernel_starter import missing_candidate
from autosci.engine.project.kinds import (
    holds_keys,
    is_environment,
    is_output,
    is_placeholder,
    is_script,
    is_source,
    is_weights,
)
from autosci.engine.project.placeholders import first_values
from autosci.engine.project.source_text import LARGEST_EDITABLE, is_text
from autosci.engine.project.workspaces.workspace import passes_through_link
from autosci.engine.text import storable
from autosci.store.records import VALUES_FILE, Settings

_MEGABYTE = 1_000_000
_ALWAYS_COPIED = 16_000
_LARGEST_COPIED_FILE = 8 * _MEGABYTE
# A script that saves its weights through a link would overwrite the user's, so these are worth copying.
_LARGEST_COPIED_WEIGHTS = 256 * _MEGABYTE
_BULKY_FOLDER_FILES = 500
_BULKY_FOLDER_BYTES = 16 * _MEGABYTE
# Data may also lie beside code, in a folder that cannot be linked whole.
_MOST_COPIED_DATA_IN_FOLDER = 64 * _MEGABYTE

_NEVER_COPIED = {".git", ".hg", ".svn", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}


@dataclass
class BaseCopy:
    editable: dict[str, bytes] = field(default_factory=dict)
    linked: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def copy_project(
    project: Path, destination: Path, settings: Settings, tracked: Collection[str], state_folder: Path
) -> BaseCopy:
    copier = _Copier(project, destination, settings, tracked, state_folder)
    copier.copy_folder("")
    if values := first_values(settings, project):
        (destination / VALUES_FILE).unlink(missing_ok=True)  # it may be a link
        (destination / VALUES_FILE).write_bytes(values)
        copier.result.editable[VALUES_FILE] = values
    for path, content in missing_candidate(settings, project).items():
        (destination / path).unlink(missing_ok=True)  # it may be a broken link
        (destination / path).write_bytes(content)
        copier.result.editable[path] = content
    for pattern in settings.edit:
        globs = Globs([pattern])
        matches = pattern.startswith("!") or any(globs.match(path) for path in copier.result.editable)
        # A wildcard may stand ready for files that a proposal will add.
        if not matches and ("*" not in pattern or not copier.result.editable):
            raise UsageError(f'edit: "{pattern}" {copier.why_not_editable(pattern)}')
    if not copier.result.editable:
        raise UsageError('edit: matches no file. Name the files to change: edit = ["train.py"].')
    return copier.result


class _Copier:
    def __init__(
        self,
        project: Path,
        destination: Path,
        settings: Settings,
        tracked: Collection[str],
        state_folder: Path,
    ) -> None:
        self._project, self._destination, self._state_folder = project, destination, state_folder
        self._edit, self._include = Globs(settings.edit), Globs(settings.include, "include")
        self._withheld = [Globs(settings.hidden, "hidden"), Globs(settings.exclude, "exclude")]
        self._checkpoints = Globs(settings.checkpoints, "checkpoints")
        self._artifacts = Globs(settings.artifacts, "artifacts")
        self._tracked = set(tracked)
        self._tracked_folders = {
            str(parent) for path in tracked if not is_placeholder(path) for parent in PurePosixPath(path).parents
        }
        self._data_in_folder: Counter[str] = Counter()
        self._copied: list[str] = []
        self.result = BaseCopy()

    def copy_folder(self, folder: str) -> None:
        (self._destination / folder).mkdir(parents=True, exist_ok=True)
        with os.scandir(self._project / folder) as entries:
            sources = sorted(entries, key=lambda entry: entry.name)
        for source in sources:
            path = f"{folder}/{source.name}" if folder else source.name
            if source.name in _NEVER_COPIED or source.path == str(self._state_folder) or self._is_withheld(path):
                continue
            try:
                if self._is_old_checkpoint(path):
                    self._leave_out(path)
                elif source.is_symlink():
                    self._copy_link(path)
                elif source.is_file():
                    self._copy_file(path, source.stat().st_size)
                elif source.is_dir() and self._is_bulky(path):
                    self._link(path)
                elif source.is_dir():
                    self.copy_folder(path)
            except PermissionError:
                self.result.left_out.append(storable(path))
            except FileNotFoundError:
                pass  # another program removed it meanwhile

    def why_not_editable(self, pattern: str) -> str:
        source = self._project / pattern
        if passes_through_link(self._project, pattern):
            return "is reached through a link. Name the file that it points to, inside the project."
        if self._is_withheld(pattern):
            return "is also listed in hidden or exclude. Keep it in one place."
        if source.is_file():
            return f"is not a readable text file of at most {LARGEST_EDITABLE // _MEGABYTE} MB."
        nearest = difflib.get_close_matches(pattern.replace("\\", "/"), self._copied, n=1)
        return f"matches no file in {self._project}." + (f' Did you mean "{nearest[0]}"?' if nearest else "")

    def _is_withheld(self, path: str) -> bool:
        return any(globs.match(path) for globs in self._withheld)

    def _is_old_checkpoint(self, path: str) -> bool:
        """Every candidate would go on from the user's last training."""
        if not self._checkpoints.match(path):
            return False
        is_input = self._include.match(path) or self._include.lead_into(path) or self._edit.lead_into(path)
        is_own = path in self._tracked or path in self._tracked_folders or self._edit.match(path) or is_script(path)
        return not is_input and not is_own

    def _leave_out(self, path: str) -> None:
        is_dated = self._checkpoints.match(path) and not self._checkpoints.lead_into(path)
        if (self._project / path).is_dir() and not is_dated:
            (self._destination / path).mkdir()
        self.result.left_out.append(storable(path))

    def _copy_file(self, path: str, size: int) -> None:
        # Keys must not be copied into our state.
        if (holds_keys(path) and path not in self._edit.patterns) or self._is_too_much_data(path, size):
            self._link(path)
            return
        shutil.copy2(f"{self._project}/{path}", f"{self._destination}/{path}")
        self._copied.append(path)
        may_be_edited = self._edit.match(path) and storable(path) == path
        if may_be_edited and is_text(content := (self._destination / path).read_bytes()):
            self.result.editable[path] = content

    def _is_too_much_data(self, path: str, size: int) -> bool:
        if size <= _ALWAYS_COPIED:
            return False
        if size > (_LARGEST_COPIED_WEIGHTS if is_weights(path) else _LARGEST_COPIED_FILE):
            return True
        is_own = path in self._tracked or is_source(path) or self._edit.match(path)
        if is_own or is_weights(path):
            return False
        folder = path.rpartition("/")[0]
        is_full = self._data_in_folder[folder] > _MOST_COPIED_DATA_IN_FOLDER
        self._data_in_folder[folder] += size
        return is_full

    def _copy_link(self, path: str) -> None:
        target = Path(os.path.realpath(self._project / path))
        if target.is_relative_to(self._project):
            target = Path(os.path.relpath(target, (self._project / path).parent))
        (self._destination / path).symlink_to(target)

    def _link(self, path: str) -> None:
        is_old_output = path not in self._tracked and (is_output(path) or self._artifacts.match(path))
        if is_old_output and not self._include.match(path) and not self._include.match(f"{path}/"):
            self._leave_out(path)
        else:
            (self._destination / path).symlink_to(self._project / path)
            self.result.linked.append(storable(path))

    def _is_bulky(self, folder: str) -> bool:
        """Whether to link a folder whole. It looks at a bounded number of files."""
        source = self._project / folder
        if is_environment(source):
            return True
        named = [self._edit, *self._withheld]
        is_written_to = self._checkpoints.lead_into(folder) or self._artifacts.lead_into(folder)
        if (
            folder in self._tracked_folders
            or (source / "__init__.py").exists()
            or self._state_folder.is_relative_to(source)
            or any(globs.lead_into(folder) for globs in named)
            or (is_written_to and not is_output(folder) and not self._artifacts.match(folder))
        ):
            return False
        files = size = 0
        for parent, _, names in os.walk(source):
            prefix = Path(parent).relative_to(self._project).as_posix()
            for name in names:
                path = f"{prefix}/{name}"
                if self._include.lead_into(folder) and not self._include.match(path):
                    return False
                if any(globs.match(path) for globs in named):
                    return False
                files += 1
                with suppress(OSError):
                    size += length if (length := os.lstat(f"{parent}/{name}").st_size) <= _LARGEST_COPIED_FILE else 0
                if files > _BULKY_FOLDER_FILES or size > _BULKY_FOLDER_BYTES:
                    return True
        return False
