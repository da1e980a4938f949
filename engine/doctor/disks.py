"""Room for the state folder and for the workspaces. Only a real write shows a quota."""

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from autosci.engine.api.process.host import network_file_system
from autosci.engine.api.replies import Finding
from autosci.engine.doctor.patient import Patient, finding, nearest_existing
from autosci.engine.errors import UsageError
from autosci.engine.text import size

_found = partial(finding, "disk")
_TRIAL_BYTES = 32 << 20
_LITTLE_ROOM = 2 << 30
_GC = "`autosci-tui gc` frees what old runs hold."


def check_disks(patient: Patient) -> Iterator[Finding]:
    root, scratch = patient.client.home.root, patient.settings.scratch
    yield _room("The state folder", root, "set AUTOSCI_HOME to a folder on another disk")
    if kind := network_file_system(root):
        is_slow = not scratch and patient.settings.backend == "local"
        text = f"It is on a network file system ({kind}), and one host at a time can use it."
        advice = 'Workspaces are quicker on a local disk: set scratch = "/tmp" or the like in autosci.toml.'
        yield _found("warning" if is_slow else "note", text, advice if is_slow else "")
    for other in patient.client.other_hosts():
        yield _found("note", other.advice)
    yield from _scratch(patient)


def _scratch(patient: Patient) -> Iterator[Finding]:
    try:
        if not (folder := patient.scratch()):
            return
    except UsageError as error:
        yield _found("failure", str(error))
        return
    yield _room("The scratch folder", folder, "set scratch to a folder on another disk")
    if (kind := network_file_system(folder)) and patient.settings.backend == "local":
        yield _found("warning", f"It is on a network file system ({kind}).", "Set scratch to a local disk.")


def _room(what: str, folder: Path, move: str) -> Finding:
    existing = nearest_existing(folder)
    try:
        _try_writing(existing)
    except OSError as error:
        if error.errno == errno.EDQUOT:
            advice = f"{_GC} `quota -s` shows your limit. Or {move}."
        else:
            advice = f"{_GC} Or {move}." if error.errno == errno.ENOSPC else f"To mend that, {move}."
        return _found("failure", f"{what} {folder} cannot take {size(_TRIAL_BYTES)}: {error.strerror}.", advice)
    free = shutil.disk_usage(existing).free
    if free < _LITTLE_ROOM:
        return _found("warning", f"{what} {folder} has only {size(free)} free.", f"{_GC} Or {move}.")
    return _found("ok", f"{what} {folder} is writable, with {size(free)} free.")


def _try_writing(folder: Path) -> None:
    if shutil.disk_usage(folder).free < _TRIAL_BYTES:  # the trial would take the last room from a live run
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    block = os.urandom(1 << 20)  # zeros would take no room on a file system that compresses
    with tempfile.TemporaryFile(dir=folder) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for _ in range(_TRIAL_BYTES // len(block)):
            file.write(block)
        file.flush()
        os.fsync(file.fileno())  # NFS reports a full quota only now
