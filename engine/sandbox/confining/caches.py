"""The folders in which tools keep what they have downloaded or compiled."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from autosci.engine.sandbox.confining.credentials import folder_from, home_of

# These have no default of their own, or one within another cache.
_ONLY_WHEN_SET = """
    HF_HUB_CACHE HUGGINGFACE_HUB_CACHE HF_DATASETS_CACHE HF_MODULES_CACHE TRANSFORMERS_CACHE TORCH_EXTENSIONS_DIR
    NUMBA_CACHE_DIR JAX_COMPILATION_CACHE_DIR CUPY_CACHE_DIR TFDS_DATA_DIR KERAS_HOME SCIKIT_LEARN_DATA
    TIKTOKEN_CACHE_DIR MPLCONFIGDIR WANDB_CACHE_DIR
""".split()  # noqa: SIM905
_IN_HOME = (".keras", ".cupy", ".nv", "nltk_data", "scikit_learn_data", "tensorflow_datasets")


def caches(environment: Mapping[str, str]) -> dict[str, Path]:
    """By the variable that moves each. They need not exist."""
    home = home_of(environment)
    general = folder_from(environment, "XDG_CACHE_HOME", home / ".cache")
    defaults = {
        "XDG_CACHE_HOME": general,
        "HF_HOME": general / "huggingface",
        "TORCH_HOME": general / "torch",
        "UV_CACHE_DIR": general / "uv",
        "PIP_CACHE_DIR": general / "pip",
        "TRITON_CACHE_DIR": folder_from(environment, "TRITON_HOME", home) / ".triton/cache",
        "TORCHINDUCTOR_CACHE_DIR": general / "torchinductor",  # its own default is under TMPDIR, which is private
        "CUDA_CACHE_PATH": home / ".nv/ComputeCache",
    }
    found = {name: folder_from(environment, name, defaults.get(name, Path())) for name in [*defaults, *_ONLY_WHEN_SET]}
    # A cache that is the home or /tmp itself would open far more than a cache.
    too_wide = {home, *home.parents, Path("/tmp")}
    return {name: folder for name, folder in found.items() if folder.is_absolute() and folder not in too_wide}


def caches_in_home(environment: Mapping[str, str]) -> list[Path]:
    """Those that tools find through HOME alone."""
    return [home_of(environment) / name for name in _IN_HOME]


def uv_pythons(environment: Mapping[str, str]) -> Path:
    data = folder_from(environment, "XDG_DATA_HOME", home_of(environment) / ".local/share")
    return folder_from(environment, "UV_PYTHON_INSTALL_DIR", data / "uv/python")


def create_caches(environment: Mapping[str, str]) -> None:
    """Only a folder that exists can be opened for writing."""
    folders = caches(environment)
    wanted = [folder for name, folder in folders.items() if name != "CUDA_CACHE_PATH"]
    if "HF_HOME" in folders and os.path.lexists(folders["HF_HOME"] / "token"):
        # Landlock allows nothing new beside a file that it withholds.
        wanted += [folders["HF_HOME"] / name for name in ("hub", "datasets", "modules", "xet", "assets")]
    if any(Path(folder, "uv").is_file() for folder in os.get_exec_path(environment)):
        wanted.append(uv_pythons(environment))
    for folder in wanted:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
