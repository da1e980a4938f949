"""Finds the seeds that a project hard-codes, and sets them for one execution."""

from autosci.engine.project.seeds.survey import SEED_SUFFIXES, find_seeds, may_hold_seed, reseed, without_seeds

__all__ = ["SEED_SUFFIXES", "find_seeds", "may_hold_seed", "reseed", "without_seeds"]
