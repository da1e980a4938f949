"""Keeps ten minutes of the machine's load, so that a client that has just attached sees a history."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import psutil

from autosci.engine.api.replies import Load, MachineReport, Occupant
from autosci.engine.cycle.execute.leasing import Leasing
from autosci.engine.execute.gpus.queue import ExecutionQueue
from autosci.engine.execute.machine import MachineMonitor
from autosci.store.records import Gpu, Machine

_INTERVAL, _SAMPLES = 2.0, 300
_WATCHED_FOR = 10.0


class LoadHistory:
    """It samples only while a run is live or a client is looking."""

    def __init__(
        self, monitor: MachineMonitor, queue: ExecutionQueue, live: Callable[[], Mapping[str, Leasing]]
    ) -> None:
        self._monitor, self._queue, self._live = monitor, queue, live
        self._history: defaultdict[str, deque[tuple[float | None, float | None]]] = defaultdict(
            lambda: deque(maxlen=_SAMPLES)
        )
        self._latest: Machine | None = None
        self._sampler: asyncio.Task[None] | None = None
        self._last_wanted = 0.0

    def wanted(self) -> None:
        self._last_wanted = time.monotonic()
        if self._sampler is None or self._sampler.done():
            self._sampler = asyncio.create_task(self._sample())

    def close(self) -> None:
        if self._sampler:
            self._sampler.cancel()

    async def report(self, occupants: Sequence[Occupant]) -> MachineReport:
        self.wanted()
        machine = self._latest or await asyncio.to_thread(self._monitor.sample)
        history = {
            name: Load(busy=[busy for busy, _ in samples], memory=[memory for _, memory in samples])
            for name, samples in self._history.items()
        }
        unattended = [
            Occupant(run=lease.claim.run, node=lease.claim.node, gpus=lease.cards)
            for lease in self._queue.leases
            if lease.claim.run not in self._live() or (lease.folder and lease.folder.match("reruns/*/executions/*"))
        ]
        occupants, machine = [*occupants, *unattended], machine.but(gpus=[*map(self._with_runs, machine.gpus)])
        found = await asyncio.to_thread(lambda: [_with_processes(occupant, machine) for occupant in occupants])
        return MachineReport(**dict(machine), occupants=found, history=history)

    def _with_runs(self, gpu: Gpu) -> Gpu:
        live = self._live()
        runs = [run for run, leasing in live.items() if gpu.uuid in leasing.cards]
        return gpu.but(
            runs=runs,
            given_back_by=[run for run, leasing in live.items() if gpu.uuid in leasing.given_back],
            obstacle=next(filter(None, (live[run].obstacle(gpu.uuid) for run in runs)), None),
        )

    async def _sample(self) -> None:
        while self._live() or time.monotonic() - self._last_wanted < _WATCHED_FOR:
            machine = self._latest = await asyncio.to_thread(self._monitor.sample)
            self._history["cpu"].append((machine.cpu_percent, _percent(machine.memory_used, machine.memory_total)))
            for gpu in machine.gpus:
                self._history[gpu.uuid].append((gpu.utilisation, _percent(gpu.memory_used, gpu.memory_total)))
            await asyncio.sleep(_INTERVAL)
        self._latest = None
        self._history.clear()  # a gap would pass for a continuous history


def _percent(used: int | None, total: int | None) -> float | None:
    return None if used is None or not total else round(100 * used / total, 1)


def _with_processes(occupant: Occupant, machine: Machine) -> Occupant:
    on_its_cards = [process.pid for gpu in machine.gpus if gpu.uuid in occupant.gpus for process in gpu.processes or []]
    return occupant.but(pids=[pid for pid in on_its_cards if _is_experiment(pid)])


def _is_experiment(pid: int) -> bool:
    with suppress(psutil.Error):
        return "AUTOSCI_RESULT" in psutil.Process(pid).environ()
    return False
