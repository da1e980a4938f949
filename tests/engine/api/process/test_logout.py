"""Whether a logout ends the engine, on machines that are described by a folder of files."""

import os
import pwd

import pytest

from autosci.engine.api import EngineWarning
from autosci.engine.api.process import logout
from support.projects import make_project

SESSION = "0::/user.slice/user-1000.slice/session-42.scope\n"
OWN_SCOPE = "0::/user.slice/user-1000.slice/user@1000.service/app.slice/run-r1.scope\n"
MAIN, LINGER, KILLS = "etc/systemd/logind.conf", "var/lib/systemd/linger/ada", "[Login]\nKillUserProcesses=yes\n"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(logout, "ROOT", tmp_path / "root")
    monkeypatch.setattr(pwd, "getpwuid", lambda _: pwd.struct_passwd(["ada", "", 1000, 1000, "", "/", ""]))

    def write(files):
        for path, text in files.items():
            (logout.ROOT / path).parent.mkdir(parents=True, exist_ok=True)
            (logout.ROOT / path).write_text(text)

    return write


@pytest.mark.parametrize(
    ("group", "files", "said"),
    [
        (SESSION, {}, None),
        (SESSION, {MAIN: "[Login]\n#KillUserProcesses=no\n"}, None),
        (SESSION, {"usr/lib/systemd/logind.conf": "[Login]\n#KillUserProcesses=yes\n"}, "enable-linger ada`, then"),
        (SESSION, {MAIN: KILLS, LINGER: ""}, "Run `autosci-tui engine restart`"),
        ("1:name=systemd:/user.slice/session-c1.scope\n0::/\n", {MAIN: KILLS}, "login session"),
        (SESSION, {MAIN: KILLS + "KillExcludeUsers=root\nKillExcludeUsers = bob ada\n"}, None),
        (SESSION, {MAIN: KILLS + "KillExcludeUsers=ada\nKillExcludeUsers=\n"}, "login session"),
        (SESSION, {MAIN: KILLS + "KillOnlyUsers=bob\n"}, None),
        (SESSION, {MAIN: "[Login]\nKillUserProcesses=no\nKillOnlyUsers=ada\n"}, "login session"),
        (SESSION, {MAIN: KILLS, "usr/lib/systemd/logind.conf.d/9.conf": "[Login]\nKillUserProcesses=off"}, None),
        (SESSION, {"usr/lib/systemd/logind.conf.d/a.conf": KILLS, "etc/systemd/logind.conf.d/a.conf": ""}, None),
        (SESSION, {"run/systemd/logind.conf.d/a.conf": KILLS}, "login session"),
        (OWN_SCOPE, {}, "enable-linger ada"),
        (OWN_SCOPE, {MAIN: KILLS, LINGER: ""}, None),
        ("0::/system.slice/cron.service\n", {MAIN: KILLS}, None),
        ("0::/system.slice/slurmstepd.scope/job_812/step_0/user/task_0\n", {}, "Slurm job 812"),
        ("4:memory:/slurm/uid_1000/job_9/step_batch\n", {}, "Slurm job 9"),
        ("0::/\n", {"proc/7/environ": "SLURM_JOB_ID=5\0SLURMD_NODENAME=n1\0"}, "Slurm job 5"),
        (SESSION, {"proc/7/environ": "SLURM_JOB_ID=5\0"}, None),
    ],
)
def test_the_risk_follows_from_logind_linger_and_the_control_group(machine, group, files, said):
    machine({"proc/7/cgroup": group, **files})

    risk = logout.logout_risk(7)

    assert risk is None if said is None else said in " ".join(risk)


@pytest.mark.parametrize("works", [True, False])
def test_the_engine_leaves_a_doomed_session_or_else_a_run_warns(own_client, machine, tmp_path, monkeypatch, works):
    machine({f"proc/{os.getpid()}/cgroup": SESSION, MAIN: KILLS, LINGER: ""})
    program, calls = tmp_path / "bin" / "systemd-run", tmp_path / "calls"
    program.parent.mkdir()
    running = 'while [ "${1#--}" != "$1" ]; do shift; done; exec "$@"' if works else "exit 1"
    program.write_text(f'#!/bin/sh\necho "$@" >> {calls}\n{running}\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")

    own_client.runs()
    machine({f"proc/{own_client.engine_status().pid}/cgroup": OWN_SCOPE if works else SESSION})

    last = calls.read_text().splitlines()[-1]
    assert last.startswith("--user --scope") and ("autosci.engine.service" in last) == works
    project = make_project(tmp_path / "project")
    if works:
        own_client.start(project, experiments=0)
        assert own_client.notices.told == []
    else:
        with pytest.warns(EngineWarning, match="Logging out would kill the engine"):
            own_client.start(project, experiments=0)
