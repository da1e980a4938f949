"""A study's frozen project, and the real runs on it."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from autosci.engine.cycle.propose.planned import Planned
from autosci.engine.cycle.state.files import RunFolder, changes_of
from autosci.engine.errors import AutosciError
from autosci.engine.llm import OverBudget, Section
from autosci.engine.project.changes.preflight import Preflight, fingerprint
from autosci.engine.project.environment import listed
from autosci.engine.project.source_text import Files, decode, decode_all
from autosci.engine.project.workspaces.frozen import Frozen
from autosci.engine.project.workspaces.workspace import context_files
from autosci.engine.research.protocol.rig import Order, Ran, Texts
from autosci.engine.research.protocol.room import NoRoom, budget_for
from autosci.engine.secrets import Secrets
from autosci.engine.service.research.bench import Bench
from autosci.engine.service.research.observing import observed
from autosci.engine.service.research.runs import carry_out, runs_of
from autosci.engine.service.runs.starting import NewRun, start_run
from autosci.store.records import BASELINE, Entity, Run, Scope, Settings, Write, Written
from autosci.store.records.environment import Environment

MODEL_KEYS = (
    *("model", "judge_model", "fallback_model", "api_base", "judge_api_base", "fallback_api_base"),
    *("max_output_tokens", "context_window", "model_timeout", "prices"),
)
_KEPT, _LISTED, _DESCRIBED = "project.json", 60, 8000


class _NotStarted(OverBudget):
    """The study can go on without this run. One that was halted halfway stops it."""


class StudyRig:
    """The stage's `Rig`. Making one blocks."""

    def __init__(self, bench: Bench, project: Path, frozen: Frozen) -> None:
        self._bench, self._project, self._frozen = bench, project, frozen
        folder, setup = RunFolder(frozen.root), frozen.setup
        self.settings = frozen.settings
        self.varies_seed = bool(setup.seeds) or self.settings.deterministic
        self._editable = {path: (folder.base / path).read_bytes() for path in setup.editable}
        self.files = {path: text.replace("\r\n", "\n") for path, text in decode_all(self._editable).items()}
        self._protected = folder.protected(setup)
        self._context = context_files(folder.base, self._protected, " ".join([self.settings.run, *self.files.values()]))
        self._preflight = Preflight(self.settings, folder.base, Secrets(bench.environment))

    @staticmethod
    def frozen_in(bench: Bench) -> Path:
        return bench.folder / "frozen"

    @classmethod
    def kept_by(cls, bench: Bench) -> Self | None:
        with suppress(FileNotFoundError, json.JSONDecodeError):
            project = Path(json.loads((bench.folder / _KEPT).read_text()))
            return cls(bench, project, Frozen.read(cls.frozen_in(bench)))
        return None

    def keep(self) -> None:
        (self._bench.folder / _KEPT).write_text(json.dumps(str(self._project)))

    @staticmethod
    def with_models(bench: Bench, settings: Settings) -> Settings:
        models = {key: getattr(bench.work.study.settings, key) for key in MODEL_KEYS}
        return settings.but(**models, proposer="llm", research_model=None, agent_command=None)

    @property
    def description(self) -> str:
        files = (f"# {path}\n{decode(text)}" for path, text in self._context.items())
        return "\n\n".join([self._facts, *files])[:_DESCRIBED]

    @property
    def _facts(self) -> str:
        settings, limits = self.settings, self.settings.constraints.items()
        facts = [
            f"Goal: {settings.goal or self._bench.work.study.question}",
            f"Command: {settings.run}",
            settings.evaluate and f"A sealed evaluator then scores {', '.join(settings.outputs)}: {settings.evaluate}",
            f"Metric: {settings.metric.name}, to {settings.metric.direction}",
            f"Files that may change: {', '.join(settings.edit)}",
            settings.timeout and f"An execution may take {settings.timeout:g} seconds",
            *(f"Constraint on {name}: {limit.model_dump(exclude_none=True)}" for name, limit in limits),
        ]
        return "\n".join(fact for fact in facts if fact)

    def sections(self, files: Texts | None = None) -> list[Section]:
        shown = {**self.files, **(files or {})}
        return [
            Section("The project", self._facts, 90, fenced=True),
            packages_section(self._frozen.setup.environment),
            Section("Protected files", "\n".join(self._protected[:_LISTED]), 10, fenced=True),
            *(
                Section(f"Protected file: {path}", decode(text), 30, fenced=True)
                for path, text in self._context.items()
            ),
            *(Section(f"Editable file: {path}", shown[path] or "\n", 70, fenced=True) for path in sorted(shown)),
        ]

    async def fingerprint(self, files: Texts) -> str:
        return await asyncio.to_thread(lambda: fingerprint(self._whole(files)))

    async def run(self, order: Order) -> Ran | str:
        engine, study = self._bench.engine, self._bench.work.study.id
        # A run on a copy that has been given up is not found again.
        stamp = await asyncio.to_thread(lambda: (self._bench.folder / _KEPT).stat().st_mtime_ns)
        try:
            ran = await self.carry_out(order, f"{order.key} {stamp:x}")
        except _NotStarted as limit:
            await self._bench.work.until_unpaused()  # with its time up, the study stops
            return str(limit)
        has_ever_run = any(run.baseline_metric is not None for run in runs_of(engine, study))
        if ran.nodes[BASELINE].status == "failed" and not has_ever_run:
            await asyncio.to_thread((self._bench.folder / _KEPT).unlink)
            raise AutosciError(f"{ran.run}: {ran.ending}\nMend the project, and `autosci-tui research resume {study}`.")
        return ran

    async def known_baseline(self) -> Ran | None:
        engine, study = self._bench.engine, self._bench.work.study.id
        runs = [run for run in runs_of(engine, study) if run.baseline_metric is not None and run.ended]
        return await observed(engine, runs[-1]) if runs else None

    async def recall(self, run: str, node: int) -> tuple[Texts, Ran] | None:
        engine = self._bench.engine
        if run not in engine.runs:
            return None
        changes = await engine.store(lambda store: changes_of(store, run, node))
        texts = {path: decode(text).replace("\r\n", "\n") for path, text in changes.items() if text is not None}
        return texts, await observed(engine, engine.runs[run])

    async def page(self, id: str) -> Entity | None:
        return await self._bench.engine.memory.get(id, Scope(project=self._bench.work.study.project))

    async def remember(self, write: Write) -> Written:
        return await self._bench.engine.memory.write(write, self._bench.work)

    def _whole(self, files: Texts) -> Files:
        return self._preflight.check(self._editable, files).files if files else self._editable

    def _settings_for(self, order: Order) -> Settings:
        """Without all that searches, waits for a human, or cuts an execution short. The study writes to memory."""
        work, settings = self._bench.work, self.with_models(self._bench, self.settings)
        if isinstance(budget := budget_for(work.left, order.reserve, len(order.versions)), NoRoom):
            raise _NotStarted(budget.reason)
        if not order.versions:  # nothing is there to review
            settings = settings.but(proposer="tuner", model=None, judge_model=None, fallback_model=None)
        return settings.but(
            budget=budget.but(disk=work.study.settings.budget.disk),
            seed=order.seed,
            holdout=settings.holdout if order.scores_holdout else None,
            proxy=None,
            smoke=None,
            review=False,
            veto_window=None,
            notify=None,
            baseline=settings.baseline.but(reuse=False),
            early_stop=settings.early_stop.but(enabled=False),
            lessons=settings.lessons.but(enabled=False),
            memory=settings.memory.but(write_back=False),
        )

    async def carry_out(self, order: Order, key: str) -> Ran:
        """Raises `OverBudget` if it has yet to start, and cannot."""
        engine, work, environment = self._bench.engine, self._bench.work, self._bench.environment

        def planned() -> list[Planned]:
            model = work.study.settings.model_for("research")
            return [Planned(each.hypothesis, self._whole(each.files), each.operation, model) for each in order.versions]

        async def start(tag: str) -> Run:
            settings, nodes = self._settings_for(order), await asyncio.to_thread(planned)
            repeats = [order.repeats.get(number, 0) for number in range(len(nodes) + 1)]
            name = _free_name(engine.runs, f"{work.study.id} {order.label}")
            new = NewRun(self._project, settings, environment, name, self._frozen, beside=self._bench.gateway)
            return await start_run(engine, replace(new, study=tag, planned=nodes, repeats=repeats))

        return await observed(engine, await carry_out(self._bench, key, order.label, start))


def _free_name(runs: Mapping[str, Run], words: str) -> str:
    name, taken = "-".join(words.lower().replace(",", "").split()), {run.name for run in runs.values()}
    return next(each for each in (name, *(f"{name}-{n}" for n in range(2, len(taken) + 3))) if each not in taken)


def packages_section(environment: Environment | None) -> Section:
    return Section("Installed packages (an experiment cannot install others)", listed(environment), 20, fenced=True)
