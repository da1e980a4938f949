"""Says in one line why a command failed."""

import re
import signal

from autosci.engine.sandbox.failed_rank import EXCEPTION, failed_rank
from autosci.engine.text import one_line, printable

TAIL = 128_000
"""Bytes. Each rank prints a traceback, and the launcher one more."""

_LAST_LINES = 40
_LABEL = re.compile(r"^(?:\[(?:rank|default)\d+\]: ?)+")
_OUT_OF_MEMORY = re.compile(r"MemoryError|out of memory|std::bad_alloc|Cannot allocate memory", re.IGNORECASE)
_LAUNCHERS_OWN = re.compile(r"subprocess\.CalledProcessError: Command '\['[^']*python")  # accelerate, with one process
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
    last_words = ([line for line in exceptions if not _LAUNCHERS_OWN.match(line)] or exceptions or lines or [""])[-1]
    kind = "out of memory, " if _OUT_OF_MEMORY.search(last_words) else ""
    errors = "\n".join(line[:1000] for line in exceptions[-3:])
    advice = next((f". {advice}" for pattern, advice in _ADVICE.items() if pattern.search(errors)), "")
    return f"{kind}exit status {status}" + (f": {one_line(last_words, 200)}" if last_words else "") + advice
