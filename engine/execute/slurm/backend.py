"""The back end: submits each job once, and takes back what is no longer wanted."""

import asyncio
import fcntl
import logging
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO

from autosci.engine.errors import AutosciError
from autosci.engine.execute.slurm import request
from autosci.engine.execute.slurm.commands import Commands, Refusal, Site
from autosci.engine.execute.slurm.folder import CANCEL, CLAIM, ENDING, RECEIPT, SCRIPT, SUBMISSION, JobFolder
from autosci.engine.execute.slurm.listing import NAME_PREFIX, Listing
from autosci.engine.execute.slurm.parcel import pack
from autosci.engine.execute.slurm.partitions import Offer, read_offer
from autosci.engine.execute.slurm.ticket import HOPELESS, Conclusion, Ticket
from autosci.engine.sandbox.process import Exit, Job
from autosci.store.records import Handle
from autosci.store.records.slurm import Slurm

_FALSE_STARTS, _FALSE_STARTS_AFTER_A_GOOD_ONE = 3, 10
"""So many nodes in a row may fail to get to a job's command, before the fault is taken to be the run's."""
_BRIEF_WAIT = 5.0
"""For a command that normally answers at once. After that it goes on in the background."""
_SHORTEST_TICK, _LONGEST_TICK = 0.05, 1.0
_SLOWEST_RETRY = 6
_CANCEL_TRIES = 60

log = logging.getLogger(__name__)


@dataclass
class Clusters:
    """What the runs of one engine share."""

    listings: defaultdict[Site, Listing] = field(default_factory=lambda: defaultdict(Listing))
    errands: set[asyncio.Task[None]] = field(default_factory=set)
    """Cancellations that have yet to get through, which outlast their run."""


