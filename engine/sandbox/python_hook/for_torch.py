"""Adapts torch.distributed to running beside other experiments. It runs in the user's interpreter, which may be old."""

import atexit
import functools
import os
import re
import socket
import sys
from contextlib import suppress
from typing import Any

_LINE = re.compile(r"[^\r\n]*[\r\n]")
_LONGEST_UNFINISHED = 4000
_reserved: "list[socket.socket]" = []


def adapt(c10d: Any) -> None:
    if os.environ.get("AUTOSCI_PORTS"):
        _use_own_ports(sys.modules["torch._C._distributed_c10d"].TCPStore, os.environ["AUTOSCI_PORTS"])
    join = c10d.init_process_group

    @functools.wraps(join)
    def init_process_group(*args: Any, **kwargs: Any) -> Any:
        result = join(*args, **kwargs)
        with suppress(Exception):
            _keep_lines_apart(c10d.get_rank(), c10d.get_world_size())
        return result

    c10d.init_process_group = init_process_group


def _use_own_ports(store_class: Any, folder: str) -> None:
    """However a port was chosen, by flag, variable or literal, it is a TCPStore that comes to use it."""
    create = store_class.__init__

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        port = args[1] if len(args) > 1 else kwargs.get("port")
        is_bound_already = kwargs.get("master_listen_fd") is not None
        if isinstance(port, int) and port and not is_bound_already:
            if len(args) > 1:
                args = (args[0], own_port(port, folder), *args[2:])
            else:
                kwargs["port"] = own_port(port, folder)
        create(self, *args, **kwargs)
        if not port or is_bound_already:
            _agree_on(self.port, self.port, folder)

    store_class.__init__ = __init__


def own_port(wanted: int, folder: str) -> int:
    """A free port that stands for `wanted` in all processes of this job."""
    with suppress(OSError, ValueError):
        return int(os.readlink(os.path.join(folder, str(wanted))))
    holder = socket.socket()
    holder.bind(("", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # the store may listen, but nobody is handed it
    _reserved.append(holder)
    free = holder.getsockname()[1]
    _agree_on(free, free, folder)  # a launcher tells its workers the port that it really has
    return _agree_on(wanted, free, folder)


def _agree_on(wanted: int, port: int, folder: str) -> int:
    """The first process to make the link decides."""
    link = os.path.join(folder, str(wanted))
    with suppress(OSError):
        os.makedirs(folder, exist_ok=True)
        os.symlink(str(port), link)
    with suppress(OSError, ValueError):
        return int(os.readlink(link))
    return wanted


def _keep_lines_apart(rank: int, world_size: int) -> None:
    """Unbuffered, `print` writes each of its arguments by itself, and two ranks cut into each other's lines."""
    for stream in (sys.__stdout__, sys.__stderr__) if world_size > 1 else ():
        if stream and not hasattr(stream, "autosci_rank"):
            stream.reconfigure(line_buffering=True, write_through=False)
            stream.autosci_rank = rank  # type: ignore[attr-defined]
            if rank:
                _label_lines(stream, f"[rank{rank}]: ")


def _label_lines(stream: Any, label: str) -> None:
    """In the stream itself, since logging's handlers hold it already. The label is the one torch gives tracebacks."""
    write, unfinished = stream.write, [""]

    def labelled(text: str) -> int:
        held = unfinished[0] + text
        held += "\n" if len(held) > _LONGEST_UNFINISHED and held[-1] not in "\r\n" else ""
        end = max(held.rfind("\n"), held.rfind("\r")) + 1
        unfinished[0] = held[end:]
        for line in _LINE.findall(held[:end]):
            write(line if len(line) == 1 or line.startswith(label[:-1]) else label + line)
        return len(text)

    def finish() -> None:
        with suppress(OSError, ValueError):
            labelled("\n" if unfinished[0] else "")

    stream.write = labelled
    atexit.register(finish)
