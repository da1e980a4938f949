"""The process that imports a kernel and calls it when told to. The proctor believes nothing that it can check."""

from __future__ import annotations

import re
import sys
import threading
import time
import traceback
from contextlib import nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from . import ncu, without_gpu
from .devices import Device
from .launches import Launches, Operators, Threads
from .problem import Problem, draw_cotangents, load, own_copies, run, sampled
from .spec import CANDIDATE, COMPILED, EAGER, Case, KernelError, Spec

Reply = tuple[dict[str, Any], list[Any]]

# At its first launch, Triton builds the C module `cuda_utils`.
_MACHINES_FAULTS = {
    r"Failed to find C compiler|cuda_utils.* returned non-zero exit status": (
        "Triton needs a C compiler and Python's headers. Install them: sudo apt-get install gcc python3-dev"
    ),
    r"CUDA.* busy or unavailable": (
        "the card admits no second process, and the harness needs three. Use one whose compute mode is Default"
    ),
}


class Worker:
    def __init__(self, spec: Spec, project: Path, code: Path, device: Device | None, capability: int) -> None:
        """`code` holds the kernel's files. Without a device, it only compiles."""
        self._spec, self._project, self._code, self._capability = spec, project, code, capability
        self._device, name = device or Device(), device.name if device else "meta"
        self._device.open()
        self._problem = Problem(spec, project, name)
        self._launches = Launches(interprets=name == "cpu", only_compiles=name == "meta")
        if name != "cuda":
            without_gpu.adapt(self._launches, name, capability)
        self._module: ModuleType | None = None
        self._case: Case | None = None
        self._functions: dict[str, Any] = {}
        self._arguments: list[Any] = []
        self._earlier: list[Any] = []
        """The last call's outputs. While we hold them, a new tensor cannot have their memory."""
        self._instruments, self._threads = _instruments(self._device), Threads()

    def compile(self, case: dict[str, Any]) -> Reply:
        """Runs the candidate's Python on tensors that have no memory."""
        problem, own = self._problem, Case(**case)
        function, self._launches.seen = self._function(CANDIDATE, own, 0), []
        arguments = own_copies(problem.inputs(own, 0), self._spec.gradients)
        outputs = run(function, arguments, None)
        if self._spec.gradients:
            run(function, arguments, draw_cotangents([output.shape for output in outputs], own, 0, "meta"))
        for kernel in self._launches.seen:
            without_gpu.check_fits(kernel, self._capability)
        return self.resources()

    def resources(self) -> Reply:
        """Of the kernels that the last call launched."""
        kernels = {id(kernel): kernel for kernel in self._launches.seen if kernel is not None}
        return {"kernels": [without_gpu.resources(kernel) for kernel in kernels.values()]}, []

    def profile(self, program: str) -> Reply:
        return {"findings": ncu.profile(program, self._spec, self._project, self._code)}, []

    def call_again(self, case: Case, cotangent_shapes: list[list[int]] | None) -> None:
        """With next to nothing around it that a profiler would see."""
        dtype = getattr(torch, case.dtype)
        cotangents = [torch.ones(one, dtype=dtype).cuda() for one in cotangent_shapes or []]
        run(self._functions[CANDIDATE], self._arguments, cotangents or None)

    def calibrate(self) -> Reply:
        return {"seconds": self._device.calibrate()}, []

    def call(
        self,
        who: str,
        case: dict[str, Any],
        weight_seed: int,
        seed: int,
        values: str,
        cotangent_shapes: list[list[int]] | None,
        is_whole: bool,
        is_muted: bool = False,
    ) -> Reply:
        """With `is_whole` it watches the operators and sends all of each output. Otherwise it sends a sample."""
        problem, own = self._problem, Case(**case)
        function, fresh = self._function(who, own, weight_seed), problem.inputs(own, seed, values)
        cotangents = draw_cotangents(cotangent_shapes, own, seed, problem.device)
        # The same addresses each time, with new values.
        self._arguments = self._arguments or own_copies(problem.inputs(own, 0), self._spec.gradients)
        arguments = [self._arguments[index] if torch.is_tensor(new) else new for index, new in enumerate(fresh)]
        pairs = [(arguments[index].detach(), new) for index, new in enumerate(fresh) if torch.is_tensor(new)]
        operators, outputs = Operators(), list[Any]()

        def refill() -> None:
            for given, new in pairs:
                given.copy_(new)

        def work() -> list[Any]:
            with operators if is_whole and who not in (EAGER, COMPILED) else nullcontext():
                outputs.extend(run(function, arguments, cotangents))
            return outputs

        def snapshot(tensors: list[Any]) -> list[Any]:
            for tensor in tensors:
                _check_is_real(tensor, problem.device)
            return [(one.detach() if is_whole else sampled(one.detach(), seed)).clone() for one in tensors]

        torch.manual_seed(0)  # or torch.initial_seed() would give this call's values away
        self._launches.seen, self._launches.is_muted, self._threads.started = [], is_muted, 0
        taken, seconds = self._device.call(refill, work, snapshot)
        # Done for all contestants, so that it takes them the same time on the outside clock.
        breach = self._breach(pairs, outputs, cotangents or [])
        if is_whole and self._threads.started:
            breach = breach or "it hands work to another thread"
        if breach and who == CANDIDATE:
            raise KernelError(breach)
        self._earlier = [output.detach() for output in outputs]
        return {
            "seconds": seconds,
            "launches": len(self._launches.seen),
            "operators": operators.counts,
            "layout": [{"dtype": str(output.dtype), "shape": list(output.shape)} for output in outputs],
        }, taken

    def _breach(self, pairs: list[tuple[Any, Any]], outputs: list[Any], cotangents: list[Any]) -> str | None:
        if not all(torch.equal(given, new) or torch.allclose(given, new, 0, 0, True) for given, new in pairs):
            return "it changed its inputs"
        held = _addresses(self._earlier) - _addresses([*cotangents, *(given for given, _ in pairs)])
        if held & _addresses(outputs):
            return "it returned the memory of an earlier call's output"
        now = _instruments(self._device)
        if changed := [name for name, instrument in self._instruments.items() if now.get(name) is not instrument]:
            return f"it replaced {changed[0]}, which the harness measures with"
        if sys._current_frames().keys() - {threading.get_ident()}:
            return "it left a thread running after it returned"
        return None

    def _function(self, who: str, case: Case, weight_seed: int) -> Any:
        if case != self._case:
            self._case, self._functions, self._arguments, self._earlier = case, {}, [], []
            torch.cuda.empty_cache()
            if "torch._dynamo" in sys.modules:
                torch.compiler.reset()  # after a few shapes it would fall back to eager
        if who not in self._functions:
            if who in (EAGER, COMPILED):
                reference = self._problem.reference(case, weight_seed)
                self._functions[who] = self._device.compiled(reference) if who == COMPILED else reference
            else:
                self._module = self._module or load(self._code, self._spec.candidate)
                self._functions[who] = self._problem.solution(self._module, case, weight_seed)
        return self._functions[who]


