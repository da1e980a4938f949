"""Unified diffs between two versions of the editable files."""

import difflib
import io
import os

from autosci.engine.project.source_text import Files, decode, differences


def patch(old: Files, new: Files) -> bytes:
    """Exact to the byte, for `git apply` and `patch -p1`."""
    parts: list[bytes] = []
    for path in differences(old, new):
        # The tab tells `patch` where a name with spaces ends.
        name = os.fsencode(path) + (b"\t" if " " in path else b"")
        lines = difflib.diff_bytes(
            difflib.unified_diff,
            io.BytesIO(old.get(path, b"")).readlines(),
            io.BytesIO(new.get(path, b"")).readlines(),
            b"a/" + name if path in old else b"/dev/null",
            b"b/" + name if path in new else b"/dev/null",
        )
        parts += [line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines]
    return b"".join(parts)


def readable_diff(old: Files, new: Files) -> str:
    """For people and models: without BOMs and carriage returns."""
    paths = differences(old, new)
    old, new = ({path: decode(files[path]).encode() for path in paths if path in files} for files in (old, new))
    return patch(old, new).decode(errors="replace")
