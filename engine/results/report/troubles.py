"""What went wrong, grouped so that a thousand failures take a few lines."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from autosci.engine.results.report.blocks import Block, Paragraph, Table
from autosci.engine.results.report.delays import FALLBACK, INTERRUPTION, Delay, by_topic, total
from autosci.engine.results.report.facts import Facts
from autosci.engine.results.report.words import moment, number, some
from autosci.engine.text import counted, duration, one_line
from autosci.store.records import BASELINE, Node

_MOST_CAUSES, _MOST_SUSPECTS = 10, 8
_LONGEST_REASON = 240
_PARTICULARS = re.compile(r"'[^']*'|\"[^\"]*\"|0x[0-9a-f]+|[-+]?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?")
_EXCEPTION = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")
_DELAYS = {
    INTERRUPTION: "was interrupted",
    FALLBACK: "used the fallback",
    "model": "waited for a model",
    "gpu": "waited for a GPU",
    "slurm": "waited for Slurm",
    "disk": "waited for disk space",
}
_WORTH_A_HEADLINE = 60.0


def delays_in_brief(facts: Facts) -> list[Block]:
    groups = [group for group in by_topic(facts.delays) if total(group) >= _WORTH_A_HEADLINE]
    parts = [f"{_what(group)} for {duration(round(total(group)))}" for group in groups[: len(_DELAYS)]]
    return [Paragraph(f"On the way, it {', and '.join(parts)}.")] if parts else []


def delays(facts: Facts) -> list[Block]:
    blocks: list[Block] = []
    if groups := by_topic(facts.delays)[: len(_DELAYS)]:
        rows = [
            [
                _what(group),
                f"{len(group):,}",
                duration(round(total(group))),
                moment(group[0].start),
                one_line(group[0].cause, _LONGEST_REASON),
            ]
            for group in groups
        ]
        blocks.append(Table(["The run", "Times", "In all", "The longest began", "Its cause"], rows, {1, 2}))
        blocks.append(Paragraph("A wait holds up only the work that needs what it is for.", aside=True))
    if facts.cut_off:
        by_outcome = defaultdict(list)
        for execution in facts.cut_off:
            by_outcome[execution.outcome or ""].append(execution)
        rows = [
            [
                f"{len(group):,}",
                outcome,
                one_line(group[-1].cause or "", _LONGEST_REASON),
                some(sorted({execution.node for execution in group}), 4),
            ]
            for outcome, group in by_outcome.items()
        ]
        count = counted(len(facts.cut_off), "execution")
        text = f"Cut off or disturbed from outside, and not held against any idea: {count}."
        blocks += [Paragraph(text), Table(["Count", "Outcome", "Latest cause", "Nodes"], rows, {0})]
    return blocks or [Paragraph("Nothing held the run up.")]


def _what(group: Sequence[Delay]) -> str:
    return _DELAYS.get(group[0].topic, "waited")


def failures(facts: Facts) -> list[Block]:
    failed = [node for node in facts.nodes if node.status in ("failed", "rejected")]
    if not failed:
        return [Paragraph("Nothing failed, and no proposal was rejected.")]
    groups = _grouped(failed, lambda node: (_kind(facts, node), _cause(node.reason or "")))
    rows = [
        [f"{len(group):,}", _kind(facts, group[0]), _reason(group[0]), some([node.id for node in group], 4)]
        for group in groups[:_MOST_CAUSES]
    ]
    rejected = sum(node.status == "rejected" for node in failed)
    counts = [
        *([f"{counted(len(failed) - rejected, 'node')} failed."] if len(failed) > rejected else []),
        *([f"Rejected before running: {counted(rejected, 'proposal')}."] if rejected else []),
    ]
    table = Table(["Count", "Kind", "Cause, as first seen", "Nodes"], rows, {0})
    blocks: list[Block] = [Paragraph(" ".join(counts)), table]
    if rest := groups[_MOST_CAUSES:]:
        text = f"Left out: {counted(sum(map(len, rest)), 'node')} with {counted(len(rest), 'rarer cause')}."
        blocks.append(Paragraph(text, aside=True))
    return blocks


def suspects(facts: Facts) -> list[Block]:
    metric = facts.run.settings.metric
    doubted = [node for node in facts.nodes if node.status == "suspect"]
    if not doubted:
        return [Paragraph("No result is suspect.")]
    doubted.sort(key=lambda node: (node.metric is None, -metric.score(node.metric or 0)))
    rows = [
        [str(node.id), number(node.metric), one_line(node.hypothesis, 160), _reason(node)]
        for node in doubted[:_MOST_SUSPECTS]
    ]
    which = f" These {_MOST_SUSPECTS} claim the most." if len(doubted) > _MOST_SUSPECTS else ""
    return [
        Paragraph(f"Not believed, and so never the best: {counted(len(doubted), 'result')}.{which}"),
        Table(["Node", one_line(metric.name, 60), "Hypothesis", "Why it is doubted"], rows, {0, 1}),
    ]


def _grouped(nodes: Sequence[Node], key: Callable[[Node], object]) -> list[list[Node]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[key(node)].append(node)
    return sorted(groups.values(), key=lambda group: (group[0].id != BASELINE, -len(group)))


def _kind(facts: Facts, node: Node) -> str:
    screen = facts.failed_screens.get(node.id)
    return screen.outcome.replace("_", " ") if screen and screen.outcome else node.status


def _cause(reason: str) -> str:
    """Equal for two reasons that differ only in particulars, such as a size or a variable's name."""
    reason = reason[:_LONGEST_REASON]
    if "out of memory" in reason:
        return "out of memory"
    exception = _EXCEPTION.search(reason)
    words = _PARTICULARS.sub("#", reason[exception.start() if exception else 0 :]).split()
    return " ".join(words[:5])


def _reason(node: Node) -> str:
    return one_line(node.reason or "", _LONGEST_REASON)
