"""Finds the constants of a project that can be tuned, and rewrites them in place."""

from autosci.engine.propose.knobs.advice import nothing_to_tune
from autosci.engine.propose.knobs.selection import find_knobs

__all__ = ["find_knobs", "nothing_to_tune"]
