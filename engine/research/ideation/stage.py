"""Rounds of ideas, until one is selected or two in a row leave none."""

from collections.abc import Sequence
from functools import partial
from itertools import count

from autosci.engine.llm import Section
from autosci.engine.memory.recall.views import View
from autosci.engine.research.briefing import bullets
from autosci.engine.research.critic import handed_off
from autosci.engine.research.ideation.drafting import Batch, Drafter, budget_left
from autosci.engine.research.ideation.funnel import Funnel, Tools
from autosci.engine.research.ideation.pages import remember
from autosci.engine.research.literature.sources import with_sources
from autosci.engine.research.work import Work
from autosci.engine.text import counted, one_line
from autosci.store.records import GateAnswer, Route
from autosci.store.records.idea import Idea, Selection
from autosci.store.records.study_protocol import Results
from autosci.store.records.survey import DataProfile, Survey, SurveySource

AGAIN = "again"
_BARREN_ROUNDS = 2
_MENDABLE = (
    "Only the title, the hypothesis and the comparison with prior work. The outline has been piloted and is frozen, "
    "the next stage adds controls of its own, and code wrote the parts from Novelty on."
)
_PILOTED = (
    "The outline has been piloted, and stays as it is whatever you write. Mend the title, the hypothesis and the "
    "comparison with prior work so that they are true of it."
)


async def run(work: Work, tools: Tools) -> Route:
    survey, data, results = work.needs(Survey, "literature"), work.latest(DataProfile), work.every(Results)
    project = [
        *await work.step("project", list[Section], tools.describe_project, "looking at the project"),
        Section("The data", data.summary if data else "", 55, fenced=True),
        Section("This study's results so far", "\n\n".join(map(_worded, results)), 80, fenced=True),
    ]
    return await _Ideation(work, tools, Drafter(work, survey, project), bool(results)).run()


