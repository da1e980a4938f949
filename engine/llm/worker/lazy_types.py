"""Loads the OpenAI client's types as they are used. litellm imports that client, and needs few of its thousands.

Only a package whose `__init__` does nothing but re-export names is touched. Any other loads as usual.
"""

import importlib
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

_PACKAGE = "openai.types"
_RE_EXPORT = re.compile(r"^from (\.[\w.]+) import (?:\(([\w\s,]*)\)|([\w ,]+)$)", re.MULTILINE)
_NO_EFFECT = re.compile(r"#.*|from __future__ import annotations")


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not f"{name}.".startswith(f"{_PACKAGE}."):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        origins = re_exports(Path(self.path).read_text(encoding="utf-8"))
        if origins is None:
            super().exec_module(module)
            return

        def load(name: str) -> object:
            if name in origins:
                source, original = origins[name]
                value = getattr(importlib.import_module(source, self.name), original)
            elif any(source == f".{name}" for source, _ in origins.values()):
                value = importlib.import_module(f".{name}", self.name)
            else:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            setattr(module, name, value)
            return value

        vars(module).update(__getattr__=load, __all__=list(origins))


def re_exports(source: str) -> dict[str, tuple[str, str]] | None:
    """The module and the original name of each name. None if the source does anything else."""
    source = _NO_EFFECT.sub("", source)
    if _RE_EXPORT.sub("", source).strip():
        return None
    return {
        words[-1]: (module, words[0])
        for module, several, one_line in _RE_EXPORT.findall(source)
        for words in map(str.split, (several or one_line).split(","))
        if words
    }


def install() -> None:
    sys.meta_path.insert(0, _Finder)
