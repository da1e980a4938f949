"""Finds in a failed job's log what the sandbox refused, and names the setting that allows it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.confining.access import Rules, has_network, rules_for
from autosci.engine.sandbox.confining.credentials import home_of
from autosci.engine.sandbox.confining.observations import real
from autosci.engine.sandbox.failed_rank import failed_rank
from autosci.engine.text import one_line, printable

_LAST_LINES = 40
_NETWORK = re.compile(
    r"Network is unreachable|Temporary failure in name resolution|Name or service not known|Could not resolve host"
    r"|Failed to resolve|NameResolutionError|Connection refused|Could(?:n't| not) connect to",
    re.IGNORECASE,
)
_OFFLINE = re.compile(
    r"OfflineModeIsEnabled|LocalEntryNotFoundError|offline mode is enabled|outgoing traffic has been disabled"
    r"|couldn't connect to 'https://huggingface|network (?:connectivity is|was) disabled",
    re.IGNORECASE,
)
_READ_ONLY, _DENIED, _ABSENT = "Read-only file system", "Permission denied", "No such file or directory"
_PROGRAM = re.compile(r"^/\S+:(?= line \d+: | .*: )")
_PATH = re.compile(r"""['"`‘]([^'"`’]+)['"`’]|(?<![\w'"`‘])(/[^\s:'"]+)|: ([\w.~][^\s:]*): [A-Z]""")


def explain_refusal(log_tail: str, confinement: Confinement) -> str | None:
    """One sentence, or None if nothing points to the sandbox. Blocks briefly on the disk."""
    if confinement.mechanism == "none":
        return None
    rules = None
    lines = printable(log_tail).splitlines()
    for line in reversed((failed.lines if (failed := failed_rank(lines)) else lines)[-_LAST_LINES:]):
        if not has_network(confinement) and _OFFLINE.search(line):
            return "The sandbox is offline and the caches lack what it asked for: [sandbox] network = true allows it."
        if not has_network(confinement) and _NETWORK.search(line):
            return "The sandbox refused it the network: [sandbox] network = true allows it."
        if any(error in line for error in (_READ_ONLY, _DENIED, _ABSENT)):
            rules = rules or rules_for(confinement, os.environ)
            for path in _paths(line[:2000], confinement):
                if sentence := _explain(line, path, confinement, rules):
                    return sentence
            if _READ_ONLY in line:
                return "The sandbox refused a write: list the folder in [sandbox] write to allow it."
    return None


def _explain(line: str, path: Path, confinement: Confinement, rules: Rules) -> str | None:
    if any(path.is_relative_to(real(hidden)) for hidden in confinement.hidden):
        return f"The sandbox refused it {_shown(path, confinement)}, which is listed in hidden."
    if confinement.scratch_disk and path.is_relative_to(real(confinement.scratch_disk)):
        return None
    if path.is_relative_to(real(confinement.state)) and not path.is_relative_to(real(confinement.project)):
        return None
    access, exists = rules.access(path), os.access(path, os.F_OK)
    # Landlock cannot let a folder be listed without the withheld ones in it.
    is_unlisted = _DENIED in line and path in rules.above_withheld
    if _READ_ONLY not in line and os.access(path, os.R_OK) and access == "none":
        return f'The sandbox refused a read: [sandbox] read = ["{_shown(path, confinement)}"] allows it.'
    if _ABSENT in line or access == "write" or is_unlisted:
        return None
    nearest = next(folder for folder in (path, *path.parents) if os.access(folder, os.F_OK))
    if not os.access(nearest, os.W_OK) or (_DENIED in line and confinement.mechanism != "landlock"):
        return None  # it would have failed without the sandbox too
    target = path if exists and path.is_dir() else path.parent
    if target in (real(home_of(os.environ)), real(confinement.project), Path("/")):
        target = path
    return f'The sandbox refused a write: [sandbox] write = ["{_shown(target, confinement)}"] allows it.'


def _paths(line: str, confinement: Confinement) -> Iterator[Path]:
    """As they are known outside the sandbox. The last comes first, since that is a copy's destination."""
    project, private_home = confinement.project, confinement.scratch / "home"
    for match in reversed(list(_PATH.finditer(_PROGRAM.sub(":", line)))):
        path = Path(next(text for text in match.groups() if text))
        if path.is_relative_to(private_home):
            yield real(home_of(os.environ) / path.relative_to(private_home))
            continue
        workspaces = confinement.scratch_disk or confinement.state
        if path.is_relative_to(workspaces) and not path.is_relative_to(project):
            parts = path.relative_to(workspaces).parts
            if project.name in parts:  # a workspace is named like the project
                path = Path(*parts[parts.index(project.name) + 1 :])
        outside = real(project / path)
        known = [*confinement.linked, *confinement.hidden]
        is_the_workspaces_own = outside.is_relative_to(real(project)) and not path.is_absolute()
        if not is_the_workspaces_own or any(outside.is_relative_to(real(other)) for other in known):
            yield outside


def _shown(path: Path, confinement: Confinement) -> str:
    for start, prefix in [(real(confinement.project), ""), (real(home_of(os.environ)), "~/")]:
        if path.is_relative_to(start) and start != Path("/"):
            return one_line(f"{prefix}{path.relative_to(start)}", 200)
    return one_line(str(path), 200)
