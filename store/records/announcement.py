"""The moments worth a human's attention. The UI's bell and the user's hook agree on them through this."""

from typing import Literal

from autosci.store.records.base import Record
from autosci.store.records.run import Run


class Announcement(Record):
    kind: Literal["win", "inbox", "pause", "wait", "end"]
    text: str


def pause_by_engine(run: Run) -> str | None:
    """The pause and its cause, where that was not the user's wish."""
    if run.state != "paused":
        return None
    if "disk" in run.waits:
        return f"paused. {run.waits['disk']}"
    return next((text for text in run.waits.values() if text.startswith("paused")), None)


def announcements(before: Run, after: Run) -> list[Announcement]:
    if after.is_replicate:
        return []
    found = []
    if after.wins > before.wins and after.best != before.best and after.best_metric is not None:
        text = f"{after.name}: confirmed win, {after.settings.metric.name} {after.best_metric:.5g} at node {after.best}"
        found.append(Announcement(kind="win", text=text))
    if after.asked > before.asked and after.waiting:
        found.append(Announcement(kind="inbox", text=f"{after.name}: {after.waiting} waiting for you"))
    if (cause := pause_by_engine(after)) and not pause_by_engine(before):
        found.append(Announcement(kind="pause", text=f"{after.name} {cause}"))
    if before.live and not after.live:
        reason = (after.stop_reason or "").partition("\n")[0]
        found.append(Announcement(kind="end", text=f"{after.name} {after.state}: {reason}"))
    return found
