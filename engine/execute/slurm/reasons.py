"""Slurm's reasons for a wait, and for an end, in words."""

import re

from autosci.engine.execute.slurm.listing import Entry
from autosci.engine.sandbox.process import Exit
from autosci.engine.text import duration, one_line

_HOPELESS = {
    r"PartitionTimeLimit|(QOS|Assoc)MaxWall.*": "it asks for more time than is allowed. Lower [slurm] time",
    r"MaxMemPerLimit": "it asks for more memory than is allowed. Lower [slurm] memory",
    r"(QOS|Assoc)Max.*Per(Job|Node).*": "it asks for more than one job may have. Lower gpus, cpus, memory or time",
    r"QOSMin.*": "it asks for less than its QOS demands. Raise gpus, cpus or memory",
    r"InvalidAccount|AccountNotAllowed": "its account may not be used there. Check [slurm] account",
    r"InvalidQOS|QOSNotAllowed": "its QOS may not be used there. Check [slurm] qos",
    r"BadConstraints|PartitionConfig": "no node of its partition has what it asks for. Check [slurm]",
    r"DependencyNeverSatisfied|ReservationDeleted": "what it waits for will not come. Check [slurm] options",
}
_PASSING = {
    r"None|": "it has yet to be scheduled",
    r"Priority": "other jobs are ahead of it",
    r"Resources": "the nodes are busy",
    r"ReqNodeNotAvail.*|NodeDown|PartitionNodeLimit|Nodes required.*": "its nodes are down, drained or reserved",
    r"Partition(Down|Inactive)": "its partition is closed",
    r"JobHeld.*": "it is held until someone runs `scontrol release`",
    r"BeginTime|Reservation": "its time has not come",
    r"(QOS|Assoc)Grp.*(?<!Run)Minutes.*|(QOS|Assoc)GrpWall.*": "the allocation of your account is used up",
    r"(QOS|Assoc).*|Max.*PerAccount": "you or your account are at a limit of the cluster",
}
# What slurmstepd writes into a job's output. It is still there when the controller has forgotten the job.
_LAST_WORDS = {
    r"oom[-_]kill|[Ee]xceeded (job|step) memory limit": "OUT_OF_MEMORY",
    r"DUE TO TIME LIMIT": "TIMEOUT",
    r"DUE TO PREEMPTION": "PREEMPTED",
    r"DUE TO NODE FAILURE": "NODE_FAIL",
    r"DUE TO JOB REQUEUE": "REQUEUED",
}
_INTERRUPTIONS = {
    "PREEMPTED": "Slurm pre-empted it",
    "REQUEUED": "Slurm requeued it",
    "NODE_FAIL": "its node was lost",
    "BOOT_FAIL": "its node did not boot",
    "CANCELLED": "someone cancelled it in Slurm",
}


def why_hopeless(entry: Entry) -> str | None:
    """For a pending job that no amount of waiting will start."""
    words = _look_up(_HOPELESS, entry.reason) if entry.state == "PENDING" else None
    return words and f"Slurm job {entry.id} cannot start ({entry.reason}): {words}"


def why_waiting(entry: Entry) -> str:
    if entry.state != "PENDING":
        return f"Slurm job {entry.id} is {'suspended' if is_suspended(entry) else 'starting'}"
    words = _look_up(_PASSING, entry.reason)
    code = "" if entry.reason in ("None", "") else f" ({one_line(entry.reason, 100)})"
    estimate = re.fullmatch(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d):\d\d", entry.start)
    queued = f"Slurm job {entry.id} is queued{code}" + (f": {words}" if words else "")
    return why_hopeless(entry) or queued + (f". It may start at {estimate[1]} {estimate[2]}" if estimate else "")


def is_suspended(entry: Entry) -> bool:
    return entry.state in ("SUSPENDED", "STOPPED")


def state_in(output: str) -> str | None:
    return next((state for words, state in _LAST_WORDS.items() if re.search(words, output)), None)


def ending_for(state: str | None, seconds: float, node: str | None) -> Exit | None:
    """None for a state that explains nothing."""
    if state == "TIMEOUT":
        return Exit(
            None, "over_limit", seconds, f"it reached Slurm's time limit after {duration(seconds)} ([slurm] time)"
        )
    if state == "OUT_OF_MEMORY":
        return Exit(None, "over_limit", seconds, "Slurm killed it for running out of memory ([slurm] memory)")
    if state in _INTERRUPTIONS:
        return Exit(None, "interrupted", seconds, _INTERRUPTIONS[state] + (f" ({node})" if node else ""))
    return None


def _look_up(table: dict[str, str], reason: str) -> str | None:
    return next((words for pattern, words in table.items() if re.fullmatch(pattern, reason)), None)
