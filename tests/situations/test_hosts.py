"""One home folder, seen from several hosts. A host is a namespace with a name of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from autosci.engine.api import Client, InUseElsewhere
from autosci.engine.api.process import host, owner
from autosci.engine.api.process.build import installed_build
from autosci.engine.api.process.home import Home
from support.engine import eventually
from support.projects import make_project
from support.runs import is_gone

_UNSHARE = ["unshare", "--uts"] if os.getuid() == 0 else ["unshare", "--user", "--map-root-user", "--uts"]
_LOG_IN = """
import pathlib, socket, sys
from autosci.engine.api.process import host
from autosci.tui.cli.main import main
socket.sethostname(sys.argv[1])
host.MOUNT_TABLE = pathlib.Path(sys.argv[2])
sys.exit(main(sys.argv[3:]))
"""


def mount_table(folder, *mounts):
    lines = [f"{n} 1 0:{n} / {point} rw shared:1 - {kind} server:/x rw" for n, (point, kind) in enumerate(mounts)]
    (folder / "mountinfo").write_text("\n".join(lines) + "\n")
    return folder / "mountinfo"


@pytest.fixture
def on(tmp_path, monkeypatch):
    """Runs a command on a host, where the data folder is on NFS."""
    if subprocess.run(" ".join([*_UNSHARE, "true"]), shell=True, capture_output=True).returncode:
        pytest.skip("other hosts need namespaces")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    table, visited = mount_table(tmp_path, ("/", "ext4"), (tmp_path, "nfs4")), set()

    def run(name, *arguments, home=""):
        visited.add((name, home))
        command = [*_UNSHARE, sys.executable, "-P", "-c", _LOG_IN, name, table, *arguments]
        return subprocess.run(command, env={**os.environ, "AUTOSCI_HOME": str(home)}, capture_output=True, text=True)

    yield run
    for name, home in list(visited):
        run(name, "engine", "stop", home=home)


def claim_from_afar(home, name="gpu7", age=0.0):
    """What an engine under another kernel leaves in the folder."""
    home.create()
    record = home.claims / "5" / "owner.json"
    record.parent.mkdir(parents=True)
    record.write_text(json.dumps({"host": {"name": name, "boot": "another", "namespace": "uts:[1]"}}))
    os.utime(record, (time.time() - age,) * 2)
    return record


def state_of(home):
    files = [file for file in home.rglob("*") if "claims" not in file.parts and not file.is_dir()]
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def test_each_host_has_its_own_default_folder_and_hears_of_the_others(on, tmp_path):
    assert on("gpu1", "run", make_project(tmp_path / "project"), "--headless", "--experiments", "0").returncode == 0

    listed = on("gpu2", "runs", "--json")

    assert json.loads(listed.stdout) == []
    assert "You have 1 run on gpu1, where the engine is running" in listed.stderr
    homes = [json.loads(on(name, "engine", "stop", "--json").stdout)["home"] for name in ("gpu1", "gpu2")]
    assert homes == [str(tmp_path / "data/autosci-tui/hosts" / name) for name in ("gpu1", "gpu2")]
    assert f"AUTOSCI_HOME={homes[0]}" in on("gpu2", "show", "r1").stderr
    assert on("gpu2", "show", "r1", home=homes[0]).returncode == 0


def test_state_in_the_common_folder_stays_with_the_host_that_uses_it(on, tmp_path):
    common, project = tmp_path / "data" / "autosci-tui", make_project(tmp_path / "project")
    on("gpu1", "run", project, "--headless", "--experiments", "0", home=common)
    on("gpu1", "engine", "stop", home=common)
    subprocess.run(["rm", "-r", Home(common).claims], check=True)  # as before there were claims

    assert len(json.loads(on("gpu1", "runs", "--json").stdout)) == 1
    second = on("gpu2", "runs", "--json")
    assert (json.loads(second.stdout), "1 run on gpu1" in second.stderr) == ([], True)
    assert len(json.loads(on("gpu1", "runs", "--json").stdout)) == 1


def test_a_folder_in_use_elsewhere_is_refused_and_untouched_even_without_locks(on, tmp_path):
    home = tmp_path / "chosen"
    on("gpu1", "engine", "start", home=home)
    before = state_of(home)

    answers = [on("gpu2", *words, home=home) for words in (["runs"], ["engine", "stop"], ["engine", "restart"], ["gc"])]
    Home(home).lock.rename(tmp_path / "lock")  # gpu2 no longer sees that gpu1 holds it
    answers.append(on("gpu2", "runs", home=home))
    (tmp_path / "lock").rename(Home(home).lock)

    assert [(done.returncode, "an engine on gpu1" in done.stderr) for done in answers] == [(1, True)] * 5
    assert state_of(home) == before
    assert json.loads(on("gpu1", "engine", "stop", "--json", home=home).stdout)["stopped"]
    assert on("gpu2", "runs", home=home).returncode == 0


def test_an_owner_whose_clock_is_far_behind_is_not_taken_for_dead(tmp_path):
    client = Client(tmp_path / "home")
    record = claim_from_afar(client.home, age=7200)
    with ThreadPoolExecutor() as threads:
        asking = threads.submit(client.runs)
        eventually(lambda: os.utime(record, (time.time() - 7200,) * 2) or asking.done())

    with pytest.raises(InUseElsewhere, match="gpu7"):
        asking.result()
    assert not client.home.store.exists()


@pytest.mark.parametrize("age", [7200, -7200], ids=["long ago", "by a clock that was ahead"])
def test_an_owner_whose_heartbeat_stands_still_is_succeeded(own_client, monkeypatch, age):
    monkeypatch.setattr(owner, "WATCH", 0.2)
    claim_from_afar(own_client.home, age=age)

    assert own_client.runs() == []
    assert [claim.name for claim in own_client.home.claims.iterdir()] == ["6"]


def test_a_fresh_heartbeat_is_believed_unless_this_very_host_has_rebooted(own_client, tmp_path):
    other = Client(tmp_path / "other")
    claim_from_afar(other.home)
    claim_from_afar(own_client.home, name=host.this_host().name)

    with pytest.raises(InUseElsewhere):
        other.engine_status()
    assert own_client.runs() == []


def test_a_renamed_host_keeps_its_engine(own_client):
    own_client.runs()
    record = own_client.home.claims / "1" / "owner.json"
    claim = json.loads(record.read_text())
    record.write_text(json.dumps({**claim, "host": {**claim["host"], "name": "its-name-before"}}))

    assert own_client.engine_status().pid == claim["pid"]


def test_an_engine_that_has_lost_the_folder_ends_without_touching_it(tmp_path):
    client = Client(tmp_path / "home")
    client.runs()
    pid = client.engine_status().pid
    os.kill(pid, signal.SIGSTOP)
    claim_from_afar(client.home)
    before = state_of(client.home.root)

    os.kill(pid, signal.SIGCONT)
    eventually(lambda: is_gone(pid))

    assert [file for file, stamp in state_of(client.home.root).items() if before.get(file) != stamp] == [
        client.home.engine_log
    ]
    assert client.home.socket.exists() and "no longer owns" in client.home.engine_log.read_text()


def test_an_engine_waits_while_it_cannot_read_its_claim(own_client, tmp_path):
    client = own_client
    run = client.start(make_project(tmp_path / "project"), experiments=0).id
    client.wait(run)
    pid, follower = client.engine_status().pid, socket.socket(socket.AF_UNIX)
    with client.home.socket_address() as address:
        follower.connect(address)
    request = {"command": "GetSnapshot", "arguments": {"run": run}, "token": client.home.token.read_text()}
    folder, away = client.home.socket.parent, tmp_path / "away"
    with follower:
        os.kill(pid, signal.SIGSTOP)
        folder.rename(away)
        folder.symlink_to(folder.name)  # every use now fails, as with a file server that is away
        os.kill(pid, signal.SIGCONT)
        time.sleep(3 * owner.HEARTBEAT)  # until its heartbeat is overdue, and it has looked for its socket
        follower.sendall(json.dumps(request).encode() + b"\n")
        time.sleep(0.3)
        os.kill(pid, signal.SIGSTOP)
        folder.unlink()
        away.rename(folder)
        os.kill(pid, signal.SIGCONT)
        follower.settimeout(30)
        assert follower.recv(9) == b'{"reply":'
    assert client.engine_status().pid == pid


def test_of_hosts_that_claim_at_once_exactly_one_wins(tmp_path, monkeypatch):
    build, names = installed_build(), iter(range(1000))
    monkeypatch.setattr(owner, "this_host", lambda: host.Host(f"gpu{(name := next(names))}", str(name), ""))

    def claim(_):
        try:
            return owner.claim_folder(tmp_path, tmp_path / "claims", build)
        except InUseElsewhere:
            return None

    for _ in range(20):
        with ThreadPoolExecutor(8) as threads:
            [won] = filter(None, threads.map(claim, range(8)))
        assert owner.renew_claim(won)
        owner.release_claim(won)
        assert not owner.renew_claim(won)


def test_the_nearest_mount_decides_what_is_on_the_network(tmp_path, monkeypatch):
    mounts = [
        ("/", "ext4"),
        ("/home", "autofs"),
        ("/home", "nfs"),
        ("/home/a/tmp", "tmpfs"),
        (r"/my\040data", "lustre"),
    ]
    monkeypatch.setattr(host, "MOUNT_TABLE", mount_table(tmp_path, *mounts))
    paths = {"/home/a": "nfs", "/home": "nfs", "/homework": None, "/home/a/tmp/x": None, "/my data/x": "lustre"}

    assert {path: host.network_file_system(tmp_path / path) for path in paths} == paths
