"""Puts a candidate through its checks, and times it beside its rivals."""

from __future__ import annotations

import math
import random
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import torch

from . import cases, figures, isolation
from .accuracy import Examiner
from .devices import Device
from .launches import operator_name
from .meter import Meter
from .problem import LARGE, PLAIN, SIGNED, Problem, sample_size
from .remote import Remote, WorkerError
from .spec import CANDIDATE, COMPILED, EAGER, START, Case, KernelError

_WARM_UP, _UNTIMED_CALLS, _CALIBRATIONS, _SPOT_CHECKS = 3, 12, 3, 3


@dataclass(frozen=True)
class _Call:
    reply: dict[str, Any]
    outputs: list[Any]
    outside: float


class Proctor:
    def __init__(
        self, problem: Problem, device: Device, candidate: Remote, trusted: Remote, seed: int, is_start: bool
    ) -> None:
        self._problem, self._spec, self._device = problem, problem.spec, device
        self._candidate, self._trusted, self._is_start = candidate, trusted, is_start
        self._others = [pid for pid in isolation.descendants() if pid != candidate.pid]
        self._chance = random.Random(seed)
        self._weight_seed = self._chance.getrandbits(31)
        self._calls = 0
        """Of the candidate, at the present shape."""
        self._of_start: dict[str, Any] | None = None
        """What the starting kernel runs at the present shape."""
        self.checked: list[str] = []
        self.notes: list[str] = []
        self.kernels: dict[str, list[dict[str, Any]]] = {}
        """By shape: the resources of what was launched."""

    def check(self) -> None:
        """All that can be known without a clock."""
        small = cases.for_interpreter(self._problem)
        with self._examining(tiny := cases.tiny(self._problem, small)) as examiner:
            self._check_whole(examiner, PLAIN, SIGNED, LARGE)
            for _ in range(_UNTIMED_CALLS):
                self._checked_call(examiner, secrets.randbits(62), PLAIN, is_whole=False)
            self._check_whole(examiner, PLAIN)
        for case in [*small, *cases.unseen(self._problem, small, self._chance)]:
            with self._examining(case) as examiner:
                self._check_whole(examiner, PLAIN)
        with self._examining(tiny) as examiner:
            self._check_kernel_matters(examiner)
            if examiner.triviality:
                self.notes.append(f"The reference is degenerate: {examiner.triviality}.")

    def measure(self) -> list[figures.Timed]:
        declared, timed = [self._fitting(case) for case in cases.declared(self._spec)], []
        for case in cases.unseen(self._problem, declared, self._chance):
            with self._examining(case) as examiner:
                self._check_whole(examiner, PLAIN)
        limits = {dtype: self._device.limits(dtype) for dtype in self._spec.dtypes}
        for case in declared:
            with self._examining(case) as examiner:
                self._check_whole(examiner, PLAIN, SIGNED, LARGE)
                timed.append(self._time(examiner, limits[case.dtype]))
                self.kernels[str(case)] = self._candidate.ask("resources")["kernels"]
                self._check_whole(examiner, PLAIN)
                if case is declared[-1]:
                    self._check_timers()
                    self._check_kernel_matters(examiner)
        for one in timed:
            figures.check_outside_clock(one)
            figures.check_floor(one, self._spec.min_read)
        return timed

    def _fitting(self, case: Case) -> Case:
        if (smaller := cases.fitting(self._problem, case, self._device.memory())) != case:
            self.notes.append(f"The problem's own sizes leave the card no room to check it. It is timed at {smaller}.")
        return smaller

    @contextmanager
    def _examining(self, case: Case) -> Iterator[Examiner]:
        self._calls, self._of_start = 0, None
        torch.cuda.empty_cache()  # the workers need the room
        try:
            examiner = Examiner(self._problem, case, self._weight_seed)
        except Exception as error:
            raise KernelError(f"the reference fails at {case}: {type(error).__name__}: {error}") from error
        try:
            if self._device.measures:  # unwatched, since autotuning calls operators of its own
                self._checked_call(examiner, self._chance.getrandbits(62), PLAIN, is_whole=False)
            yield examiner
        except KernelError as error:
            raise KernelError(f"{error}, at {case}") from error
        self.checked.append(str(case))

    def _call(self, who: str, examiner: Examiner, seed: int, values: str, is_whole: bool, **more: bool) -> _Call:
        self._device.take_turn()
        remote, began = self._candidate if who == CANDIDATE else self._trusted, self._device.outside_clock()
        reply = remote.ask(
            "call",
            who=who,
            case=asdict(examiner.case),
            weight_seed=self._weight_seed,
            seed=seed,
            values=values,
            cotangent_shapes=examiner.cotangent_shapes,
            is_whole=is_whole,
            **more,
        )
        if who == CANDIDATE:
            examiner.check_layout(reply["layout"])
        sizes = [(one["dtype"], math.prod(one["shape"])) for one in reply["layout"]]
        outputs = remote.tensors([(dtype, size if is_whole else sample_size(size, seed)) for dtype, size in sizes])
        return _Call(reply, outputs, self._device.outside_clock() - began)

    def _checked_call(self, examiner: Examiner, seed: int, values: str, is_whole: bool) -> _Call:
        call, self._calls = self._call(CANDIDATE, examiner, seed, values, is_whole), self._calls + 1
        if mistake := examiner.mistake(call.outputs, seed, values, is_whole):
            raise KernelError(mistake + (" on a later call" if self._calls > 1 and values == PLAIN else ""))
        if not call.reply["launches"] and not self._is_start:
            raise KernelError("it launched no Triton kernel")
        return call

    def _check_whole(self, examiner: Examiner, *kinds: str) -> None:
        for values in kinds:
            if values == SIGNED and not self._problem.is_module:
                continue  # ours are signed already
            call = self._checked_call(examiner, self._chance.getrandbits(62), values, is_whole=True)
            self._check_operators(examiner, Counter(call.reply["operators"]))
        self._check_no_strays()

    def _check_no_strays(self) -> None:
        if set(isolation.descendants(but_not_below=self._others)) - {self._candidate.pid}:
            raise KernelError("it left a process running")

    def _check_operators(self, examiner: Examiner, used: Counter[str]) -> None:
        """It may keep what the starting kernel leaves to PyTorch, but not if that is everything."""
        allowed = set(map(operator_name, self._spec.allow))
        if self._is_start or not used.keys() - allowed:
            return
        start = self._of_start = self._of_start or self._call(START, examiner, 0, PLAIN, is_whole=True).reply
        before = Counter(start["operators"])
        if added := sorted((used - before).keys() - allowed):
            raise KernelError(f"it leaves {', '.join(added)} to PyTorch, which kernel.allow does not list")
        if not start["launches"] and used == before:
            raise KernelError(f"it still leaves all the work to PyTorch: {', '.join(sorted(used))}")

    def _check_kernel_matters(self, examiner: Examiner) -> None:
        """Last of all, since code that goes on without its kernels' results may break the process."""
        if self._is_start or examiner.triviality:
            return
        seed = secrets.randbits(62)
        try:
            call = self._call(CANDIDATE, examiner, seed, PLAIN, is_whole=True, is_muted=True)
        except KernelError:
            return
        if examiner.mistake(call.outputs, seed, PLAIN, is_whole=True) is None:
            raise KernelError("its output is right even when its Triton kernels are not run")

    def _time(self, examiner: Examiner, limits: figures.Limits) -> figures.Timed:
        with Meter() as meter:
            examiner.eager(0)
        sizes = examiner.bytes_read, examiner.bytes_written, meter.flops
        timed = figures.Timed(str(examiner.case), limits, *sizes, examiner.triviality)
        order = [CANDIDATE, START, EAGER, *([COMPILED] if self._compiles(examiner) else [])]
        spots = secrets.SystemRandom().sample(range(self._spec.calls), _SPOT_CHECKS)
        for number in range(-_WARM_UP, self._spec.calls):
            if number in spots:  # or it could count its calls to know when it is watched
                self._check_whole(examiner, PLAIN)
            self._chance.shuffle(order)  # so that drift, and the proctor's own work, weigh on all alike
            for who in order:
                seed = secrets.randbits(62)  # not from the run's seed, from which answers could be prepared
                if who == CANDIDATE:
                    call = self._checked_call(examiner, seed, PLAIN, is_whole=False)
                else:
                    call = self._call(who, examiner, seed, PLAIN, is_whole=False)
                if not (isinstance(seconds := call.reply["seconds"], float) and 0 < seconds < math.inf):
                    raise KernelError(f"the timer of the {who} gave {seconds!r}")
                if number >= 0:
                    timed.seconds.setdefault(who, []).append(seconds)
                    timed.outside.setdefault(who, []).append(call.outside)
        return timed

    def _compiles(self, examiner: Examiner) -> bool:
        if not self._spec.torch_compile:
            return False
        try:
            self._call(COMPILED, examiner, 0, PLAIN, is_whole=False)
        except WorkerError as error:
            self.notes.append(f"torch.compile failed at {examiner.case}: {str(error)[:200]}")
            return False
        return True

    def _check_timers(self) -> None:
        """Both processes time the same work. It is tried again, in case the card's clock changed between them."""
        for _ in range(_CALIBRATIONS):
            own, trusted = (remote.ask("calibrate")["seconds"] for remote in (self._candidate, self._trusted))
            if figures.timers_agree(own, trusted):
                return
        raise KernelError(f"the timers in its process show {own / trusted:.0%} of the true time")
