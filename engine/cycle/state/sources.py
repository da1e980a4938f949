"""From a change to the records that hold it, for proposers and humans alike."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from autosci.engine.cycle.state.tree import Tree
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.changes.gist import gist_of
from autosci.engine.project.changes.preflight import Objection, Preflight
from autosci.engine.project.source_text import Files, differences
from autosci.store.database import Attachments, digest_of
from autosci.store.records import Source

_SEARCHED_CHARACTERS = 20_000


@dataclass(frozen=True)
class Candidate:
    files: Files
    fingerprint: str
    changed_lines: str
    gist: str


async def checked(
    tree: Tree, preflight: Preflight, parent: Files, changes: Mapping[str, str | None], replaces: int | None = None
) -> Candidate:
    """Raises Objection. Commit the result before the next await, or two workers could pass with the same files."""

    def check() -> Candidate:
        passed = preflight.check(parent, changes)
        diff = readable_diff(parent, passed.files)
        changed = [
            line for line in diff.split("\n") if line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- "))
        ]
        return Candidate(passed.files, passed.fingerprint, "\n".join(changed)[:_SEARCHED_CHARACTERS], gist_of(diff))

    candidate = await asyncio.to_thread(check)
    check_is_new(tree, candidate, replaces)
    return candidate


def check_is_new(tree: Tree, candidate: Candidate, replaces: int | None) -> None:
    if (twin := tree.fingerprints.get(candidate.fingerprint, replaces)) != replaces:
        raise Objection(f"it is a duplicate of node {twin}")


def source_of(node: int, candidate: Candidate, baseline: Files, proposer: str) -> tuple[Source, Attachments]:
    changes = differences(baseline, candidate.files)
    digests = {path: None if content is None else digest_of(content) for path, content in changes.items()}
    source = Source(node=node, files=digests, fingerprint=candidate.fingerprint, gist=candidate.gist, proposer=proposer)
    blobs = [content for content in changes.values() if content is not None]
    return source, Attachments(blobs=blobs, changed_lines={node: candidate.changed_lines})
