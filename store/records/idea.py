"""An idea of a study, and what became of it."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from autosci.store.records.base import Record
from autosci.store.records.publication import Publication
from autosci.store.records.study_deliverable import Body

IdeaRoute = Literal["fix_limitation", "combine", "break_assumption", "transfer"]
IdeaStatus = Literal["proposed", "selected", "deferred", "eliminated", "validated", "failed"]


class Novelty(Record):
    uniqueness: Annotated[int, Field(ge=0, le=3)]
    innovation: Annotated[int, Field(ge=0, le=3)]
    gap: Annotated[int, Field(ge=0, le=2)]
    impact: Annotated[int, Field(ge=0, le=2)]
    review: str = ""

    @property
    def total(self) -> int:
        return self.uniqueness + self.innovation + self.gap + self.impact

    def __str__(self) -> str:
        parts = (
            f"uniqueness {self.uniqueness}/3, innovation {self.innovation}/3, gap {self.gap}/2, impact {self.impact}/2"
        )
        return f"{self.total}/10 ({parts})"


class Pilot(Record):
    """A short real run of an idea, which shows whether it can be tested here and within the budget."""

    feasible: bool
    reason: str
    run: str | None = None
    node: int | None = None
    """The one that built the idea."""
    seconds: float | None = None
    """Of one execution."""
    gain: float | None = None
    """Over the baseline: a hint, and no result."""
    seeds: int = 1
    """More than one where the judge had a surprising result repeated."""

    @property
    def on_seeds(self) -> str:
        return "on one seed" if self.seeds == 1 else f"on {self.seeds} seeds"

    def __str__(self) -> str:
        facts = [
            "feasible" if self.feasible else "not feasible",
            ""
            if self.gain is None
            else f"{abs(self.gain):.3g} {'worse' if self.gain < 0 else 'better'} {self.on_seeds}",
            "" if self.seconds is None else f"{self.seconds:.3g} s for one execution",
        ]
        return ", ".join(filter(None, facts))


class Idea(Body):
    """Published under its `id`. A later stage publishes it again with its new status."""

    kind: ClassVar[str] = "idea"

    id: str
    """Like `i3`, and unique within the study."""
    title: str
    route: IdeaRoute
    hypothesis: str
    outline: str
    prior_work: str
    search: str = ""
    """Keywords that would find a paper which has done it."""
    nearby: list[Publication] = []
    """What they found, beyond the survey."""
    answers: dict[str, str] = {}
    """How it answers each concern of a review, by the concern's id."""
    novelty: Novelty | None = None
    revised: bool = False
    pilot: Pilot | None = None
    status: IdeaStatus = "proposed"
    reason: str = ""
    """For its status."""
    warnings: list[str] = []
    entity: str | None = None
    """Its page in memory."""

    def heading(self) -> str:
        return f"{self.id} {self.title} ({self.status})"

    @property
    def description(self) -> str:
        """The idea itself, without what was said of it."""
        return _sections(self._own_parts())

    @property
    def standing(self) -> str:
        novelty = f"a novelty of {self.novelty.total}/10" if self.novelty else "no score"
        return f"{novelty}, and {f'a pilot ({self.pilot})' if self.pilot else 'no pilot yet'}"

    def parts(self) -> dict[str, str]:
        parts = self._own_parts() | {
            "Novelty": f"{self.novelty}{', after a revision' * self.revised}. {self.novelty.review}"
            if self.novelty
            else "",
            "Papers found for it": "\n".join(f"- {paper.title} {next(iter(paper.ids), '')}" for paper in self.nearby),
            "Pilot": f"{str(self.pilot).capitalize()}. {self.pilot.reason}" if self.pilot else "",
            "Status": "\n".join([f"{self.status.capitalize()}. {self.reason}", *self.warnings]) if self.reason else "",
        }
        return {title: text for title, text in parts.items() if text}

    def as_text(self) -> str:
        return _sections(self.parts())

    def _own_parts(self) -> dict[str, str]:
        return {"Hypothesis": self.hypothesis, "Outline": self.outline, "Prior work": self.prior_work}


def _sections(parts: dict[str, str]) -> str:
    return "\n\n".join(f"## {title}\n{text}" for title, text in parts.items())


class Selection(Body):
    """The end of a visit to Ideation. `work.every(Idea)` has the ideas themselves, one of them "selected"."""

    kind: ClassVar[str] = "selection"

    idea: str | None
    """Its id. None where nothing survived."""
    reason: str
    by_human: bool = False
    considered: int
    """The ideas of the study so far."""
    funnel: list[str] = []
    """A line for each idea of this visit."""
    answers: dict[str, str] = {}
    """What was done about each concern of a review, by the concern's id."""

    def heading(self) -> str:
        return f"Selected {self.idea}" if self.idea else "No idea survived"

    def as_text(self) -> str:
        concerns = [f"{id}: {answer}" for id, answer in self.answers.items()]
        listed = ("\n".join(f"- {line}" for line in lines) for lines in (self.funnel, concerns))
        return "\n\n".join(filter(None, [self.reason, *listed]))
