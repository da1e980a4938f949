"""A project as it was at one moment, from which any number of runs can begin. All of this blocks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.project.globs import Globs
from autosci.engine.project.source_text import LARGEST_EDITABLE, is_text
from autosci.engine.project.workspaces.base_copy import BaseCopy
from autosci.engine.project.workspaces.copying import copy_folder
from autosci.engine.project.workspaces.workspace import create_workspace, files_in
from autosci.store.records import Record, Settings, Setup

_DESCRIPTION = "frozen.json"
_SHAPE_THE_COPY = ("hidden", "exclude", "include", "checkpoints")


class _Description(Record):
    settings: Settings
    setup: Setup


@dataclass(frozen=True)
class Frozen:
    root: Path
    """Holds `base` and `hidden`, as a run's folder does."""
    settings: Settings
    """Those that it was copied under."""
    setup: Setup
    changes: Mapping[str, bytes | None] = field(default_factory=dict)
    """Laid over `base`, to give one node's files."""

    @classmethod
    def read(cls, root: Path) -> "Frozen":
        try:
            description = _Description.model_validate_json((root / _DESCRIPTION).read_bytes())
        except (OSError, ValueError) as error:
            raise AutosciError(f"The frozen copy of the project, {root}, is gone or damaged.") from error
        return cls(root, description.settings, description.setup)

    def write(self) -> None:
        (self.root / _DESCRIPTION).write_text(_Description(settings=self.settings, setup=self.setup).model_dump_json())

    def copy_to(self, root: Path, settings: Settings) -> BaseCopy:
        """The copy does not depend on this one, which may be removed afterwards."""
        for key in _SHAPE_THE_COPY:
            if getattr(settings, key) != getattr(self.settings, key):
                raise UsageError(f"{key}: cannot change, since the project was copied under it. Start from a checkout.")
        create_workspace(self.root / "base", root / "new" / "base", self.changes)
        (root / "new" / "base").rename(base := root / "base")
        (root / "new").rmdir()
        if (self.root / "hidden").is_dir():
            copy_folder(self.root / "hidden", root / "hidden")
        edit = Globs(settings.edit)
        small = (path for path in files_in(base) if edit.match(path) and _size(base / path) <= LARGEST_EDITABLE)
        editable = {path: content for path in small if is_text(content := (base / path).read_bytes())}
        if not editable:
            raise UsageError('edit: matches no file. Name the files to change: edit = ["train.py"].')
        return BaseCopy(editable, self.setup.linked, self.setup.left_out)


def _size(file: Path) -> int:
    return file.stat().st_size
