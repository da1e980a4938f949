"""Writes a run's paper. `engine.manuscript` is imported when first needed, to keep the engine's start short."""

import asyncio
import importlib
import json
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from autosci.engine.api.asking import Asking
from autosci.engine.api.commands.papers import WritePaper, WrittenPaper
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.service.aside import ChildDied, child_lines, read_aside, staging_folder, with_progress
from autosci.engine.service.engine import Engine
from autosci.engine.service.models import models_for
from autosci.engine.tasks import uncancelled
from autosci.engine.text import storable
from autosci.store import summaries
from autosci.store.database import Store
from autosci.store.records import BASELINE, Publication, Run, Scope, Settings
from autosci.store.records.evidence import Dossier
from autosci.store.records.manuscript import Manuscript, ReportedRun, WritingBrief

_LONGEST_RENDERING = 300.0
_STEPS_IN_QUERY = 8


def write_paper(engine: Engine, command: WritePaper) -> AsyncIterator[WrittenPaper]:
    return with_progress(WrittenPaper(step="reading the evidence"), lambda tell: _write(engine, command, tell))


async def _write(engine: Engine, command: WritePaper, tell: Callable[[WrittenPaper], None]) -> WrittenPaper:
    run, folder = engine.find(command.run), Path(command.folder)
    await _load()
    from autosci.engine.manuscript import write_manuscript
    from autosci.engine.manuscript.publishing import check_folder

    await asyncio.to_thread(check_folder, folder, command.overwrite)
    # An imported file may name any folder as its project.
    asking = command.asking.but(project=None if run.imported else run.project)
    async with models_for(engine, asking) as models:
        papers = await _papers_for(engine, run, asking, models.settings)
        brief = WritingBrief(runs=[ReportedRun(run=run.id)], papers=papers)
        dossier = await read_dossier(engine, brief)
        if models.has("research"):
            await models.check()
        manuscript = await write_manuscript(brief, dossier, models, lambda step: tell(WrittenPaper(step=step)))
    if not manuscript.blocks:
        tell(WrittenPaper(step="typesetting"))
    files = await render_paper(engine, manuscript, folder, command.overwrite)
    return WrittenPaper(
        run=run.id,
        folder=storable(str(folder)),
        files=[storable(str(file)) for file in files],
        writer=manuscript.writer,
        judge=manuscript.judge,
        drafts=manuscript.drafts,
        failure=dossier.runs[0].failure,
        disclosures=dossier.disclosures,
        spend=models.spent,
    )


async def _papers_for(engine: Engine, run: Run, asking: Asking, settings: Settings) -> list[Publication]:
    """Those in memory that match the run's goal and the changes that led to its best."""

    def hypotheses(store: Store, _: object) -> list[str]:
        nodes = summaries.nodes(store, run.id)
        path = [nodes[run.best]]
        while (parent := path[-1].parent) and len(path) < _STEPS_IN_QUERY:
            path.append(nodes[parent])
        return [node.hypothesis for node in path if node.id != BASELINE]

    query = "\n".join([run.settings.goal, run.settings.metric.name, *await read_aside(engine, hypotheses)])
    scope = Scope(project=asking.project, run=run.id)
    view = await engine.recall.view("manuscript", query, scope, settings.memory, asking.environment)
    pages = [await engine.memory.get(hit.id, scope) for hit in view.hits if hit.kind == "paper"]
    if not pages:
        return []
    await asyncio.to_thread(importlib.import_module, "autosci.engine.literature.pages")
    from autosci.engine.literature.pages import publication_of

    return [publication_of(page) for page in pages if page]


async def read_dossier(engine: Engine, brief: WritingBrief) -> Dossier:
    if table := next((each.run for each in brief.runs if engine.find(each.run).unverified), None):
        raise UsageError(
            f"{table} was read from a results.tsv. Its numbers are not verified, so no paper can cite them."
        )
    await _load()
    from autosci.engine.manuscript import gather

    return await read_aside(engine, lambda store, _: gather(store, brief))


async def render_paper(engine: Engine, manuscript: Manuscript, folder: Path, overwrite: bool = False) -> list[Path]:
    """Writes nothing, and raises an error that lists the blocks, if the manuscript has any."""
    await _load()
    from autosci.engine.manuscript.publishing import publish, refuse_if_blocked

    refuse_if_blocked(manuscript)
    request = manuscript.model_dump(mode="json")
    async with staging_folder(engine) as staged:
        try:
            async with asyncio.timeout(_LONGEST_RENDERING):
                [line] = [
                    line async for line in child_lines("autosci.engine.manuscript.render.worker", request, staged)
                ]
        except (ChildDied, TimeoutError) as error:
            cause = str(error) or "it took too long"
            raise AutosciError(f"The paper could not be typeset: {cause}. engine.log has the details.") from None
        return await uncancelled(asyncio.to_thread(publish, staged, json.loads(line)["files"], folder, overwrite))


async def _load() -> None:
    await asyncio.to_thread(importlib.import_module, "autosci.engine.manuscript")
