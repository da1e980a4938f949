"""Confines the calling process with Landlock and seccomp, between the supervisor's fork and its exec.

Run as a script, it tries that on itself and prints what works. It imports little, since every job pays for it.
"""

import ctypes
import errno
import json
import os
import stat
import struct
import sys

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
TRUNCATE = 1 << 14
CONNECT = 1 << 16
_UP_TO_TRUNCATE = (1 << 15) - 1
READ = EXECUTE | READ_FILE | READ_DIR
WRITE = _UP_TO_TRUNCATE & ~READ & ~_MAKE_DEVICES
_ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | CONNECT

OLDEST_ABI = 3  # before it, any file could be truncated
SIGNALS_ABI = 6
SOCKETS_ABI = 9

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _IO_URING_SETUP = 444, 445, 446, 425
_SCOPE_ABSTRACT_SOCKETS, _SCOPE_SIGNALS = 1, 2
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 22, 38
_NEW_UTS, _NEW_IPC, _NEW_USER, _NEW_NETWORK = 0x4000000, 0x8000000, 0x10000000, 0x40000000
_UNIX, _INET, _INET6, _NETLINK = 1, 2, 10, 16
# The kernel's name for each architecture, and its number for socket().
_MACHINES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}

_libc = ctypes.CDLL(None, use_errno=True)


def restrict(abi: int, grants: list[tuple[str, int]], network: str, scope_sockets: bool) -> None:
    """`network` is "host", "loopback" or "none"."""
    ruleset = _ruleset(abi, grants, scope_sockets)
    if network == "loopback":
        _enter_own_network()
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))  # root keeps none of its capabilities
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    if network != "host":
        _allow_only_sockets([_UNIX, _NETLINK, *([_INET, _INET6] if network == "loopback" else [])])


def _call(function: str, *arguments: int | bytes | None) -> int:
    result: int = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def _ruleset(abi: int, grants: list[tuple[str, int]], scope_sockets: bool) -> int:
    handled = _UP_TO_TRUNCATE | (CONNECT if abi >= SOCKETS_ABI else 0)
    scopes = _SCOPE_SIGNALS | (_SCOPE_ABSTRACT_SOCKETS if scope_sockets else 0)
    attributes = struct.pack("QQQ", handled, 0, scopes if abi >= SIGNALS_ABI else 0)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in grants:
        try:
            file = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            continue  # it has gone, or is out of this user's reach
        try:
            if allowed := rights & handled & (-1 if stat.S_ISDIR(os.fstat(file).st_mode) else _ON_FILES):
                _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, file), 0)
        except OSError:
            pass  # such as a stale mount; without its grant it stays closed
        finally:
            os.close(file)
    return ruleset


def _enter_own_network() -> None:
    user, group = os.geteuid(), os.getegid()
    _call("unshare", _NEW_USER | _NEW_NETWORK | _NEW_UTS | _NEW_IPC)
    for name, text in [("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")]:
        with open(f"/proc/self/{name}", "w") as file:  # noqa: PTH123
            file.write(text)
    # torchrun and gloo connect to the host's name, which must then lead to the loopback.
    _call("sethostname", b"localhost", len(b"localhost"))
    set_flags, is_up, datagrams = 0x8914, 1, 2
    control = _call("socket", _INET, datagrams, 0)
    _call("ioctl", control, set_flags, struct.pack("16sH22x", b"lo", is_up))
    os.close(control)


def _allow_only_sockets(families: list[int]) -> None:
    architecture, socket_call = _MACHINES[os.uname().machine]
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    allow, fail_with = 0x7FFF0000, 0x50000
    absent = (answer, 0, 0, fail_with | errno.ENOSYS)
    # Each is (operation, steps to skip if true, steps to skip if false, value).
    program = [
        *[(load, 0, 0, 4), (if_equal, 1, 0, architecture), absent],  # 32-bit calls have other numbers
        *[(load, 0, 0, 0), (if_at_least, 0, 1, 0x40000000), absent],  # and so have those of x32
        *[(if_equal, 0, 1, _IO_URING_SETUP), absent],  # a ring can make sockets unseen
        *[(if_equal, 1, 0, socket_call), (answer, 0, 0, allow), (load, 0, 0, 16)],
        *[step for family in families for step in [(if_equal, 0, 1, family), (answer, 0, 0, allow)]],
        (answer, 0, 0, fail_with | errno.ENETUNREACH),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    _call("prctl", _PR_SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)


def _works(abi: int, network: str) -> bool:
    if (child := os.fork()) == 0:
        refused = False
        try:
            restrict(abi, [], network, scope_sockets=True)
            refused = _libc.open(b"/", os.O_RDONLY) < 0
        finally:
            os._exit(0 if refused else 1)
    return os.waitpid(child, 0)[1] == 0


def _probe() -> tuple[int, bool, str]:
    if sys.platform != "linux" or os.uname().machine not in _MACHINES:
        return 0, False, "it is supported only on Linux for x86-64 and ARM64"
    try:
        abi = _call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0, False, "this kernel does not offer it"
    if abi < OLDEST_ABI:
        return abi, False, "this kernel's is too old to protect files (Linux 6.2 is needed)"
    return (abi, _works(abi, "loopback"), "") if _works(abi, "none") else (abi, False, "a test of it failed")


if __name__ == "__main__":
    print(json.dumps(_probe()))
