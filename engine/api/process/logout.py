"""Whether a process outlives its user's login, and how to start one that does.

systemd-logind ends a session's scope at logout if it is told to kill, whether or not the user lingers. It ends the
user's own manager, with all in it, after their last logout unless they linger. So only both together are safe.
"""

import os
import pwd
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

ROOT = Path("/")

_CONFIGURATION = ["etc/systemd", "run/systemd", "usr/local/lib/systemd", "usr/lib/systemd"]
_USER_SCOPE = ["systemd-run", "--user", "--scope", "--quiet", "--collect", "--description=autosci-tui engine"]
_SCOPE_PATIENCE = 10


class Risk(NamedTuple):
    text: str
    advice: str


def logout_risk(pid: int) -> Risk | None:
    groups, user = _control_groups(pid), _user()
    if job := _slurm_job(pid, groups):
        return Risk(
            f"The engine is inside Slurm job {job}, and ends with it.",
            "To outlast the job, run `autosci-tui engine stop`, then work from a login node with --backend slurm.",
        )
    linger = f"`loginctl enable-linger {user}`"
    if _is_under_user_manager(groups) and not _lingers(user):
        return Risk(
            "Your last logout would kill the engine: it runs under your systemd user manager, which stops then.",
            f"Run {linger}. No restart is needed.",
        )
    if _is_in_session(groups) and _kills_at_logout(user):
        steps = "" if _lingers(user) else f"{linger}, then "
        return Risk(
            "Logging out would kill the engine: it is in a login session, and systemd-logind kills those here.",
            f"Run {steps}`autosci-tui engine restart`, which moves it to a scope of its own. If this warning stays, "
            f"`systemd-run --user` does not work here: ask an administrator to add {user} to KillExcludeUsers in "
            "logind.conf.",
        )
    return None


def surviving_prefix() -> list[str]:
    """What to put before a command, so that it is not in a session that will be killed."""
    if not (_is_in_session(_control_groups(os.getpid())) and _kills_at_logout(_user()) and shutil.which("systemd-run")):
        return []
    try:  # there may be no user manager, or no bus to reach it by
        subprocess.run(
            [*_USER_SCOPE, "true"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_SCOPE_PATIENCE, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return _USER_SCOPE


def why_it_survives(pid: int) -> str:
    """For a process that has no `logout_risk`."""
    groups = _control_groups(pid)
    if _is_under_user_manager(groups):
        return "it runs under your systemd user manager, which lingers"
    return "systemd-logind leaves your processes alone" if _is_in_session(groups) else "it is in no login session"


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def _read(path: Path | str) -> str:
    try:
        return (ROOT / path).read_text(errors="replace")
    except OSError:
        return ""


def _control_groups(pid: int) -> str:
    return _read(f"proc/{pid}/cgroup")


def _is_in_session(groups: str) -> bool:
    return re.search(r"^\d+:(?:name=systemd)?:.*/session-\w+\.scope", groups, re.MULTILINE) is not None


def _is_under_user_manager(groups: str) -> bool:
    return re.search(r"^\d+:(?:name=systemd)?:.*/user@\d+\.service", groups, re.MULTILINE) is not None


def _slurm_job(pid: int, groups: str) -> str | None:
    if job := re.search(r"/slurm[^\n]*/job_(\w+)|slurmstepd\.scope/(?!system)(\w+)", groups):
        return job[1] or job[2]
    # Without control groups, only a step's variables tell. The shell of `salloc` has the job's id, but is outside it.
    variables = dict(entry.partition("=")[::2] for entry in _read(f"proc/{pid}/environ").split("\0"))
    return variables.get("SLURM_JOB_ID") if "SLURMD_NODENAME" in variables else None


def _lingers(user: str) -> bool:
    return os.access(ROOT / "var/lib/systemd/linger" / user, os.F_OK)


def _kills_at_logout(user: str) -> bool:
    main = next(filter(None, (_read(f"{folder}/logind.conf") for folder in _CONFIGURATION)), "")
    # Distributions build in different defaults, and the file that they ship shows theirs in a comment.
    kills, users = bool(re.search(r"^#KillUserProcesses=yes", main, re.MULTILINE)), dict[str, list[str]]()
    for text in [main, *map(_read, _drop_ins())]:
        section = ""
        for line in map(str.strip, text.replace("\\\n", " ").splitlines()):
            section = line if line.startswith("[") else section
            key, _, value = map(str.strip, line.partition("="))
            if section == "[Login]" and key == "KillUserProcesses":
                kills = value.lower() in ("1", "yes", "y", "true", "t", "on")
            elif section == "[Login]" and key in ("KillOnlyUsers", "KillExcludeUsers"):
                users[key] = [*users.get(key, []), *value.replace('"', " ").split()] if value else []
    if user in users.get("KillExcludeUsers", ["root"]):
        return False
    return user in users["KillOnlyUsers"] if users.get("KillOnlyUsers") else kills


def _drop_ins() -> list[Path]:
    """In the order of their names. Of two with one name, the one nearer to /etc counts."""
    files: dict[str, Path] = {}
    for folder in reversed(_CONFIGURATION):
        with suppress(OSError):
            files |= {file.name: file for file in (ROOT / folder / "logind.conf.d").glob("*.conf")}
    return [files[name] for name in sorted(files)]
