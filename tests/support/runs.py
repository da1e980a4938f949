"""Starts runs whose proposals a test dictates, and looks into them."""

import re
from contextlib import suppress
from pathlib import Path

import psutil

from autosci.engine.api import commands
from support.engine import eventually
from support.projects import blocked_until, make_project, scripted_agent

_NO_SUCH_PID = 2**30


def start_scripted(client, folder, *steps, project=None, **settings):
    """The id of a run that proposes these steps. Its budget is one experiment for each, unless that is given."""
    project = project or make_project(folder / "project")
    agent = scripted_agent(folder / "agent", *steps)
    defaults = {"experiments": len(steps), "ahead": 0, "sandbox": {"write": Barrier.folders}}
    return client.start(project, agent_command=agent, **{**defaults, **settings}).id


def statuses(report):
    return [node.status for node in report.nodes]


def outcomes(client, run, node, purpose="screen"):
    return [execution.outcome for execution in client.node(run, node).executions if execution.purpose == purpose]


def brief_of(client, run, node):
    return (client.home.runs / run / "proposals" / str(node) / "brief.md").read_text()


def stored_events(client, run):
    events = []
    while page := client.send(commands.GetEvents(run=run, after=len(events))).events:
        events += page
    return events


def until_asked(client, run, node):
    """Returns the open inbox item about a node."""
    return eventually(lambda: next((item for item in client.show(run).inbox if item.node == node), None))


class Barrier:
    """Holds up the processes that run `code`, until it is opened. Their sandbox must let them write to `folders`."""

    folders = []

    def __init__(self, folder):
        folder.mkdir(parents=True)
        Barrier.folders[:] = [*Barrier.folders[-7:], str(folder)]
        self._arrivals, self._opening = folder / "arrivals", folder / "open"
        self._arrivals.touch()
        self._pids = {}
        self.code = (
            f"import os\nwith open({str(self._arrivals)!r}, 'a') as file:\n"
            "    file.write(f'{os.environ[\"AUTOSCI_JOB\"]}\\t{os.getpid()}\\t{os.urandom(4).hex()}\\n')\n"
        ) + blocked_until(self._opening)

    @property
    def arrivals(self):
        """Their process ids, as they are outside the sandbox."""
        lines = self._arrivals.read_text().splitlines()
        for line in lines:
            if line not in self._pids:
                self._pids[line] = _outer_pid(*line.split("\t")[:2])
        return [self._pids[line] for line in lines]

    def reached(self, times=1):
        """Waits for the Nth arrival, and returns its process id."""
        eventually(lambda: len(self.arrivals) >= times)
        return self.arrivals[times - 1]

    def open(self):
        self._opening.touch()


def _outer_pid(job, inner):
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            numbers = re.search(r"NSpid:(.*)", Path(f"/proc/{process.pid}/status").read_text())[1].split()
            if numbers[-1] == inner and process.environ().get("AUTOSCI_JOB") == job:
                return process.pid
    return _NO_SUCH_PID


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