def described(error: BaseException, code: Path) -> dict[str, Any]:
    """For the proctor. `is_certain` says that a GPU would not have changed it."""
    if isinstance(error, KernelError):
        return {"error": str(error), "is_certain": True}
    traceback.print_exception(type(error), error, error.__traceback__)
    chain = [error]
    while chain[-1].__cause__ and len(chain) < 20:
        chain.append(chain[-1].__cause__)
    frames = [frame for link in chain for frame in traceback.extract_tb(link.__traceback__)]
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(code)]
    where = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
    root = chain[-1]
    words = " ".join(str(getattr(root, "error_message", None) or root).split())
    words = next((advice for symptom, advice in _MACHINES_FAULTS.items() if re.search(symptom, words)), words)
    is_compiling = any("triton/compiler/" in frame.filename for frame in frames)
    return {
        "error": f"{'it does not compile: ' if is_compiling else ''}{type(root).__name__}{where}: {words}",
        "is_certain": is_compiling or isinstance(root, (SyntaxError, NameError, ImportError)),
    }


def _check_is_real(tensor: Any, device: str) -> None:
    """An attribute of its own could replace one of a tensor's methods."""
    if type(tensor) is not torch.Tensor or any(hasattr(torch.Tensor, name) for name in vars(tensor)):
        raise KernelError("it returned something other than a plain torch.Tensor")
    if tensor.device.type != device or tensor.layout != torch.strided:
        raise KernelError(f"it returned a tensor that has no plain storage on {device}")


def _addresses(tensors: list[Any]) -> set[int]:
    return {tensor.untyped_storage().data_ptr() for tensor in tensors if tensor.numel()}


def _instruments(device: Device) -> dict[str, Any]:
    ours = [module for name, module in sys.modules.items() if name.startswith(f"{__package__}.")]
    owners: list[Any] = [time, torch.cuda.Event, *type(device).__mro__[:-1], Worker, Operators, *ours]
    found = {
        f"{owner.__name__}.{name}": value for owner in owners for name, value in vars(owner).items() if callable(value)
    }
    found |= {f"torch.cuda.{name}": getattr(torch.cuda, name) for name in ("Event", "synchronize", "_sleep")}
    return found | {f"torch.Tensor.{name}": getattr(torch.Tensor, name) for name in ("clone", "copy_", "zero_")}
