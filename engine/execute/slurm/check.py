"""Finds out before a run whether Slurm would take its jobs."""

import asyncio
import socket
from collections.abc import Mapping
from pathlib import Path

import psutil

from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.execute.slurm import request
from autosci.engine.execute.slurm.commands import Commands, Refusal, Site
from autosci.engine.execute.slurm.listing import NAME_PREFIX
from autosci.engine.execute.slurm.partitions import Offer, read_offer
from autosci.engine.text import duration, one_line
from autosci.store.records import Settings

_LOCAL_KINDS = ("tmpfs", "overlay", "ext4", "xfs", "btrfs", "zfs")


async def check(settings: Settings, environment: Mapping[str, str], state: Path) -> list[str]:
    """Returns hints. Raises UsageError where no job could run, and AutosciError where Slurm does not answer."""
    slurm, commands = settings.slurm, Commands(Site.of(environment), environment)
    offer = await _offer(commands, settings)
    if request.asks_for_gpus(slurm) and not settings.gpus:
        raise UsageError("[slurm] options asks for GPUs. Set gpus to their number too, so that GPU-hours are counted.")
    if slurm.time and offer.longest and slurm.time > offer.longest:
        raise UsageError(f"[slurm] time: the partition allows a job at most {duration(offer.longest)}. Lower it.")
    seconds = request.time_limit(slurm, settings.timeout, offer.longest)
    asked = request.resources(slurm, _gpus(settings, offer), seconds)
    try:
        await commands.run("sbatch", ["--test-only", f"--job-name={NAME_PREFIX}check", *asked, "--wrap=true"])
    except Refusal as refusal:
        if refusal.is_unanswered:
            raise _no_answer(refusal) from refusal
        if not refusal.will_pass:
            names = f" The partitions are {one_line(', '.join(offer.names))}." if "partition" in str(refusal) else ""
            raise UsageError(
                f"Slurm refuses a job with {one_line(' '.join(asked))}: {refusal}.{names} "
                "Check gpus and [slurm] in autosci.toml."
            ) from refusal
        busy = [f"Slurm takes no job just now, so the run may have to wait: {refusal}."]
    else:
        busy = []
    return busy + await asyncio.to_thread(_unshared, settings, state, offer)


def gpus_for_each(settings: Settings, environment: Mapping[str, str]) -> int:
    """Blocks, so it is for a thread."""
    if settings.gpus is not None:
        return settings.gpus
    return _gpus(settings, asyncio.run(_offer(Commands(Site.of(environment), environment), settings)))


def _gpus(settings: Settings, offer: Offer) -> int:
    return int(offer.has_gpus or bool(settings.slurm.gpu_type)) if settings.gpus is None else settings.gpus


async def _offer(commands: Commands, settings: Settings) -> Offer:
    try:
        return await read_offer(commands, settings.slurm)
    except Refusal as refusal:
        raise _no_answer(refusal) from refusal


def _no_answer(refusal: Refusal) -> AutosciError:
    return AutosciError(f"Slurm does not answer: {refusal}. Try again when `sinfo` works, or use --backend local.")


def _unshared(settings: Settings, state: Path, offer: Offer) -> list[str]:
    """Only hints, since a login node may well export its own disk."""
    if offer.hosts <= {socket.gethostname().partition(".")[0]}:
        return []
    folders = {"AUTOSCI_HOME": state, **({"scratch": Path(settings.scratch).expanduser()} if settings.scratch else {})}
    return [
        f"{folder} seems to be on this machine's own disk. Unless the nodes mount it, set {name} to a shared folder."
        for name, folder in folders.items()
        if folder.is_absolute() and _is_on_own_disk(folder.resolve())
    ]


def _is_on_own_disk(folder: Path) -> bool:
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and nearest.fstype in _LOCAL_KINDS
