"""Reads the GPUs through NVML, and the processors and memory through psutil."""

import threading
import time
from collections.abc import Mapping
from typing import Any

import psutil

from autosci.engine.text import one_line
from autosci.store.records import Gpu, GpuProcess, Machine

_SHORTEST_CPU_INTERVAL = 0.05  # the kernel counts in ticks of 10 ms
_RECENT = 1.5
_UTILISATION_WINDOW = 1.5  # the driver samples at least once a second


class MachineMonitor:
    """Its methods block, and may be called from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._nvml: Any = None
        self._cpu = _CpuMeter()
        self._slices: set[str] = set()
        self._recent: tuple[float, list[Gpu]] = (0.0, [])

    def gpus(self) -> list[Gpu]:
        """A fresh reading of the cards, and of the MIG slices that a run has named."""
        with self._lock:
            cards = [self._describe(index, card) for index, card in self._cards()[0].items()]
            self._recent = (time.monotonic(), cards)
            slices = {uuid: self._ask("nvmlDeviceGetHandleByUUID", uuid) for uuid in self._slices}
            return cards + [self._describe(-1, one).but(uuid=uuid) for uuid, one in slices.items() if one is not None]

    def sample(self) -> Machine:
        with self._lock:
            read_at, gpus = self._recent
            problem = None
            if not gpus or time.monotonic() - read_at > _RECENT:
                cards, problem = self._cards()
                gpus = [self._describe(index, card) for index, card in cards.items()]
            memory = psutil.virtual_memory()
            return Machine(
                gpus=gpus,
                gpu_problem=problem,
                cpu_percent=self._cpu.percent(),
                cpu_count=psutil.cpu_count() or 1,
                memory_used=memory.total - memory.available,
                memory_total=memory.total,
            )

    def usable_gpus(self, environment: Mapping[str, str]) -> list[str]:
        """The UUIDs of the cards that a process with this environment may use, in its order."""
        with self._lock:
            cards, _ = self._cards()
            uuids = {index: self._uuid(index, card) for index, card in cards.items()}
        selection = environment.get("CUDA_VISIBLE_DEVICES")
        if selection is None or not uuids:
            return list(uuids.values())
        usable: list[str] = []
        for entry in selection.split(","):
            uuid = _selected(entry.strip(), uuids)
            if uuid is None:
                break  # as in CUDA, a wrong entry hides itself and all that follow
            if uuid not in usable:
                usable.append(uuid)
        with self._lock:
            self._slices.update(uuid for uuid in usable if uuid.startswith("MIG-"))
        return usable

    def _cards(self) -> tuple[dict[int, Any], str | None]:
        """NVML's handles by index, or the reason why there are none."""
        try:
            import pynvml
        except ImportError:
            return {}, "the nvidia-ml-py package is not installed"
        try:
            # A failure is not remembered: the driver may be loaded while the engine runs.
            if self._nvml is None:
                pynvml.nvmlInit()
                self._nvml = pynvml
            count = pynvml.nvmlDeviceGetCount()
        except pynvml.NVMLError as error:
            explanations = {
                pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: "no NVIDIA driver is installed",
                pynvml.NVML_ERROR_DRIVER_NOT_LOADED: "the NVIDIA driver is not loaded",
                pynvml.NVML_ERROR_NO_PERMISSION: "this user may not use the NVIDIA driver",
                pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: (
                    "the NVIDIA driver and its library differ in version, which a reboot usually mends"
                ),
            }
            return {}, explanations.get(error.value, f"the NVIDIA driver failed: {error}")
        handles = {index: self._ask("nvmlDeviceGetHandleByIndex", index) for index in range(count)}
        cards = {index: handle for index, handle in handles.items() if handle is not None}
        if cards:
            return cards, None
        return {}, "none of the NVIDIA cards can be opened" if count else "the NVIDIA driver finds no card"

    def _ask(self, query: str, *arguments: Any, **options: Any) -> Any:
        """The answer, or None: MIG, containers and old drivers each refuse some queries."""
        function = getattr(self._nvml, query, None)
        try:
            return function(*arguments, **options) if function else None
        except (self._nvml.NVMLError, UnicodeDecodeError):
            return None

    def _uuid(self, index: int, card: Any) -> str:
        return self._ask("nvmlDeviceGetUUID", card) or str(index)

    def _describe(self, index: int, card: Any) -> Gpu:
        name = self._ask("nvmlDeviceGetName", card)
        rates = self._ask("nvmlDeviceGetUtilizationRates", card)
        # Version 1 counts the driver's own reserve as used, so that an idle card looks taken.
        memory = self._ask("nvmlDeviceGetMemoryInfo", card, version=self._nvml.nvmlMemory_v2)
        if memory is None:
            memory = self._ask("nvmlDeviceGetMemoryInfo", card)
        milliwatts = self._ask("nvmlDeviceGetPowerUsage", card)
        millijoules = self._ask("nvmlDeviceGetTotalEnergyConsumption", card)
        return Gpu(
            uuid=self._uuid(index, card),
            index=index,
            name=None if name is None else one_line(name),
            utilisation=None if rates is None else rates.gpu,
            memory_used=None if memory is None else memory.used,
            memory_total=None if memory is None else memory.total,
            temperature=self._ask("nvmlDeviceGetTemperature", card, self._nvml.NVML_TEMPERATURE_GPU),
            power_watts=None if milliwatts is None else milliwatts / 1000,
            joules=None if millijoules is None else millijoules / 1000,
            processes=self._processes(card, is_idle=rates is not None and rates.gpu == 0),
        )

    def _processes(self, card: Any, is_idle: bool) -> list[GpuProcess] | None:
        running = self._ask("nvmlDeviceGetComputeRunningProcesses", card)
        if not running:
            return None if running is None else []
        since = int((time.time() - _UTILISATION_WINDOW) * 1e6)
        samples = [] if is_idle else self._ask("nvmlDeviceGetProcessUtilization", card, since) or []
        # An idle process has no sample. But where a busy card has none at all, the driver does not tell.
        unsampled = 0 if is_idle or any(sample.smUtil for sample in samples) else None
        busy = sorted((sample for sample in samples if sample.smUtil), key=lambda sample: sample.timeStamp)
        # Some drivers give figures far above 100, which mean nothing.
        shares = {sample.pid: sample.smUtil if sample.smUtil <= 100 else None for sample in busy}
        return [
            GpuProcess(
                pid=one.pid, memory=one.usedGpuMemory, user=_owner(one.pid), utilisation=shares.get(one.pid, unsampled)
            )
            for one in running
            if not _serves_mps(one.pid)
        ]


