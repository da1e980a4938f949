"""One evaluation, from the candidate's files to the result: it starts the workers, and ends them."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch

from . import bundle, cases, figures, isolation, ncu, words
from .devices import Cuda, Device
from .problem import PLAIN, Problem, run
from .proctor import Proctor
from .remote import Remote, WorkerError
from .spec import CANDIDATE, KernelError, Spec
from .worker import Worker

_USUAL_CAPABILITY = 90
_AS_METRICS = ("microseconds", "speedup", "speedup_compile", "speedup_start", "roofline")
_UNCONFINED = "This Linux has no Landlock, so the candidate's process could write to the evaluator's files."


class _Session:
    def __init__(self, spec: Spec, project: Path, folder: Path, files: dict[str, str], capability: int) -> None:
        self.spec, self.project, self.capability = spec, project, capability
        self.code, self._folder = folder / "code", folder
        self.remotes: list[Remote] = []
        bundle.unpack(files, self.code)

    def start(self, name: str, device: Device | None, is_trusted: bool = False) -> Remote:
        code = self.project if is_trusted else self.code
        make = partial(Worker, self.spec, self.project, code, device, self.capability)
        self.remotes.append(Remote(make, self._folder / name, code, is_trusted))
        return self.remotes[-1]

    def compile(self, compiler: Remote, notes: list[str]) -> dict[str, list[dict[str, Any]]]:
        """At the real shapes. Only what would fail on a GPU too is an error."""
        kernels = {}
        for case in cases.declared(self.spec):
            try:
                kernels[str(case)] = compiler.ask("compile", case=asdict(case))["kernels"]
            except WorkerError as error:
                if error.is_certain:
                    raise KernelError(f"{error}, at {case} for sm_{self.capability}") from None
                notes.append(f"It could not be compiled without a GPU at {case}: {str(error)[:200]}")
        if count := sum(map(len, kernels.values())):
            notes.append(f"Compiled {count} kernel{'s' * (count > 1)} for sm_{self.capability}.")
        return kernels


@contextmanager
def _session(spec: Spec, project: Path, files: dict[str, str], capability: int) -> Iterator[_Session]:
    isolation.guard_proctor()
    with tempfile.TemporaryDirectory(prefix="kernel-") as folder:
        session = _Session(spec, project, Path(folder).resolve(), files, capability)
        try:
            yield session
        except KernelError:
            print(*filter(None, (remote.log() for remote in session.remotes)), sep="\n")
            raise
        finally:
            isolation.end_descendants()


def preflight(spec: Spec, project: Path) -> list[str]:
    notes: list[str] = []
    with _session(spec, project, bundle.code_in(project), _capability(spec, asks_card=True)) as session:
        session.compile(session.start("compiler", None), notes)
    return notes


def evaluate(spec: Spec, project: Path, files: dict[str, str], device: Device, seed: int) -> dict[str, Any]:
    """`project` has the pristine files. The result's numbers become the node's metrics, except those in lists."""
    pristine = bundle.code_in(project)
    bundle.check_does_not_pry(files, pristine)
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    with _session(spec, project, files, _capability(spec, asks_card=False)) as session:
        candidate, trusted = session.start("candidate", device), session.start("trusted", device, is_trusted=True)
        # The compiler without a card, and the profiler with one.
        aide = session.start("aide", None)
        device.open()
        problem = Problem(spec, project, device.name)
        proctor = Proctor(problem, device, candidate, trusted, seed, bundle.is_start(files, pristine))
        notes, shapes, advice = proctor.notes, [], []
        if device.measures:
            shapes, kernels = [figures.shape_figures(timed) for timed in proctor.measure()], proctor.kernels
            if spec.feedback and (program := ncu.find()):
                with suppress(KernelError):
                    advice = [str(line) for line in aide.ask("profile", program=program)["findings"]]
        else:
            proctor.check()
            kernels = session.compile(aide, notes)
            if "bfloat16" in spec.dtypes:
                notes.append("bfloat16 was checked as float32, which the interpreter has.")
    totals: dict[str, float] = figures.totals(shapes) if shapes else {"correct": 1}
    if not isolation.landlock_version():
        notes.append(_UNCONFINED)
    by_shape = {one["shape"]: {key: one[key] for key in _AS_METRICS if one[key] is not None} for one in shapes}
    return {
        **totals,
        **by_shape,
        "device": device.title(),
        "checked": list(dict.fromkeys(proctor.checked)),
        "shapes": shapes,
        "kernels": [{"shape": label, **kernel} for label, launched in kernels.items() for kernel in launched],
        "notes": notes,
        "summary": words.table(shapes, totals) if shapes else [words.NO_SPEED],
        "profile": "\n".join([*words.profile(kernels, shapes), *advice]) if spec.feedback else "",
    }


def launch_for_profiler(spec: Spec, project: Path, code: Path) -> None:
    """Under ncu: one call at the first shape, after another that compiles and autotunes."""
    worker, problem = Worker(spec, project, code, card := Cuda(), _USUAL_CAPABILITY), Problem(spec, project, "cuda")
    case = cases.fitting(problem, cases.declared(spec)[0], card.memory())
    outputs = run(problem.reference(case, 0), problem.inputs(case, 0), None)
    shapes = [list(output.shape) for output in outputs] if spec.gradients else None
    worker.call(CANDIDATE, asdict(case), 0, 0, PLAIN, shapes, is_whole=False)
    torch.cuda.profiler.start()
    worker.call_again(case, shapes)
    torch.cuda.synchronize()
    torch.cuda.profiler.stop()


def _capability(spec: Spec, asks_card: bool) -> int:
    if spec.arch:
        return int(spec.arch.removeprefix("sm_"))
    if asks_card:  # which needs no lease
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
            listed = subprocess.run(query, capture_output=True, text=True, timeout=20, check=True).stdout
            return max(int(word.replace(".", "")) for word in listed.split())
    return _USUAL_CAPABILITY
