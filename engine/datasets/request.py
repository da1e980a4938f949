"""What the child process is asked to do, and what it says on the way."""

from pydantic import Field

from autosci.engine.api.commands.datasets import DataReport, Hints
from autosci.engine.datasets.limits import MOST_FILES, MOST_TABLES
from autosci.store.records import Record


class Request(Record):
    places: dict[str, str]
    """Files and folders, by the name that the report gives each. One folder may have the empty name."""
    hints: Hints = Field(default_factory=Hints)
    show_rows: bool = False
    clean: str | None = None
    drop_duplicates: bool = False
    withheld: list[str] = []
    """Real paths that are neither read nor named."""
    converted: dict[str, str] = {}
    """By a file's name: the JSON Lines that a model's reader made of it."""
    refused: dict[str, str] = {}
    """By a file's name: why it is not to be opened."""
    most_files: int = MOST_FILES
    most_tables: int = MOST_TABLES
    largest_file: int | None = None
    cache: str | None = None
    """A folder of reports, each named by the request and the sizes and times of its files."""
    is_background: bool = False


class Surveyed(Record):
    report: DataReport
    unknown: dict[str, str] = {}
    """Where each file of an unknown format lies, by its name."""
    notes: str = ""
    """The start of the folder's README."""


class News(Record):
    step: str = ""
    done: float = 0.0
    file: str | None = None
    """The one that is being read, and so to blame if the process dies."""
    error: str | None = None
    result: Surveyed | None = None
