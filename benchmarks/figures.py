"""A measured figure, and how it is printed beside its target."""

import math
import operator
import os
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    under: float | None = None
    """The target, where there is one."""
    remark: str = ""
    at_most: float | None = None
    at_least: float | None = None

    def __str__(self) -> str:
        digits = 0 if self.value >= 100 or isinstance(self.value, int) else 1 if self.value >= 10 else 2
        amount = f"{self.value:.{digits}f} {self.unit}"
        target = outcome = ""
        for words, bound, holds in (
            ("under", self.under, operator.lt),
            ("at most", self.at_most, operator.le),
            ("at least", self.at_least, operator.ge),
        ):
            if bound is not None:
                target, outcome = f"{words} {bound:g} {self.unit}", "met" if holds(self.value, bound) else "MISSED"
        return f"  {self.name:<36}{amount:>10}   {target:<16}{outcome:<8}{self.remark}".rstrip()


def print_heading(text: str) -> None:
    print(f"{text} ({os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f})", flush=True)


def percentile(values: Sequence[float], share: float) -> float:
    """By nearest rank, so it is always one of the values."""
    return sorted(values)[math.ceil(share * len(values)) - 1]
