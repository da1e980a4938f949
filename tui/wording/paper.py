"""What the subcommand and the UI say of a paper that was written."""

from autosci.engine.api.commands.papers import WrittenPaper
from autosci.engine.api.text import counted


def how_written(paper: WrittenPaper) -> str:
    failed = f"{paper.run} failed: {paper.failure.rstrip('.')}. Only what it had measured by then is reported. "
    return failed * bool(paper.failure) + _by_whom(paper)


def _by_whom(paper: WrittenPaper) -> str:
    if paper.writer is None:
        return "No model was used, so it is a plain technical report."
    review = f"{paper.judge} checked its claims" if paper.judge else "no model checked its claims"
    cost = f"${paper.spend.usd:.2f}" if paper.spend.usd else counted(paper.spend.tokens, "token")
    return f"{paper.writer} wrote it in {counted(paper.drafts, 'draft')}, and {review} ({cost})."
