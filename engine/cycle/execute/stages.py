"""The commands of one execution, each with its workspace: `run`, the project's checks, and the evaluator.

All of this blocks.
"""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.execute.checkpoints import OWN_FOLDER
from autosci.engine.cycle.execute.jobs import EVALUATE, RUN, job_for
from autosci.engine.execute.metrics.files.finding import Place
from autosci.engine.execute.metrics.files.staleness import note_stale_files
from autosci.engine.execute.watch import RESULT_FILE
from autosci.engine.files import remove_folder
from autosci.engine.kernels.project import harness_paths
from autosci.engine.project.formats.openevolve import runs_the_candidate
from autosci.engine.project.placeholders import filled
from autosci.engine.project.seeds import reseed
from autosci.engine.project.source_text import changed, decode_all, encode
from autosci.engine.project.workspaces.downloads import keep_downloads
from autosci.engine.project.workspaces.hidden import add_hidden
from autosci.engine.project.workspaces.layers import Layers, work_folder
from autosci.engine.project.workspaces.outputs import can_run_code, hand_over_outputs
from autosci.engine.project.workspaces.workspace import create_workspace, is_quick_to_copy, touched_files, written_files
from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.mechanisms import overlay_works
from autosci.engine.sandbox.overlay import Overlay
from autosci.engine.sandbox.process import Job
from autosci.store.records import BASELINE, Execution, Protection, Purpose, Settings

_NO_OVERLAY = "no-overlay"
"""In the run's folder, once a command has failed because of one."""

Changes = Mapping[str, bytes | None]


def commands_of(settings: Settings, purpose: Purpose) -> dict[str, str]:
    """By stage, in order."""
    checks = {f"check-{n}": check for n, check in enumerate(settings.checks, start=1) if purpose == "screen"}
    evaluator = settings.holdout if purpose == "holdout" else settings.evaluate
    if purpose == "smoke":
        return {RUN: settings.smoke or settings.run}
    return {
        RUN: (settings.proxy if purpose == "proxy" else None) or settings.run,
        **checks,
        **({EVALUATE: evaluator} if evaluator else {}),
    }


