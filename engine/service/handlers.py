"""Which function answers each command, by folder. A handler gives one reply, and a stream many."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from autosci.engine.api import commands
from autosci.engine.api.commands.datasets import ProfileData
from autosci.engine.api.commands.literature import Discover, Ingest
from autosci.engine.api.commands.papers import WritePaper
from autosci.engine.service.cleanup import reclaiming
from autosci.engine.service.compare.commands import COMPARISON_HANDLERS
from autosci.engine.service.engine import Engine
from autosci.engine.service.forge.commands import FORGE_HANDLERS
from autosci.engine.service.kernel_suites.commands import KERNEL_SUITE_HANDLERS
from autosci.engine.service.machine import cards
from autosci.engine.service.memory import literature
from autosci.engine.service.memory.commands import MEMORY_HANDLERS
from autosci.engine.service.onboard import from_data, initialising, profiling
from autosci.engine.service.operator_graphs.commands import OPERATOR_GRAPH_HANDLERS
from autosci.engine.service.patches.commands import PATCH_HANDLERS
from autosci.engine.service.process import commands as process
from autosci.engine.service.process import restarting
from autosci.engine.service.recall.commands import RECALL_HANDLERS, RECALL_STREAMS
from autosci.engine.service.research.commands import RESEARCH_HANDLERS
from autosci.engine.service.results import applying, exporting, importing, papers, querying, retrieving, wandb
from autosci.engine.service.runs import (
    collection,
    deriving,
    following,
    lessons,
    reading,
    rerunning,
    resuming,
    searching,
    starting,
    steering,
)
from autosci.engine.service.skills.commands import SKILL_HANDLERS
from autosci.store.records import Record

HANDLERS: dict[type[commands.Command[Any]], Callable[[Engine, Any], Awaitable[Record]]] = {
    # process/
    commands.GetStatus: process.status,
    commands.GetMachine: process.machine,
    commands.StopEngine: process.stop_engine,
    commands.HandOver: restarting.hand_over,
    commands.TakeOver: restarting.take_over,
    # runs/
    commands.Label: collection.label,
    commands.Delete: collection.delete,
    commands.StartFrom: deriving.start_from,
    commands.ShowLesson: lessons.show,
    commands.ChangeLesson: lessons.change,
    commands.ListRuns: reading.runs,
    commands.FindRun: reading.find_run,
    commands.ShowRun: reading.show_run,
    commands.ShowNode: reading.show_node,
    commands.GetSnapshot: reading.snapshot,
    commands.GetOverview: reading.overview,
    commands.GetEvents: reading.events,
    commands.GetFiles: reading.files,
    commands.RerunNode: rerunning.rerun,
    commands.CancelRerun: rerunning.cancel,
    commands.ShowRerun: rerunning.show,
    commands.Resume: resuming.resume,
    commands.Search: searching.search,
    commands.StartRun: starting.start,
    commands.Answer: steering.answer,
    commands.Pin: steering.pin,
    commands.Rewrite: steering.rewrite,
    commands.Write: steering.write,
    commands.Pause: steering.pause,
    commands.Stop: steering.stop,
    commands.Adjust: steering.adjust,
    commands.AddNote: steering.note,
    commands.Approve: steering.approve,
    commands.Veto: steering.veto,
    commands.Prune: steering.prune,
    commands.Restore: steering.restore,
    commands.Overrule: steering.overrule,
    # machine/
    commands.ChangeCards: cards.change_cards,
    # results/
    commands.Apply: applying.apply,
    commands.Report: exporting.report,
    commands.ExportCsv: exporting.export_csv,
    commands.ImportRun: importing.import_run,
    commands.ListViews: querying.views,
    commands.Checkout: retrieving.checkout,
    commands.Keep: retrieving.keep,
    commands.ListWandbRuns: wandb.list_runs,
    # cleanup/
    commands.CollectGarbage: reclaiming.collect_garbage,
    # onboard/
    commands.SurveyProject: initialising.survey_project,
    commands.WriteSettings: initialising.write,
    # The other folders list their own, in `commands.py`.
    **COMPARISON_HANDLERS,
    **KERNEL_SUITE_HANDLERS,
    **RESEARCH_HANDLERS,
    **RECALL_HANDLERS,
    **SKILL_HANDLERS,
    **PATCH_HANDLERS,
    **FORGE_HANDLERS,
    **MEMORY_HANDLERS,
    **OPERATOR_GRAPH_HANDLERS,
}

STREAMS: dict[type[commands.Command[Any]], Callable[[Engine, Any], AsyncIterator[Record]]] = {
    # runs/
    commands.Follow: following.follow,
    commands.FollowRuns: following.follow_runs,
    # results/
    commands.ExportRun: exporting.export_run,
    WritePaper: papers.write_paper,
    commands.Query: querying.query,
    # onboard/
    commands.InitFromData: from_data.init_from_data,
    commands.SmokeTest: initialising.smoke_test,
    ProfileData: profiling.profile_data,
    # memory/
    Discover: literature.discover,
    Ingest: literature.ingest,
    # The other folders list their own, in `commands.py`.
    **RECALL_STREAMS,
}
