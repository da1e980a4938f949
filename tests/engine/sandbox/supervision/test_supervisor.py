"""Allowances, and endings that are not the command's fault."""

import io
import json
import os
import random
import shlex
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from autosci.engine.sandbox.allowance import Allowance
from autosci.engine.sandbox.forking import Forker
from autosci.engine.sandbox.process import Job, SupervisedProcess, log_tail
from autosci.engine.sandbox.supervision import descendants
from autosci.engine.sandbox.supervision.job_log import Stream
from support.engine import eventually
from support.projects import make_project, with_lr
from support.runs import Barrier, is_gone, statuses

MEGABYTE = 1 << 20


@pytest.fixture
def forker():
    made = Forker()
    yield made
    made.close()


@pytest.fixture
def process(tmp_path, forker):
    (tmp_path / "job").mkdir()
    (tmp_path / "workspace").mkdir()
    made = SupervisedProcess(tmp_path / "job", forker)
    yield made
    made.cancel()
    eventually(made.poll)


def start(process, command, **options):
    process.start(Job(command, process.folder.with_name("workspace"), {"PATH": os.defpath}, **options))


def supervisor_of(process, command="exec sleep 600"):
    start(process, f"echo $PPID; {command}")
    return psutil.Process(int(eventually(lambda: log_tail(process.log))))


def heartbeat(process):
    return json.loads((process.folder / "lock").read_text())


def test_an_allowance_can_be_cut_while_the_job_runs(process):
    Allowance(seconds=3600).grant(process.folder)
    supervisor_of(process)
    Allowance(seconds=0.01).grant(process.folder)
    ending = eventually(process.poll)
    assert (ending.stopped, ending.detail) == ("interrupted", "its share of the budget ran out")


def test_a_job_whose_time_has_passed_never_begins(process):
    Allowance(until=time.time() - 1).grant(process.folder)
    start(process, "echo began")
    assert (eventually(process.poll).stopped, log_tail(process.log)) == ("interrupted", "")


def test_files_and_log_count_together_against_the_budget(process):
    Allowance(disk=3 * MEGABYTE).grant(process.folder)
    start(process, f"head -c {2 * MEGABYTE} /dev/urandom | tee file; sleep 600")
    ending = eventually(process.poll)
    assert (ending.stopped, ending.detail) == ("over_limit", "it used more than 3 MB of disk, its share of budget.disk")
    assert ending.disk > 3 * MEGABYTE


def test_a_job_runs_on_its_cores_with_ordinary_signals_and_no_stray_descriptors(process):
    core = max(os.sched_getaffinity(0))
    start(process, "grep -E 'SigBlk|Cpus_allowed_list' /proc/self/status; ls /proc/self/fd", cores=[core])
    eventually(process.poll)
    assert log_tail(process.log).split() == ["SigBlk:", "0" * 16, "Cpus_allowed_list:", str(core), *"0123"]


@pytest.mark.parametrize(("boot", "stopped"), [(None, "lost"), ("an earlier boot", "interrupted")])
def test_the_time_of_a_job_that_died_with_its_supervisor_is_known(process, boot, stopped):
    supervisor = supervisor_of(process)
    seconds = eventually(lambda: heartbeat(process)["seconds"])
    tree = [supervisor, *supervisor.children()]
    for member in tree:
        member.kill()
    eventually(lambda: all(is_gone(member.pid) for member in tree))
    if boot:
        (process.folder / "lock").write_text(json.dumps(heartbeat(process) | {"boot": boot}))
    ending = eventually(SupervisedProcess(process.folder).poll)
    assert (ending.stopped, ending.seconds >= seconds, "restarted" in ending.detail) == (stopped, True, bool(boot))


def test_a_command_that_signals_its_supervisor_has_not_been_interrupted(process):
    start(process, "kill $PPID; sleep 600")
    assert eventually(process.poll).stopped == "lost"


def test_a_job_that_was_only_half_handed_over_never_runs(process, forker):
    ours, theirs = socket.socketpair()
    with ours, theirs, (process.folder / "lock").open("w") as lock:
        forker.hand_over(lock.fileno(), theirs.fileno()).close()
        theirs.close()
        ours.sendall(b'{"folder": ')
        ours.shutdown(socket.SHUT_WR)
        assert ours.recv(1) == b""
    ending = process.poll()
    assert (ending.stopped, ending.detail) == ("interrupted", "it was cut off before its command began")


def test_a_deadline_outlasts_the_engine_and_its_forker_does_not(process):
    engine = """\
import os, pathlib, sys
from autosci.engine.sandbox.forking import FORKER
from autosci.engine.sandbox.process import Job, SupervisedProcess
folder = pathlib.Path(sys.argv[1])
SupervisedProcess(folder, FORKER).start(Job("sleep 600", folder, {"PATH": os.defpath}, timeout=0.3))
print(FORKER._running[0].pid, flush=True)
os.kill(os.getpid(), 9)
"""
    forker = int(subprocess.run([sys.executable, "-c", engine, process.folder], stdout=subprocess.PIPE).stdout)
    assert eventually(process.poll).stopped == "timeout"
    eventually(lambda: is_gone(forker))


