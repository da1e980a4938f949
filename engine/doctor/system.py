"""The sandbox, and the engine with its store."""

import os
from collections.abc import Iterator

from autosci.engine.api import AutosciError
from autosci.engine.api.logout import logout_risk, why_it_survives
from autosci.engine.api.replies import Finding
from autosci.engine.doctor.patient import Patient, finding
from autosci.engine.sandbox.mechanisms import choose_mechanism
from autosci.engine.text import counted, size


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
