"""What was not run at full length, or not run again, and how far that can be trusted."""

from autosci.engine.api.wording.shortcuts import shortcuts_in_words
from autosci.engine.results.report.blocks import Block, Paragraph, Section, Table
from autosci.engine.results.report.facts import Facts
from autosci.engine.text import counted, one_line

_MOST_ROWS = 12


def shortcuts(facts: Facts) -> list[Section]:
    """None for a run that took no shortcut."""
    texts = shortcuts_in_words(facts.run)
    blocks: list[Block] = [
        Paragraph(text[0].upper() + text[1:] + ("" if text.endswith("?") else ".")) for text in texts
    ]
    if dropped := [node for node in facts.nodes if node.status == "dropped"]:
        rows = [[str(n.id), one_line(n.hypothesis, 120), one_line(n.reason or "", 240)] for n in dropped[-_MOST_ROWS:]]
        earlier = f"Left out: {counted(len(dropped) - len(rows), 'earlier node')}. " if len(dropped) > len(rows) else ""
        blocks += [
            Table(["Dropped node", "Hypothesis", "Why"], rows),
            Paragraph(f"{earlier}To run one at full length: autosci-tui restore {facts.run.id} NODE", aside=True),
        ]
    return [Section("Compute saved", blocks)] if blocks else []
