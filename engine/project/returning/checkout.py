"""Brings a node's files back to the user: into their checkout, or onto a branch."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.files import partial_beside
from autosci.engine.project.git import Git, GitError
from autosci.engine.project.source_text import Files, differences
from autosci.engine.project.workspaces.workspace import passes_through_link
from autosci.store.records import Setup


def write_to_checkout(
    git: Git, baseline: Files, applied: Files, wanted: Files, merge: bool, others: Mapping[str, Files]
) -> list[str]:
    """Writes every file or none, and returns those written. `applied` is what this run last put there.

    `others` has the same for the project's other runs, by their ids.
    """
    project = git.folder
    if not project.is_dir():
        raise AutosciError(f"The project's folder {project} is gone. Use --patch to print the change.")
    writes: dict[str, bytes | None] = {}
    edited = []
    for path in sorted({*differences(baseline, wanted), *differences(baseline, applied)}):
        current = _read(project / path)
        if current == wanted.get(path):
            continue
        versions = baseline.get(path), applied.get(path)
        if current is None and os.path.lexists(project / path):
            edited.append(path)  # a folder or a broken link has taken its place
        elif current in versions:
            writes[path] = wanted.get(path)
        elif not merge or (merged := _merged(git, current, _origin(git, current, *versions), wanted.get(path))) is None:
            edited.append(path)
        elif merged != current:
            writes[path] = merged
    if edited:
        problem = "Your edits overlap the change in" if merge else "Since the run began, you have edited"
        other_ways = "" if merge else "--merge to combine both, "
        for run, files in others.items():
            if all(path in files and _read(project / path) == files[path] for path in edited):
                problem = f"The change that you applied from {run} is in"
                other_ways = f"`autosci-tui apply {run} 0` to take that out first, {other_ways}"
                break
        raise AutosciError(
            f"{problem} {', '.join(edited)}, so nothing was written. "
            f"Use {other_ways}--branch NAME for a git branch, or --patch to print the change."
        )
    _write_all(project, writes)
    return list(writes)


def _origin(git: Git, current: bytes | None, baseline: bytes | None, applied: bytes | None) -> bytes | None:
    """The version that the user has edited: what we last applied, unless they have taken that out again."""
    return baseline if _merged(git, current, applied, baseline) == current else applied


def _merged(git: Git, ours: bytes | None, common: bytes | None, theirs: bytes | None) -> bytes | None:
    if ours is None or common is None or theirs is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        names = [Path(folder, name) for name in ("ours", "common", "theirs")]
        for name, content in zip(names, (ours, common, theirs), strict=True):
            name.write_bytes(content)
        git("--version")  # a missing git is not a conflict
        try:
            return git.output("merge-file", "--stdout", *map(str, names))
        except GitError:
            return None


def _write_all(project: Path, writes: Mapping[str, bytes | None]) -> None:
    """Prepares every file beside its place first, so that a full disk leaves the checkout as it was."""
    prepared: dict[Path, Path] = {}
    try:
        for path, content in writes.items():
            if content is not None:
                file = (project / path).resolve()
                file.parent.mkdir(parents=True, exist_ok=True)
                prepared[file] = partial_beside(file)
                prepared[file].write_bytes(content)
                if file.exists():
                    shutil.copymode(file, prepared[file])
        for file, partial in prepared.items():
            partial.replace(file)
        for path in (path for path, content in writes.items() if content is None):
            (project / path).unlink()
    except OSError as error:
        for partial in prepared.values():
            with suppress(OSError):
                partial.unlink()
        raise AutosciError(f"Cannot write {error.filename or project}: {error.strerror}.") from error


def write_branch(
    git: Git, name: str, setup: Setup, base: Path, baseline: Files, wanted: Files, message: str
) -> list[str]:
    """Branches from the commit that the run began on. The working tree and the index stay as they are."""
    if setup.git_commit is None:
        raise UsageError("The project had no git commit when the run began. Use --patch, or apply in place.")
    _check_new_branch(git, name)
    changes = differences(baseline, wanted)
    for submodule in git.submodules():
        if inside := next((path for path in changes if path.startswith(f"{submodule}/")), None):
            raise UsageError(
                f"{inside} is in a submodule, which a branch cannot change. Use --patch, or apply in place."
            )
    # An editable file that git ignores, such as a private config, stays out unless the node changes it.
    belonging = {*git.not_ignored(), *changes}
    uncommitted = {path: _read(base / path) for path in setup.uncommitted if _was_copied(git, base, path)}
    uncommitted |= {path: content for path, content in baseline.items() if path in belonging}
    steps = [("Add the uncommitted edits that the run began with", uncommitted), (message, changes)]
    git("update-ref", f"refs/heads/{name}", _commit(git, setup.git_commit, base, steps), "")
    return list(changes)


def _check_new_branch(git: Git, name: str) -> None:
    git("rev-parse", "--git-dir")  # a repository that is gone is not a wrong name
    try:
        is_valid = name.isprintable() and git("check-ref-format", "--branch", name) == name
    except GitError:
        is_valid = False
    if not is_valid:
        raise UsageError(f'"{name}" is not a valid name for a git branch.')
    if git("for-each-ref", f"refs/heads/{name}"):
        raise UsageError(f'The branch "{name}" exists already. Choose another name.')


def _was_copied(git: Git, base: Path, path: str) -> bool:
    """True too for a file that the user had deleted; false for one that was linked or withheld."""
    return not passes_through_link(base, path) and ((base / path).is_file() or not (git.folder / path).exists())


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _commit(git: Git, commit: str, base: Path, steps: Sequence[tuple[str, Mapping[str, bytes | None]]]) -> str:
    prefix = git("rev-parse", "--show-prefix")
    with tempfile.TemporaryDirectory() as folder:
        git = Git(git.folder, {**git.environment, **_identity(git), "GIT_INDEX_FILE": f"{folder}/index"})
        git("read-tree", commit)
        for message, files in steps:
            entries = []
            for path, content in files.items():
                if content is None:
                    entries.append(f"0 {'0' * len(commit)}\t{prefix}{path}\0")
                else:
                    blob = git("hash-object", "-w", "--stdin", f"--path={path}", stdin=content)
                    mode = "100755" if os.access(base / path, os.X_OK) else "100644"
                    entries.append(f"{mode} {blob}\t{prefix}{path}\0")
            git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(entries)))
            if (tree := git("write-tree")) != git("rev-parse", f"{commit}^{{tree}}"):
                commit = git("commit-tree", tree, "-p", commit, stdin=message.encode())
    return commit


def _identity(git: Git) -> dict[str, str]:
    """On a server, git often has no name configured."""
    identity: dict[str, str] = {}
    for who in ("AUTHOR", "COMMITTER"):
        try:
            git("var", f"GIT_{who}_IDENT")
        except GitError:
            identity |= {f"GIT_{who}_NAME": "autosci-tui", f"GIT_{who}_EMAIL": "autosci-tui@localhost"}
    return identity
