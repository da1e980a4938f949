"""The names that can stand for RUN, NODE and the like, each with a few words about it."""

from argparse import Namespace
from collections.abc import Iterable
from functools import partial

from autosci.engine.api import Client, EngineGone, commands
from autosci.engine.api.commands.comparisons import ListComparisons
from autosci.engine.api.commands.operator_graphs import ListTemplates
from autosci.engine.api.commands.patches import ListPatches
from autosci.engine.api.commands.research import ListStudies
from autosci.engine.api.commands.skills import ListSkills, skill_scope
from autosci.engine.api.commands.suites import ListSuites
from autosci.store.records import Comparison, KernelSuite, Run, Study


def names_of(kind: str, given: Namespace) -> dict[str, str]:
    client = Client(notify=lambda _: None)
    ask = partial(client.send, start_engine=False)
    match kind:
        case "SAMPLE":
            return {sample.name: sample.summary for sample in client.samples()}
        case "RUN":
            try:
                return _ids_and_names(run for run in ask(commands.ListRuns()).runs if not run.is_replicate)
            except EngineGone:  # only the engine can open the store
                return {folder.name: "" for folder in client.home.runs.glob("r[0-9]*")}
        case "NODE" if run := getattr(given, "run", None):
            return {str(node.id): f"{node.status}: {node.hypothesis}" for node in ask(commands.ShowRun(run=run)).nodes}
        case "STUDY":
            found = ask(ListStudies())
            return _ids_and_names(found.studies) | {each.id: each.name for each in found.programmes}
        case "COMPARISON":
            return _ids_and_names(ask(ListComparisons()).comparisons)
        case "SUITE":
            return _ids_and_names(ask(ListSuites()).suites)
        case "PATCH":
            return {patch.id: f"{patch.status}: {patch.title}" for patch in ask(ListPatches()).patches}
        case "SKILL":
            return {skill.name: "" for skill in ask(ListSkills(**skill_scope(None, False), use=False)).skills}
        case "TEMPLATE":
            return {template.name: "" for template in ask(ListTemplates()).templates}
    return {}


def _ids_and_names(found: Iterable[Run | Study | Comparison | KernelSuite]) -> dict[str, str]:
    pairs = (pair for each in found for pair in ((each.name, each.id), (each.id, f"{each.name}, {each.state}")))
    return dict(pairs)
