"""Finds the rank that failed first in a log. The launcher's report and the other ranks' complaints come after it."""

import re
from dataclasses import dataclass

EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception|Interrupt)\b")

_LABELS = re.compile(r"(?:\[(?:rank|default) ?(\d{1,6})\]: ?)+")
_REPORT = re.compile(r"failed \(exitcode: (-?\d{1,4})\) local_rank: (\d{1,6})")
_BYSTANDER = re.compile(
    r"Connection (?:closed|reset) by peer|remote process exited|ncclRemoteError|Broken pipe|SignalException"
    r"|DistNetworkError: (?:[Ff]ailed to (?:recv|send)|Connection)|KeyboardInterrupt"
)


@dataclass(frozen=True)
class FailedRank:
    rank: int
    status: int
    """Negative for a signal."""
    lines: list[str]
    """What it printed, without labels."""


def failed_rank(lines: list[str]) -> FailedRank | None:
    """None unless torchrun, or accelerate through it, has reported a failure."""
    reports = [(index, match) for index, line in enumerate(lines) if (match := _REPORT.search(line))]
    if not reports:
        return None
    end, report = reports[-1]
    status, rank = int(report[1]), int(report[2])
    by_rank: dict[int | None, list[str]] = {}
    for line in lines[:end]:
        label = _LABELS.search(line)
        if "torch/distributed/elastic" not in line and "torch.distributed.elastic" not in line:
            by_rank.setdefault(int(label[1]) if label else None, []).append(line[label.end() :] if label else line)
    own = by_rank.get(rank, [])
    if status > 0 and not _has_own_error(own):
        # torchrun names the lowest rank that has ended, which may only have lost its peer.
        for other, printed in sorted(by_rank.items(), key=lambda pair: pair[0] is None):
            if _has_own_error(printed):
                return FailedRank(rank if other is None else other, status, printed)
    if killed := re.search(r"rank +: (\d{1,6}) .*\n *exitcode +: (-(?!15\b|6\b)\d{1,2}) ", "\n".join(lines[end:])):
        return FailedRank(int(killed[1]), int(killed[2]), by_rank.get(int(killed[1]), []))
    return FailedRank(rank, status, own or by_rank.get(None, []))


def _has_own_error(lines: list[str]) -> bool:
    last = next((line for line in reversed(lines) if EXCEPTION.match(line)), None)
    return last is not None and not _BYSTANDER.search(last)
