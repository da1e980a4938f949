"""Carries a job to its node in the batch job's environment, so that no file of ours holds the caller's."""

import base64
import pickle
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from autosci.engine.execute.slurm.commands import DEVICE_VARIABLES
from autosci.engine.project.kinds import holds_keys
from autosci.engine.sandbox.process import Job

_PART = "AUTOSCI_SLURM_PART_"
_PART_SIZE = 100_000  # Linux allows a variable 128 kB
_SET_BY_THE_SHELL = ("PWD", "OLDPWD", "SHLVL", "_")
_OF_THE_HOST = {"HOSTNAME", "TMPDIR"}


def pack(job: Job, submitted: Collection[str]) -> dict[str, str]:
    """`submitted` names the other variables that sbatch gets. Blocks."""
    environment = {
        name: value
        for name, value in job.environment.items()
        if name not in DEVICE_VARIABLES and not name.startswith(("SLURM_", "SLURMD_"))
    }
    sent = replace(job, environment=environment, secrets=_within_reach(job), cores=())
    text = base64.b64encode(zlib.compress(pickle.dumps((sent, set(submitted))))).decode()
    starts = range(0, len(text), _PART_SIZE)
    return {f"{_PART}{number}": text[start : start + _PART_SIZE] for number, start in enumerate(starts)}


def unpack(environment: Mapping[str, str]) -> Job:
    """With the variables that Slurm and the site's prolog have added, such as the cards that the job was given."""
    count = sum(name.startswith(_PART) for name in environment)
    text = "".join(environment[f"{_PART}{number}"] for number in range(count))
    contents: tuple[Job, set[str]] = pickle.loads(zlib.decompress(base64.b64decode(text)))
    job, submitted = contents
    known = {*submitted, *job.environment, *_SET_BY_THE_SHELL} - _OF_THE_HOST
    added = {name: value for name, value in environment.items() if name not in known and not name.startswith(_PART)}
    # Not every cluster hides the cards of other jobs.
    no_cards = {} if job.gpus else {"CUDA_VISIBLE_DEVICES": ""}
    return replace(job, environment={**job.environment, **no_cards, **added})


def _within_reach(job: Job) -> dict[str, str]:
    """The keys that the command could print. Slurm keeps a job's environment on its disks, so it gets no others."""
    texts = [job.command, *job.environment.values()]
    for file in job.confinement.linked if job.confinement else ():
        if holds_keys(file.name):
            with suppress(OSError):
                texts.append(file.read_text(errors="replace"))
    return {value: name for value, name in job.secrets.items() if any(value in text for text in texts)}
