"""The ideas of a study as they stand: scored, revised, piloted and ranked. Each change is published at once."""

import asyncio
from collections.abc import Collection, Sequence
from functools import partial
from typing import Protocol

from autosci.engine.literature.merging import is_same_work
from autosci.engine.literature.pages import publication_of
from autosci.engine.llm import ReplyError, Section
from autosci.engine.research.briefing import bullets
from autosci.engine.research.ideation.drafting import Drafter, Scored, are_alike, history
from autosci.engine.research.library import Library
from autosci.engine.research.literature.gathering import search
from autosci.engine.research.work import Work
from autosci.engine.tasks import together
from autosci.engine.text import one_line
from autosci.store.records import Publication, Record
from autosci.store.records.idea import Idea, Novelty, Pilot

_MOST_NEARBY = 4
_FALLEN = ("eliminated", "failed")


class Tools(Library, Protocol):
    async def describe_project(self) -> list[Section]: ...

    async def pilot(self, idea: Idea) -> Pilot:
        """A step of its own."""


class _Compared(Record):
    """What one idea is held against, beside the survey."""

    nearby: list[Publication]
    fallen: str
    pages: list[str]


class Funnel:
    def __init__(self, work: Work, tools: Tools, drafter: Drafter) -> None:
        self._work, self._tools, self._drafter = work, tools, drafter
        self.ideas = {idea.id: idea for idea in work.every(Idea)}
        self.touched: dict[str, None] = {}
        """The ids of those that this visit has published."""
        self.drawn_on: dict[str, None] = {}
        """Pages of memory."""
        self._turn = asyncio.Lock()

    async def put(self, idea: Idea, **changes: object) -> Idea:
        self.ideas[idea.id] = idea = idea.but(**changes)
        self.touched[idea.id] = None
        async with self._turn:
            runs = [idea.pilot.run] if idea.pilot and idea.pilot.run else []
            await self._work.publish(idea, idea.id, entity=idea.entity, entities=self.drawn_on, runs=runs)
        return idea

    async def screen(self, new: Sequence[Idea], siblings: dict[str, Idea]) -> None:
        """For novelty. Those that pass are still "proposed"."""
        fallen = history(idea for idea in self.ideas.values() if idea.status in _FALLEN)
        for idea in new:
            await self.put(idea)
        compared = [await self._compared(idea) for idea in new]  # the services take one request at a time
        others = bullets(f"{name}: {idea.title}. {idea.hypothesis}" for name, idea in siblings.items())

        async def screen_one(idea: Idea, found: _Compared) -> None:
            sections = [
                Section("Our own ideas that fell", "\n".join(filter(None, [fallen, found.fallen])), 80, fenced=True),
                Section("Ideas of sibling studies", others, 60, fenced=True),
            ]
            try:
                await self._screen(idea.but(nearby=found.nearby), sections, siblings)
            except ReplyError as error:
                await self.put(self.ideas[idea.id], status="eliminated", reason=f"It could not be assessed. {error}")

        await together([screen_one(*pair) for pair in zip(new, compared, strict=True)])

    async def _compared(self, idea: Idea) -> _Compared:
        work, tools, survey = self._work, self._tools, self._drafter.survey

        async def look() -> _Compared:
            hits = (await tools.view("novelty", f"{idea.title}. {idea.hypothesis}")).hits
            own = {each.entity for each in self.ideas.values()}
            pages = [page for hit in hits if hit.id not in own and (page := await tools.page(hit.id))]
            papers = [publication_of(page) for page in pages if page.kind == "paper"]
            if work.study.settings.research.discover:
                found = await search(work, tools, idea.search, 2 * _MOST_NEARBY)
                papers = [*(each.publication for each in found.found), *papers]
            nearby: list[Publication] = []
            for paper in (paper for paper in papers if not paper.retracted and paper not in survey.papers):
                if not any(is_same_work(paper, other) for other in (*survey.papers, *nearby)):
                    nearby.append(paper)
            fallen = bullets(
                f"{page.title} ({page.state}): {one_line(page.summary, 500)} Why: {page.fields.get('reason', '')}"
                for page in pages
                if page.kind == "idea" and page.state in _FALLEN
            )
            return _Compared(nearby=nearby[:_MOST_NEARBY], fallen=fallen, pages=[page.id for page in pages])

        found: _Compared = await work.step(f"prior work of {idea.id}", _Compared, look)
        self.drawn_on |= dict.fromkeys(found.pages)
        return found

    async def _screen(self, idea: Idea, compared: Sequence[Section], siblings: dict[str, Idea]) -> None:
        idea, repeats = await self._score(idea, compared)
        if idea.novelty and (weakness := self._weakness(idea.novelty)):
            await self.put(idea, reason=f"{weakness} It is being revised.")
            review = [Section("The review of its novelty", f"{idea.novelty}. {idea.novelty.review}", 99, fenced=True)]
            revise = partial(self._drafter.revise, idea, review)
            idea = await self._work.step(f"{idea.id} revised", Idea, revise, f"revising {idea.id}")
            idea, repeats = await self._score(idea.but(revised=True), compared)
        if idea.novelty and (weakness := self._weakness(idea.novelty)):
            reason = f"{weakness} A revision did not mend that. {one_line(idea.novelty.review, 500)}"
            await self.put(idea, status="eliminated", reason=reason)
        elif repeats in siblings:
            await self._warn_of_repeat(idea, repeats, siblings[repeats])

    async def _score(self, idea: Idea, compared: Sequence[Section]) -> tuple[Idea, str]:
        key, score = f"novelty of {idea.id}{' revised' * idea.revised}", partial(self._drafter.score, idea, compared)
        if not self._work.has("judge"):
            await self._work.warn("No judge is set, so the model that wrote the ideas also scored their novelty.")
        scored: Scored = await self._work.step(key, Scored, score, "scoring the ideas' novelty")
        return await self.put(idea, novelty=Novelty(**scored.model_dump(exclude={"repeats"}))), scored.repeats or ""

    def _weakness(self, novelty: Novelty) -> str | None:
        if novelty.total < (least := self._work.study.settings.research.novelty):
            return f"Its novelty is {novelty.total} of 10, and {least} is needed."
        return "It repeats known work." if least and not novelty.uniqueness else None

    async def check_against(self, siblings: dict[str, Idea], ids: Collection[str]) -> None:
        for id in ids:
            for name, other in siblings.items():
                if are_alike(self.ideas[id], other):
                    await self._warn_of_repeat(self.ideas[id], name, other)

    async def _warn_of_repeat(self, idea: Idea, name: str, other: Idea) -> None:
        if (warning := f'It repeats {name}, "{other.title}", of a sibling study.') not in idea.warnings:
            await self.put(idea, warnings=[*idea.warnings, warning])
            async with self._turn:
                await self._work.warn(f"The idea {idea.id} {warning.removeprefix('It ')}")

    async def pilot(self, id: str) -> bool:
        """Whether it is feasible. One that is not is eliminated."""
        idea = self.ideas[id]
        if (pilot := idea.pilot) is None:
            await self.put(idea, reason="Its pilot is running.")
            self._work.doing(f"piloting {id}")
            pilot = await self._tools.pilot(idea)
            fate = {} if pilot.feasible else {"status": "eliminated", "reason": f"Not feasible: {pilot.reason}"}
            await self.put(idea, pilot=pilot, **fate)
        return pilot.feasible

    async def survivors(self, first: Collection[str], reserve: Collection[str]) -> list[str]:
        """Best first, after pilots for the best few. Further down, and in `reserve`, only until one is feasible."""
        most, feasible = self._work.study.settings.research.pilots, False
        for place, id in enumerate([*self._ranked(first), *self._ranked(reserve)]):
            if not feasible or (place < most and id in first):
                feasible |= await self.pilot(id)
        ranked = [id for id in (*self._ranked(first), *self._ranked(reserve)) if self.ideas[id].status != "eliminated"]
        leaders = [id for id in ranked if self.ideas[id].pilot][:1]
        return [*leaders, *(id for id in ranked if id not in leaders)]

    def _ranked(self, ids: Collection[str]) -> list[str]:
        return sorted(ids, key=lambda id: merit(self.ideas[id]), reverse=True)


def merit(idea: Idea) -> tuple[bool, int, float]:
    """A pilot's gain is of one seed or few, so it counts for only one point."""
    gain = (idea.pilot and idea.pilot.gain) or 0.0
    return not idea.warnings, (idea.novelty.total if idea.novelty else 0) + (gain > 0), gain
