import os
import signal

import psutil
import pytest

from autosci.engine.sandbox.process import Job, SupervisedProcess, log_tail
from support.engine import eventually


def start(folder, command, environment=None, **options):
    process = SupervisedProcess(folder / "job")
    process.start(Job(command, options.pop("cwd", folder), {"PATH": os.defpath, **(environment or {})}, **options))
    return process


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("command", "status"),
    [("(echo val_loss: 1; exit 3) | tee copy", 3), ("yes | head -1", 0), ("absent-program", 127), ("a\0b", 127)],
)
def test_a_pipeline_fails_with_any_of_its_parts_unless_that_was_only_left_unread(tmp_path, command, status):
    assert eventually(start(tmp_path, command).poll).status == status


def test_a_command_that_cannot_start_says_so_in_its_log(tmp_path):
    process = start(tmp_path, "true", cwd=tmp_path / "absent")
    assert eventually(process.poll).status == 127
    assert "The command could not be started" in log_tail(process.log)


def test_the_users_bashrc_is_not_read_over_ssh(tmp_path):
    (tmp_path / ".bashrc").write_text("export HF_TOKEN=0123456789")
    process = start(tmp_path, 'echo "[$HF_TOKEN]"', {"HOME": str(tmp_path), "SSH_CLIENT": "::1 1 22", "SHLVL": "0"})
    eventually(process.poll)
    assert log_tail(process.log) == "[]\n"


def test_a_key_is_replaced_even_when_it_is_written_in_pieces(tmp_path):
    command = "printf 'a sk-0123'; sleep 0.2; printf '456789 b sk-01'"
    process = start(tmp_path, command, secrets={"sk-0123456789": "KEY"}, keep_stdout=True)
    eventually(process.poll)
    assert log_tail(process.log) == (process.folder / "stdout").read_text() == "a <KEY> b sk-01"


def test_a_flood_of_output_is_kept_whole_and_its_tail_begins_with_a_line(tmp_path):
    process = start(tmp_path, "seq 200000")
    eventually(process.poll)
    assert process.log.read_text().split() == [str(number) for number in range(1, 200_001)]
    assert log_tail(process.log, 17) == "199999\n200000\n"


@pytest.mark.parametrize(
    ("number", "stopped"), [(signal.SIGKILL, "lost"), (signal.SIGTERM, "interrupted"), (signal.SIGHUP, "interrupted")]
)
def test_when_the_supervisor_is_killed_its_tree_is_ended_and_no_other(tmp_path, number, stopped):
    neighbour = start(tmp_path / "neighbour", "sleep 600", cwd=tmp_path)
    process = start(tmp_path, "setsid sleep 600 & env -i sleep 600 & echo $PPID; wait")
    supervisor = psutil.Process(int(eventually(lambda: log_tail(process.log))))
    eventually(lambda: [child.name() for child in supervisor.children(recursive=True)].count("sleep") == 2)
    tree = supervisor.children(recursive=True)
    supervisor.send_signal(number)
    assert eventually(process.poll).stopped == stopped
    eventually(lambda: all(map(has_ended, tree)))
    neighbour.cancel()
    assert eventually(neighbour.poll).stopped == "cancelled"
