"""The right answers for one case, and whether a candidate's are close enough. Only the proctor has these."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import Any

import torch

from .problem import LARGE, PLAIN, SIGNED, Problem, draw_cotangents, is_float, own_copies, run, sampled
from .spec import Case, KernelError

_TOLERANCES = {"float32": 1e-4, "float16": 2e-3, "bfloat16": 1.6e-2}
_PIECE = 2**24
"""Elements that are compared at once, since that takes several copies in float64."""
_TIMES_EAGER, _LOOSEST = 5.0, 0.1
"""Where PyTorch itself misses the tolerance, a kernel may be that many times as far off, up to that tolerance."""


class Examiner:
    def __init__(self, problem: Problem, case: Case, weight_seed: int) -> None:
        spec, usual = problem.spec, _TOLERANCES[case.dtype]
        self.problem, self.case = problem, case
        self.rtol = usual if spec.rtol is None else spec.rtol
        self.atol = usual if spec.atol is None else spec.atol
        self._eager, self._exact = (problem.reference(case, weight_seed) for _ in range(2))
        if isinstance(self._exact, torch.nn.Module):
            self._exact.double()
        inputs = problem.inputs(case, 0)
        outputs = run(self._eager, own_copies(inputs, False), None)
        self._forward = len(outputs)
        self.cotangent_shapes = [list(output.shape) for output in outputs] if spec.gradients else None
        outputs = self.eager(0)
        self.layout = [{"dtype": str(output.dtype), "shape": list(output.shape)} for output in outputs]
        weights = self._eager.parameters() if isinstance(self._eager, torch.nn.Module) else ()
        self.bytes_read = sum(value.nbytes for value in [*inputs, *weights] if torch.is_tensor(value))
        self.bytes_written = sum(output.nbytes for output in outputs)

    def eager(self, seed: int, values: str = PLAIN) -> list[Any]:
        return self._outputs(self._eager, seed, values, None)

    def exact(self, seed: int, values: str = PLAIN) -> list[Any]:
        try:
            return self._outputs(self._exact, seed, values, torch.float64)
        except (RuntimeError, ValueError):  # an operator has no float64 form, or there is no room for it
            return self.eager(seed, values)

    def _outputs(self, function: Any, seed: int, values: str, dtype: Any) -> list[Any]:
        problem = self.problem
        arguments = own_copies(problem.inputs(self.case, seed, values), problem.spec.gradients, dtype)
        cotangents = draw_cotangents(self.cotangent_shapes, self.case, seed, problem.device)
        torch.manual_seed(0)  # as in a worker, for a model that draws its first hidden state
        return [output.detach() for output in run(function, arguments, cotangents)]

    def check_layout(self, layout: list[dict[str, Any]]) -> None:
        if len(layout) != len(self.layout):
            raise KernelError(f"it gave {len(layout)} tensors, and the reference {len(self.layout)}")
        for index, wanted in enumerate(self.layout):
            for key in ("dtype", "shape"):
                if layout[index][key] != wanted[key]:
                    raise KernelError(f"{self._name(index)} has {key} {layout[index][key]}, and not {wanted[key]}")

    def mistake(self, actual: list[Any], seed: int, values: str, is_whole: bool) -> str | None:
        exact, eager = self.exact(seed, values), None
        most = max(1.0, _LOOSEST / max(self.rtol, self.atol, 1e-12))

        def part(tensor: Any) -> Any:
            return tensor.reshape(-1) if is_whole else sampled(tensor, seed)

        for index, got in enumerate(actual):
            scale, wanted = _scale(exact[index]), part(exact[index])
            if (excess := self._excess(got, wanted, scale)) <= 1:
                continue
            eager = eager or self.eager(seed, values)
            own = self._excess(part(eager[index]), wanted, scale)
            if values != PLAIN and (own > most or not bool(wanted.isfinite().all())):
                continue  # these values are outside what the problem is defined for
            if excess > min(_TIMES_EAGER * own, most) and self._excess(got, part(eager[index]), scale) > 1:
                size = f"is off by {excess:.3g} times the tolerance" if excess < math.inf else "has wrong or NaN values"
                return f"{self._name(index)} {size}" + ("" if values == PLAIN else f" on {values} inputs")
        return None

    @cached_property
    def triviality(self) -> str | None:
        """Why the reference's result can be had without doing its work."""
        tries = [(1, PLAIN), (2, SIGNED), (3, LARGE)]
        first, *others = (self.exact(seed, values)[0] for seed, values in tries)
        if all(self._excess(first, other, _scale(other)) <= 1 for other in others):
            return "its output does not depend on its inputs"
        given = zip((first, *others), (self.problem.inputs(self.case, *one) for one in tries))  # noqa: B905
        if all(any(self._is_copy(output, value) for value in inputs) for output, inputs in given):
            return "its output is one of its inputs"
        return None

    def _is_copy(self, output: Any, value: Any) -> bool:
        return is_float(value) and value.shape == output.shape and self._excess(value, output, _scale(output)) <= 1

    def _excess(self, got: Any, wanted: Any, scale: float) -> float:
        """The largest error, in tolerances."""
        got, wanted = got.to(wanted.device).reshape(-1), wanted.reshape(-1)
        if not wanted.numel() or not (wanted.is_floating_point() or wanted.is_complex()):
            return 0.0 if torch.equal(got, wanted) else math.inf
        if wanted.numel() > _PIECE:
            return max(map(partial(self._excess, scale=scale), got.split(_PIECE), wanted.split(_PIECE)))
        # Below the smallest normal number, a dtype has a fixed step.
        limits = torch.finfo(got.dtype)
        allowed = self.rtol * wanted.abs().double() + (self.atol * scale + limits.tiny * limits.eps)
        wide = torch.complex128 if wanted.is_complex() else torch.float64
        errors = (got.to(wide) - wanted.to(wide)).abs() / allowed
        errors[(got == wanted) | (got.isnan() & wanted.isnan())] = 0
        return float(errors.nan_to_num(nan=math.inf, posinf=math.inf).max())

    def _name(self, index: int) -> str:
        if index >= self._forward:
            return f"gradient {index - self._forward + 1}"
        return "the output" if self._forward == 1 else f"output {index + 1}"


def _scale(tensor: Any) -> float:
    """The root mean square. With an absolute tolerance, zeros would pass for a small output such as a softmax's."""
    if not tensor.numel():
        return 0.0
    pieces = ((piece.abs() if piece.is_complex() else piece).double() for piece in tensor.reshape(-1).split(_PIECE))
    return math.sqrt(sum(float(piece.nan_to_num(0.0, 0.0, 0.0).square().sum()) for piece in pieces) / tensor.numel())
