"""The files through which a job's supervisor and any engine speak to each other."""

import errno
import json
import os
from typing import Any

from autosci.engine.sandbox.supervision.descendants import read

LOG, STDOUT, CANCEL, EXIT, ALLOWANCE = "log", "stdout", "cancel", "exit.json", "allowance.json"
LOCK = "lock"
"""Locked for as long as the supervisor lives, and holds its last heartbeat."""
MARKER = "AUTOSCI_JOB"
"""The variable that names the folder in all processes of a job."""

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
DISK_FULL = "the disk was full"
BOOT = read("/proc/sys/kernel/random/boot_id").decode().strip()

_HEARTBEAT_SIZE = 1024


def write_heartbeat(lock: int, heartbeat: dict[str, Any]) -> bool:
    """In place and always of one size, which most file systems allow even when they are full."""
    try:
        return os.pwrite(lock, json.dumps(heartbeat).encode().ljust(_HEARTBEAT_SIZE), 0) >= _HEARTBEAT_SIZE
    except OSError:
        return False


def read_record(path: str) -> dict[str, Any]:
    """Empty where the file is missing or cut off."""
    try:
        record = json.loads(content) if (content := read(path)) else {}
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}
