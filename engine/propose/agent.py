"""The `agent` proposer: runs any command in a scratch copy, and takes what it changed as the proposal."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autosci.engine.files import remove_folder
from autosci.engine.llm import Prompt, render_sections
from autosci.engine.project.globs import Globs
from autosci.engine.project.source_text import LARGEST_EDITABLE, decode, encode
from autosci.engine.project.workspaces.workspace import create_workspace, files_in, touched_files
from autosci.engine.propose.seam import Brief, Proposal, ProposalFailed, ProposerBroke
from autosci.engine.propose.sections import project_sections, target_sections
from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.environment import in_workspace
from autosci.engine.sandbox.forking import FORKER
from autosci.engine.sandbox.process import Exit, Job, SupervisedProcess, log_tail
from autosci.engine.secrets import Secrets
from autosci.engine.skills import load_skill
from autosci.engine.tasks import uncancelled
from autosci.engine.text import duration, one_line, printable

_PATIENCE = 60.0
_TRIES = 3
"""An interruption is no failed idea, but each try costs the user money."""
_SCRATCH = "scratch"


@dataclass(frozen=True)
class AgentProposer:
    command: str
    timeout: float
    environment: Mapping[str, str]
    """The caller's, with their keys."""
    project: Path
    base: Path
    folder: Path
    """Each proposal gets a folder in here, which keeps its brief and the agent's output."""
    outputs: Sequence[str]
    """Protected files that the project's own command rewrites, as it will if the agent tries it."""
    confine: Callable[[Path, Path], Confinement]
    """From a folder for temporary files, and the brief."""

    async def propose(self, brief: Brief) -> Proposal:
        folder = self.folder / str(brief.node)
        scratch, process = folder / _SCRATCH / "workspace" / self.project.name, SupervisedProcess(folder, FORKER)
        try:
            for _ in range(_TRIES):
                job = await uncancelled(asyncio.to_thread(self._prepare, brief, folder, scratch))
                await uncancelled(asyncio.to_thread(process.start, job))
                if (ending := await _ended(process)).stopped != "interrupted":
                    break
            self._check(ending, process)
            changes = await asyncio.to_thread(self._collect, brief, scratch)
        finally:
            await uncancelled(_clear_away(process))
        hypothesis = brief.idea.hypothesis if brief.idea else _last_line(folder / "stdout")
        return Proposal(hypothesis, changes, skill_version=load_skill("target").version)

    def _prepare(self, brief: Brief, folder: Path, scratch: Path) -> Job:
        remove_folder(folder)
        create_workspace(self.base, scratch, self._parent_files(brief))
        skill = load_skill("target")
        skill = replace(skill, rules=(*load_skill("propose").rules, *skill.rules))
        prompt = Prompt.of(skill, [*project_sections(brief), *target_sections(brief)])
        text = f"# Proposal {brief.node}\n\n{prompt.system}\n\n{render_sections(prompt.sections)}\n"
        (folder / "brief.md").write_text(text, encoding="utf-8")
        environment = {
            **in_workspace(self.environment, self.project, scratch),
            "AUTOSCI_BRIEF": str(folder / "brief.md"),
            "AUTOSCI_NODE": str(brief.node),
            "AUTOSCI_SEED": str(brief.seed),
        }
        secrets = Secrets(self.environment).names_by_value
        return Job(
            self.command,
            scratch,
            environment,
            self.timeout,
            secrets=secrets,
            keep_stdout=True,
            confinement=self.confine(folder / _SCRATCH / "private", folder / "brief.md"),
        )

    def _parent_files(self, brief: Brief) -> dict[str, bytes | None]:
        files: dict[str, bytes | None] = dict.fromkeys(brief.deleted)
        for path, text in brief.files.items():
            original = self.base / path
            files[path] = encode(text, like=original.read_bytes() if original.is_file() else b"")
        return files

    def _check(self, ending: Exit, process: SupervisedProcess) -> None:
        if ending.stopped == "timeout":
            raise ProposalFailed(f"the agent was still running after {duration(self.timeout)} (agent_timeout)")
        if ending.stopped == "over_limit":
            raise ProposalFailed(f"the agent was killed: {ending.detail}")
        if ending.stopped == "interrupted":
            raise ProposerBroke(f"the agent was interrupted: {ending.detail}")
        if ending.stopped or ending.status:
            how = "was killed" if ending.stopped else f"ended with exit status {ending.status}"
            raise ProposerBroke(f"the agent {how}: {_last_line(process.log) or 'it printed nothing'}")

    def _collect(self, brief: Brief, scratch: Path) -> dict[str, str | None]:
        """New files outside the editable globs are the agent's own litter, and are ignored."""
        editable, before = Globs(brief.editable), self._parent_files(brief)
        touched = [path for path in touched_files(self.base, scratch, before) if path not in self.outputs]
        if touched:
            allowed = ", ".join(brief.editable)
            raise ProposalFailed(f"it changes {touched[0]}, which is protected: only {allowed} may be edited")
        after: dict[str, str] = {}
        for path in files_in(scratch):
            if path in before or (editable.match(path) and not (self.base / path).exists()):
                with (scratch / path).open("rb") as file:
                    after[path] = decode(file.read(2 * LARGEST_EDITABLE))
        paths = sorted({*brief.files, *after})
        return {path: after.get(path) for path in paths if after.get(path) != brief.files.get(path)}


async def stop_abandoned_agents(folder: Path) -> None:
    """Those that a killed engine left running. Nobody would collect their work, and it costs the user money."""
    for scratch in await asyncio.to_thread(lambda: list(folder.glob(f"*/{_SCRATCH}"))):
        await _clear_away(SupervisedProcess(scratch.parent))


async def _ended(process: SupervisedProcess) -> Exit:
    while (ending := await process.wait(_PATIENCE)) is None:
        pass
    return ending


async def _clear_away(process: SupervisedProcess) -> None:
    await asyncio.to_thread(process.cancel)
    await _ended(process)
    await asyncio.to_thread(remove_folder, process.folder / _SCRATCH)


def _last_line(file: Path) -> str:
    return one_line(printable(log_tail(file)).strip().rpartition("\n")[2], 500)
