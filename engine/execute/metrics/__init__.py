"""Reads an experiment's metrics from its log as it grows, from files that it writes, or from its result file."""

from autosci.engine.execute.metrics.files.finding import Place
from autosci.engine.execute.metrics.files.follower import FileFollower, FileMetrics
from autosci.engine.execute.metrics.files.staleness import note_stale_files
from autosci.engine.execute.metrics.files.survey import MetricFile, metrics_in_files
from autosci.engine.execute.metrics.reader import LogReader
from autosci.engine.execute.metrics.result_file import ResultFileError, read_result_file

__all__ = [
    "FileFollower",
    "FileMetrics",
    "LogReader",
    "MetricFile",
    "Place",
    "ResultFileError",
    "metrics_in_files",
    "note_stale_files",
    "read_result_file",
]
