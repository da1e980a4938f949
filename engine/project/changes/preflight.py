"""Checks a proposal before any time is spent on running it."""

import ast
import hashlib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

import yaml

from autosci.engine.project.changes.evolve_blocks import Blocks
from autosci.engine.project.globs import Globs
from autosci.engine.project.placeholders import misfit
from autosci.engine.project.source_text import Files, changed, decode, decode_all, encode, is_text
from autosci.engine.project.syntax import check_compiles, parse
from autosci.engine.project.workspaces.workspace import passes_through_link
from autosci.engine.secrets import Secrets
from autosci.store.records import VALUES_FILE, Settings

_LONGEST_PATH = 240  # so that no part of it is too long for a file system


class Objection(Exception):
    """Why a proposal is invalid, in words that a model can act on."""


@dataclass(frozen=True)
class Candidate:
    files: Files
    fingerprint: str


class Preflight:
    def __init__(self, settings: Settings, base: Path, secrets: Secrets) -> None:
        self._edit = Globs(settings.edit)
        self._withheld = [Globs(settings.hidden), Globs(settings.exclude)]
        self._base, self._knobs = base, settings.knobs
        self._secrets = secrets

    def check(self, parent: Files, changes: Mapping[str, str | None]) -> Candidate:
        """The files after the change. Whether another node has the same ones is for the caller to say."""
        blocks = Blocks(decode_all(parent))
        for path, text in changes.items():
            self._check_scope(path, parent)
            if problem := blocks.objection(path, text):
                raise Objection(problem)
        written = {path: self._content(path, text, parent.get(path)) for path, text in changes.items()}
        if VALUES_FILE in changes and VALUES_FILE in parent:
            self._check_values(parent[VALUES_FILE], changes[VALUES_FILE])
        files = changed(parent, written)
        _check_no_file_is_a_folder(files)
        candidate = Candidate(files, fingerprint(files))
        if files == parent:
            raise Objection("it changes nothing")
        if candidate.fingerprint == fingerprint(parent):
            raise Objection("it changes nothing but comments or layout")
        return candidate

    def _check_values(self, before: bytes, after: str | None) -> None:
        if problem := misfit(self._knobs, decode(before), after):
            raise Objection(f"in {VALUES_FILE}, {problem}")

    def _check_scope(self, path: str, parent: Files) -> None:
        if path in parent:
            return
        pure = PurePosixPath(path)
        if (
            not path.isprintable()
            or pure.is_absolute()
            or str(pure) != path
            or not {"..", ".git"}.isdisjoint(pure.parts)
            or len(path.encode()) > _LONGEST_PATH
            or not self._edit.match(path)
            or any(globs.match(path) for globs in self._withheld)
            or passes_through_link(self._base, path)
            or self._is_taken(path)
            or any((self._base / above).is_file() for above in pure.parents)
        ):
            editable = ", ".join(self._edit.patterns)
            raise Objection(f"it changes {path}, which is protected: only {editable} may be edited")

    def _is_taken(self, path: str) -> bool:
        """By a folder, or by a file that matches the globs but is no text. One that an ancestor deleted is not."""
        original = self._base / path
        return original.is_dir() or (original.is_file() and not is_text(original.read_bytes()))

    def _content(self, path: str, text: str | None, before: bytes | None) -> bytes | None:
        if text is None:
            return None
        try:
            content = encode(text, like=before or b"")
        except UnicodeEncodeError as error:
            raise Objection(f"the encoding of {path} cannot hold {error.object[error.start]!a}") from error
        if not is_text(content):
            raise Objection(f"{path} would be binary or too large")
        if (name := self._secrets.name_in(text)) and not self._secrets.name_in(decode(before or b"")):
            raise Objection(f"it writes the value of {name} into {path}")
        # Where we cannot parse the parent either, the project uses newer syntax or a dialect.
        if (problem := _syntax_error(path, text)) and not (before and _syntax_error(path, decode(before))):
            raise Objection(f"syntax error in {path}: {problem}")
        return content


def _check_no_file_is_a_folder(files: Files) -> None:
    folders = {str(above) for path in files for above in PurePosixPath(path).parents}
    if both := folders.intersection(files):
        raise Objection(f"{min(both)} would be both a file and a folder")


def fingerprint(files: Files) -> str:
    digest = hashlib.sha256()
    for path in sorted(files):
        text = decode(files[path])
        try:
            meaning = _meaning(path, text)
        except _SYNTAX_ERRORS:
            meaning = text
        digest.update(json.dumps([path, meaning]).encode())
    return digest.hexdigest()


_SYNTAX_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError, yaml.YAMLError)


@lru_cache(maxsize=64)
def _meaning(path: str, text: str) -> str:
    """The text without comments and layout, for the languages that we can parse."""
    match PurePosixPath(path).suffix:
        case ".py":
            return ast.dump(tree) if (tree := parse(text)) else text
        case ".json":
            return repr(json.loads(text))
        case ".toml":
            return repr(tomllib.loads(text))
        case ".yaml" | ".yml":
            # Events, not values: any tag is accepted, and an alias is not expanded.
            directives = [line for line in text.splitlines() if line.startswith("# @")]  # Hydra reads these
            return repr([directives, *yaml.parse(text, yaml.SafeLoader)])
    return text.rstrip()


def _syntax_error(path: str, text: str) -> str | None:
    try:
        if path.endswith(".py"):
            check_compiles(text)
        else:
            _meaning(path, text)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}: {(error.text or '').strip()}".removesuffix(": ")
    except _SYNTAX_ERRORS as error:
        return " ".join(str(error).split()) or type(error).__name__
    return None
