"""Rebuilds a run from an imported file's events, and checks that each refers only to what came before it."""

import re
from collections.abc import Iterable, Mapping

from autosci.engine.results.archive.format import Unsound
from autosci.engine.results.archive.values import check_paths
from autosci.engine.text import one_line
from autosci.store.records import BASELINE, Event, Execution, InboxItem, Node, Rerun, Run, Setup, Source, now
from autosci.store.records.execution import IMPORTED

_MOST_NODES = 1_000_000
_MOST_FILES, _LARGEST_VERSION = 100_000, 256_000_000
_LARGEST_RUN = 1_000_000  # the engine holds every run's summary in memory
_IDS = range(2**31)
_LONGEST_RUN = 100 * 365 * 86400
_CUT_OFF = "it was still under way when the run was exported"


class Replay:
    def __init__(self, run_id: str, setup: Setup, file_sizes: Mapping[str, int]) -> None:
        self._id, self._file_sizes = run_id, file_sizes
        self.last: Event | None = None
        self.nodes: dict[int, Node] = {}
        self.sources: dict[int, Source] = {}
        self.executions: dict[int, Execution] = {}
        self.inbox: dict[int, InboxItem] = {}
        self._check_files(setup.editable)
        for version in setup.earlier:
            self._check_files(version)
        places = [*(knob.file for knob in setup.knobs), *(other.file for other in setup.suggestions)]
        check_paths([setup.settings_file or "-", *setup.uncommitted, *setup.linked, *setup.left_out, *places])
        if setup.git_commit is not None and not re.fullmatch("[0-9a-f]{40,64}", setup.git_commit):
            raise Unsound("git_commit is not a commit's hash")

    def take(self, event: Event) -> Event:
        """Returns the event as it is to be stored: under the new id, and without a way to any process."""
        expected = self.last.number + 1 if self.last else 1
        if event.number != expected:
            raise Unsound(f"event {event.number} stands where event {expected} should")
        event = event.but(
            text=one_line(event.text, 400),
            run=event.run.but(id=self._id, imported=True),
            nodes=[node.but(reruns=tuple(map(_without_log, node.reruns))) for node in event.nodes],
            executions=[execution.but(handle=IMPORTED) for execution in event.executions],
            inbox=[item.but(run=self._id) for item in event.inbox],
        )
        for node in event.nodes:
            self._take_node(node)
        for source in event.sources:
            self.check_nodes([source.node])
            self._check_files(source.files)
            self.sources[source.node] = source
        for execution in event.executions:
            self._take_execution(execution)
        for item in event.inbox:
            if item.id not in _IDS:
                raise Unsound(f"{item.id} is not the id of an inbox item")
            self.inbox[item.id] = item
        self.check_nodes([event.node, *(item.node for item in event.inbox)])
        for verdict in event.verdicts:
            self.check_nodes([verdict.node, verdict.challenge.against if verdict.challenge else None])
        self._check_run(event.run)
        self.last = event
        return event

    def check_nodes(self, numbers: Iterable[int | None]) -> None:
        for number in numbers:
            if number is not None and number not in self.nodes:
                raise Unsound(f"it refers to node {number}, which does not exist")

    def closing_event(self) -> Event:
        """Ends all that was under way, since nothing here will carry it on."""
        assert self.last
        run, moment = self.last.run.but(waiting=0, pinned=None, archived=False, applied=None, waits={}), now()
        run = run.but(artifacts=[], kept=[], rerunning=[])  # they stayed on the other machine
        if len(run.model_dump_json()) > _LARGEST_RUN:
            raise Unsound(f"the run's summary is larger than {_LARGEST_RUN:,} bytes")
        if run.live:
            run = run.but(state="interrupted", stop_reason=f"it was {run.state} when it was exported")
        cut_off = [execution for execution in self.executions.values() if execution.outcome is None]
        running = [node for node in self.nodes.values() if node.status == "running"]
        return Event(
            number=self.last.number + 1,
            kind="run_imported",
            by_human=True,
            at=moment,
            run=run,
            nodes=[node.but(status="proposed", reason=_CUT_OFF) for node in running],
            executions=[execution.but(outcome="lost", cause=_CUT_OFF) for execution in cut_off],
            inbox=[item.but(closed_at=moment) for item in self.inbox.values() if item.closed_at is None],
        )

    def _take_node(self, node: Node) -> None:
        if known := self.nodes.get(node.id):
            if node.parent != known.parent:
                raise Unsound(f"node {node.id} changes its parent")
        elif node.id != len(self.nodes):
            raise Unsound(f"node {node.id} stands where node {len(self.nodes)} should")
        elif node.id >= _MOST_NODES:
            raise Unsound(f"it has more than {_MOST_NODES:,} nodes")
        elif not (node.parent is None if node.id == BASELINE else node.parent in self.nodes):
            raise Unsound(f"the parent of node {node.id} is not an earlier node")
        self.nodes[node.id] = node

    def _take_execution(self, execution: Execution) -> None:
        self.check_nodes([execution.node])
        check_paths(execution.touched)
        if execution.id not in _IDS or self.executions.get(execution.id, execution).node != execution.node:
            raise Unsound(f"execution {execution.id} has an impossible id, or belongs to two nodes")
        if execution.outcome == "ok" and execution.metric is None and execution.purpose != "smoke":
            raise Unsound(f"execution {execution.id} succeeded without a metric")
        _check_seconds(execution.seconds)
        self.executions[execution.id] = execution

    def _check_run(self, run: Run) -> None:
        if run.baseline != BASELINE:
            raise Unsound(f"the baseline is not node {BASELINE}")
        evidence = [node for lesson in run.lessons for node in (*lesson.evidence, *lesson.against)]
        self.check_nodes([BASELINE, run.best, run.applied, run.pinned, *evidence])
        _check_seconds(run.seconds)

    def _check_files(self, digests: Mapping[str, str | None]) -> None:
        check_paths(digests)
        for path, digest in digests.items():
            if digest is not None and digest not in self._file_sizes:
                raise Unsound(f"the content of {one_line(path, 80)} is missing")
        # Many paths may share one content, and each is read into memory.
        size = sum(self._file_sizes[digest] for digest in digests.values() if digest)
        if len(digests) > _MOST_FILES or size > _LARGEST_VERSION:
            raise Unsound(f"a node has over {_MOST_FILES:,} files, or over {_LARGEST_VERSION // 10**6} MB of them")


def _without_log(rerun: Rerun) -> Rerun:
    """A client would open that path on this machine."""
    for execution in rerun.executions:
        _check_seconds(execution.seconds)
    return rerun.but(log=None, state="interrupted" if rerun.is_under_way else rerun.state)


def _check_seconds(seconds: float) -> None:
    if not -_LONGEST_RUN < seconds < _LONGEST_RUN:
        raise Unsound(f"{seconds:g} seconds is not a possible duration")
