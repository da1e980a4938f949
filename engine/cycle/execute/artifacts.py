"""Whose artifacts are kept, and where."""

import shutil
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from autosci.engine.cycle.limits.disk import lack_of_room
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.files import remove_folder
from autosci.engine.project.globs import Globs
from autosci.engine.project.workspaces import harvest
from autosci.engine.project.workspaces.layers import Layers
from autosci.engine.text import storable
from autosci.store.records import Artifacts, Execution, Run, Settings

_NAMED_FILES = 5
_LEADERS_SHARE_OF_DISK = 0.25


def take(
    ended: Execution, base: Path, workspace: Path, ours: Collection[str], settings: Settings, folder: Path
) -> Artifacts | None:
    """Moves them into `folder`. Blocks."""
    files, links = harvest.written(base, workspace, Globs(settings.artifacts), ours)
    if files:
        harvest.move(workspace, files, links, Layers(folder, None))
    if not (sizes := harvest.sizes_in(folder)):
        return None
    return Artifacts(
        node=ended.node,
        seed=ended.seed,
        metric=ended.metric,
        folder=str(folder),
        files=[storable(path) for path in sorted(sizes, key=lambda path: (-sizes[path], path))[:_NAMED_FILES]],
        count=len(sizes),
        size=sum(sizes.values()),
    )


def is_safe(run: Run, artifacts: Artifacts) -> bool:
    """From the search, and from `gc`."""
    return artifacts.node == run.best or artifacts.node in run.kept


def wanted(tree: Tree) -> list[Artifacts]:
    """Of those that the run has. Whoever becomes the best is first repeated, which brings its artifacts back."""
    run, settings = tree.run, tree.run.settings
    sure = [each for each in run.artifacts if each.rerun or is_safe(run, each)]
    others = {each.node: each for each in run.artifacts if each not in sure}
    if "disk" in run.waits:
        return sure
    leaders = [*islice((node for node in tree.leaders() if node != run.best), settings.artifact_leaders)]
    unjudged = sorted(others.keys() & tree.unsettled, key=lambda node: -settings.metric.score(others[node].metric or 0))
    hopeful = dict.fromkeys([tree.challenger, *leaders, *unjudged[: settings.workers + settings.artifact_leaders]])
    room = _LEADERS_SHARE_OF_DISK * settings.budget.disk if settings.budget.disk else float("inf")
    for each in (others[node] for node in hopeful if node is not None and node in others):
        if each.node == tree.challenger or each.size <= room:
            sure.append(each)
            room -= each.size
    return [each for each in run.artifacts if each in sure]


def copied_into(folder: Path, artifacts: Artifacts) -> Artifacts | None:
    """Off a scratch disk, which may be wiped. None where there is no room for them. Blocks."""
    if lack_of_room(folder.parent, margin=2, probe=False, wanted=artifacts.size):
        return None
    copy = folder / Path(artifacts.folder).name
    try:
        remove_folder(copy)
        shutil.copytree(artifacts.folder, copy, symlinks=True)
    except OSError:
        remove_folder(copy)
        return None
    return artifacts.but(folder=str(copy))
