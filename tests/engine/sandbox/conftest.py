"""A user's machine in a scratch folder, on which jobs are started under each mechanism and each kind of user."""

import os
import pickle
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from autosci.engine import sandbox
from autosci.engine.errors import UsageError
from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.confining import landlock
from autosci.engine.sandbox.environment import in_workspace
from autosci.engine.sandbox.mechanisms import choose_mechanism
from autosci.engine.sandbox.process import Job, SupervisedProcess
from autosci.store.records import Sandbox
from support.engine import eventually

NOBODY = 65534
SYSTEM_PYTHON = "/usr/bin/python3"
USERS = ["root", "ordinary"] if os.geteuid() == 0 else ["ordinary"]
START = """\
import pickle, sys
from autosci.engine.sandbox.confining import landlock
from autosci.engine.sandbox.process import SupervisedProcess
folder, job, kernel = pickle.load(sys.stdin.buffer)
landlock.support = lambda: kernel
SupervisedProcess(folder).start(job)
"""
# Prints, for each of a job's attempts, whether it worked.
ATTEMPTS = """\
import os, pathlib, socket, subprocess
from pathlib import Path
for attempt in {attempts!r}:
    try:
        exec(attempt)
        print("allowed", attempt)
    except (OSError, subprocess.CalledProcessError) as error:
        print("refused", attempt, error)
"""


class Machine:
    def __init__(self, root, mechanism, monkeypatch, installed=None):
        """With `installed`, a copy of the sandbox's code, jobs are started from it under an unprivileged uid."""
        self.root, self.mechanism, self.installed, self._monkeypatch = root, mechanism, installed, monkeypatch
        self.home, self.kernel, self.started = root / "home", landlock.support(), []
        self.project, self.state = self.home / "code/project", self.home / ".local/share/autosci-tui"
        self.python = SYSTEM_PYTHON if installed else sys.executable
        self.linked, self.hidden = [self.project / "data"], [self.project / "labels.csv"]
        self.environment = {"PATH": f"{Path(self.python).parent}:{os.environ['PATH']}", "HOME": str(self.home)}
        if installed:
            self.environment["PATH"] = "/usr/local/bin:/usr/bin:/bin"
        self.write(self.project, {"train.py": "", "data/train.csv": "1,2", "labels.csv": "answers"})
        self.write(self.state, {"store.duckdb": "", "engine/token": "token", "workspaces/other/train.py": ""})

    def write(self, folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def start(self, command, files=None, settings=None, timeout=None, stall=None, environment=None, **changes):
        number = str(len(self.started))
        self.workspace = self.state / "workspaces" / number / "project"
        self.results = self.state / "executions" / number / "result"
        self.write(self.workspace, {"train.py": "", **(files or {})})
        self.results.mkdir(parents=True)
        for path in self.linked:
            (self.workspace / path.relative_to(self.project)).parent.mkdir(parents=True, exist_ok=True)
            (self.workspace / path.relative_to(self.project)).symlink_to(path)
        scratch, sandbox_settings = self.workspace.with_name("scratch"), Sandbox(**(settings or {}))
        self.confinement = Confinement(
            self.mechanism, sandbox_settings, self.project, self.linked, self.state, self.hidden, scratch
        )
        self.confinement = replace(self.confinement, writable=[self.results], spares=self.state / "spares", **changes)
        variables = in_workspace({**self.environment, **(environment or {})}, self.project, self.workspace)
        job = Job(command, self.workspace, variables, timeout, stall, confinement=self.confinement)
        process = SupervisedProcess(self.results.parent)
        self.started.append(process)
        if self.installed:
            self._start_as_nobody(process, job)
        else:
            self._monkeypatch.setattr(landlock, "support", lambda: self.kernel)
            process.start(job)
        return process

    def run(self, command, **options):
        """How it ended, and its log."""
        process = self.start(command, **options)
        return eventually(process.poll), process.log.read_text()

    def output(self, command, **options):
        ending, log = self.run(command, **options)
        assert (ending.status, ending.stopped) == (0, None), log
        return log

    def script(self, code):
        return shlex.join([self.python, "-c", code])

    def expect(self, allowed=(), refused=(), **options):
        """Each is a Python statement, which one job tries."""
        log = self.output(self.script(ATTEMPTS.format(attempts=[*allowed, *refused])), **options)
        verdicts = [line for line in log.splitlines() if line.startswith(("allowed", "refused"))]
        wanted = ["allowed"] * len(allowed) + ["refused"] * len(refused)
        assert [line for line, word in zip(verdicts, wanted, strict=True) if not line.startswith(word)] == []

    def supervisor_of(self, process):
        def is_it(other):
            words = other.info["cmdline"] or []
            return words[-1:] == [str(process.folder)] and words[-2].endswith("supervisor.py")

        psutil.process_iter.cache_clear()  # a process id may have been used before
        found = list(filter(is_it, psutil.process_iter(["cmdline"])))
        return next(other for other in found if other.parent() not in found)  # not its child, before the exec

    def as_user(self):
        """Arguments for `subprocess`."""
        return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if self.installed else {}

    def _start_as_nobody(self, process, job):
        subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", self.root], stderr=subprocess.DEVNULL)
        hook = str(self.installed / "autosci/engine/sandbox/python_hook")
        confinement = replace(job.confinement, settings=SimpleNamespace(**dict(job.confinement.settings)))
        job = replace(job, environment={**job.environment, "PYTHONPATH": hook}, confinement=confinement)
        subprocess.run(
            [SYSTEM_PYTHON, "-c", START],
            input=pickle.dumps((process.folder, job, self.kernel)),
            env={"PYTHONPATH": str(self.installed)},
            cwd="/",
            check=True,
            **self.as_user(),
        )


def unavailable(reason):
    (pytest.fail if os.environ.get("AUTOSCI_TEST_EVERY_SANDBOX") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def installed_for_nobody():
    """Root's own Python, and this checkout, may be out of an ordinary user's reach."""
    check = "import psutil, sys; sys.exit(sys.version_info < (3, 11))"
    if not Path(SYSTEM_PYTHON).exists() or subprocess.run([SYSTEM_PYTHON, "-c", check]).returncode:
        unavailable("running as an ordinary user needs the system's python3 (3.11 or later) with python3-psutil")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        package = Path(name, "autosci")
        code = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(sandbox.__file__).parent, package / "engine/sandbox", ignore=code)
        shutil.copy(Path(sandbox.__file__).parents[1] / "text.py", package / "engine")
        (package / "store").mkdir()
        (package / "store/records.py").write_text("Mechanism = Sandbox = object\n")  # only annotations need them
        subprocess.run([SYSTEM_PYTHON, "-m", "compileall", "-q", package], check=True)
        subprocess.run(["chmod", "-R", "a+rX", name], check=True)
        yield Path(name)


@pytest.fixture(params=USERS)
def user(request):
    return request.param


@pytest.fixture(params=["bubblewrap", "landlock"])
def mechanism(request):
    return request.param


@pytest.fixture
def machine(request, mechanism, user, monkeypatch):
    try:
        choose_mechanism(Sandbox(mechanism=mechanism), os.environ)
    except UsageError as error:
        unavailable(str(error))
    switches = user == "ordinary" and os.geteuid() == 0
    installed = request.getfixturevalue("installed_for_nobody") if switches else None
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        made = Machine(Path(name).resolve(), mechanism, monkeypatch, installed)
        yield made
        for process in made.started:
            process.cancel()
            eventually(process.poll)
