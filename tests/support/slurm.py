"""A real two-node Slurm without accounting, in network and process namespaces of its own.

It has only a loopback, so copies do not meet, and it ends with the process that started it.
"""

import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from support.engine import eventually

NODES = ("n1", "n2")
CLIENTS = ("sbatch", "squeue", "scancel", "sinfo", "scontrol")

_PROGRAMS = (*CLIENTS, "slurmctld", "slurmd", "munged", "unshare", "nsenter", "ip")
_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
# With 127.0.0.1 alone, getaddrinfo finds no address. The shell is process 1, and all ends when its input does.
_FIRST_PROCESS = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo ready && read -r"
_CONFIGURATION = """\
ClusterName=tests
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1000
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
MessageTimeout=4
ReturnToService=2
GresTypes=gpu
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000 Port=17001
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000 Port=17002 Gres=gpu:a100:2
PartitionName=main Nodes=ALL Default=YES
PartitionName=short Nodes=n1 MaxTime=10
PartitionName=gpu Nodes=n2
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


class Cluster:
    def __init__(self, folder, first_process):
        self.folder, self._first_process = folder, first_process
        self._enter = [_program("nsenter"), f"--target={first_process}", "--net"]
        self._daemons = {}
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.bin = folder / "bin"
        """Slurm's commands, which enter the cluster's network and note each call."""

    def start(self):
        folder = self.folder
        for name in ("bin", "state", *(f"spool-{node}" for node in NODES)):
            (folder / name).mkdir()
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(_CONFIGURATION.format(host=host, folder=folder))
        (folder / "gres.conf").write_text(f"NodeName=n2 Name=gpu Type=a100 File={folder}/card[0-1]\n")
        for card in ("card0", "card1"):
            (folder / card).symlink_to(os.devnull)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        self.reset_commands()
        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        self._launch("munge", "munged", "-F", "-f", *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items()))
        self._until((folder / "munge.socket").exists)
        self.start_controller()
        for node in NODES:
            self._launch(node, "slurmd", "-D", "-N", node)
        self._until_idle()

    def start_controller(self):
        self._launch("controller", "slurmctld", "-D")
        self._until(lambda: "UP" in self.run("scontrol", "ping", check=False))

    def stop_controller(self):
        self._stop("controller")

    def run(self, name, *arguments, check=True):
        """As an administrator or a colleague would. The call is not noted."""
        command = [*self._enter, _program(name), *arguments]
        done = subprocess.run(command, env=self.variables, cwd=self.folder, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout

    def jobs(self, states="pending,running,suspended"):
        """The ids of the jobs that the product has submitted."""
        rows = self.run("squeue", "--noheader", f"--states={states}", "--format=%i %j").splitlines()
        return [row.split()[0] for row in rows if " autosci-" in row]

    def calls(self, name):
        """How often the product has called a command in this test. A trial of sbatch does not count."""
        lines = (self.folder / "calls").read_text().splitlines()
        return sum(line.startswith(f"{name} ") and "--test-only" not in line for line in lines)

    def wrap(self, name, script='exec "$@"'):
        """From now on a command runs this shell code, in which "$@" is the real call."""
        call = shlex.join([*self._enter, _program(name)])
        partial = self.bin / "partial"
        partial.write_text(f'#!/bin/sh\necho "{name} $*" >>{self.folder}/calls\nset -- {call} "$@"\n{script}\n')
        partial.chmod(0o755)
        partial.replace(self.bin / name)

    def reset_commands(self):
        (self.folder / "calls").write_text("")
        for name in CLIENTS:
            self.wrap(name)

    def occupy(self, partition="main"):
        """A colleague's job takes all nodes. Returns its id once it runs."""
        options = [f"--partition={partition}", "--nodes=2", "--exclusive", "--output=/dev/null"]
        job = self.run("sbatch", "--parsable", *options, "--wrap=exec /bin/sleep 600").strip()
        eventually(lambda: self.run("squeue", "--noheader", f"--job={job}", "--format=%T").strip() == "RUNNING")
        return job

    def lose_node_of(self, job):
        """Its processes end without a word, and the controller then finds the node down."""
        node = self.run("squeue", "--noheader", f"--job={job}", "--format=%N").strip()
        inside = psutil.Process(self._first_process).children()
        step = next(process for process in inside if f"slurmstepd: [{job}." in " ".join(process.cmdline()))
        for process in [step, *step.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=power")

    def reset(self):
        self.reset_commands()
        if "controller" not in self._daemons:
            self.start_controller()
        self.run("scancel", "--user=root")
        self.run("scontrol", "update", "PartitionName=main", "State=UP")
        for node in set(self.run("sinfo", "--noheader", "--Node", "--states=down,drain", "--format=%N").split()):
            self.run("scontrol", "update", f"NodeName={node}", "State=RESUME")
            self._stop(node)  # a new daemon reports at once, and the old one only when it is next asked
            self._launch(node, "slurmd", "-D", "-N", node)
        self._until_idle()

    def wait(self):
        for daemon in self._daemons.values():
            daemon.wait()

    def _until_idle(self):
        self._until(lambda: set(self.run("sinfo", "--noheader", "--format=%t", check=False).split()) == {"idle"})

    def _until(self, condition):
        def holds():
            for name, daemon in self._daemons.items():
                assert daemon.poll() is None, (self.folder / f"{name}.log").read_text()
            return condition()

        eventually(holds)

    def _stop(self, name):
        daemon = self._daemons.pop(name)
        psutil.Process(daemon.pid).children()[0].terminate()
        daemon.wait()

    def _launch(self, name, program, *arguments):
        command = [*self._enter, "--pid", "--mount", _program(program), *arguments]
        with (self.folder / f"{name}.log").open("ab") as log:
            self._daemons[name] = subprocess.Popen(
                command, env={**self.variables, "PATH": _PATH}, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )


@contextmanager
def running_cluster():
    if missing := [name for name in _PROGRAMS if not _program(name)]:
        _unavailable(f"a test cluster needs slurm-wlm, munge and iproute2, but there is no {missing[0]}")
    if os.geteuid():
        _unavailable("a test cluster needs root")
    command = [_program("unshare"), "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as name:  # a socket's path must be short
        Path(name).chmod(0o755)
        with subprocess.Popen([*command, "bash", "-c", _FIRST_PROCESS], env={"PATH": _PATH}, **pipes) as holder:
            if not holder.stdout.readline():
                _unavailable(f"a test cluster needs namespaces: {holder.stderr.read().decode().strip()}")
            cluster = Cluster(Path(name), psutil.Process(holder.pid).children()[0].pid)
            try:
                cluster.start()
                yield cluster
            finally:
                holder.stdin.close()
                cluster.wait()


def _program(name):
    return shutil.which(name, path=_PATH)


def _unavailable(reason):
    (pytest.fail if os.environ.get("AUTOSCI_TEST_EVERY_SANDBOX") else pytest.skip)(reason)
