"""The rules as mounts. But for an overlay, it uses no option that is newer than bubblewrap 0.4."""

import os
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.confining.access import ROOT, Rules, accelerators, has_network, parents_of
from autosci.engine.sandbox.confining.mirror import copy_new, modified
from autosci.engine.sandbox.confining.observations import entries, real
from autosci.engine.sandbox.overlay import Overlay, WorkspaceView

# No --die-with-parent: the supervisor, or else the engine, ends the tree, and gives it time to clean up.
ISOLATION = ["--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--new-session", "--cap-drop", "ALL"]
# torchrun and gloo connect to the host's name, which must then lead to the loopback.
NO_NETWORK = ["--unshare-net", "--unshare-uts", "--hostname", "localhost"]

_EMPTY = ("--tmpfs",)
_READ_ONLY = ("--ro-bind", "--ro-bind-try")
_SHARED_MEMORY = Path("/dev/shm")
# Each mount takes longer than the one before, and bubblewrap accepts 9,000 arguments.
_MOST_IN_FOLDER = 200
_MOST_TEMPORARY = 64
_LARGEST_COPY = 64_000


def find_program(environment: Mapping[str, str]) -> str | None:
    folders = [folder for folder in os.get_exec_path(environment) if folder.startswith("/")]
    return shutil.which("bwrap", path=os.pathsep.join(folders))


def arguments(confinement: Confinement, rules: Rules, workspace: WorkspaceView) -> list[str]:
    mounts = _Mounts(rules)
    mounts.rebuild_around_withheld_files()
    mounts.pin_folders_above_withheld()
    mounts.make_private(Path("/tmp"), confinement.scratch / "tmp")
    mounts.make_private(Path("/var/tmp"), confinement.scratch / "var-tmp")
    mounts.make_private(_SHARED_MEMORY, None)
    mounts.merge_crowded_files(real(confinement.project), workspace)
    mounts.show_workspace(real(confinement.project), workspace, Path())
    if confinement.overlay:
        mounts.overlay(real(workspace.root), confinement.overlay)
    mounts.drop_repeats()
    mounts.make_mount_points()
    network = [] if has_network(confinement) else NO_NETWORK
    return [*ISOLATION, *network, *mounts.arguments(), "--chdir", str(real(workspace.root)), "--"]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry)  # noqa: PTH112  # `is_dir` raises on a loop, and on another user's link in /tmp


def _is_empty_folder(entry: os.DirEntry[str]) -> bool:
    if not entry.is_dir(follow_symlinks=False):
        return False
    with os.scandir(entry) as inside:
        return next(inside, None) is None and not entries(Path(entry))  # the second look is noted


