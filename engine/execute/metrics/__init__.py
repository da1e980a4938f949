"""Reads an experiment's metrics from its log as it grows, from files that it writes, or from its result file."""
