"""Says in one line why a command failed."""

import re
import signal

from autosci.engine.sandbox.failed_rank import EXCEPTION, failed_rank
from autosci.engine.text import one_line, printable

TAIL = 128_000
"""Bytes. Each rank prints a traceback, and the launcher one more."""

HYDRAS_HINT = "Set the environment variable HYDRA_FULL_ERROR=1"

_LAST_LINES = 40
_LABEL = re.compile(r"^(?:\[(?:rank|default)\d+\]: ?)+")
_OUT_OF_MEMORY = re.compile(r"MemoryError|out of memory|std::bad_alloc|Cannot allocate memory", re.IGNORECASE)
_LAUNCHERS_OWN = re.compile(r"subprocess\.CalledProcessError: Command '\['[^']*python")  # accelerate, with one process
# Hydra prints these with no traceback, and follows them with advice.
_HYDRAS_OWN = re.compile(
    r"(?:In '[^']*': )?Could not (?:override|append|delete|add|find|load) |Error (?:parsing override|merging) "
    r"|(?:Cannot find primary|Primary) config |You must specify '|Ambiguous value for argument "
    r"|no viable alternative at input |(?:mismatched|extraneous) input |LexerNoViableAlt"
    r"|Error (?:in call to|locating) target "
)
_ADVICE = {
    re.compile(r"EADDRINUSE|[Aa]ddress already in use"): (
        "Another program has its port. Have it take MASTER_PORT, or a free port as `torchrun --standalone` does"
    ),
    re.compile(r"insufficient shared memory|out of shared memory|unable to (?:write to|allocate|resize).*</?torch_"): (
        "It ran out of shared memory. Enlarge /dev/shm (Docker's --shm-size), or use fewer DataLoader workers"
    ),
}


def describe_crash(status: int, tail: str) -> str:
    lines = [line for line in printable(tail).splitlines() if line.strip()]
    if failed := failed_rank(lines):
        return f"rank {failed.rank}: {_describe(failed.status, failed.lines)}"
    return _describe(status, [_LABEL.sub("", line) for line in lines[-_LAST_LINES:]])


def _describe(status: int, lines: list[str]) -> str:
    # A shell reports its child's signal as 128 plus the number.
    number = -status if status < 0 else status - 128
    if number == signal.SIGKILL:
        return "killed by SIGKILL, most likely for running out of memory"
    if number in set(signal.Signals):
        return f"killed by {signal.Signals(number).name} ({(signal.strsignal(number) or '').lower()})"
    exceptions = [line for line in lines if EXCEPTION.match(line)]
    others = [line for line in lines if not line.startswith(HYDRAS_HINT)]
    own = [line for line in exceptions if not _LAUNCHERS_OWN.match(line)]
    last_words = _said_by_hydra(lines) or (own or exceptions or others or [""])[-1]
    kind = "out of memory, " if _OUT_OF_MEMORY.search(last_words) else ""
    errors = "\n".join(line[:1000] for line in exceptions[-3:])
    advice = next((f". {advice}" for pattern, advice in _ADVICE.items() if pattern.search(errors)), "")
    return f"{kind}exit status {status}" + (f": {one_line(last_words, 200)}" if last_words else "") + advice


def _said_by_hydra(lines: list[str]) -> str | None:
    """The first line of its message, with the second where that is a whole thought."""
    end = max((index for index, line in enumerate(lines) if line.startswith(HYDRAS_HINT)), default=0)
    for index in reversed(range(end)):
        if _HYDRAS_OWN.match(lines[index]):
            more = [line for line in lines[index + 1 : end][:1] if not line.endswith(":") and "://" not in line]
            return " ".join([lines[index], *more])
        if lines[index].startswith(("Traceback ", "Error executing job")):
            break
    return None
