"""Which confinement this machine offers."""

import functools
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from autosci.engine.errors import UsageError
from autosci.engine.sandbox.confining import bubblewrap, landlock, restrict
from autosci.engine.text import one_line
from autosci.store.records import Mechanism, Sandbox

_STRONGEST_FIRST: list[Mechanism] = ["bubblewrap", "landlock"]
_NO_SANDBOX = "There is no sandbox: experiments run with all of your rights."
_GET_BUBBLEWRAP = "install bubblewrap (apt install bubblewrap) and allow it user namespaces"


def choose_mechanism(settings: Sandbox, environment: Mapping[str, str]) -> tuple[Mechanism, str | None]:
    """The strongest that works, and a warning if that is none, or a Landlock that lacks something. Blocks."""
    wanted, problems = settings.mechanism, []
    if wanted == "none":
        return "none", f'{_NO_SANDBOX} Remove [sandbox] mechanism = "none" to have one.'
    for mechanism in _STRONGEST_FIRST if wanted == "auto" else [wanted]:
        if not (problem := problem_with(mechanism, environment)):
            return mechanism, _gaps(landlock.support(), settings) if mechanism == "landlock" else None
        problems.append(problem)
    if wanted != "auto":
        raise UsageError(f'[sandbox] mechanism: {problems[0]}. With "auto", the strongest that works is used.')
    return "none", f"{_NO_SANDBOX} To get one, {_GET_BUBBLEWRAP}. ({'; '.join(problems)}.)"


def problem_with(mechanism: Mechanism, environment: Mapping[str, str]) -> str | None:
    """Why it cannot be used on this machine. Blocks."""
    if mechanism == "bubblewrap" and (problem := _problem_with_bubblewrap(environment)):
        return f"bubblewrap cannot be used: {problem}"
    if mechanism == "landlock" and (problem := landlock.support().problem):
        return f"Landlock cannot be used: {problem}"
    return None


def _gaps(kernel: landlock.Support, settings: Sandbox) -> str | None:
    gaps = {
        "can signal your other processes": kernel.abi < restrict.SIGNALS_ABI,
        "can connect to your Unix sockets, such as ssh-agent's and tmux's": kernel.abi < restrict.SOCKETS_ABI,
        "has no loopback, which torchrun needs": not kernel.namespace and not settings.network,
    }
    if found := [gap for gap, is_there in gaps.items() if is_there]:
        return f"With this kernel's Landlock, an experiment {', and '.join(found)}. To mend that, {_GET_BUBBLEWRAP}."
    return None


def _problem_with_bubblewrap(environment: Mapping[str, str]) -> str | None:
    if not (program := bubblewrap.find_program(environment)):
        return "bwrap is not on the PATH"
    try:
        _try_bubblewrap(program)
    except subprocess.CalledProcessError as error:
        return one_line(error.stderr.decode(errors="replace"), 150) or "a test of it failed"
    except (OSError, subprocess.TimeoutExpired):
        return "a test of it failed"
    return None


@functools.cache  # a failure raises and is not kept, so a machine that was mended needs no new engine
def _try_bubblewrap(program: str) -> None:
    mounts = ["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--remount-ro", "/tmp"]
    command = [program, *bubblewrap.ISOLATION, *bubblewrap.NO_NETWORK, *mounts, "--", "/bin/sh", "-c", ":"]
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, cwd="/", timeout=60, check=True)


@functools.lru_cache(maxsize=64)
def overlay_works(search_path: str, beside_lower: Path, beside_upper: Path) -> bool:
    """Tries what a workspace needs, on the disks in question. That fails with an old bubblewrap, or on NFS. Blocks."""
    if not (program := bubblewrap.find_program({"PATH": search_path})):
        return False
    made: list[Path] = []
    try:
        for folder in (beside_lower, beside_upper, beside_upper):
            made.append(Path(tempfile.mkdtemp(prefix="overlay-trial-", dir=folder)).resolve())
        return _try_overlay(program, *made)
    except (OSError, subprocess.SubprocessError):
        return False
    finally:
        for folder in made:
            with suppress(OSError):
                (folder / "work").rmdir()  # the kernel leaves it without permissions
            shutil.rmtree(folder, ignore_errors=True)


def _try_overlay(program: str, lower: Path, upper: Path, work: Path) -> bool:
    (lower / "emptied").mkdir()
    for name in ("changed", "removed", "emptied/file"):
        (lower / name).write_text("1")
    os.mknod(upper / "removed", stat.S_IFCHR)
    mounts = ["--ro-bind", "/", "/", "--overlay-src", str(lower), "--overlay", str(upper), str(work), str(upper)]
    script = "test ! -e removed && printf 2 >> changed && rm -r emptied && mkdir emptied"
    command = [program, *bubblewrap.ISOLATION, *mounts, "--chdir", str(upper), "--", "/bin/sh", "-c", script]
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, cwd="/", timeout=60, check=True)
    return (upper / "changed").read_text() == "12" and os.getxattr(upper / "emptied", "user.overlay.opaque") == b"y"
