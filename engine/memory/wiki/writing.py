"""Writes a wiki. It replaces or removes a file only if an earlier export wrote it, and nobody has changed it since."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from autosci.engine.errors import UsageError
from autosci.engine.memory.schema import RELATIONS
from autosci.engine.memory.wiki.links import CITATIONS, EDGES, edge_line
from autosci.engine.memory.wiki.page import escaped, link, render
from autosci.store.records.memory import KINDS, Entity, Relation

MANIFEST = ".autosci-wiki"
"""A line for each file: its path and digest. It is written first, so an export that is cut off knows its own files."""

_INDEX = "index.md"
_LINKS_SHOWN = 500


class WikiWriter:
    def __init__(self, root: Path, titles: Mapping[str, str], relations: Iterable[Relation]) -> None:
        self._root, self._titles = root, titles
        self.relations = sorted((r for r in relations if r.source in titles and r.target in titles), key=str)
        self._at: defaultdict[str, list[Relation]] = defaultdict(list)
        for relation in (relation for relation in self.relations if not relation.archived):
            self._at[relation.source].append(relation)
            self._at[relation.target].append(relation)
        self.left_alone: dict[str, str] = {}
        """Each file, with the reason."""
        self.removed = 0
        self._current: dict[str, str] = {}
        self._known: defaultdict[str, set[str]] = defaultdict(set)
        self._read_manifest()

    def write_pages(self, entities: Iterable[Entity]) -> None:
        self._write({f"{entity.id}.md": render(entity, self._links(entity.id)) for entity in entities})

    def finish(self) -> None:
        citations = "".join(edge_line(relation) for relation in self.relations if relation.type == "cites")
        edges = "".join(edge_line(relation) for relation in self.relations if relation.type != "cites")
        self._write({EDGES: edges, CITATIONS: citations, _INDEX: self._index()})
        for file in self._known.keys() - self._current.keys() - self.left_alone.keys():
            if (
                file.partition("/")[0] in KINDS
                and ".." not in Path(file).parts
                and self._found(file) in self._known[file]
            ):
                (self._root / file).unlink()
                self.removed += 1
        kept = [(file, digest) for file in self.left_alone for digest in self._known.get(file, ())]
        self._replace(MANIFEST, "".join(f"{json.dumps(row)}\n" for row in [*self._current.items(), *kept]).encode())

    def _read_manifest(self) -> None:
        if self._root.exists() and not self._root.is_dir():
            raise UsageError(f"{self._root} is a file. A wiki needs a folder.")
        self._root.mkdir(parents=True, exist_ok=True)
        if self._found(MANIFEST) == "":
            raise UsageError(f"{self._root / MANIFEST} is not a plain file. Remove it, or choose another folder.")
        with suppress(FileNotFoundError):
            for line in (self._root / MANIFEST).read_bytes().splitlines():
                with suppress(ValueError, TypeError, RecursionError):
                    file, digest = json.loads(line)
                    self._known[str(file)].add(str(digest))

    def _write(self, texts: Mapping[str, str]) -> None:
        due: dict[str, bytes] = {}
        for file, text in texts.items():
            digest, found = _digest(data := text.encode()), self._found(file)
            if found in (None, digest, *self._known.get(file, ())):
                self._current[file] = digest
                due |= {file: data} if found != digest else {}
            else:
                was_ours = file in self._known and found
                self.left_alone[file] = "it was edited since the last export" if was_ours else "no export wrote it"
        if due:
            with (self._root / MANIFEST).open("a", encoding="utf-8") as manifest:
                manifest.writelines(f"\n{json.dumps([file, self._current[file]])}" for file in due)
        for file, data in due.items():
            self._replace(file, data)

    def _found(self, file: str) -> str | None:
        """The digest of what is there: None for nothing, and "" for what must not be written through."""
        path = self._root / file
        if path.parent != self._root and (path.parent.is_symlink() or path.parent.is_file()):
            return ""
        if not os.path.lexists(path):
            return None
        return _digest(path.read_bytes()) if path.is_file() and not path.is_symlink() else ""

    def _replace(self, file: str, data: bytes) -> None:
        path, partial = self._root / file, self._root / f"{MANIFEST}.new"
        path.parent.mkdir(exist_ok=True)
        partial.unlink(missing_ok=True)
        partial.write_bytes(data)
        partial.replace(path)

    def _links(self, id: str) -> list[str]:
        lines = []
        for relation in (all_of_them := self._at.get(id, []))[:_LINKS_SHOWN]:
            other = relation.target if relation.source == id else relation.source
            page, type = link(other, self._titles[other]), relation.type.replace("_", " ")
            leaves = relation.source == id or (relation.type in RELATIONS and RELATIONS[relation.type].symmetric)
            why = escaped(relation.evidence or relation.quote)
            lines.append(f"- {f'{type} {page}' if leaves else f'{page} {type} this'}{f': {why}' if why else ''}")
        more = len(all_of_them) - _LINKS_SHOWN
        return [*lines, f"- and {more:,} more, in `graph/`"] if more > 0 else lines

    def _index(self) -> str:
        lines: defaultdict[str, list[str]] = defaultdict(list)
        for id, title in self._titles.items():
            lines[id.partition("/")[0]].append(f"- {link(id, title)}\n")
        return "# Memory\n" + "".join(
            f"\n## {name.capitalize()}\n\n{''.join(lines[name])}" for name in KINDS if lines[name]
        )


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