@dataclass(frozen=True)
class Stage:
    """The current stage of an execution."""

    context: Context
    execution: Execution
    _reseeded: list[tuple[dict[str, bytes | None], str]] = field(default_factory=list, init=False, compare=False)
    """Needed both before and after `run`, and slow to work out."""

    @property
    def command(self) -> str:
        return commands_of(self.context.settings, self.execution.purpose)[self.execution.stage]

    @property
    def following(self) -> str | None:
        names = list(commands_of(self.context.settings, self.execution.purpose))
        return next(iter(names[names.index(self.execution.stage) + 1 :]), None)

    @cached_property
    def folder(self) -> Path:
        folder = self.context.folder.execution(self.execution.id)
        return folder if self.execution.stage == RUN else folder / self.execution.stage

    @cached_property
    def all_workspaces(self) -> Path:
        return self.context.folder.workspaces / str(self.execution.id)

    @cached_property
    def workspace(self) -> Path:
        return self._workspace_of(self.execution.stage)

    @property
    def place(self) -> Place:
        return Place(self.workspace, self.context.folder.base, self.all_workspaces / self.execution.stage / "scratch")

    @property
    def has_outputs_of_run(self) -> bool:
        """A scratch disk may have been wiped."""
        return self._workspace_of(RUN).is_dir()

    @property
    def _is_first(self) -> bool:
        return self.execution.node == BASELINE and self.execution.purpose == "screen"

    def _workspace_of(self, stage: str) -> Path:
        # It keeps the project's name, which some tools read.
        return self.all_workspaces / stage / "workspace" / self.context.project.name

    def prepare(self, changes: Changes) -> tuple[Job, Protection | None]:
        """Raises MissingOutput. The protection is what holds once the outputs are known."""
        base, stage, protection = self.context.folder.base, self.execution.stage, self.execution.protection
        self._clear_earlier_try()
        (self.folder / RESULT_FILE).parent.mkdir(parents=True)
        overlay = self._takes_overlay()
        if stage == RUN:
            seeded, command = self._seeded(changes)
            create_workspace(base, self.workspace, seeded, overlay)
            (self.workspace / OWN_FOLDER).mkdir(exist_ok=True)
            return self._job(command, changes), protection
        create_workspace(base, self.workspace, {} if stage == EVALUATE else changes, overlay)
        baseline = self.context.tree.screen(BASELINE) or self.execution
        made, own = Layers.of(base, self._workspace_of(RUN)), Layers.of(base, self.workspace)
        outputs = hand_over_outputs(made, own, self.context.settings, baseline.touched)
        if stage == EVALUATE:
            add_hidden(self.context.folder.hidden, own)
            is_program = self.context.settings.format == "openevolve" and runs_the_candidate(outputs)
            if protection and (is_program or can_run_code(self.workspace, outputs)):
                protection = protection.but(metric="shared-process")
        return self._job(self.command, changes), protection

    def own_files(self, changes: Changes) -> set[str]:
        """Those in the workspace of `run` that the engine wrote."""
        return set(self._seeded(changes)[0])

    def _clear_earlier_try(self) -> None:
        """A stage that was cut off is done again in the same folders."""
        if (self.folder / RESULT_FILE).parent.exists():
            remove_folder((self.folder / RESULT_FILE).parent)
            remove_folder(self.all_workspaces / self.execution.stage)
            (self.folder / "log").unlink(missing_ok=True)

    def _takes_overlay(self) -> bool:
        context, folder = self.context, self.context.folder
        if not (context.settings.sandbox.overlay and context.caller.mechanism == "bubblewrap"):
            return False
        if not context.backend.is_local or is_quick_to_copy(folder.base) or (folder.root / _NO_OVERLAY).exists():
            return False
        folder.workspaces.mkdir(parents=True, exist_ok=True)
        return overlay_works(context.caller.environment.get("PATH", os.defpath), folder.root, folder.workspaces)

    def touched(self, changes: Changes) -> list[str]:
        """After `run`: the project's files that it has changed."""
        base, seeded = self.context.folder.base, self._seeded(changes)[0]
        ours = {path: content for path, content in seeded.items() if content != changes.get(path)}
        layers = Layers.of(base, self.workspace)
        rewritten = [path for path, content in ours.items() if layers.read(path) != content]
        if self.execution.node == BASELINE:
            # It may write the very results that the project holds already. They are its output all the same.
            written = [path for path in written_files(base, self.workspace) if path not in ours]
            kept = keep_downloads(base, self.workspace, self.context.settings) if self._is_first else []
            return [*written, *rewritten, *kept]
        return touched_files(base, self.workspace, seeded) + rewritten

    def append_log(self) -> None:
        """So that an execution has one log. After a restart this may happen twice, and must then do no harm."""
        with self.context.folder.log(self.execution.id).open("ab") as whole:
            whole.truncate(self.execution.log_size)
            whole.write(f"\n--- {self.execution.stage}: {self.command} ---\n".encode())
            if (self.folder / "log").exists():
                with (self.folder / "log").open("rb") as own:
                    shutil.copyfileobj(own, whole)

    @property
    def confinement(self) -> Confinement:
        context, execution = self.context, self.execution
        is_early = self._is_first or (execution.node == BASELINE and execution.is_preliminary)
        confinement = context.confinement(
            scratch=self.all_workspaces / execution.stage / "scratch",
            writable=[(self.folder / RESULT_FILE).parent],
            readable=harness_paths(context.settings),
            sees_hidden=execution.stage == EVALUATE,
            # What reads hidden files must not fill caches that candidates read.
            users_own_code=is_early and not (execution.stage == EVALUATE and context.tree.setup.hidden),
        )
        folder, work = context.folder, work_folder(self.workspace)
        return replace(
            confinement,
            overlay=Overlay(folder.base, work, folder.root / _NO_OVERLAY) if work.is_dir() else None,
            spares=folder.workspaces / "spares" if context.backend.is_local else None,
            workers=context.settings.workers,
        )

    def _seeded(self, changes: Changes) -> tuple[dict[str, bytes | None], str]:
        """The node's changes and the command, with every seed that was found set to this execution's."""
        context = self.context
        if not self._reseeded:
            files = changed(context.seeded_files, changes)
            texts, command = reseed(decode_all(files), self.command, self.execution.seed, context.settings.keep_seeds)
            seeded = {**changes, **{path: encode(text, like=files[path]) for path, text in texts.items()}}
            self._reseeded.append((seeded, command))
        return self._reseeded[0]

    def _job(self, command: str, changes: Changes) -> Job:
        command = filled(command, self.context.settings, self.context.folder.base, changes)
        note_stale_files(self.place, self.context.settings.metric.file, self.folder)
        return job_for(self.context, self.execution, command, self.folder, self.workspace, self.confinement)
