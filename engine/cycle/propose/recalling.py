"""What earlier work has to say to a proposer."""

from collections.abc import Collection, Mapping
from typing import Protocol

from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.memory.recall.documents import Wanted
from autosci.engine.memory.recall.views import View
from autosci.engine.propose.seam import Brief
from autosci.store.records import BASELINE, Scope
from autosci.store.records.recall import RecallSettings

_ABOUT = "recall"


class Viewer(Protocol):
    async def view(
        self,
        skill: str,
        query: str,
        scope: Scope,
        settings: RecallSettings,
        environment: Mapping[str, str],
        *,
        background: str,
        known: Collection[str],
        unwanted: Wanted,
    ) -> View: ...


async def view_for(
    viewer: Viewer | None, ledger: Ledger, environment: Mapping[str, str], proposer: str, brief: Brief
) -> View:
    """A replicate gets none: memory changes while a comparison goes on, and its arms must differ in one thing."""
    tree, run, settings = ledger.tree, ledger.tree.run, ledger.tree.run.settings
    if viewer is None or run.is_replicate or not settings.memory.recall or brief.operation not in ("draft", "improve"):
        return View()
    query = [
        brief.goal,
        brief.metric.name,
        brief.focus if brief.focus in settings.focus else "",  # the built-in ones would match any training script
        brief.parent.hypothesis if brief.parent.node != BASELINE else "",
        ", ".join(knob.name for knob in tree.setup.knobs),
        *brief.notes[-3:],
    ]
    view = await viewer.view(
        "propose" if proposer == "llm" else "target",
        "\n".join(filter(None, query)),
        Scope(project=run.project, run=run.id),
        settings.memory,
        environment,
        background="\n".join(text[:10_000] for text in list(brief.files.values())[:10]),
        known={lesson.text for lesson in run.lessons},  # they are in the brief, or the run no longer believes them
        unwanted=lambda group: group.run == run.id or (group.is_lesson and not settings.lessons.enabled),
    )
    warnings = {about: text for about, text in tree.run.warnings.items() if about != _ABOUT}
    warnings |= {_ABOUT: " ".join(view.warnings)} if view.warnings else {}
    if warnings != tree.run.warnings:
        ledger.commit("memory_consulted", run={"warnings": warnings}, in_passing=True)
    return view
