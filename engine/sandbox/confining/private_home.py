"""Gives a job a home and caches of its own, and the variables that lead tools to them."""

import os
from collections.abc import Mapping
from pathlib import Path

from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.confining.access import Rules, has_network
from autosci.engine.sandbox.confining.caches import caches, caches_in_home, uv_pythons
from autosci.engine.sandbox.confining.credentials import folder_from, home_of
from autosci.engine.sandbox.confining.mirror import mirror
from autosci.engine.sandbox.confining.observations import exists, real
from autosci.engine.sandbox.confining.uv_cache import mirror_uv_cache

_OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "TRANSFORMERS_OFFLINE": "1",
    "UV_OFFLINE": "1",
    "PIP_NO_INDEX": "1",
    "CONDA_OFFLINE": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
_DROPPED = ("SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "DISPLAY", "XDG_RUNTIME_DIR", "XDG_STATE_HOME")
_MOVED = {"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share"}
_HOME_ENTRIES, _CACHE_ENTRIES = 60, 60
# These tools take locks, and add files, deep within what they have stored.
_DEEP_CACHES = {"HF_HOME": 1000, "HF_DATASETS_CACHE": 1000, "UV_CACHE_DIR": 1000, "TORCHINDUCTOR_CACHE_DIR": 1500}
_ONLY_READ = ("models--", "datasets--", "archive-v", "downloads", "http-v", "chunk-cache")


def private_environment(confinement: Confinement, environment: Mapping[str, str], rules: Rules) -> dict[str, str]:
    """Fills `scratch`, and returns the job's whole environment but for TMPDIR."""
    if confinement.agent:
        return dict(environment)
    home, private = home_of(environment), confinement.scratch / "home"
    changed = {name: value for name, value in environment.items() if name not in _DROPPED}
    changed["HOME"] = str(private)
    # Environments record where these are, so they keep their real paths.
    changed.setdefault("PYTHONUSERBASE", str(home / ".local"))
    changed["UV_PYTHON_INSTALL_DIR"] = str(uv_pythons(environment))
    changed |= _caches(confinement, environment, rules, private)
    for name, place in _MOVED.items():
        mirror(folder_from(environment, name, home / place), private / place, rules, 0, lambda _: False)
        changed.pop(name, None)
    real_home = real(home)
    mirror(home, private, rules, _HOME_ENTRIES, lambda folder: _holds_settings(folder, real_home))

    hugging_face = folder_from(environment, "HF_HOME", caches(environment).get("HF_HOME", home))
    if rules.access(real(folder_from(environment, "HF_TOKEN_PATH", hugging_face / "token"))) == "none":
        changed["HF_TOKEN_PATH"] = str(private / "no-token")  # it copes with a missing file, but not with a refusal
    if changed.get("WANDB_MODE") != "disabled":
        changed["WANDB_MODE"] = "offline"
    if not has_network(confinement):
        changed |= _OFFLINE
    if confinement.project / ".venv" in confinement.linked:
        changed["UV_NO_SYNC"] = "1"  # a sync would point the user's environment at a workspace that is then removed
    return changed


def _caches(confinement: Confinement, environment: Mapping[str, str], rules: Rules, private: Path) -> dict[str, str]:
    home, variables = home_of(environment), {}
    folders = [*caches(environment).items(), *(("", folder) for folder in caches_in_home(environment))]
    places = {folder: real(folder) for _, folder in folders}
    # The innermost first, so that each gets its own share of entries.
    for name, folder in sorted(folders, key=lambda pair: -len(pair[1].parts)):
        view = private / folder.relative_to(home) if _lies_in(folder, home) else confinement.scratch / "caches" / name
        is_writable = rules.access(places[folder]) == "write" and os.access(folder, os.W_OK)
        takes_new_entries = confinement.mechanism == "bubblewrap" or places[folder] not in rules.above_withheld
        if is_writable and takes_new_entries:
            view = folder  # some caches record their own path
        elif name == "UV_CACHE_DIR" and confinement.uv_needs and exists(folder):
            mirror_uv_cache(folder, view, rules, confinement.uv_needs)
            variables["UV_LINK_MODE"] = "copy"
        elif exists(folder):
            done = {place for other, place in places.items() if other != folder}
            budget = 0 if is_writable else _DEEP_CACHES.get(name, _CACHE_ENTRIES)
            _mirror_cache(folder, view, rules, budget, done)
        if name:
            variables[name] = str(view)
    return variables


def _mirror_cache(folder: Path, view: Path, rules: Rules, budget: int, done: set[Path]) -> None:
    def may_be_written(path: Path) -> bool:
        if path in done or path.name.startswith(_ONLY_READ):
            return False
        return budget > _CACHE_ENTRIES or not os.access(path / "pyvenv.cfg", os.F_OK)

    mirror(folder, view, rules, budget, may_be_written)


def _lies_in(folder: Path, home: Path) -> bool:
    return folder.is_relative_to(home) and ".." not in folder.parts


def _holds_settings(folder: Path, home: Path) -> bool:
    """Such as ~/.keras, into which a tool may write. A folder of programs or data is linked whole."""
    is_dotted = folder.parent == home and folder.name.startswith(".")
    return is_dotted and (folder.name == ".local" or not os.access(folder / "bin", os.F_OK))
