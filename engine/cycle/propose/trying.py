"""A graph's `test` of a proposal: the candidate's files, with the project's smoke command or a short start.

It is no experiment. A model learns only whether it crashed, and the error with its numbers masked.
"""

import asyncio
import re
from dataclasses import replace
from pathlib import Path

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.execute.checkpoints import OWN_FOLDER
from autosci.engine.cycle.execute.leasing import cores_each, thresholds_of
from autosci.engine.execute.gpus.lease import Claim, Lease
from autosci.engine.llm.replying import Tested
from autosci.engine.operator_graphs.sandboxed import NO_SANDBOX, run_job
from autosci.engine.project.changes.preflight import Preflight
from autosci.engine.project.placeholders import filled
from autosci.engine.project.source_text import Files
from autosci.engine.project.workspaces.workspace import create_workspace
from autosci.engine.propose.seam import Changes
from autosci.engine.sandbox.environment import in_workspace
from autosci.engine.sandbox.process import Job
from autosci.engine.text import duration, one_line
from autosci.store.records import BASELINE

_START, _SMOKE = 20.0, 120.0
_FRAME = re.compile(r'^\s*File "(?:.*/)?([^/"]+)", line \d+, in (\S+)\n(?: {4}(.*))?', re.MULTILINE)
_ERROR = re.compile(r"^(?:[\w.]+(?:Error|Exception)\b|.*\berror\b:).*", re.MULTILINE)


class Trying:
    def __init__(self, context: Context, preflight: Preflight) -> None:
        self._context, self._preflight, self._turn = context, preflight, asyncio.Lock()
        self._baseline_starts: bool | None = None

    async def test(self, node: int, parent: Files, changes: Changes) -> Tested:
        """Of changes that have passed preflight."""
        if obstacle := self._obstacle():
            return Tested(result="not_run", finding=obstacle)
        files = (await asyncio.to_thread(self._preflight.check, parent, changes)).files
        baseline = await self._context.files(BASELINE)
        async with self._turn, self._context.queue.turn(self._claim(node)) as lease:
            tested = await self._start({**dict.fromkeys(baseline), **files}, lease)
            if tested.result == "failed" and self._baseline_starts is None:
                self._baseline_starts = (await self._start({}, lease)).result == "passed"
        if tested.result == "failed" and not self._baseline_starts:
            return tested.but(result="not_run", finding="the baseline fails too, without the network and a GPU")
        return tested

    def _claim(self, node: int) -> Claim:
        """Beside a timed experiment, on its cores, a test would make that one look slower."""
        context = self._context
        return Claim(context.tree.run.id, node, thresholds_of(context.settings), cores=cores_each(context))

    def _obstacle(self) -> str | None:
        context = self._context
        if context.caller.mechanism == "none":
            return NO_SANDBOX
        if not context.backend.is_local:
            return "the experiments run on a cluster"
        if context.caller.cards_each and not context.settings.smoke:
            return "the project needs a GPU, and has no smoke command"
        return None

    async def _start(self, changes: dict[str, bytes | None], lease: Lease) -> Tested:
        try:
            ending, log = await run_job(self._context.folder.workspaces, lambda root: self._job(root, changes, lease))
        except OSError as error:
            return Tested(result="not_run", finding=f"it could not be started: {error.strerror}")
        if ending.stopped == "timeout" and not self._context.settings.smoke:
            return Tested(result="passed", finding=f"it was still running after {duration(_START)}", log=log)
        if ending.stopped and ending.stopped != "over_limit":
            return Tested(result="not_run", finding=f"it was stopped: {ending.detail or ending.stopped}", log=log)
        if ending.status == 0 and not ending.stopped:
            return Tested(result="passed", log=log)
        return Tested(
            result="failed", finding=masked_error(f"error: {ending.detail}" if ending.detail else log), log=log
        )

    def _job(self, root: Path, changes: dict[str, bytes | None], lease: Lease) -> Job:
        context, settings = self._context, self._context.settings
        workspace = root / "workspace" / context.project.name
        create_workspace(context.folder.base, workspace, changes)
        (workspace / OWN_FOLDER).mkdir(exist_ok=True)
        confinement = context.confinement(scratch=root / "scratch")
        command = filled(settings.smoke or settings.run, settings, context.folder.base, changes)
        environment = in_workspace(context.environment_without_secrets, context.project, workspace) | {
            "AUTOSCI_SEED": str(settings.seed),
            "AUTOSCI_RESULT": str(workspace / ".autosci-result.json"),
            "AUTOSCI_CHECKPOINT": str(workspace / OWN_FOLDER),
            "CUDA_VISIBLE_DEVICES": "",
            "WANDB_MODE": "disabled",
        }
        return Job(
            command.replace("{seed}", str(settings.seed)),
            workspace,
            environment,
            timeout=_SMOKE if settings.smoke else _START,
            cores=lease.threads,
            secrets=context.secrets.names_by_value,
            confinement=replace(confinement, settings=settings.sandbox.but(network=False, write=[])),
        )


def masked_error(log: str) -> str:
    """The last frames and the last error. Neither holds a digit, so neither can carry the metric."""
    frames = [f"in {file}, {function}: {code}" for file, function, code in _FRAME.findall(log)[-3:]]
    error = (_ERROR.findall(log) or ["it ended with a failure, and named no error"])[-1]
    return "\n".join(re.sub(r"\d+", "#", one_line(line)) for line in [*frames, error])
