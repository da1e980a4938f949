"""Turns a model's reply into changed files."""

from autosci.engine.propose.edits.apply import apply_reply
from autosci.engine.propose.edits.errors import EditError
from autosci.engine.propose.edits.hypothesis import hypothesis_of

__all__ = ["EditError", "apply_reply", "hypothesis_of"]
