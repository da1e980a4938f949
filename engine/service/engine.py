"""What the engine holds: every run's summary, and the ledger and cycle of each live one."""

import asyncio
import difflib
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from autosci.engine.api.process.home import Home
from autosci.engine.cycle.context import Caller, Context
from autosci.engine.cycle.execute.rerunner import Rerunner
from autosci.engine.cycle.loop import Cycle
from autosci.engine.cycle.state.calls import settle_open_calls
from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.cycle.state.scratch import scratch_root
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.cycle.steer.watched import watching_project
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.execute.gpus.queue import ExecutionQueue
from autosci.engine.execute.machine import MachineMonitor
from autosci.engine.files import remove_folder
from autosci.engine.forge.skill_target import SkillTarget
from autosci.engine.llm import Gateway
from autosci.engine.onboard.smoke import stop_abandoned_smoke
from autosci.engine.propose.agent import stop_abandoned_agents
from autosci.engine.service.compare.comparisons import Comparisons
from autosci.engine.service.kernel_suites.suites import KernelSuites
from autosci.engine.service.machine.backends import Backends
from autosci.engine.service.machine.load import LoadHistory
from autosci.engine.service.machine.unattended import Unattended
from autosci.engine.service.memory.graph import Memory
from autosci.engine.service.memory.target import MemoryTarget
from autosci.engine.service.operator_graphs.graphs import Graphs
from autosci.engine.service.patches.news import PatchNews
from autosci.engine.service.patches.patches import Patches
from autosci.engine.service.recall.recall import Recall
from autosci.engine.service.research.studies import Studies
from autosci.engine.service.runs.hook import Hook
from autosci.engine.service.skills.telling import tell_of_skills
from autosci.engine.skills import skills_from
from autosci.engine.skills.library import Library
from autosci.engine.stats.distributions import load_distributions
from autosci.engine.tasks import cancel_all
from autosci.store.database import Store
from autosci.store.errors import StoreError
from autosci.store.records import Event, Execution, History, InboxItem, Run
from autosci.store.threaded import ThreadedStore

