"""Copies out of the store what one query needs."""

from pathlib import Path

from autosci.store.database import Store
from autosci.store.sql.views import View, views_named_in


def file_of(view: View) -> str:
    return f"{view.table}.parquet"


def copy_tables(reader: Store, query: str, folder: Path) -> None:
    """The query's text only selects among our own tables. No part of it reaches the store."""
    for table, file in {view.table: file_of(view) for view in views_named_in(query)}.items():
        # Small groups of rows, since a group is held in memory and a record may be a whole prompt.
        options = "FORMAT parquet, ROW_GROUP_SIZE 2048, DICTIONARY_SIZE_LIMIT 0"
        list(reader.rows(f"COPY (FROM {table}) TO ? ({options})", str(folder / file)))
