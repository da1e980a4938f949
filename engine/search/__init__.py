"""Chooses what to try next: the parent, the focus and the operation."""