@dataclass
class _Followed:
    ticket: Ticket
    commands: Commands | None
    submitting: asyncio.Task[None] | None = None
    began: float = field(default_factory=time.monotonic)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class SlurmBackend:
    """Serves one run. A handle's key is the job's folder, relative to `root`, which the nodes must see too."""

    is_local = False

    def __init__(self, root: Path, settings: Slurm, environment: Mapping[str, str], clusters: Clusters) -> None:
        self._root, self._settings, self._environment, self._clusters = root, settings, environment, clusters
        self._jobs: dict[str, _Followed] = {}
        self._offer: Offer | None = None
        self._line = asyncio.Lock()
        """While Slurm takes no jobs, only the first in line keeps asking."""
        self._not_taken: str | None = None
        self._unfit_nodes: set[str] = set()
        self._false_starts_left = _FALSE_STARTS

    def handle_for(self, folder: Path) -> Handle:
        return Handle(backend="slurm", key=folder.relative_to(self._root).as_posix())

    async def start(self, handle: Handle, job: Job) -> None:
        folder = JobFolder(self._root / handle.key)
        await asyncio.to_thread(self._record, handle, folder)
        self._jobs.pop(handle.key, None)
        followed = await self._follow(handle)
        followed.submitting = asyncio.create_task(self._submit(followed, job))
        while not (followed.submitting.done() or self._not_taken) and time.monotonic() < followed.began + _BRIEF_WAIT:
            await asyncio.wait([followed.submitting], timeout=2 * _SHORTEST_TICK)

    async def reattach(self, handle: Handle) -> None:
        await self._follow(handle)

    def held_up_by(self, handle: Handle) -> str | None:
        if not (followed := self._jobs.get(handle.key)):
            return None
        is_submitting = followed.submitting and not followed.submitting.done()
        return (self._not_taken if is_submitting else None) or followed.ticket.held_up_by

    async def poll(self, handle: Handle, patience: float = 0.0) -> Exit | None:
        """Raises AutosciError, once, where no job of this run will ever start."""
        followed, deadline = await self._follow(handle), time.monotonic() + patience
        while (conclusion := await self._look(followed)) is None:
            if (left := deadline - time.monotonic()) <= 0:
                return None
            await asyncio.sleep(min(left, _LONGEST_TICK, max(_SHORTEST_TICK, (time.monotonic() - followed.began) / 30)))
        self._jobs.pop(handle.key, None)
        self._learn_from(conclusion)
        return conclusion.exit

    async def cancel(self, handle: Handle) -> None:
        folder = JobFolder(self._root / handle.key)
        if not await asyncio.to_thread(_ask_to_end, folder):
            return
        followed = self._jobs.get(handle.key) or await self._read(handle)
        async with followed.turn:
            if followed.ticket.site and (
                conclusion := await asyncio.to_thread(followed.ticket.withdraw, Exit(None, "cancelled", 0.0))
            ):
                await self._close(followed, conclusion)

    def _record(self, handle: Handle, folder: JobFolder) -> None:
        site = Site.of(self._environment)
        label = "-".join(part for part in handle.key.split("/") if part not in ("runs", "executions"))
        name = f"{NAME_PREFIX}{re.sub(r'[^A-Za-z0-9-]', '_', label)[:40]}-{secrets.token_hex(6)}"
        folder.path.mkdir(parents=True, exist_ok=True)
        (folder.path / SCRIPT).write_text(request.SCRIPT_TEXT)
        folder.write(SUBMISSION, {"name": name, "programs": site.programs, "variables": dict(site.variables)})
        # A stage that was lost is done again in its own folder. Its old job must never find that free and its own.
        if ENDING in folder.names():
            folder.clear()

    async def _follow(self, handle: Handle) -> _Followed:
        return self._jobs.get(handle.key) or self._jobs.setdefault(handle.key, await self._read(handle))

    async def _read(self, handle: Handle) -> _Followed:
        ticket = await asyncio.to_thread(Ticket, JobFolder(self._root / handle.key), self._settings.poll)
        return _Followed(ticket, Commands(ticket.site, self._environment) if ticket.site else None)

    async def _submit(self, followed: _Followed, job: Job) -> None:
        """Raises Refusal where waiting would not help."""
        ticket, commands = followed.ticket, followed.commands
        assert commands
        parcel = await asyncio.to_thread(pack, job, commands.environment)
        async with self._line:
            try:
                await self._keep_offering(ticket, commands, job, parcel)
            except _Withdrawn:
                pass
            finally:
                self._not_taken = None

    async def _keep_offering(self, ticket: Ticket, commands: Commands, job: Job, parcel: Mapping[str, str]) -> None:
        listing, interval = self._clusters.listings[commands.site], self._settings.poll
        delay, refused_for = interval, 0.0
        while ticket.name not in listing.entries:
            try:
                await self._call_sbatch(ticket, commands, job, parcel)
                return
            except Refusal as refusal:
                if not refusal.will_pass:
                    if self._unfit_nodes:  # there may be no others
                        self._unfit_nodes.clear()
                        continue
                    if (refused_for := refused_for + delay) > HOPELESS * interval:
                        raise
                self._not_taken, failed = f"Slurm does not take the job: {refusal}", time.monotonic()
                await _pause(ticket, delay)
                # It may have taken the job, and only its answer was lost.
                while refusal.is_unanswered and listing.as_of < failed + interval:
                    listing.keep_fresh(commands, interval)
                    await _pause(ticket, interval / 10)
                delay = min(2 * delay, _SLOWEST_RETRY * interval)

    async def _call_sbatch(self, ticket: Ticket, commands: Commands, job: Job, parcel: Mapping[str, str]) -> None:
        if not self._offer and job.timeout and not self._settings.time:
            self._offer = await read_offer(commands, self._settings)
        seconds = request.time_limit(self._settings, job.timeout, self._offer.longest if self._offer else None)
        asked = request.resources(self._settings, job.gpus, seconds, self._unfit_nodes)
        with await asyncio.to_thread(_open_receipt, ticket.folder) as receipt:
            await _pause(ticket, 0)  # under the lock, so that a cancel either comes first or waits for sbatch
            await commands.run("sbatch", request.submission(ticket.name, ticket.folder, asked), parcel, receipt)

    async def _look(self, followed: _Followed) -> Conclusion | None:
        ticket, commands, submitting = followed.ticket, followed.commands, followed.submitting
        listing = self._clusters.listings[commands.site] if commands else Listing()
        async with followed.turn:
            conclusion = None
            if submitting and submitting.done() and not submitting.cancelled() and (error := submitting.exception()):
                followed.submitting = None
                if not isinstance(error, Refusal):
                    raise error
                ending = Exit(None, "interrupted", 0.0, f"Slurm refuses the job: {error}. Check gpus and [slurm]")
                conclusion = await asyncio.to_thread(ticket.withdraw, ending, is_hopeless=True)
            is_submitting = bool(submitting and not submitting.done())
            if conclusion := conclusion or await asyncio.to_thread(ticket.look, listing, is_submitting):
                await self._close(followed, conclusion)
                return conclusion
        if commands and not is_submitting:
            if ticket.is_waiting_for_slurm:
                listing.expect_change()
            listing.keep_fresh(commands, self._settings.poll)
        return None

    async def _close(self, followed: _Followed, conclusion: Conclusion) -> None:
        folder = followed.ticket.folder
        if not followed.commands:
            return
        if conclusion.is_left_in_slurm:
            errand = asyncio.create_task(self._remove(followed.ticket, followed.commands))
            self._clusters.errands.add(errand)
            errand.add_done_callback(self._clusters.errands.discard)
            if not self._clusters.listings[followed.commands.site].trouble:
                await asyncio.wait([errand], timeout=_BRIEF_WAIT)
        await asyncio.to_thread(_write_ending, folder, conclusion)

    async def _remove(self, ticket: Ticket, commands: Commands) -> None:
        """If this never gets through, the job ends by itself: as it starts, or as its node sees the files."""
        while await asyncio.to_thread(ticket.is_in_sbatch):
            await asyncio.sleep(_SHORTEST_TICK)
        for _ in range(_CANCEL_TRIES):
            try:
                await commands.run("scancel", [f"--name={ticket.name}"])
                return
            except Refusal as refusal:
                if not refusal.is_unanswered:
                    log.warning("scancel --name=%s: %s", ticket.name, refusal)
                    return
            await asyncio.sleep(_SLOWEST_RETRY * self._settings.poll)

    def _learn_from(self, conclusion: Conclusion) -> None:
        if conclusion.exit.seconds:
            self._false_starts_left = _FALSE_STARTS_AFTER_A_GOOD_ONE
        elif conclusion.unfit is not None and conclusion.unfit not in self._unfit_nodes:
            self._false_starts_left -= 1
            self._unfit_nodes |= {conclusion.unfit} - {""}
        if conclusion.is_hopeless or (conclusion.unfit is not None and self._false_starts_left <= 0):
            raise AutosciError(conclusion.exit.detail)


