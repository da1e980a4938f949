"""A private view of uv's cache in which uv can build the project's own package, as it does in each new workspace.

It must add to the archive of unpacked wheels, and it cannot install one that is a link. So the wheels that the
project may need are there as folders, with a link for each file.
"""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from autosci.engine.sandbox.confining.access import Rules
from autosci.engine.sandbox.confining.mirror import mirror
from autosci.engine.sandbox.confining.observations import entries, real

_ENTRIES = 30_000  # links cost little beside installing an environment
_LOCKS_DEPTH = 4
_ARCHIVE = "archive-v"
_ONLY_ADDED_TO = ("environments-v", "builds-v")
_REQUIRES = re.compile(r"^Requires-Dist: *([\w.-]+)(.*)", re.MULTILINE)


def mirror_uv_cache(folder: Path, view: Path, rules: Rules, needed: Sequence[tuple[str, str]]) -> None:
    """`needed` are packages with their versions, where those are known."""
    root = real(folder)
    for archive in (entry for entry in entries(root) if entry.name.startswith(_ARCHIVE)):
        (view / archive.name).mkdir(parents=True, exist_ok=True)
        for wheel in _wheels_for(needed, Path(archive)):
            with suppress(OSError):  # uv then names what it lacks
                shutil.copytree(wheel, view / archive.name / wheel.name, copy_function=os.symlink)

    def may_be_written(path: Path) -> bool:
        parts = path.parts[len(root.parts) :]
        return len(parts) <= (1 if parts[0].startswith((_ARCHIVE, *_ONLY_ADDED_TO)) else _LOCKS_DEPTH)

    mirror(folder, view, rules, _ENTRIES, may_be_written)


def _wheels_for(needed: Sequence[tuple[str, str]], archive: Path) -> Iterator[Path]:
    records: dict[str, list[Path]] = defaultdict(list)
    for record in archive.glob("*/*.dist-info"):
        records[_name(record.name.partition("-")[0])].append(record)
    waiting = list(needed)
    for place, (name, version) in enumerate(waiting):
        cached = records.pop(_name(name), [])
        for record in [record for record in cached if record.stem.endswith(f"-{version}")] or cached:
            yield record.parent
            with suppress(OSError):
                requires = _REQUIRES.findall((record / "METADATA").read_text(errors="replace"))
                waiting += [(other, "") for other, terms in requires if "extra" not in terms or place < len(needed)]


def _name(package: str) -> str:
    return re.sub(r"[-_.]+", "_", package).lower()
