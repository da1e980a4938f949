"""Works out one job's sandbox, and fills its private folders. That takes far longer than a quick experiment does."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.confining import bubblewrap, landlock
from autosci.engine.sandbox.confining.access import Rules, rules_for
from autosci.engine.sandbox.confining.observations import real
from autosci.engine.sandbox.confining.private_home import private_environment
from autosci.engine.sandbox.overlay import WorkspaceView


@dataclass(frozen=True)
class Layout:
    variables: dict[str, str]
    """Those to set."""
    dropped: set[str]
    withheld: list[str]
    wrapper: list[str] = field(default_factory=list)
    """For bubblewrap: what comes before the command."""
    grants: list[tuple[str, int]] = field(default_factory=list)
    """For Landlock."""

    def moved(self, places: Mapping[str, str]) -> "Layout":
        """The same for a job whose own folders are elsewhere."""
        innermost_first = tuple(sorted(places, key=len, reverse=True))

        def move(word: str) -> str:
            if word.startswith(innermost_first):
                for old in innermost_first:
                    if word == old or word.startswith(f"{old}/"):
                        return places[old] + word[len(old) :]
            return word

        variables = {name: move(value) for name, value in self.variables.items()}
        grants = [(move(path), rights) for path, rights in self.grants]
        return Layout(variables, self.dropped, self.withheld, list(map(move, self.wrapper)), grants)


def lay_out(confinement: Confinement, environment: Mapping[str, str], workspace: WorkspaceView, folder: Path) -> Layout:
    """`folder` is the supervisor's own."""
    (confinement.scratch / "tmp").mkdir(parents=True, exist_ok=True)
    rules = Rules({**rules_for(confinement, environment, [workspace.root]).by_path, real(folder): "none"})
    private = private_environment(confinement, environment, rules)
    variables = {name: value for name, value in private.items() if environment.get(name) != value}
    dropped, withheld = environment.keys() - private.keys(), list(map(str, rules.paths("none")))
    if confinement.mechanism == "landlock":
        return Layout(variables, dropped, withheld, grants=landlock.grants(confinement, rules))
    if not (program := bubblewrap.find_program(environment) or bubblewrap.find_program(os.environ)):
        raise OSError("bwrap is no longer on the PATH")
    return Layout(variables, dropped, withheld, wrapper=[program, *bubblewrap.arguments(confinement, rules, workspace)])
