"""Reads metrics from the files that a script writes anyway."""
