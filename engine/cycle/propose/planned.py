"""A run whose nodes and seeds are fixed beforehand, as a study's are. It searches for nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from autosci.engine.cycle.state.sources import Candidate, source_of
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.changes.gist import gist_of
from autosci.engine.project.changes.preflight import fingerprint
from autosci.engine.project.source_text import Files
from autosci.engine.stats.evidence import interval
from autosci.engine.stats.standings import Challenge, Repeat
from autosci.engine.text import one_line
from autosci.store.records import BASELINE, Node, Operation, Source

_FIRST = BASELINE + 1


@dataclass(frozen=True)
class Planned:
    """A child of the baseline, which has passed preflight."""

    hypothesis: str
    files: Files
    """All of its editable files."""
    operation: Operation = "improve"
    model: str | None = None


@dataclass(frozen=True)
class PlannedRecords:
    nodes: list[Node]
    sources: list[Source]
    blobs: list[bytes]


def records_of(planned: Sequence[Planned], baseline: Files) -> PlannedRecords:
    """It blocks."""
    nodes, sources, blobs = [], [], list[bytes]()
    for number, each in enumerate(planned, start=_FIRST):
        candidate = Candidate(each.files, fingerprint(each.files), "", gist_of(readable_diff(baseline, each.files)))
        source, attachments = source_of(number, candidate, baseline, "llm")
        hypothesis, why = one_line(each.hypothesis, 3000), "its study planned it"
        nodes.append(Node(id=number, parent=BASELINE, operation=each.operation, why=why, hypothesis=hypothesis))
        sources.append(source.but(model=each.model))
        blobs += attachments.blobs
    return PlannedRecords(nodes, sources, blobs)


def planned_move(tree: Tree, repeats: Sequence[int]) -> Challenge | list[Repeat]:
    """Seed by seed, so that a drifting machine favours no node. Then one test, of the first against the baseline."""
    scores = {node: tree.scores(node) for node, count in enumerate(repeats) if count and tree.is_eligible(node)}
    draws = range(1, max(repeats) + 1)
    wanted = [Repeat(node, draw) for draw in draws for node in scores if draw <= repeats[node]]
    if missing := [repeat for repeat in wanted if repeat.draw not in scores[repeat.node]]:
        return missing
    if tree.challenges or not scores.keys() >= {BASELINE, _FIRST}:
        return []
    both = [(scores[_FIRST].get(draw), scores[BASELINE].get(draw)) for draw in draws]
    pairs = [(ours, theirs) for ours, theirs in both if ours is not None and theirs is not None]
    settings = tree.run.settings
    has_won = len(pairs) == len(both) > 1 and interval(pairs, settings.confidence).low > settings.min_gain
    return Challenge(_FIRST, BASELINE, "won" if has_won else "not_distinguished", len(pairs))
