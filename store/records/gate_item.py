"""A study's gate, as the inbox lists it."""

from datetime import datetime
from typing import Literal, Self

from autosci.store.records.base import Record
from autosci.store.records.study import Study


class GateItem(Record):
    """It has the fields of an inbox item. `id` is the study's."""

    id: str
    run: None = None
    node: None = None
    kind: Literal["gate"] = "gate"
    title: str
    detail: str
    choices: list[str]
    deliverable: int | None
    due: None = None
    opened_at: datetime
    closed_at: None = None

    @classmethod
    def of(cls, study: Study) -> Self:
        assert study.gate
        return cls(id=study.id, **study.gate.model_dump(exclude={"key"}))
