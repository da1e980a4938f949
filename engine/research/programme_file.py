"""Reads the file that describes a programme."""

from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from autosci.engine.errors import UsageError
from autosci.engine.project.settings_file import overlay, read_table
from autosci.engine.text import one_line
from autosci.store.records import Section
from autosci.store.records.units import Text, Texts

MOST_STUDIES = 50
_EXPECTED = {
    "parallel": "a whole number from 1 up, without quotes",
    "priority": "a whole number from 1 to 1000, without quotes",
    "papers": 'a list of texts, like ["1710.09412"]',
    "after": 'a list of the names of studies, like ["first"]',
    "study": f"from 1 to {MOST_STUDIES} tables, each under [[study]] with double brackets",
}


class Member(Section):
    name: Text
    question: Text
    path: Text = "."
    papers: Texts = []
    data: Text | None = None
    priority: Annotated[int, Field(ge=1, le=1000)] = 1
    after: Texts = []


class ProgrammeFile(Section):
    name: Text | None = None
    parallel: Annotated[int, Field(ge=1)] | None = None
    study: Annotated[list[Member], Field(min_length=1, max_length=MOST_STUDIES)]
    settings: dict[str, Any] = {}
    """Every other key: models, `[budget]`, `[research]` and so on."""


def read_programme(file: Path) -> ProgrammeFile:
    """Its studies come in an order in which each follows those that it waits for."""
    table = read_table(file)
    if "study" not in table:
        raise UsageError(f"{file.name} has no [[study]] table. For one study, give the project's folder.")
    own = {key: table.pop(key) for key in ("name", "parallel", "study") if key in table}
    try:
        programme = ProgrammeFile.model_validate({**own, "settings": overlay({}, table)})  # `usd` joins [budget]
    except ValidationError as error:
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        where = " ".join(str(part + 1) if isinstance(part, int) else one_line(part, 60) for part in first["loc"])
        key = next(part for part in reversed(first["loc"]) if isinstance(part, str))
        unknown = f"unknown key. A study has {', '.join(Member.model_fields)}. Put settings above the first [[study]]"
        wrong = f"must be {_EXPECTED.get(key, 'a text in quotes, and not empty')}"
        problem = {"extra_forbidden": unknown, "missing": "is missing"}.get(first["type"], wrong)
        raise UsageError(f"{file.name}: {where}: {problem}.") from None
    return programme.but(study=_in_order(programme.study, file.name))


def _in_order(members: list[Member], origin: str) -> list[Member]:
    named: dict[str, Member] = {}
    for member in members:
        if named.setdefault(member.name, member) is not member:
            raise UsageError(f'{origin}: two studies are called "{member.name}".')
    for member in members:
        if unknown := next((name for name in member.after if name not in named), None):
            raise UsageError(f'{origin}: "{member.name}" comes after "{unknown}", but no study has that name.')
    try:
        return [named[name] for name in TopologicalSorter({m.name: m.after for m in members}).static_order()]
    except CycleError as error:
        raise UsageError(f"{origin}: these studies wait for each other: {' -> '.join(error.args[1])}.") from None
