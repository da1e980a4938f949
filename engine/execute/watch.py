"""Follows one execution to its end, without any model: reads its log, and kills it if it diverges."""

import asyncio
import math
import os
import re
import signal
import threading
from pathlib import Path

from autosci.engine.execute.backend import Backend
from autosci.engine.execute.metrics import LogReader, ResultFileError, read_result_file
from autosci.engine.sandbox.process import Exit, log_tail
from autosci.engine.text import duration, one_line, printable
from autosci.store.records import Curves, Execution, Outcome, Settings

RESULT_FILE = "result/result.json"
"""In a folder of its own, since the command may write there."""

_CHUNK = 1 << 18
_SHORTEST_POLL, _LONGEST_POLL, _LONGEST_SILENT_POLL = 0.2, 0.5, 2.0
_OUT_OF_MEMORY = re.compile(r"MemoryError|out of memory|std::bad_alloc|Cannot allocate memory", re.IGNORECASE)
_EXCEPTION = re.compile(r"^(?:\[rank\d+\]: )?[\w.]*(?:Error|Exception|Interrupt)\b")


class Watch:
    def __init__(
        self, backend: Backend, execution: Execution, folder: Path, settings: Settings, reads_metrics: bool = True
    ) -> None:
        self._reads_metrics = reads_metrics
        self._backend, self._execution, self._folder, self._settings = backend, execution, folder, settings
        self._reader = LogReader(settings.metric)
        self._reading = threading.Lock()
        self._offset = 0
        self.ending: Exit | None = None

    def curves(self) -> Curves:
        """So far. Blocks while the log is being read."""
        with self._reading:
            return {name: list(points) for name, points in self._reader.curves.items()}

    async def until_end(self) -> Execution:
        handle, patience = self._execution.handle, _SHORTEST_POLL
        while (ending := await self._backend.poll(handle, patience)) is None:
            size = await asyncio.to_thread(self._read) if self._reads_metrics else 0
            if self._reader.alarm:
                await self._backend.cancel(handle)
            # The job's end wakes us at once, so this only sets how soon its log is read.
            longest = _LONGEST_POLL if size else _LONGEST_SILENT_POLL
            patience = 0.0 if size == _CHUNK else min(longest, max(_SHORTEST_POLL, patience * 1.5))
        while (ended := await asyncio.to_thread(self._read_on, ending)) is None:
            pass
        return ended

    def _read(self) -> int:
        try:
            with (self._folder / "log").open("rb", buffering=0) as log:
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
        execution = self._execution.but(seconds=ending.seconds)
        if failure := self._failure(ending):
            return execution.but(outcome=failure[0], cause=failure[1])
        name = self._settings.metric.name
        try:
            written = read_result_file(self._folder / RESULT_FILE, self._settings.metric) or {}
        except ResultFileError as error:
            return execution.but(outcome="no_metric", cause=one_line(str(error)))
        value = written.get(name, self._reader.value)
        metrics = self._reader.metrics | {key: number for key, number in written.items() if math.isfinite(number)}
        if value is None:
            seen = ", ".join(dict.fromkeys([*written, *self._reader.names]))
            names = f"The metric names that were seen: {seen}" if seen else "No metric names were seen"
            cause = one_line(f"it printed no {name}. {names}", 1000)
            return execution.but(outcome="no_metric", cause=cause, metrics=metrics)
        if not math.isfinite(value):
            return execution.but(outcome="diverged", cause=f"{name} is {value} in the result file")
        return execution.but(
            outcome="ok",
            metric=value,
            metrics=metrics,
            resolution=None if name in written else self._reader.resolution,
            logged_metric=self._reader.value if name in written else None,
        )

    def _failure(self, ending: Exit) -> tuple[Outcome, str] | None:
        if self._reader.alarm:
            return "diverged", self._reader.alarm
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
            return "crashed", describe_crash(ending.status, log_tail(self._folder / "log", 8000))
        return None


def describe_crash(status: int, tail: str) -> str:
    lines = [line for line in printable(tail).splitlines() if line.strip()][-40:]
    # A shell reports its child's signal as 128 plus the number.
    number = -status if status < 0 else status - 128
    if number == signal.SIGKILL:
        return "killed by SIGKILL, most likely for running out of memory"
    if number in set(signal.Signals):
        return f"killed by {signal.Signals(number).name} ({(signal.strsignal(number) or '').lower()})"
    exception = next((line for line in reversed(lines) if _EXCEPTION.match(line)), None)
    last_words = exception or (lines[-1] if lines else "")
    kind = "out of memory, " if _OUT_OF_MEMORY.search(last_words) else ""
    return f"{kind}exit status {status}" + (f": {one_line(last_words, 200)}" if last_words else "")
