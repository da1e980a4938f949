"""Which function answers each command on studies."""

from collections.abc import Awaitable, Callable
from typing import Any

from autosci.engine.api.commands import Command, research
from autosci.engine.service.engine import Engine
from autosci.engine.service.research import reading, receiving, starting, steering
from autosci.store.records import Record

RESEARCH_HANDLERS: dict[type[Command[Any]], Callable[[Engine, Any], Awaitable[Record]]] = {
    research.StartStudy: starting.start_study,
    research.StartProgramme: starting.start_programme,
    research.ListStudies: reading.list_studies,
    research.FindStudy: reading.find_study,
    research.ShowStudy: reading.show_study,
    research.ShowStudyCalls: reading.show_calls,
    research.ShowProgramme: reading.show_programme,
    research.PauseStudy: steering.pause,
    research.ResumeStudy: steering.resume,
    research.StopStudy: steering.stop,
    research.RestartStudy: steering.restart,
    research.AnswerGate: steering.answer,
    research.NoteStudy: steering.note,
    research.ReviewStudy: receiving.receive_reviews,
    research.DeleteStudy: steering.delete,
}
