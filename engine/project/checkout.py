"""Brings a node's files back to the user: into their checkout, or onto a branch."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.project.git import Git, GitError
from autosci.engine.project.source_text import Files, differences
from autosci.store.records import Setup


def write_to_checkout(git: Git, baseline: Files, applied: Files, wanted: Files, merge: bool) -> list[str]:
    """Writes every file or none, and returns those written. `applied` is what we last put there."""
    project = git.folder
    if not project.is_dir():
        raise AutosciError(f"The project's folder {project} is gone. Use --patch to print the change.")
    writes: dict[str, bytes | None] = {}
    edited = []
    for path in sorted({*differences(baseline, wanted), *differences(baseline, applied)}):
        current = (project / path).read_bytes() if (project / path).is_file() else None
        if current == wanted.get(path):
            continue
        if current in (baseline.get(path), applied.get(path)):
            writes[path] = wanted.get(path)
        elif merge and (merged := _merged(git, current, applied.get(path), wanted.get(path))) is not None:
            writes[path] = merged
        else:
            edited.append(path)
    if edited:
        problem = "Your edits overlap the change in" if merge else "Since the run began, you have edited"
        other_ways = "" if merge else "--merge to combine both, "
        raise AutosciError(
            f"{problem} {', '.join(edited)}, so nothing was written. "
            f"Use {other_ways}--branch NAME for a git branch, or --patch to print the change."
        )
    _write_all(project, writes)
    return list(writes)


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
                prepared[file] = file.with_name(f".{file.name}.{os.getpid()}.partial")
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
    try:
        git("check-ref-format", "--branch", name)
    except GitError as error:
        raise UsageError(f'"{name}" is not a valid name for a git branch.') from error
    if git("for-each-ref", f"refs/heads/{name}"):
        raise UsageError(f'The branch "{name}" exists already. Choose another name.')
    uncommitted = {path: _read(base / path) for path in setup.uncommitted if _was_copied(git, base, path)}
    changes = differences(baseline, wanted)
    steps = [
        ("Add the uncommitted edits that the run began with", {**uncommitted, **baseline}),
        (message, changes),
    ]
    git("update-ref", f"refs/heads/{name}", _commit(git, setup.git_commit, base, steps), "")
    return list(changes)


def _was_copied(git: Git, base: Path, path: str) -> bool:
    """True too for a file that the user had deleted; false for one that was linked or withheld."""
    return not (base / path).is_symlink() and ((base / path).is_file() or not (git.folder / path).exists())


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _commit(git: Git, commit: str, base: Path, steps: Sequence[tuple[str, Mapping[str, bytes | None]]]) -> str:
    prefix = git("rev-parse", "--show-prefix")
    with tempfile.TemporaryDirectory() as folder:
        git = Git(git.folder, {**_identity(git), **git.environment, "GIT_INDEX_FILE": f"{folder}/index"})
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
    try:
        git("var", "GIT_AUTHOR_IDENT")
    except GitError:
        identity = {"NAME": "autosci-tui", "EMAIL": "autosci-tui@localhost"}
        return {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
    return {}
