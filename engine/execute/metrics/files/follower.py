"""Follows the files that `[metric] file` names through one execution. All of it blocks."""

import math
import os
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from autosci.engine.execute.metrics.files.finding import Place, find
from autosci.engine.execute.metrics.files.one_file import FollowedFile
from autosci.engine.execute.metrics.files.staleness import Staleness
from autosci.engine.execute.metrics.names import MOST_NAMES
from autosci.engine.execute.metrics.tally import Tally
from autosci.store.records import Curves, Metric

MOST_FILES = 200
_SHORTEST_PAUSE = 1.0
_PAUSE_PER_SECOND_OF_WORK = 50
_WORK_IN_ONE_LOOK = 0.1
_RANK = re.compile(r"(?<![a-z])(rank[-_=]?)(\d+)", re.IGNORECASE)
_T = TypeVar("_T")


@dataclass(frozen=True)
class FileMetrics:
    """What the files hold together. It never changes, so any thread may read it."""

    value: float | None = None
    resolution: float | None = None
    count: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    curves: Curves = field(default_factory=dict)
    alarm: str | None = None
    problem: str | None = None
    """Why there is no value, once the execution has ended."""
    has_files: bool = False


class FileFollower:
    def __init__(self, metric: Metric, place: Place, folder: Path | None = None) -> None:
        assert metric.file
        self.seen = FileMetrics()
        self._metric, self._glob, self._place, self._folder = metric, metric.file, place, folder
        self._staleness: Staleness | None = None
        self._files: dict[str, FollowedFile] = {}
        self._obstacles: list[str] = []
        self._due = 0.0

    def look_if_due(self) -> None:
        """Takes about 2% of a core at most, however much is written."""
        if (began := time.monotonic()) >= self._due:
            work = time.thread_time()
            self.look(deadline=began + _WORK_IN_ONE_LOOK)
            pause = max(_SHORTEST_PAUSE, (time.thread_time() - work) * _PAUSE_PER_SECOND_OF_WORK)
            self._due = time.monotonic() + pause

    def look(self, deadline: float = math.inf) -> None:
        known, behind = set(self._files), self._list()
        for file in behind:
            while file.read() and time.monotonic() < deadline:
                pass
            if time.monotonic() >= deadline:
                break
        if behind or known != set(self._files):
            self.seen = self._together(has_ended=False)

    def finish(self) -> FileMetrics:
        self._list()
        for file in self._files.values():
            while file.read():  # whatever its size was said to be: on NFS only opening it tells
                pass
            file.finish()
        self.seen = self._together(has_ended=True)
        return self.seen

    def _list(self) -> list[FollowedFile]:
        """Those with something new, the newest first."""
        staleness = self._staleness = self._staleness or Staleness(self._place, self._folder)
        root = self._place.workspace
        found = find(root, self._glob)
        fresh = {path: status for path, status in found.files.items() if not staleness.is_stale(path, status)}
        stale = next((path for path in found.files if path not in fresh), None)
        self._obstacles = found.obstacles + [f"{stale} was there before, and it did not write to it"] * bool(stale)
        newest = sorted(_of_rank_zero(fresh), key=lambda path: _age(fresh[path].st_mtime_ns, path))[::-1][:MOST_FILES]
        self._files = {
            path: self._files.get(path) or FollowedFile(root, path, self._metric, staleness.earlier(path))
            for path in newest
        }
        return [file for path, file in self._files.items() if file.is_behind(fresh[path])]

    def _tallies(self) -> list[tuple[str, Tally]]:
        """The oldest first. Files of one row each, as for each epoch, count as one."""
        files = sorted(self._files.values(), key=lambda file: _age(file.modified, file.path))
        singles, joint = [file for file in files if file.only_row], Tally(self._metric)
        for file in singles:
            joint.record(file.only_row or [], in_file=True)
        return [
            (file.path, joint if file.only_row else file.tally)
            for file in files
            if not file.only_row or file is singles[-1]
        ]

    def _together(self, has_ended: bool) -> FileMetrics:
        tallies, name = self._tallies(), self._metric.name
        path, best = max(reversed(tallies), key=lambda one: one[1].best_fit, default=("", Tally(self._metric)))
        metrics: dict[str, float] = {}
        curves: Curves = {}
        for tally in [*(tally for _, tally in tallies if tally is not best), best]:
            own = name if tally is best else tally.source if tally.source != name else None
            metrics |= {(own if key == name else key) or "": value for key, value in tally.metrics.items()}
            curves |= {(own if key == name else key) or "": curve for key, curve in tally.curves.items()}
        may_be_overwritten = self.seen.value is not None and self.seen.count == best.count == 1  # by a NaN
        if has_ended or may_be_overwritten:
            best.finish()
        alarm = next((f"{tally.alarm}, in {path}" for path, tally in tallies if tally.alarm), None)
        damage = next((file.problem for file in self._files.values() if file.problem and _matters(file)), None)
        value = None if has_ended and damage else best.value
        return FileMetrics(
            value=value,
            resolution=best.resolution,
            count=best.count,
            metrics=_foremost(metrics, name),
            curves=_foremost(curves, name),
            alarm=self.seen.alarm or alarm,
            problem=(damage or self._why_none(path, best, list(metrics))) if has_ended and value is None else None,
            has_files=bool(self._files),
        )

    def _why_none(self, path: str, best: Tally, names: list[str]) -> str:
        name = self._metric.name
        if best.rivals:
            return f"{name} could be any of {', '.join(best.rivals)} in {path}. Set [metric] name to one of them"
        if best.count:
            return f"{name} became nan or inf in {path}"
        if names:
            return f"it wrote no {name} to {path}. The metric names that were seen: {', '.join(filter(None, names))}"
        problems = [file.problem or f"it wrote no numbers to {file.path}" for file in self._files.values()]
        if problems:
            return problems[0]
        reasons = [*self._obstacles, *self._stale_below_overlay()]
        return f'it wrote no file that matches [metric] file = "{self._glob}"' + (f": {reasons[0]}" if reasons else "")

    def _stale_below_overlay(self) -> list[str]:
        if self._place.base is None:
            return []
        found = find(self._place.base, self._glob)
        return [*found.obstacles, *(f"{path} was there before, and it did not write to it" for path in found.files)]


def _matters(file: FollowedFile) -> bool:
    """A wide glob may also match what never held metrics. An empty file may have, until it was written anew."""
    return bool(file.tally.count) or (file.format is not None and not (file.problem or "").endswith("is empty"))


def _foremost(by_name: dict[str, _T], target: str) -> dict[str, _T]:
    kept = [name for name in by_name if name and name != target][-(MOST_NAMES - 1) :]
    return {name: value for name, value in by_name.items() if name == target or name in kept}


def _of_rank_zero(files: dict[str, os.stat_result]) -> list[str]:
    def with_rank_zero(path: str) -> str:
        return _RANK.sub(lambda match: match[1] + "0" * len(match[2]), path)

    has_zero = any(_RANK.search(path) and with_rank_zero(path) == path for path in files)
    return [path for path in files if not has_zero or with_rank_zero(path) == path]


def _age(modified: int, path: str) -> tuple[int, str]:
    """Where a coarse clock gives two files one time, `checkpoint-1000` comes after `checkpoint-500`."""
    return modified, re.sub(r"\d+", lambda number: number[0].zfill(20), path)
