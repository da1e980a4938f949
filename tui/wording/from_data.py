"""A project from data in words, for the terminal and the UI."""

from autosci.engine.api.commands.from_data import DataProject


def described(written: DataProject) -> list[tuple[str, str]]:
    task, split, spend = written.task, written.split, written.spend
    assert task and split
    how = f"by time ({task.time_by})" if task.time_by else f"by {task.group_by}" if task.group_by else "at random"
    sizes = f"{split.train:,} to train on, {split.validation:,} for validation, {split.holdout:,} held out"
    rows = [
        ["Predict", f"{split.target} of {task.source}, scored by {task.metric}"],
        ["Split", f"{how}: {sizes}" + (f"; {split.left_out:,} with no target left out" if split.left_out else "")],
        ["Dropped", ", ".join(task.drop)],
        ["Unreadable", ", ".join(written.withheld)],
        ["Leads", f"{written.leads} from the search" if written.leads else ""],
        ["Why", task.reason],
        ["Cost", f"{spend.tokens:,} tokens" + ("" if spend.usd is None else f", ${spend.usd:.4f}")],
    ]
    return [(name, text) for name, text in rows if text]
