"""What the stages of a study hand to each other."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import Field

from autosci.store.records.base import Record, now
from autosci.store.records.call import ModelCall
from autosci.store.records.study import Stage

B = TypeVar("B", bound="Body")


class Body(Record):
    """The typed content of a deliverable."""

    kind: ClassVar[str]

    def heading(self) -> str:
        raise NotImplementedError

    def as_text(self) -> str:
        """Markdown, for people and for the critic."""
        raise NotImplementedError


def titled_list(title: str, lines: Iterable[str]) -> str:
    """A section of Markdown, or nothing where there are no lines."""
    items = [f"- {line}" for line in lines]
    return "\n".join([f"## {title}", *items]) if items else ""


class Origins(Record):
    deliverables: list[str] = []
    """Those that the stage had read, like `s1/4`."""
    entities: list[str] = []
    """What it drew from memory."""
    runs: list[str] = []
    skills: dict[str, str] = {}
    models: list[str] = []


class Deliverable(Record):
    study: str
    number: int
    visit: int
    stage: Stage
    kind: str
    key: str = ""
    """Tells apart those of one kind. One from a later visit, with the same key, is a later version."""
    title: str
    text: str
    body: dict[str, Any]
    entity: str | None = None
    """Its page in memory."""
    provenance: Origins = Field(default_factory=Origins)
    at: datetime = Field(default_factory=now)

    @property
    def id(self) -> str:
        return f"{self.study}/{self.number}"

    def read(self, kind: type[B]) -> B:
        return kind.model_validate(self.body)


class Objection(Record):
    aspect: Literal["accuracy", "completeness", "bias", "gaps", "invention"]
    text: str
    serious: bool = False
    """The next stage would be misled."""

    def __str__(self) -> str:
        return f"{self.aspect}{' (serious)' * self.serious}: {self.text}"


class Critique(Body):
    """The critic's view of one hand-off."""

    kind: ClassVar[str] = "critique"

    subject: str
    objections: list[Objection] = []
    mended: list[Objection] = []
    """To an earlier version, which was sent back for them."""
    not_run: str | None = None
    """Why there was no check."""

    @property
    def standing(self) -> list[Objection]:
        return [objection for objection in self.objections if objection.serious]

    def heading(self) -> str:
        verdict = "not checked" if self.not_run else "objections stand" if self.standing else "passed"
        return f"Critic on {self.subject}: {verdict}"

    def as_text(self) -> str:
        lists = {"Objections": self.objections, "Sent back for": self.mended}
        parts = [self.not_run, *(titled_list(title, map(str, each)) for title, each in lists.items())]
        return "\n\n".join(filter(None, parts)) or "No objections."


class StudyStep(Record):
    """The result of a piece of work or of a request to a model, kept so that neither is done twice."""

    key: str
    value: Any
    skills: dict[str, str] = {}
    models: list[str] = []


class StudyCall(Record):
    visit: int | None
    call: ModelCall
