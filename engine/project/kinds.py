"""What part a path plays in a project."""

from pathlib import Path, PurePosixPath

ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})

_SCRIPTS = {".py", ".sh", ".jl", ".r"}
_SOURCES = {*_SCRIPTS, ".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".rs", ".yaml", ".yml"}
_WEIGHTS = {".pt", ".pth", ".ckpt", ".safetensors", ".keras", ".joblib"}
_OUTPUT_FOLDERS = {
    *("checkpoints", "checkpoint", "ckpt", "ckpts", "out", "output", "outputs", "results", "runs"),
    *("logs", "lightning_logs", "mlruns", "multirun", "wandb"),
}


def is_script(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _SCRIPTS


def is_source(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _SOURCES


def is_weights(path: str) -> bool:
    return PurePosixPath(path).suffix in _WEIGHTS and not path.startswith("data")


def is_output(path: str) -> bool:
    return not _OUTPUT_FOLDERS.isdisjoint(path.split("/"))


def is_environment(folder: Path) -> bool:
    """Of Python's or conda's. Blocks."""
    return any((folder / mark).exists() for mark in ENVIRONMENT_MARKS)


def holds_keys(path: str) -> bool:
    name = PurePosixPath(path).name
    return name in (".envrc", ".netrc") or name.startswith(".env.") or name.endswith(".env")


def is_placeholder(path: str) -> bool:
    """A file that is tracked only so that git keeps a folder for data."""
    name = PurePosixPath(path).name.lower()
    return name in (".gitkeep", ".keep", ".gitignore") or name.startswith("readme") or name.endswith(".dvc")