def test_a_killed_forker_harms_no_job_and_is_replaced(process, forker):
    killed = supervisor_of(process).parent()
    killed.kill()
    eventually(lambda: is_gone(killed.pid))
    second = SupervisedProcess(process.folder.with_name("second"), forker)
    start(second, "exit 3")
    assert (eventually(second.poll).status, process.poll()) == (3, None)


def test_a_supervisor_serves_one_job_after_another_keeps_nothing_open_and_ends_with_the_engine(process, forker):
    seen = set()
    for number, options in enumerate([{}, {"keep_stdout": True, "cores": [min(os.sched_getaffinity(0))]}, {}, {}]):
        job = SupervisedProcess(process.folder.with_name(str(number)), forker)
        start(job, "echo $PPID; nproc", **options)
        eventually(job.poll)
        pid, cores = log_tail(job.log).split()
        supervisor = psutil.Process(int(pid))
        eventually(lambda idle=supervisor: not idle.open_files() and idle.num_fds() <= 6)
        seen |= set() if options else {(supervisor, cores)}
    assert len(seen) == 1
    forker.close()
    eventually(lambda: is_gone(supervisor.pid))


def test_an_earlier_try_in_the_same_folder_does_not_speak_for_the_next(process):
    start(process, "true")
    eventually(process.poll)
    supervisor_of(process).send_signal(signal.SIGKILL)
    assert eventually(process.poll).stopped == "lost"


@pytest.mark.parametrize(
    ("command", "timeout", "expected"),
    [
        ("echo a; exit 1", None, ("interrupted", "the disk was full")),
        (f"head -c {8 * MEGABYTE} /dev/zero", None, ("interrupted", "the disk was full")),
        ("echo a; sleep 600", 0.2, ("timeout", "")),
    ],
)
def test_a_disk_that_takes_neither_log_nor_exit_file(process, command, timeout, expected):
    for name in ("log", "exit.partial"):
        (process.folder / name).symlink_to("/dev/full")
    start(process, command, timeout=timeout)
    ending = eventually(SupervisedProcess(process.folder).poll)
    assert (ending.stopped, ending.detail) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo val_loss: 1; touch printed", [0, None, "", "val_loss: 1\n"]),
        (
            "rm filler; while :; do head -c 1M /dev/zero >> file; sleep 0.02; done",
            [-9, "interrupted", "the disk was full", ""],
        ),
    ],
    ids=["a result waits for room", "a writer is stopped before the end"],
)
def test_on_a_small_disk(tmp_path, command, expected):
    script = """\
import json, os, pathlib, subprocess, sys, time
from autosci.engine.sandbox.process import Job, SupervisedProcess
disk = pathlib.Path.cwd()
subprocess.run("cat /dev/zero > filler", shell=True, stderr=subprocess.DEVNULL)
process = SupervisedProcess(disk / "job")
process.start(Job(sys.argv[1], disk, {"PATH": os.defpath}))
while not (ending := process.poll()):
    if (disk / "printed").exists():
        time.sleep(0.2)
        (disk / "filler").unlink(missing_ok=True)
    time.sleep(0.02)
print(json.dumps([ending.status, ending.stopped, ending.detail, process.log.read_text()]))
"""
    on_small_disk = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--size",
        str(48 * MEGABYTE),
        "--tmpfs",
        tmp_path,
        "--chdir",
        tmp_path,
    ]
    try:
        subprocess.run([*on_small_disk, "true"], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("there is no bubblewrap that can make a small disk")
    assert json.loads(subprocess.check_output([*on_small_disk, sys.executable, "-c", script, command])) == expected


def test_descendants_are_also_found_where_the_kernel_does_not_list_children(process, monkeypatch):
    supervisor = supervisor_of(process)
    monkeypatch.setattr(descendants, "_LISTS_CHILDREN", False)
    assert {supervisor.pid, supervisor.children()[0].pid} <= set(descendants.descendants())


def test_keys_are_replaced_however_the_output_is_cut():
    chance = random.Random(0)
    for _ in range(200):
        text, written = b"".join(chance.choices([b"sk-s0sk1", b"sk-s0", b"s", b" "], k=12)), io.BytesIO()
        stream, cuts = Stream([written], {"sk-s0sk1": "KEY"}), sorted(chance.choices(range(len(text)), k=6))
        for begin, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
            stream.write(text[begin:end])
        stream.close()
        assert written.getvalue() == text.replace(b"sk-s0sk1", b"<KEY>")


def test_an_agent_that_is_interrupted_is_asked_again(client, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    agent = shlex.join([sys.executable, "-c", f"{barrier.code}open('train.py', 'w').write({with_lr(0.2)!r})"])
    project, sandbox = make_project(tmp_path / "project"), {"write": Barrier.folders}
    run = client.start(project, agent_command=agent, experiments=1, deterministic=True, sandbox=sandbox).id
    parents = psutil.Process(barrier.reached()).parents()
    next(parent for parent in parents if "AUTOSCI_JOB" not in parent.environ()).send_signal(signal.SIGHUP)
    barrier.reached(2)
    barrier.open()
    assert statuses(client.wait(run)) == ["trusted", "trusted"]
