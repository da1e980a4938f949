"""The commands on studies and programmes."""

from typing import Any

from autosci.engine.api.asking import Asking
from autosci.engine.api.commands import Command, WithEnvironment
from autosci.store.records import Budget, Deliverable, Programme, Record, Stage, Study, StudyCall


class StudyReport(Study):
    contents: list[Deliverable]
    """Its deliverables, oldest first."""
    budget: Budget
    """Its own, or its share of its programme's."""
    folder: str


class ProgrammeReport(Programme):
    studies: list[Study]
    shares: dict[str, Budget]


class StudyList(Record):
    studies: list[Study]
    programmes: list[Programme]


class StudyCalls(Record):
    calls: list[StudyCall]


class _Starting(Record):
    asking: Asking
    name: str | None = None
    last: Stage | None = None
    out: str | None = None


class _OnStudy(Record):
    study: str


class _GoingOn(_OnStudy, WithEnvironment):
    settings: dict[str, Any] = {}
    last: Stage | None = None


class StartStudy(Command[StudyReport], _Starting):
    reply = StudyReport
    folder: str
    """The caller's working folder."""
    first: Stage = "literature"


class StartProgramme(Command[ProgrammeReport], _Starting):
    reply = ProgrammeReport
    file: str


class ListStudies(Command[StudyList]):
    reply = StudyList


class FindStudy(Command[Study], _OnStudy):
    reply = Study


class ShowStudy(Command[StudyReport], _OnStudy):
    reply = StudyReport


class ShowStudyCalls(Command[StudyCalls], _OnStudy):
    reply = StudyCalls


class ShowProgramme(Command[ProgrammeReport]):
    reply = ProgrammeReport
    programme: str


class PauseStudy(Command[Study], _OnStudy):
    reply = Study
    now: bool = False


class ResumeStudy(Command[Study], _GoingOn):
    reply = Study
    paused: bool = False


class RestartStudy(Command[Study], _GoingOn):
    reply = Study
    stage: Stage


class StopStudy(Command[Study], _OnStudy):
    reply = Study


class AnswerGate(Command[Study], _OnStudy):
    reply = Study
    choice: str
    reason: str = ""
    gate: str | None = None
    """The key of the one that the user saw, in case another has opened since."""


class NoteStudy(Command[Study], _OnStudy):
    reply = Study
    text: str


class ReviewStudy(Command[Study], _GoingOn):
    reply = Study
    reviews: list[tuple[str, str]]
    """The name and the text of each."""


class DeleteStudy(Command[Study], _OnStudy):
    reply = Study
