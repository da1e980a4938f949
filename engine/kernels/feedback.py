"""What a proposer is told about a kernel: the rules, and its parent's profile."""

import json
from contextlib import suppress
from pathlib import Path

from autosci.engine.text import printable
from autosci.store.records import Settings
from autosci.store.records.kernel import CORRECT

_LONGEST_PROFILE, _LARGEST_RESULT = 6000, 2**20
_ERROR_OF_TF32 = 2e-3
_NO_TF32 = 'TF32 is too coarse for the tolerance, so tl.dot on float32 needs input_precision="ieee" or "tf32x3".'


def kernel_rules(settings: Settings) -> list[str]:
    if (kernel := settings.kernel) is None:
        return []
    shapes = "; ".join(" ".join(f"{name}={size}" for name, size in shape.items()) for shape in kernel.shapes)
    tolerance = "1e-4 for float32, 2e-3 for float16, 1.6e-2 for bfloat16" if kernel.rtol is None else kernel.rtol
    allowed = f", and {', '.join(kernel.allow)}" if kernel.allow else ""
    is_too_tight_for_tf32 = "float32" in kernel.dtypes and max(kernel.rtol or 0, kernel.atol or 0) < _ERROR_OF_TF32
    return [
        f"A harness calls {kernel.candidate} and compares it with {kernel.reference} in float64"
        + (", gradients included." if kernel.gradients else "."),
        f"Dtypes: {', '.join(kernel.dtypes)}. The relative tolerance is {tolerance}."
        + (f" Timed shapes: {shapes}." if shapes else "")
        + " Other sizes, also odd ones, must be right too.",
        "Each call must launch a Triton kernel, leave its inputs alone, and return new plain tensors that are "
        "complete on the current stream. PyTorch may only allocate, view and copy, and run the operators that the "
        f"baseline runs{allowed}. C++ and CUDA extensions, such as load_inline, are refused.",
        *([_NO_TF32] if is_too_tight_for_tf32 else []),
        "There is no GPU, so only correctness is scored."
        if settings.metric.name == CORRECT
        else "speedup is over eager PyTorch. worst_shape is the lowest speed-up of any shape over the baseline.",
    ]


def profile_in(result_file: Path, settings: Settings) -> str:
    """Of an evaluation that has ended. Blocks."""
    if settings.kernel and settings.kernel.feedback:
        with suppress(OSError, ValueError, KeyError, TypeError), result_file.open("rb") as file:
            return printable(str(json.loads(file.read(_LARGEST_RESULT))["profile"]))[:_LONGEST_PROFILE]
    return ""
