"""Follows one job, by its files first and by Slurm's listing where they are silent. All of this blocks."""

import fcntl
import re
import signal
import time
from dataclasses import dataclass
from typing import Any

from autosci.engine.execute.slurm.commands import Site
from autosci.engine.execute.slurm.folder import CANCEL, CLAIM, ENDING, OUTPUT, RECEIPT, REPORT, SUBMISSION, JobFolder
from autosci.engine.execute.slurm.listing import Entry, Listing
from autosci.engine.execute.slurm.reasons import ending_for, is_suspended, state_in, why_hopeless, why_waiting
from autosci.engine.sandbox.process import Exit, log_tail
from autosci.engine.text import one_line

# In intervals of `[slurm] poll`.
_LATE_FILES = 9
HOPELESS = 30
"""An administrator may be about to mend it, and some of these reasons show for a moment while Slurm restarts."""

_LATE_REPORT = 90.0
"""Seconds. A job that completed has written its report, and NFS may hide that for a minute."""
_UNHEEDED_CANCEL = 30.0
_KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)
_REQUEUED = ("PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "SPECIAL_EXIT")


@dataclass(frozen=True)
class Conclusion:
    exit: Exit
    is_left_in_slurm: bool = False
    """The job may still be queued, or hold its node."""
    unfit: str | None = None
    """The node that could not run it, which is empty if that is not known."""
    is_hopeless: bool = False


class Ticket:
    def __init__(self, folder: JobFolder, interval: float) -> None:
        self.folder, self._interval = folder, interval
        self._submission = folder.read(SUBMISSION)
        self.name: str = self._submission.get("name", "")
        self.held_up_by: str | None = None
        self.is_waiting_for_slurm = False
        """It seems to have ended, and the next listing should say how."""
        self._first_seen: dict[str, float] = {}

    @property
    def site(self) -> Site | None:
        if not self._submission:
            return None
        return Site(self._submission["programs"], tuple(self._submission["variables"].items()))

    @property
    def id(self) -> str | None:
        receipt = re.search(r"^(\d+)(;.*)?$", log_tail(self.folder.path / RECEIPT), re.MULTILINE)
        return receipt[1] if receipt else None

    def is_in_sbatch(self) -> bool:
        """Of an sbatch on another login node this may know nothing. The claim then keeps its job from running."""
        try:
            with (self.folder.path / RECEIPT).open() as receipt:
                fcntl.flock(receipt, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def look(self, listing: Listing, is_submitting: bool) -> Conclusion | None:
        names = self.folder.names()
        self.held_up_by, self.is_waiting_for_slurm = None, False
        if ENDING in names and (ending := self.folder.read(ENDING)):
            return Conclusion(Exit(**ending))
        if not self._submission:
            return Conclusion(_interrupted("it was never submitted"))
        if CLAIM not in names:
            return self._before_start(listing, is_submitting, CANCEL in names)
        claim = self.folder.read(CLAIM)
        if "withdrawn" in claim:
            return Conclusion(Exit(None, claim["withdrawn"], 0.0, claim["detail"]), is_left_in_slurm=True)
        return self._after_start(listing, claim, self.folder.read(REPORT) if REPORT in names else {}, CANCEL in names)

    def withdraw(self, ending: Exit, **facts: Any) -> Conclusion | None:
        """None if the node came first."""
        won = self.folder.claim(withdrawn=ending.stopped, detail=ending.detail)
        return Conclusion(ending, **{"is_left_in_slurm": True, **facts}) if won else None

    def _before_start(self, listing: Listing, is_submitting: bool, is_cancelled: bool) -> Conclusion | None:
        if is_cancelled:
            return self.withdraw(Exit(None, "cancelled", 0.0))
        if "submitted" not in self._first_seen and (is_submitting or self.is_in_sbatch()):
            self.held_up_by = "the job is being submitted to Slurm"
            return None
        is_listed_since = listing.as_of > self._since("submitted")
        if listing.trouble or not is_listed_since:
            self.held_up_by = _no_answer(listing) or "the job is queued in Slurm"
            self.is_waiting_for_slurm = True
            return None
        entry = self._entry(listing, None)
        if entry and not entry.has_ended and "requeued held" not in entry.reason.replace("_", " "):
            self.held_up_by = why_waiting(entry)
            if not (hopeless := why_hopeless(entry)):
                self._first_seen.pop("hopeless", None)
            elif listing.as_of - self._since("hopeless") > HOPELESS * self._interval:
                return self.withdraw(_interrupted(hopeless), is_hopeless=True)
            return None
        output = log_tail(self.folder.path / OUTPUT, 2000)
        state = state_in(output) or (entry.state if entry else None)
        ending = ending_for(state, 0.0, entry.node if entry else None)
        if ending and ending.stopped == "interrupted":
            return self.withdraw(ending)
        if not entry and not output:
            return self.withdraw(_interrupted("Slurm no longer knows the job" if self.id else "it was never submitted"))
        node = entry.node if entry else ""
        cause = one_line(output.strip().rpartition("\n")[2]) or (
            f"it left no trace in {self.folder.path}. AUTOSCI_HOME must be on a file system that the nodes share"
        )
        return self.withdraw(_interrupted(f"the job could not start on {node or 'its node'}: {cause}"), unfit=node)

    def _after_start(
        self, listing: Listing, claim: dict[str, Any], report: dict[str, Any], is_cancelled: bool
    ) -> Conclusion | None:
        node = claim.get("node")
        if "unfit" in report:
            return Conclusion(_interrupted(f"the job could not start on {node}: {report['unfit']}"), unfit=node)
        reported = Exit(**report["exit"]) if report else None
        if reported and not (report["signalled"] or reported.stopped == "lost" or _was_killed(reported)):
            return Conclusion(reported)
        entry = self._entry(listing, claim.get("job")) if listing.as_of > self._since("claimed") else None
        is_out_of_reach = bool(entry and is_suspended(entry))
        if is_cancelled and (reported or is_out_of_reach or self._age("cancelled") > _UNHEEDED_CANCEL):
            return Conclusion(Exit(None, "cancelled", self._seconds(reported)), is_left_in_slurm=True)
        is_running = bool(entry and not entry.has_ended and entry.state not in (*_REQUEUED, "COMPLETING"))
        if is_running or listing.as_of <= self._since("claimed"):
            self._first_seen.pop("ended", None)
            self.held_up_by = why_waiting(entry) if entry and is_out_of_reach else None
            if not reported:
                return None
        return self._explained(listing, entry, node, report, is_running)

    def _explained(
        self, listing: Listing, entry: Entry | None, node: str | None, report: dict[str, Any], is_running: bool
    ) -> Conclusion | None:
        """The command was killed, or the job has ended without a report. Only Slurm knows why."""
        reported = Exit(**report["exit"]) if report else None
        seconds, output = self._seconds(reported), log_tail(self.folder.path / OUTPUT, 4000)
        listed = ("REQUEUED" if entry.state in _REQUEUED else entry.state) if entry else None
        is_left = not (entry and entry.has_ended)
        for state in (state_in(output), listed):
            if ending := ending_for(state, seconds, node):
                return Conclusion(ending, is_left)
        self.is_waiting_for_slurm = True
        if is_running or listing.as_of <= self._since("claimed"):
            self.held_up_by = _no_answer(listing)
            return None
        patience = _LATE_REPORT if listed == "COMPLETED" else _LATE_FILES * self._interval
        if (not reported or listed == "COMPLETING") and self._age("ended") < patience:
            self.is_waiting_for_slurm = listed == "COMPLETING"
            return None
        if reported and not report["signalled"]:
            return Conclusion(reported, is_left)
        if listed in ("COMPLETED", "FAILED"):  # Slurm had no hand in it, so the command may have had one
            return Conclusion(Exit(None, "lost", seconds))
        return Conclusion(_interrupted(f"its job ended on {node} for a reason unknown", seconds), is_left)

    def _entry(self, listing: Listing, job: str | None) -> Entry | None:
        entries = listing.entries.get(self.name, [])
        return min(entries, key=lambda entry: (entry.id != job, entry.has_ended), default=None)

    def _seconds(self, reported: Exit | None) -> float:
        return reported.seconds if reported and reported.seconds else self.folder.seconds_alive()

    def _since(self, event: str) -> float:
        return self._first_seen.setdefault(event, time.monotonic())

    def _age(self, event: str) -> float:
        return time.monotonic() - self._since(event)


def _was_killed(ending: Exit) -> bool:
    return ending.stopped is None and ending.status in _KILLED


def _interrupted(detail: str, seconds: float = 0.0) -> Exit:
    return Exit(None, "interrupted", seconds, detail)


def _no_answer(listing: Listing) -> str | None:
    return listing.trouble and f"Slurm does not answer: {listing.trouble}"