def _selected(entry: str, uuids: Mapping[int, str]) -> str | None:
    """The card that one entry of CUDA_VISIBLE_DEVICES names."""
    if entry.isascii() and entry.isdigit():
        return uuids.get(int(entry))
    if entry.startswith("MIG-"):
        return entry  # a slice of a card, which NVML does not list among the cards
    if not entry.startswith("GPU-"):
        return None
    matches = [uuid for uuid in uuids.values() if uuid.lower().startswith(entry.lower())]
    return matches[0] if len(matches) == 1 else None


def _owner(pid: int) -> str | None:
    try:
        return psutil.Process(pid).username()
    except psutil.Error:
        return None


def _serves_mps(pid: int) -> bool:
    """That server computes for its clients, ours among them, and stays when they have left."""
    try:
        return psutil.Process(pid).name().startswith("nvidia-cuda-mps")
    except psutil.Error:
        return False


class _CpuMeter:
    """The load since the previous reading. psutil's own meter starts afresh in each thread of a pool."""

    def __init__(self) -> None:
        self._read_at = time.monotonic()
        self._busy, self._idle = self._seconds()

    def percent(self) -> float:
        time.sleep(max(0.0, self._read_at + _SHORTEST_CPU_INTERVAL - time.monotonic()))
        busy, idle = self._seconds()
        worked, rested = max(0.0, busy - self._busy), max(0.0, idle - self._idle)
        self._read_at, self._busy, self._idle = time.monotonic(), busy, idle
        return round(100 * worked / (worked + rested), 1) if worked else 0.0

    @staticmethod
    def _seconds() -> tuple[float, float]:
        times = psutil.cpu_times()._asdict()
        idle = times.pop("idle") + times.pop("iowait", 0.0)
        # Linux counts a guest's time under `user` as well.
        return sum(seconds for state, seconds in times.items() if not state.startswith("guest")), idle
