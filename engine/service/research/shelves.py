"""The engine's memory, literature and data reports, as the first two stages of a study use them."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from autosci.engine.api.commands.literature import Discovery, Ingested, Ingestion
from autosci.engine.datasets.for_models.hiding import hidden_by
from autosci.engine.datasets.for_models.summary import summary_of
from autosci.engine.datasets.profiling import profile
from autosci.engine.errors import AutosciError
from autosci.engine.literature import discovery, ingestion
from autosci.engine.literature.reading import Reader
from autosci.engine.literature.shelf import Shelf
from autosci.engine.literature.web import Web
from autosci.engine.llm import Section
from autosci.engine.memory.recall.views import View
from autosci.engine.service.aside import staging_folder
from autosci.engine.service.research.bench import Bench
from autosci.engine.service.research.project import describe_project, pilot
from autosci.store.records import Publication
from autosci.store.records.idea import Idea, Pilot
from autosci.store.records.memory import Entity, Scope, Write, Written
from autosci.store.records.survey import DataProfile

_LONGEST_README = 6000

_RECALL_TOKENS = 2500


def web_for(bench: Bench) -> Web:
    """One for the visit, so that a service that is down is left alone. It searches only where papers are."""
    settings = bench.work.study.settings.literature
    of_papers = [name for name in settings.sources if name not in ("github", "hugging_face")]
    return Web(bench.engine.home.root, settings.but(sources=of_papers or settings.sources), bench.environment)


class Shelves:
    """The stages' `Tools`."""

    def __init__(self, bench: Bench, web: Web) -> None:
        self._bench, self._web, self._work, self._memory = bench, web, bench.work, bench.engine.memory
        self._scope = Scope(project=bench.work.study.project)

    async def search(self, query: str, limit: int, follow: int) -> Discovery:
        found = await discovery.discover(self._web, query, limit=limit, expand=False, follow=follow)
        return found.but(found=[each for each in found.found if each.publication.kind == "paper"])

    async def ingest(self, source: str | Publication) -> Ingestion:
        return await ingestion.ingest(self._web, self._memory, [source], project=self._scope.project)

    async def take_notes(self, item: Ingested) -> Ingestion:
        project = self._scope.project
        shelf = Shelf(self._memory, self._work, project, not await self._memory.shares(project))
        read = await Reader(self._web, shelf, self._work).read(item, lambda _: None)
        return Ingestion(items=[read], warnings=list(self._web.warnings))

    async def view(self, skill: str, query: str, known: Collection[str] = ()) -> View:
        settings, environment = self._work.study.settings.memory, self._bench.environment
        tokens = max(_RECALL_TOKENS, settings.recall_tokens)
        return await self._bench.engine.recall.view(
            skill, query, self._scope, settings, environment, tokens=tokens, known=known
        )

    async def page(self, id: str) -> Entity | None:
        return await self._memory.get(id, self._scope)

    async def write(self, write: Write, reviewed: bool = True) -> Written:
        return await self._memory.write(write, self._work if reviewed else None)

    async def profile(self, path: str) -> DataProfile | None:
        engine, study = self._bench.engine, self._work.study
        settings, show_rows = study.settings, study.settings.profile.show_rows
        try:
            hidden = await asyncio.to_thread(hidden_by, Path(study.project), settings)
            async with staging_folder(engine) as scratch:
                report = await profile(
                    Path(path),
                    scratch,
                    self._work,
                    goal=study.question,
                    notes=await asyncio.to_thread(_readme, Path(study.project), hidden),
                    show_rows=show_rows,
                    hidden=hidden,
                    state=engine.home.root,
                    sandbox=settings.sandbox,
                    environment=self._bench.environment,
                )
        except AutosciError as error:
            await self._work.warn(f"The data were not profiled: {error}")
            return None
        await self._work.warn(*report.warnings)
        return DataProfile(path=path, summary=summary_of(report, show_rows=show_rows))

    async def describe_project(self) -> list[Section]:
        return await describe_project(self._bench)

    async def pilot(self, idea: Idea) -> Pilot:
        return await pilot(self._bench, idea)


def _readme(project: Path, hidden: Sequence[Path]) -> str:
    for path in sorted(project.glob("[Rr][Ee][Aa][Dd][Mm][Ee]*")):
        if path.is_file() and not path.is_symlink() and path not in hidden:
            with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
                return file.read(_LONGEST_README)
    return ""
