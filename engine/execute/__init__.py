"""Runs an experiment and reads its metrics."""
