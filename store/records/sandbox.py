"""The table `[sandbox]`."""

from typing import Annotated, Literal

from pydantic import Field

from autosci.store.records.units import Section, Size, Texts


class Sandbox(Section):
    mechanism: Literal["auto", "bubblewrap", "landlock", "none"] = "auto"
    network: bool = False
    overlay: bool = True
    read: Texts = []
    hide: Texts = []
    write: Texts = []
    memory: Size | None = None
    disk: Size | None = None
    log: Size | None = None
    processes: Annotated[int, Field(ge=4)] | None = None
