"""The checks in code. They need no model, and no model can overrule them."""

from autosci.engine.judge.checks.verdicts import judge_by_checks, judge_outcome

__all__ = ["judge_by_checks", "judge_outcome"]
