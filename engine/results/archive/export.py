"""Writes a run to a file. The events hold every node, execution and verdict, so those are not written twice."""

import os
import stat
import threading
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.errors import AutosciError
from autosci.engine.results.archive import format
from autosci.store import transfer
from autosci.store.database import Store
from autosci.store.records import now

_CHUNK = 1 << 20


def write_archive(store: Store, run: str, folder: RunFolder, file: BinaryIO, abandoned: threading.Event) -> None:
    # The fastest level. It also cannot pack a repetitive log so tightly that an import would take it for a bomb.
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in _members(store, run, folder):
            with archive.open(name, "w", force_zip64=True) as member:
                for chunk in chunks:
                    if abandoned.is_set():
                        raise AutosciError("The export was abandoned.")
                    member.write(chunk)


def _members(store: Store, run: str, folder: RunFolder) -> Iterator[tuple[str, Iterable[bytes]]]:
    manifest = format.Manifest(
        format=format.FORMAT,
        version=format.VERSION,
        written_by=version("autosci-tui"),
        exported_at=now(),
        events=store.last_event(run),
    )
    yield format.MANIFEST, [manifest.model_dump_json(indent=2).encode()]
    yield format.SETUP, [store.setup(run).model_dump_json().encode()]
    yield format.EVENTS, _joined(transfer.event_lines(store, run))
    yield format.CALLS, _joined(transfer.call_lines(store, run))
    yield format.CURVES, _joined(transfer.curve_lines(store, run))
    yield format.CHANGES, _joined(transfer.change_lines(store, run))
    for digest, content in transfer.blobs(store, run):
        yield f"{format.FILES}/{digest}", [content]
    nodes, executions = transfer.ids(store, run)
    for number in executions:
        yield from _log(f"{format.LOGS}/{number}", folder.log(number))
    for number in nodes:
        yield from _log(f"{format.AGENT_LOGS}/{number}", folder.agent_log(number))


def _joined(lines: Iterable[str]) -> Iterator[bytes]:
    """In large chunks, which zlib packs without holding the interpreter's lock."""
    chunk = bytearray()
    for line in lines:
        chunk += line.encode() + b"\n"
        if len(chunk) >= _CHUNK:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def _log(name: str, path: Path) -> Iterator[tuple[str, Iterable[bytes]]]:
    """An experiment can replace its log, and a link to a private file must not carry that file away."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return
    try:
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode):
            size = status.st_size  # a running experiment's log keeps growing
            yield name, (os.pread(descriptor, min(_CHUNK, size - at), at) for at in range(0, size, _CHUNK))
    finally:
        os.close(descriptor)
