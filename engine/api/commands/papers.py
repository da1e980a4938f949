"""The command that writes a run's paper."""

from pydantic import Field

from autosci.engine.api.asking import Asking
from autosci.engine.api.commands import Command
from autosci.store.records import Record, Spend


class WrittenPaper(Record):
    step: str = ""
    """What is being done, until it is written."""
    run: str = ""
    folder: str = ""
    files: list[str] = []
    writer: str | None = None
    """The model. None for the plain report."""
    judge: str | None = None
    drafts: int = 0
    failure: str = ""
    """Why the run failed, if it did."""
    disclosures: list[str] = []
    spend: Spend = Field(default_factory=Spend)


class WritePaper(Command[WrittenPaper]):
    reply = WrittenPaper
    run: str
    folder: str
    overwrite: bool = False
    asking: Asking
    """Its project is ignored: that is the run's."""