STAGING_PREFIX = ".starting-"
"""Of the temporary folders among the runs' own: for a start, an import, a query or a paper."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LiveRun:
    cycle: Cycle
    task: asyncio.Task[None]
    hook: Hook
    caller: Caller
    gateway: Gateway


class Engine:
    def __init__(self, home: Home, store: ThreadedStore) -> None:
        from autosci.engine.service.forge.scheduling import Forge  # which builds on this module
        from autosci.engine.service.memory.keeping import Keeper

        self.home, self.store = home, store
        self.machine = MachineMonitor()
        self.queue = ExecutionQueue(self.machine.gpus)
        self.unattended = Unattended(self.queue, self._live_tree)
        self.load = LoadHistory(
            self.machine, self.queue, lambda: {run: live.cycle.executing.leasing for run, live in self.live.items()}
        )
        self.stopping = asyncio.Event()
        self.runs: dict[str, Run] = {}
        """As stored."""
        self.inbox: dict[tuple[str, int], InboxItem] = {}
        """The open items."""
        self.live: dict[str, LiveRun] = {}
        self.reruns: dict[tuple[str, int], tuple[Rerunner, asyncio.Task[None]]] = {}
        """By run and node."""
        self.ledgers: dict[str, Ledger] = {}
        self.backends = Backends(home.root)
        self.comparisons = Comparisons(store, home.root / "comparisons")
        self.studies = Studies(store, home.root / "studies", lambda: self._wake_followers(None))
        self.kernel_suites = KernelSuites(store)
        self.library = Library(store, home.root / "skills")
        self.memory = Memory(store, home.root, lambda: self._wake_followers(None))
        of_memory = MemoryTarget(self.memory, lambda: self.patches.all.values())
        self.graphs = Graphs(store, home.root, lambda: self.patches)
        self.patches: Patches = Patches(
            store,
            {"skill": SkillTarget(self.library), "memory": of_memory, "template": self.graphs.templates},
            lambda: self._wake_followers(None),
        )
        self.library.listeners.append(lambda _: self.patches.review_soon())
        self.recall = Recall(self.memory, home.root / "models")
        self._patch_news = PatchNews(self.patches)
        self.forge: Forge = Forge(self)
        self.keeper: Keeper = Keeper(self)
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._news: defaultdict[str | None, asyncio.Event] = defaultdict(asyncio.Event)

    async def recover(self) -> None:
        """Runs that the store calls live were cut off by the end of an earlier engine."""
        self.runs = {run.id: run for run in await self.store(Store.runs)}
        asking = await self.store(Store.open_inbox)
        self.inbox = {(item.run, item.id): item for item in asking if not self.runs[item.run].is_replicate}
        await self.comparisons.recover()
        await self.library.recover()
        await self.memory.recover()
        await self.graphs.templates.recover()
        await self.patches.recover()
        for run in [run for run in self.runs.values() if run.live and not run.imported]:
            async with self.ledger(run.id) as ledger:
                seconds = run.seconds_at(self.folder(run.id).last_alive() or run.updated_at)
                await _interrupt(ledger, "the engine ended unexpectedly", seconds=seconds)
            await stop_abandoned_agents(self.folder(run.id).proposals)
        for run in [run for run in self.runs.values() if run.open_calls and not run.imported]:
            async with self.ledger(run.id) as ledger:
                await settle_open_calls(ledger)
        for run in [run for run in self.runs.values() if run.state == "interrupted" and not run.imported]:
            self._hold_unattended(run, (await self.store(partial(Store.snapshot, run=run.id))).running)
        for abandoned in self.home.runs.glob(f"{STAGING_PREFIX}*"):
            await stop_abandoned_smoke(abandoned)
            await asyncio.to_thread(remove_folder, abandoned)
        await self.studies.recover(self.runs)
        await self.forge.recover()
        self.keeper.recover()

    async def close(self) -> None:
        self.stopping.set()
        self.load.close()
        await self.forge.close()
        await self.keeper.close()
        await self.comparisons.close()
        await self.studies.close()
        tasks = [*(live.task for live in self.live.values()), *(task for _, task in self.reruns.values())]
        await cancel_all([*tasks, *self.kernel_suites.live.values()])
        await self.graphs.close()
        await self.patches.close()
        await self.recall.close()
        self.unattended.close()
        self.queue.sampler.close()

    def find(self, id_or_name: str) -> Run:
        if run := self.runs.get(id_or_name):
            return run
        by_name = {run.name: run for run in self.runs.values()}
        if run := by_name.get(id_or_name):
            return run
        for id, each in (self.studies.all | self.studies.programmes).items():
            if id_or_name in (id, each.name):
                hint = f"It belongs to `research`: `autosci-tui research show {id}` lists its runs and its paper."
                raise UsageError(f'There is no run "{id_or_name}". {hint}')
        nearest = difflib.get_close_matches(id_or_name, [*self.runs, *by_name], n=1)
        hint = f'Did you mean "{nearest[0]}"?' if nearest else "`autosci-tui runs` lists them."
        raise UsageError(f'There is no run "{id_or_name}". {hint}')

    def folder(self, run: str) -> RunFolder:
        known = self.ledgers[run].tree.run if run in self.ledgers else self.runs.get(run)
        # An imported run's settings name a folder of another machine.
        scratch = scratch_root(known.settings, self.home.root) if known and not known.imported else None
        return RunFolder(self.home.runs / run, scratch / run if scratch else None)

    def next_news(self, run: str | None) -> asyncio.Event:
        """Set by the next stored event of a run, or of any run."""
        return self._news[run]

    @asynccontextmanager
    async def ledger(self, id_or_name: str, even_if_imported: bool = False) -> AsyncIterator[Ledger]:
        """Commands on one run take turns."""
        run = self.find(id_or_name).id
        if self.runs[run].imported and not even_if_imported:
            raise UsageError(
                f"{run} was imported, so it can be browsed but not steered. "
                f"To take its change, use `autosci-tui apply {run} --patch`."
            )
        async with self._locks[run]:
            self.find(run)  # it may have been deleted meanwhile
            if run in self.live and (self.ledgers[run].failure or not self.ledgers[run].tree.run.live):
                await asyncio.wait([self.live[run].task])  # it is winding down
            if run not in self.ledgers or self.ledgers[run].failure:
                history = await self.store(lambda store: store.history(run))
                self._keep(await asyncio.to_thread(self._new_ledger, history))
            yield self.ledgers[run]

    def create_ledger(self, history: History) -> Ledger:
        return self._keep(self._new_ledger(history))

    def launch(self, ledger: Ledger, caller: Caller, gateway: Gateway) -> LiveRun:
        if self.stopping.is_set():
            raise AutosciError("The engine is stopping. Try again.")
        run = ledger.tree.run.id
        backend = self.backends.serving(ledger.tree.run.settings, caller.environment)
        graphs = self.graphs.using(ledger.tree.run.settings, caller.environment, ledger.tree.run)
        with self.library.using(ledger.tree.run.project), skills_from(self.folder(run).skills), graphs:
            parts = self.folder(run), caller, gateway, backend, self.queue, self.home.root, self.recall
            cycle = Cycle(Context(ledger, *parts))
            task = asyncio.create_task(self._supervise(ledger, cycle, gateway))
        self.live[run] = LiveRun(cycle, task, Hook(caller.environment), caller, gateway)
        self._patch_news.subscribe(ledger.tree.run, caller.environment)
        tell_of_skills(self.library, ledger)
        self.load.wanted()
        return self.live[run]

    async def _supervise(self, ledger: Ledger, cycle: Cycle, gateway: Gateway) -> None:
        run, reason = ledger.tree.run.id, "the engine was stopped"
        try:
            await asyncio.to_thread(load_distributions)
            async with watching_project(ledger, self.folder(run).base):
                await cycle.run()
        except Exception as error:
            log.exception("the cycle of %s failed", run)
            reason = f"an error in the engine ({error}); engine.log has the details"
        finally:
            self._hold_unattended(ledger.tree.run, ledger.tree.running.values())
            with suppress(StoreError):
                if ledger.tree.run.live:
                    await _interrupt(ledger, reason)
            if ledger.failure:
                await self._report_failed_store(run, ledger.failure)
            await gateway.close()
            del self.live[run]

    def _hold_unattended(self, run: Run, executions: Iterable[Execution]) -> None:
        for execution in executions if run.settings.backend == "local" else ():
            folder = self.folder(run.id).execution(execution.id)
            self.unattended.hold(run, execution, folder, self.backends.serving(run.settings, {}))

    def _live_tree(self, run: str) -> Tree | None:
        return self.ledgers[run].tree if run in self.live else None

    async def _report_failed_store(self, run: str, failure: StoreError) -> None:
        try:
            ledger = self._keep(self._new_ledger(await self.store(lambda store: store.history(run))))
            await _interrupt(ledger, str(failure))
        except Exception:
            # Nothing can be recorded. The next engine reopens the store, and reports the interruption.
            log.exception("the store is unusable")
            self.stopping.set()

    def _new_ledger(self, history: History) -> Ledger:
        return Ledger(history, self.store, self._tell)

    def _keep(self, ledger: Ledger) -> Ledger:
        """Of the ledgers that are not in use, only the latest stays in memory."""
        self.ledgers = {
            run: kept for run, kept in self.ledgers.items() if run in self.live or self._locks[run].locked()
        }
        self.ledgers[ledger.tree.run.id] = ledger
        return ledger

    def _tell(self, event: Event) -> None:
        run = event.run
        if (live := self.live.get(run.id)) and run.id in self.runs:
            live.hook.announce(self.runs[run.id], run)
        for item in () if run.is_replicate else event.inbox:
            if item.closed_at:
                self.inbox.pop((run.id, item.id), None)
            else:
                self.inbox[run.id, item.id] = item
        self.remember(run)
        self.forge.observe(event)
        self.keeper.observe(event)
        self.graphs.observe(event)

    def remember(self, run: Run) -> None:
        self.runs[run.id] = run
        self.studies.observe(run)
        self._wake_followers(run.id)

    def forget(self, run: str) -> None:
        del self.runs[run]
        self.forge.drop_deleted()
        self.ledgers.pop(run, None)
        self.inbox = {key: item for key, item in self.inbox.items() if item.run != run}
        self._wake_followers(run)

    def _wake_followers(self, run: str | None) -> None:
        for topic in (run, None):
            if news := self._news.pop(topic, None):
                news.set()


async def _interrupt(ledger: Ledger, reason: str, **fields: float) -> None:
    changes = {"state": "interrupted", "stop_reason": reason, **fields}
    await ledger.commit("run_interrupted", f"interrupted: {reason}", run=changes)
