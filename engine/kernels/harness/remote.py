"""The proctor's handle on a worker. Only JSON and raw bytes come back, since a pickle could run code."""

from __future__ import annotations

import ctypes
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import torch

from . import isolation
from .spec import KernelError
from .worker import Reply, Worker, described

_LONGEST_HEADER, _LOG_LINES = 2**20, 40


class WorkerError(KernelError):
    def __init__(self, message: str, is_certain: bool = False) -> None:
        super().__init__(message)
        self.is_certain = is_certain


class Remote:
    def __init__(self, make: Callable[[], Worker], home: Path, code: Path, is_trusted: bool) -> None:
        """Forks, which saves importing torch again. The proctor must hold no answer, secret or CUDA context yet."""
        home.mkdir(exist_ok=True)
        self._log = (home / "log").open("a+b")
        (requests, to_worker), (from_worker, replies) = os.pipe(), os.pipe()
        sys.stdout.flush()
        self.pid, self._has_ended = os.fork(), False
        if not self.pid:
            try:
                isolation.enter_own_group()
                _keep_only(self._log.fileno(), requests, replies)
                if not is_trusted:
                    isolation.confine(home)
                _serve(make, code, os.fdopen(requests, "rb"), os.fdopen(replies, "wb"))
            finally:
                os._exit(1)
        os.close(requests)
        os.close(replies)
        self._requests, self._replies = os.fdopen(to_worker, "wb", buffering=0), os.fdopen(from_worker, "rb")

    def ask(self, method: str, **arguments: Any) -> dict[str, Any]:
        """Tensors that the reply announces must be taken with `tensors` before the next request."""
        with suppress(BrokenPipeError):
            self._requests.write(json.dumps([method, arguments]).encode() + b"\n")
        self._signal(signal.SIGCONT)
        if not (line := self._replies.readline(_LONGEST_HEADER)):
            raise self._death()
        try:
            reply = dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            raise KernelError("it wrote to the harness's pipe") from None
        if "error" in reply:
            raise WorkerError(" ".join(str(reply["error"]).split())[:1000], bool(reply.get("is_certain")))
        return reply

    def tensors(self, kinds: list[tuple[str, int]]) -> list[Any]:
        """The proctor says how many elements of which dtype it expects. The worker then rests until it is asked."""
        found = [torch.empty(count, dtype=getattr(torch, dtype.removeprefix("torch."))) for dtype, count in kinds]
        for tensor in found:
            if self._replies.readinto(_memory(tensor)) != tensor.nbytes:
                raise self._death()
        self._signal(signal.SIGSTOP)  # or it could load the card while its rivals are timed
        return found

    def log(self) -> str:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 8000))
        lines = self._log.read(8000).decode(errors="replace").splitlines()[-_LOG_LINES:]
        return "\n".join(f"| {line}" for line in lines)

    def _signal(self, number: int) -> None:
        for send in () if self._has_ended else (os.killpg, os.kill):  # it may have left its group
            with suppress(ProcessLookupError, PermissionError):
                send(self.pid, number)

    def _death(self) -> WorkerError:
        self._signal(signal.SIGKILL)  # it may only have closed its pipe
        self._has_ended, status = True, 0
        with suppress(ChildProcessError):
            status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
        hint = ". Look for a load or store out of bounds" if -status in (signal.SIGSEGV, signal.SIGABRT) else ""
        return WorkerError(f"its process {how} before it had answered{hint}")


def _keep_only(log: int, *pipes: int) -> None:
    """Neither the evaluator's log nor the pipes of other workers."""
    os.dup2(log, 1)
    os.dup2(log, 2)
    for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        if descriptor > 2 and descriptor not in pipes:
            with suppress(OSError):
                os.dup2(2, descriptor, inheritable=False)  # objects that we inherited still hold these numbers


def _serve(make: Callable[[], Worker], code: Path, requests: BinaryIO, replies: BinaryIO) -> NoReturn:
    worker = None
    for line in requests:
        method, arguments = json.loads(line)
        try:
            worker = worker or make()
            reply: Reply = getattr(worker, method)(**arguments)
            tensors = [tensor.resolve_conj().resolve_neg().contiguous().cpu() for tensor in reply[1]]
        except Exception as error:
            reply, tensors = (described(error, code), []), []
        sys.stdout.flush()
        replies.write(json.dumps(reply[0]).encode() + b"\n")
        for tensor in tensors:
            replies.write(_memory(tensor))
        replies.flush()
    os._exit(0)


def _memory(tensor: Any) -> Any:
    return (ctypes.c_char * tensor.nbytes).from_address(tensor.data_ptr()) if tensor.nbytes else bytearray()
