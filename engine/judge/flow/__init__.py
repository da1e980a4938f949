"""Follows the data flow of a Python script to its metric, without running it."""

from autosci.engine.judge.flow.formula import Formula, formula_of
from autosci.engine.judge.flow.steps import Step
from autosci.engine.judge.flow.tracer import trace

__all__ = ["Formula", "Step", "formula_of", "trace"]
