"""Experiments about the loop itself: replicated arms from a frozen plan, and what they show."""

from autosci.engine.compare.analysis import analyse
from autosci.engine.compare.schedule import run_plan, schedule
from autosci.store.records.analysis import Analysis
from autosci.store.records.plan import Arm, Plan, Replicate, Result

__all__ = ["Analysis", "Arm", "Plan", "Replicate", "Result", "analyse", "run_plan", "schedule"]
