"""Starts runs whose proposals a test dictates, and looks into them."""

import psutil

from autosci.engine.api import commands
from support.engine import eventually
from support.projects import blocked_until, make_project, scripted_agent


def start_scripted(client, folder, *steps, project=None, **settings):
    """The id of a run that proposes these steps. Its budget is one experiment for each, unless that is given."""
    project = project or make_project(folder / "project")
    agent = scripted_agent(folder / "agent", *steps)
    return client.start(project, agent_command=agent, **{"experiments": len(steps), **settings}).id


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
    """Holds up the processes that run `code`, until it is opened."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self._arrivals, self._opening = folder / "arrivals", folder / "open"
        self._arrivals.touch()
        arrive = f"import os\nwith open({str(self._arrivals)!r}, 'a') as file:\n    file.write(f'{{os.getpid()}}\\n')\n"
        self.code = arrive + blocked_until(self._opening)

    @property
    def arrivals(self):
        return [int(line) for line in self._arrivals.read_text().split()]

    def reached(self, times=1):
        """Waits for the Nth arrival, and returns its process id."""
        eventually(lambda: len(self.arrivals) >= times)
        return self.arrivals[times - 1]

    def open(self):
        self._opening.touch()


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
