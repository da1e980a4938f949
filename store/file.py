"""The DuckDB file: opening it, writing to it on a disk that may be full, and keeping DuckDB's memory small.

DuckDB never checkpoints by itself here. A checkpoint that runs out of room shuts the database down, so one is made
only where there is room for it, and the file is opened again if it fails all the same. Groups of rows are never
merged, so a checkpoint writes only what is new, and a read of one row unpacks at most one checkpoint's worth.
"""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import duckdb
from duckdb import DuckDBPyConnection

from autosci.store import damage
from autosci.store.errors import DiskFull, StoreError
from autosci.store.migrations import bundled_migrations, migrate
from autosci.store.room import PIECE, RESERVE, Reserve, is_lack_of_room

T = TypeVar("T")

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "threads": 1,
    "async_threads": 0,
    "checkpoint_threshold": "1TB",
    "max_vacuum_tasks": 0,
    # A checkpoint begins a new block for each table. A file keeps the size that it was made with.
    "default_block_size": 16384,
    # Across rows, so the settings in each event and the common part of the prompts take next to no room.
    "force_compression": "zstd",
    "allocator_flush_threshold": "4MB",
    "allocator_bulk_deallocation_flush_threshold": "4MB",
}
_CHECKPOINT_OVERHEAD = 4 << 20
_CACHE = "4MB"
_WORKING_MEMORY = "1GB"


class DatabaseFile:
    def __init__(self, path: Path, on_open: Callable[[DuckDBPyConnection], None]) -> None:
        """`on_open` is called each time, since a write that failed may prove to be in the file after all."""
        self.path, self.reserve = path, Reserve(path)
        self._log, self._on_open = damage.log_of(path), on_open
        self._connection: DuckDBPyConnection | None = None
        self._is_closed = False

    @property
    def connection(self) -> DuckDBPyConnection:
        if self._is_closed:
            raise StoreError("The store is closed.")
        if self._connection is None:
            self._connection = self._drawing_on_reserve(self._open)
        return self._connection

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    @property
    def log_size(self) -> int:
        """Of what was written since the last checkpoint."""
        try:
            return self._log.stat().st_size
        except OSError:
            return 0

    def close(self) -> None:
        self._is_closed = True
        self._disconnect()

    def write(self, work: Callable[[DuckDBPyConnection], T], *, use_reserve: bool = False) -> T:
        """With `use_reserve`, `work` may be done more than once."""
        return self._drawing_on_reserve(lambda: self._write(work)) if use_reserve else self._write(work)

    def transact(self, work: Callable[[DuckDBPyConnection], T], *, use_reserve: bool = False) -> T:
        """Like `write`, for more than one statement."""

        def all_or_nothing(connection: DuckDBPyConnection) -> T:
            connection.begin()
            result = work(connection)
            connection.commit()
            return result

        return self.write(all_or_nothing, use_reserve=use_reserve)

    def has_room_for_checkpoint(self) -> bool:
        """And for the tables to catch up before it."""
        return not self.reserve.is_short and self.reserve.has_room_beside(2 * self.log_size + _CHECKPOINT_OVERHEAD)

    def checkpoint(self) -> None:
        self.write(lambda connection: connection.execute("CHECKPOINT"))

    def trim_memory(self) -> None:
        """Drops cached blocks. A limit that stayed this low would fail large commits and reports."""
        if self._connection:
            for limit in (_CACHE, _WORKING_MEMORY):
                with suppress(duckdb.Error):
                    self._connection.execute(f"SET memory_limit = '{limit}'")

    def unreadable(self, error: Exception) -> StoreError:
        problem = damage.explained(error, self.path)
        return StoreError(f"Cannot open the store {self.path}, and it was left as it is: {problem}")

    def _write(self, work: Callable[[DuckDBPyConnection], T]) -> T:
        connection = self.connection
        try:
            return work(connection)
        except BaseException as error:
            with suppress(duckdb.Error):  # a failed commit has rolled back already
                connection.rollback()
            try:
                connection.execute("FROM counters").fetchall()
            except duckdb.Error:
                self._disconnect()
            if not isinstance(error, duckdb.Error):
                raise
            if is_lack_of_room(error):
                raise self._disk_full() from error
            raise StoreError(f"Cannot write to the store: {error}") from error

    def _drawing_on_reserve(self, attempt: Callable[[], T]) -> T:
        piece = PIECE
        while True:
            try:
                return attempt()
            except DiskFull:
                if not self.reserve.release(piece):
                    raise
            piece = min(2 * piece, RESERVE)

    def _open(self) -> DuckDBPyConnection:
        try:
            damage.check_files(self.path)
            if not self.path.exists():
                _create(self.path)
            connection = _connect(self.path)
            try:
                damage.check_length(connection, self.path)
                migrate(connection, self.path, bundled_migrations())
                self._on_open(connection)
            except BaseException:
                connection.close()
                raise
        except (duckdb.Error, StoreError, OSError, ValueError) as error:
            # Not for a migration, which says what it needs the room for.
            if is_lack_of_room(error) and not isinstance(error, StoreError):
                raise self._disk_full() from error
            raise self.unreadable(error) from error
        return connection

    def _disconnect(self) -> None:
        if self._connection:
            with suppress(duckdb.Error):
                self._connection.close()
        self._connection = None

    def _disk_full(self) -> DiskFull:
        return DiskFull(
            f"There is no room for the store {self.path}: its disk is full, or your quota is used up. "
            "Free some space, and try again."
        )


def _connect(path: Path) -> DuckDBPyConnection:
    connection = duckdb.connect(str(path), config=_CONFIG)
    connection.execute("PRAGMA disable_checkpoint_on_shutdown")
    return connection


def _create(path: Path) -> None:
    """Under another name, so that a start that is cut off leaves nothing that looks like a damaged store."""
    draft = path.with_name(f"{path.name}.new")
    for leftover in (draft, damage.log_of(draft)):
        leftover.unlink(missing_ok=True)
    with closing(_connect(draft)) as connection:
        draft.chmod(0o600)
        migrate(connection, draft, bundled_migrations())
    draft.rename(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        with suppress(OSError):  # not every file system can
            os.fsync(folder)
    finally:
        os.close(folder)
