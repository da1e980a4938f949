"""Which host's engine owns a state folder. File locks may not reach across hosts, so this does without them.

Claims are numbered folders, and the highest counts. A claim is made by renaming a finished folder to the next number,
which only one host can do. Its owner keeps touching the record in it. Every version must be able to read all of this.
"""

import errno
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autosci.engine.api.process.build import Build
from autosci.engine.api.process.host import Host, network_file_system, this_host
from autosci.engine.errors import AutosciError
from autosci.engine.text import one_line

HEARTBEAT = 2.0
SURELY_ALIVE = 60.0
"""A heartbeat this near to our own clock needs no watching."""
WATCH = 10.0
"""Clocks differ, so an owner counts as dead only once its heartbeat has been seen to stand still for this long."""

_RECORD, _RELEASED = "owner.json", "released"


class InUseElsewhere(AutosciError):
    """An engine on another host has the state folder."""

    def __init__(self, root: Path, host: str) -> None:
        super().__init__(
            f"The state folder {root} is in use by an engine on {host}, and was left as it is. Log in to {host} to "
            "see its runs, or to free the folder with `autosci-tui engine stop`. To work here meanwhile, set "
            f"AUTOSCI_HOME to another folder. If {host} is down, the folder becomes free within about a minute."
        )
        self.host = host


@dataclass(frozen=True)
class Owner:
    claim: Path
    host: Host
    build: Build | None
    heartbeat: float
    is_released: bool

    @property
    def beats_now(self) -> bool:
        return not self.is_released and abs(time.time() - self.heartbeat) < SURELY_ALIVE


def last_owner(claims: Path) -> Owner | None:
    if not (numbers := _numbers(claims)):
        return None
    claim = claims / str(max(numbers))
    is_released = (claim / _RELEASED).exists()
    try:
        with (claim / _RECORD).open("rb") as file:  # opening makes NFS ask the server, which a mere stat does not
            heartbeat, record = os.fstat(file.fileno()).st_mtime, json.load(file)
        name, boot, namespace = (str(record["host"][field]) for field in Host._fields)
        return Owner(claim, Host(one_line(name, 80), boot, namespace), _build_in(record), heartbeat, is_released)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        # A record is whole before it has a number, so this one was damaged by a crash, or has just been superseded.
        is_superseded = max(_numbers(claims), default=0) > max(numbers)
        return last_owner(claims) if is_superseded else Owner(claim, Host("", "", ""), None, 0.0, True)


def is_dead(owner: Owner, is_locked: bool) -> bool:
    """For an owner on another host. It may block for `WATCH` seconds."""
    here = this_host()
    if is_locked:
        return False
    may_have_rebooted = owner.host.name == here.name
    if may_have_rebooted and not network_file_system(owner.claim):
        return True
    if owner.beats_now and not may_have_rebooted and owner.host.boot != here.boot:
        return False
    deadline = time.monotonic() + WATCH
    while (now := last_owner(owner.claim.parent)) == owner and time.monotonic() < deadline:
        time.sleep(0.1)
    return now is None or now == owner or now.is_released


def claim_folder(root: Path, claims: Path, build: Build) -> Path:
    """For an engine that holds this host's lock. Returns its claim."""
    import shutil
    import tempfile

    here = this_host()
    claims.mkdir(exist_ok=True)
    while True:
        owner = last_owner(claims)
        if owner and not owner.is_released and not owner.host.is_same_as(here):
            raise InUseElsewhere(root, owner.host.name)
        number, draft = int(owner.claim.name) + 1 if owner else 1, Path(tempfile.mkdtemp(prefix=".", dir=claims))
        try:
            record = {"host": here._asdict(), "pid": os.getpid(), "build": build._asdict()}
            (draft / _RECORD).write_text(json.dumps(record))
            draft.rename(claims / str(number))
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
                raise
            continue
        if max(numbers := _numbers(claims)) == number:  # or we were slow, and took a number that had been cleared away
            for earlier in (other for other in numbers if other < number):
                shutil.rmtree(claims / str(earlier), ignore_errors=True)
            return claims / str(number)


def renew_claim(claim: Path) -> bool:
    """One heartbeat. False if the claim no longer counts."""
    try:
        os.utime(claim / _RECORD)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ESTALE):
            return False
    owner = last_owner(claim.parent)
    return owner is not None and owner.claim == claim and not owner.is_released


def release_claim(claim: Path) -> None:
    with suppress(OSError):
        (claim / _RELEASED).touch()


def _numbers(claims: Path) -> list[int]:
    try:
        return [int(entry.name) for entry in claims.iterdir() if entry.name.isdecimal()]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _build_in(record: dict[str, Any]) -> Build | None:
    try:
        return Build(*(record["build"][field] for field in Build._fields))
    except (KeyError, TypeError):
        return None
