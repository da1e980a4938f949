"""Looking at the engine, stopping it and replacing it, whatever its version."""

import fcntl
import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from autosci.engine.api import commands
from autosci.engine.api.commands import Command, R
from autosci.engine.api.commands.research import ResumeStudy
from autosci.engine.api.process.build import Build, installed_build
from autosci.engine.api.process.connection import EngineGone, Replies, engine_holds_lock, launch_engine
from autosci.engine.api.process.home import Home
from autosci.engine.api.process.notices import difference, running_build
from autosci.engine.api.replies import Checkup, EngineStatus, HeldRun, HeldRuns, Restarted
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.text import one_line

_NO_HAND_OVER = "The old engine could not hand over the runs' environments, so they now have this shell's."


def status(home: Home) -> EngineStatus:
    try:
        found = _ask(home, commands.GetStatus())
    except EngineGone:
        return EngineStatus(running=False, home=str(home.root))
    notice = difference(home, running_build(home))
    return found.but(outdated=notice and notice.text)


def stop(home: Home) -> EngineStatus:
    try:
        last = _ask(home, commands.StopEngine())
    except EngineGone:
        return status(home)
    _await_exit(home, last.pid)
    return last.but(running=False, pid=None, stopped=True)


def restart(home: Home, downgrade: bool) -> Restarted:
    status(home)  # so that another host's folder is not touched
    with _only_restart(home):
        before, held, studies, warnings = status(home), list[HeldRun](), list[HeldRun](), list[str]()
        if before.running:
            warnings += _check_direction(before, running_build(home), downgrade)
            _check_new_engine_loads()
            try:
                handed = _ask(home, commands.HandOver())
            except UsageError:
                handed = _stop_without_hand_over(home)
                warnings += [_NO_HAND_OVER] if handed.runs else []
            held, studies = handed.runs, handed.studies
            _await_exit(home, handed.pid)
        try:
            launch_engine(home).close()
        except AutosciError as error:
            waiting = ", ".join(run.run for run in held)
            raise AutosciError(f"{error} `resume` will continue {waiting}." if held else str(error)) from error
        failed = {}
        for run in held:
            try:
                receipt = _ask(home, commands.TakeOver(run=run.run, environment=run.environment, paused=run.paused))
                warnings += [f"{run.run}: {warning}" for warning in receipt.warnings]
            except AutosciError as error:
                failed[run.run] = str(error)
        for study in studies:
            try:
                _ask(home, ResumeStudy(study=study.run, environment=study.environment, paused=study.paused))
            except AutosciError as error:
                failed[study.run] = str(error)
        held = [*held, *studies]
        return Restarted(
            **dict(status(home)),
            previous_version=before.version,
            resumed=[run.run for run in held if not run.paused and run.run not in failed],
            paused=[run.run for run in held if run.paused and run.run not in failed],
            failed=failed,
            warnings=warnings,
        )


def examine(home: Home, path: str | None, settings: Mapping[str, Any]) -> Checkup:
    """In a child process, which may load all of the engine, and has the caller's environment as a run would."""
    request = json.dumps({"home": str(home.root), "path": path, "settings": settings}, default=str)
    answer, problem = _python("-m", "autosci.engine.doctor", given=request)
    if problem:
        raise AutosciError(f"The checks could not run: {problem}. Install autosci-tui again.")
    reply = json.loads(answer.strip().rpartition("\n")[2])
    if "error" in reply:
        raise UsageError(reply["error"])
    return Checkup.model_validate(reply)


def _ask(home: Home, command: Command[R]) -> R:
    [reply] = Replies(home, command, start_engine=False)
    return reply


def _await_exit(home: Home, pid: int | None) -> None:
    while engine_holds_lock(home) and status(home).pid in (None, pid):
        time.sleep(0.02)


@contextmanager
def _only_restart(home: Home) -> Iterator[None]:
    """A lock, so that other clients stop waiting if this one dies."""
    home.create()
    with home.restart_lock.open("w") as lock:
        with suppress(OSError):  # if the file system has no locks, the engine says so
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _check_direction(engine: EngineStatus, running: Build | None, downgrade: bool) -> list[str]:
    installed = installed_build()
    running = running or installed._replace(version=engine.version or "0")
    if not installed.is_older_than(running):
        return []
    newer = f"The engine runs autosci-tui {running.version}, which is newer than this client's {installed.version}"
    if installed.store_format < running.store_format:
        raise UsageError(f"{newer}. This one could not read its store, so it was left running. Upgrade this one.")
    if not downgrade:
        raise UsageError(f"{newer}, so it was left running. Upgrade this one, or add --downgrade.")
    return [f"The engine went back from autosci-tui {running.version} to {installed.version}."]


def _check_new_engine_loads() -> None:
    if problem := _python("-c", "import autosci.engine.service.process.daemon")[1]:
        raise AutosciError(
            f"The installed autosci-tui does not load ({problem}), so the engine was left running. Install it again."
        )


def _stop_without_hand_over(home: Home) -> HeldRuns:
    paused: set[str] = set()
    with suppress(AutosciError):
        paused = {run.id for run in _ask(home, commands.ListRuns()).runs if run.state == "paused"}
    last = _ask(home, commands.StopEngine())
    runs = [HeldRun(run=run, paused=run in paused, environment=dict(os.environ)) for run in last.live_runs]
    return HeldRuns(pid=last.pid or 0, runs=runs)


def _python(*arguments: str, given: str = "") -> tuple[str, str | None]:
    """What it printed, and why it failed if it did."""
    import subprocess

    done = subprocess.run(
        [sys.executable, "-P", *arguments], input=given, capture_output=True, text=True, errors="replace"
    )
    last_words = one_line(done.stderr.strip().rpartition("\n")[2]) or f"status {done.returncode}"
    return done.stdout, last_words if done.returncode else None
