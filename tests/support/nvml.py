"""Builds a stand-in for NVIDIA's management library, which the real pynvml binding then loads."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

GIB = 2**30
WATTS = 70.5
MEMORY_TOTAL = 16 * GIB
MEMORY_RESERVED = 2**29

# NVML's error codes.
NOT_SUPPORTED = 3
NO_PERMISSION = 4
DRIVER_NOT_LOADED = 9
FUNCTION_NOT_FOUND = 13
GPU_IS_LOST = 15
VERSION_MISMATCH = 18


def card_uuid(index: int) -> str:
    return f"GPU-ab{index:02x}c0de-1111-2222-3333-444455556666"


class Scene:
    """What the stand-in's machine holds. It may change while an engine reads it. Skips without a compiler."""

    def __init__(self, folder, cards=2):
        compiler = shutil.which("gcc") or shutil.which("cc")
        if compiler is None:
            pytest.skip("the stand-in for NVML needs a C compiler")
        folder.mkdir(parents=True, exist_ok=True)
        self._file, self._cards = folder.resolve() / "scene", cards
        self.clear()
        source, library = Path(__file__).with_suffix(".c"), folder / "libnvidia-ml.so.1"
        subprocess.run([compiler, "-shared", "-fPIC", f'-DSCENE="{self._file}"', "-o", library, source], check=True)
        search_path = [str(folder.resolve()), os.environ.get("LD_LIBRARY_PATH")]
        self.variables = {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, search_path))}
        """With these, a new process sees the scene."""

    def clear(self):
        self._jobs, self._failures = {}, {}
        self._write()

    def put(self, card, pid, memory=GIB, utilisation=90):
        """Adds or changes a process. With pid 0 the driver does not list it, and with memory None not its size."""
        self._jobs[card, pid] = f"job {card} {pid} {-1 if memory is None else memory} {utilisation}"
        self._write()

    def remove(self, card, pid):
        del self._jobs[card, pid]
        self._write()

    def refuse(self, query, card=-1, code=NOT_SUPPORTED):
        """On every card, unless one is given. The code 0 lifts the refusal.

        The queries are init, count, handle, uuid, name, utilisation, memory, memory_v2, temperature, power, energy,
        processes, and shares for each process's utilisation.
        """
        self._failures[query, card] = f"fail {query} {card} {code}"
        self._write()

    def _write(self):
        machine = f"machine {self._cards} {MEMORY_TOTAL} {MEMORY_RESERVED} {int(WATTS * 1000)}"
        draft = self._file.with_suffix(".new")
        draft.write_text("\n".join([machine, *self._jobs.values(), *self._failures.values(), ""]))
        draft.replace(self._file)


def build_nvml(folder, cards=2, processes=(), failures=None):
    """The environment variables for a scene that stays as it is.

    `processes` holds (card, pid, bytes or None), each 90% busy. `failures` maps a query, or (query, card), to a code.
    """
    scene = Scene(folder, cards)
    for process in processes:
        scene.put(*process)
    for where, code in (failures or {}).items():
        scene.refuse(*([where] if isinstance(where, str) else where), code=code)
    return scene.variables
