"""Builds a stand-in for NVIDIA's management library, which the real pynvml binding then loads."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import pytest

MEMORY_TOTAL = 16 * 2**30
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


def build_nvml(
    folder: Path,
    cards: int = 2,
    processes: Sequence[tuple[int, int, int | None]] = (),
    failures: Mapping[str | tuple[str, int], int] | None = None,
) -> dict[str, str]:
    """The environment variables with which a new process sees these cards. Skips without a compiler.

    `processes` holds (card, pid, bytes or None); a card with one is 90% busy. `failures` maps a query, or
    (query, card), to an error code. The queries are init, count, handle, uuid, name, utilisation, memory,
    memory_v2, temperature, power and processes.
    """
    compiler = shutil.which("gcc") or shutil.which("cc")
    if compiler is None:
        pytest.skip("the stand-in for NVML needs a C compiler")
    uuids = "".join(f'"{card_uuid(index)}", ' for index in range(cards))
    jobs = "".join(f"{{{card}, {pid}, {-1 if size is None else size}}}, " for card, pid, size in processes)
    refusals = ""
    for where, code in (failures or {}).items():
        query, card = (where, -1) if isinstance(where, str) else where
        refusals += f'{{"{query}", {card}, {code}}}, '
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "scene.h").write_text(
        f"static const unsigned CARDS = {cards};\n"
        f"static const Bytes TOTAL = {MEMORY_TOTAL}, RESERVED = {MEMORY_RESERVED};\n"
        f"static const char *UUIDS[] = {{{uuids}0}};\n"
        f"static const Job JOBS[] = {{{jobs}{{0}}}};\n"
        f"static const Failure FAILURES[] = {{{refusals}{{0}}}};\n"
    )
    source, library = Path(__file__).with_suffix(".c"), folder / "libnvidia-ml.so.1"
    subprocess.run([compiler, "-shared", "-fPIC", "-I", folder, "-o", library, source], check=True)
    search_path = [str(folder.resolve()), os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, search_path))}
