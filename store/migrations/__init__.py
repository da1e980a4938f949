"""Brings a database to the current schema. Migration N is the file `NNN_*.sql`; a released one never changes.

Not Alembic: these are plain SQL files, and it would bring SQLAlchemy into the engine.
"""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import duckdb

from autosci.store.errors import StoreError

_COPY = "import os, shutil, sys; os.fsync(os.open(shutil.copy(*sys.argv[1:]), os.O_RDWR))"


def bundled_migrations() -> list[str]:
    scripts = sorted((entry for entry in files(__name__).iterdir() if entry.name.endswith(".sql")), key=str)
    return [script.read_text(encoding="utf-8") for script in scripts]


def schema_version(connection: duckdb.DuckDBPyConnection) -> int:
    tables = {name for (name,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()}
    if not tables:
        return 0
    if "schema_version" not in tables:
        raise StoreError("it is a DuckDB file, but not one of ours")
    return int(connection.execute("SELECT coalesce(max(version), 0) FROM schema_version").fetchall()[0][0])


def migrate(connection: duckdb.DuckDBPyConnection, path: Path, migrations: Sequence[str]) -> None:
    """Applies the missing migrations, each all or nothing, after making a backup beside `path`."""
    version = schema_version(connection)
    if version > len(migrations):
        raise StoreError(
            f"a newer autosci-tui wrote it (format {version}; this one reads up to {len(migrations)}). "
            "Upgrade autosci-tui"
        )
    backup = path.with_name(f"{path.name}.format-{version}.backup")
    if 0 < version < len(migrations):
        connection.execute("CHECKPOINT")
        _copy(path, backup)
    for number, script in enumerate(migrations[version:], start=version + 1):
        connection.begin()
        try:
            connection.execute("CREATE TABLE IF NOT EXISTS schema_version (version INTEGER NOT NULL)")
            connection.execute(script)
            connection.execute("INSERT INTO schema_version VALUES (?)", [number])
        except duckdb.Error as error:
            connection.rollback()
            earlier = f"it is now at format {number - 1}, with its earlier state in {backup.name}; "
            moved_on = 0 < version < number - 1
            raise StoreError(
                f"{earlier if moved_on else ''}the migration to format {number} failed: {error}"
            ) from error
        connection.commit()
        # An ALTER that is left in the write-ahead log can make the file unopenable.
        connection.execute("CHECKPOINT")


def _copy(database: Path, backup: Path) -> None:
    """In another process: closing the file in this one would drop DuckDB's lock on it."""
    copying = subprocess.run([sys.executable, "-I", "-c", _COPY, database, backup], capture_output=True, text=True)
    if copying.returncode:
        with suppress(OSError):
            backup.unlink()  # half of one would take up room, and pass for a backup
        problem = copying.stderr.strip().rpartition("\n")[2]
        raise StoreError(f"it needs a migration, and the backup {backup} could not be made: {problem}")
