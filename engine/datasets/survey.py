"""Makes a report, but for what a model adds. It blocks, and fills the working folder."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb

from autosci.engine.api.commands.datasets import DataReport, Finding, Link, Skipped, in_order
from autosci.engine.datasets import formats
from autosci.engine.datasets.checks.labels import check_label, target_of
from autosci.engine.datasets.checks.links import FileIndex, file_links, key_links
from autosci.engine.datasets.checks.quality import check
from autosci.engine.datasets.checks.splits import overlaps
from autosci.engine.datasets.files.kinds import TABULAR, kind_of, suffix_of
from autosci.engine.datasets.files.walking import File, Walk
from autosci.engine.datasets.limits import MOST_MEMORY, Unreadable
from autosci.engine.datasets.request import Request, Surveyed
from autosci.engine.datasets.tables.cleaning import can_be_cleaned, write_clean
from autosci.engine.datasets.tables.measuring import Measured, measure
from autosci.engine.datasets.tables.source import Reader, Source
from autosci.engine.datasets.tables.staging import stage
from autosci.engine.errors import UsageError
from autosci.engine.text import counted, one_line, size, storable

Tell = Callable[[str, float, float, str | None], None]
"""The step, the share of the work at its start and at its end, and the file that it is about."""

_READING, _STAGING = 0.9, 0.7
_MOST_SKIPPED, _MOST_UNKNOWN, _LONGEST_README = 100, 60, 6000
_FILE_OVERHEAD = 200_000


def walk_of(request: Request) -> Walk:
    walk = Walk(frozenset(request.withheld), request.most_files)
    for name, place in request.places.items():
        walk.add(Path(place), name)
    return walk


@contextmanager
def as_unreadable() -> Iterator[None]:
    """Whatever a library raises for a bad file."""
    try:
        yield
    except (MemoryError, duckdb.OutOfMemoryException):
        raise Unreadable(f"it needs more memory than a report may take ({MOST_MEMORY >> 30} GB at most)") from None
    except OSError as error:
        raise Unreadable(one_line(error.strerror or str(error), 200).lower()) from None
    except (duckdb.Error, zipfile.BadZipFile, zlib.error, ValueError, TypeError, LookupError, RuntimeError) as error:
        raise Unreadable(f"it is damaged, or not what its name says: {one_line(str(error), 200)}") from None


class Survey:
    def __init__(self, reader: Reader, request: Request, walk: Walk, tell: Tell = lambda *_: None) -> None:
        self._reader, self._request, self._walk, self._tell = reader, request, walk, tell
        self._tables: list[Measured] = []
        self._skipped, self._others, self._unknown = list(walk.skipped), Counter[str](), dict[str, str]()

    def run(self) -> Surveyed:
        files, database = self._walk.files, self._reader.database
        self._read_all()
        self._tables.sort(key=lambda one: one.table.path)
        self._tell("checking labels, splits and links", _READING, _READING, None)
        self._choose_targets()
        warnings, index = list[str](), FileIndex(files)
        checks: list[tuple[str, Iterable[Finding | Link]]] = []
        for one in self._tables:
            name = one.table.name
            checks += [(f"the label of {name}", check_label(database, one)), (name, check(database, one))]
            checks += [(f"the files that {name} names", file_links(database, one, index))] * (len(files) > 1)
        checks += [("the splits", overlaps(database, self._tables)), ("the keys", key_links(database, self._tables))]
        found: list[Finding | Link] = []
        for subject, results in checks:
            try:
                found.extend(results)
            except (duckdb.OutOfMemoryException, MemoryError):
                warnings.append(f"The check of {subject} needed too much memory, and was not finished.")
        if len(self._skipped) > _MOST_SKIPPED:
            warnings.append(
                f"{counted(len(self._skipped), 'file')} were skipped. The first {_MOST_SKIPPED} are listed."
            )
        report = DataReport(
            files=len(files),
            size=sum(file.size for file in files),
            tables=[measured.table for measured in self._tables],
            findings=in_order([one for one in found if isinstance(one, Finding)]),
            links=[one for one in found if isinstance(one, Link)],
            other_files=dict(self._others.most_common(30)),
            skipped=[Skipped(path=storable(name), reason=storable(why)) for name, why in self._skipped[:_MOST_SKIPPED]],
            cleaned=list(self._clean(warnings)),
            warnings=warnings,
        )
        return Surveyed(report=report, unknown=self._unknown, notes=readme_of(files))

    def _read_all(self) -> None:
        request, images, candidates = self._request, [], []
        for file in self._walk.files:
            kind = kind_of(file.name)
            if kind == "image":
                images.append(file)
            elif kind in (*TABULAR, "unknown", "pickle") or len(self._walk.files) == 1:
                candidates.append(file)
            else:
                self._count(file)
        # Of thousands of small files, the uppermost say the most.
        candidates.sort(key=lambda file: (file.name.count("/"), kind_of(file.name) in ("unknown", "text")))
        total = sum(file.size + _FILE_OVERHEAD for file in candidates) + sum(file.size for file in images) + 1
        done, left_out, misses = 0.0, 0, Counter[str]()
        for file in candidates:
            start, done = done, done + _READING * (file.size + _FILE_OVERHEAD) / total
            suffix = suffix_of(file.name)
            if misses[suffix] >= _MOST_UNKNOWN:
                self._count(file)
            elif len(self._tables) >= request.most_tables:
                left_out += 1
            elif not self._read(file, start, done):
                misses[suffix] += 1
                self._count(file)
                if kind_of(file.name) in ("unknown", "text") and file.size and storable(file.place) == file.place:
                    self._unknown[storable(file.name)] = file.place
        if left_out:
            self._skipped.insert(0, (counted(left_out, "more file"), f"a report holds {request.most_tables} tables"))
        if images:
            self._read_images(images, done)

    def _count(self, file: File) -> None:
        self._others[storable(suffix_of(file.name)) or "(no suffix)"] += 1

    def _read(self, file: File, start: float, end: float) -> bool:
        """False if it holds no table and nothing is wrong with it."""
        request, name, before = self._request, storable(file.name), len(self._tables)
        middle = start + _STAGING * (end - start)
        self._tell(f"reading {name}", start, middle, name)
        try:
            if name in request.refused:
                raise Unreadable(request.refused[name])
            if request.largest_file and file.size > request.largest_file:
                raise Unreadable(f"it has over {size(request.largest_file)}")
            with as_unreadable():
                for source in self._sources(file, name):
                    staged = stage(self._reader, source)
                    self._tell(f"measuring {name}", middle, middle, name)
                    self._tables.append(measure(self._reader.database, staged, file.name, request.show_rows))
                    if len(self._tables) >= request.most_tables:
                        break
        except Unreadable as error:
            self._skipped.append((file.name, str(error)))
            return True
        return len(self._tables) > before

    def _sources(self, file: File, name: str) -> Iterable[Source]:
        if not (converted := self._request.converted.get(name)):
            return formats.sources(self._reader, file.path, file.name)
        note = "It was read by code that a model wrote, which the report keeps under `readers`."
        found = formats.sources(
            replace(self._reader, hints=self._reader.hints.but(encoding=None)), Path(converted), "rows.jsonl"
        )
        return (replace(source, format="custom", notes=[note]) for source in found)

    def _read_images(self, images: list[File], done: float) -> None:
        from autosci.engine.datasets.formats.images import image_sets, read_images

        each = (_READING - done) / len(images)
        for folder, members in list(image_sets(images).items())[: self._request.most_tables]:
            name = members[0][0].name if len(self._walk.files) == 1 else folder
            if reason := self._request.refused.get(storable(name)):
                self._skipped.append((name, reason))
                continue

            def tell(share: float, name: str = storable(name), start: float = done, count: int = len(members)) -> None:
                reached = start + each * count * share
                self._tell(f"reading the images in {name}", reached, reached, name)

            staged = stage(self._reader, read_images(members, tell))
            self._tables.append(measure(self._reader.database, staged, name, self._request.show_rows))
            done += each * len(members)

    def _choose_targets(self) -> None:
        named = self._request.hints.target
        for measured in self._tables:
            if found := target_of(measured, self._tables, named):
                name, why = found
                note = [f"{name} is taken for the label, because {why}. --target names another."] * bool(why)
                measured.table = measured.table.but(target=name, reading=[*measured.table.reading, *note])
        if named and self._tables and not any(measured.table.target for measured in self._tables):
            names = ", ".join(column.name for column in self._tables[0].table.columns[:20])
            raise UsageError(f'--target: no table has a column "{named}". {self._tables[0].table.name} has {names}.')

    def _clean(self, warnings: list[str]) -> Iterator[str]:
        for measured in self._tables if self._request.clean else []:
            name = measured.table.name
            if not can_be_cleaned(measured):
                warnings.append(f"{name} has no cleaned copy: its arrays or nested values would not survive as CSV.")
                continue
            self._tell(f"writing a cleaned copy of {name}", _READING, 1.0, None)
            folder = Path(self._request.clean or "")
            try:
                yield storable(str(write_clean(self._reader.database, measured, folder, self._request.drop_duplicates)))
            except OSError as error:
                raise UsageError(f"--clean: cannot write into {folder}: {error.strerror}.") from None


def readme_of(files: Iterable[File]) -> str:
    texts = []
    for file in files:
        is_notes = file.name.lower().startswith(("readme", "description", "data_description"))
        if is_notes and "/" not in file.name and suffix_of(file.name) in ("", ".md", ".txt", ".rst"):
            try:
                with file.path.open(encoding="utf-8", errors="replace") as text:
                    texts.append(text.read(_LONGEST_README))
            except OSError:
                continue
    return "\n\n".join(texts)[:_LONGEST_README]
