"""Follows one execution to its end, without any model: reads its log and its files, and kills it if it diverges."""

import asyncio
import json
import math
import os
import threading
import time
from pathlib import Path

from autosci.engine.execute.backend import Backend
from autosci.engine.execute.crashes import TAIL, describe_crash
from autosci.engine.execute.metrics.files.finding import Place
from autosci.engine.execute.metrics.files.follower import FileFollower, FileMetrics
from autosci.engine.execute.metrics.files.survey import metrics_in_files
from autosci.engine.execute.metrics.reader import LogReader
from autosci.engine.execute.metrics.result_file import ResultFileError, read_result_file
from autosci.engine.execute.wandb_runs import keep_wandb_runs
from autosci.engine.project.globs import Globs
from autosci.engine.sandbox.job_folder import LOG
from autosci.engine.sandbox.process import Exit, log_tail
from autosci.engine.text import duration, one_line
from autosci.store.records import Curves, Execution, Outcome, Settings

RESULT_FILE = "result/result.json"
"""In a folder of its own, since the command may write there."""

_CHUNK = 1 << 18
_LAST_LOOK = 2.0
_SHORTEST_POLL, _LONGEST_POLL, _LONGEST_SILENT_POLL = 0.2, 0.5, 2.0


class Watch:
    def __init__(
        self,
        backend: Backend,
        execution: Execution,
        folder: Path,
        settings: Settings,
        reads_metrics: bool = True,
        place: Place | None = None,
    ) -> None:
        self._reads_metrics = reads_metrics
        self._backend, self._execution, self._folder, self._settings = backend, execution, folder, settings
        self._reader = LogReader(settings.metric, (execution.stage == "evaluate" and settings.evaluate) or settings.run)
        self._place = place
        self._follower = (
            FileFollower(settings.metric, place, folder) if place and reads_metrics and settings.metric.file else None
        )
        self._reading = threading.Lock()
        self._offset = 0
        self._was_alarmed = False
        self.ending: Exit | None = None

    def curves(self) -> Curves:
        """So far. Blocks while the log is being read."""
        with self._reading:
            logged = self._reader.curves
        if self._log_gives_metric:
            return logged
        logged.pop(self._settings.metric.name, None)  # its steps may be others than the file's
        return logged | self._in_files.curves

    @property
    def _in_files(self) -> FileMetrics:
        return self._follower.seen if self._follower else FileMetrics()

    @property
    def _log_gives_metric(self) -> bool:
        """With an evaluator, `[metric] file` may be meant for only one of the two commands."""
        return not self._follower or (self._is_sealed and not self._in_files.has_files)

    @property
    def _is_sealed(self) -> bool:
        return self._execution.protection is not None and self._execution.protection.metric != "self-reported"

    @property
    def _alarm(self) -> str | None:
        return self._reader.alarm or self._in_files.alarm

    async def until_end(self) -> Execution:
        handle, patience = self._execution.handle, _SHORTEST_POLL
        while (ending := await self._backend.poll(handle, patience)) is None:
            size = await asyncio.to_thread(self._read) if self._reads_metrics else 0
            if self._follower:
                await asyncio.to_thread(self._follower.look_if_due)
            if self._alarm:
                self._was_alarmed = True
                await self._backend.cancel(handle)
            # The job's end wakes us at once, so this only sets how soon its log is read.
            longest = _LONGEST_POLL if size else _LONGEST_SILENT_POLL
            patience = 0.0 if size == _CHUNK else min(longest, max(_SHORTEST_POLL, patience * 1.5))
        while (ended := await asyncio.to_thread(self._read_on, ending)) is None:
            pass
        return ended

    def _read(self) -> int:
        try:
            with (self._folder / LOG).open("rb", buffering=0) as log:
                chunk = os.pread(log.fileno(), _CHUNK, self._offset)
        except FileNotFoundError:
            return 0
        self._offset += len(chunk)
        with self._reading:
            self._reader.feed(chunk)
        return len(chunk)

    def _read_on(self, ending: Exit) -> Execution | None:
        """None while there is more to read. A flood that was stopped at its cap is not worth minutes of that."""
        has_more = self._reads_metrics and self._read() == _CHUNK
        return None if has_more and ending.stopped != "over_limit" else self._conclude(ending)

    def _conclude(self, ending: Exit) -> Execution:
        self.ending = ending
        with self._reading:
            self._reader.finish()
        if self._follower and ending.stopped:  # only its curves are still wanted
            self._follower.look(deadline=time.monotonic() + _LAST_LOOK)
        elif self._follower:
            self._follower.finish()
        if self._place and ending.stopped != "over_limit":
            keep_wandb_runs(self._place, self._execution, self._folder)
        execution = self._execution.but(seconds=ending.seconds)
        if failure := self._failure(ending):
            return execution.but(outcome=failure[0], cause=failure[1])
        name = self._settings.metric.name
        try:
            written = read_result_file(self._folder / RESULT_FILE, self._settings.metric) or {}
        except ResultFileError as error:
            return execution.but(outcome="no_metric", cause=one_line(str(error)))
        reader, in_files = self._reader, self._in_files
        source = reader if self._log_gives_metric else in_files
        value = written.get(name, source.value)
        metrics = {key: number for key, number in reader.metrics.items() if key != name or source is reader}
        if self._settings.kernel:
            metrics = {}  # the sizes and counts in the harness's log are no metrics
        metrics |= in_files.metrics | {key: number for key, number in written.items() if math.isfinite(number)}
        if value is None:
            metrics.pop(name, None)
            return execution.but(outcome="no_metric", cause=one_line(self._why_none(written), 1000), metrics=metrics)
        if not math.isfinite(value):
            return execution.but(outcome="diverged", cause=f"{name} is {value} in the result file")
        # The judge compares the two, which is fair only where the log has shown all that the file holds.
        is_second_opinion = name in written or (source is in_files and reader.count >= in_files.count)
        return execution.but(
            outcome="ok",
            metric=value,
            metrics=metrics,
            resolution=None if name in written else source.resolution,
            logged_metric=reader.value if is_second_opinion else None,
        )

    def _why_none(self, written: dict[str, float]) -> str:
        name = self._settings.metric.name
        if not self._log_gives_metric:
            in_log = "The log has it: remove `file` to read that. " if self._reader.value is not None else ""
            return f"{self._in_files.problem}. {self._file_to_set() or in_log}".rstrip(". ")
        seen = ", ".join(dict.fromkeys([*written, *self._reader.names]))
        names = f"The metric names that were seen: {seen}" if seen else "No metric names were seen"
        return f"it printed no {name}. {self._file_to_set() or names}"

    def _file_to_set(self) -> str:
        settings, metric = self._settings, self._settings.metric
        is_left_to_evaluator = self._is_sealed and self._execution.stage == "run"
        if not self._place or not self._reads_metrics or is_left_to_evaluator or self._in_files.count:
            return ""
        found = metrics_in_files(self._place.workspace, self._place.base, metric.name)
        given = Globs([*settings.outputs, *settings.hidden] if self._is_sealed else [])
        found = [file for file in found if not given.match(file.path)]
        if not found or found[0].glob == metric.file:
            return ""
        glob = json.dumps(found[0].glob, ensure_ascii=False)
        return f"It is in {found[0].path}: set file = {glob} under [metric], or give that as --metric-file."

    def _failure(self, ending: Exit) -> tuple[Outcome, str] | None:
        if self._reader.alarm:
            return "diverged", self._reader.alarm
        # What a command that failed has left in its files may be only half of the story.
        if self._in_files.alarm and (self._was_alarmed or not (ending.stopped or ending.status)):
            return "diverged", one_line(self._in_files.alarm, 400)
        match ending.stopped:
            case "timeout":
                return "timeout", f"timeout: still running after {duration(self._execution.timeout or 0)}"
            case "stalled":
                return "stalled", f"stalled: no output and no work for {duration(self._settings.stall)}"
            case "over_limit":
                return "over_limit", ending.detail
            case "cancelled":
                return "cancelled", "it was cancelled"
            case "interrupted":
                return "interrupted", ending.detail
            case "lost":
                return "lost", "its supervisor was killed"
        if ending.status:
            tail = log_tail(self._folder / LOG, TAIL)
            if self._settings.format == "autoresearch" and tail.rstrip().endswith("FAIL"):
                return "diverged", "it printed FAIL, as train.py does when its loss blows up"
            return "crashed", describe_crash(ending.status, tail)
        return None
