"""All that differs between a GPU and Triton's interpreter."""

from __future__ import annotations

import ctypes
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import torch

from .figures import Limits
from .spec import KernelError

_HEAD_START = 2_000_000
"""Cycles, about a millisecond, for which the card waits while the host queues the call. So launching is not timed."""
_SMALLEST_FLUSH = 256 * 2**20
_MEMORY_CLOCK, _BUS_WIDTH, _L2_SIZE = 36, 37, 38  # CUdevice_attribute
_PERSISTING_L2 = 6  # CUlimit
_SQUARE = 4096


class Device:
    """The interpreter. It has no clock, because its times say nothing about a GPU's."""

    name = "cpu"
    measures = False

    def open(self) -> None:
        """Once in each process, after the last fork."""
        torch.set_num_threads(1)

    def call(
        self, refill: Callable[[], None], work: Callable[[], Any], snapshot: Callable[[Any], Any]
    ) -> tuple[Any, float | None]:
        """Returns the snapshot, which shows the outputs as they were when the time ended, and that time."""
        refill()
        return snapshot(work()), None

    def calibrate(self) -> float:
        """The time of a fixed piece of work, by this process's timers."""
        raise NotImplementedError

    def take_turn(self) -> None:
        """By the proctor before each call, so that every worker finds the card in another process's hands."""

    def outside_clock(self) -> float:
        return time.perf_counter()

    def limits(self, dtype: str) -> Limits:
        raise NotImplementedError

    def title(self) -> str:
        return "Triton's interpreter"

    def memory(self) -> int:
        """Bytes, in all."""
        raise NotImplementedError

    def compiled(self, function: Any) -> Any:
        return torch.compile(function, dynamic=False)


class Cuda(Device):
    """Not by `triton.testing.do_bench`, which neither renews the inputs nor keeps each timed call's outputs."""

    name = "cuda"
    measures = True

    def open(self) -> None:
        if not torch.cuda.is_available() or torch.version.cuda is None:
            raise KernelError(
                "torch sees no NVIDIA GPU. Get its CUDA build: pip install --force-reinstall torch. "
                "Or set gpus = 0 to check without timing"
            )
        # PyTorch must work at the precision that is asked of the candidate.
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        self._driver = ctypes.CDLL("libcuda.so.1")
        torch.cuda.init()
        self._flush = torch.zeros(max(_SMALLEST_FLUSH, 4 * self._attribute(_L2_SIZE)) // 4, device="cuda")
        self._stream, self._set_aside = torch.cuda.current_stream(), self._persisting_bytes()
        self._start, self._end = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def call(
        self, refill: Callable[[], None], work: Callable[[], Any], snapshot: Callable[[Any], Any]
    ) -> tuple[Any, float | None]:
        torch.cuda.synchronize()
        with suppress(AttributeError):
            self._driver.cuCtxResetPersistingL2Cache()
        torch.cuda._sleep(_HEAD_START)
        refill()  # only now, so that a stream which does not wait for ours finds the last call's values
        self._flush.zero_()
        self._start.record(self._stream)
        outputs = work()
        self._end.record(self._stream)
        if torch.cuda.current_stream() != self._stream:
            raise KernelError("it left another CUDA stream current")
        taken = snapshot(outputs)
        torch.cuda.synchronize()
        if self._persisting_bytes() != self._set_aside:
            raise KernelError("it sets aside L2 cache for data that persists between calls")
        return taken, self._start.elapsed_time(self._end) / 1000

    def calibrate(self) -> float:
        return self._usual_time(partial(self._flush.add_, 1))

    def take_turn(self) -> None:
        self._flush[:1].zero_()
        torch.cuda.synchronize()

    def limits(self, dtype: str) -> Limits:
        nominal = 2 * self._attribute(_MEMORY_CLOCK) * 1000 * self._attribute(_BUS_WIDTH) / 8
        square = torch.randn(_SQUARE, _SQUARE, device="cuda", dtype=getattr(torch, dtype))
        return Limits(
            bandwidth=max(nominal, 2 * self._flush.nbytes / self.calibrate()),
            flops=2 * _SQUARE**3 / self._usual_time(partial(torch.mm, square, square)),
            cache=self._attribute(_L2_SIZE),
        )

    def title(self) -> str:
        return str(torch.cuda.get_device_name())

    def memory(self) -> int:
        return int(torch.cuda.get_device_properties(torch.cuda.current_device()).total_memory)

    def _usual_time(self, work: Callable[[], Any]) -> float:
        return statistics.median(self.call(lambda: None, work, lambda _: None)[1] or 0.0 for _ in range(9))

    def _attribute(self, number: int) -> int:
        """0 where the driver does not say."""
        device, value = ctypes.c_int(), ctypes.c_int()
        self._driver.cuDeviceGet(ctypes.byref(device), torch.cuda.current_device())
        self._driver.cuDeviceGetAttribute(ctypes.byref(value), number, device)
        return value.value

    def _persisting_bytes(self) -> int:
        size = ctypes.c_size_t()
        self._driver.cuCtxGetLimit(ctypes.byref(size), _PERSISTING_L2)  # it stays 0 before Ampere
        return size.value
