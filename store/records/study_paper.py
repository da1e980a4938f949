"""What the Writing and Rebuttal stages of a study hand on."""

from typing import ClassVar, Literal

from autosci.store.records.base import Record
from autosci.store.records.manuscript import Blocker, Manuscript
from autosci.store.records.study import ReviewConcern
from autosci.store.records.study_deliverable import Body, titled_list

Decision = Literal["accepted", "sent_back", "not_accepted", "unreviewed"]
Stance = Literal["changed", "answered", "conceded"]


class StudyPaper(Body):
    """One version of the paper. One with blocks has no text and no files."""

    kind: ClassVar[str] = "manuscript"

    version: int
    idea: str
    results: str
    """A digest of those that it reports."""
    manuscript: Manuscript
    title: str = ""
    text: str = ""
    """As a reader sees it, without the appendix."""
    folder: str | None = None
    entity: str | None = None
    """Its page in memory."""

    def heading(self) -> str:
        return f"Paper, version {self.version}: {'blocked' if self.manuscript.blocks else self.title}"

    def as_text(self) -> str:
        return titled_list("Blocked by", map(str, self.manuscript.blocks)) or self.text


class ReceivedReview(Body):
    """A real review, as it was pasted in. Published under a digest of its text."""

    kind: ClassVar[str] = "received"

    key: str
    name: str
    text: str

    def heading(self) -> str:
        return f"Review received: {self.name}"

    def as_text(self) -> str:
        return self.text


class ReviewPoint(ReviewConcern):
    """With the stage `rebuttal`, it needs an answer and no work."""

    source: str = ""
    """The name of the real review that raised it. Empty for the study's own."""
    quote: str = ""
    """That review's words."""
    ruling: str = ""
    """Why a later round found it resolved, or not."""

    @property
    def stands_in_the_way(self) -> bool:
        return self.major and self.stage != "rebuttal"

    def __str__(self) -> str:
        labels = ", ".join(filter(None, ["major" if self.major else "minor", self.stage, self.source]))
        parts = {"Their words": self.quote, "Remedy": self.remedy, "Ruling": self.ruling}
        return " ".join([f"{self.id} ({labels}): {self.text}", *(f"{k}: {v}" for k, v in parts.items() if v)])


class PaperReview(Body):
    """Where the paper stands after one visit to Rebuttal. Published under its `number`."""

    kind: ClassVar[str] = "review"

    number: int
    version: int
    """Of the paper."""
    reviewer: str | None = None
    """The model, if one reviewed it in this visit."""
    received: list[str] = []
    """The keys of the real reviews that were taken up."""
    summary: str = ""
    score: int | None = None
    """From 1 to 10. It decides nothing."""
    raised: list[ReviewPoint] = []
    standing: list[ReviewPoint] = []
    """Earlier concerns that are still open."""
    resolved: list[ReviewPoint] = []
    decision: Decision = "unreviewed"
    reason: str = ""
    entity: str | None = None
    """Its page in memory."""

    @property
    def open(self) -> list[ReviewPoint]:
        return [*self.standing, *self.raised]

    def heading(self) -> str:
        return f"Review {self.number}, of version {self.version}: {self.decision.replace('_', ' ')}"

    def as_text(self) -> str:
        score = f"The model {self.reviewer} gives it {self.score} of 10." if self.score else ""
        lists = {"Concerns": self.raised, "Still open": self.standing, "Resolved": self.resolved}
        parts = [
            self.reason,
            self.summary,
            score,
            *(titled_list(title, map(str, each)) for title, each in lists.items()),
        ]
        return "\n\n".join(filter(None, parts))


class Answer(Record):
    concern: ReviewPoint
    stance: Stance
    evidence: list[str] = []
    """Each exhibit that it rests on: its id, and what it is."""
    text: str
    """With its numbers filled in."""


class Rebuttal(Body):
    """One with blocks has no answers and no file."""

    kind: ClassVar[str] = "rebuttal"

    version: int
    reviews: int
    """It answers those up to this number."""
    answers: list[Answer] = []
    references: list[str] = []
    lessons: list[str] = []
    """For the next paper."""
    blocks: list[Blocker] = []

    def heading(self) -> str:
        return f"Rebuttal for version {self.version}" + ": blocked" * bool(self.blocks)

    def as_text(self) -> str:
        parts = [titled_list("Blocked by", map(str, self.blocks))]
        for answer in self.answers:
            concern = answer.concern
            parts += [
                f"## {concern.id}, from {concern.source or 'the automated review'}: {answer.stance}",
                f"> {concern.quote or concern.text}",
                answer.text,
                "\n".join(["Evidence:", *(f"- {each}" for each in answer.evidence)]) if answer.evidence else "",
            ]
        return "\n\n".join(filter(None, [*parts, titled_list("References", self.references)]))
