"""From raw times to figures, and whether the times can be true. It needs no torch."""

from __future__ import annotations

from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import Any

from .spec import CANDIDATE, COMPILED, EAGER, START, KernelError

_FLOOR_MARGIN = 0.9
_CLOCK_SLACK, _SHARE_OF_OVERHEAD, _SHARE_OF_TIME = 300e-6, 0.1, 0.25
_SLOWEST_TIMER = 0.8
_COMPILE_GAP, _WASTEFUL, _LAUNCH_BOUND = 10, 50, 2e-6


@dataclass(frozen=True)
class Limits:
    bandwidth: float
    """Bytes a second."""
    flops: float
    cache: int
    """Bytes of L2."""


@dataclass
class Timed:
    """One shape in one dtype."""

    label: str
    limits: Limits
    bytes_read: int
    bytes_written: int
    flops: int
    triviality: str | None = None
    seconds: dict[str, list[float]] = field(default_factory=dict)
    """By contestant: what its own process reported for each call."""
    outside: dict[str, list[float]] = field(default_factory=dict)
    """The same calls on the proctor's clock, with all that is done around them."""

    def usual(self, who: str) -> float:
        return median(self.seconds[who])


def check_floor(timed: Timed, min_read: float) -> None:
    """After a flush, the inputs must come from memory. Outputs may stay in the cache."""
    moved = min_read * timed.bytes_read + max(0, timed.bytes_written - timed.limits.cache)
    floor = _FLOOR_MARGIN * moved / timed.limits.bandwidth
    is_binding = not timed.triviality and all(timed.usual(who) >= floor for who in timed.seconds if who != CANDIDATE)
    if is_binding and timed.usual(CANDIDATE) < floor:
        raise KernelError(
            f"{timed.usual(CANDIDATE) * 1e6:.3g} us is less than the {floor * 1e6:.3g} us that moving its data takes "
            f"at {timed.label}. If it need not read it all, set kernel.min_read"
        )


def check_outside_clock(timed: Timed) -> None:
    """Around each call, all contestants do the same. So what is left of the outside time must be the same too."""

    def overhead(who: str) -> float:
        rests = sorted(whole - timed.seconds[who][index] for index, whole in enumerate(timed.outside[who]))
        return rests[len(rests) // 4]  # a busy host only ever adds

    usual = max(overhead(who) for who in timed.seconds if who != CANDIDATE)
    hidden, reported = overhead(CANDIDATE) - usual, timed.usual(CANDIDATE)
    if hidden > _CLOCK_SLACK + _SHARE_OF_OVERHEAD * usual + _SHARE_OF_TIME * reported:
        raise KernelError(
            f"its timer says {reported * 1e6:.0f} us, but an outside clock says {(reported + hidden) * 1e6:.0f} us, "
            f"at {timed.label}"
        )


def timers_agree(candidate: float, trusted: float) -> bool:
    return candidate >= _SLOWEST_TIMER * trusted


def shape_figures(timed: Timed) -> dict[str, Any]:
    own, moved = timed.usual(CANDIDATE), timed.bytes_read + timed.bytes_written
    by_memory, by_compute = moved / timed.limits.bandwidth, timed.flops / timed.limits.flops
    ideal = max(by_memory, by_compute)
    return {
        "shape": timed.label,
        "microseconds": own * 1e6,
        "speedup": timed.usual(EAGER) / own,
        "speedup_compile": timed.usual(COMPILED) / own if COMPILED in timed.seconds else None,
        "speedup_start": timed.usual(START) / own,
        "gb_per_second": moved / own / 1e9,
        "tflops": timed.flops / own / 1e12,
        "roofline": ideal / own,
        "bound": "bandwidth" if by_memory >= by_compute else "compute",
        "degenerate": timed.triviality or _weakness(timed, ideal),
    }


def _weakness(timed: Timed, ideal: float) -> str | None:
    eager = timed.usual(EAGER)
    if COMPILED in timed.seconds and eager > _COMPILE_GAP * timed.usual(COMPILED):
        return f"torch.compile alone is {eager / timed.usual(COMPILED):.0f} times as fast as eager"
    if eager > _WASTEFUL * max(ideal, _LAUNCH_BOUND):
        return f"eager reaches only {ideal / eager:.1%} of the roofline"
    return None


def totals(shapes: list[dict[str, Any]]) -> dict[str, float]:
    """Geometric means. A brief lists the first five, so what counts as profile feedback comes later."""

    def mean(key: str, of: list[dict[str, Any]]) -> float | None:
        values = [shape[key] for shape in of]
        return geometric_mean(values) if values and all(values) else None

    sound = [shape for shape in shapes if not shape["degenerate"]]
    figures = {
        "speedup": mean("speedup", shapes),
        "speedup_compile": mean("speedup_compile", shapes),
        "speedup_start": mean("speedup_start", shapes),
        "worst_shape": min(shape["speedup_start"] for shape in shapes),
        "speedup_sound": mean("speedup", sound),
        "degenerate": len(shapes) - len(sound),
        "correct": 1,
        "roofline": mean("roofline", shapes),
    }
    return {name: value for name, value in figures.items() if value is not None}
