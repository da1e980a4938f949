"""The sandbox, and the engine with its store."""

import os
from collections.abc import Iterator
from contextlib import suppress

from autosci.engine.api import AutosciError, UsageError
from autosci.engine.api.process.logout import logout_risk, why_it_survives
from autosci.engine.api.replies import Finding
from autosci.engine.doctor.patient import Patient, finding, nearest_existing
from autosci.engine.sandbox.mechanisms import choose_mechanism, overlay_works
from autosci.engine.text import counted, size
from autosci.store.records import Mechanism


def check_sandbox(patient: Patient) -> Iterator[Finding]:
    try:
        mechanism, warning = choose_mechanism(patient.settings.sandbox, patient.environment)
    except AutosciError as error:
        yield finding("sandbox", "failure", str(error))
        return
    if warning:
        problem, _, advice = warning.partition(". ")
        yield finding("sandbox", "warning", f"{problem}.", advice)
    else:
        yield finding("sandbox", "ok", f"Experiments are confined by {mechanism}.")
    with suppress(UsageError):  # about `scratch`, which the disks' check reports
        yield _workspaces(patient, mechanism)


def _workspaces(patient: Patient, mechanism: Mechanism) -> Finding:
    state, copies = patient.client.home.root, "Workspaces are full copies, which is slow only for a large project"
    if patient.settings.backend == "slurm" or not patient.settings.sandbox.overlay:
        cause = "jobs on Slurm get no overlay" if patient.settings.sandbox.overlay else "[sandbox] overlay is off"
        return finding("sandbox", "note", f"{copies}: {cause}.")
    if mechanism != "bubblewrap":
        return finding("sandbox", "note", f"{copies}: an overlay needs bubblewrap.")
    lower, upper = nearest_existing(state), nearest_existing(patient.scratch() or state)
    if overlay_works(patient.environment.get("PATH", os.defpath), lower, upper):
        return finding("sandbox", "ok", "A large project's workspaces are overlays, and need no copying.")
    advice = "That takes bubblewrap 0.11 or later, Linux 5.11 or later, and scratch on a local disk such as ext4."
    return finding("sandbox", "note", f"{copies}: an overlay cannot be mounted in {upper}.", advice)


def check_engine(patient: Patient) -> Iterator[Finding]:
    """It is started as for any command: nothing else shows as surely that the store opens, and where it ends up."""
    client = patient.client
    try:
        if not client.engine_status().running:
            client.runs()
        status = client.engine_status()
    except AutosciError as error:
        advice = "" if "AUTOSCI_HOME" in str(error) else "To work meanwhile, set AUTOSCI_HOME to another folder."
        yield finding("engine", "failure", str(error), advice)
        yield finding("logout", "note", "This is checked once the engine runs.")
        return
    live = f", with {', '.join(status.live_runs)} live" if status.live_runs else ""
    yield finding("engine", "ok", f"Version {status.version} is running as pid {status.pid}{live}.")
    if status.outdated:
        problem, _, advice = status.outdated.partition(". ")
        yield finding("engine", "warning", f"{problem}.", advice)
    runs = client.runs()
    holds = f"{counted(len(runs), 'run')} in {size(client.home.store.stat().st_size)}"
    yield finding("engine", "ok", f"The store opens, and holds {holds}.")
    if interrupted := [run.id for run in runs if run.state == "interrupted" and not run.imported]:
        advice = f"`autosci-tui resume {interrupted[-1]}` collects its experiments, and goes on."
        yield finding("engine", "note", f"Interrupted: {', '.join(interrupted)}.", advice)
    yield _logout(status.pid or os.getpid())


def _logout(pid: int) -> Finding:
    if risk := logout_risk(pid):
        return finding("logout", "warning", risk.text, risk.advice)
    return finding("logout", "ok", f"The engine outlasts a logout: {why_it_survives(pid)}.")