class _Withdrawn(Exception):
    """The job is no longer to be submitted."""


async def _pause(ticket: Ticket, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while await asyncio.to_thread(_is_wanted, ticket):
        if (left := deadline - time.monotonic()) <= 0:
            return
        await asyncio.sleep(min(left, _LONGEST_TICK))
    raise _Withdrawn


def _is_wanted(ticket: Ticket) -> bool:
    return not ({CLAIM, CANCEL} & ticket.folder.names() or ticket.folder.has_given_up(ticket.name))


def _open_receipt(folder: JobFolder) -> IO[bytes]:
    receipt = (folder.path / RECEIPT).open("ab")
    with suppress(OSError):  # some file systems have no locks
        fcntl.flock(receipt, fcntl.LOCK_EX)
    return receipt


def _ask_to_end(folder: JobFolder) -> bool:
    """Whether the job may be waiting still, so that no node will see the request."""
    names = folder.names()
    if CANCEL not in names:
        with suppress(FileNotFoundError):
            folder.path.mkdir(exist_ok=True)
            (folder.path / CANCEL).touch()
    return SUBMISSION in names and CLAIM not in names


def _write_ending(folder: JobFolder, conclusion: Conclusion) -> None:
    if ENDING not in folder.names():
        with suppress(OSError):  # on a full disk, the next engine concludes it again
            folder.write(ENDING, asdict(conclusion.exit))
