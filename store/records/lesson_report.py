"""A lesson with all that is known about it."""

from datetime import datetime

from autosci.store.records.base import Record
from autosci.store.records.knob import KnobValue
from autosci.store.records.lesson import Lesson
from autosci.store.records.node import Node


class LessonVersion(Record):
    event: int
    at: datetime
    lesson: Lesson


class Citation(Record):
    run: str
    node: Node
    supports: bool
    value: KnobValue | None = None
    """Of the knob that the lesson is about."""


class LessonReport(Lesson):
    citations: list[Citation]
    versions: list[LessonVersion]
    """Oldest first."""
