"""A confined job ends as an unconfined one does, and within its limits."""

import signal
import subprocess

import psutil
import pytest

from autosci.engine.sandbox.confining import restrict
from support.engine import eventually

EVERY_MECHANISM = pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock", "none"])
MEGABYTE = 1 << 20


def tree_of(machine, process, sleepers):
    supervisor = machine.supervisor_of(process)

    def when_ready():
        assert process.poll() is None, process.log.read_text()
        try:
            tree = supervisor.children(recursive=True)
            return [child.name() for child in tree].count("sleep") == sleepers and tree
        except psutil.NoSuchProcess:
            return None

    return supervisor, eventually(when_ready)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_statuses_and_signals_are_reported(machine):
    statuses = {"exit 3": 3, "yes | head -1": 0, "absent-program": 127, "kill -9 $$": -9, "kill -TERM 0": -15}
    started = {command: machine.start(command) for command in statuses}
    assert {command: eventually(process.poll).status for command, process in started.items()} == statuses


def test_a_cancelled_job_can_clean_up_and_what_ignores_that_is_killed(machine):
    deaf = "(trap '' TERM; exec setsid env -i sleep 600) &"
    process = machine.start(f"trap 'echo saved; exit 7' TERM; {deaf} sleep 600 & wait")
    _, tree = tree_of(machine, process, sleepers=2)
    process.cancel()
    ending = eventually(process.poll)
    assert (ending.stopped, ending.status, process.log.read_text()) == ("cancelled", 7, "saved\n")
    assert all(map(has_ended, tree))


def test_what_a_job_leaves_behind_is_ended(machine):
    process = machine.start("mkfifo go; setsid sleep 600 & read < go")
    _, tree = tree_of(machine, process, sleepers=1)
    (machine.workspace / "go").write_text("\n")
    assert eventually(process.poll).status == 0
    assert all(map(has_ended, tree))


def test_a_deadline_and_a_stall_stop_it(machine):
    late, idle = machine.start("sleep 600", timeout=0.3), machine.start("sleep 600", stall=0.3)
    assert (eventually(late.poll).stopped, eventually(idle.poll).stopped) == ("timeout", "stalled")


def test_nothing_outlives_a_killed_supervisor(machine):
    process = machine.start("setsid sleep 600 & env -i sleep 600 & wait")
    supervisor, tree = tree_of(machine, process, sleepers=2)
    supervisor.send_signal(signal.SIGKILL)
    assert eventually(process.poll).stopped == "lost"
    eventually(lambda: all(map(has_ended, tree)))


def test_it_cannot_signal_another_process_of_the_user(machine):
    if machine.mechanism == "landlock" and machine.kernel.abi < restrict.SIGNALS_ABI:
        pytest.skip("this kernel's Landlock cannot stop a signal")
    with subprocess.Popen(["sleep", "600"], **machine.as_user()) as other:
        try:
            machine.expect(["subprocess.Popen(['sleep', '600']).kill()"], [f"os.kill({other.pid}, 15)"])
            assert other.poll() is None
        finally:
            other.kill()


@EVERY_MECHANISM
def test_a_job_that_exceeds_a_limit_is_stopped_and_told_which(machine):
    hoard = machine.script(f"import time; held = b'x' * {40 * MEGABYTE}; time.sleep(600)")
    fill = f"head -c {MEGABYTE} /dev/urandom | tee a ../scratch/b; sleep 600"
    started = [
        machine.start(f"{hoard} & {hoard}", settings={"memory": 64 * MEGABYTE}),
        machine.start(fill, settings={"disk": 5 * MEGABYTE // 2}),
        machine.start("for n in 1 2 3 4 5; do sleep 600 & done; wait", settings={"processes": 4}),
    ]
    assert [(ending.stopped, ending.detail) for ending in (eventually(process.poll) for process in started)] == [
        ("over_limit", "it used more than 64 MB of memory ([sandbox] memory)"),
        ("over_limit", "it used more than 2.5 MB of disk ([sandbox] disk)"),
        ("over_limit", "it ran more than 4 processes ([sandbox] processes)"),
    ]


@EVERY_MECHANISM
def test_shared_memory_counts_once_and_reserved_addresses_not_at_all(machine):
    code = f"""
import mmap, os, time
reserved = mmap.mmap(-1, 1 << 36, mmap.MAP_PRIVATE, prot=0)
shared = mmap.mmap(-1, {40 * MEGABYTE})
os.fork(), os.fork()
for page in range(0, len(shared), 4096):
    shared[page] = 1
time.sleep(1.5)
"""
    machine.output(f"exec {machine.script(code)}", settings={"memory": 100 * MEGABYTE, "processes": 4})


@pytest.mark.parametrize("mechanism", ["bubblewrap"])
def test_files_in_shared_memory_count_as_memory(machine):
    fill = f"head -c {24 * MEGABYTE} /dev/zero > /dev/shm/block; sleep 600"
    assert machine.run(fill, settings={"memory": 16 * MEGABYTE})[0].stopped == "over_limit"
