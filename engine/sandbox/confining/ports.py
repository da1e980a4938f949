"""Keeps the ports of jobs apart where they share the host's network. This runs on the job's own host."""

import re
import socket
from collections.abc import Mapping
from contextlib import suppress

from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.confining import landlock
from autosci.engine.sandbox.confining.access import has_network

_SEVERAL_HOSTS = re.compile(r"--(?:nnodes|num[-_]machines|num[-_]nodes)[ =]+(?!1(?::1)?(?![\d:]))")


def port_variables(confinement: Confinement, command: str, environment: Mapping[str, str]) -> dict[str, str]:
    if confinement.agent or not confinement.writable:
        return {}
    if confinement.mechanism != "none" and not has_network(confinement):
        has_loopback = confinement.mechanism == "bubblewrap" or landlock.support().namespace
        return {"MASTER_ADDR": "127.0.0.1"} if has_loopback and "MASTER_ADDR" in environment else {}
    if _SEVERAL_HOSTS.search(command):
        return {}  # ranks that we did not start expect the port that they were told
    variables = {"AUTOSCI_PORTS": str(confinement.writable[0] / "ports")}
    # For a Python that our hook does not reach. torchrun takes the defaults of its flags from PET_ variables.
    with suppress(OSError), socket.socket() as probe:
        probe.bind(("", 0))
        names = ["PET_MASTER_PORT", *environment.keys() & {"MASTER_PORT"}]
        variables |= dict.fromkeys(names, str(probe.getsockname()[1]))
    return variables
