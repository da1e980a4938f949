"""A job may get the sandbox of the one before it, but never anything of that job, nor an outdated view."""

import tempfile
from pathlib import Path

import pytest

from support.engine import eventually

pytestmark = pytest.mark.parametrize("user", ["current"])

WHICH_HOME = "stat -c %i.%z ~/.tool"


def until_reused(machine):
    """Anything that another program does in /tmp is a reason to start afresh."""
    machine.write(machine.home, {".tool/settings": "mine", ".ssh/key": "not a real key"})
    homes = []
    eventually(lambda: homes.append(machine.output(WHICH_HOME)) or homes[-1] in homes[:-1])


def test_a_reused_sandbox_has_the_new_jobs_own_folders_and_not_the_old_ones(machine):
    until_reused(machine)
    earlier, results = machine.workspace, machine.results
    machine.expect(
        allowed=["open('new', 'w')", "Path('~/new').expanduser().touch()"],
        refused=[f"open({str(earlier / 'train.py')!r})", f"open({str(results / 'new')!r}, 'w')"],
    )
    assert (machine.workspace / "new").exists()


def test_nothing_that_a_job_does_to_its_private_folders_reaches_the_next(machine):
    look = "cat ~/.tool/settings; stat -c %a ~/.tool; ls ~/new $TMPDIR/left-behind ~/../new 2> /dev/null; true"
    same_size_and_time = (
        "touch -r ~/.tool/settings time; printf ours > ~/.tool/settings; touch -r time ~/.tool/settings"
    )
    until_reused(machine)
    pristine = machine.output(look)
    for change in [same_size_and_time, "chmod 711 ~/.tool", "> ~/new", "> $TMPDIR/left-behind", "> ~/../new"]:
        machine.output(change)
        assert machine.output(look) == pristine, change


def test_a_write_that_tmpfs_does_not_stamp_does_not_reach_the_next_job(machine):
    through_memory = (
        "import mmap, os; file = open(os.path.expanduser('~/.tool/settings'), 'r+b'); "
        "mapped = mmap.mmap(file.fileno(), 0); mapped[:] = mapped[:].upper()"
    )
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        machine.state = Path(name)
        until_reused(machine)
        machine.output(machine.script(through_memory))
        assert machine.output("cat ~/.tool/settings") == "mine"


def test_what_becomes_secret_between_two_jobs_is_withheld_from_the_second(machine):
    home = machine.home

    def move_keys_behind_a_link():
        (home / ".ssh").rename(home / "code/keys")
        (home / ".ssh").symlink_to("code/keys")

    changes = {
        ".cache/huggingface/token": lambda: machine.write(home, {".cache/huggingface/token": "not a real key"}),
        ".netrc": lambda: machine.write(home, {".netrc": "not a real key"}),
        ".local/share/keyrings/a": lambda: machine.write(home, {".local/share/keyrings/a": "not a real key"}),
        "code/.git/a": lambda: machine.write(home, {"code/.git/a": "an old answer"}),
        "code/keys/key": move_keys_behind_a_link,
    }
    for path, change in changes.items():
        until_reused(machine)
        change()
        assert machine.run(f"cat {home / path} || cat ~/{path}")[0].status == 1, path
