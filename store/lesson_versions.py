"""The versions of a run's lessons. Each is in the first event that carried it."""

from datetime import datetime

from autosci.store.database import Store
from autosci.store.records import Lesson
from autosci.store.records.lesson_report import LessonVersion


def versions_in(events: str) -> str:
    """A query over a table of events. The search for the text spares parsing those that changed no lesson."""
    return f"""
        SELECT run, number, "at", lesson AS record FROM (
            SELECT run, number, record ->> 'at' AS "at", unnest(record -> '$.run.lessons[*]') AS lesson
            FROM {events} WHERE number = 1 OR contains(record, '"kind":"lessons_')
        ) QUALIFY row_number() OVER (PARTITION BY run, (lesson ->> 'id'), (lesson ->> 'version') ORDER BY number) = 1
    """


def versions_of(store: Store, run: str, lesson: int) -> list[LessonVersion]:
    """Oldest first."""
    query = f"""
        SELECT number, "at", record FROM ({versions_in("(FROM events WHERE run = ?)")})
        WHERE (record ->> 'id') = ? ORDER BY number
    """
    return [
        LessonVersion(event=number, at=datetime.fromisoformat(at), lesson=Lesson.model_validate_json(record))
        for number, at, record in store.rows(query, run, str(lesson))
    ]
