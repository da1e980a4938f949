"""`python -m autosci.engine.doctor` reads a request as JSON, and prints a `Checkup`."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from autosci.engine.api import Client
from autosci.engine.api.replies import Checkup, Finding
from autosci.engine.doctor import disks, gpus, services, system
from autosci.engine.doctor.patient import Patient, finding
from autosci.engine.errors import UsageError
from autosci.engine.project.command import check_holds_no_key, find_interpreter
from autosci.engine.project.formats import recognise, source_of
from autosci.engine.project.settings_file import FILE_NAME, overlay, validated
from autosci.engine.secrets import Secrets
from autosci.engine.text import storable
from autosci.store.records import FORMAT_TITLES

_NO_PROJECT = {"run": "true", "edit": ["*"], "metric": {"name": "loss", "direction": "minimize"}}
_CHECKS: dict[str, Callable[[Patient], Iterable[Finding]]] = {
    "GPUs": gpus.check_gpus,
    "sandbox": system.check_sandbox,
    "disk": disks.check_disks,
    "engine": system.check_engine,
    "model": services.check_models,
    "Slurm": services.check_slurm,
}


def examine(client: Client, path: str | None, flags: Mapping[str, Any]) -> Checkup:
    patient = Patient(client, dict(os.environ), validated(overlay(_NO_PROJECT, flags), "doctor", flags), None)
    check_holds_no_key(patient.settings, Secrets(os.environ))
    patient, about_project = _with_project(patient, path, flags)
    with ThreadPoolExecutor(len(_CHECKS)) as threads:  # most of them wait for something
        by_area = threads.map(lambda area: _run(area, patient), _CHECKS)
        found = [about_project, *chain.from_iterable(by_area)]
    redact = Secrets(os.environ).redact
    return Checkup(
        ok=all(one.level != "failure" for one in found),
        project=patient.project and storable(str(patient.project)),
        findings=[one.but(text=redact(one.text), advice=redact(one.advice)) for one in found],
    )


def _with_project(patient: Patient, path: str | None, flags: Mapping[str, Any]) -> tuple[Patient, Finding]:
    place = Path(path or ".").resolve()
    if path is None and not Path(FILE_NAME).is_file() and not _is_recognised(place, flags, patient):
        advice = "`autosci-tui doctor PATH` checks a project's settings too."
        return patient, finding("project", "note", f"There is no {FILE_NAME} here.", advice)
    source = source_of(place, flags, patient.environment)
    try:
        settings = source.load(flags)
        check_holds_no_key(settings, Secrets(patient.environment))
    except UsageError as error:
        return patient, finding("project", "failure", str(error), "The other checks use the default settings.")
    interpreter = find_interpreter(settings.run, source.project, patient.environment)
    what = f"{source.project} is {FORMAT_TITLES[settings.format]}" if settings.format else f"{source.file} is valid"
    text = what + (f", and runs with {interpreter}" if interpreter else "")
    return replace(patient, settings=settings, project=source.project), finding("project", "ok", f"{text}.")


def _is_recognised(place: Path, flags: Mapping[str, Any], patient: Patient) -> bool:
    """The working folder was not asked about, so what is wrong with it must not stop the other checks."""
    try:
        return recognise(place, flags, patient.environment) is not None
    except UsageError:
        return False


def _run(area: str, patient: Patient) -> list[Finding]:
    found: list[Finding] = []
    try:
        found.extend(_CHECKS[area](patient))
    except Exception as error:  # the other checks are still worth having
        found.append(finding(area, "warning", f"This could not be checked ({type(error).__name__}: {error})."))
    return found


if __name__ == "__main__":
    request = json.load(sys.stdin)
    try:
        checkup = examine(Client(request["home"], notify=lambda _: None), request["path"], request["settings"])
    except UsageError as wrong_call:
        print("\n" + json.dumps({"error": str(wrong_call)}))
    else:
        print("\n" + json.dumps(checkup.model_dump()))
