"""The process that checks an imported file and unpacks it into a staging folder. It never sees the store.

It runs in that folder, reads `{"file", "shown"}`, and prints `{}` or `{"error"}`.
"""

import json
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

from autosci.engine.children import limit_own_memory
from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.results.archive import format
from autosci.engine.results.archive.format import Unsound
from autosci.engine.results.archive.members import Members
from autosci.engine.results.archive.replay import Replay
from autosci.engine.results.archive.values import parsed
from autosci.store.database import digest_of
from autosci.store.records import Event, Setup
from autosci.store.transfer import Staging

ROWS, RUN, CLOSING = "rows", "run", "closing.json"

_MEMORY = 4_000_000_000
_DAMAGE = (BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)


class _Unpacking:
    def __init__(self, file: Path, folder: Path) -> None:
        for name in (ROWS, RUN):
            (folder / name).mkdir()
        self._members, self._staging = Members(file, folder), Staging(folder / ROWS)
        self._logs = RunFolder(folder / RUN)
        self._calls_of_event: dict[int, int] = {}
        self._with_curves: set[int] = set()
        self._with_changes: set[int] = set()
        with _within(format.MANIFEST):
            self._events = parsed(format.Manifest, self._members.read(format.MANIFEST)).events
        file_sizes = self._stage_files()
        with _within(format.SETUP):
            setup = parsed(Setup, self._members.read(format.SETUP))
            self._replay = Replay(self._staging.placeholder, setup, file_sizes)
        self._staging.add("setups", setup.model_dump_json())

    def stage(self) -> Event:
        self._each_line(format.EVENTS, lambda line: self._staging.add_event(self._replay.take(parsed(Event, line))))
        if not self._replay.last or self._replay.last.number != self._events:
            raise Unsound(f"{format.EVENTS} does not hold the {self._events:,} events that {format.MANIFEST} gives")
        self._stage_latest_records()
        self._each_line(format.CALLS, self._stage_call)
        self._each_line(format.CURVES, self._stage_curves)
        self._each_line(format.CHANGES, self._stage_changes)
        self._copy_logs()
        self._staging.close()
        return self._replay.closing_event()

    def _each_line(self, name: str, stage: Callable[[bytes], None]) -> None:
        with _within(name):
            for number, line in self._members.lines(name):
                with _within(f"line {number}"):
                    stage(line)

    def _stage_files(self) -> dict[str, int]:
        sizes = {}
        for digest in self._members.names_in(format.FILES):
            content = self._members.read(f"{format.FILES}/{digest}")
            if digest_of(content) != digest:
                raise Unsound(f"{format.FILES}/{digest} does not match its digest")
            self._staging.add_blob(content)
            sizes[digest] = len(content)
        return sizes

    def _stage_latest_records(self) -> None:
        replay = self._replay
        for table, records in (("nodes", replay.nodes), ("sources", replay.sources), ("inbox", replay.inbox)):
            for number, record in records.items():
                self._staging.add(table, number, record.model_dump_json())
        for execution in replay.executions.values():
            self._staging.add("executions", execution.id, execution.node, execution.model_dump_json())

    def _stage_call(self, line: bytes) -> None:
        entry = parsed(format.CallLine, line, verbatim=True)  # prompts and replies are kept to the letter
        self._replay.check_nodes([entry.call.node])
        if not 1 <= entry.event <= self._events:
            raise Unsound(f"it refers to event {entry.event}, which does not exist")
        position = self._calls_of_event[entry.event] = self._calls_of_event.get(entry.event, -1) + 1
        self._staging.add("calls", entry.event, position, entry.call.node, entry.call.model_dump_json())

    def _stage_curves(self, line: bytes) -> None:
        entry = parsed(format.CurveLine, line)
        if entry.execution not in self._replay.executions or entry.execution in self._with_curves:
            raise Unsound(f"execution {entry.execution} does not exist, or has curves already")
        self._with_curves.add(entry.execution)
        self._staging.add("curves", entry.execution, json.dumps(entry.curves))

    def _stage_changes(self, line: bytes) -> None:
        entry = parsed(format.ChangeLine, line)
        if entry.node not in self._replay.nodes or entry.node in self._with_changes:
            raise Unsound(f"node {entry.node} does not exist, or has changes already")
        self._with_changes.add(entry.node)
        self._staging.add("diffs", entry.node, entry.lines)

    def _copy_logs(self) -> None:
        """Each path is built from a number that we know, and none from a member's name."""
        for number in map(int, self._members.names_in(format.LOGS)):
            if number not in self._replay.executions:
                raise Unsound(f"it has a log of execution {number}, which does not exist")
            self._members.copy(f"{format.LOGS}/{number}", self._logs.log(number))
        for number in map(int, self._members.names_in(format.AGENT_LOGS)):
            self._replay.check_nodes([number])
            self._members.copy(f"{format.AGENT_LOGS}/{number}", self._logs.agent_log(number))


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except Unsound as error:
        raise Unsound(f"{place}: {error}") from None


def unpack(file: Path, folder: Path) -> None:
    """Leaves the rows, the run's folder and the event that completes the import in `folder`. Raises Unsound."""
    try:
        closing = _Unpacking(file, folder).stage()
    except _DAMAGE as error:
        raise Unsound("it is cut short or damaged. Copy it again") from error
    except MemoryError as error:
        raise Unsound(f"reading it takes more than {_MEMORY // 10**9} GB of memory") from error
    except OSError as error:
        raise Unsound(error.strerror or "it cannot be read") from error
    (folder / CLOSING).write_text(closing.model_dump_json(), encoding="utf-8")


def main() -> None:
    request = json.load(sys.stdin)
    limit_own_memory(_MEMORY)
    try:
        unpack(Path(request["file"]), Path.cwd())
    except Unsound as error:
        print(json.dumps({"error": f"Cannot import {request['shown']}: {error}."}))
    else:
        print("{}")


if __name__ == "__main__":
    main()
