"""Calls Slurm's commands."""

import asyncio
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO

from autosci.engine.errors import UsageError
from autosci.engine.secrets import without_secrets
from autosci.engine.text import one_line

_PATIENCE = 180.0
"""sbatch itself tries for two minutes where the queue is full."""

_LOCATING = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS")
_KEPT = (*_LOCATING, "SLURM_JWT")
# What an allocation around the caller has set, and the defaults that would filter squeue or change what a job is.
_DROPPED = re.compile(
    r"(SLURMD?|SQUEUE|SCANCEL|SINFO)_.*|PYTHON.*|HOSTNAME|TMPDIR"
    r"|SBATCH_(WAIT|ARRAY_INX|CLUSTERS|ERROR|INPUT|GET_USER_ENV|REQUEUE|SIGNAL|GRES|GPUS.*)"
)
DEVICE_VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ZE_AFFINITY_MASK",
)

_NO_ANSWER = re.compile(
    r"unable to contact|timed out|zero bytes|standby|communication|connection (refused|reset)|unexpected message"
    r"|transport endpoint|authentication|munge|DNS SRV|configuration source|no answer",
    re.IGNORECASE,
)
_NOT_NOW = re.compile(
    r"SubmitJob|temporarily|queue full|try again|submissions disabled|presently disabled|not available now"
    r"|inactive or drain|down, drained or reserved|nodes are busy",
    re.IGNORECASE,
)
_POLICY = "violates accounting/QOS policy"
_PREFIXES = re.compile(
    r"^((\S*(sbatch|squeue|scancel|sinfo)|(slurm_\w+ )?error|fatal|Batch job submission failed|allocation failure): )+"
)


@dataclass(frozen=True)
class Site:
    """Leads to one cluster. It is stored with each job, so that an engine without a caller can end the job."""

    programs: str
    variables: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> "Site":
        path = os.pathsep.join(folder for folder in os.get_exec_path(environment) if folder.startswith("/"))
        if not (sbatch := shutil.which("sbatch", path=path)):
            raise UsageError(
                "backend: sbatch is not on the PATH. Start the run on a cluster's login node, "
                "after `module load slurm` if that is needed, or use --backend local."
            )
        variables = tuple((name, environment[name]) for name in _LOCATING if name in environment)
        return cls(str(Path(sbatch).parent), variables)


class Refusal(Exception):
    """A command failed. The text is Slurm's."""

    @property
    def is_unanswered(self) -> bool:
        """The request may have been carried out all the same."""
        return _NO_ANSWER.search(str(self)) is not None

    @property
    def will_pass(self) -> bool:
        # An old Slurm does not say which limit was met. One on a job's size would have been met by `check`.
        is_unnamed_limit = _POLICY in str(self) and not re.search(r"\b(QOS|Assoc|Max)[A-Z]", str(self))
        return self.is_unanswered or is_unnamed_limit or _NOT_NOW.search(str(self)) is not None


class Commands:
    def __init__(self, site: Site, environment: Mapping[str, str]) -> None:
        self.site = site
        given = without_secrets(environment or os.environ, _KEPT)
        self.environment = {
            **{
                name: value
                for name, value in given.items()
                if name == "SLURM_JWT" or not (_DROPPED.fullmatch(name) or name in DEVICE_VARIABLES)
            },
            # Our own Python runs on the node. The command gets the caller's settings by another way.
            **{name: value for name, value in os.environ.items() if name in ("PYTHONPATH", "PYTHONHOME")},
            **dict(site.variables),
        }

    async def run(
        self, name: str, arguments: Sequence[str], more: Mapping[str, str] = {}, output: IO[bytes] | None = None
    ) -> str:
        """What it printed, unless that goes to `output`. Raises Refusal."""
        beside = Path(self.site.programs, name)  # a site may wrap sbatch alone, in a folder of its own
        try:
            process = await asyncio.create_subprocess_exec(
                beside if os.access(beside, os.X_OK) else name,
                *arguments,
                env={**self.environment, **more},
                cwd="/",
                stdin=DEVNULL,
                stdout=output or PIPE,
                stderr=PIPE,
            )
        except OSError as error:
            raise Refusal(f"{name} could not be started: {error.strerror}") from error
        try:
            async with asyncio.timeout(_PATIENCE):
                printed, complaint = await process.communicate()
        except TimeoutError:
            raise Refusal(f"{name} got no answer") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
        if process.returncode and process.returncode < 0:
            raise Refusal(f"{name} was killed, and got no answer")
        if process.returncode:
            raise Refusal(_plain(complaint.decode(errors="replace")) or f"{name} failed without a message")
        return (printed or b"").decode(errors="replace")


def _plain(complaint: str) -> str:
    lines = [_PREFIXES.sub("", line) for line in complaint.splitlines() if not line.startswith("Try ")]
    return one_line("; ".join(filter(str.strip, lines)), 500)
