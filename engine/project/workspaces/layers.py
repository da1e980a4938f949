"""A workspace as it is seen from outside the sandbox.

It is either a full copy of the base, or the upper layer of an overlay, which holds only what differs from the base.
There a device stands for what was removed, and a folder that was made anew is marked as opaque.
"""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


def work_folder(workspace: Path) -> Path:
    """The kernel's, for an overlay. That it exists is the record that the workspace is one."""
    return workspace.with_name(f"{workspace.name}.overlay")


@dataclass(frozen=True)
class Layers:
    upper: Path
    lower: Path | None

    @classmethod
    def of(cls, base: Path, workspace: Path) -> "Layers":
        return cls(workspace, base if work_folder(workspace).is_dir() else None)

    def find(self, path: str) -> Path | None:
        """Where what a command sees at this path really is, if it sees anything."""
        found = (self.lower if self.lower and self._shows_through(path) else self.upper) / path
        mode = _mode(found)
        return found if mode and not stat.S_ISCHR(mode) else None

    def read(self, path: str) -> bytes | None:
        file = self.find(path)
        return file.read_bytes() if file and file.is_file() else None

    def passes_through_link(self, path: str) -> bool:
        steps = (self.find(str(part)) for part in (Path(path), *Path(path).parents[:-1]))
        return any(step and step.is_symlink() for step in steps)

    def make_folder(self, path: str) -> None:
        """With its parents."""
        for part in reversed((Path(path), *Path(path).parents)):
            found, own = self.find(str(part)), self.upper / part
            if found and not found.is_dir():
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(own))
            if found != own:
                own.unlink(missing_ok=True)
                own.mkdir()

    def make_way(self, path: str) -> Path:
        """Where to create a file that takes the place of any at this path."""
        self.make_folder(str(Path(path).parent))
        found = self.find(path)
        if found and stat.S_ISDIR(_mode(found)):
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(self.upper / path))
        (self.upper / path).unlink(missing_ok=True)
        return self.upper / path

    def remove(self, path: str) -> None:
        if not self.find(path):
            return
        self.make_folder(str(Path(path).parent))
        if stat.S_ISDIR(_mode(own := self.upper / path)):
            shutil.rmtree(own)
        else:
            own.unlink(missing_ok=True)
        if self.lower and _mode(self.lower / path):
            os.mknod(own, stat.S_IFCHR)

    def covered(self, folder: str = "") -> Iterator[str]:
        """In an overlay, the outermost files and folders of the base that no longer show through."""
        assert self.lower
        if _is_opaque(self.upper / folder):
            yield folder
            return
        for name in sorted(os.listdir(self.upper / folder)):  # noqa: PTH208
            path = f"{folder}/{name}" if folder else name
            if below := _mode(self.lower / path):
                is_merged = stat.S_ISDIR(below) and stat.S_ISDIR(_mode(self.upper / path))
                yield from self.covered(path) if is_merged else [path]

    def _shows_through(self, path: str) -> bool:
        step = self.upper
        for name in Path(path).parts:
            if _is_opaque(step):
                return False
            step /= name
            if not (mode := _mode(step)):
                return True
            if not stat.S_ISDIR(mode):
                return False
        return False


def _mode(path: Path) -> int:
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0


def _is_opaque(folder: Path) -> bool:
    """One that we may not look into hides what is below it just as well."""
    try:
        return not os.access(folder, os.R_OK | os.X_OK) or os.getxattr(folder, "user.overlay.opaque") == b"y"
    except OSError as error:
        return error.errno != errno.ENODATA
