"""The environment of a command that runs in a workspace."""

import os
from collections.abc import Mapping
from pathlib import Path

PYTHON_HOOK = Path(__file__).with_name("python_hook")


def in_workspace(environment: Mapping[str, str], project: Path, workspace: Path) -> dict[str, str]:
    """The caller's environment, changed so that tools see the workspace and not the checkout."""
    python_path = filter(None, [str(PYTHON_HOOK), environment.get("PYTHONPATH")])
    return {
        **environment,
        "PYTHONPATH": os.pathsep.join(python_path),
        "PYTHONUNBUFFERED": "1",  # or the log would arrive only at the end
        "AUTOSCI_PROJECT": str(project),
        "AUTOSCI_WORKSPACE": str(workspace),
        # A workspace has no repository, and git must not find one above it.
        "GIT_CEILING_DIRECTORIES": str(workspace.parent),
    }
