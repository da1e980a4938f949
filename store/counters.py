"""The table `counters`: the numbers that ids are made of, and marks of how far some upkeep has come."""

from duckdb import DuckDBPyConnection

MARKS = "SELECT substr(name, length($1) + 1), value FROM counters WHERE starts_with(name, $1)"
"""Those whose name has a prefix, by the rest of the name."""
SET_MARK = "INSERT OR REPLACE INTO counters VALUES (?, ?)"


def count(connection: DuckDBPyConnection, counter: str) -> int:
    """A number that has not been given before. Within a transaction of the caller's."""
    connection.execute("UPDATE counters SET value = value + 1 WHERE name = ?", [counter])
    return int(connection.execute("SELECT value FROM counters WHERE name = ?", [counter]).fetchall()[0][0])
