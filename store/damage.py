"""Damage that DuckDB would pass over, and then make final by writing to the file."""

import re
from pathlib import Path

import duckdb

from autosci.store.errors import StoreError

_FILE_HEADERS = 3 * 4096
# The write-ahead log is a header, and then frames: 8 bytes of length, 8 of checksum, and the content.
_LOG_BEGINNING = bytes.fromhex("6400626500")
_KNOWN_LOG = _LOG_BEGINNING + b"\x02"
_LONGEST_LOG_HEADER = 64
_FRAME_HEADER = 16
_LONGEST_FRAME = 1 << 36
_END_OF_COMMIT = bytes.fromhex("0500000000000000 e7fe7d722fed3d5e 640064ffff")
_LAST_BLOCK = """
    SELECT max(greatest(block_id, list_max(additional_block_ids))) FROM pragma_storage_info(?) WHERE persistent
"""


def log_of(database: Path) -> Path:
    return database.with_name(f"{database.name}.wal")


def check_files(database: Path) -> None:
    """Before DuckDB sees them. It would delete a log with no database, and drop all that follows a bad frame."""
    log = log_of(database)
    content = log.read_bytes() if log.exists() else b""
    if not database.exists():
        if database.is_symlink():
            raise StoreError("it is a link to a file that is missing. Mount that disk, or remove the link.")
        if content:
            raise StoreError(f"it is missing, but {log.name} is there. Put it back, or move {log.name} away too.")
    elif database.stat().st_size == 0:
        raise StoreError(f"it is empty. {_way_out(database)}")
    elif not _is_sound(content):
        raise StoreError(_damaged_log(database))


def check_length(connection: duckdb.DuckDBPyConnection, database: Path) -> None:
    """DuckDB misses the end of a file only once a query needs it."""
    [(block_size, blocks)] = connection.execute(
        "SELECT block_size, total_blocks FROM pragma_database_size()"
    ).fetchall()
    present = (database.stat().st_size - _FILE_HEADERS) // block_size
    if present < blocks:  # which is in order if the rest were free
        for (table,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall():
            [(last,)] = connection.execute(_LAST_BLOCK, [table]).fetchall()
            if last is not None and last >= present:
                raise StoreError(f"its end is cut off. {_way_out(database)}")


def explained(error: Exception, database: Path) -> str:
    text = str(error).partition("\n")[0].rstrip(".")
    if isinstance(error, StoreError | OSError):
        return str(error)
    if "replaying WAL" in text:
        return _damaged_log(database)
    if re.search("Permission denied|Read-only file system|set lock|newer version|version number", text):
        return f"{text}."
    return f"{text}. {_way_out(database)}"


def _way_out(database: Path) -> str:
    return f"Put back a copy of it. To begin with an empty store instead, move {database.name}* to another folder."


def _damaged_log(database: Path) -> str:
    name = log_of(database).name
    return f"{name}, which holds its latest changes, is damaged. To go on without them, move {name} to another folder."


def _is_sound(log: bytes) -> bool:
    """A last commit that was cut off is sound: nobody was told of it."""
    if not log.startswith(_LOG_BEGINNING):
        return _LOG_BEGINNING.startswith(log) or not log.strip(b"\0")
    if not log.startswith(_KNOWN_LOG):
        return True
    last_commit = log.rfind(_END_OF_COMMIT)
    starts = [end.end() + 2 for end in re.finditer(b"(?=\xff\xff)", log[:_LONGEST_LOG_HEADER])]
    return any(_frames_reach(log, start, last_commit) for start in starts) if starts else last_commit < 0


def _frames_reach(log: bytes, position: int, last_commit: int) -> bool:
    is_reached = last_commit < 0
    while position + _FRAME_HEADER <= len(log):
        is_reached |= position == last_commit
        length = int.from_bytes(log[position : position + 8], "little")
        if length > _LONGEST_FRAME:
            return False
        position += _FRAME_HEADER + length
    return is_reached
