"""The zip layer of an import: which members a file may have, and how large they may be."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from autosci.engine.results.archive import format
from autosci.engine.results.archive.format import Unsound
from autosci.engine.text import one_line

_MB = 1_000_000
_LARGEST_MANIFEST = 10_000
_LARGEST_FILE = 16 * _MB
_LONGEST_LINE = 128 * _MB
_MOST_MEMBERS = 1_000_000
_MOST_LINES = 5_000_000
# Our own exports stay under this ratio, and deflate's bombs reach 1,000.
_MOST_EXPANSION, _ALWAYS_ALLOWED = 300, 32 * _MB
_ENCRYPTED = 1

_REQUIRED = (format.MANIFEST, format.SETUP, format.EVENTS, format.CALLS, format.CURVES, format.CHANGES)
_NUMBERED = re.compile(rf"{format.FILES}/[0-9a-f]{{64}}|({format.LOGS}|{format.AGENT_LOGS})/(0|[1-9][0-9]{{0,9}})")
_FOLDERS = {f"{name}/" for name in (format.FILES, format.LOGS, format.AGENT_LOGS)}
_NOT_OURS = "it is not a run that `autosci-tui export` wrote"


class Members:
    """zipfile stops at the size that a member declares and checks its CRC, so the declared sizes are bounds."""

    def __init__(self, file: Path, destination: Path) -> None:
        self._archive = _opened(file)
        entries = [entry for entry in self._archive.infolist() if entry.filename not in _FOLDERS]
        self._entries = {entry.filename: entry for entry in entries}
        self._check_version()
        if len(entries) > _MOST_MEMBERS:
            raise Unsound(f"it has more than {_MOST_MEMBERS:,} members")
        if len(entries) > len(self._entries):
            raise Unsound("two of its members have one name")
        if missing := next((name for name in _REQUIRED if name not in self._entries), None):
            raise Unsound(f"it lacks {missing}")
        for entry in entries:
            _check_entry(entry)
        _check_size(sum(entry.file_size for entry in entries), file.stat().st_size, destination)

    def names_in(self, folder: str) -> list[str]:
        return [name.removeprefix(f"{folder}/") for name in self._entries if name.startswith(f"{folder}/")]

    def read(self, name: str, most: int = _LARGEST_FILE) -> bytes:
        entry = self._entries[name]
        if entry.file_size > most:
            raise Unsound(f"{name} is larger than {most:,} bytes")
        with self._archive.open(entry) as member:
            return member.read(most + 1)  # without a size, it would inflate all before it cuts

    def lines(self, name: str) -> Iterator[tuple[int, bytes]]:
        with self._archive.open(self._entries[name]) as member:
            for number, line in enumerate(iter(lambda: member.readline(_LONGEST_LINE + 1), b""), start=1):
                if len(line) > _LONGEST_LINE:
                    raise Unsound(f"line {number} is longer than {_LONGEST_LINE // _MB} MB")
                if number > _MOST_LINES:
                    raise Unsound(f"it has more than {_MOST_LINES:,} lines")
                if not line.isspace():
                    yield number, line

    def copy(self, name: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with self._archive.open(self._entries[name]) as member, target.open("xb") as file:
            shutil.copyfileobj(member, file)

    def _check_version(self) -> None:
        """Before all else, since a newer format may differ in all else."""
        if format.MANIFEST not in self._entries:
            raise Unsound(f"{_NOT_OURS}: it is a zip archive without {format.MANIFEST}")
        _check_entry(self._entries[format.MANIFEST])
        try:
            manifest = json.loads(self.read(format.MANIFEST, _LARGEST_MANIFEST))
        except (ValueError, RecursionError):
            manifest = None
        if not isinstance(manifest, dict) or manifest.get("format") != format.FORMAT:
            raise Unsound(_NOT_OURS)
        version = manifest.get("version")
        if type(version) is not int or version < 1:
            raise Unsound(f"{format.MANIFEST} gives no format version")
        if version > format.VERSION:
            raise Unsound(
                f"a newer autosci-tui wrote it (format {version}; this one reads up to {format.VERSION}). "
                "Upgrade autosci-tui"
            )


def _opened(file: Path) -> ZipFile:
    with file.open("rb") as opened:
        start = opened.read(4)
    if not start:
        raise Unsound("it is empty")
    try:
        return ZipFile(file)
    except BadZipFile:
        raise Unsound("it is cut short or damaged. Copy it again" if start == b"PK\3\4" else _NOT_OURS) from None


def _check_entry(entry: ZipInfo) -> None:
    if entry.filename not in _REQUIRED and not _NUMBERED.fullmatch(entry.filename):
        raise Unsound(f'it has a member that no export has, "{one_line(entry.filename, 80)}"')
    # zipfile cannot bound what the other methods unpack to.
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or entry.flag_bits & _ENCRYPTED:
        raise Unsound(f"{entry.filename} is encrypted, or packed by a method other than deflate")


def _check_size(unpacked: int, packed: int, destination: Path) -> None:
    if unpacked > _ALWAYS_ALLOWED + _MOST_EXPANSION * packed:
        raise Unsound(f"its {packed:,} bytes would unpack to {unpacked // _MB:,} MB, which no export does")
    # Records are on disk twice for a moment, and live runs need room too.
    if 3 * unpacked > (free := shutil.disk_usage(destination).free):
        raise Unsound(f"it needs {3 * unpacked // _MB:,} MB of free disk, and there are {free // _MB:,} MB")
