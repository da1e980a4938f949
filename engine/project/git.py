"""The little that we ask of git. A project need not use it."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from autosci.engine.errors import AutosciError


class GitError(AutosciError):
    pass


@dataclass(frozen=True)
class Git:
    folder: Path
    environment: Mapping[str, str]

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        # Without optional locks, reading the state of a checkout writes nothing to it.
        environment = {**self.environment, "GIT_OPTIONAL_LOCKS": "0"}
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.folder, env=environment, input=stdin, capture_output=True
            )
        except OSError as error:
            raise GitError(f"Cannot run git in {self.folder}: {error.strerror}.") from error
        if done.returncode:
            raise GitError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def __call__(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.output(*arguments, stdin=stdin)).removesuffix("\n")

    def head(self) -> str | None:
        try:
            return self("rev-parse", "--verify", "HEAD")
        except GitError:
            return None

    def tracked(self) -> list[str]:
        return self._paths("ls-files", "-z", "--recurse-submodules")

    def not_ignored(self) -> list[str]:
        """Tracked or not, but without what is in submodules."""
        return self._paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")

    def submodules(self) -> list[str]:
        entries = self._paths("ls-files", "-z", "--stage")
        return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]

    def uncommitted(self) -> list[str]:
        """Tracked files that may differ from HEAD."""
        return self._paths("diff-index", "-z", "--name-only", "--relative", "--ignore-submodules", "HEAD", "--")

    def _paths(self, *arguments: str) -> list[str]:
        try:
            return [path for path in self(*arguments).split("\0") if path]
        except GitError:
            return []
