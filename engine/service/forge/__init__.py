"""Signals and Forge, in the engine."""
