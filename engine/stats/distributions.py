"""Quantiles from scipy, which is slow to import and so is loaded on first use."""

from functools import lru_cache


@lru_cache(maxsize=4096)
def t_critical(tail: float, freedom: float) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, tail))


def load_distributions() -> None:
    """Call this from a thread, ahead of the first decision."""
    t_critical(0.05, 1)
