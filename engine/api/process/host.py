"""Which machine this is, and which of its folders other machines see too."""

import os
import re
from pathlib import Path
from typing import NamedTuple

MOUNT_TABLE = Path("/proc/self/mountinfo")

_NETWORK = re.compile(
    r"nfs\d*|cifs|smb\d*(?:fs)?|lustre|gpfs|beegfs|fhgfs|ceph|(?:open)?afs|panfs|wekafs|pvfs2|orangefs|gfs2|ocfs2|dvs"
    r"|fuse\.(?:ceph(?:-fuse)?|glusterfs|sshfs|juicefs|quobyte|daos|mfs|moosefs|lizardfs|gcsfuse|s3fs|rclone)"
)


class Host(NamedTuple):
    name: str
    boot: str
    """Differs between kernels, and after a reboot."""
    namespace: str
    """Of the name. It outlasts a renaming, and differs between containers."""

    def is_same_as(self, other: "Host") -> bool:
        return self.boot == other.boot and (self.name == other.name or self.namespace == other.namespace)


def this_host() -> Host:
    name = os.uname().nodename.encode(errors="replace").decode()
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return Host(name, boot, str(Path("/proc/self/ns/uts").readlink()))
    except OSError:
        return Host(name, "", name)


def network_file_system(path: Path) -> str | None:
    """Its type, such as `nfs4`, if a resolved path lies on one. The path need not exist.

    It reads the table itself, since every command asks, and psutil is slow to import.
    """
    try:
        table = os.fsdecode(MOUNT_TABLE.read_bytes())
    except OSError:
        return None
    kind, longest, inside = "", -1, f"{path}/"
    for line in table.split("\n"):
        mount, _, source = line.partition(" - ")
        if len(fields := mount.split(" ")) > 4:
            point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), fields[4]).rstrip("/")
            if inside.startswith(f"{point}/") and len(point) >= longest:  # a later mount covers an earlier one
                kind, longest = source.partition(" ")[0], len(point)
    return kind if _NETWORK.fullmatch(kind) else None
