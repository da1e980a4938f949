"""Globs over a project's paths: `*` stays within a folder, `**` crosses folders, `!` takes back."""

import re
from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from autosci.engine.errors import UsageError


class Globs:
    def __init__(self, patterns: Sequence[str], key: str = "edit") -> None:
        self.patterns = list(patterns)
        lines, self._literal_starts = [], []
        for pattern in patterns:
            negation, path = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
            if path.startswith(("/", "~")) or ".." in path.split("/"):
                raise UsageError(f'{key}: "{pattern}" leaves the project. Give a path relative to its folder.')
            path = "**" if path in (".", "./") else path.removeprefix("./")
            lines.append(f"{negation}/{path}")  # anchored: train.py is not also old/train.py
            self._literal_starts.append(re.split(r"[*?\[]", path)[0])
        try:
            self._spec = GitIgnoreSpec.from_lines(lines)
        except ValueError as error:
            raise UsageError(f"{key}: {error}. Write a glob like src/**/*.py.") from error

    def match(self, path: str) -> bool:
        return bool(self.patterns) and (path in self.patterns or self._spec.match_file(path))

    def lead_into(self, folder: str) -> bool:
        """Whether a pattern names this folder, or something inside it, outright."""
        return any(f"{start}/".startswith(f"{folder}/") for start in self._literal_starts)