class _Mounts:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._at: dict[Path, tuple[str, ...]] = {}
        self._private: dict[Path, Path] = {}
        for path, access in rules.by_path.items():
            if access == "none":
                self._withhold(path)
            else:
                self._bind(path)
        self._at |= {Path("/proc"): ("--proc",), Path("/dev"): ("--dev",)}
        self._at |= {device: ("--dev-bind-try", str(device)) for device in accelerators()}

    def arguments(self) -> list[str]:
        # /dev comes last: it is many mounts, and each of them would slow down all that follow.
        ordered = sorted(self._at.items(), key=lambda pair: (pair[0].parts[1:2] == ("dev",), len(pair[0].parts)))
        mounts = [word for path, option in ordered for word in (*option, str(path))]
        emptied = [path for path, option in ordered if option == _EMPTY and path != _SHARED_MEMORY]
        return [*mounts, *(word for path in emptied for word in ("--remount-ro", str(path)))]

    def rebuild_around_withheld_files(self) -> None:
        """A cover on a file falls off when the file is replaced, as shells and agents do all the time."""
        covered = [path for path in self._rules.paths("none") if self._at[path] != _EMPTY]
        for folder in {path.parent for path in covered} - {ROOT, Path("/tmp"), Path("/var/tmp"), _SHARED_MEMORY}:
            found = entries(folder)
            kept = [entry for entry in found if Path(entry) not in self._rules.by_path]
            if self._rules.access(folder) != "read" or not found or len(kept) > _MOST_IN_FOLDER:
                continue
            self._at[folder] = _EMPTY
            for path in map(Path, found):
                if self._rules.by_path.get(path) == "none" and path not in self._rules.above_allowed:
                    self._at.pop(path, None)
            for entry in kept:
                self._show(entry)

    def pin_folders_above_withheld(self) -> None:
        """A mount point cannot be renamed. Otherwise the next job would find what is withheld at another path."""
        for folder in self._rules.above_withheld - set(self._at):
            if self._rules.access(folder) == "write":
                self._bind(folder)

    def make_private(self, folder: Path, private: Path | None) -> None:
        """A writable stand-in for a shared temporary folder, in which the data that lie there still show."""
        if folder.is_symlink() or not folder.is_dir():
            return
        if self._rules.access(folder) == "write":
            self._bind(folder)
            return
        if private:
            private.mkdir(exist_ok=True)
            self._private[folder] = private
        self._at[folder] = ("--bind", str(private)) if private else _EMPTY
        found = [entry for entry in entries(folder) if Path(entry) not in self._rules.by_path]
        leading = [entry for entry in found if Path(entry) in self._rules.above_allowed]
        # Files in /dev/shm are other programs' memory.
        data = [e for e in found if _is_folder(e) or (private and os.path.isfile(e))]  # noqa: PTH113
        data = [entry for entry in data if os.access(entry, os.R_OK)]
        for entry in [*leading, *sorted(data, key=lambda e: (_is_folder(e), modified(e)))[-_MOST_TEMPORARY:]]:
            with suppress(OSError):
                if private and entry.is_file(follow_symlinks=False) and entry.stat().st_size <= _LARGEST_COPY:
                    copy_new(Path(entry), private / entry.name)  # the script may have left it, and write it again
                elif private and entry not in leading and _is_empty_folder(entry):
                    (private / entry.name).mkdir(exist_ok=True)  # which saves a mount
                else:
                    self._show(entry)
        for path in self._rules.paths("none"):
            is_unseen = str(path).startswith(f"{folder}/") and not self._is_under_bind(path, folder)
            if is_unseen and path not in self._rules.above_allowed:
                self._at.pop(path, None)

    def merge_crowded_files(self, project: Path, workspace: WorkspaceView) -> None:
        """Where too many files are linked one by one, their folder is shown, less what the workspace lacks."""
        within = [path for path in self._at if str(path).startswith(f"{project}/")]
        linked = [path for path in within if self._rules.access(path) != "none"]
        for folder, count in Counter(path.parent for path in linked).items():
            if count <= _MOST_IN_FOLDER or self._rules.access(folder) != "none":
                continue
            inside = [path for path in linked if path.parent == folder]
            writable = all(self._rules.access(path) == "write" for path in inside)
            self._at[folder] = ("--bind" if writable else "--ro-bind", str(folder))
            listing = workspace.listing(folder.relative_to(project))
            for entry in entries(folder):
                path = Path(entry)
                if self._rules.access(path) != "none":
                    if writable or self._rules.access(path) == "read":
                        self._at.pop(path, None)
                elif not entry.is_symlink() and listing.get(entry.name) != "file":
                    self._withhold(path)

    def show_workspace(self, project: Path, workspace: WorkspaceView, within: Path) -> None:
        """Paths in the checkout lead to the workspace's files, for editable installs and absolute paths."""
        folder, copy = project / within, real(workspace.root) / within
        if self._at.get(folder, _EMPTY) != _EMPTY or self._rules.access(folder) != "none":
            return
        above_mounts, kinds = parents_of(self._at), workspace.listing(within)
        names = sorted(kinds, key=lambda name: not (name.endswith(".py") or kinds[name].endswith("folder")))
        for name in names[:_MOST_IN_FOLDER]:
            path = folder / name
            if path in above_mounts or path in self._at:
                if kinds[name] == "folder":
                    self.show_workspace(project, workspace, within / name)
            else:
                self._at[path] = ("--symlink", str(copy / name))

    def overlay(self, workspace: Path, overlay: Overlay) -> None:
        lower, work = str(real(overlay.lower)), str(real(overlay.work))
        self._at[workspace] = ("--overlay-src", lower, "--overlay", str(workspace), work)

    def drop_repeats(self) -> None:
        """A read-only view of a folder shows all that is within it already."""

        def shows_itself(path: Path) -> bool:
            return self._at[path][0] in _READ_ONLY and self._at[path][1] == str(path)

        for path in [path for path in self._at if path != ROOT and shows_itself(path)]:
            if shows_itself(next(folder for folder in path.parents if folder in self._at)):
                del self._at[path]

    def make_mount_points(self) -> None:
        """In the private temporary folders. If bubblewrap made them, it would look as if the job had."""
        for path, option in list(self._at.items()):
            if private := self._private.get(path.parent):
                with suppress(OSError):
                    if option[0] == "--symlink":
                        (private / path.name).symlink_to(option[1])
                        del self._at[path]
                    elif option == _EMPTY or path.is_dir():
                        (private / path.name).mkdir()
                    else:
                        (private / path.name).touch(exist_ok=False)

    def _is_under_bind(self, path: Path, top: Path) -> bool:
        return any(folder in self._at for folder in path.parents if folder != top and folder.is_relative_to(top))

    def _show(self, entry: os.DirEntry[str]) -> None:
        with suppress(OSError):
            path = Path(entry)
            shown = ("--symlink", str(path.readlink())) if entry.is_symlink() else ("--ro-bind-try", entry.path)
            self._at.setdefault(path, shown)

    def _bind(self, path: Path) -> None:
        writing = "--dev-bind" if f"{path}/".startswith("/dev/") else "--bind"
        self._at[path] = (writing if self._rules.access(path) == "write" else "--ro-bind", str(path))

    def _withhold(self, path: Path) -> None:
        self._at[path] = _EMPTY if path.is_dir() else ("--ro-bind", os.devnull)
