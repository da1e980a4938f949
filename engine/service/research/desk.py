"""The engine's store, memory and typesetting, as the Writing and Rebuttal stages use them."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from autosci.engine.errors import AutosciError
from autosci.engine.research.library import warn_if_held, write_of
from autosci.engine.research.paper.tools import Advice, Cost
from autosci.engine.results.output import new_file
from autosci.engine.service.research.bench import Bench
from autosci.engine.service.research.paper_copy import copy_paper
from autosci.engine.service.research.runs import runs_of
from autosci.engine.service.results.papers import read_dossier, render_paper
from autosci.engine.tasks import uncancelled
from autosci.engine.text import one_line, storable
from autosci.store.records import Deliverable, Spend, Stage
from autosci.store.records.evidence import Dossier
from autosci.store.records.manuscript import Manuscript, WritingBrief
from autosci.store.records.memory import Entity, Relation, Scope

_LATEST_PAPERS = 3


class Desk:
    """The stages' `PaperTools`."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._engine, self._work = bench, bench.engine, bench.work
        self._study, self._scope = bench.work.study.id, Scope(project=bench.work.study.project)

    async def dossier(self, brief: WritingBrief) -> Dossier:
        return await read_dossier(self._engine, brief)

    async def history(self) -> Sequence[Deliverable]:
        return await self._engine.studies.deliverables(self._study)

    async def costs(self) -> dict[Stage, Cost]:
        parts: dict[int | None, list[Cost]] = {}
        for each in await self._engine.studies.calls(self._study):
            spend = Spend(usd=each.call.usd, tokens=each.call.input_tokens + each.call.output_tokens)
            parts.setdefault(each.visit, []).append(Cost(spend=spend, seconds=each.call.seconds))
        for run in runs_of(self._engine, self._study):
            cost = Cost(spend=run.spend, experiments=run.experiments, seconds=run.seconds)
            parts.setdefault(int((run.study or "").split("/")[1]), []).append(cost)
        return {
            visit.stage: Cost(
                spend=sum((each.spend for each in used), Spend()),
                experiments=sum(each.experiments for each in used),
                seconds=sum(each.seconds for each in used),
            )
            for visit in self._work.study.visits
            if not visit.abandoned and (used := parts.get(visit.number))
        }

    async def advice(self, query: str) -> Advice:
        settings, environment = self._work.study.settings.memory, self._bench.environment
        view = await self._engine.recall.view("evidence_map", query, self._scope, settings, environment)
        own = await self._last_reviews() if settings.recall else []
        texts = [f"- {one_line(page.title)}\n  {one_line(page.summary, 2000)}" for page in own]
        entities = dict.fromkeys([*(page.id for page in own), *(hit.id for hit in view.hits)])
        return Advice(text="\n".join([*texts, *(each.text for each in view.sections)]), entities=list(entities))

    async def _last_reviews(self) -> list[Entity]:
        """Of this project's latest papers. A lesson may share no word with the question, and escape a search."""
        studies, pages = self._engine.studies, []
        with_papers = [each for each in studies.all.values() if each.project == self._scope.project and each.paper]
        for study in with_papers[-_LATEST_PAPERS:]:
            reviews = [each for each in await studies.deliverables(study.id) if each.kind == "review" and each.entity]
            if closing := [each.entity or "" for each in reviews if each.body["decision"] != "sent_back"]:
                pages.append(await self._engine.memory.get(closing[-1], self._scope))
        return [page for page in pages if page]

    async def put_out(self, version: int, manuscript: Manuscript, beside: Mapping[str, str]) -> str:
        folder = self._bench.folder / "paper" / f"v{version}"
        await render_paper(self._engine, manuscript, folder, overwrite=True)
        await uncancelled(asyncio.to_thread(_write_texts, folder, beside))
        copy = None
        if out := self._work.study.out:
            spare = f"{self._study}-v{version}"
            try:
                place = await uncancelled(asyncio.to_thread(copy_paper, folder, Path(out), spare))
            except AutosciError as error:
                await self._work.warn(f"The paper was not copied. {error}")
            else:
                copy = storable(str(place))
                if place != Path(out):
                    await self._work.warn(f"{out} holds files that this study did not write, so the copy is in {copy}.")
        await self._engine.studies.save(self._study, paper=storable(str(folder)), paper_copy=copy)
        return storable(str(folder))

    async def remember(
        self, page: Entity, links: Sequence[Relation], source: str, moves: Mapping[str, str]
    ) -> str | None:
        memory, study = self._engine.memory, self._work.study
        if not study.settings.memory.write_back:
            return None
        known = {id: await memory.get(id, self._scope) for id in {*moves, *(link.target for link in links)}}
        moved = [old.but(state=state) for id, state in moves.items() if (old := known[id]) and old.state != "final"]
        write = write_of(
            self._work,
            page.kind,
            entities=[page, *moved],
            relations=[link for link in links if known[link.target]],
            source=source,
            why=f"the {self._work.visit.stage} stage of {study.id}",
        )
        written = await memory.write(write, self._work)
        await warn_if_held(self._work, page.id, written)
        return written.ids.get(page.id, page.id) if written.is_stored else None

    async def signal(self, text: str, skill: str) -> None:
        project = self._work.study.project
        await self._engine.forge.signals.add("review", text, skill, project, "medium", f"a review in {self._study}")
        self._engine.forge.make_soon(project)


def _write_texts(folder: Path, texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        with new_file(folder / name, overwrite=True) as file:
            file.write(text.encode())
