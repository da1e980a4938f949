"""The subcommands that look after the machine, the disk and the engine."""

import re
import shutil
import textwrap
from pathlib import PurePath

from autosci.engine.api.replies import Checkup, Cleanup, EngineStatus, Reclaimed
from autosci.engine.api.text import counted, size
from autosci.tui import wording
from autosci.tui.cli.busy import busy
from autosci.tui.cli.invocation import Invocation, warn
from autosci.tui.cli.plain import table

_WIDEST = 100
_LEVELS = {"ok": "ok", "note": "-", "warning": "WARN", "failure": "FAIL"}
_RUBBISH = {
    "workspaces": "workspaces",
    "agent_copies": "agents' copies",
    "leftovers": "leftovers of executions",
    "checkpoints": "checkpoints",
    "artifacts": "artifacts",
    "project_copy": "copy of the project",
    "staging": "abandoned staging folder",
    "demo": "copy of a demo",
    "backup": "backup of the store",
    "wandb": "synced wandb runs",
}


def status(call: Invocation) -> None:
    found = call.client.engine_status()
    if found.outdated:
        warn(found.outdated)
    call.answer(found, _engine_status(found))


@busy("starting the engine")
def start(call: Invocation) -> None:
    call.client.runs()
    call.answer(found := call.client.engine_status(), _engine_status(found))


@busy("stopping the engine")
def stop(call: Invocation) -> None:
    call.answer(found := call.client.stop_engine(), _engine_status(found))


@busy("restarting the engine")
def restart(call: Invocation) -> int:
    restarted = call.client.restart_engine(downgrade=call.arguments.downgrade)
    for warning in restarted.warnings:
        warn(warning)
    call.answer(restarted, restarted.message)
    return int(bool(restarted.failed))


def delete(call: Invocation) -> None:
    run = call.client.find(call.arguments.run)
    if not call.arguments.yes:
        offline = sum(not kept.synced for kept in call.client.wandb(run.id).runs)
        also = f", with {counted(offline, 'wandb run')} not yet synced," if offline else ""
        call.confirm_deletion(run.id, f"{run.id} ({run.name}) and its logs{also}", wording.deletion(run))
    receipt = call.client.delete(run.id)
    call.answer(receipt, receipt.message)


@busy("checking this machine")
def doctor(call: Invocation) -> int:
    checkup = call.client.doctor(call.arguments.path, **call.arguments.settings)
    call.answer(checkup, _checkup(checkup))
    return int(not checkup.ok)


@busy("measuring what can be freed")
def gc(call: Invocation) -> int:
    given = call.arguments
    cleanup = call.client.gc(given.run, dry_run=given.dry_run, older_than=given.older_than)
    call.answer(cleanup, _cleanup(cleanup))
    return 0


def _engine_status(status: EngineStatus) -> str:
    runs, studies = ", ".join(status.live_runs), ", ".join(status.live_studies)
    if status.running:
        return (
            f"The engine is running: version {status.version}, pid {status.pid}, in {status.home}. "
            f"Live runs: {runs or 'none'}.{f' Live studies: {studies}.' if studies else ''}"
        )
    if studies:
        return (
            f"The engine has stopped, and interrupted {', '.join([*status.live_studies, *status.live_runs])}. "
            f"`autosci-tui research resume {status.live_studies[0]}` goes on with a study and its runs."
        )
    if runs:
        return f"The engine has stopped, and interrupted {runs}. Experiments in flight go on; `resume` collects them."
    return "The engine has stopped." if status.stopped else f"No engine is running in {status.home}."


def _checkup(checkup: Checkup) -> str:
    lines, area = [], ""
    for finding in checkup.findings:
        head = f"{'' if finding.area == area else finding.area:8} {_LEVELS[finding.level]:4}  "
        lines += _wrapped(finding.text, head)
        lines += _wrapped(finding.advice, "-> ".rjust(len(head) + 3))
        area = finding.area
    failures, warnings = (sum(f.level == level for f in checkup.findings) for level in ("failure", "warning"))
    verdict = f"{counted(failures, 'problem')} would make a run fail." if failures else "Nothing would make a run fail."
    return "\n".join([*lines, "", verdict + (f" {counted(warnings, 'warning')}." if warnings else "")])


def _cleanup(cleanup: Cleanup) -> str:
    rows = [[size(item.size).rjust(8), _RUBBISH[item.kind], _whose(item)] for item in cleanup.items]
    lines = [table(rows), ""] if rows else []
    will = "would" if cleanup.dry_run else "can"
    if thinned := [item.run for item in cleanup.items if item.kind == "project_copy" and item.run]:
        still = "could still" if cleanup.dry_run else "can still"
        lines += _wrapped(f"{', '.join(thinned)} {still} be browsed, reported, exported and applied, but not resumed.")
    if any(item.kind == "demo" for item in cleanup.items):
        lines += _wrapped(f"A demo without its copy {will} be applied only with --patch.")
    lines += [line for reason in cleanup.kept for line in _wrapped(reason)]
    if not cleanup.items:
        return "\n".join([*lines, "There is nothing to free."])
    total = size(cleanup.freed)
    return "\n".join([*lines, f"Without --dry-run, this frees {total}." if cleanup.dry_run else f"Freed {total}."])


def _whose(item: Reclaimed) -> str:
    path = PurePath(item.path)
    return f"{item.run}, {path.name}" if item.kind == "artifacts" else item.run or "/".join(path.parts[-2:])


def _wrapped(text: str, head: str = "") -> list[str]:
    """A command in backquotes, and a path, stay on one line, so that they can be copied."""
    width, lines = max(40, min(shutil.get_terminal_size().columns - 1, _WIDEST)), list[str]()
    for paragraph in re.sub(r"`[^`\n]{1,55}`", lambda command: command[0].replace(" ", "\0"), text).splitlines():
        lines += textwrap.wrap(
            paragraph,
            width,
            initial_indent=" " * len(head) if lines else head,
            subsequent_indent=" " * len(head),
            break_long_words=False,
            break_on_hyphens=False,
        )
    return [line.replace("\0", " ") for line in lines]
