"""Makes a project that is installed in editable mode import from the workspace, and not from the checkout.
It also adapts torch.distributed and wandb, if and when they are imported.

This runs in the user's interpreter, which may be old, and before their own sitecustomize. It imports nothing that is
not loaded already, since every start pays for that.
"""

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from typing import Any

PROJECT = os.environ.get("AUTOSCI_PROJECT", "")
WORKSPACE = os.environ.get("AUTOSCI_WORKSPACE", "")
HERE = os.path.dirname(os.path.abspath(__file__))
ADAPTERS = {"torch.distributed.distributed_c10d": "for_torch", "wandb": "for_wandb"}


def in_workspace(path: str) -> str:
    """The workspace's copy of a path in the checkout; any other path is returned as it is."""
    real = os.path.realpath(path)
    if (real + os.sep).startswith(WORKSPACE + os.sep):
        return real if path.startswith(PROJECT + os.sep) else path  # bubblewrap links the one to the other
    if not (real + os.sep).startswith(PROJECT + os.sep):
        return path
    copy = WORKSPACE + real[len(PROJECT) :]
    return copy if os.path.exists(copy) and os.path.realpath(copy) != real else path


class RedirectingFinder:
    """Wraps an import hook, which some build back ends install in place of a path entry."""

    def __init__(self, hook: "Any") -> None:
        self._hook = hook

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._hook, name)

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        spec = self._hook.find_spec(name, path, target)
        if spec is None or not spec.origin or in_workspace(spec.origin) == spec.origin:
            return spec
        folders = spec.submodule_search_locations
        folders = None if folders is None else [in_workspace(folder) for folder in folders]
        origin = in_workspace(spec.origin)
        import importlib.util

        return importlib.util.spec_from_file_location(name, origin, submodule_search_locations=folders)


def redirect_imports() -> None:
    sys.path[:] = [in_workspace(entry) for entry in sys.path]
    for position, hook in enumerate(sys.meta_path):
        module = str(getattr(hook, "__module__", ""))
        if "editable" in module.lower():
            sys.meta_path[position] = RedirectingFinder(hook)
            # setuptools serves namespace packages from these tables, through a path hook.
            mapping = getattr(sys.modules.get(module), "MAPPING", {})
            mapping.update({name: in_workspace(folder) for name, folder in mapping.items()})
            for folders in getattr(sys.modules.get(module), "NAMESPACES", {}).values():
                folders[:] = [in_workspace(folder) for folder in folders]


class AdaptingFinder:
    """Finds nothing by itself, but runs an adapter once its module has been loaded."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in ADAPTERS:
            return None
        others = [hook for hook in sys.meta_path if hook is not self and hasattr(hook, "find_spec")]
        spec = next(filter(None, (hook.find_spec(name, path, target) for hook in others)), None)
        loader: Any = spec and spec.loader
        if type(loader).__name__ == "SourceFileLoader":  # which serves this module alone
            load = loader.exec_module

            def exec_module(module: "Any") -> None:
                load(module)
                adapt(module, ADAPTERS[name])

            loader.exec_module = exec_module
        return spec


def adapt(module: "Any", adapter: str) -> None:
    import importlib.util

    try:
        spec: Any = importlib.util.spec_from_file_location("autosci_" + adapter, os.path.join(HERE, adapter + ".py"))
        loaded = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(loaded)
        loaded.adapt(module)
    except Exception as error:  # a version that we do not know must still run
        print("autosci-tui could not adapt", module.__name__, "-", repr(error), file=sys.stderr)


def run_shadowed_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
        sys.modules["sitecustomize"] = ours


if __name__ == "sitecustomize":
    if PROJECT and WORKSPACE:
        redirect_imports()
        sys.meta_path.insert(0, AdaptingFinder())
    run_shadowed_sitecustomize()
