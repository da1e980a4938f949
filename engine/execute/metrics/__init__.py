"""Reads an experiment's metrics from its log as it grows, or from its result file."""

from autosci.engine.execute.metrics.reader import LogReader
from autosci.engine.execute.metrics.result_file import ResultFileError, read_result_file

__all__ = ["LogReader", "ResultFileError", "read_result_file"]
