"""The requests of Ideation: to write ideas, to score one, and to revise one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from autosci.engine.literature.words import stems
from autosci.engine.llm import Section
from autosci.engine.llm.models import ask_for
from autosci.engine.research.briefing import bullets, question_section, unanswered, wishes_sections
from autosci.engine.research.citations import false_citations
from autosci.engine.research.work import Work
from autosci.engine.skills import load_skill
from autosci.engine.text import counted, duration, one_line
from autosci.store.records import Publication, Record
from autosci.store.records.idea import Idea, IdeaRoute, Novelty
from autosci.store.records.survey import Survey, SurveySource

ROUTES: tuple[IdeaRoute, ...] = get_args(IdeaRoute)
_ALIKE = 0.7


class _Draft(Record):
    title: str
    hypothesis: str
    outline: str
    prior_work: str
    search: str = ""
    answers: dict[str, str] = {}


class _Numbered(_Draft):
    id: str


class _Drafts(Record):
    ideas: list[_Numbered]
    bring_back: list[str] = []


class Batch(Record):
    ideas: list[Idea]
    bring_back: list[str]
    """Deferred ideas of this study, which compete with these as equals."""


class Scored(Novelty):
    repeats: str | None = None
    """The name of a sibling study's idea."""


def routes_for(count: int, earlier: Iterable[Idea]) -> list[IdeaRoute]:
    """Each is the one that the study has taken least."""
    taken, routes = Counter(idea.route for idea in earlier), []
    for _ in range(count):
        routes.append(route := min(ROUTES, key=taken.__getitem__))
        taken[route] += 1
    return routes


def are_alike(one: Idea | _Draft, other: Idea | _Draft) -> bool:
    first, second = (set(stems(f"{each.title} {each.hypothesis}")) for each in (one, other))
    return len(first & second) > _ALIKE * len(first | second)


def history(ideas: Iterable[Idea]) -> str:
    return bullets(f"{each.id} {each.title} ({each.status}): {each.hypothesis} Why: {each.reason}" for each in ideas)


@dataclass(frozen=True)
class Drafter:
    work: Work
    survey: Survey
    project: Sequence[Section]
    """With the data, and the results so far."""

    @property
    def sources(self) -> list[Section]:
        """What an idea is made from, other than the question."""
        survey = self.survey
        return [
            *wishes_sections(self.work),
            Section("The survey", survey.as_text(), 90, fenced=True),
            Section("Abstracts of the retrieved works", _abstracts(survey.sources), 45, fenced=True),
            Section("Results of the studies that this one builds on", survey.earlier_results, 70, fenced=True),
            *self.project,
        ]

    async def write(self, earlier: Sequence[Idea], more: Sequence[Section]) -> Batch:
        last = max((int(idea.id[1:]) for idea in earlier), default=0)
        routes = routes_for(self.work.study.settings.research.ideas, earlier)
        wanted = {f"i{last + number}": route for number, route in enumerate(routes, 1)}
        phrases = load_skill("ideas").phrases
        sections = [
            question_section(self.work),
            *self.sources,
            Section("This study's earlier ideas, and what became of them", history(earlier), 92, fenced=True),
            *more,
            Section("The ideas to write", bullets(f"{id}: {phrases[route]}" for id, route in wanted.items()), 100),
        ]

        def fault(reply: _Drafts) -> str | None:
            if sorted(draft.id for draft in reply.ideas) != sorted(wanted):
                return f"it must have one idea for each of {', '.join(wanted)}, and no other"
            faults = [f"in {draft.id}, {found}" for draft in reply.ideas if (found := self._fault(draft))]
            return "; ".join(faults) or None

        reply = await ask_for(self.work, "research", "ideas", sections, _Drafts, fault)
        drafts = {draft.id: draft for draft in reply.ideas}
        ideas = [Idea(id=id, route=route, **self._content(drafts[id])) for id, route in wanted.items()]
        return Batch(ideas=ideas, bring_back=reply.bring_back)

    async def score(self, idea: Idea, compared: Sequence[Section]) -> Scored:
        """The judge sees the idea, and never what its author or an earlier score said of it."""
        sections = [
            question_section(self.work),
            Section("The survey's open gaps", bullets(self.survey.gaps), 85, fenced=True),
            Section("The retrieved works", _abstracts(self.survey.sources) or "None.", 70, fenced=True),
            _nearby(idea.nearby),
            *(part for part in self.project if part.title.startswith(("The project", "Editable file"))),
            *compared,
            Section("The idea to score", f"{idea.title}\n\n{idea.description}", 100, fenced=True),
        ]

        def fault(reply: Scored) -> str | None:
            if not reply.review.strip():
                return "it needs a review"
            return false_citations(reply.review, self.survey.sources, idea.nearby)

        return await ask_for(
            self.work, "judge" if self.work.has("judge") else "research", "novelty", sections, Scored, fault
        )

    async def revise(self, idea: Idea, feedback: Sequence[Section]) -> Idea:
        sections = [
            question_section(self.work),
            *self.sources,
            _nearby(idea.nearby),
            Section("The idea to revise", f"{idea.title}\n\n{idea.description}", 100, fenced=True),
            Section("Its route", load_skill("ideas").phrases[idea.route], 96),
            *feedback,
        ]
        draft = await ask_for(
            self.work, "research", "idea_revision", sections, _Draft, lambda draft: self._fault(draft, idea.nearby)
        )
        return idea.but(**self._content(draft))

    def _fault(self, draft: _Draft, nearby: Sequence[Publication] = ()) -> str | None:
        texts = [draft.title, draft.hypothesis, draft.outline, draft.prior_work]
        if not all(text.strip() for text in texts):
            return "the title, hypothesis, outline and prior_work must all be given"
        wrong = false_citations("\n".join([*texts, *draft.answers.values()]), self.survey.sources, nearby)
        return wrong or unanswered(self.work, draft.answers)

    def _content(self, draft: _Draft) -> dict[str, Any]:
        return {
            "title": one_line(draft.title, 160),
            "hypothesis": draft.hypothesis.strip(),
            "outline": draft.outline.strip(),
            "prior_work": draft.prior_work.strip(),
            "search": one_line(draft.search or draft.title, 200),
            "answers": {each.id: draft.answers[each.id] for each in self.work.concerns},
        }


def budget_left(work: Work) -> Section:
    left = work.left
    limits = [
        left.experiments is not None and counted(left.experiments, "version") + " of the code",
        left.gpu_hours is not None and f"{left.gpu_hours:.2g} GPU-hours",
        left.seconds is not None and duration(left.seconds),
    ]
    return Section("What is left of the budget for experiments", ", ".join(each for each in limits if each), 88)


def _abstracts(sources: Sequence[SurveySource]) -> str:
    return "\n\n".join(f"{source}\n{one_line(source.publication.abstract, 900)}".strip() for source in sources)


def _nearby(papers: Sequence[Publication]) -> Section:
    text = "\n\n".join(
        f'"{paper.title}" ({paper.year or "no year"})\n{one_line(paper.abstract, 900)}' for paper in papers
    )
    return Section("More papers, from a search for this idea. Name one by its title", text, 75, fenced=True)