class _Ideation:
    def __init__(self, work: Work, tools: Tools, drafter: Drafter, has_results: bool) -> None:
        self._work, self._tools, self._drafter, self._has_results = work, tools, drafter, has_results
        self._funnel = Funnel(work, tools, drafter)
        self._ideas = self._funnel.ideas
        self._remembered = dict(self._ideas)
        self._criticised: set[str] = set()
        self._wishes: list[str] = []
        self._gates, self._writes = count(1), count(1)

    async def run(self) -> Route:
        barren, rounds = 0, count(1)
        while barren < _BARREN_ROUNDS:
            survivors = await self._round(next(rounds))
            answer = await self._choose(survivors)
            barren = barren + 1 if answer is None else 0
            if answer and answer.choice != AGAIN:
                return await self._hand_on(self._ideas[answer.choice], answer.by_human)
            await self._remember()
        return await self._give_up()

    async def _round(self, number: int) -> list[str]:
        work, funnel = self._work, self._funnel
        siblings = await self._siblings(f"before round {number}")
        about = " ".join([work.study.question, *self._drafter.survey.gaps, *self._wishes])
        known = [self._drafter.survey.title, *(idea.title for idea in self._ideas.values())]
        view: View = await work.step(f"memory {number}", View, partial(self._tools.view, "ideas", about, known))
        await work.warn(*view.warnings)
        funnel.drawn_on |= dict.fromkeys(hit.id for hit in view.hits)

        async def budget() -> Section:
            return budget_left(work)

        others = bullets(f"{idea.title} ({idea.status}): {idea.hypothesis}" for idea in siblings.values())
        more = [
            *view.sections,
            Section("Ideas of sibling studies, which you should not repeat", others, 65, fenced=True),
            Section("The researcher turned down the last ideas, and asks", bullets(self._wishes), 99),
            await work.step(f"budget {number}", Section, budget),
        ]
        write = partial(self._drafter.write, list(self._ideas.values()), more)
        batch: Batch = await work.step(f"ideas {number}", Batch, write, "writing ideas")
        deferred = [id for id, idea in self._ideas.items() if idea.status == "deferred"]
        # What a review sent back is no candidate. After a plain restart, the earlier choice still is.
        deferred += [id for id, idea in self._ideas.items() if idea.status == "selected" and not work.concerns]
        await funnel.screen(batch.ideas, siblings)
        passed = [idea.id for idea in batch.ideas if self._ideas[idea.id].status == "proposed"]
        await funnel.check_against(await self._siblings(f"after round {number}"), passed)
        back = [id for id in deferred if id in batch.bring_back]
        return await funnel.survivors([*passed, *back], [id for id in deferred if id not in back])

    async def _siblings(self, key: str) -> dict[str, Idea]:
        async def look() -> dict[str, Idea]:
            found = await self._work.of_siblings(Idea)
            return {f"{study.id}/{idea.id}": idea for study, idea in found if idea.status != "eliminated"}

        siblings: dict[str, Idea] = await self._work.step(f"siblings {key}", dict[str, Idea], look)
        return siblings

    async def _choose(self, survivors: list[str]) -> GateAnswer | None:
        """None where there is nothing to choose from."""
        while survivors:
            best = self._ideas[survivors[0]]
            reason = f"It ranks first of {counted(len(survivors), 'idea')} that survived: {best.standing}."
            await self._select(best.id, reason, survivors)
            deliverable = await self._work.publish(self._selection(best.id, reason))
            title, choices = "Which idea should be tested?", [*survivors, AGAIN]
            key, detail = f"idea {next(self._gates)}", self._detail(survivors)
            answer = await self._work.gate(key, title, choices, detail, deliverable.number)
            why = f": {answer.reason}" if answer.reason else "."
            if answer.choice == AGAIN:
                self._wishes.append(answer.reason or "For other ideas, without saying why.")
                for idea in [self._ideas[id] for id in survivors]:
                    await self._funnel.put(idea, status="deferred", reason=f"The researcher asked for other ideas{why}")
                return answer
            if await self._funnel.pilot(answer.choice):
                if answer.choice != best.id or answer.reason:
                    await self._select(answer.choice, f"The researcher chose it{why}", survivors, by_human=True)
                return answer
            survivors = [id for id in survivors if id != answer.choice]
        return None

    async def _select(self, chosen: str, reason: str, survivors: Sequence[str], by_human: bool = False) -> None:
        for idea in [idea for idea in self._ideas.values() if idea.id != chosen]:
            if by_human and idea.status == "selected":
                why = f"It ranked first, and the researcher chose {chosen}."
            elif idea.status == "selected":
                why = f"It was set aside for {chosen}{', after a review' * bool(self._work.concerns)}."
            elif idea.id in survivors and idea.id in self._funnel.touched and (by_human or idea.status == "proposed"):
                why = f"{chosen} {'was chosen' if by_human else 'ranks higher'}. This one has {idea.standing}."
            else:
                continue
            await self._funnel.put(idea, status="deferred", reason=why)
        await self._funnel.put(self._ideas[chosen], status="selected", reason=reason)
        if chosen not in self._criticised:
            self._criticised.add(chosen)
            await self._criticise(self._ideas[chosen])

    async def _criticise(self, idea: Idea) -> None:
        async def produce(feedback: Sequence[Section]) -> Idea:
            if not feedback:
                return idea
            mended = await self._drafter.revise(idea, [*feedback[1:], Section("A limit", _PILOTED, 99)])
            return mended.but(outline=idea.outline)

        nearby = bullets(f"{paper.title}: {one_line(paper.abstract, 600)}" for paper in idea.nearby)
        sources = [*self._drafter.sources, Section("More retrieved papers", nearby, 50, fenced=True)]
        sources.append(Section("What the author can mend", _MENDABLE, 99))
        await self._funnel.put(await handed_off(self._work, f"the idea {idea.id}", Idea, produce, sources))

    def _detail(self, survivors: Sequence[str]) -> str:
        def entry(idea: Idea) -> str:
            lines = [
                f"{idea.id}  {idea.title}{' (recommended)' * (idea.id == survivors[0])}",
                f"Route: {idea.route.replace('_', ' ')}. It has {idea.standing}.",
                f"Hypothesis: {one_line(idea.hypothesis, 600)}",
                f"Outline: {one_line(idea.outline, 600)}",
                f"The judge: {one_line(idea.novelty.review, 400)}" if idea.novelty else "",
                *(f"Warning: {warning}" for warning in idea.warnings),
            ]
            return "\n".join(filter(None, lines))

        touched = (self._ideas[id] for id in self._funnel.touched)
        fell = [
            f"{i.id} {i.title} was eliminated. {one_line(i.reason, 200)}" for i in touched if i.status == "eliminated"
        ]
        advice = f'An idea without a pilot gets one first. "{AGAIN}" asks for new ideas, and your reason steers them.'
        return "\n\n".join(filter(None, [*(entry(self._ideas[id]) for id in survivors), "\n".join(fell), advice]))

    def _selection(self, id: str | None, reason: str) -> Selection:
        funnel = [
            f"{idea.heading()}: {idea.reason}" for idea in self._ideas.values() if idea.id in self._funnel.touched
        ]
        return Selection(idea=id, reason=reason, considered=len(self._ideas), funnel=funnel)

    async def _remember(self) -> None:
        changed = [idea for id, idea in self._ideas.items() if self._remembered.get(id) != idea]
        key = f"pages {next(self._writes)}"
        write = partial(remember, self._work, self._tools, key, changed, self._drafter.survey)
        pages: dict[str, str] = await self._work.step(key, dict[str, str], write, "writing the ideas to memory")
        for id, entity in pages.items():
            await self._funnel.put(self._ideas[id], entity=entity)
        self._remembered = dict(self._ideas)

    async def _hand_on(self, idea: Idea, by_human: bool) -> Route:
        work, survey = self._work, self._drafter.survey
        await self._remember()
        # So that the paper can cite what the idea was compared with.
        sources = with_sources(survey.sources, [SurveySource(key="", publication=paper) for paper in idea.nearby])
        if sources != survey.sources:
            await work.publish(survey.but(sources=sources), entity=survey.entity)
        taken_up = f'The study took up another idea, {idea.id}, "{idea.title}".'
        answers = {each.id: f"{taken_up} {idea.answers.get(each.id, '')}".strip() for each in work.concerns}
        await work.publish(self._selection(idea.id, idea.reason).but(by_human=by_human, answers=answers))
        return work.onward(f"{idea.id} was selected: {idea.title}")

    async def _give_up(self) -> Route:
        work, cause = self._work, "no idea survived two rounds"
        if not (self._has_results and work.visit.concerns):
            await work.publish(self._selection(None, "No idea survived two rounds."))
            return Route(stage=None, cause=cause, outcome="no_paper")
        # There is a paper already, and a rebuttal to write.
        reason = "No other idea survived two rounds, so the study keeps its results."
        await work.warn(reason)
        await work.publish(self._selection(None, reason).but(answers={each.id: reason for each in work.concerns}))
        wants_more = any(concern.stage == "experiment" for concern in work.visit.concerns)
        return Route(stage="experiment" if wants_more else "writing", cause=cause, concerns=work.visit.concerns)


def _worded(results: Results) -> str:
    return f"{results.heading()}\n{results.as_text()}"
