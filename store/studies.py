"""Studies, their programmes, deliverables, steps and model calls."""

from collections.abc import Sequence
from uuid import uuid4

from duckdb import DuckDBPyConnection

from autosci.store import standalone
from autosci.store.database import Store
from autosci.store.records import Deliverable, Programme, Study, StudyCall, StudyStep
from autosci.store.standalone import Row

Part = Study | Programme | Deliverable | StudyStep | StudyCall


def save(store: Store, study: str, parts: Sequence[Part]) -> None:
    """All or nothing."""
    standalone.write(store, [_row(study, part) for part in parts])


def studies(store: Store) -> list[Study]:
    return standalone.read(store, "studies", Study)


def programmes(store: Store) -> list[Programme]:
    return standalone.read(store, "programmes", Programme)


def deliverables(store: Store, study: str) -> list[Deliverable]:
    return standalone.read(store, "study_deliverables", Deliverable, study)


def steps(store: Store, study: str) -> list[StudyStep]:
    return standalone.read(store, "study_steps", StudyStep, study)


def calls(store: Store, study: str) -> list[StudyCall]:
    return standalone.read(store, "study_calls", StudyCall, study)


def delete(store: Store, study: str, programme: str | None) -> None:
    """`programme` goes with it."""

    def remove(connection: DuckDBPyConnection) -> None:
        for table in ("studies", "study_deliverables", "study_steps", "study_calls"):
            connection.execute(f"DELETE FROM {table} WHERE topic = ?", [study])
        connection.execute("DELETE FROM programmes WHERE id = ?", [programme])

    store.transact(remove)


def _row(study: str, part: Part) -> Row:
    match part:
        case Study():
            return Row("studies", part.id, part, part.id)
        case Programme():
            return Row("programmes", part.id, part)
        case Deliverable():
            return Row("study_deliverables", part.id, part, study)
        case StudyStep():
            return Row("study_steps", f"{study}/{part.key}", part, study)
        case StudyCall():
            return Row("study_calls", uuid4().hex, part, study)
