import stat
import subprocess
import sys

import duckdb
import pytest

from autosci.store.errors import StoreError
from autosci.store.migrations import bundled_migrations, migrate, schema_version

FIRST = "CREATE TABLE things (name VARCHAR); INSERT INTO things VALUES ('kept')"
SECOND = "ALTER TABLE things ADD COLUMN size INTEGER DEFAULT 7"
FAILING = "DELETE FROM things; CREATE TABLE half (id INTEGER); SELECT * FROM missing"


@pytest.fixture
def path(tmp_path):
    """A database at format 1."""
    file = tmp_path / "store.duckdb"
    upgrade(file, FIRST)
    return file


def upgrade(path, *migrations):
    with duckdb.connect(str(path)) as connection:
        migrate(connection, path, migrations)


def contents(path):
    with duckdb.connect(str(path), read_only=True) as connection:
        tables = [name for (name,) in connection.execute("SHOW TABLES").fetchall()]
        return schema_version(connection), tables, connection.execute("SELECT * FROM things").fetchall()


def test_a_new_or_current_database_gets_no_backup(tmp_path):
    for _ in range(2):
        upgrade(tmp_path / "store.duckdb", *bundled_migrations())

    assert [file.name for file in tmp_path.iterdir()] == ["store.duckdb"]


def test_a_private_backup_comes_before_a_migration(path):
    path.chmod(0o600)
    before = contents(path)

    upgrade(path, FIRST, SECOND)

    backup = path.with_name("store.duckdb.format-1.backup")
    assert contents(path) == (2, ["schema_version", "things"], [("kept", 7)])
    assert (contents(backup), stat.S_IMODE(backup.stat().st_mode)) == (before, 0o600)


def test_the_database_stays_locked_against_other_processes_after_the_backup(path):
    with duckdb.connect(str(path)) as connection:
        migrate(connection, path, [FIRST, SECOND])
        opening = [sys.executable, "-c", "import duckdb, sys; duckdb.connect(sys.argv[1])", path]

        assert "lock" in subprocess.run(opening, capture_output=True, text=True).stderr


def test_without_a_backup_there_is_no_migration(path):
    path.with_name("store.duckdb.format-1.backup").symlink_to(path.parent / "missing" / "file")

    with pytest.raises(StoreError, match="could not be made"):
        upgrade(path, FIRST, SECOND)

    assert contents(path)[0] == 1


def test_a_migration_that_fails_changes_nothing(path):
    before = contents(path)

    with pytest.raises(StoreError, match="migration to format 2 failed"):
        upgrade(path, FIRST, FAILING)

    assert contents(path) == before


def test_a_failure_after_a_migration_that_worked_names_the_backup(path):
    with pytest.raises(StoreError, match=r"now at format 2.*format-1\.backup"):
        upgrade(path, FIRST, SECOND, FAILING)

    assert contents(path) == (2, ["schema_version", "things"], [("kept", 7)])


def test_a_newer_format_is_refused(path):
    upgrade(path, FIRST, SECOND)

    with pytest.raises(StoreError, match="newer autosci-tui"):
        upgrade(path, FIRST)


def test_the_database_of_another_program_is_refused(tmp_path):
    with duckdb.connect(str(tmp_path / "theirs.duckdb")) as connection:
        connection.execute(FIRST)

        with pytest.raises(StoreError, match="not one of ours"):
            migrate(connection, tmp_path / "theirs.duckdb", bundled_migrations())
