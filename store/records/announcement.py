"""The moments worth a human's attention. The UI's bell and the user's hook agree on them through this."""

from typing import Literal

from autosci.store.records.base import Record
from autosci.store.records.run import Run


class Announcement(Record):
    kind: Literal["win", "inbox", "end"]
    text: str


def announcements(before: Run, after: Run) -> list[Announcement]:
    found = []
    if after.wins > before.wins and after.best != before.best and after.best_metric is not None:
        text = f"{after.name}: confirmed win, {after.settings.metric.name} {after.best_metric:.5g} at node {after.best}"
        found.append(Announcement(kind="win", text=text))
    if after.asked > before.asked and after.waiting:
        found.append(Announcement(kind="inbox", text=f"{after.name}: {after.waiting} waiting for you"))
    if before.live and not after.live:
        reason = (after.stop_reason or "").partition("\n")[0]
        found.append(Announcement(kind="end", text=f"{after.name} {after.state}: {reason}"))
    return found
